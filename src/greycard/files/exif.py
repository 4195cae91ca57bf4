"""Reading and writing TIFF directories: EXIF blocks, and the tags of TIFF, BigTIFF and raw files."""

import math
import re
import struct
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from greycard.errors import InputError

MAKE = 271
MODEL = 272
ORIENTATION = 274
EXIF = 34665
GPS = 34853
INTEROP = 40965
COLOUR_SPACE = 40961
INTEROP_INDEX = 1
MAKER_NOTE = 37500
IPTC = 33723
_NAMES_AND_RATINGS = {269, 270, 285, 305, 306, 315, 316, 18246, 18249, 33432, *range(40091, 40096)}
ALL = range(2**16)
DESCRIPTIVE = frozenset({MAKE, MODEL, ORIENTATION, EXIF, GPS, *_NAMES_AND_RATINGS})
_EMBEDDED = re.compile(rb"(Exif\0\0|\0TTW....|CMT[124])(?=II\*\0|MM\0\*)", re.DOTALL)
_SEARCHED = 2**20
_LONG8 = 16
BYTE = 1
RATIONAL = 5
FRACTIONS = (RATIONAL, 10)
NUMBER_TYPES = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 5: "u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4", 10: "i4", 11: "f4"}
NUMBER_TYPES |= {12: "f8", 13: "u4", 16: "u8", 17: "i8", 18: "u8", 129: "u1"}
"""For each TIFF type, NumPy's name for its numbers. A fraction is two of them."""
_ITEM = {kind: (int(name[1]), 2 if kind in FRACTIONS else 1) for kind, name in NUMBER_TYPES.items()}
"""For each type, the bytes in a number and the numbers in an item."""
ROW = 12
"""The bytes in a directory's entry, unless it is a BigTIFF's."""
HEADER = 8
PREFIX = b"Exif\0\0"


@dataclass(frozen=True)
class Value:
    """A tag's TIFF type, count and little-endian bytes. With a `place`, the writer points there and stores nothing."""

    kind: int
    count: int
    data: bytes
    place: int = 0

    @classmethod
    def short(cls, number: int) -> "Value":
        return cls(3, 1, number.to_bytes(2, "little"))

    @classmethod
    def longs(cls, *numbers: int) -> "Value":
        return cls(4, len(numbers), struct.pack(f"<{len(numbers)}I", *numbers))

    @classmethod
    def text(cls, text: bytes) -> "Value":
        return cls(2, len(text) + 1, text + b"\0")

    def number(self) -> float | None:
        """The first number, if there is one and it is finite."""
        numbers = np.frombuffer(self.data, "<" + NUMBER_TYPES[self.kind])[:2].tolist()
        if self.kind in FRACTIONS:
            return numbers[0] / numbers[1] if numbers and numbers[1] else None
        return float(numbers[0]) if numbers and math.isfinite(numbers[0]) else None

    def stored(self, order: str) -> bytes:
        """The bytes in this byte order."""
        width = _ITEM[self.kind][0]
        return self.data if order == "<" else np.frombuffer(self.data, f"<u{width}").byteswap().tobytes()


Tags: TypeAlias = dict[int, "Value | Tags"]


class Entry(NamedTuple):
    """A directory's entry, and where its value lies in the file, which may be past the end."""

    tag: int
    kind: int
    length: int
    start: int
    size: int


