"""What rides along with a photo and depends on its pixels or its layout: maker notes, previews, gain maps and tiles."""

import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from support import angle, load, output_of, tags
from test_heic import add_picture, heic
from test_photo_cases import WARM, colour_difference, difference, embedded, encoded, tiff, with_chunk, with_segment

import greycard
from greycard.colour.curves import SRGB
from greycard.files.photo.heic_items import HIDDEN, Item, ItemReference
from greycard.files.photo.heic_packer import pack
from greycard.files.photo.heic_parser import parse
from greycard.files.photo.reader import coloured_gain_maps, read_photo

LENS = "A LENS 25/F1.7"
GREYS = np.s_[32, 16::32]
XMP_HEADER, ISO_HEADER = b"http://ns.adobe.com/xap/1.0/\0", b"urn:iso:std:iso:ts:21496:-1\0"
ISO_CODING = struct.pack(">4xB4I", 0x40, 0, 1, 3, 1) + struct.pack(">10I", 0, 1, 3, 1, 1, 1, 1, 64, 1, 64)


@pytest.fixture
def cases(data):
    return data / "cases" / "photo"


def directory(order, *entries, link=0):
    rows = b"".join(struct.pack(order + "HHII", *entry) for entry in entries)
    return struct.pack(order + "H", len(entries)) + rows + struct.pack(order + "I", link)


def exif_with_note(order, make, note_at):
    """`note_at` makes the maker note for its offset."""
    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", 8)
    first = directory(order, (271, 2, 16, 38), (34665, 4, 1, 54)) + make.ljust(16, b"\0")
    note = note_at(172)
    return b"Exif\0\0" + header + first + directory(order, (37500, 7, len(note), 172)) + bytes(100) + note


def lens_note(order, header, tag, *, is_relative=False, footer=b""):
    def note_at(start):
        value = (0 if is_relative else start) + len(header) + 18
        note = header + directory(order, (tag, 2, 16, value)) + LENS.encode().ljust(16, b"\0")
        return note + (footer and footer + struct.pack(order + "I", start))

    return note_at


NOTES = {
    "Panasonic": ("<", lens_note("<", b"Panasonic\0\0\0", 0x51), "LensType"),
    "Canon": (">", lens_note(">", b"", 0x95, footer=b"MM\0*"), "LensModel"),
    "FUJIFILM": (">", lens_note("<", b"FUJIFILM\x0c\0\0\0", 0x10, is_relative=True), "InternalSerialNumber"),
}


@pytest.mark.parametrize("make", NOTES)
def test_a_maker_note_is_read_after_every_change_of_format(photo, tmp_path, make):
    order, note_at, name = NOTES[make]
    source = tmp_path / "0.jpg"
    source.write_bytes(with_segment(encoded(photo, "JPEG"), 0xE1, exif_with_note(order, make.encode(), note_at)))
    for step, kind in enumerate(["png", "webp", "webp", "jpg", "tif", "tif", "heic", "jpg"], 1):
        greycard.correct(source, output=(source := tmp_path / f"{step}.{kind}"), temperature=6000)
        found = tags(source)
        assert (found.get(name), found.get("Warning")) == (LENS, None), source.name


def test_the_trailing_preview_is_corrected_and_its_pointer_holds(run, cases):
    source = cases / "trailing-preview.jpg"
    run("correct", source, "-o", "out", *WARM)
    expected = greycard.correct(embedded(source, "PreviewImage"), temperature=3500)
    assert colour_difference(embedded(f"out/{source.name}", "PreviewImage"), expected) < 2
    assert "preview" in run("correct", source, "-o", "out", "--format", "png", *WARM).stderr
    assert tags("out/trailing-preview.png")["PreviewImageLength"] == 0


@pytest.mark.parametrize(("order", "first_byte"), [("<", b"\xff"), (">", b"\2")])
def test_a_preview_keeps_its_length_and_its_neighbours(run, photo, order, first_byte):
    def with_pointer(offset):
        note = directory(order, (0x88, 4, 1, offset), (0x89, 4, 1, len(preview)))
        return with_segment(encoded(photo, "JPEG"), 0xE1, exif_with_note(order, b"Minolta", lambda _: note))

    preview = (
        first_byte + b"\xd8" + encoded(photo[::2, ::2], "JPEG")[20:]
    )  # Without a JFIF header, as cameras write it.
    Path("a.jpg").write_bytes(with_pointer(len(with_pointer(0)) - 12 + 6) + b"before" + preview + b"after")
    run("correct", "a.jpg", "-o", "out", *WARM)
    assert colour_difference(embedded("out/a.jpg", "PreviewImage"), load("out/a.jpg")) < 2
    trailer = Path("out/a.jpg").read_bytes()[-len(preview) - 11 :]
    assert (trailer[:7], trailer[-7:]) == (b"before" + first_byte, b"\xff\xd9after")


