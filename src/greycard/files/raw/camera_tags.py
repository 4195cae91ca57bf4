"""What the camera recorded about a raw, as standard EXIF tags: maker notes do not pass to a developed picture."""

import io
from dataclasses import replace
from typing import Any

import rawpy

from greycard.core.capture import Capture
from greycard.files import exif
from greycard.files import exif_fields as fields
from greycard.files.capture_tags import capture_of
from greycard.files.raw import ciff
from greycard.files.raw.maker_notes import MakerNote

_LIBRAW: Any = rawpy
_DNG_SERIAL = 50735
_PANASONIC_PREVIEW = 46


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
    note = MakerNote(data, tags)
    serial = exif.find(exif.read(data, {_DNG_SERIAL}), _DNG_SERIAL) or note.serial()
    elsewhere = _shot(raw) | fields.texts({fields.SERIAL: serial})
    found = capture_of(tags | {exif.EXIF: elsewhere | _inner(tags)})
    return replace(found, balance_mode=note.balance_mode()) if found.balance_mode == "unknown" else found


def _inner(tags: exif.Tags) -> exif.Tags:
    inner = tags.get(exif.EXIF)
    return inner if isinstance(inner, dict) else {}


def stated(data: bytes) -> exif.Tags:
    """The tags that the file itself holds. Panasonic and Leica keep most of them in the preview."""
    tags = ciff.read(data) if ciff.is_ciff(data) else exif.of_raw(data)
    if not data.startswith(b"IIU\0"):
        return tags
    in_preview = exif.of_raw(exif.find(exif.read(data, {_PANASONIC_PREVIEW}), _PANASONIC_PREVIEW))
    return in_preview | tags | {exif.EXIF: _inner(in_preview) | _inner(tags)}


def completed(data: bytes, records: exif.Tags | None = None) -> exif.Tags:
    """The file's tags, with the lens, exposure and date added where only the maker's own records have them.

    `records` are the `recorded` tags, if they are at hand: reading them costs as much as unpacking the picture.
    """
    records = _known_to_libraw(data) if records is None else records
    tags = stated(data)
    inner = records | MakerNote(data, tags).lens() | _inner(tags)
    version: exif.Tags = {fields.VERSION: exif.Value(fields.BYTES, 4, b"0232")}
    return tags | {exif.EXIF: version | inner} if inner else tags
