"""The loops of the grey-edge family. Planes are float32, channel first, so that rows vectorise."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32
_SEEN = 3
_CLIPPED = 4
_PLANES = 5
_MOST_MULTIPLIED_POWER = 16
"""Up to this whole power, repeated multiplication is quicker than `**`."""


@kernel
def _empty_into(line: Array, cells: Array, sums: Array) -> None:
    if len(sums) == len(line):
        for x in range(len(line)):
            sums[x] = line[x]
    else:
        for x in range(len(line)):
            sums[np.uint32(cells[x])] += line[x]
    line[:] = 0


@kernel
def pool(rgb: Array, mask: Array, black: Array, scale: Array, limit: float, height: int, width: int) -> Array:
    """Sum `rgb` into a grid no larger than it. The planes are r, g, b, the pixels seen, and the clipped ones."""
    sums = np.zeros((_PLANES, height, width), f32)
    line = np.zeros((_PLANES, rgb.shape[1]), f32)
    cells = np.arange(rgb.shape[1]) * width // rgb.shape[1]
    (k0, k1, k2), (s0, s1, s2), least_clipped = black, scale, f32(limit)
    reds, greens, blues, seen, clipped = line[0], line[1], line[2], line[_SEEN], line[_CLIPPED]
    for y in range(rgb.shape[0]):
        row, allowed = rgb[y].ravel(), mask[y % len(mask)].ravel()
        for x in range(rgb.shape[1]):
            r0, g0, b0 = f32(row[3 * x]), f32(row[3 * x + 1]), f32(row[3 * x + 2])
            r, g, b = (r0 - k0) * s0, (g0 - k1) * s1, (b0 - k2) * s2
            is_seen = allowed[x] & (r + g + b < f32(np.inf)) & (r0 >= 0) & (g0 >= 0) & (b0 >= 0)
            reds[x] += r if is_seen & (r > 0) else f32(0)
            greens[x] += g if is_seen & (g > 0) else f32(0)
            blues[x] += b if is_seen & (b > 0) else f32(0)
            seen[x] += f32(is_seen)
            clipped[x] += f32(is_seen & ((r >= least_clipped) | (g >= least_clipped) | (b >= least_clipped)))
        cell = y * height // rgb.shape[0]
        if (y + 1) * height // rgb.shape[0] > cell:
            for plane in range(_PLANES):
                _empty_into(line[plane], cells, sums[plane, cell])
    return sums


@kernel
def _down(plane: Array, y: int, taps: Array, line: Array) -> None:
    """Filter row `y` vertically into the middle of `line`, and replicate its ends."""
    radius, width = len(taps) // 2, plane.shape[1]
    middle = line[radius : radius + width]
    middle[:] = 0
    for k in range(len(taps)):
        row, tap = plane[min(max(y + k - radius, 0), len(plane) - 1)], taps[k]
        for x in range(width):
            middle[x] += tap * row[x]
    line[:radius] = middle[0]
    line[radius + width :] = middle[width - 1]


@kernel
def _across(line: Array, taps: Array, out: Array) -> None:
    out[:] = 0
    for k in range(len(taps)):
        shifted, tap = line[k:], taps[k]
        for x in range(len(out)):
            out[x] += tap * shifted[x]


@kernel
def _add_square(line: Array, taps: Array, weight: np.float32, scratch: Array, out: Array) -> None:
    _across(line, taps, scratch)
    for x in range(len(out)):
        out[x] += weight * scratch[x] * scratch[x]


@kernel
def magnitudes(plane: Array, taps: Array, wanted: Array, out: Array) -> None:
    """Write the magnitude of each `wanted` order of derivative to `out[order]`. They share the vertical passes."""
    width = plane.shape[1]
    lines, scratch = np.empty((3, width + taps.shape[1] - 1), f32), np.empty(width, f32)
    highest = 2 if wanted[2] else 1 if wanted[1] else 0
    for y in range(len(plane)):
        for order in range(highest + 1):
            _down(plane, y, taps[order], lines[order])
        if wanted[0]:
            _across(lines[0], taps[0], out[0, y])
        for order in range(1, highest + 1):
            if wanted[order]:
                row = out[order, y]
                row[:] = 0
                for down in range(order + 1):
                    weight = f32(4 if order == 2 and down == 1 else 1)
                    _add_square(lines[down], taps[order - down], weight, scratch, row)
                for x in range(width):
                    row[x] = np.sqrt(row[x])


@kernel
def minkowski(plane: Array, usable: Array, p: float) -> float:
    """The p-th root of the mean p-th power over the usable pixels; 0 when there are none."""
    width = plane.shape[1]
    sums, counts, tops = np.zeros(width), np.zeros(width, f32), np.zeros(width, f32)
    for y in range(len(plane)):
        row, allowed = plane[y], usable[y]
        for x in range(width):
            value = row[x] * f32(allowed[x])
            sums[x] += value
            counts[x] += f32(allowed[x])
            tops[x] = value if value > tops[x] else tops[x]
    top = float(tops.max())
    if p == np.inf or top <= 0:
        return top
    if p == 1:
        return float(sums.sum() / counts.sum())
    sums[:] = 0
    ratios, powers = np.empty(width), np.empty(width)
    for y in range(len(plane)):
        row, allowed = plane[y], usable[y]
        for x in range(width):  # Dividing by the largest value keeps high powers from vanishing.
            ratios[x] = powers[x] = abs(row[x]) * f32(allowed[x]) / top
        if p == int(p) and p <= _MOST_MULTIPLIED_POWER:
            for _ in range(int(p) - 1):
                for x in range(width):
                    powers[x] *= ratios[x]
        else:
            for x in range(width):
                powers[x] = ratios[x] ** p
        for x in range(width):
            sums[x] += powers[x]
    return float(top * (sums.sum() / counts.sum()) ** (1 / p))
