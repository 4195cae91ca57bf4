"""Maker notes through a TIFF, as exiftool reads them."""

import struct

import pytest
from support import tags

from greycard.files import exif
from greycard.files.photo.maker_note import with_note_of


def test_olympus_nested_note_survives_a_tiff_and_the_way_back(run, data):
    original = data / "photos/adobe-rgb-exif-only.jpg"
    run("correct", original, "-o", "tiff", "--format", "tiff", "--size", 64, "--temperature", 4000)
    run("correct", "tiff", "-o", "jpg", "--format", "jpg", "--temperature", 6000)
    wanted = {name: value for name, value in tags(original, "-MakerNotes:all").items() if "Preview" not in name}
    assert {"CameraID", "SpecialMode"} < wanted.keys()
    for path in ("tiff/adobe-rgb-exif-only.tiff", "jpg/adobe-rgb-exif-only.jpg"):
        assert (wanted | {"SourceFile": path}).items() <= tags(path, "-MakerNotes:all").items()


@pytest.mark.parametrize("place", [300, 90_000])
def test_a_note_that_counts_from_the_header_is_whole_wherever_it_lay(tmp_path, place):
    """Olympus's older kind, with a lens's name in an inner directory."""
    inner = struct.pack("<HHHIII", 1, 0x0203, 2, 8, place + 8 + 18 + 18, 0) + b"The lens"
    note = b"OLYMP\0\1\0" + struct.pack("<HHHIII", 1, 0x2010, 13, 1, place + 8 + 18, 0) + inner
    described = {
        exif.MAKE: exif.Value.text(b"OLYMPUS"),
        exif.EXIF: {exif.MAKER_NOTE: exif.Value(7, len(note), note, place)},
    }

    old = bytearray(exif.as_tiff(described, place + len(note)))
    old[place : place + len(note)] = note
    (tmp_path / "new.exif").write_bytes(new := with_note_of(bytes(old), exif.read(bytes(old)), exif.as_tiff))
    assert len(new) < 1000
    assert tags(tmp_path / "new.exif")["LensModel"] == "The lens"
