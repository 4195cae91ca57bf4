"""`estimators.sampling` for unmasked integer pixels, which is what live cameras give."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32


@kernel
def taps(rgb: Array, rows: Array, columns: Array, black: Array, span: Array, table: Array, clipped: float) -> Array:
    """Planes of r, g, b, whether each tap is unclipped, and whether it is coloured. Unusable taps are all 0.

    `table` decodes a photo's stored values; for sensor data it is empty.
    """
    out = np.zeros((5, len(rows), len(columns)), f32)
    for y in range(len(rows)):
        row = rgb[rows[y]]
        for x in range(len(columns)):
            r, g, b = row[columns[x], 0], row[columns[x], 1], row[columns[x], 2]
            u, v, w = (f32(r) - black[0]) / span[0], (f32(g) - black[1]) / span[1], (f32(b) - black[2]) / span[2]
            low, high = min(u, v, w), max(u, v, w)
            if low > 0 or (len(table) and low == 0 and high > 0):
                if len(table):
                    u, v, w = table[r], table[g], table[b]
                out[0, y, x], out[1, y, x], out[2, y, x] = u, v, w
                out[3, y, x], out[4, y, x] = high < f32(clipped), r != g or b != g
    return out


@kernel
def drop_peak(planes: Array, clipped: float) -> None:
    """As `below_peak`, in place."""
    flat = planes.reshape(5, -1)
    tops = np.maximum(np.maximum(flat[0], flat[1]), flat[2])
    limit, usable, below = f32(clipped) * tops.max(), 0, 0
    for top in tops:
        usable += top > 0
        below += (top > 0) & (top < limit)
    if below >= 0.02 * usable:
        for n in range(len(tops)):
            flat[3, n] *= f32(tops[n] < limit)


@kernel
def pool(planes: Array) -> tuple[Array, bool]:
    """As `pool_taps`, and whether any counted tap is coloured."""
    side = planes.shape[1] // 2
    out, coloured = np.empty((3, side, side), f32), f32(0)
    for y in range(side):
        upper, lower = planes[:, 2 * y], planes[:, 2 * y + 1]
        for x in range(side):
            i, j = 2 * x, 2 * x + 1
            a, b, c, d = upper[3, i], upper[3, j], lower[3, i], lower[3, j]
            share = f32(1) / max(a + b + c + d, f32(1))
            coloured += a * upper[4, i] + b * upper[4, j] + c * lower[4, i] + d * lower[4, j]
            for k in range(3):
                out[k, y, x] = (a * upper[k, i] + b * upper[k, j] + c * lower[k, i] + d * lower[k, j]) * share
    return out, bool(coloured > 0)
