"""Photos whose colour is no cast, however strong: one channel is lost, or they are toned prints. This can be traced."""

from typing import Any

import numpy as np

from greycard.core.arrays import Ramp
from greycard.types import Array

_PRESENT = Ramp(0.005, 0.012)
"""The weakest channel's linear mean over the strongest's. Tungsten light on a daylight setting leaves about 0.1."""
_COLOURED = Ramp(0.0066, 0.0082)
"""In the root of linear light: the mean distance of red and blue from a curve of green. Compression leaves less."""
_MODELLED = Ramp(0.065, 0.09)
"""The mean distance of those levels from their mean, which a page or a wall does not reach."""
_GREEN = Ramp(1.0, 1.06)
"""Green's mean level over the higher of the others'. No toner is green, and many a night sky is."""


def how_lost(mean_rgb: Array) -> Any:
    """From 0 when all three channels hold something, to 1 when one of them is gone, as in deep water."""
    return 1 - _PRESENT.at(mean_rgb.min() / mean_rgb.max())


def how_toned(sample: Array) -> Any:
    """1 for a sample with many tones and one colour for each, as a sepia print or a cyanotype has."""
    levels = np.sqrt(sample[:, ::2, ::2].reshape(3, -1))
    green, others = levels[1], levels[::2]
    terms = np.stack([0 * green + 1, green, green * green])
    gram = terms @ terms.T + 1e-3 * np.eye(3)
    curves = np.stack([np.linalg.solve(gram, terms @ channel) for channel in others]) @ terms
    is_monochrome = (1 - _COLOURED.at(abs(others - curves).mean())) * _MODELLED.at(abs(green - green.mean()).mean())
    return is_monochrome * (1 - _GREEN.at(green.mean() / (others.mean(1).max() + 1e-9)))