class Layout(NamedTuple):
    """How a TIFF structure is written: its byte order, the bytes in an offset, and where its first directory is."""

    order: str
    offset_size: int
    first: int

    @classmethod
    def of(cls, tiff: bytes) -> "Layout":
        """Any magic number will do, because raw formats have their own."""
        if tiff[:2] not in (b"II", b"MM"):
            raise InputError("the tags do not start with a byte order")
        size = 8 if tiff[2:4] in (b"+\0", b"\0+") else 4
        layout = cls("<" if tiff[:2] == b"II" else ">", size, 0)
        return layout._replace(first=layout.offset_at(tiff, size))

    @property
    def _count_size(self) -> int:
        return 8 if self.offset_size == 8 else 2

    @property
    def _entry_size(self) -> int:
        return 4 + 2 * self.offset_size

    def _number(self, tiff: bytes, at: int, size: int) -> int:
        if at + size > len(tiff):
            raise InputError("the file is damaged or truncated (a directory of tags lies past its end)")
        return int.from_bytes(tiff[at : at + size], "little" if self.order == "<" else "big")

    def offset_at(self, tiff: bytes, at: int) -> int:
        return self._number(tiff, at, self.offset_size)

    def link(self, tiff: bytes, directory: int) -> int:
        """Where this directory ends, with the offset of the next."""
        return directory + self._count_size + self._entry_size * self._number(tiff, directory, self._count_size)

    def entries(self, tiff: bytes, directory: int) -> Iterator[Entry]:
        """Those of a known type."""
        for at in range(directory + self._count_size, self.link(tiff, directory), self._entry_size):
            tag, kind = self._number(tiff, at, 2), self._number(tiff, at + 2, 2)
            count, field = self.offset_at(tiff, at + 4), at + 4 + self.offset_size
            pointer = self.offset_at(tiff, field)
            if kind in _ITEM:
                size = count * math.prod(_ITEM[kind])
                yield Entry(tag, kind, count, field if size <= self.offset_size else pointer, size)


def _value(tiff: bytes, order: str, entry: Entry) -> Value:
    if entry.tag == IPTC:  # Bytes, though usually declared as longs.
        return Value(7, entry.size, tiff[entry.start : entry.start + entry.size])
    width, parts = _ITEM[entry.kind]
    numbers = np.frombuffer(tiff, f"{order}u{width}", parts * entry.length, entry.start)
    if entry.kind == _LONG8 and (numbers < 2**32).all():  # Only BigTIFF has this type.
        return Value(4, entry.length, numbers.astype("<u4").tobytes())
    return Value(entry.kind, entry.length, numbers.astype(f"<u{width}").tobytes())


def _directory(tiff: bytes, layout: Layout, offset: int, wanted: Container[int], depth: int = 0) -> Tags:
    """What can be read: a broken entry or inner directory does not cost the others."""
    tags: Tags = {}
    room = len(tiff)  # Values that overlap could otherwise fill the memory.
    for entry in {entry.tag: entry for entry in layout.entries(tiff, offset)}.values():
        if entry.tag not in wanted or entry.start + entry.size > len(tiff) or entry.size > room:
            continue
        room -= entry.size
        value = _value(tiff, layout.order, entry)
        if entry.tag not in (EXIF, GPS, INTEROP):
            tags[entry.tag] = value
        elif depth < 2 and (inner := int.from_bytes(value.data[:8], "little")):
            with suppress(InputError):
                tags[entry.tag] = _directory(tiff, layout, inner, ALL, depth + 1)
    return tags


def read(data: bytes, wanted: Container[int] = DESCRIPTIVE) -> Tags:
    """The descriptive tags of an EXIF block or a TIFF-based file; none where there is no readable EXIF."""
    tiff = data.removeprefix(PREFIX)
    try:
        layout = Layout.of(tiff)
        return _directory(tiff, layout, layout.first, wanted)
    except InputError:
        return {}


def maker_note_entry(tiff: bytes) -> Entry | None:
    """Where the maker note lies, if there is a whole one."""
    with suppress(InputError):
        layout = Layout.of(tiff)
        for pointer in (entry for entry in layout.entries(tiff, layout.first) if entry.tag == EXIF):
            inner = layout.entries(tiff, layout.offset_at(tiff, pointer.start))
            return next((one for one in inner if one.tag == MAKER_NOTE and one.start + one.size <= len(tiff)), None)
    return None


def read_at(tiff: bytes, directory: int, wanted: Container[int]) -> Tags:
    """The tags of the directory at this offset; none where it cannot be read."""
    try:
        return _directory(tiff, Layout.of(tiff), directory, wanted)
    except InputError:
        return {}


def of_raw(data: bytes) -> Tags:
    """A raw that is no TIFF holds some near its start: RAF in its preview, MRW in a block, CR3 in three boxes."""
    if tags := read(data):
        return tags
    starts: dict[bytes, int] = {}
    for found in _EMBEDDED.finditer(data, 0, _SEARCHED):
        starts.setdefault(found[1][:4], found.end())
    parts = {name: data[start:_SEARCHED] for name, start in starts.items()}
    inner = {tag: read(parts.pop(box, b""), ALL) for tag, box in ((EXIF, b"CMT2"), (GPS, b"CMT4"))}
    main = parts.get(b"CMT1") or next(iter(parts.values()), b"")
    return read(main) | {tag: directory for tag, directory in inner.items() if directory}


