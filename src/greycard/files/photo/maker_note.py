"""Keeping the offsets in a maker note true, without knowing any maker's tags."""

import re
import struct
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from greycard.errors import InputError
from greycard.files import exif

_LONGEST_HEADER = 20
"""A note may start with the maker's name. Its directory follows."""
_CANON_FOOTER = (b"II*\0", b"MM\0*")
"""Followed by the note's own offset, at its very end."""
_NIKON_HEADER = 10
_SONY_PREVIEW_HEADER = 32
_FAR = 4096
"""From here, an offset that counts from the note cannot be taken for one that counts from the header."""
_UNDEFINED = 7
_DIRECTORY = 13
"""TIFF types."""
_DEEPEST = 2
_MOST_INNER = 64
_ORDERS = "<", ">"


class Move(NamedTuple):
    """The bytes of a file that a picture held, and those that it holds now. The latter are empty if it is gone."""

    old: range
    new: range


def _offset_fields(tiff: bytes, start: int, note: range, depth: int = 0) -> Iterator[tuple[int, str]]:
    """The place and byte order of each offset in a directory near `start`, and in those within it.

    There are none if they count from the note, and not from the TIFF header.
    """
    for directory, order in product(range(start, min(start + _LONGEST_HEADER, note.stop), 2), _ORDERS):
        layout = exif.Layout(order, 4, directory)
        try:
            link = layout.link(tiff, directory)
            entries = list(layout.entries(tiff, directory)) if link <= note.stop else []
        except InputError:
            continue
        rows = range(directory + 2, link, exif.ROW)
        starts = {entry.start for entry in entries if entry.size > 4}
        pointers = {layout.offset_at(tiff, one.start) for one in entries if (one.kind, one.size) == (_DIRECTORY, 4)}
        if starts | pointers and len(entries) > len(rows) / 2 and link <= min(starts | pointers) < note.stop:
            fields = (row + exif.ROW - 4 for row in rows)
            yield from ((at, order) for at in fields if layout.offset_at(tiff, at) in starts | pointers)
            blobs = {entry.start for entry in entries if entry.kind == _UNDEFINED and entry.size > 2 * exif.ROW}
            for inner in sorted(blobs | pointers)[:_MOST_INNER] if depth < _DEEPEST else ():
                yield from _offset_fields(tiff, inner, note, depth + 1)
            return


def _moved(old: bytes, note: range, place: int) -> bytes:
    """The note, with the offsets in it made true of that place."""
    data = bytearray(old[note.start : note.stop])
    fields = {at - note.start: order for at, order in _offset_fields(old, note.start, note)}
    if data[-8:-4] in _CANON_FOOTER:
        fields[len(data) - 4] = "<" if data[-8:-6] == b"II" else ">"
    for at, order in fields.items():
        (offset,) = struct.unpack_from(order + "I", data, at)
        struct.pack_into(order + "I", data, at, (offset + place - note.start) % 2**32)
    return bytes(data)


def with_note_of(old: bytes, tags: exif.Tags, write: Callable[[exif.Tags, int], bytes]) -> bytes:
    """A TIFF structure with `tags`, and the maker note of the structure `old`.

    `write` leaves as many bytes free at the start as it is told. So a note keeps its place, and all its offsets hold,
    whatever they count from. Only one that lies far into its file is moved.
    """
    entry, inner = exif.maker_note_entry(old), tags.get(exif.EXIF)
    if entry is None or entry.size <= 4 or not isinstance(inner, dict) or exif.MAKER_NOTE not in inner:
        return write(tags, exif.HEADER)
    place = entry.start if exif.HEADER <= entry.start < _FAR else exif.HEADER
    note = exif.Value(_UNDEFINED, entry.size, _moved(old, range(entry.start, entry.start + entry.size), place), place)
    end = place + entry.size
    new = write(tags | {exif.EXIF: inner | {exif.MAKER_NOTE: note}}, end + end % 2)
    return b"".join([new[: exif.HEADER].ljust(place, b"\0"), note.data, memoryview(new)[end:]])


def repointed(tiff: bytes, old_start: int, new_start: int, moves: list[Move]) -> bytes:
    """A JPEG's EXIF, with its pointers to appended pictures following them. The starts are its own, in the file.

    Makers count from the TIFF header, from their note, or from the file's start. A pointer is known by its value.
    """
    bases = [(old_start, new_start), (0, 0)]
    if note := exif.maker_note_entry(tiff):
        bases += [(old_start + inner, new_start + inner) for inner in (note.start, note.start + _NIKON_HEADER)]
    result = bytearray(tiff)
    for old, new in moves:
        for (old_base, new_base), header, order in product(bases, (0, _SONY_PREVIEW_HEADER), _ORDERS):
            offset = old.start - header - old_base
            if offset >= len(tiff) - (old_base - old_start) and (pointers := _places(tiff, offset, order)):
                for at in pointers:
                    struct.pack_into(order + "I", result, at, new.start - header - new_base if new else 0)
                for at in _places(tiff, len(old) + header, order):
                    if any(abs(at - pointer) <= exif.ROW for pointer in pointers):
                        struct.pack_into(order + "I", result, at, len(new) + header if new else 0)
    return bytes(result)


def _places(tiff: bytes, number: int, order: str) -> list[int]:
    return [found.start() for found in re.finditer(re.escape(struct.pack(order + "I", number)), tiff)]
