import io
import struct
import zlib

import numpy as np
import PIL.Image
import pillow_heif
import pytest
import pyvips
from support import angle, load, output_of, records, save, tags

import greycard
from greycard.colour.spaces import ENCODINGS
from greycard.files.photo import icc

KEPT = (
    "Make",
    "Model",
    "DateTimeOriginal",
    "GPSLatitude",
    "ProfileDescription",
    "Orientation",
    "ColorSpace",
    "InteropIndex",
)


def test_auto_finds_the_cast_and_then_leaves_the_photo_alone(photo):
    light = greycard.estimate(photo)
    assert (light.method, light.space) == ("dense-rendered", "srgb")
    assert light.temperature < 4300
    by_the_white_ball = greycard.correct(photo, patch=(110, 80, 10, 10))
    assert angle(greycard.estimate(by_the_white_ball), np.ones(3)) < 2
    assert angle(greycard.estimate(greycard.correct(photo)), np.ones(3)) < angle(light, np.ones(3)) / 4


@pytest.mark.parametrize(("kind", "bits"), [("png", 8), ("png", 16), ("tif", 8), ("tif", 16), ("webp", 8)])
def test_format_depth_alpha_profile_and_metadata_are_kept(run, photo, tmp_path, kind, bits):
    pixels = np.dstack([photo, photo[..., 1] // 2 + 100])
    pixels = pixels if bits == 8 else pixels.astype(np.uint16) * 256 + 77
    (tmp_path / "p3.icc").write_bytes(icc.write(ENCODINGS["display-p3"]))
    source = save(f"a.{kind}", pixels, **({"lossless": True} if kind == "webp" else {}))
    edits = (
        "-ICC_Profile<=p3.icc",
        "-Model=Test",
        "-DateTimeOriginal=2020:01:02 03:04:05",
        "-Orientation#=6",
        "-XMP:Title=Kept",
    )
    output_of("exiftool", "-overwrite_original", *edits, source)
    run("correct", source, "-o", "out", "--temperature", 4000)
    assert np.array_equal(load(f"out/a.{kind}"), greycard.correct(pixels, encoding="display-p3", temperature=4000))
    before, after = tags(source), tags(f"out/a.{kind}")
    for name in ("Model", "DateTimeOriginal", "Orientation", "Title", "ProfileDescription"):
        assert after[name] == before[name]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_path_gives_upright_pixels(photo, tmp_path, orientation):
    source = save(tmp_path / "a.png", photo)
    output_of("exiftool", f"-Orientation#={orientation}", source)
    expected = pyvips.Image.new_from_buffer(source.read_bytes(), "").autorot().numpy()
    assert np.array_equal(greycard.correct(source, strength=0), expected)


def test_a_jpeg_loses_no_visible_quality(photo, tmp_path):
    exact = greycard.correct(save(tmp_path / "a.jpg", photo, Q=92), output=tmp_path / "b.jpg")
    assert 10 * np.log10(255**2 / np.mean((load(tmp_path / "b.jpg") - exact.astype(float)) ** 2)) > 42


def test_heic_keeps_ten_bits(run, photo, monkeypatch):
    monkeypatch.setattr(pillow_heif.options, "SAVE_HDR_TO_12_BIT", False)  # An earlier write may have set it.
    deep = photo.astype(np.uint16) * 257
    pillow_heif.encode("RGB;16", deep.shape[1::-1], deep.tobytes(), "a.HEIC", quality=90)
    run("correct", "a.HEIC", "-o", "out")
    written = pillow_heif.open_heif("out/a.HEIC", convert_hdr_to_8bit=False)
    assert written.info["bit_depth"] == 10
    assert np.abs(np.asarray(written) / 257 - greycard.correct(photo)).mean() < 4


def test_a_jpeg_keeps_its_gain_map(run, photo):
    frames = PIL.Image.fromarray(photo), PIL.Image.fromarray(photo[::2, ::2, 1])
    frames[0].save("a.jpg", "MPO", save_all=True, append_images=frames[1:], xmp=b'<x hdrgm:Version="1.0"/>')
    run("correct", "a.jpg", "-o", "out")
    maps = [output_of("exiftool", "-b", "-MPImage2", name) for name in ("a.jpg", "out/a.jpg")]
    assert maps[0] == maps[1]
    assert PIL.Image.open(io.BytesIO(maps[1])).size == (150, 100)


def test_real_photos(run, data):
    result = run("correct", data / "photos", "-o", "out", "--temperature", 6000)
    assert "could not keep" not in result.stderr
    lights = {r["file"].rpartition("/")[2]: r for r in records(run("estimate", data / "photos", "--json"))}
    assert [light["space"] for light in lights.values()] == [
        "adobe-rgb",
        "adobe-rgb",
        "display-p3",
        "display-p3",
        "srgb",
    ]
    assert lights["adobe-rgb-exif-only.jpg"]["temperature"] < 4000
    assert angle(lights["display-p3.jpg"]["illuminant"], np.ones(3)) < 4  # The sunset.
    for name in lights:
        before, after = tags(data / "photos" / name), tags(f"out/{name}")
        kept = [tag for tag in KEPT if tag in before and (tag != "Orientation" or name.endswith("jpg"))]
        assert [after.get(tag) for tag in kept] == [before[tag] for tag in kept]
    upright = [
        greycard.correct(path, strength=0)[::8, ::8].astype(int)
        for path in (data / "photos" / "iphone.heic", "out/iphone.heic")
    ]
    assert np.abs(upright[0] - upright[1]).mean() < 10


def test_greyscale_is_copied_and_cmyk_and_animations_are_refused_by_name(run, photo):
    picture = PIL.Image.fromarray(photo)
    picture.convert("L").save("grey.jpg")
    picture.convert("CMYK").save("cmyk.jpg")
    for kind in ("webp", "png", "gif", "tif"):
        picture.save(f"moving.{kind}", save_all=True, append_images=[picture.rotate(90)])
    result = run("correct", ".", "-o", "out", status=1)
    assert result.stdout == "out/grey.jpg\n"
    assert np.array_equal(load("out/grey.jpg"), load("grey.jpg"))
    assert (result.stderr.count("CMYK"), result.stderr.count("animated")) == (1, 4)


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp"])
def test_a_truncated_photo_is_refused(photo, tmp_path, kind):
    source = save(tmp_path / f"a.{kind}", photo)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    with pytest.raises(greycard.InputError, match="truncated"):
        greycard.estimate(source)


def test_a_huge_picture_is_refused_from_its_header(photo, tmp_path):
    data = bytearray(save(tmp_path / "a.png", photo).read_bytes())
    data[16:24] = struct.pack(">II", 30_000, 30_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(greycard.InputError, match="250 megapixels"):
        greycard.estimate(tmp_path / "a.png")
