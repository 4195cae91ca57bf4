"""The correction's two optional stages: a map of gains, and a colour table. Each takes rows of interleaved values."""

import numpy as np

from greycard.kernels.correction import CurveCode, Numbers, _decode, _encode, _high, _low, _unit
from greycard.kernels.jit import kernel
from greycard.kernels.rgb import _stored
from greycard.types import Array

f32, i32, index = np.float32, np.int32, np.uintp


@kernel
def even(rows: Array, out: Array, levels: Array, curve: CurveCode, ceiling: float, gains: Array, knots: Array) -> None:
    """`levels` are two rows: black, and its distance to white. Each row has a fractional knot among those of `gains`.

    A gain unclips nothing, and no value passes the `ceiling`.
    """
    values, black, span, top = np.empty(rows.shape[1], f32), levels[0], levels[1], f32(ceiling)
    for y in range(len(rows)):
        row, result, knot = rows[y], out[y], min(int(knots[y]), len(gains) - 2)
        above, below, share = gains[knot], gains[knot + 1], f32(knots[y] - knot)
        for i in range(len(values)):
            values[i] = (f32(row[i]) - black[i]) / span[i]
        _decode(values, curve)
        for i in range(len(values)):
            gain = above[i] + share * (below[i] - above[i])
            values[i] = _low(values[i] * (_high(gain, f32(1)) if values[i] >= top else gain), top)
        _encode(values, curve)
        for i in range(len(values)):
            result[i] = _stored(_high(values[i], -black[i] / span[i]) * span[i] + black[i], row[0])


@kernel
def _place(
    row: Array, lanes: tuple[int, ...], levels: tuple[Numbers, Numbers], side: int, corners: Array, weights: Array
) -> None:
    """Tetrahedral interpolation: for each pixel of a row, four of the table's entries and their weights."""
    (black, span), step, last = levels, len(lanes), f32(side - 1.001)
    to_red, to_green, to_blue = i32(3 * side * side), i32(3 * side), i32(3)
    for x in range(corners.shape[1]):
        r = _unit((f32(row[step * x]) - black[0]) * (f32(1) / span[0])) * last
        g = _unit((f32(row[step * x + 1]) - black[1]) * (f32(1) / span[1])) * last
        b = _unit((f32(row[step * x + 2]) - black[2]) * (f32(1) / span[2])) * last
        first = i32(i32(r) * to_red + i32(g) * to_green + i32(b) * to_blue)
        r, g, b = r - np.floor(r), g - np.floor(g), b - np.floor(b)
        high, low = _high(r, _high(g, b)), _low(r, _low(g, b))
        middle, opposite = r + g + b - high - low, i32(first + to_red + to_green + to_blue)
        corners[0, x], corners[3, x] = first, opposite
        corners[1, x] = first + (to_red if r == high else to_green if g == high else to_blue)
        corners[2, x] = opposite - (to_blue if b == low else to_green if g == low else to_red)
        weights[0, x], weights[1, x], weights[2, x], weights[3, x] = f32(1) - high, high - middle, middle - low, low


@kernel
def look_up(rows: Array, out: Array, lanes: tuple[int, ...], levels: tuple[Numbers, Numbers], table: Array) -> None:
    """`table` is side x side x side x 3, in stored values. A pixel that is not finite stays, and so does alpha."""
    step, entries, width = len(lanes), table.ravel(), rows.shape[1] // len(lanes)
    corners, weights, like = np.empty((4, width), np.uint32), np.empty((4, width), f32), rows[0, 0]
    for y in range(len(rows)):
        row, result = rows[y], out[y]
        _place(row, lanes, levels, len(table), corners, weights)
        for x in range(width):
            a, b, c, d = index(corners[0, x]), index(corners[1, x]), index(corners[2, x]), index(corners[3, x])
            u, v, w, z = weights[0, x], weights[1, x], weights[2, x], weights[3, x]
            is_kept = not abs(row[step * x] + row[step * x + 1] + row[step * x + 2]) < np.inf
            for channel in range(index(3)):
                value = u * entries[a + channel] + v * entries[b + channel] + w * entries[c + channel]
                at = index(step * x) + channel
                result[at] = row[at] if is_kept else _stored(value + z * entries[d + channel], like)
            if step == 4:
                result[step * x + 3] = row[step * x + 3]
