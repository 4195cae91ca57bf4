"""Shrinking with Catmull-Rom's filter. In linear light, Lanczos's draws dark rings round highlights.

Importing this imports Numba. libvips takes several times as long on floats.
"""

from collections.abc import Callable
from math import ceil

import numpy as np

from greycard.kernels.jit import over_rows, read_only
from greycard.kernels.shrinking import Filter, filter_rows, look_up
from greycard.types import Array

_REACH = 2
_ROWS_AT_A_TIME = 128
"""About so many of the large picture's are held as floats."""
_VECTOR = 16
"""Across, the taps are padded to a multiple of this, which vectorises."""


def _catmull_rom(distances: Array) -> Array:
    near = (1.5 * distances - 2.5) * distances**2 + 1
    far = ((2.5 - 0.5 * distances) * distances - 4) * distances + 2
    return np.where(distances < 1, near, far * (distances < _REACH))


def _filter(size: int, count: int, multiple: int = 1) -> Filter:
    scale = size / count
    taps = min(ceil((2 * _REACH * scale + 1) / multiple) * multiple, size)
    centres = (np.arange(count) + 0.5) * scale - 0.5
    firsts = np.ceil(centres - _REACH * scale).clip(0, size - taps).astype(np.intp)
    weights = _catmull_rom(abs(firsts[:, None] + np.arange(taps) - centres[:, None]) / scale)
    return firsts, (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def looked_up(table: Array, values: Array) -> Array:
    """`table` has an entry for every value of their 8- or 16-bit type."""
    out = np.empty(values.shape, table.dtype)
    look_up(table, read_only(values.ravel()), out.ravel())
    return out


def shrunk_smoothly(pixels: Array, shape: tuple[int, int], read: Callable[[Array], Array] = np.asarray) -> Array:
    """H x W x C float32. `read` turns some rows of `pixels` into the values that are to be averaged."""
    (height, width, channels), (tops, weights) = pixels.shape, _filter(len(pixels), shape[0])
    across, step = _filter(width, shape[1], _VECTOR), ceil(_ROWS_AT_A_TIME * shape[0] / height)
    small = np.zeros((*shape, channels), np.float32)

    def shrink(at: slice) -> None:
        for first in range(*at.indices(shape[0])[:2], step):
            new = slice(first, min(first + step, at.stop))
            for tap in range(0, weights.shape[1], _ROWS_AT_A_TIME):  # Only a thumbnail's filter is so long.
                some = np.ascontiguousarray(weights[new, tap : tap + _ROWS_AT_A_TIME])
                rows = read(pixels[tops[first] + tap : tops[new][-1] + tap + some.shape[1]])
                flat = read_only(np.ascontiguousarray(rows, np.float32).reshape(len(rows), -1))
                filter_rows(flat, (tops[new] - tops[first], some), across, small[new])

    over_rows(shrink, shape[0], height * width // shape[0])
    return small
