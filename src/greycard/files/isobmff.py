"""The boxes that HEIC, MP4, QuickTime and CR3 files are made of: each is a size, a four-letter kind and a body."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from greycard.errors import InputError

HEADER = 8
LONG_HEADER = 16
_TO_THE_END = 0
_LONG_SIZE_FOLLOWS = 1


class Extent(NamedTuple):
    """A box's kind, and where its header says that its body starts and ends."""

    kind: bytes
    body: int
    end: int

    def fits(self, length: int) -> bool:
        return self.body <= self.end <= length


def extent(data: bytes, start: int, length: int | None = None) -> Extent:
    """The box at `start`. `length` is that of the whole, if `data` is only its beginning."""
    size, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + HEADER]
    if size == _LONG_SIZE_FOLLOWS:
        return Extent(kind, start + LONG_HEADER, start + int.from_bytes(data[start + HEADER : start + LONG_HEADER]))
    if size == _TO_THE_END:
        return Extent(kind, start + HEADER, len(data) if length is None else length)
    return Extent(kind, start + HEADER, start + size)


def walk(data: bytes) -> Iterator[Extent]:
    """The boxes that follow one another in `data`. Only the last may not fit: it is padding, or damage."""
    start = 0
    while start < len(data):
        yield (box := extent(data, start))
        if not box.fits(len(data)):
            return
        start = box.end


def packed(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", HEADER + len(body), kind) + body


@dataclass
class Box:
    """A box holds `data`, and then its `children`."""

    kind: bytes
    data: bytes = b""
    children: list["Box"] = field(default_factory=list)

    def __bytes__(self) -> bytes:
        return packed(self.kind, self.data + b"".join(map(bytes, self.children)))

    def all(self, *kinds: bytes) -> list["Box"]:
        return [child for child in self.children if child.kind in kinds]

    def find(self, *path: bytes) -> "Box":
        """The first box down this path, or an empty one that belongs to nothing."""
        found = self
        for kind in path:
            found = next(iter(found.all(kind)), Box(kind))
        return found

    def remove(self, *kinds: bytes) -> None:
        self.children = [child for child in self.children if child.kind not in kinds]

    def numbers(self, layout: str, offset: int = 0) -> tuple[int, ...]:
        try:
            return struct.unpack_from(">" + layout, self.data, offset)
        except struct.error:
            raise InputError(f"it is damaged: its {self.kind.decode('latin-1')} box is cut short") from None