def test_unknown_segments_and_trailers_are_named_in_another_format(run, photo):
    Path("a.jpg").write_bytes(with_segment(encoded(photo, "JPEG"), 0xE6, b"Mine") + b"a maker's trailer" * 9)
    notice = run("correct", "a.jpg", "-o", "out", "--format", "png", *WARM).stderr
    assert "own segments" in notice
    assert "appended" in notice


@pytest.mark.parametrize("kind", ["none", "empty", "uncompressed", "appended"])
def test_the_thumbnails_directory_stays(run, photo, kind):
    small = photo[::8, ::8]
    height, width, _ = small.shape
    jpeg = encoded(small, "JPEG")

    def file(end):
        entries, stored = {
            "none": ([], b""),
            "empty": ([(513, 4, 1, 0), (514, 4, 1, 0)], b""),
            "uncompressed": (
                [(256, 4, 1, width), (257, 4, 1, height), (259, 3, 1, 1), (273, 4, 1, 200), (279, 4, 1, small.size)],
                small.tobytes(),
            ),
            "appended": ([(513, 4, 1, end - 12), (514, 4, 1, len(jpeg))], b""),
        }[kind]
        first, second = directory("<", (274, 3, 1, 1), link=26), directory("<", *sorted([*entries, (296, 3, 1, 3)]))
        block = (b"II*\0\x08\0\0\0" + first + second).ljust(200, b"\0") + stored
        return with_segment(encoded(photo, "JPEG"), 0xE1, b"Exif\0\0" + block)

    Path("a.jpg").write_bytes(file(len(file(12))) + jpeg * (kind == "appended"))
    run("correct", "a.jpg", "-o", "out", *WARM)
    assert tags("out/a.jpg", "-IFD1:all")["ResolutionUnit"] == 3
    if kind in ("uncompressed", "appended"):
        assert colour_difference(embedded("out/a.jpg", "ThumbnailImage"), load("out/a.jpg")) < 3


def cast_in_hdr(base, gains):
    """The worst of the six greys, for a map of three stops."""
    hdr = (SRGB.decode(base[GREYS] / 255) + 1 / 64) * 2 ** (3 * (gains[GREYS] / 255)) - 1 / 64
    return max(angle(grey, np.ones(3)) for grey in hdr)


@pytest.mark.parametrize("patch", ["36,8,24,48", "100,8,24,48"])
@pytest.mark.parametrize("described_by", ["xmp", "lists", "iso"])
def test_a_gain_map_with_three_channels_loses_the_cast(run, cases, described_by, patch):
    source = cases / "gain-map-rgb.jpg"
    original, start = source.read_bytes(), tags(source)["MPImageStart"]
    bare = encoded(embedded(source, "MPImage2"), "JPEG", quality=100, subsampling=0)
    items = b"<rdf:li>3.0</rdf:li>" * 3
    lists = b'<x xmlns:hdrgm="hdr-gain-map"><hdrgm:GainMapMax><rdf:Seq>%s</rdf:Seq></hdrgm:GainMapMax></x>' % items
    gain_map = {
        "xmp": original[start:],
        "lists": with_segment(bare, 0xE1, XMP_HEADER + lists),
        "iso": with_segment(bare, 0xE2, ISO_HEADER + ISO_CODING),
    }[described_by]
    Path("a.jpg").write_bytes(original[:start] + gain_map)
    run("correct", "a.jpg", "-o", "out", "--patch", patch)
    assert cast_in_hdr(load(source), embedded(source, "MPImage2")) > 15
    assert cast_in_hdr(load("out/a.jpg"), embedded("out/a.jpg", "MPImage2")) < 1.5


