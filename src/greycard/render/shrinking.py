"""Shrinking with Catmull-Rom's filter. In linear light, Lanczos's draws dark rings round highlights.

It is done as matrix products on a few rows at a time, which is several times quicker than libvips is on floats.
"""

from collections.abc import Callable

import numpy as np

from greycard.core.arrays import strips
from greycard.types import Array

_ROWS_AT_A_TIME, _REACH = 24, 2


def _catmull_rom(distances: Array) -> Array:
    near = (1.5 * distances - 2.5) * distances**2 + 1
    far = ((2.5 - 0.5 * distances) * distances - 4) * distances + 2
    return np.where(distances < 1, near, far * (distances < _REACH))


def _fewer_rows(values: Array, count: int, read: Callable[[Array], Array]) -> Array:
    scale, out = len(values) / count, np.empty((count, *values.shape[1:]), np.float32)
    for first in range(0, count, _ROWS_AT_A_TIME):
        centres = (np.arange(first, min(first + _ROWS_AT_A_TIME, count)) + 0.5) * scale - 0.5
        top, end = max(int(centres[0] - _REACH * scale), 0), min(int(centres[-1] + _REACH * scale) + 1, len(values))
        weights = _catmull_rom(abs(np.arange(top, end) - centres[:, None]) / scale)
        weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        strip = out[first : first + _ROWS_AT_A_TIME]
        strip[...] = 0
        for part in strips(values[top:end]):
            strip += np.tensordot(weights[:, part], read(values[top:end][part]).astype(np.float32, copy=False), 1)
    return out


def shrunk_smoothly(pixels: Array, shape: tuple[int, int], read: Callable[[Array], Array] = np.asarray) -> Array:
    """H x W x C float32. `read` turns some rows of `pixels` into the values that are to be averaged."""
    return _fewer_rows(_fewer_rows(pixels, shape[0], read).swapaxes(0, 1), shape[1], np.asarray).swapaxes(0, 1)
