"""What a maker's note tells of the body, the balance's mode and the lens, where EXIF is silent."""

import re
import struct
from contextlib import suppress

from greycard.core.capture import BalanceMode
from greycard.files import exif
from greycard.files import exif_fields as fields
from greycard.files.raw import ciff

# How a note starts: where in it the directory lies, and whether its offsets count from the note and not the file.
_HEADERS = {
    b"OLYMPUS\0": (12, True),
    b"OM SYSTEM\0": (16, True),
    b"OLYMP\0": (8, False),
    b"PENTAX \0": (10, True),
    b"RICOH\0": (8, True),
    b"AOC\0": (6, False),
    b"SONY ": (12, False),
    b"Panasonic\0": (12, False),
    b"LEICA\0\0\0": (8, False),
}
_BARE = (0, False)
_OVERHANG = 2**16
"""How far past a note's end its values may lie."""
_NIKON_HEADER_SIZE = 10
_DNG_PRIVATE_DATA = 50740

_CANON_SETTINGS = 1
_CANON_SHOT = 4
_CANON_SERIAL = 0x0C
_CANON_LENS_MODEL = 0x95
_CANON_BALANCE = slice(14, 16)  # The eighth 16-bit number of the shot's record.
_CANON_AUTOMATIC = (0, 23)  # With priority to the ambience, and to white.
_NIKON_BALANCE = 5
_NIKON_SERIAL = 0x1D
_NIKON_LENS_RANGE = 0x84
_PANASONIC_BALANCE = 3
_PANASONIC_AUTOMATIC = (1, 18, 19)  # Plain, warm and cool.
_OLYMPUS_EQUIPMENT = 0x2010
_OLYMPUS_SERIAL = 0x101
_PENTAX_BODY = 0x215
_PENTAX_SERIAL = 0x229
_PENTAX_INTERNAL_SERIAL = slice(16, 20)  # The fifth 32-bit number of the body's record.
_SONY_SERIAL = 0x2031
_SONY_ENCIPHERED = 0x9050
# The models that keep an internal serial number in the enciphered record, and where. The first match counts.
_SONY_INTERNAL_SERIALS = (
    (rb"ILCE-1", slice(0x8A, 0x90)),
    (rb"ILCE-(6[13-6]00|7C|7M[34]|7RM[2-5]|7SM[23]|9|9M2)A?|ILCA-99M2|ILME-FX3|ZV-E10", slice(0x88, 0x8E)),
    (rb"(SLT|ILCA)-.*", slice(0xF0, 0xF5)),
    (rb"ILCE-([356]000|3500|5100|7|7M2|7R|7S|QX1)|NEX-(3N|5R|5T|6|F3)", slice(0x7C, 0x80)),
)
_SONY_MODULUS = 249
_SONY_DECIPHERING = bytes.maketrans(
    bytes(byte**3 % _SONY_MODULUS for byte in range(_SONY_MODULUS)), bytes(range(_SONY_MODULUS))
)
_DIRECTORY_AT = 92
_RAW_EXPOSURE_BIAS = 0x9650
_MOST_RECORDS = 256
_MOST_STOPS = 8


def _directory(block: bytes, offset: int) -> exif.Tags:
    """Its byte order need not be the file's. It is the one in which the count of entries is the smaller."""
    count = block[offset : offset + 2]
    if len(count) < 2:
        return {}
    header = b"II*\0" + offset.to_bytes(4, "little") if count[0] > count[1] else b"MM\0*" + offset.to_bytes(4, "big")
    return exif.read(header + block[len(header) :], exif.ALL)


def _integer(stored: bytes) -> int:
    return int.from_bytes(stored, "little")


