"""The boxes of MP4 and QuickTime files, as a tree that can be edited and written again."""

from collections.abc import Iterator
from pathlib import Path

from greycard.files import isobmff
from greycard.files.isobmff import Box

_NESTED = {b"moov", b"trak", b"mdia", b"minf", b"stbl", b"tref"}
_DEEPEST = 8
_READ = {b"moov", b"meta", b"uuid"}
"""The boxes at the top of a file that describe it. The media itself stays on disk."""
_MEDIA = (b"mdat", b"moof")
TRAILER = b""
_VIDEO_FIELDS = 78
_SOUND_FIELDS = {b"\0\1": 44, b"\0\2": 64}
"""The bytes before a sound description's boxes, in QuickTime's later versions. Otherwise there are 28."""


def split(data: bytes, depth: int = 0) -> list[Box]:
    """The boxes that follow one another in `data`, up to any padding."""
    found = []
    for box in isobmff.walk(data):
        if box.fits(len(data)):
            body = data[box.body : box.end]
            is_nested = box.kind in _NESTED and depth < _DEEPEST
            found.append(Box(box.kind, b"", split(body, depth + 1)) if is_nested else Box(box.kind, body))
    return found


def spans(path: Path) -> Iterator[tuple[bytes, range]]:
    """The kind and the bytes of each box at the top of a file. Whatever follows the last is of the kind `TRAILER`."""
    length, at = path.stat().st_size, 0
    with path.open("rb") as file:
        while (box := isobmff.extent(file.read(isobmff.LONG_HEADER), 0, length - at)).fits(length - at):
            if not any(box.kind):
                break
            yield box.kind, range(at, at + box.end)
            at = file.seek(at + box.end)
    if length - at >= isobmff.HEADER:
        yield (box.kind if box.kind in _MEDIA else TRAILER), range(at, length)


def top_level(path: Path) -> Iterator[tuple[int, Box]]:
    """The position of each box that describes the file, and the box."""
    with path.open("rb") as file:
        for kind, span in spans(path):
            if kind in _READ:
                file.seek(span.start)
                yield span.start, split(file.read(len(span)))[0]


def read(path: Path) -> Box:
    return Box(b"file", b"", [box for _, box in top_level(path)])


def sample_table(track: Box) -> Box:
    return track.find(b"mdia", b"minf", b"stbl")


def description(track: Box) -> Box:
    """A video or sound track's first sample description. Changes to it become part of `track`."""
    table = sample_table(track).find(b"stsd")
    if not table.children and (entries := split(table.data[8:])):
        table.data, table.children, first = table.data[:8], entries, entries[0]
        is_video = track.find(b"mdia", b"hdlr").data[8:12] == b"vide"
        fields = _VIDEO_FIELDS if is_video else _SOUND_FIELDS.get(first.data[8:10], 28)
        first.data, first.children = first.data[:fields], split(first.data[fields:])
    return table.children[0] if table.children else Box(b"none")


def after_dates(header: Box) -> int:
    """Where a track header keeps its number, and a movie header its time scale."""
    return 20 if header.data[:1] == b"\1" else 12


def track_number(track: Box) -> int:
    header = track.find(b"tkhd")
    return header.numbers("I", after_dates(header))[0]