def find(tags: Tags, *path: int) -> bytes:
    """The bytes of the tag at the end of `path`, without padding; empty when it is absent."""
    value: Value | Tags = tags
    for tag in path:
        value = value.get(tag, {}) if isinstance(value, dict) else {}
    return value.data.rstrip(b"\0 ") if isinstance(value, Value) else b""


def orientation(tags: Tags) -> int:
    number = int.from_bytes(find(tags, ORIENTATION), "little")
    return number if 1 <= number <= 8 else 1


def for_developed(tags: Tags) -> Tags:
    """A raw file's tags as they apply to its upright sRGB rendering. Maker notes describe the raw, and go."""
    inner = tags.get(EXIF, {})
    if not isinstance(inner, dict) or not tags:
        return {}
    inner = {tag: value for tag, value in inner.items() if tag not in (MAKER_NOTE, INTEROP, 40962, 40963, 41730)}
    return tags | {ORIENTATION: Value.short(1), EXIF: inner | {COLOUR_SPACE: Value.short(1)}}


def _serialised(
    tags: Tags, offset: int, order: str = "<", kept: dict[int, bytes] | None = None, link: bytes = bytes(4)
) -> bytes:
    """A directory to go at `offset`, and then its values. `kept` are entries as they are stored, by tag."""
    rows = dict(kept or {})
    count = len(rows.keys() | tags.keys())
    heap_start, heap = offset + 2 + ROW * count + len(link), b""
    for tag, value in sorted(tags.items()):
        here = heap_start + len(heap)
        if isinstance(value, dict):
            rows[tag] = struct.pack(order + "HHII", tag, 4, 1, here)
            heap += _serialised(value, here, order)
        elif value.place:
            rows[tag] = struct.pack(order + "HHII", tag, value.kind, value.count, value.place)
        elif len(value.data) <= 4:
            rows[tag] = struct.pack(order + "HHI4s", tag, value.kind, value.count, value.stored(order))
        else:
            rows[tag] = struct.pack(order + "HHII", tag, value.kind, value.count, here)
            heap += value.stored(order) + bytes(len(value.data) % 2)
    return struct.pack(order + "H", count) + b"".join(rows[tag] for tag in sorted(rows)) + link + heap


def as_tiff(tags: Tags, room: int = HEADER, body: bytes | memoryview = b"") -> bytes:
    """A TIFF structure: `room` bytes that start with the header, then the `body`, and then the directory."""
    end = room + len(body) + len(body) % 2
    head = struct.pack("<4sI", b"II*\0", end).ljust(room, b"\0")
    return b"".join([head, body, bytes(len(body) % 2), _serialised(tags, end)])


def block(tags: Tags) -> bytes:
    """An EXIF block, as JPEG and HEIC hold it."""
    return PREFIX + as_tiff(tags)


def added_to_tiff(tiff: bytes, tags: Tags, *, without: Container[int] = (), pointer: int = 4) -> bytes:
    """A TIFF structure with `tags` too. A new directory goes at the end, so that nothing else moves.

    `pointer` is where the old directory's offset is kept: by default in the header, for the first.
    """
    if not tags:
        return tiff
    layout = Layout.of(tiff)
    if layout.offset_size != 4:
        raise InputError("64-bit (BigTIFF) tags cannot be rewritten")
    old = layout.offset_at(tiff, pointer)
    link = layout.link(tiff, old)
    following = struct.pack(layout.order + "I", layout.offset_at(tiff, link))
    rows = (tiff[at : at + ROW] for at in range(old + 2, link, ROW))
    kept = {tag: row for row in rows if (tag := struct.unpack_from(layout.order + "H", row)[0]) not in without}
    padding = bytes(len(tiff) % 2)
    end = len(tiff) + len(padding)
    directory = _serialised(tags, end, layout.order, kept, following)
    offset = struct.pack(layout.order + "I", end)
    return b"".join([tiff[:pointer], offset, memoryview(tiff)[pointer + len(offset) :], padding, directory])
