"""Reading and correcting YCbCr frames as they are stored. `core.ycbcr` describes the planes and the coding."""

from typing import Any

import numpy as np

from greycard.kernels.correction import Colour, CurveCode, Mending, Numbers, _correct, _high, _low, _unit
from greycard.kernels.jit import kernel
from greycard.types import Array

f32, i32, u32, index = np.float32, np.int32, np.uint32, np.uintp
Plane = tuple[Array, int]
_HALF = f32(0.5)
_NEAR_AN_END = f32(0.02)
"""Of luma's span. A change is shared out by the distance from black or white, which must not be less than this."""


@kernel
def _to_rgb(luma: np.float32, cb: np.float32, cr: np.float32, coding: Any) -> Colour:
    red_share, blue_share, black, luma_span, no_chroma, chroma_span, _ = coding
    level = (luma - black) * (f32(1) / luma_span)
    red = (cr - no_chroma) * (f32(2) * (f32(1) - red_share) / chroma_span)
    blue = (cb - no_chroma) * (f32(2) * (f32(1) - blue_share) / chroma_span)
    green = (red_share * red + blue_share * blue) * (f32(-1) / (f32(1) - red_share - blue_share))
    return _unit(level + red), _unit(level + green), _unit(level + blue)


@kernel
def _pick(plane: Plane, row: int, places: Array, top: np.float32, out: Array) -> None:
    line, shift, mask = plane[0][row], u32(plane[1]), u32(top)
    for x in range(len(places)):
        out[x] = i32(u32(line[places[x]]) >> shift & mask)


