"""Laying one small frame over another, for `tracking.change`."""

import numpy as np

from greycard.kernels.arithmetic import high, log, low, product
from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32


@kernel
def cells(sample: Array) -> Array:
    """A sample at half its size, as planes of log brightness, x, y, and 1 where the cell is usable."""
    side = sample.shape[1] // 2
    out = np.zeros((4, side, side), f32)
    for y in range(2 * side):
        for x in range(2 * side):
            for channel in range(3):
                out[channel, y // 2, x // 2] += sample[channel, y, x]
            out[3, y // 2, x // 2] += sample[1, y, x] > 0
    flat = out.reshape(4, -1)
    for n in range(side * side):
        share, floor = f32(1) / high(flat[3, n], f32(1)), f32(1e-6)
        r, g, b = log(flat[0, n] * share + floor), log(flat[1, n] * share + floor), log(flat[2, n] * share + floor)
        flat[0, n], flat[1, n], flat[2, n] = (
            (r + g + b) / f32(3),
            (r - b) * f32(2**-0.5),
            (r + b - g - g) * f32(6**-0.5),
        )
        flat[3, n] = low(flat[3, n], f32(1))
    return out


@kernel
def _transformed(planes: Array, fourier: Array) -> Array:
    """The 2-D transform of a real plane stacked above an imaginary one, by `fourier` down each axis in turn."""
    side = planes.shape[1]
    for _ in range(2):
        down, planes = product(fourier, planes), np.empty_like(planes)
        for y in range(side):
            for x in range(side):
                planes[x, y], planes[side + x, y] = down[y, x], down[side + y, x]
    return planes


@kernel
def spectrum(planes: Array, window: Array, fourier: Array) -> Array:
    side, total, count = len(window), f32(0), f32(0)
    for y in range(side):
        for x in range(side):
            total, count = total + planes[0, y, x] * planes[3, y, x], count + planes[3, y, x]
    relief = np.zeros((2 * side, side), f32)
    for y in range(side):
        for x in range(side):
            relief[y, x] = (planes[0, y, x] - total / count) * planes[3, y, x] * window[y, x]
    return _transformed(relief, fourier)


@kernel
def pans(before: Array, after: Array, fourier: Array) -> list[tuple[int, int]]:
    """The three highest peaks of two spectra's phase correlation, as moves down and across."""
    side, cross = before.shape[1], np.empty_like(before)
    for y in range(side):
        for x in range(side):
            a, b, c, d = before[y, x], before[side + y, x], after[y, x], after[side + y, x]
            real, imaginary = a * c + b * d, b * c - a * d  # Conjugated, so that the forward transform inverts it.
            scale = f32(1) / (np.sqrt(np.sqrt(real * real + imaginary * imaginary)) + f32(1e-6))
            cross[y, x], cross[side + y, x] = real * scale, imaginary * scale
    heights, moves = _transformed(cross, fourier).reshape(-1), []
    for _ in range(3):
        peak = 0
        for n in range(side * side):
            peak = n if heights[n] > heights[peak] else peak
        heights[peak] = -np.inf
        moves.append(((peak // side + side // 2) % side - side // 2, (peak + side // 2) % side - side // 2))
    return moves


@kernel
def _quantile(values: Array, share: float) -> np.float32:
    """Of logs, to a millionth, by bisection: counting vectorises and sorting does not."""
    below, above, rank = f32(-32), f32(32), f32(int(share * len(values)))
    for _ in range(26):
        middle, count = (below + above) / f32(2), f32(0)
        for n in range(len(values)):
            count += f32(1) if values[n] <= middle else f32(0)
        below, above = (below, middle) if count > rank else (middle, above)
    return above


@kernel
def compare(before: Array, after: Array, down: int, across: int, part: float) -> tuple[int, float, float, float]:
    """`after` less `before`, once moved: how many cells both have, the brightness's spread, and the median x and y.

    The spread is how far the closest `part` of the differences lie from their median.
    """
    side, count = before.shape[1], 0
    differences = np.empty((3, side * side), f32)
    for y in range(max(down, 0), side + min(down, 0)):
        for x in range(max(across, 0), side + min(across, 0)):
            if after[3, y, x] and before[3, y - down, x - across]:
                for plane in range(3):
                    differences[plane, count] = after[plane, y, x] - before[plane, y - down, x - across]
                count += 1
    levels = differences[0, :count]
    median = _quantile(levels, 0.5)
    for n in range(count):
        levels[n] = abs(levels[n] - median)
    x_shift, y_shift = _quantile(differences[1, :count], 0.5), _quantile(differences[2, :count], 0.5)
    return count, float(_quantile(levels, part)), float(x_shift), float(y_shift)
