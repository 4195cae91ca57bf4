"""Unusual and damaged JPEG, PNG, TIFF and WebP files: what their pixels mean, and what rides along."""

import io
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
import tifffile
from support import angle, load, output_of, save, tags

import greycard
from greycard.colour.spaces import ENCODINGS
from greycard.files import exif
from greycard.files.photo import icc, iptc, thumbnail
from greycard.files.photo.reader import further_views, read_photo
from greycard.files.photo.writer import encode_photo
from greycard.files.xmp import pointers

WARM = ("--temperature", 3500)
CLIP = b"\0\0\0\x18ftypmp42" + bytes(range(200))
XMP = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"
 xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" xmlns:dcterms="http://purl.org/dc/terms/"
 xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0" GPano:ProjectionType="equirectangular"
 GCamera:MicroVideo="1" GCamera:MicroVideoOffset="{len(CLIP)}"><dcterms:provenance>self#jumbf=c2pa</dcterms:provenance>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


@pytest.fixture
def cases(data):
    return data / "cases" / "photo"


def encoded(pixels, kind, **options):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **{"photometric": "rgb"} | options)
    return buffer.getvalue()


def with_chunk(png, name, data):
    return png[:33] + struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data)) + png[33:]


def with_segment(jpeg, marker, body):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]


def exif_with_thumbnail(pixels):
    small = encoded(pixels, "JPEG", quality=30)
    second = struct.pack("<H" + "HHII" * 2 + "I", 2, 513, 4, 1, 56, 514, 4, 1, len(small), 0)
    return b"Exif\0\0II*\0" + struct.pack("<IHHHI4sI", 8, 1, 272, 2, 3, b"R5", 26) + second + small


def motion_photo(pixels):
    """With a second view, a gain map, a signature, a thumbnail and a clip."""
    more = [PIL.Image.fromarray(pixels[:, ::-1]), PIL.Image.fromarray(pixels[::2, ::2, 1])]
    jpeg = encoded(pixels, "MPO", save_all=True, append_images=more, quality=95)
    jpeg = with_segment(jpeg, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP)
    jpeg = with_segment(jpeg, 0xEB, b"JP\0\1\0\0\0\1\0\0\0\x20jumb\0\0\0\x18jumdc2pa" + bytes(12))
    return with_segment(jpeg, 0xE1, exif_with_thumbnail(pixels[::4, ::4])) + CLIP


def embedded(path, name):
    return np.asarray(PIL.Image.open(io.BytesIO(output_of("exiftool", "-b", f"-{name}", path))))


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


def colour_difference(a, b):
    return np.abs(a.mean((0, 1)) - b.mean((0, 1))).max()


