"""Keeping the offsets in a maker note true, without knowing any maker's tags."""

import re
import struct
from collections.abc import Iterator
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
_ORDERS = "<", ">"


class Move(NamedTuple):
    """The bytes of a file that a picture held, and those that it holds now. The latter are empty if it is gone."""

    old: range
    new: range


def _offset_fields(tiff: bytes, note: exif.Entry) -> Iterator[tuple[int, str]]:
    """The place and byte order of each offset to a value, if the note counts from the TIFF header and not itself."""
    end = note.start + note.size
    for directory in range(note.start, min(note.start + _LONGEST_HEADER, end), 2):
        for order in _ORDERS:
            layout = exif.Layout(order, 4, directory)
            try:
                link = layout.link(tiff, directory)
                entries = list(layout.entries(tiff, directory)) if link <= end else []
            except InputError:
                continue
            rows = range(directory + 2, link, exif.ROW)
            starts = {entry.start for entry in entries if entry.size > 4}
            if starts and len(entries) > len(rows) / 2 and link <= min(starts) < end:
                fields = (row + exif.ROW - 4 for row in rows)
                yield from ((at, order) for at in fields if layout.offset_at(tiff, at) in starts)
                return


def transplanted(old: bytes, new: bytes) -> bytes:
    """The TIFF structure `new` with the maker note of `old`, whose offsets are made true of its new place."""
    before, after = exif.maker_note_entry(old), exif.maker_note_entry(new)
    if before is None or after is None or before.size != after.size:
        return new
    note = bytearray(old[before.start : before.start + before.size])
    fields = [(at - before.start, order) for at, order in _offset_fields(old, before)]
    if note[-8:-4] in _CANON_FOOTER:
        fields.append((len(note) - 4, "<" if note[-8:-6] == b"II" else ">"))
    for at, order in fields:
        (offset,) = struct.unpack_from(order + "I", note, at)
        struct.pack_into(order + "I", note, at, (offset + after.start - before.start) % 2**32)
    return b"".join([memoryview(new)[: after.start], note, memoryview(new)[after.start + after.size :]])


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
