"""The multi-picture index (CIPA DC-007), which lists the pictures that follow a JPEG's first."""

import struct
from typing import NamedTuple

from greycard.errors import InputError
from greycard.files import exif
from greycard.files.photo.jpeg_segments import APP2, START, Segment, segments

_SIGNATURE = b"MPF\0"
ORIGIN = 4 + len(_SIGNATURE)
"""Offsets count from this many bytes into the index's segment."""
_ENTRIES = 0xB002
_ROW = 16
_DAMAGED = "the JPEG file is damaged or truncated (its index of further pictures {})"


class ListedImage(NamedTuple):
    """A further picture's type code, and its place in the file."""

    code: int
    start: int
    end: int

    @property
    def is_view(self) -> bool:
        """Whether its type is a large preview, or a frame of a panorama, a stereo pair or a set of angles."""
        return self.code >> 16 in (1, 2)


def is_index(segment: Segment) -> bool:
    """A further picture's own segment has the same signature, but no list."""
    return segment.marker == APP2 and segment.body.startswith(_SIGNATURE) and bool(_rows(segment)[1])


def _rows(index: Segment) -> tuple[str, range]:
    """The byte order, and where in the body each picture's row is."""
    tiff = index.body.removeprefix(_SIGNATURE)
    layout = exif.Layout.of(tiff)
    for entry in layout.entries(tiff, layout.first):
        if entry.tag == _ENTRIES:
            if entry.start + entry.size > len(tiff):
                raise InputError(_DAMAGED.format("is cut short"))
            start = len(_SIGNATURE) + entry.start
            return layout.order, range(start, start + entry.size - _ROW + 1, _ROW)
    return layout.order, range(0)


def _end(jpeg: bytes, start: int) -> int:
    """Found from the picture itself, because some writers put wrong sizes in the index."""
    try:
        return list(segments(jpeg, start))[-1].start + 2
    except InputError:
        raise InputError(_DAMAGED.format("points past the end")) from None


def pictures(jpeg: bytes, parts: list[Segment]) -> list[ListedImage]:
    """In the file's order. Editors often keep the index but not the pictures: with nothing appended, there are none."""
    index, first_end = next(filter(is_index, parts), None), parts[-1].start + 2
    if index is None or first_end == len(jpeg):
        return []
    order, rows = _rows(index)
    found: list[ListedImage] = []
    for offset, _, flags in sorted(struct.unpack_from(order + "III", index.body, row)[::-1] for row in rows[1:]):
        start = index.start + ORIGIN + offset
        if offset and start >= len(jpeg):
            raise InputError(_DAMAGED.format("points past the end"))
        if start >= (found[-1].end if found else first_end) and jpeg.startswith(START, start):
            found.append(ListedImage(flags & 0xFFFFFF, start, _end(jpeg, start)))
    return found


def moved(index: Segment, new_start: int, first_size: int, places: dict[int, tuple[int, int]]) -> Segment:
    """The index as it must be at `new_start`. `places` takes a picture's old start to its new start and size."""
    order, rows = _rows(index)
    body = bytearray(index.body)
    for number, row in enumerate(rows):
        old_start = index.start + ORIGIN + struct.unpack_from(order + "I", body, row + 8)[0]
        if number == 0:
            struct.pack_into(order + "I", body, row + 4, first_size)
        elif old_start in places:
            start, size = places[old_start]
            struct.pack_into(order + "II", body, row + 4, size, start - new_start - ORIGIN)
    return index._replace(body=bytes(body))
