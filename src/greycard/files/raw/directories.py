"""The TIFF directories of raw files; whether a file is a raw, and holds all that it points to."""

from dataclasses import dataclass

import numpy as np

from greycard.errors import InputError
from greycard.files import exif, isobmff
from greycard.files.formats import photo_format
from greycard.types import Array

COMPRESSION = 259
_SUB_DIRECTORIES = 330
_PIXEL_BLOCKS = ((273, 279), (324, 325))  # The offsets and sizes of strips, and of tiles.
_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOST_DIRECTORIES = 64
_RAF_PIXELS_AT = 100
_PHOTOMETRIC = 262
_RAW_TAGS = (50706, 29456)
"""DNG's version and Sony's black level."""
_SENSOR_PHOTOMETRICS = (32803, 34892)
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_RAW_STARTS = (b"FUJIFILM", b"IIU\0", b"IIRO", b"IIRS", b"MMOR", b"\0MRM", b"FOVb", b"ARRI")
_RAW_MARKS = (b"CR\2", b"IIII", b"MMMM")
"""What Canon and Phase One put after a TIFF header."""


def _truncated() -> InputError:
    return InputError("the raw file is truncated: it ends before the data that it lists")


@dataclass(frozen=True, eq=False)
class Directory:
    """Tags that are read from `data` when they are asked for."""

    data: bytes
    order: str
    offset: int
    entries: dict[int, exif.Entry]

    def __contains__(self, tag: int) -> bool:
        return tag in self.entries

    def _stored(self, tag: int) -> Array:
        if tag not in self.entries:
            return np.empty(0)
        entry = self.entries[tag]
        if entry.start + entry.size > len(self.data):
            raise _truncated()
        item = np.dtype(self.order + exif.NUMBER_TYPES[entry.kind])
        return np.frombuffer(self.data, item, entry.size // item.itemsize, entry.start)

    def blob(self, tag: int) -> bytes:
        return self._stored(tag).tobytes()

    def numbers(self, tag: int) -> Array:
        """Finite floats; none when the tag is absent."""
        with np.errstate(invalid="ignore"):
            values = np.nan_to_num(self._stored(tag).astype(np.float64), posinf=0, neginf=0)
        if values.size and self.entries[tag].kind in exif.FRACTIONS:
            values = values[::2] / np.where(values[1::2] == 0, np.inf, values[1::2])
        return values

    def shaped(self, tag: int, default: Array) -> Array:
        """The tag's numbers in the shape of `default`, which stands in when they are absent or do not fit."""
        values = self.numbers(tag)
        return values.reshape(default.shape) if values.size == default.size else default

    def number(self, tag: int, default: float = 0) -> float:
        return float(next(iter(self.numbers(tag)), default))

    def pixel_blocks(self) -> tuple[Array, Array]:
        """Where each strip or tile starts, and where it ends."""
        for offsets, sizes in _PIXEL_BLOCKS:
            if offsets in self:
                starts, lengths = self.numbers(offsets), self.numbers(sizes)
                return starts, starts + (lengths if len(lengths) == len(starts) else 0)
        return np.empty(0), np.empty(0)


def _directory(data: bytes, layout: exif.Layout, offset: int) -> tuple[Directory, int]:
    """A directory, and the offset of the next."""
    entries = {entry.tag: entry for entry in layout.entries(data, offset)}
    link = layout.link(data, offset)
    following = layout.offset_at(data, link) if link + layout.offset_size <= len(data) else 0
    return Directory(data, layout.order, offset, entries), following


def read(data: bytes) -> list[Directory]:
    """Every directory, starting with the first; none for a file that is no TIFF."""
    if not data.startswith(_SIGNATURES):
        return []
    layout = exif.Layout.of(data)
    waiting = [layout.first]
    found: dict[int, Directory] = {}
    while waiting and len(found) < _MOST_DIRECTORIES:
        if (offset := waiting.pop(0)) > 0 and offset not in found:
            found[offset], following = _directory(data, layout, offset)
            waiting += map(int, found[offset].numbers(_SUB_DIRECTORIES)[:_MOST_DIRECTORIES])
            if following < len(data):  # Some makers leave rubbish where the chain should end with zero.
                waiting.append(following)
    return list(found.values())


def _listed_size(data: bytes) -> int:
    """How long a RAF or CR3 file says that it is."""
    if data.startswith(b"FUJIFILM"):
        return sum(int.from_bytes(data[at : at + 4]) for at in (_RAF_PIXELS_AT, _RAF_PIXELS_AT + 4))
    end = 0
    for box in isobmff.walk(data) if data[4:12] == b"ftypcrx " else ():
        end = box.end
        if box.kind == b"mdat":
            break
    return end


def check_whole(data: bytes, directories: list[Directory]) -> None:
    """Several of LibRaw's decoders read past the end of a file without a word, and return stripes."""
    ends = [directory.pixel_blocks()[1].max(initial=0) for directory in directories]
    if max([_listed_size(data), *ends]) > len(data):
        raise _truncated()


def holds_raw(data: bytes) -> bool:
    """With no name to go by, a TIFF is a raw if its tags say so. Other raws are known by how they start."""
    if photo_format(data) != "tiff":
        return data.startswith(_RAW_STARTS) or data.startswith((b"ftypcrx", b"\0\0HEAPCCDR"), 4)
    return data.startswith(_RAW_MARKS, 8) or any(
        any(tag in directory for tag in _RAW_TAGS)
        or directory.number(_PHOTOMETRIC) in _SENSOR_PHOTOMETRICS
        or directory.number(COMPRESSION) in _MAKERS_COMPRESSIONS
        for directory in read(data)
    )
