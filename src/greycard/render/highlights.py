"""Keeping highlights white, where a matrix alone would colour them.

Each function takes colours `before` and `after` the matrix, as ... x 3 x N, so that each channel lies in a row. None
moves a colour that the matrix left alone.
"""

from typing import NamedTuple

import numpy as np

from greycard.core.arrays import Ramp
from greycard.types import Array


class Compression(NamedTuple):
    """Where a tone curve has pressed colours towards white, so that they hold less of the cast than midtones do."""

    rising: Ramp
    falling: Ramp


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


def limit_rise(before: Array, after: Array, rising: Ramp) -> Array:
    """In a bright pixel, red or blue rises less once it has passed green. A lamplit wall would turn blue."""
    green = after[..., 1:2, :]
    limited: Array = after - rising.at(green) * np.maximum(after - np.maximum(green, before), 0)
    return limited


def limit_fall(before: Array, after: Array, falling: Ramp) -> Array:
    """A bright red or blue does not fall further behind green than it was. Yellow would turn mint."""
    behind = np.maximum(before[..., 1:2, :] - before, 0)
    limited: Array = after + falling.at(before) * np.maximum(after[..., 1:2, :] - behind - after, 0)
    return limited


def keep_white(before: Array, after: Array, shoulder: Ramp) -> Array:
    """A pixel that was all but white keeps its colour. Its channels rise together, so no gradient turns back."""
    rise, lowest = after - before, _lowest(before)
    lift = np.minimum(_highest(rise), 1 - lowest)
    kept: Array = after + shoulder.at(lowest) * (lift - rise)
    return kept
