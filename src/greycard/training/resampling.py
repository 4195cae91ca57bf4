"""Resampling a training image: the one step of augmentation that NumPy is slow at."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array


@kernel
def paint(source: Array, warp: Array, smooth: bool, colour: Array, ramp: Array, side: Array, out: Array) -> None:
    """Draw 3 x S x S `source` into `out`, wherever the plane `side` is positive.

    `warp` (2 x 3) takes a pixel of `out` to its place in `source`; `colour` (3 x 3) then mixes the channels, and the
    plane `ramp` shades them. Planes are (per row, per column, constant). Missing pixels stay missing.
    """
    size = source.shape[1]
    pixel = np.empty(3, np.float32)
    one = np.float32(1)
    for row in range(size):
        for column in range(size):
            v, u = np.float32(row), np.float32(column)
            if side[0] * v + side[1] * u + side[2] <= 0:
                continue
            y, x = warp[0, 0] * v + warp[0, 1] * u + warp[0, 2], warp[1, 0] * v + warp[1, 1] * u + warp[1, 2]
            top, left = int(y + one) - 1, int(x + one) - 1
            shade = np.float32(0)
            if 0 <= top < size - 1 and 0 <= left < size - 1:
                fy, fx = y - np.float32(top), x - np.float32(left)
                corners = (
                    source[1, top, left],
                    source[1, top, left + 1],
                    source[1, top + 1, left],
                    source[1, top + 1, left + 1],
                )
                if smooth and min(corners) > 0:
                    for c in range(3):
                        upper = source[c, top, left] * (one - fx) + source[c, top, left + 1] * fx
                        lower = source[c, top + 1, left] * (one - fx) + source[c, top + 1, left + 1] * fx
                        pixel[c] = upper + fy * (lower - upper)
                else:
                    for c in range(3):
                        pixel[c] = source[c, top + (fy > 0.5), left + (fx > 0.5)]
                shade = ramp[0] * v + ramp[1] * u + ramp[2]
            for c in range(3):
                mixed = colour[c, 0] * pixel[0] + colour[c, 1] * pixel[1] + colour[c, 2] * pixel[2]
                out[c, row, column] = shade * max(mixed, np.float32(0.02) * pixel[1]) if shade else 0
