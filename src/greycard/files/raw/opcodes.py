"""The DNG opcodes that change pixels' values, such as lens shading. LibRaw applies none of them."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from greycard.core.levels import CLIPPED
from greycard.core.shading import interpolated
from greycard.errors import InputError
from greycard.types import Array

_VIGNETTE = 3
_TABLE = 7
_POLYNOMIAL = 8
_GAIN_MAP = 9
_ROW_DELTAS = 10
_COLUMN_DELTAS = 11
_ROW_SCALES = 12
_COLUMN_SCALES = 13
_NAMES = {_VIGNETTE: "FixVignetteRadial", _TABLE: "MapTable", _POLYNOMIAL: "MapPolynomial", _GAIN_MAP: "GainMap"}
_NAMES |= {_ROW_DELTAS: "DeltaPerRow", _COLUMN_DELTAS: "DeltaPerColumn"}
_NAMES |= {_ROW_SCALES: "ScalePerRow", _COLUMN_SCALES: "ScalePerColumn"}
_GEOMETRIC = (1, 2, 4, 5, 6, 14)  # Warps, bad pixels and trimming, which leave colours alone.
_AREA = struct.Struct(">4i4I")
_TABLE_TOP = 65535
_MOST_TERMS = 9


@dataclass(frozen=True, eq=False)
class Opcode:
    """One step, for some rows, columns and planes of the picture. `body` holds its own parameters."""

    code: int
    area: tuple[slice, slice]
    planes: range
    body: bytes

    @property
    def is_gain(self) -> bool:
        return self.code in (_VIGNETTE, _GAIN_MAP, _ROW_SCALES, _COLUMN_SCALES)

    def _list(self, item: str, extra: int = 0) -> Array:
        return np.frombuffer(self.body, item, int.from_bytes(self.body[:4]) + extra, 4).astype(np.float32)

    def _per_line(self, axis: int, shape: tuple[int, ...]) -> Array:
        lines = len(range(shape[axis])[self.area[axis]])
        return np.expand_dims(self._list(">f4")[:lines].reshape(lines), 1 - axis)

    def _vignette(self, shape: tuple[int, ...]) -> Array:
        *terms, centre_x, centre_y = struct.unpack_from(">7d", self.body)
        down, across = (
            (np.arange(size, dtype=np.float32) - centre * (size - 1)) ** 2
            for size, centre in zip(shape, (centre_y, centre_x), strict=True)
        )
        squared_radius = (down[:, None] + across) / (down.max() + across.max())
        return np.asarray(np.polyval(np.array([*terms[::-1], 1], np.float32), squared_radius))

    def _gain_map(self, shape: tuple[int, ...], plane: int) -> Array:
        rows, columns, step_v, step_h, origin_v, origin_h, depth = struct.unpack_from(">2I4dI", self.body)
        grids = np.frombuffer(self.body, ">f4", rows * columns * depth, 44).reshape(rows, columns, depth)
        grid = grids[..., min(plane - self.planes.start, depth - 1)].astype(np.float32)
        down, across = ((np.arange(size)[part] + 0.5) / size for size, part in zip(shape, self.area, strict=True))
        return interpolated(grid, (down - origin_v) / (step_v or 1), (across - origin_h) / (step_h or 1))

    def _gains(self, shape: tuple[int, ...], plane: int) -> Array:
        if self.code == _VIGNETTE:
            return self._vignette(shape)
        if self.code == _GAIN_MAP:
            return self._gain_map(shape, plane)
        return self._per_line(self.code - _ROW_SCALES, shape)

    def changed(self, picture: Array, plane: int, top: float) -> Array:
        """New values for this step's area of an H x W plane that runs from 0 to `top`. A gain unclips nothing."""
        values = picture[self.area]
        if self.is_gain:
            return np.where(values >= CLIPPED * top, values, values * self._gains(picture.shape, plane))
        if self.code == _TABLE:
            places = np.rint(values * (_TABLE_TOP / top)).astype(np.intp)
            return np.asarray(self._list(">u2").take(places, mode="clip") * (top / _TABLE_TOP))
        if self.code == _POLYNOMIAL:
            return np.asarray(np.polyval(self._list(">f8", extra=1)[:_MOST_TERMS][::-1], values))
        return np.asarray(values + self._per_line(self.code - _ROW_DELTAS, picture.shape))


def _opcode(code: int, data: bytes) -> Opcode:
    everywhere = slice(None), slice(None)
    if code == _VIGNETTE:
        return Opcode(code, everywhere, range(3), data)
    top, left, bottom, right, plane, planes, down, across = _AREA.unpack_from(data)
    area = slice(max(top, 0), bottom, max(down, 1)), slice(max(left, 0), right, max(across, 1))
    is_empty = bottom <= top or right <= left  # The specification's way to say "the whole picture".
    return Opcode(code, everywhere if is_empty else area, range(plane, plane + planes), data[_AREA.size :])


def parse(data: bytes) -> Iterator[Opcode]:
    """The steps of one list. Optional ones count too: without its shading map, a picture has the wrong colour."""
    position = 4
    try:
        for _ in range(int.from_bytes(data[:4])):
            code, _, flags, size = struct.unpack_from(">4I", data, position)
            position += 16 + size
            if code in _NAMES:
                yield _opcode(code, data[position - size : position])
            elif code not in _GEOMETRIC and not flags & 1:
                raise InputError(f"it needs DNG opcode {code}, which is not supported")
    except struct.error:
        raise InputError("its list of DNG opcodes is damaged or truncated") from None


def apply(steps: list[Opcode], picture: Array, plane: int, *, top: float = 1, where: Array | None = None) -> None:
    """In place, on one H x W float plane. `where` marks that plane's own sites in a mosaic."""
    for step in steps:
        if plane not in step.planes:
            continue
        try:
            with np.errstate(all="ignore"):
                changed = step.changed(picture, plane, top)
            if np.isnan(changed).any():
                raise ValueError("not a number")
        except (ValueError, IndexError, OverflowError, struct.error):
            raise InputError(f"its DNG opcode {_NAMES[step.code]} is damaged") from None
        np.copyto(picture[step.area], changed.clip(0, top), where=True if where is None else where[step.area])
