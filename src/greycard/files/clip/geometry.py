"""The shape of a clip's pixels and its 360-degree projection, written where PyAV cannot ask FFmpeg to write them."""

import math
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from greycard.files.isobmff import Box

ROOM = " " * 200
"""Added to a Matroska video track's title, and later cut off to make room for more elements."""
_SEGMENT = 0x18538067
_TRACKS = 0x1654AE6B
_TRACK = 0xAE
_NAME = 0x536E
_VIDEO = 0xE0
_VOID = 0xEC
_DISPLAY_WIDTH = 0x54B0
_DISPLAY_HEIGHT = 0x54BA
_DISPLAY_UNIT = 0x54B2
_ASPECT_RATIO = b"\3"
_PROJECTION = 0x7670
_TYPE = 0x7671
_PRIVATE = 0x7672
_YAW = 0x7673
_HEADER_BYTES = 2**20
STEREO_LAYOUTS = {1: ("left_right", 2), 2: ("top_bottom", 1)}
"""From FFmpeg's number to Matroska's name and MP4's number."""


class Projection(NamedTuple):
    """`pose` is yaw, pitch and roll in 16.16 degrees. Both containers hold the same `details`."""

    is_cube: bool
    pose: tuple[int, ...]
    details: bytes

    @classmethod
    def of(cls, frame: Any) -> "Projection | None":
        """None unless the frame is a cube map, or equirectangular in whole or in part."""
        if not (side_data := frame.side_data.get("SPHERICAL")):
            return None
        kind, *pose, left, top, right, bottom, padding = struct.unpack_from("4i5I", bytes(side_data))
        if kind == 1:
            return cls(True, tuple(pose), struct.pack(">8xI", padding))
        return cls(False, tuple(pose), struct.pack(">4x4I", top, bottom, left, right)) if kind in (0, 2) else None

    def box(self) -> Box:
        parts = [
            Box(b"prhd", struct.pack(">4x3i", *self.pose)),
            Box(b"cbmp" if self.is_cube else b"equi", self.details),
        ]
        return Box(b"sv3d", b"", [Box(b"svhd", bytes(5)), Box(b"proj", b"", parts)])

    def elements(self) -> dict[int, bytes]:
        pose = {_YAW + index: struct.pack(">f", angle / 2**16) for index, angle in enumerate(self.pose)}
        return {_PROJECTION: _joined({_TYPE: bytes([1 + self.is_cube]), _PRIVATE: self.details} | pose)}


def display_elements(aspect: Fraction) -> dict[int, bytes]:
    """`aspect` is the whole picture's."""
    width, height = (side.to_bytes(4, "big") for side in aspect.limit_denominator(2**16).as_integer_ratio())
    return {_DISPLAY_WIDTH: width, _DISPLAY_HEIGHT: height, _DISPLAY_UNIT: _ASPECT_RATIO}


def _joined(elements: dict[int, bytes]) -> bytes:
    """Every size takes three bytes."""
    return b"".join(
        name.to_bytes((name.bit_length() + 7) // 8, "big") + (1 << 21 | len(body)).to_bytes(3, "big") + body
        for name, body in elements.items()
    )


def _elements(data: bytes, at: int = 0) -> Iterator[tuple[int, int, int]]:
    """The name of each Matroska element, and where its body starts and ends."""
    while at < len(data):
        size_at = at + 9 - data[at].bit_length()
        width = 9 - data[size_at].bit_length()
        start = size_at + width
        end = start + int.from_bytes(data[size_at:start], "big") - (1 << 7 * width)
        yield int.from_bytes(data[at:size_at], "big"), start, end
        at = end


def matroska_length(head: bytes) -> float:
    """The length that a Matroska file declares in these first bytes. One that does not say could be any length."""
    try:
        return next(end for name, _, end in _elements(head) if name == _SEGMENT)
    except (StopIteration, IndexError):
        return math.inf


def _children(data: bytes) -> dict[int, bytes]:
    return {name: data[start:end] for name, start, end in _elements(data)}


def add_to_matroska(path: Path, elements: dict[int, bytes]) -> None:
    """Add to the first track's video settings, in the `ROOM` left in its title, so that nothing else moves."""
    with path.open("rb+") as file:
        header, start, end = file.read(_HEADER_BYTES), 0, 0
        for wanted in _SEGMENT, _TRACKS, _TRACK:
            start, end = next((start, end) for name, start, end in _elements(header, start) if name == wanted)
        kept, at = b"", start
        for name, _, stop in _elements(header[:end], start):
            kept += b"" if name in (_NAME, _VIDEO) else header[at:stop]
            at = stop
        track = _children(header[start:end])
        title = track[_NAME].removesuffix(ROOM.encode())
        kept += _joined({_VIDEO: _joined(_children(track[_VIDEO]) | elements)} | ({_NAME: title} if title else {}))
        spare = end - start - len(kept) - len(_joined({_VOID: b""}))
        file.seek(start)
        file.write(kept + _joined({_VOID: bytes(spare)}))
