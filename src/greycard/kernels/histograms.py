"""Weighted chroma histograms, for `dense`, and their gradient."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

_EACH = 4
"""Channels for each kind of colour. As a constant, it makes each corner one vector operation."""


@kernel
def _cells(places: Array, size: int, cells: Array, fractions: Array) -> None:
    """The bin below each place, wrapped, and how far past it the place lies."""
    period = np.float32(size)
    for n in range(len(places)):
        first = np.floor(places[n])
        fractions[n] = places[n] - first
        cells[n] = min(max(np.int32(first - period * np.floor((first + np.float32(0.5)) / period)), 0), size - 1)


@kernel
def splat(weights: Array, places: Array, usable: Array, across: int, down: int) -> Array:
    batch, pixels = usable.shape
    kinds = len(places) // 2
    out = np.empty((across, down, batch, kinds * _EACH), np.float32)
    cells, fractions = np.empty((2, pixels), np.uint32), np.empty((2, pixels), np.float32)
    for image in range(batch):
        for kind in range(kinds):
            _cells(places[2 * kind, image], across, cells[0], fractions[0])
            _cells(places[2 * kind + 1, image], down, cells[1], fractions[1])
            sums = np.zeros((across + 1, down + 1, _EACH), np.float32)
            for n in range(pixels):
                x, y, fx, fy = cells[0, n], cells[1, n], fractions[0, n], fractions[1, n]
                for c in range(_EACH):
                    weight = weights[kind * _EACH + c, image * pixels + n] * usable[image, n]
                    right = weight * fx
                    left = weight - right
                    sums[x, y, c] += left - left * fy
                    sums[x, y + 1, c] += left * fy
                    sums[x + 1, y, c] += right - right * fy
                    sums[x + 1, y + 1, c] += right * fy
            for c in range(_EACH):
                for y in range(down + 1):
                    sums[0, y, c] += sums[across, y, c]
                for x in range(across):
                    sums[x, 0, c] += sums[x, down, c]
            for x in range(across):
                for y in range(down):
                    for c in range(_EACH):
                        out[x, y, image, kind * _EACH + c] = sums[x, y, c]
    return out


@kernel
def splat_gradient(gradient: Array, places: Array, usable: Array) -> Array:
    """The gradient of the weights from that of the histograms, for training."""
    across, down, batch, channels = gradient.shape
    pixels = usable.shape[1]
    out = np.empty((channels, batch * pixels), np.float32)
    cells, fractions = np.empty((2, pixels), np.uint32), np.empty((2, pixels), np.float32)
    own = np.empty((across + 1, down + 1, _EACH), np.float32)
    for image in range(batch):
        for kind in range(channels // _EACH):
            _cells(places[2 * kind, image], across, cells[0], fractions[0])
            _cells(places[2 * kind + 1, image], down, cells[1], fractions[1])
            for x in range(across + 1):
                for y in range(down + 1):
                    for c in range(_EACH):
                        own[x, y, c] = gradient[x if x < across else 0, y if y < down else 0, image, kind * _EACH + c]
            for n in range(pixels):
                x, y, fx, fy = cells[0, n], cells[1, n], fractions[0, n], fractions[1, n]
                for c in range(_EACH):
                    left = own[x, y, c] + fy * (own[x, y + 1, c] - own[x, y, c])
                    right = own[x + 1, y, c] + fy * (own[x + 1, y + 1, c] - own[x + 1, y, c])
                    out[kind * _EACH + c, image * pixels + n] = (left + fx * (right - left)) * usable[image, n]
    return out
