"""Keeping highlights white, where a matrix alone would colour them.

Each function takes colours `before` and `after` the matrix, as ... x 3 x N, so that each channel lies in a row. None
moves a colour that the matrix left alone.
"""

import numpy as np

from greycard.core.arrays import Ramp
from greycard.types import Array


def _channels(colours: Array) -> tuple[Array, Array, Array]:
    return colours[..., :1, :], colours[..., 1:2, :], colours[..., 2:, :]


def _lowest(colours: Array) -> Array:
    red, green, blue = _channels(colours)
    lowest: Array = np.minimum(np.minimum(red, green), blue)
    return lowest


def _highest(colours: Array) -> Array:
    red, green, blue = _channels(colours)
    highest: Array = np.maximum(np.maximum(red, green), blue)
    return highest


def reconstruct_clipped(before: Array, after: Array, shoulder: Ramp) -> Array:
    """Without a tone curve. A clipped channel was at least as bright as it reads, so it stays above the middle one.

    That keeps a warm highlight from turning cyan. Where all three are clipped the pixel stays as it was, white.
    """
    clipped, (red, green, blue) = shoulder.at(before), _channels(after)
    middle = np.maximum(np.minimum(red, green), np.minimum(np.maximum(red, green), blue))
    raised = after + clipped * np.maximum(np.minimum(middle, before) - after, 0)
    reconstructed: Array = raised + _lowest(clipped) * (before - raised)
    return reconstructed


def keep_white(before: Array, after: Array, shoulder: Ramp) -> Array:
    """A pixel that was all but white keeps its colour. Its channels rise together, so no gradient turns back."""
    rise, lowest = after - before, _lowest(before)
    lift = np.minimum(np.maximum(_highest(rise), 0), 1 - lowest)
    kept: Array = after + shoulder.at(lowest) * (lift - rise)
    return kept
