"""Correcting a Bayer mosaic as it is stored.

`sites` are the places of red, the two greens and blue in a 2 x 2 cell, counted along its rows, and
`black` and `span` follow that order.
"""

import numpy as np

from greycard.kernels.correction import Numbers, _high, _low, _reconstruct_clipped
from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32
Sites = tuple[int, int, int, int]


@kernel
def _split(line: Array, even: Array, odd: Array) -> None:
    for x in range(len(even)):
        even[x], odd[x] = line[2 * x], line[2 * x + 1]


@kernel
def _join(even: Array, odd: Array, line: Array) -> None:
    for x in range(len(even)):
        line[2 * x], line[2 * x + 1] = even[x], odd[x]


@kernel
def _to_levels(values: Array, black: np.float32, span: np.float32, limits: Numbers, out: Array) -> None:
    lowest, highest = limits
    is_integer = highest < np.inf
    for x in range(len(values)):
        value = values[x] * span + black
        out[x] = np.rint(_low(_high(value, lowest), highest)) if is_integer else value


@kernel
def correct_cells(
    mosaic: Array,
    out: Array,
    sites: Sites,
    black: Array,
    span: Array,
    limits: Numbers,
    gains: Numbers,
    shoulder: Numbers,
) -> None:
    """Scale red and blue, and mend each cell's highlights unless `shoulder` is zeros.

    Noise below black is scaled like the rest. `limits` are the type's least and greatest values, infinite for floats.
    """
    stored = np.empty((4, mosaic.shape[1] // 2), f32)
    red, green, other_green, blue = stored[sites[0]], stored[sites[1]], stored[sites[2]], stored[sites[3]]
    new_red, new_blue = np.empty_like(red), np.empty_like(blue)
    r_black, g_black, other_black, b_black = black
    r_span, g_span, other_span, b_span = span
    r_gain, b_gain = gains
    has_clipping_point, no_floor = shoulder[0] > 0, f32(-np.inf)
    for y in range(0, len(mosaic), 2):
        _split(mosaic[y], stored[0], stored[1])
        _split(mosaic[y + 1], stored[2], stored[3])
        for x in range(len(red)):
            r, b = (red[x] - r_black) / r_span, (blue[x] - b_black) / b_span
            g = _high((green[x] - g_black) / g_span, (other_green[x] - other_black) / other_span)
            scaled = r * r_gain, g, b * b_gain
            reconstruct_clipped = _reconstruct_clipped((r, g, b), scaled, shoulder, no_floor)
            is_mended = has_clipping_point & (abs(r + g + b) < np.inf)
            new_red[x] = reconstruct_clipped[0] if is_mended else scaled[0]
            new_blue[x] = reconstruct_clipped[2] if is_mended else scaled[2]
        _to_levels(new_red, r_black, r_span, limits, red)
        _to_levels(new_blue, b_black, b_span, limits, blue)
        _join(stored[0], stored[1], out[y])
        _join(stored[2], stored[3], out[y + 1])
