"""The chunks of an AVI file that FFmpeg does not write: the date, and makers' notes."""

import struct
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct("<4sI")
_FIRST_CHUNK = 12
_STANDARD = (b"hdrl", b"avih", b"strl", b"odml", b"INFO", b"JUNK", b"PAD ", b"movi", b"idx1", b"indx")
DATE = b"IDIT"


class RiffChunk(NamedTuple):
    """A list goes by its own name, not by `LIST`. `body` is where its data or its chunks lie."""

    name: bytes
    start: int
    body: range


class Extras(NamedTuple):
    """Whole chunks, for the list of headers and for the top of the file."""

    in_headers: bytes = b""
    at_top: bytes = b""

    @property
    def room(self) -> int:
        """The padding that FFmpeg must leave for them."""
        return len(self.in_headers + self.at_top) + _HEADER.size


def _chunks(file: BinaryIO, within: range) -> Iterator[RiffChunk]:
    at = within.start
    while at + _HEADER.size <= within.stop:
        file.seek(at)
        name, size = _HEADER.unpack(file.read(_HEADER.size))
        body = range(at + _HEADER.size, at + _HEADER.size + size)
        if body.stop > within.stop or not name.isascii() or not name.decode().isprintable():
            return
        yield RiffChunk(file.read(4), at, body[4:]) if name == b"LIST" and size >= 4 else RiffChunk(name, at, body)
        at = body.stop + size % 2


def _top(file: BinaryIO) -> list[RiffChunk]:
    file.seek(0)
    _, size = _HEADER.unpack(file.read(_HEADER.size))
    return list(_chunks(file, range(_FIRST_CHUNK, min(_HEADER.size + size, file.seek(0, 2)))))


def _inside(file: BinaryIO, chunks: list[RiffChunk], name: bytes) -> list[RiffChunk]:
    return [inner for chunk in chunks if chunk.name == name for inner in _chunks(file, chunk.body)]


def _foreign(file: BinaryIO, chunks: list[RiffChunk]) -> bytes:
    found = b""
    for chunk in chunks:
        if chunk.name not in _STANDARD:
            file.seek(chunk.start)
            found += file.read(chunk.body.stop - chunk.start) + bytes(len(chunk.body) % 2)
    return found


def extras(path: Path) -> Extras:
    with path.open("rb") as file:
        top = _top(file)
        return Extras(_foreign(file, _inside(file, top, b"hdrl")), _foreign(file, top))


def chunk_names(path: Path) -> set[bytes]:
    """Those that are not standard, and `strd`, where cameras keep EXIF among the old codec's settings."""
    with path.open("rb") as file:
        top = _top(file)
        headers = _inside(file, top, b"hdrl")
        of_streams = {chunk.name for chunk in _inside(file, headers, b"strl")}
    return {chunk.name for chunk in top + headers if chunk.name not in _STANDARD} | (of_streams & {b"strd"})


def dated(creation_time: str) -> Extras:
    """The chunk for a date in ISO 8601; none for any other text."""
    try:
        text = datetime.fromisoformat(creation_time).ctime().encode() + b"\n\0"
    except ValueError:
        return Extras()
    return Extras(_HEADER.pack(DATE, len(text)) + text)


def add(path: Path, more: Extras) -> None:
    """Put the chunks in the `room` that FFmpeg left before the media, so that no frame moves."""
    with path.open("rb+") as file:
        top = _top(file)
        headers, padding = top[0], next(chunk for chunk in top if chunk.name == b"JUNK")
        file.seek(headers.body.stop)
        between = file.read(padding.start - headers.body.stop)
        spare = len(padding.body) - len(more.in_headers + more.at_top)
        file.seek(headers.body.stop)
        file.write(more.in_headers + between + more.at_top + _HEADER.pack(b"JUNK", spare))
        file.seek(headers.start)
        file.write(_HEADER.pack(b"LIST", len(b"hdrl") + len(headers.body) + len(more.in_headers)))
