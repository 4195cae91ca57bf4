"""Moving EXIF between containers. libvips neither reads it from raw files nor keeps it in TIFF."""

import re
import struct
from collections.abc import Container
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

MAKE, MODEL, ORIENTATION = 271, 272, 274
EXIF, GPS, INTEROP = 34665, 34853, 40965
COLOUR_SPACE, INTEROP_INDEX, MAKER_NOTE = 40961, 1, 37500
EXTRA_SAMPLES, IPTC = 338, 33723
_NAMES_AND_RATINGS = {269, 270, 285, 305, 306, 315, 316, 18246, 18249, 33432, *range(40091, 40096)}
_DESCRIPTIVE = frozenset({MAKE, MODEL, ORIENTATION, EXIF, GPS, *_NAMES_AND_RATINGS})
_EMBEDDED = re.compile(rb"(Exif\0\0|\0TTW....|CMT[124])(?=II\*\0|MM\0\*)", re.DOTALL)
_SEARCHED = 2**20
_ITEM = {1: (1, 1), 2: (1, 1), 3: (2, 1), 4: (4, 1), 5: (4, 2), 6: (1, 1), 7: (1, 1), 8: (2, 1), 9: (4, 1), 10: (4, 2)}
_ITEM |= {11: (4, 1), 12: (8, 1), 13: (4, 1)}
PREFIX = b"Exif\0\0"


@dataclass(frozen=True)
class Value:
    """A tag's TIFF type, count and little-endian bytes."""

    kind: int
    count: int
    data: bytes

    @classmethod
    def short(cls, number: int) -> "Value":
        return cls(3, 1, number.to_bytes(2, "little"))


Tags: TypeAlias = dict[int, "Value | Tags"]


def _directory(tiff: bytes, order: str, offset: int, depth: int) -> Tags:
    tags: Tags = {}
    for index in range(struct.unpack_from(order + "H", tiff, offset)[0]):
        entry = offset + 2 + 12 * index
        tag, kind, count, pointer = struct.unpack_from(order + "HHII", tiff, entry)
        if tag in (EXIF, GPS, INTEROP):
            if depth < 2 and 0 < pointer < len(tiff) - 2:
                tags[tag] = _directory(tiff, order, pointer, depth + 1)
        elif kind in _ITEM:
            if tag == IPTC:  # Bytes, though usually declared as longs.
                kind, count = 7, count * _ITEM[kind][0]
            width, parts = _ITEM[kind]
            size = width * parts * count
            start = entry + 8 if size <= 4 else pointer
            if start + size <= len(tiff):
                numbers = np.frombuffer(tiff, f"{order}u{width}", parts * count, start)
                tags[tag] = Value(kind, count, numbers.astype(f"<u{width}").tobytes())
    return tags


def _first_directory(tiff: bytes) -> Tags:
    order = {b"II": "<", b"MM": ">"}[tiff[:2]]
    magic, offset = struct.unpack_from(order + "HI", tiff, 2)
    return {} if magic == 43 else _directory(tiff, order, offset, 0)


def read(data: bytes, wanted: Container[int] = _DESCRIPTIVE) -> Tags:
    """The descriptive tags of an EXIF block or a TIFF-based file; none where there is no readable EXIF."""
    try:
        tags = _first_directory(data.removeprefix(PREFIX))
    except (KeyError, struct.error):
        return {}
    return {tag: value for tag, value in tags.items() if tag in wanted}


def of_raw(data: bytes) -> Tags:
    """A raw that is no TIFF holds some near its start: RAF in its preview, MRW in a block, CR3 in three boxes."""
    if tags := read(data):
        return tags
    starts: dict[bytes, int] = {}
    for found in _EMBEDDED.finditer(data, 0, _SEARCHED):
        starts.setdefault(found[1][:4], found.end())
    parts = {name: data[start:_SEARCHED] for name, start in starts.items()}
    inner = {tag: read(parts.pop(box, b""), range(2**16)) for tag, box in ((EXIF, b"CMT2"), (GPS, b"CMT4"))}
    main = parts.get(b"CMT1") or next(iter(parts.values()), b"")
    return read(main) | {tag: own for tag, own in inner.items() if own}


def find(tags: Tags, *path: int) -> bytes:
    """The bytes of the tag at the end of `path`, without padding; empty when it is absent."""
    value: Value | Tags = tags
    for tag in path:
        value = value.get(tag, {}) if isinstance(value, dict) else {}
    return value.data.rstrip(b"\0 ") if isinstance(value, Value) else b""


def for_developed(tags: Tags) -> Tags:
    """A raw file's tags as they apply to its upright sRGB rendering. Maker notes describe the raw, and go."""
    inner = tags.get(EXIF, {})
    if not isinstance(inner, dict) or not tags:
        return {}
    inner = {tag: value for tag, value in inner.items() if tag not in (MAKER_NOTE, INTEROP, 40962, 40963, 41730)}
    return tags | {ORIENTATION: Value.short(1), EXIF: inner | {COLOUR_SPACE: Value.short(1)}}


def _serialised(tags: Tags, offset: int) -> bytes:
    table, heap = struct.pack("<H", len(tags)), b""
    for tag, value in sorted(tags.items()):
        here = offset + 6 + 12 * len(tags) + len(heap)
        if isinstance(value, dict):
            table += struct.pack("<HHII", tag, 4, 1, here)
            heap += _serialised(value, here)
        elif len(value.data) <= 4:
            table += struct.pack("<HHI4s", tag, value.kind, value.count, value.data)
        else:
            table += struct.pack("<HHII", tag, value.kind, value.count, here)
            heap += value.data + b"\0" * (len(value.data) % 2)
    return table + b"\0\0\0\0" + heap


def block(tags: Tags) -> bytes:
    """An EXIF block, as JPEG and HEIC hold it."""
    return PREFIX + b"II*\0\x08\0\0\0" + _serialised(tags, 8)


def added_to_tiff(tiff: bytes, tags: Tags) -> bytes:
    """A little-endian TIFF with `tags` too: a new directory goes at the end, and the pixels stay where they are."""
    if not tags:
        return tiff
    end = len(tiff) + len(tiff) % 2
    directory = _serialised(_first_directory(tiff) | tags, end)
    return b"".join([tiff[:4], struct.pack("<I", end), memoryview(tiff)[8:], b"\0" * (len(tiff) % 2), directory])