class MakerNote:
    """The note of a raw file with these bytes and tags. One that is absent or unreadable tells nothing."""

    def __init__(self, data: bytes, tags: exif.Tags) -> None:
        self._make, self._model = exif.find(tags, exif.MAKE).upper(), exif.find(tags, exif.MODEL)
        self._block = b""
        self._tags: exif.Tags = {}
        note = exif.find(tags, exif.EXIF, exif.MAKER_NOTE)
        if not note and self._is_by(b"PENTAX", b"RICOH"):
            note = exif.find(exif.read(data, {_DNG_PRIVATE_DATA}), _DNG_PRIVATE_DATA)
        if note.startswith(b"Nikon\0"):
            self._tags = exif.read(note[_NIKON_HEADER_SIZE:], exif.ALL)
        elif note and (start := data.find(note)) > 0:
            skipped, counts_from_note = next((form for head, form in _HEADERS.items() if note.startswith(head)), _BARE)
            base = start if counts_from_note else 0
            self._block = data[base : start + len(note) + _OVERHANG]
            self._tags = _directory(self._block, start - base + skipped)

    def _is_by(self, *makes: bytes) -> bool:
        return self._make.startswith(makes)

    def _find(self, tag: int) -> bytes:
        return exif.find(self._tags, tag)

    def _olympus_serial(self) -> bytes:
        """The equipment's directory is pointed to or, in early bodies, held as the tag's value."""
        equipment = self._tags.get(_OLYMPUS_EQUIPMENT)
        if not isinstance(equipment, exif.Value):
            return b""
        offset = _integer(equipment.data) if equipment.count == 1 else self._block.find(equipment.data)
        return exif.find(_directory(self._block, max(offset, 0)), _OLYMPUS_SERIAL)

    def _sony_serial(self) -> bytes:
        if pairs := re.findall(rb"\d\d", self._find(_SONY_SERIAL)):
            return b"".join(reversed(pairs))
        place = next((place for models, place in _SONY_INTERNAL_SERIALS if re.fullmatch(models, self._model)), slice(0))
        number = self._find(_SONY_ENCIPHERED).ljust(place.stop, b"\0")[place].translate(_SONY_DECIPHERING)
        return number.hex().encode() if any(number) else b""

    def serial(self) -> bytes:
        """The number on the body or, failing that, an internal one that tells bodies apart as well."""
        if self._is_by(b"CANON"):
            return b"%010d" % number if (number := _integer(self._find(_CANON_SERIAL)[:4])) else b""
        if self._is_by(b"PENTAX", b"RICOH"):
            internal = _integer(self._find(_PENTAX_BODY)[_PENTAX_INTERNAL_SERIAL])
            return self._find(_PENTAX_SERIAL) or (b"%d" % internal if internal else b"")
        if self._is_by(b"OLYMPUS", b"OM DIGITAL"):
            return self._olympus_serial()
        if self._is_by(b"SONY"):
            return self._sony_serial()
        return self._find(_NIKON_SERIAL) if self._is_by(b"NIKON") else b""

    def balance_mode(self) -> BalanceMode:
        if self._is_by(b"CANON") and (setting := self._find(_CANON_SHOT)[_CANON_BALANCE]):
            is_automatic = _integer(setting) in _CANON_AUTOMATIC
        elif self._is_by(b"NIKON") and (setting := self._find(_NIKON_BALANCE)):
            is_automatic = b"AUTO" in setting.upper()
        elif self._is_by(b"PANASONIC", b"LEICA") and (setting := self._find(_PANASONIC_BALANCE)):
            is_automatic = _integer(setting) in _PANASONIC_AUTOMATIC
        else:
            return "unknown"
        return "automatic" if is_automatic else "manual"

    def lens(self) -> exif.Tags:
        """LibRaw leaves it out for older cameras."""
        if self._is_by(b"CANON"):
            model = fields.texts({fields.LENS_MODEL: self._find(_CANON_LENS_MODEL)})
            return model | ciff.lens_range(self._find(_CANON_SETTINGS))
        if self._is_by(b"NIKON") and self._find(_NIKON_LENS_RANGE):
            return {fields.LENS_RANGE: self._tags[_NIKON_LENS_RANGE]}
        return {}


def fujifilm_exposure_bias(data: bytes) -> float:
    """The stops by which the raw is darker (negative) than its ISO says, to save highlights. 0 if it is not told."""
    if not data.startswith(b"FUJIFILM"):
        return 0.0
    with suppress(struct.error, ZeroDivisionError):
        (at,) = struct.unpack_from(">I", data, _DIRECTORY_AT)
        (count,) = struct.unpack_from(">I", data, at)
        at += 4
        for _ in range(min(count, _MOST_RECORDS)):
            tag, size, numerator, denominator = struct.unpack_from(">2H2h", data, at)
            if tag == _RAW_EXPOSURE_BIAS and abs(stops := float(numerator / denominator)) <= _MOST_STOPS:
                return stops
            at += 4 + size
    return 0.0
