"""Photos whose colour is no cast, however strong: one channel is lost, or they are toned prints. This can be traced."""

from typing import Any

import numpy as np

from greycard.core.arrays import Ramp
from greycard.types import Array

_PRESENT = Ramp(0.005, 0.012)
"""The weakest channel's linear mean over the strongest's. Tungsten light on a daylight setting leaves about 0.1."""
_PAST_RED, _PAST_ORANGE = Ramp(0.1, 0.16), Ramp(0.45, 0.6)
"""Green's linear mean over red's."""
_COLOURED = Ramp(0.0066, 0.0082)
"""In the root of linear light: the mean distance of red and blue from a curve of green. Compression leaves less."""
_MODELLED = Ramp(0.065, 0.09)
"""The mean distance of those levels from their mean, which a page or a wall does not reach."""
_GREEN = Ramp(1.0, 1.06)
"""Green's mean level over the higher of the others'. No toner is green, and many a night sky is."""
_TINY = 1e-9


def how_lost(mean_rgb: Array) -> Any:
    """From 0 when all three channels hold something, to 1 when one of them is gone, as in deep water."""
    return 1 - _PRESENT.at(mean_rgb.min() / mean_rgb.max())


def how_lamplit(rgb: Array) -> Any:
    """1 for the orange of a dim lamp on a daylight setting, with blue in its highlights alone. From 3 x N values."""
    green_over_red = rgb[1].sum() / np.maximum(rgb[0].sum(), _TINY)
    return (_PAST_RED.at(green_over_red) - _PAST_ORANGE.at(green_over_red)) * (1 - how_lost(rgb.max(1)))


def how_toned(sample: Array) -> Any:
    """1 for a sample with many tones and one colour for each, as a sepia print or a cyanotype has."""
    levels = np.sqrt(sample[:, ::2, ::2].reshape(3, -1))
    levels = np.concatenate([levels, levels[1:2] * levels[1:2]])
    means = levels @ (share := np.full(levels.shape[1], 1 / levels.shape[1], np.float32))
    # What is left once a parabola of green has been fitted, one of its terms after the other.
    unexplained = centred = levels - means[:, None]
    for term in (1, 3):
        products = unexplained @ unexplained[term]
        unexplained = unexplained - (products / (products[term] + 1e-3))[:, None] * unexplained[term]
    is_monochrome = (1 - _COLOURED.at(abs(unexplained[::2]).mean())) * _MODELLED.at(abs(centred[1]) @ share)
    return is_monochrome * (1 - _GREEN.at(means[1] / (means[::2].max() + _TINY)))
