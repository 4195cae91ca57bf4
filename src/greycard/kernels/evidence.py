"""Neighbourhood statistics and weighted histograms, for `dense`. `evidence.Counter` says what they compute."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

_EACH = 4
"""Channels for each kind of colour. As a constant, it makes each corner one vector operation."""


@kernel
def neighbourhoods(pixels: Array) -> Array:
    _, batch, height, width = pixels.shape
    out = np.empty((10, batch, height, width), np.float32)
    padded, real = np.zeros((height + 2, width + 2), np.float32), np.zeros((height + 2, width + 2), np.float32)
    share = np.empty((height, width), np.float32)
    for image in range(batch):
        for y in range(height):
            for x in range(width):
                real[y + 1, x + 1] = pixels[1, image, y, x] > 0
        for y in range(height):
            for x in range(width):
                count = np.float32(0)
                for dy in range(3):
                    for dx in range(3):
                        count += real[y + dy, x + dx]
                share[y, x] = np.float32(1) / max(count, np.float32(1))
                out[9, image, y, x] = count / np.float32(9)
        for channel in range(3):
            for y in range(height):
                for x in range(width):
                    padded[y + 1, x + 1] = out[channel, image, y, x] = pixels[channel, image, y, x]
            for y in range(height):
                means, deviations = out[3 + channel, image, y], out[6 + channel, image, y]
                for x in range(width):
                    total, deviation = np.float32(0), np.float32(0)
                    for dy in range(3):
                        for dx in range(3):
                            other = padded[y + dy, x + dx]
                            total += other
                            deviation += abs(other - padded[y + 1, x + 1]) * real[y + dy, x + dx]
                    means[x], deviations[x] = total * share[y, x], deviation * share[y, x]
    return out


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
            sums[0] += sums[across]
            sums[:, 0] += sums[:, down]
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
            for x in range(across):
                for y in range(down):
                    for c in range(_EACH):
                        own[x, y, c] = gradient[x, y, image, kind * _EACH + c]
            own[across] = own[0]
            own[:, down] = own[:, 0]
            for n in range(pixels):
                x, y, fx, fy = cells[0, n], cells[1, n], fractions[0, n], fractions[1, n]
                for c in range(_EACH):
                    left = own[x, y, c] + fy * (own[x, y + 1, c] - own[x, y, c])
                    right = own[x + 1, y, c] + fy * (own[x + 1, y + 1, c] - own[x + 1, y, c])
                    out[kind * _EACH + c, image * pixels + n] = (left + fx * (right - left)) * usable[image, n]
    return out
