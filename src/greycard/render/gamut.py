"""Bringing a sensor's most saturated colours into sRGB, so that what they light keeps its shading."""

import numpy as np

from greycard.colour.spaces import SRGB
from greycard.types import Array

LUMINANCE = SRGB.to_xyz[1].astype(np.float32)
DEEP_BLUE = 0.2
"""The luminance, as a share of its blue, below which a colour is paled. A ColorChecker's blue is just above it."""
PALING = (0.35, 0.7)
"""The red and the green that are added for each unit of luminance that is lacking. Equal parts would look purple."""
SPILL = 0.25
"""The share of a channel's excess over white that goes to the others."""


def compressed(linear: Array, white: float = 1.0) -> Array:
    """3 x N linear sRGB, changed in place. Clipping alone would make all that a stage lamp lights one flat colour.

    Deep blue has too little luminance to show shading, so it is paled. A colour that is too bright tends to white.
    """
    np.maximum(linear, 0, out=linear)
    lacking = np.maximum(DEEP_BLUE * linear[2] - LUMINANCE @ linear, 0)
    linear += SPILL * np.maximum(linear.max(0) - white, 0)
    for channel, paling in enumerate(PALING):
        linear[channel] += paling * lacking
    return linear
