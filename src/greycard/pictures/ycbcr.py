"""YCbCr frames as cameras and decoders give them: in one array, or as a tuple of planes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from greycard.colour import spaces
from greycard.core.image import check_size
from greycard.core.ycbcr import BT601, BT709, BT2020, Coding, Plane, YCbCr
from greycard.errors import EncodingError, InputError
from greycard.pictures.picture import InMemory
from greycard.pictures.read_options import ReadOptions
from greycard.pictures.tensors import to_array
from greycard.render.correction import Correction
from greycard.types import Array


class Packing(NamedTuple):
    """How many `planes` there are, and where Cb and Cr come: in a group of four, in a pair, or among the planes."""

    planes: int
    cb: int
    cr: int
    bits: int = 8

    @property
    def shapes(self) -> str:
        in_planes = "H x W and H/2 x W/2 x 2" if self.planes == 2 else "H x W and two of H/2 x W/2"
        return "H x W x 2, or H x 2W," if self.planes == 1 else f"3H/2 x W, or planes of {in_planes},"


PACKINGS = {
    **{"yuyv": Packing(1, 1, 3), "uyvy": Packing(1, 0, 2)},
    **{"nv12": Packing(2, 0, 1), "nv21": Packing(2, 1, 0), "p010": Packing(2, 0, 1, bits=16)},
    **{"i420": Packing(3, 0, 1), "yv12": Packing(3, 1, 0)},
}
_P010_SPARE_BITS = 6
"""Its ten bits are the highest of sixteen, and the rest are to be zero."""


def is_in_planes(source: Any, layout: str) -> bool:
    """Whether these are one frame's planes. The frames of a batch have luma and chroma in each."""
    if not isinstance(source, list | tuple) or layout not in PACKINGS or not 1 < len(source) == PACKINGS[layout].planes:
        return False
    shapes = [tuple(getattr(part, "shape", ())) for part in source]
    if not all(len(shape) > 1 for shape in shapes) or shapes[0][0] != 2 * shapes[1][0]:
        return False
    return bool(np.prod(shapes[1]) * 2 * (len(shapes) - 1) == np.prod(shapes[0]))


def _one_in(count: int, rows: Array, place: int = 0) -> Plane:
    """The samples at this `place` in each group of `count`."""
    spare = _P010_SPARE_BITS if rows.itemsize == 2 else 0
    return Plane(rows.view(f"<u{count * rows.itemsize}"), 8 * rows.itemsize * place + spare)


def _in_planes(parts: Sequence[Array], packing: Packing, coding: Coding) -> YCbCr:
    """Views of contiguous `parts`. It raises ValueError if their shapes make no frame."""
    rows = parts[0].reshape(len(parts[0]), -1)
    height, width = rows.shape
    if packing.planes == 1:
        if width % 4 or parts[0].shape[2:] not in ((), (2,)):
            raise ValueError
        planes = _one_in(2, rows, 1 - packing.cb), _one_in(4, rows, packing.cb), _one_in(4, rows, packing.cr)
        return YCbCr(planes, width // 2, (1, 2), coding)
    if parts[0].shape[2:] not in ((), (1,)) or width % 2 or (len(parts) == 1 and height % 3):
        raise ValueError
    luma, *chroma = (rows[: height * 2 // 3], rows[height * 2 // 3 :]) if len(parts) == 1 else (rows, *parts[1:])
    if packing.planes == 2:
        pairs = chroma[0].reshape(len(luma) // 2, width)
        planes = _one_in(1, luma), _one_in(2, pairs, packing.cb), _one_in(2, pairs, packing.cr)
        return YCbCr(planes, width, (2, 2), coding)
    halves = chroma if len(chroma) == 2 else chroma[0].reshape(2, -1)
    cb, cr = (Plane(halves[place].reshape(len(luma) // 2, width // 2)) for place in (packing.cb, packing.cr))
    return YCbCr((Plane(luma), cb, cr), width, (2, 2), coding)


def _coding(options: ReadOptions, encoding: spaces.Encoding, bits: int) -> Coding:
    limited, full = (16 << bits - 8, 235 << bits - 8), (0, 2**bits - 1)
    given = zip((options.black_level, options.white_level), limited, strict=True)
    levels = [usual if level is None else level for level, usual in given]
    known = next((pair for pair in (limited, full) if all(map(np.array_equal, pair, levels))), None)
    if known is None:
        raise InputError(
            f"YCbCr runs from {limited[0]} to {limited[1]}; for full range, give black_level=0, white_level={full[1]}"
        )
    of_video = BT2020 if encoding.space == "bt2020" else BT709
    depth = bits - _P010_SPARE_BITS if bits > 8 else bits
    return Coding.of(BT601 if encoding == spaces.SRGB else of_video, depth, full_range=known == full)


class YCbCrArray(InMemory):
    def __init__(self, frame: Any, options: ReadOptions) -> None:
        from greycard.render.compiled import rgb_of

        layout, packing = options.layout, PACKINGS[options.layout]
        encoding = spaces.named(options.encoding or ("srgb" if options.camera is None else "linear"))
        if encoding is None:
            raise EncodingError(f"{layout} is a rendered picture, not sensor data; give no camera or linear encoding")
        parts = [np.ascontiguousarray(to_array(part)) for part in (frame if is_in_planes(frame, layout) else [frame])]
        self._parts, self._packing, self._coding = parts, packing, _coding(options, encoding, packing.bits)
        try:
            if not all(part.size and part.ndim > 1 and part.dtype == f"uint{packing.bits}" for part in parts):
                raise ValueError
            planes = _in_planes(parts, packing, self._coding)
        except ValueError:
            given = " and ".join(f"shape {part.shape} of {part.dtype}" for part in parts)
            raise InputError(
                f"layout {layout} is {packing.shapes} of uint{packing.bits}, with even sides; got {given}"
            ) from None
        check_size(planes.width, planes.height)
        self.image = replace(options, black_level=None, white_level=None).image(rgb_of(planes), encoding=encoding)

    def applied(self, correction: Correction | None) -> Any:
        from greycard.render.compiled import correct_planes

        parts = self.out if isinstance(self.out, tuple) else list(map(self.room_for, self._parts))
        for part, given in zip(parts, self._parts, strict=True):
            if correction is not None and self._packing.bits > 8:
                np.bitwise_and(given, 2**16 - 2**_P010_SPARE_BITS, out=part)
            else:
                part[...] = given
        correct_planes(_in_planes(parts, self._packing, self._coding), correction)
        return tuple(parts) if len(parts) > 1 else parts[0]
