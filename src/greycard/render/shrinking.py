"""Shrinking with Catmull-Rom's filter. In linear light, Lanczos's draws dark rings round highlights.

It is done as matrix products on a few rows at a time, which is several times quicker than libvips is on floats.
"""

from collections.abc import Callable, Iterator

import numpy as np

from greycard.core.arrays import strips
from greycard.types import Array

_AT_A_TIME, _REACH = 16, 2


def _catmull_rom(distances: Array) -> Array:
    near = (1.5 * distances - 2.5) * distances**2 + 1
    far = ((2.5 - 0.5 * distances) * distances - 4) * distances + 2
    return np.where(distances < 1, near, far * (distances < _REACH))


def _bands(size: int, count: int) -> Iterator[tuple[slice, slice, Array]]:
    """For a few of `count` new places at a time: those, the old ones that they draw on, and the weights."""
    scale = size / count
    for first in range(0, count, _AT_A_TIME):
        centres = (np.arange(first, min(first + _AT_A_TIME, count)) + 0.5) * scale - 0.5
        start, stop = max(int(centres[0] - _REACH * scale), 0), min(int(centres[-1] + _REACH * scale) + 1, size)
        weights = _catmull_rom(abs(np.arange(start, stop) - centres[:, None]) / scale)
        weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        yield slice(first, first + _AT_A_TIME), slice(start, stop), weights


def shrunk_smoothly(pixels: Array, shape: tuple[int, int], read: Callable[[Array], Array] = np.asarray) -> Array:
    """H x W x C float32. `read` turns some rows of `pixels` into the values that are to be averaged."""
    (height, width, channels), small = pixels.shape, np.empty((*shape, pixels.shape[2]), np.float32)
    fewer_rows = np.zeros((shape[0], width, channels), np.float32)
    for new, old, weights in _bands(height, shape[0]):
        for part in strips(pixels[old]):
            fewer_rows[new] += np.tensordot(weights[:, part], read(pixels[old][part]).astype(np.float32, copy=False), 1)
    for new, old, weights in _bands(width, shape[1]):
        for_each_channel = np.kron(weights.T, np.eye(channels, dtype=np.float32))  # Quicker than parting the channels.
        small[:, new] = (fewer_rows[:, old].reshape(shape[0], -1) @ for_each_channel).reshape(shape[0], -1, channels)
    return small
