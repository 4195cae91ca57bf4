"""IPTC captions and keywords. JPEG holds them among Photoshop's resources, and TIFF in a tag of their own too."""

import struct
from collections.abc import Iterator

from greycard.files import exif
from greycard.files.photo import thumbnail
from greycard.types import Array

PHOTOSHOP = 34377
_HEADER = b"Photoshop 3.0\0"
_CAPTIONS = 0x0404
_THUMBNAIL = 0x040C
_OLD_THUMBNAIL = 0x0409
_DATASET = b"\x1c"


def _each(resources: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The number, data and whole bytes of each: a signature, a number, a padded name, a size and padded data."""
    at = 0
    while resources[at : at + 4] == b"8BIM" and at + 12 <= len(resources):
        start = at + 12 + (resources[at + 6] & ~1)
        size = int.from_bytes(resources[start - 4 : start])
        if start + size > len(resources):
            return
        end = start + size + size % 2
        yield int.from_bytes(resources[at + 4 : at + 6]), resources[start : start + size], resources[at:end]
        at = end


def _resource(number: int, data: bytes) -> bytes:
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + b"\0" * (len(data) % 2)


def captions(segment: bytes) -> bytes:
    return next((data for number, data, _ in _each(segment.removeprefix(_HEADER)) if number == _CAPTIONS), b"")


def as_segment(data: bytes) -> bytes:
    """Bare captions or bare resources, as a JPEG holds them."""
    resources = _resource(_CAPTIONS, data) if data.startswith(_DATASET) else data.removeprefix(_HEADER)
    return resources and _HEADER + resources


def _thumbnail(pixels: Array) -> bytes:
    image = thumbnail.small(pixels)
    jpeg, row = image.jpegsave_buffer(keep="none"), (image.width * 3 + 3) & ~3
    header = struct.pack(">6I2H", 1, image.width, image.height, row, row * image.height, len(jpeg), 24, 1)
    return _resource(_THUMBNAIL, header + jpeg)


def refreshed(segment: bytes, pixels: Array) -> bytes:
    """The segment with Photoshop's thumbnail, if it has one, made from `pixels`."""
    found = list(_each(segment.removeprefix(_HEADER)))
    kept = [whole for number, _, whole in found if number not in (_THUMBNAIL, _OLD_THUMBNAIL)]
    unread = segment.removeprefix(_HEADER)[sum(len(whole) for _, _, whole in found) :]
    return segment if len(kept) == len(found) else b"".join([_HEADER, _thumbnail(pixels), *kept, unread])


def from_tiff(tiff: bytes) -> bytes:
    """The file's captions and resources as a JPEG holds them; empty when it has neither."""
    tags = exif.read(tiff, {exif.IPTC, PHOTOSHOP})
    bare_records, resources = (
        value.data if isinstance(value := tags.get(tag), exif.Value) else b"" for tag in (exif.IPTC, PHOTOSHOP)
    )
    if bare_records and not captions(resources):
        resources = _resource(_CAPTIONS, bare_records) + resources
    return resources and _HEADER + resources


def as_tiff_tags(segment: bytes) -> exif.Tags:
    resources = segment.removeprefix(_HEADER) if segment.startswith(_HEADER) else b""
    padded = captions(resources)
    padded += b"\0" * (-len(padded) % 4)
    tags = {exif.IPTC: exif.Value(4, len(padded) // 4, padded), PHOTOSHOP: exif.Value(1, len(resources), resources)}
    return {tag: value for tag, value in tags.items() if value.data}
