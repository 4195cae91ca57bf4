"""What the camera recorded about a raw, as standard EXIF tags: maker notes do not pass to a developed picture."""

import io
import struct
from dataclasses import replace
from typing import Any

import rawpy

from greycard.core.capture import BalanceMode, Capture
from greycard.files import exif
from greycard.files import exif_fields as fields
from greycard.files.capture_tags import capture_of
from greycard.files.raw import ciff

_LIBRAW: Any = rawpy
_CANON_SETTINGS, _CANON_LENS_MODEL, _NIKON_LENS_RANGE = 1, 0x95, 0x84
_CANON_SERIAL, _NIKON_SERIAL, _DNG_SERIAL = 0x0C, 0x1D, 50735
_CANON_SHOT, _NIKON_BALANCE = 4, 5
_CANON_BALANCE = slice(14, 16)  # The eighth 16-bit number of the shot's record.
_CANON_AUTOMATIC = (0, 23)  # With priority to the ambience, and to white.
_NOTED = {_CANON_SETTINGS, _CANON_LENS_MODEL, _CANON_SERIAL, _NIKON_LENS_RANGE, _NIKON_SERIAL}
_NOTED |= {_CANON_SHOT, _NIKON_BALANCE}
_NIKON_HEADER_SIZE = 10


def _maker_note(data: bytes, tags: exif.Tags) -> exif.Tags:
    """The tags that we use from Canon's and Nikon's maker notes."""
    make, note = exif.find(tags, exif.MAKE).lower(), exif.find(tags, exif.EXIF, exif.MAKER_NOTE)
    if note.startswith(b"Nikon\0"):
        tiff = note[_NIKON_HEADER_SIZE:]
    elif make.startswith((b"canon", b"nikon")) and note and (start := data.find(note)) > 0:
        # The note is a bare directory, whose offsets count from the start of the file.
        tiff = data[:4] + struct.pack("<I" if data[:2] == b"II" else ">I", start) + data[8 : start + 2 * len(note)]
    else:
        return {}
    return exif.read(tiff, _NOTED)


def _is_canon(tags: exif.Tags) -> bool:
    return exif.find(tags, exif.MAKE).lower().startswith(b"canon")


def _serial(data: bytes, tags: exif.Tags) -> bytes:
    """The body's serial number, from where it was kept before EXIF had a tag for it."""
    if in_dng := exif.find(exif.read(data, {_DNG_SERIAL}), _DNG_SERIAL):
        return in_dng
    noted = _maker_note(data, tags)
    if not _is_canon(tags):
        return exif.find(noted, _NIKON_SERIAL)
    number = int.from_bytes(exif.find(noted, _CANON_SERIAL)[:4], "little")
    return b"%010d" % number if number else b""


def _noted_balance_mode(data: bytes, tags: exif.Tags) -> BalanceMode:
    """From the maker note, where it was kept before EXIF had a tag for it."""
    noted = _maker_note(data, tags)
    if _is_canon(tags):
        setting = exif.find(noted, _CANON_SHOT)[_CANON_BALANCE]
        is_automatic = int.from_bytes(setting, "little") in _CANON_AUTOMATIC
    else:
        setting = exif.find(noted, _NIKON_BALANCE).strip(b"\0 ")
        is_automatic = b"AUTO" in setting.upper()
    if not setting:
        return "unknown"
    return "automatic" if is_automatic else "manual"


def _noted_lens(data: bytes, tags: exif.Tags) -> exif.Tags:
    """The lens from the maker note, which LibRaw leaves out for older cameras."""
    noted = _maker_note(data, tags)
    if _is_canon(tags):
        model = fields.texts({fields.LENS_MODEL: exif.find(noted, _CANON_LENS_MODEL)})
        return model | ciff.lens_range(exif.find(noted, _CANON_SETTINGS))
    return {fields.LENS_RANGE: noted[_NIKON_LENS_RANGE]} if exif.find(noted, _NIKON_LENS_RANGE) else {}


def _known_to_libraw(data: bytes) -> exif.Tags:
    with _LIBRAW.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except (_LIBRAW.LibRawError, OSError):
            return {}
        return recorded(raw)


def recorded(raw: Any) -> exif.Tags:
    """The lens, exposure and date of a file that LibRaw has open. rawpy unpacks the whole picture before it tells."""
    try:
        lens, shot = raw.lens, _shot(raw)
    except (_LIBRAW.LibRawError, ValueError, OSError):  # rawpy trips on a text or a date that it cannot convert.
        return {}
    tags = fields.texts({fields.LENS_MAKE: lens.make.encode(), fields.LENS_MODEL: lens.model.encode()})
    tags |= fields.lens_range(lens.min_focal, lens.max_focal)
    return tags | shot


def _shot(raw: Any) -> exif.Tags:
    """The exposure and date of a file that LibRaw has open."""
    try:
        shot = raw.other
    except (_LIBRAW.LibRawError, ValueError, OSError):  # rawpy trips on a text or a date that it cannot convert.
        return {}
    tags: exif.Tags = {}
    if shot.iso_speed:  # A file that records no exposure can come out as 1 s at f/1.
        tags |= fields.exposure(shot.shutter_speed, shot.aperture, shot.iso_speed, shot.focal_length)
    if shot.timestamp and shot.timestamp.year > 1970:
        tags |= fields.texts({fields.TAKEN: f"{shot.timestamp:%Y:%m:%d %H:%M:%S}".encode()})
    return tags


def capture(data: bytes, tags: exif.Tags, raw: Any) -> Capture:
    """From the `stated` tags and, where they are silent, from the maker's own records and LibRaw's open `raw`."""
    inner = tags.get(exif.EXIF)
    elsewhere = _shot(raw) | fields.texts({fields.SERIAL: _serial(data, tags)})
    found = capture_of(tags | {exif.EXIF: elsewhere | (inner if isinstance(inner, dict) else {})})
    return replace(found, balance_mode=_noted_balance_mode(data, tags)) if found.balance_mode == "unknown" else found


def stated(data: bytes) -> exif.Tags:
    """The tags that the file itself holds."""
    return ciff.read(data) if ciff.is_ciff(data) else exif.of_raw(data)


def completed(data: bytes, records: exif.Tags | None = None) -> exif.Tags:
    """The file's tags, with the lens, exposure and date added where only the maker's own records have them.

    `records` are the `recorded` tags, if they are at hand: reading them costs as much as unpacking the picture.
    """
    records = _known_to_libraw(data) if records is None else records
    tags = stated(data)
    exif_tags = tags.get(exif.EXIF, {})
    inner = records | _noted_lens(data, tags) | (exif_tags if isinstance(exif_tags, dict) else {})
    version: exif.Tags = {fields.VERSION: exif.Value(fields.BYTES, 4, b"0232")}
    return tags | {exif.EXIF: version | inner} if inner else tags
