"""What a sample of a raw's pixels tells that its tags do not. `cells` is N x 3, with black at 0 and white at 1."""

import numpy as np

from greycard.colour.angles import to_chroma
from greycard.core.levels import CLIPPED
from greycard.types import Array

_LOWEST_CLIP = 0.5
_PLATEAU_DEPTH = 0.003
_FEWEST_CLIPPED = 12
_HOT_PIXELS = 3
_LEAST_VARIATION = 0.02
_DARKEST = 0.002
BALANCED_MAGENTA = 0.25
"""Balancing makes a bare sensor's greys about 0.45 more magenta in log chroma. This is a little over half of that."""


def early_clip(cells: Array) -> float | None:
    """The level at which the sensor clipped, when that is below its stated white.

    Clipping piles values up at the very top. So does an evenly lit surface, but in one channel alone, and without
    the other channels changing across it.
    """
    peaks = cells.max(1)
    if len(peaks) < _FEWEST_CLIPPED:
        return None
    top = float(np.partition(peaks, -1 - _HOT_PIXELS)[-1 - _HOT_PIXELS])
    if not _LOWEST_CLIP < top < CLIPPED:
        return None
    floor = top - _PLATEAU_DEPTH
    plateau = cells[peaks >= floor]
    just_below = int((peaks >= floor - 2 * _PLATEAU_DEPTH).sum()) - len(plateau)
    if len(plateau) < max(_FEWEST_CLIPPED, 2 * just_below):
        return None
    in_two_channels = ((plateau >= floor).sum(1) > 1).any()
    return top if in_two_channels or plateau.std(0).max() > _LEAST_VARIATION else None


def magenta(cells: Array, light: Array, quantile: float) -> float:
    """How much more magenta than `light` the brighter cells are, at this quantile."""
    cells = cells[(cells.min(1) > _DARKEST) & (cells.max(1) < CLIPPED)]
    if not len(cells):
        return 0.0
    brighter = cells[np.argsort(cells[:, 1])[len(cells) // 2 :]]
    shifts = np.sort(to_chroma(brighter / light)[:, 1])
    return float(shifts[int(quantile * (len(shifts) - 1))])