@kernel
def rgb_at(
    planes: tuple[Plane, ...], subsampling: tuple[int, int], coding: Any, rows: Array, columns: Array, out: Array
) -> None:
    """The pixels where `rows` and `columns` cross, over the full range of `out`'s type."""
    places, stored = np.empty((2, len(columns)), index), np.empty((3, len(columns)), f32)
    for x in range(len(columns)):
        places[0, x], places[1, x] = columns[x], columns[x] // subsampling[1]
    luma, cb, cr, top = stored[0], stored[1], stored[2], f32(np.iinfo(out.dtype).max)
    for y in range(len(rows)):
        _pick(planes[0], rows[y], places[0], coding[6], luma)
        _pick(planes[1], rows[y] // subsampling[0], places[1], coding[6], cb)
        _pick(planes[2], rows[y] // subsampling[0], places[1], coding[6], cr)
        result = out[y].ravel()
        for x in range(len(columns)):
            r, g, b = _to_rgb(luma[x], cb[x], cr[x], coding)
            result[3 * x] = np.int32(r * top + _HALF)
            result[3 * x + 1] = np.int32(g * top + _HALF)
            result[3 * x + 2] = np.int32(b * top + _HALF)


@kernel
def _load(plane: Plane, row: int, top: np.float32, out: Array) -> None:
    line, shift, mask = plane[0][row], u32(plane[1]), u32(top)
    for x in range(len(out)):
        out[x] = i32(u32(u32(line[x]) >> shift) & mask)


@kernel
def _store(values: Array, top: np.float32, plane: Plane, row: int) -> None:
    line, shift = plane[0][row], u32(plane[1])
    others = u32(~(u32(top) << shift))
    for x in range(len(values)):
        sample = u32(i32(_low(_high(values[x], f32(0)), top) + _HALF))
        line[x] = u32(line[x]) & others | u32(sample << shift)


@kernel
def _add_to_cells(row: Array, across: int, sums: Array) -> None:
    """The usual step is spelt out, here and below, because only a constant one is vectorised."""
    if across == 2:
        for x in range(len(sums)):
            sums[x] += row[2 * x] + row[2 * x + 1]
    else:
        for offset in range(across):
            for x in range(len(sums)):
                sums[x] += row[index(across * x + offset)]


@kernel
def _relit(luma: np.float32, change: np.float32, per_rise: np.float32, per_fall: np.float32, coding: Any) -> np.float32:
    """A pixel at its cell's mean takes all of the change, and one at black or at white none."""
    above_black = luma - coding[2]
    return f32(luma + change * _high(_low(above_black * per_rise, (coding[3] - above_black) * per_fall), f32(0)))


@kernel
def _relight(row: Array, across: int, change: Array, per_rise: Array, per_fall: Array, coding: Any) -> None:
    if across == 2:
        for x in range(len(change)):
            row[2 * x] = _relit(row[2 * x], change[x], per_rise[x], per_fall[x], coding)
            row[2 * x + 1] = _relit(row[2 * x + 1], change[x], per_rise[x], per_fall[x], coding)
    else:
        for offset in range(across):
            for x in range(len(change)):
                at = index(across * x + offset)
                row[at] = _relit(row[at], change[x], per_rise[x], per_fall[x], coding)


@kernel
def correct_ycbcr(
    planes: tuple[Plane, ...],
    width: int,
    subsampling: tuple[int, int],
    coding: Any,
    lines: tuple[int, int],
    curve: CurveCode,
    matrix: Numbers,
    mending: Mending,
) -> None:
    """Correct, in place, the pixels of this range of `lines` of chroma.

    The pixels that share a sample of chroma are a cell. It is corrected once, at its mean, and the change that this
    makes is added to what is stored. So chroma is not resampled, and values outside the legal range stay.
    """
    red_share, blue_share, black, luma_span, _, chroma_span, top = coding
    to_cb, to_cr = chroma_span / (f32(2) * (f32(1) - blue_share)), chroma_span / (f32(2) * (f32(1) - red_share))
    (down, across), height, least = subsampling, len(planes[0][0]), _NEAR_AN_END * luma_span
    n = -(-width // across)
    lumas = np.empty((down, n * across), f32)
    before, after, cells = np.empty(3 * n, f32), np.empty(3 * n, f32), np.empty((6, n), f32)
    r0, g0, b0, r1, g1, b1 = before[:n], before[n : 2 * n], before[2 * n :], after[:n], after[n : 2 * n], after[2 * n :]
    mean, cb, cr, change, per_rise, per_fall = cells[0], cells[1], cells[2], cells[3], cells[4], cells[5]
    for line in range(*lines):
        count = min(down, height - line * down)
        mean[:] = 0
        for y in range(count):
            _load(planes[0], line * down + y, top, lumas[y, :width])
            lumas[y, width:] = lumas[y, width - 1]
            _add_to_cells(lumas[y], across, mean)
        _load(planes[1], line, top, cb)
        _load(planes[2], line, top, cr)
        each = f32(1) / f32(count * across)
        for x in range(n):
            r0[x], g0[x], b0[x] = _to_rgb(mean[x] * each, cb[x], cr[x], coding)
        for i in range(3 * n):
            after[i] = before[i]
        _correct(after, curve, matrix, mending)
        for i in range(3 * n):
            after[i] -= before[i]
        for x in range(n):
            g1[x] = red_share * r1[x] + (f32(1) - red_share - blue_share) * g1[x] + blue_share * b1[x]
        for x in range(n):
            cb[x] += (b1[x] - g1[x]) * to_cb
            cr[x] += (r1[x] - g1[x]) * to_cr
        for x in range(n):
            above_black = mean[x] * each - black
            change[x] = g1[x] * luma_span
            per_rise[x] = f32(1) / _high(above_black, least)
            per_fall[x] = f32(1) / _high(luma_span - above_black, least)
        _store(cb, top, planes[1], line)
        _store(cr, top, planes[2], line)
        for y in range(count):
            _relight(lumas[y], across, change, per_rise, per_fall, coding)
            _store(lumas[y, :width], top, planes[0], line * down + y)


@kernel
def add_change(
    planes: tuple[Plane, ...], subsampling: tuple[int, int], coding: Any, before: Array, after: Array
) -> None:
    """Change a frame, in place, as its RGB has changed. Both are as `rgb_at` gives them."""
    red_share, blue_share, _, luma_span, _, chroma_span, top = coding
    (down, across), (height, width, _), unit = subsampling, before.shape, f32(1) / f32(np.iinfo(before.dtype).max)
    n = -(-width // across)
    stored, changes, sums = np.empty(width, f32), np.zeros((3, n * across), f32), np.zeros((2, n), f32)
    luma, blue, red = changes[0], changes[1], changes[2]
    for y in range(height):
        old, new = before[y].ravel(), after[y].ravel()
        _load(planes[0], y, top, stored)
        for x in range(width):
            r, b = f32(new[3 * x]) - f32(old[3 * x]), f32(new[3 * x + 2]) - f32(old[3 * x + 2])
            g = f32(new[3 * x + 1]) - f32(old[3 * x + 1])
            luma[x] = red_share * r + (f32(1) - red_share - blue_share) * g + blue_share * b
            blue[x], red[x] = b - luma[x], r - luma[x]
            stored[x] += luma[x] * unit * luma_span
        _store(stored, top, planes[0], y)
        for axis, share in enumerate((blue_share, red_share)):
            changes[1 + axis, width:] = changes[1 + axis, width - 1]
            _add_to_cells(changes[1 + axis], across, sums[axis])
            if y % down == down - 1 or y == height - 1:
                scale = unit * chroma_span / (f32(2) * (f32(1) - share) * f32((y % down + 1) * across))
                _load(planes[1 + axis], y // down, top, stored[:n])
                for x in range(n):
                    stored[x] += sums[axis, x] * scale
                _store(stored[:n], top, planes[1 + axis], y // down)
                sums[axis] = 0