def test_a_heics_gain_map_loses_the_cast(run, cases):
    source = cases / "gain-map-rgb.jpg"
    container = parse(heic(load(source), chroma=444))
    number = add_picture(container, embedded(source, "MPImage2"))
    container.items[number].flags = HIDDEN
    container.items[number + 1] = Item(b"tmap", data=b"\0" + ISO_CODING)
    container.references.append(ItemReference(b"dimg", number + 1, (container.primary, number)))
    Path("a.heic").write_bytes(pack(container))
    run("correct", "a.heic", "-o", "out", "--patch", "36,8,24,48")
    written = read_photo(Path("out/a.heic").read_bytes())
    assert cast_in_hdr(written.pixels, coloured_gain_maps(written)[number].picture.pixels) < 1.5


def test_a_pngs_gain_map_loses_the_cast(run, cases):
    source = cases / "gain-map-rgb.jpg"
    gain_map = with_chunk(encoded(embedded(source, "MPImage2"), "PNG"), b"gmAP", ISO_CODING)
    Path("a.png").write_bytes(with_chunk(encoded(load(source), "PNG"), b"gdAT", gain_map))
    run("correct", "a.png", "-o", "out", "--patch", "36,8,24,48")
    Path("map.png").write_bytes(Path("out/a.png").read_bytes().partition(b"gdAT")[2])
    assert cast_in_hdr(load("out/a.png"), load("map.png")) < 1.5


@pytest.mark.parametrize("channels", [3, 4])
def test_a_heic_is_written_in_tiles(photo, tmp_path, channels):
    pixels = np.tile(np.dstack([photo, photo[..., 1]])[..., :channels], (9, 9, 1))[:531, :601]
    (source := tmp_path / "a.png").write_bytes(encoded(pixels, "PNG"))
    for name in "b.heic", "c.heic":
        greycard.correct(source, output=(source := tmp_path / name), temperature=6400)
        written = pillow_heif.open_heif(source)
        assert struct.pack(">4x2I", 512, 512).hex(" ").encode() in output_of("exiftool", "-v3", source)
        assert b"grid" in source.read_bytes()
        assert difference(np.asarray(written), pixels) < 3


def test_a_pngs_texts_are_unpacked_only_up_to_the_limit(run, cases):
    data = (cases / "many-texts.png").read_bytes()
    tracemalloc.start()
    read_photo(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    run("correct", cases / "many-texts.png", "-o", "out", *WARM)
    assert Path("out/many-texts.png").read_bytes().count(b"zTXt") == data.count(b"zTXt") > 1
    assert "too long" in run("correct", cases / "many-texts.png", "-o", "out", "--format", "webp", *WARM).stderr


def test_exif_that_a_png_holds_as_text_reaches_a_jpeg(photo, tmp_path):
    block = exif_with_note("<", b"Panasonic", NOTES["Panasonic"][1])
    text = zlib.compress(b"\nexif\n%8d\n%s\n" % (len(block), block.hex().encode()))
    (tmp_path / "a.png").write_bytes(with_chunk(encoded(photo, "PNG"), b"zTXt", b"Raw profile type exif\0\0" + text))
    greycard.correct(tmp_path / "a.png", output=tmp_path / "b.jpg", temperature=3500)
    assert output_of("exiftool", "-b", "-LensType", tmp_path / "b.jpg").decode() == LENS


def with_sizes(data, old, new, *numbers):
    for tag in numbers:
        data = data.replace(struct.pack("<HHII", tag, 4, 1, old), struct.pack("<HHII", tag, 4, 1, new))
    return data


@pytest.mark.parametrize("declared", [(256, 257, 278), (322, 323)])
def test_a_tiff_that_declares_gigabytes_is_refused(declared):
    layout = {"planarconfig": "contig", "compression": "zlib", "tile": (16, 16) if 322 in declared else None}
    with pytest.raises(greycard.InputError, match="past the limit of 4 GB"):
        read_photo(with_sizes(tiff(np.zeros((16, 16, 40), np.float32), **layout), 16, 15008, *declared))


@pytest.mark.parametrize("compression", ["jpeg", "png", "webp"])
def test_a_strip_may_not_be_larger_than_its_tiff_declares(compression):
    data = tiff(np.zeros((256, 256, 3), np.uint8), compression=compression, rowsperstrip=256)
    assert read_photo(data).pixels.shape == (256, 256, 3)
    with pytest.raises(greycard.InputError, match="larger than its directory says"):
        read_photo(with_sizes(data, 256, 16, 256, 257, 278))
