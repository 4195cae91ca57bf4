"""Removing the coloured specks and fringes that demosaicing leaves on fine detail, and sensor noise on flat areas."""

import numpy as np

from greycard.core.arrays import STRIP_PIXELS
from greycard.types import Array

_SPACINGS = (1, 2)
"""Of the three samples in each median. The wider one reaches specks that are a whole cell of the mosaic across."""
_REACH = sum(_SPACINGS)


def _median(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _without_specks(plane: Array) -> Array:
    """Medians keep edges sharp. The result is smaller by `_REACH` on each side."""
    for gap in _SPACINGS:
        plane = _median(plane[: -2 * gap], plane[gap:-gap], plane[2 * gap :])
        plane = _median(plane[:, : -2 * gap], plane[:, gap:-gap], plane[:, 2 * gap :])
    return plane


def cleaned(pixels: Array) -> Array:
    """8- or 16-bit RGB with its colour differences filtered. Each pixel keeps its brightness, so detail stays."""
    out = pixels.copy()
    signed, top = np.int16 if pixels.dtype == np.uint8 else np.int32, np.iinfo(pixels.dtype).max
    inside = slice(_REACH, -_REACH)
    step = max(STRIP_PIXELS // pixels.shape[1], 8 * _REACH)
    for first in range(_REACH, len(pixels) - _REACH, step):
        red, green, blue = np.moveaxis(pixels[first - _REACH : first + step + _REACH], 2, 0).astype(signed, order="C")
        brightness_times_4 = (red + 2 * green + blue)[inside, inside]
        redness, blueness = _without_specks(red - green), _without_specks(blue - green)
        green = (brightness_times_4 - redness - blueness + 2) >> 2
        for channel, plane in enumerate((green + redness, green, green + blueness)):
            out[first : first + len(plane), inside, channel] = plane.clip(signed(0), signed(top))
    return out
