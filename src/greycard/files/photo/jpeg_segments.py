"""The segments that a JPEG is made of."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from greycard.errors import InputError

START = b"\xff\xd8"
APP0 = 0xE0
APP1 = 0xE1
APP2 = 0xE2
APP11 = 0xEB
APP13 = 0xED
COMMENT = 0xFE
LARGEST_BODY = 65533
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END = 0xD9
SCAN = 0xDA
_ADOBE = 0xEE
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Segment(NamedTuple):
    """A marker, where it starts, what its length covers, and the coded data after a scan's header."""

    marker: int
    start: int
    body: bytes
    coded: bytes | memoryview = b""

    @property
    def is_metadata(self) -> bool:
        # Adobe's segment says how the pixels were coded, so it belongs with them.
        return self.marker == COMMENT or (APP0 <= self.marker <= 0xEF and self.marker != _ADOBE)

    def packed(self) -> bytes:
        length = b"" if self.marker == _END else (len(self.body) + 2).to_bytes(2)
        return b"".join([bytes([0xFF, self.marker]), length, self.body, self.coded])


def segments(jpeg: bytes, offset: int = 0) -> Iterator[Segment]:
    """Those of the picture at `offset`, to its end marker."""
    found = _MARKER.search(jpeg, offset + 2)
    while found:
        marker, start = found[0][1], found.start()
        if marker == _END:
            yield Segment(marker, start, b"")
            return
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        found = _MARKER.search(jpeg, end)
        coded = memoryview(jpeg)[end : found.start()] if found and marker == SCAN else b""
        yield Segment(marker, start, jpeg[start + 4 : end], coded)
    raise InputError("the JPEG file is damaged or truncated (it has no end marker)")


def padded(jpeg: bytes, length: int) -> bytes:
    """The picture at this length. The standard allows any number of fill bytes before a marker."""
    at = next(part.start for part in segments(jpeg) if part.marker == SCAN)
    return jpeg[:at] + b"\xff" * (length - len(jpeg)) + jpeg[at:]


def frame(parts: list[Segment]) -> Segment:
    """The header that gives the depth, the size and the channels."""
    for part in parts:
        if part.marker in _FRAMES and len(part.body) >= 9:
            return part
    raise InputError("the JPEG file is damaged or truncated (it has no frame header)")
