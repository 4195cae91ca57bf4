"""What real sensors have in common."""

import numpy as np

from greycard.types import Array

AVERAGE_SENSOR = np.array([[1.6558, -0.4101, -0.1891], [-0.5158, 1.2817, 0.2298], [-0.1685, 0.2873, 0.9484]])
"""XYZ to the mean of twelve camera matrices, each scaled so that D55 is (1, 1, 1)."""

TYPICAL_DAYLIGHT = np.array([0.46, 1.0, 0.66])
"""The middle of real sensors' responses to D55."""


LOCUS_SLOPE = 0.1
"""How far the locus of usual lights falls towards green for each unit of log chroma on the warm side of daylight."""


def off_locus(chroma: Array) -> Array:
    """How far lights lie to the magenta side of the locus, from their chroma relative to daylight."""
    distance: Array = chroma[..., 1] + LOCUS_SLOPE * np.maximum(chroma[..., 0], 0)
    return distance


def white_preserving(matrix: Array) -> Array:
    """Scale the rows so that (1, 1, 1) stays (1, 1, 1)."""
    return np.asarray(matrix / matrix.sum(1, keepdims=True))
