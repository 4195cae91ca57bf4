"""What real sensors have in common."""

import numpy as np

from greycard.types import Array

AVERAGE_SENSOR = np.array([[1.6558, -0.4101, -0.1891], [-0.5158, 1.2817, 0.2298], [-0.1685, 0.2873, 0.9484]])
"""XYZ to the mean of twelve camera matrices, each scaled so that D55 is (1, 1, 1)."""

TYPICAL_DAYLIGHT = np.array([0.46, 1.0, 0.66])
"""The middle of real sensors' responses to D55."""


def white_preserving(matrix: Array) -> Array:
    """Scale the rows so that (1, 1, 1) stays (1, 1, 1)."""
    return np.asarray(matrix / matrix.sum(1, keepdims=True))
