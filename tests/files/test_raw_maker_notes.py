"""What makers keep outside EXIF, in files built to order. exiftool confirms that each is built right."""

import struct

import numpy as np
import pytest
from make_synthetic_raw import light_of
from raw_files import directory, mosaic
from support import angle, tags

import greycard
from greycard.estimators.exposure import scene_lux
from greycard.files import exif
from greycard.files.raw import camera_tags, maker_notes
from greycard.files.raw.maker_notes import MakerNote
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

NOTE_AT = 274
"""Where `tiff` puts the maker note."""


def text(tag, words):
    return tag, 2, len(words) + 1, words + b"\0"


def blob(tag, data):
    return tag, 7, len(data), data


def pointer(tag, offset, kind=4):
    return tag, kind, 1, struct.pack("<I", offset)


SONY_RATING = pointer(0x2002, 0)
"""exiftool does not take a note of one entry for Sony's."""


def tiff(make, model, inner):
    first = b"II*\0\x08\0\0\0" + directory([text(271, make), text(272, model), pointer(exif.EXIF, 256)], 8)
    return first.ljust(256, b"\0") + directory(inner, 256)


def sony(offset, number):
    record = bytes(byte**3 % 249 for byte in (bytes(offset) + bytes.fromhex(number)).ljust(944, b"\0"))
    return directory([SONY_RATING, blob(0x9050, record)], NOTE_AT)


def olympus(header):
    start = header + directory([pointer(0x2010, 64, kind=13)], len(header))
    return start.ljust(64, b"\0") + directory([text(0x101, b"BHP123456   ")], 64)


EARLY_EQUIPMENT = blob(0x2010, directory([text(0x101, b"BHP123456")], NOTE_AT + 26))
PENTAX_BODY = (0x215, 4, 5, struct.pack("<5I", 76830, 20070101, 2, 1, 4321987))
NOTES = [
    (b"SONY", b"ILCE-9", directory([SONY_RATING, text(0x2031, b"78563412")], NOTE_AT), "12345678"),
    (b"SONY", b"ILCE-7M3", sony(0x88, "0a1b2c3d4e00"), "0a1b2c3d4e00"),
    (b"SONY", b"ILCE-1", sony(0x8A, "0a1b2c3d4e5f"), "0a1b2c3d4e5f"),
    (b"SONY", b"ILCE-6000", sony(0x7C, "0a1b2c3d"), "0a1b2c3d"),
    (b"SONY", b"SLT-A58", sony(0xF0, "0a1b2c3d4e"), "0a1b2c3d4e"),
    (b"OLYMPUS CORPORATION", b"E-M1MarkII", olympus(b"OLYMPUS\0II\3\0"), "BHP123456"),
    (b"OM Digital Solutions", b"OM-1", olympus(b"OM SYSTEM\0\0\0II\4\0"), "BHP123456"),
    (b"OLYMPUS CORPORATION", b"E-1", b"OLYMP\0\2\0" + directory([EARLY_EQUIPMENT], NOTE_AT + 8), "BHP123456"),
    (b"PENTAX", b"PENTAX K-5", b"AOC\0II" + directory([text(0x229, b"4123456")], NOTE_AT + 6), "4123456"),
    (b"PENTAX", b"PENTAX K10D", b"AOC\0II" + directory([PENTAX_BODY], NOTE_AT + 6), "4321987"),
    (b"RICOH IMAGING", b"PENTAX K-1", b"PENTAX \0II" + directory([text(0x229, b"4123456")], 10), "4123456"),
]


@pytest.mark.parametrize(("make", "model", "note", "serial"), NOTES, ids=[row[1].decode() for row in NOTES])
def test_a_bodys_serial_number_is_read(tmp_path, make, model, note, serial):
    data = tiff(make, model, [blob(exif.MAKER_NOTE, note)])
    (tmp_path / "a.tif").write_bytes(data)
    told = tags(tmp_path / "a.tif", "-SerialNumber", "-InternalSerialNumber", "--n")
    assert str(told.get("SerialNumber") or told["InternalSerialNumber"]) == serial
    assert MakerNote(data, exif.read(data)).serial().decode() == serial
    for cut in range(0, min(len(note), 90), 3):
        damaged = tiff(make, model, [blob(exif.MAKER_NOTE, note[:cut])])
        assert MakerNote(damaged, exif.read(damaged)).serial().decode() in ("", serial)


def test_the_cameras_balance_counts_when_only_the_preview_says_it_is_automatic(data):
    found, control = (greycard.estimate(data / f"cases/raw/lumix-auto{end}.rw2") for end in ("", "-control"))
    assert angle(found, control) < 0.01
    assert found.temperature == pytest.approx(5000, abs=300)


@pytest.mark.parametrize(("make", "header"), [(b"Panasonic", b"Panasonic\0\0\0"), (b"LEICA", b"LEICA\0\0\0")])
@pytest.mark.parametrize(("setting", "mode"), [(1, "automatic"), (3, "manual")])
def test_the_mode_is_read_from_the_note_in_a_preview(make, header, setting, mode):
    note = header + directory([(3, 3, 1, struct.pack("<H", setting))], 0)
    preview = b"\xff\xd8\xff\xe1\0\0" + exif.PREFIX + tiff(make, b"One", [blob(exif.MAKER_NOTE, note)]) + b"\xff\xd9"
    raw = b"IIU\0\x08\0\0\0" + directory([blob(46, preview), text(271, make)], 8)
    assert MakerNote(raw, camera_tags.stated(raw)).balance_mode() == mode


def write_raf(path, hundredths):
    values = np.round(mosaic(np.full((240, 300, 3), 0.02 * light_of(4000) * 2 ** (hundredths / 100 + 3))) * 4000)
    shot = [(33434, 5, 1, struct.pack("<2I", 1, 60)), (33437, 5, 1, struct.pack("<2I", 4, 1)), pointer(34855, 800)]
    block = exif.PREFIX + tiff(b"FUJIFILM", b"X-A1", shot)
    preview = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(block) + 2) + block + b"\xff\xd9"
    records = struct.pack(
        ">I12H2H2h", 4, 0x100, 4, 240, 300, 0x121, 4, 240, 300, 0x130, 4, 12, 0x0C00, 0x9650, 4, hundredths, 100
    )
    places = struct.pack(">6I", 160, len(preview), 1024, len(records), 2048, 2 * values.size)
    header = (b"FUJIFILMCCD-RAW 0201FF000000X-A1".ljust(84, b"\0") + places).ljust(160, b"\0")
    path.write_bytes(
        ((header + preview).ljust(1024, b"\0") + records).ljust(2048, b"\0") + values.astype("<u2").tobytes()
    )
    return path


def test_a_raw_that_is_darkened_to_save_highlights_gives_the_same_lux(tmp_path):
    luxes = []
    for hundredths in (-72, -272):
        path = write_raf(tmp_path / "a.raf", hundredths)
        assert tags(path)["RawExposureBias"] == hundredths / 100
        with open_file(path, ReadOptions()) as picture:
            luxes.append(scene_lux(picture.image))
    assert luxes[1] == pytest.approx(luxes[0], rel=0.03)
    assert maker_notes.fujifilm_exposure_bias(path.read_bytes()[:1040]) == 0
