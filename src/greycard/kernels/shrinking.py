"""Filtering down and across. A filter is, for each new place, the first old place and the weights from there on."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32, index = np.float32, np.uintp
Filter = tuple[Array, Array]


@kernel
def look_up(table: Array, places: Array, out: Array) -> None:
    """As `table.take(places)` on flat arrays, which would first widen every index."""
    for i in range(len(places)):
        out[i] = table[places[i]]


@kernel
def filter_rows(rows: Array, down: Filter, across: Filter, out: Array) -> None:
    """From flat `rows` of W x C values into `out`, which is h x w x C, and is added to."""
    (tops, down_weights), (lefts, across_weights), (height, width, channels) = down, across, out.shape
    line, plane = np.empty(rows.shape[1], f32), np.empty(rows.shape[1] // channels, f32)
    for y in range(height):
        line[:] = 0
        for tap in range(down_weights.shape[1]):
            weight, row = down_weights[y, tap], rows[tops[y] + tap]
            for i in range(len(line)):
                line[i] += weight * row[i]
        for channel in range(channels):
            for x in range(len(plane)):
                plane[x] = line[index(channels * x + channel)]
            for x in range(width):
                total = f32(0)
                for tap in range(across_weights.shape[1]):
                    total += across_weights[x, tap] * plane[index(lefts[x]) + index(tap)]
                out[y, x, channel] += total
