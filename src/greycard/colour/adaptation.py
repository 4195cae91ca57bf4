"""Chromatic adaptation: von Kries scaling in the Bradford cone space (Lam, 1985)."""

import numpy as np

from greycard.types import Array

BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_FROM_CONES = np.linalg.inv(BRADFORD)


def adaptation(source: Array, target: Array, strength: float = 1.0) -> Array:
    """The XYZ matrix that takes the white `source` to `target`, or `strength` of the way there, at equal luminance."""
    source = source / source[1]
    gains = (BRADFORD @ target / np.maximum(BRADFORD @ source, 1e-3)) ** strength
    matrix = _FROM_CONES @ (gains[:, None] * BRADFORD)
    at_equal_luminance: Array = matrix / (matrix @ source)[1]
    return at_equal_luminance
