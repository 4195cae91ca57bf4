"""Finding a scan's border or letterbox bars, which say nothing of the light. This can be traced.

They are flat bands of one colour on opposite sides that end in a straight edge, as no backdrop or clear sky does.
"""

from typing import Any, NamedTuple

import numpy as np

from greycard.core.arrays import possibly
from greycard.core.image import Image
from greycard.types import Array

_GRAIN = 0.04
"""In the signal: how far a band's pixels may lie from its colour, on average."""
_SAME_COLOUR = 0.025
"""How far the means of its lines may lie from it."""
_STEP = 0.03
"""In the signal: a pixel that is nearer to the band's colour is part of it."""
_STEP_OVER_GRAIN = 4
"""So is one within so many times its grain."""
_LEAST_EDGE = 0.45
"""The share of a line that must stop being the band's at once."""
_BLUR = 2
"""Lines beside a band that scaling and compression may have mixed with it."""
_LEAST_PICTURE = 0.2


class Inside(NamedTuple):
    """Whether there are bands, and the first and last lines of the picture between them."""

    has_bands: Any
    first: Any
    last: Any


@np.errstate(all="ignore")
def inside_bands(image: Image, stored: Array) -> Inside:
    """Of 3 x lines x points evenly spaced pixels."""
    count, scale = stored.shape[1], 1 / float(image.white[1] - image.black[1])
    outermost = stored[:, :: count - 1].astype(np.float32) * scale
    colour = outermost.mean((1, 2), keepdims=True)
    grain = abs(outermost - colour).mean()
    if not possibly(grain < _GRAIN):
        return Inside(np.False_, 0, count - 1)

    offsets, lines = stored.astype(np.float32) * scale - colour, np.arange(count)
    is_band = (abs(offsets).mean((0, 2)) < grain + _SAME_COLOUR) & (abs(offsets.mean(2)).max(0) < _SAME_COLOUR)
    first, last = np.where(is_band, count, lines).min() + _BLUR, np.where(is_band, 0, lines).max() - _BLUR
    edges = offsets.take(np.stack([first, last]).clip(0, count - 1), 1)
    differs = abs(edges).max(0) > np.maximum(_STEP, _STEP_OVER_GRAIN * grain)
    is_cut_off = (differs.mean(1).max() > _LEAST_EDGE) & (last + 1 - first >= _LEAST_PICTURE * count)
    has_bands = (grain < _GRAIN) & (first > _BLUR) & (last < count - 1 - _BLUR) & is_cut_off
    return Inside(has_bands, np.where(has_bands, first, 0), np.where(has_bands, last, count - 1))