def test_the_corrupt_jpeg_is_refused(cases):
    with pytest.raises(greycard.InputError, match="damaged"):
        greycard.estimate(cases / "corrupt.jpg")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_with_a_hole_is_refused_even_behind_a_harmless_warning(photo, options):
    jpeg = encoded(photo, "JPEG", quality=95, **options).replace(b"\xff\xdb", b"junk\xff\xdb", 1)
    with pytest.raises(greycard.InputError, match="damaged"):
        read_photo(jpeg[: len(jpeg) // 2] + jpeg[len(jpeg) * 3 // 4 :])


@pytest.mark.parametrize("options", [{"subsampling": "4:4:4"}, {"subsampling": "4:2:0"}, {"progressive": True}])
def test_a_small_hole_or_surplus_is_refused_whenever_opencv_reports_it(photo, options, capfd):
    """Either shows only in the last row of blocks. Now and then the blocks still add up, and no decoder can tell."""
    jpeg, reported = encoded(photo, "JPEG", quality=95, **options), 0
    for at in np.random.default_rng(0).integers(1000, len(jpeg) - 1000, 20):
        for damaged in (jpeg[:at] + jpeg[at + 300 :], jpeg[: at + 300] + jpeg[at:]):
            cv2.imdecode(np.frombuffer(damaged, np.uint8), cv2.IMREAD_COLOR)
            if "Corrupt JPEG data" in capfd.readouterr().err:
                reported += 1
                with pytest.raises(greycard.InputError, match="damaged"):
                    read_photo(damaged)
    assert reported > 30


def test_a_jpeg_with_a_third_of_the_chroma_is_read_only_if_it_is_whole():
    jpeg = encoded(np.zeros((8, 96, 3), np.uint8), "JPEG", subsampling=0)
    headers = b"".join(jpeg.replace(b"\x03\x01\x11\x00", b"\x03\x01\x31\x00").partition(b"\x00\x3f\x00")[:2])
    mid_grey_blocks = int(("001010" * 3 + "0000" * 2) * 4, 2).to_bytes(13)
    for filler in (b"", bytes(40)):
        pixels = read_photo(headers + mid_grey_blocks + filler + b"\xff\xd9").pixels
        assert np.array_equal(pixels, np.full((8, 96, 3), 128))
    for scan in (mid_grey_blocks[:1], mid_grey_blocks * 9):
        with pytest.raises(greycard.InputError, match="damaged"):
            read_photo(headers + scan + b"\xff\xd9")


@pytest.mark.parametrize("quality", [80, 95])
def test_a_jpeg_is_coded_as_exactly_as_pillow_codes_it(photo, quality):
    source = read_photo(encoded(photo, "JPEG", subsampling=0))
    ours = encode_photo(replace(source, pixels=photo, quality=quality), "jpg").data
    pillows = encoded(photo, "JPEG", subsampling=0, quality=quality)
    assert np.array_equal(read_photo(ours).pixels, read_photo(pillows).pixels)


def test_sound_jpegs_of_any_size_are_read():
    rng = np.random.default_rng(0)
    for _ in range(100):
        pixels = rng.integers(rng.choice([1, 256]), size=(*rng.integers(1, 70, 2), 3), dtype=np.uint8)
        options = {"subsampling": int(rng.integers(3)), "restart_marker_blocks": int(rng.integers(3))}
        jpeg = encoded(pixels, "JPEG", quality=int(rng.integers(5, 101)), **options)
        assert difference(read_photo(jpeg).pixels, np.asarray(PIL.Image.open(io.BytesIO(jpeg)))) < 1


def test_harmless_jpeg_quirks_are_read(photo):
    jpeg = encoded(photo, "JPEG")
    for quirky in (
        jpeg.replace(b"\xff\xdb", b"junk\xff\xdb", 1),
        jpeg.replace(b"JFIF\0\1", b"JFIF\0\7"),
        jpeg.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0"),
        jpeg[:-2] + bytes(900) + jpeg[-2:],
        jpeg[:-2] + b"stray bytes" + jpeg[-2:],
    ):
        assert quirky != jpeg
        assert np.array_equal(read_photo(quirky).pixels, read_photo(jpeg).pixels)


def test_a_directory_that_points_past_the_end_is_refused(photo):
    for data in (motion_photo(photo)[:-900], tiff(photo)[:-9], tiff(photo, compression="lzw", tile=(64, 64))[:-9]):
        with pytest.raises(greycard.InputError, match="past the end"):
            read_photo(data)


def test_a_hole_in_a_tiffs_jpeg_data_is_refused(photo):
    data = bytearray(tiff(photo, compression="jpeg"))
    data[-2000:-1998] = b"\xff\xd9"
    with pytest.raises(greycard.InputError, match="damaged"):
        read_photo(bytes(data))


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_tiffs_are_read(photo, tmp_path, bits):
    values = (photo / 255 * (2**bits - 1)).round().astype(">u2")
    packed = np.packbits(np.unpackbits(values.view(np.uint8)).reshape(-1, 16)[:, -bits:]).tobytes()
    data = tiff(values.astype("<u2")).replace(struct.pack("<3H", 16, 16, 16), struct.pack("<3H", bits, bits, bits), 1)
    start = len(data) - values.nbytes
    data = data[:start].replace(struct.pack("<I", values.nbytes), struct.pack("<I", len(packed))) + packed
    (tmp_path / "a.tif").write_bytes(data)
    for levels in ({}, {"white_level": 2**bits - 1}):
        result = greycard.correct(tmp_path / "a.tif", encoding="srgb", temperature=3500, **levels)
        assert difference(result / 257, greycard.correct(photo, temperature=3500)) < 0.5


def test_old_jpeg_in_a_tiff_is_named(photo):
    data = tiff(photo).replace(struct.pack("<HHIH", 259, 3, 1, 1), struct.pack("<HHIH", 259, 3, 1, 6))
    with pytest.raises(greycard.InputError, match="old-style JPEG compression is not supported"):
        read_photo(data)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("P", "raw"), ("1", "group4"), ("LA", "tiff_lzw"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("YCbCr", "tiff_lzw")],
)
def test_tiff_variants_are_read_as_pillow_reads_them(photo, mode, compression):
    buffer = io.BytesIO()
    PIL.Image.fromarray(photo).convert(mode).save(buffer, "TIFF", compression=compression)
    expected = np.atleast_3d(PIL.Image.open(buffer).convert({"1": "L", "LA": "LA"}.get(mode, "RGB")))
    found = read_photo(buffer.getvalue())
    assert difference(found.pixels, expected) < 1
    assert np.array_equal(np.atleast_3d(tifffile.imread(io.BytesIO(encode_photo(found, "tiff").data))), found.pixels)


def test_planar_ycbcr_is_the_picture(cases):
    planes = np.moveaxis(tifffile.imread(cases / "planar-ycbcr.tif"), 0, 2)
    expected = PIL.Image.frombytes("YCbCr", planes.shape[1::-1], planes.tobytes()).convert("RGB")
    assert difference(greycard.correct(cases / "planar-ycbcr.tif", strength=0), np.asarray(expected)) < 1


def test_premultiplied_alpha_and_a_spare_channel_are_kept(run, cases):
    run("correct", cases / "premultiplied-5.tif", "-o", "out", *WARM)
    before, after = tifffile.imread(cases / "premultiplied-5.tif"), tifffile.imread("out/premultiplied-5.tif")
    alpha = before[..., 3:4] / 255
    straight = (before[..., :3] / np.maximum(alpha, 1e-9)).round().clip(0, 255).astype(np.uint8)
    assert difference(after[..., :3], greycard.correct(straight, temperature=3500) * alpha) < 0.5
    assert np.array_equal(after[..., 3:], before[..., 3:])
    assert tags("out/premultiplied-5.tif")["ExtraSamples"] == "1 0"


@pytest.mark.parametrize("name", ["narrow-range.png", "gamma-one.png"])
def test_png_range_and_gamma_are_obeyed(run, cases, name):
    assert angle(greycard.estimate(cases / name), greycard.estimate(cases / "full-range.png")) < 0.5
    run("correct", cases / name, cases / "full-range.png", "-o", "out", *WARM)
    assert tags(f"out/{name}").get("VideoFullRangeFlag", 1) == 1
    written, expected = load(f"out/{name}"), load("out/full-range.png")
    if name == "gamma-one.png":  # Linear light has no tone curve to allow for.
        curve = ENCODINGS["srgb"].curve
        linear = curve.decode(load(cases / "full-range.png") / 255)
        expected = 255 * curve.encode(greycard.correct(linear, temperature=float(WARM[1]), encoding="linear-srgb"))
        written = 255 * curve.encode(written / np.iinfo(written.dtype).max)
    assert difference(written, expected) < 1.5


def test_pq_reference_white_is_near_white_in_a_jpeg(run, cases):
    run("correct", cases / "pq-white.heic", "-o", "out", "--format", "jpg", "--strength", 0)
    assert load("out/pq-white.jpg")[32:, :, 1].min() > 230
    assert tags("out/pq-white.jpg")["ProfileDescription"] == "sRGB"


@pytest.mark.parametrize(("transfer", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_is_tone_mapped(tmp_path, transfer, grey, white):
    """The levels of a grey card and a white card are those of ITU-R BT.2408."""
    ramp = (np.tile(np.array([0, grey, white, 0.85, 1])[:, None], (4, 1, 3)) * 65535).astype(np.uint16)
    source = save(tmp_path / "a.png", ramp)
    source.write_bytes(with_chunk(source.read_bytes(), b"cICP", bytes([9, transfer, 0, 1])))
    with pytest.warns(UserWarning, match="HDR highlights"):
        greycard.correct(source, output=tmp_path / "b.tif", strength=0)
    levels = load(tmp_path / "b.tif")[0, :, 1] / 257
    assert levels[:3] == pytest.approx([0, 100, 240], abs=3)
    assert (np.diff(levels) > 0).all()


def test_geotiff_tags_are_kept_or_named(run, cases):
    run("correct", cases / "geo.tif", "-o", "out", *WARM)
    before, after = tags(cases / "geo.tif"), tags("out/geo.tif")
    for name in ("PixelScale", "ModelTiePoint", "GTModelType", "GDALNoData", "ResolutionUnit"):
        assert after[name] == before[name]
    assert "the GeoTIFF tags" in run("correct", cases / "geo.tif", "-o", "out", "--format", "png").stderr


@pytest.mark.parametrize("byteorder", "<>")
def test_a_bigtiff_keeps_its_tags_but_not_its_layers(run, photo, byteorder):
    own = [(315, "s", 0, "Artist"), (33432, "s", 0, "Rights"), (65000, "d", 2, (1.5, 2.5)), (37724, 7, 9, b"8BIMLayr!")]
    Path("a.tif").write_bytes(tiff(photo, bigtiff=True, byteorder=byteorder, extratags=own, resolution=(300, 150)))
    assert "the editor's layers" in run("correct", "a.tif", "-o", "out", *WARM).stderr
    with tifffile.TiffFile("out/a.tif") as written:
        found = [written.pages[0].tags.valueof(tag) for tag in (315, 33432, 65000, 37724, 283)]
    assert found == ["Artist", "Rights", (1.5, 2.5), None, (150, 1)]


def test_a_lossless_webp_stays_lossless(run, cases):
    source = cases / "lossless-with-profile.webp"
    run("correct", source, "-o", "out", *WARM)
    assert np.array_equal(load(f"out/{source.name}"), greycard.correct(source, temperature=3500))


def test_unknown_chunks_are_kept_and_signatures_are_not(run, photo):
    png = encoded(photo, "PNG")
    for name in (b"miNe", b"miNE", b"caBX"):
        png = with_chunk(png, name, b"data")
    Path("a.png").write_bytes(png)
    body = encoded(photo, "WEBP", xmp=XMP)[8:] + b"MINE\4\0\0\0dataC2PA\4\0\0\0data"
    Path("b.webp").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    notices = run("correct", "a.png", "b.webp", "-o", "out", *WARM).stderr
    assert "C2PA" in notices
    assert "miNE" in notices
    written = Path("out/a.png").read_bytes() + Path("out/b.webp").read_bytes()
    marks = (b"miNedata", b"MINE", b"miNE", b"caBX", b"C2PA", b"provenance")
    assert [mark in written for mark in marks] == [True, True, False, False, False, False]
    assert load("out/a.png").shape == load("out/b.webp").shape


def test_both_views_of_a_stereo_pair_are_corrected(run, cases):
    run("correct", cases / "stereo.jpg", "-o", "out", *WARM)
    expected = greycard.correct(embedded(cases / "stereo.jpg", "MPImage2"), temperature=3500)
    assert difference(embedded("out/stereo.jpg", "MPImage2"), expected) < 2


def test_a_jpeg_keeps_its_map_and_clip_and_shows_the_correction_everywhere(run, photo):
    Path("a.jpg").write_bytes(motion_photo(photo))
    assert "C2PA" in run("correct", "a.jpg", "-o", "out", *WARM).stderr
    written, first = Path("out/a.jpg").read_bytes(), load("out/a.jpg")
    assert colour_difference(first, photo) > 10
    for name in ("MPImage2", "ThumbnailImage"):
        assert colour_difference(embedded("out/a.jpg", name), first) < 2
    assert np.array_equal(
        embedded("out/a.jpg", "MPImage3"),
        np.asarray(PIL.Image.open(io.BytesIO(encoded(photo[::2, ::2, 1], "JPEG", quality=95)))),
    )
    assert written[-tags("out/a.jpg")["MicroVideoOffset"] :] == CLIP
    assert b"c2pa" not in written


@pytest.mark.parametrize("kind", ["png", "tiff", "webp"])
def test_another_format_names_what_it_leaves_and_keeps_no_pointer(run, photo, kind):
    Path("a.jpg").write_bytes(with_segment(motion_photo(photo), 0xFE, b"A remark"))
    result = run("correct", "a.jpg", "-o", "out", "--format", kind, *WARM)
    for name in ("gain map", "motion clip", "further views", "C2PA"):
        assert name in result.stderr
    output = result.stdout.strip()
    found = tags(output)
    assert (found["ProjectionType"], found["Model"]) == ("equirectangular", "R5")
    assert "A remark" in found.values()
    assert not any(mark in Path(output).read_bytes() for mark in (b"MicroVideo", b"hdr-gain-map", b"provenance"))
    if kind != "tiff":
        assert colour_difference(embedded(output, "ThumbnailImage"), load(output)) < 2


@pytest.mark.parametrize("kind", ["jpg", "tif", "webp"])
def test_png_text_and_pixel_aspect_reach_other_formats(photo, tmp_path, kind):
    text = PIL.PngImagePlugin.PngInfo()
    text.add_itxt("Description", "Café 日本", zip=True)
    (tmp_path / "a.png").write_bytes(encoded(photo, "PNG", pnginfo=text, dpi=(300, 150)))
    greycard.correct(tmp_path / "a.png", output=tmp_path / f"b.{kind}", temperature=3500)
    found = tags(tmp_path / f"b.{kind}")
    assert found["ImageDescription"] == "Café 日本"
    assert found["XResolution"] / found["YResolution"] == pytest.approx(2, abs=0.01)


def test_a_preview_in_a_maker_note_is_replaced_where_it_lies(photo):
    note = b"Maker" + encoded(photo[::2, ::2], "JPEG") + b"End"
    block = exif.block({exif.EXIF: {exif.MAKER_NOTE: exif.Value(7, len(note), note)}})
    new_note = exif.find(exif.read(thumbnail.refreshed(block, 255 - photo)), exif.EXIF, exif.MAKER_NOTE)
    assert (len(new_note), new_note[:5], new_note[-3:]) == (len(note), b"Maker", b"End")
    assert colour_difference(np.asarray(PIL.Image.open(io.BytesIO(new_note[5:]))), 255 - photo) < 2


def mutations(data, count):
    """A few bytes changed, mostly near the start where the structure is, and sometimes the end cut off."""
    rng = np.random.default_rng(len(data))
    for _ in range(count):
        changed = bytearray(data)
        for at in rng.random(rng.integers(1, 5)) ** 2 * len(data):
            changed[int(at)] = rng.choice([0, 1, 255, rng.integers(256)])
        yield bytes(changed[: rng.integers(len(data))] if rng.random() < 0.1 else changed)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["jpg", "png", "tiff", "bigtiff", "webp"])
def test_mutated_photos_raise_only_greycard_errors(photo, kind):
    pixels = photo[::12, ::12].copy()
    block = exif_with_thumbnail(pixels[::4, ::4])
    own = [(315, "s", 0, "Artist"), (33723, 7, 8, b"\x1c\2\x78\0\3abc"), (700, 1, len(XMP), XMP), (274, 3, 1, 6)]
    png = with_chunk(encoded(pixels, "PNG", exif=block), b"gAMA", struct.pack(">I", 50000))
    data = {
        "jpg": motion_photo(pixels),
        "png": with_chunk(png, b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)),
        "tiff": tiff(pixels, extratags=own, compression="lzw"),
        "bigtiff": tiff(pixels, extratags=own, bigtiff=True, byteorder=">", tile=(16, 16)),
        "webp": encoded(pixels, "WEBP", exif=block, xmp=XMP),
    }[kind]
    written = 0
    for index, changed in enumerate(mutations(data, 120)):
        with suppress(greycard.Error):
            found = read_photo(changed)
            found.named_encoding()
            further_views(found)
            encode_photo(found, found.format)
            encode_photo(found, ("jpg", "png", "tiff", "webp")[index % 4])
            written += 1
    assert 0 < written < 120


@pytest.mark.filterwarnings("error")
def test_mutated_metadata_raises_only_greycard_errors(photo):
    pixels = photo[::12, ::12]
    resources = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0\0\0\0\x08\x1c\2\x78\0\3abc" + b"8BIM\4\x0c\0\0\0\0\0\2ab"
    inner = exif.block({exif.EXIF: {exif.INTEROP: {1: exif.Value.text(b"R03")}}, exif.MAKE: exif.Value.text(b"Maker")})
    for data, parse in (
        (icc.write(ENCODINGS["display-p3"]), icc.read),
        (inner, lambda data: exif.block(exif.for_developed(exif.of_raw(data)))),
        (exif_with_thumbnail(pixels), lambda data: thumbnail.refreshed(data, pixels)),
        (resources, lambda data: iptc.as_tiff_tags(iptc.refreshed(data, pixels))),
        (XMP, lambda data: pointers.without(data, "motion clip", "gain map")),
    ):
        for changed in mutations(data, 150):
            with suppress(greycard.Error):
                parse(changed)


def test_a_padded_profile_goes_into_a_png(data, tmp_path):
    source = data / "cases" / "photo" / "lossless-with-profile.webp"
    greycard.correct(source, output=tmp_path / "a.png")
    assert tags(tmp_path / "a.png")["ProfileDescription"] == tags(source)["ProfileDescription"]
