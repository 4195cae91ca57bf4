"""What travels with the pixels, as exiftool reads it."""

import struct
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
import tifffile
from support import load, output_of, save, tags

import greycard
from greycard.files import exif


@pytest.mark.parametrize(
    ("source", "target"),
    [("tif", "tif"), ("tif", "jpg"), ("jpg", "tif"), ("jpg", "jpg"), ("png", "png"), ("jpg", "png"), ("png", "jpg")],
)
@pytest.mark.parametrize("byteorder", "<>")
def test_captions_and_keywords_are_kept(photo, tmp_path, source, target, byteorder):
    path, output = save(tmp_path / f"a.{source}", photo), tmp_path / f"b.{target}"
    if source == "tif":
        tifffile.imwrite(path, photo, byteorder=byteorder)
    output_of("exiftool", "-IPTC:Caption-Abstract=A still life", "-IPTC:Keywords=fruit", "-XPTitle=Table", path)
    greycard.correct(path, output=output)
    found = tags(output)
    assert [found.get(name) for name in ("Caption-Abstract", "Keywords", "XPTitle")] == [
        "A still life",
        "fruit",
        "Table",
    ]


@pytest.mark.parametrize("kind", ["webp", "heic"])
def test_captions_become_xmp_where_iptc_has_no_room(photo, tmp_path, kind):
    path = save(tmp_path / "a.jpg", photo)
    output_of("exiftool", "-IPTC:Caption-Abstract=Old", "-IPTC:Keywords=fruit", "-XMP:Description=New", path)
    greycard.correct(path, output=tmp_path / f"b.{kind}")
    found = tags(tmp_path / f"b.{kind}")
    assert (found["Description"], found["Subject"]) == ("New", "fruit")


def test_a_png_keeps_its_text_and_resolution(photo, tmp_path):
    text = PIL.PngImagePlugin.PngInfo()
    text.add_itxt("Title", "Café 日本")
    PIL.Image.fromarray(photo).save(tmp_path / "a.png", pnginfo=text, dpi=(300, 300))
    greycard.correct(tmp_path / "a.png", output=tmp_path / "b.png")
    found = tags(tmp_path / "b.png")
    assert (found["Title"], found["PixelsPerUnitX"]) == ("Café 日本", 11811)


@pytest.mark.parametrize(("given", "written"), [("4:4:4", "1 1"), ("4:2:2", "1 1"), ("4:2:0", "2 2")])
def test_a_jpeg_loses_no_colour_resolution(photo, tmp_path, given, written):
    PIL.Image.fromarray(photo).save(tmp_path / "a.jpg", subsampling=given)
    greycard.correct(tmp_path / "a.jpg", output=tmp_path / "b.jpg")
    assert tags(tmp_path / "b.jpg")["YCbCrSubSampling"] == written


def test_a_saved_selection_is_not_alpha(photo, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.dstack([photo, 0 * photo[..., 0]]), photometric="rgb", extrasamples=["unspecified"])
    greycard.correct(path, output=tmp_path / "b.tif")
    with pytest.warns(UserWarning, match="spare channels"):
        greycard.correct(path, output=tmp_path / "b.png")
    assert tags(tmp_path / "b.tif")["ExtraSamples"] == 0
    assert np.abs(load(tmp_path / "b.png").astype(int) - greycard.correct(photo)).max() <= 1


def test_exif_is_found_in_raws_that_are_not_tiff():
    model, exposure = {exif.MODEL: exif.Value(2, 6, b"R5 II\0")}, {34855: exif.Value.short(400)}
    first, second = (exif.block(own).removeprefix(exif.PREFIX) for own in (model, exposure))
    boxes = b"".join(
        struct.pack(">I", 8 + len(own)) + name + own for name, own in ((b"CMT1", first), (b"CMT2", second))
    )
    assert exif.of_raw(b"\0\0\0\x18ftypcrx " + boxes) == model | {exif.EXIF: exposure}
    assert exif.of_raw(b"FUJIFILMCCD-RAW \xff\xd8\xff\xe1\0\x40" + exif.block(model)) == model
    assert exif.of_raw(bytes(100)) == {}


def test_a_dng_copy_is_not_overridden_by_its_own_edits(run, dng):
    output_of("exiftool", "-overwrite_original", "-XMP-crs:WhiteBalance=Custom", "-XMP:Rating=4", dng)
    run("correct", dng, "-o", "out", "--format", "dng")
    found = tags("out/still.dng", "-XMP:all")
    assert (found["WhiteBalance"], found["Rating"]) == ("As Shot", 4)


def test_a_replaced_file_stays_private(run, photo):
    save("out/a.png", photo).chmod(0o600)
    run("correct", save("a.png", photo), "-o", "out", "--overwrite")
    assert Path("out/a.png").stat().st_mode & 0o777 == 0o600
