"""Showing PQ, HLG and log pictures on an ordinary screen."""

import numpy as np

from greycard.colour import curves
from greycard.colour.log_curves import Log
from greycard.colour.spaces import SRGB, Encoding
from greycard.core.arrays import strips
from greycard.types import Array

REFERENCE_WHITE: dict[curves.Curve, float] = {curves.HLG: 0.265, curves.PQ: 0.0203}
"""Where ITU-R BT.2408 puts a white card, in each curve's linear light."""
HLG_SYSTEM_GAMMA = 1.2
"""From scene light to a display of 1000 cd/m²."""
KNEE = 0.75
"""Light below this share of reference white is left alone. Reference white then comes out at 240 of 255."""


def is_hdr(encoding: Encoding) -> bool:
    return encoding.curve in REFERENCE_WHITE


def _rolled_off(linear: Array) -> Array:
    """All the light above the knee, pressed into what is left below 1. One factor to a pixel keeps its hue."""
    peak = np.maximum(linear.max(-1, keepdims=True), KNEE)
    excess = (peak - KNEE) / (1 - KNEE)
    return np.asarray(linear * (KNEE + (1 - KNEE) * excess / (1 + excess)) / peak)


def to_srgb(signal: Array, encoding: Encoding) -> Array:
    """A signal from 0 to 1 in any encoding, as an sRGB signal."""
    curve = encoding.curve
    white = curve.diffuse_white if isinstance(curve, Log) else REFERENCE_WHITE.get(curve, 1)
    linear = curve.decode(signal) / white
    if encoding.curve == curves.HLG:
        luminance = np.maximum(linear @ encoding.to_xyz[1], 0)
        linear = linear * luminance[..., None] ** (HLG_SYSTEM_GAMMA - 1)
    linear = np.maximum(linear @ (SRGB.from_xyz @ encoding.to_xyz).T, 0)
    return SRGB.curve.encode(_rolled_off(linear) if white < 1 else np.minimum(linear, 1))


def tone_mapped(pixels: Array, encoding: Encoding) -> Array:
    """HDR pixels as sRGB pixels of the same type. Alpha passes through."""
    is_float = pixels.dtype.kind == "f"
    top = 1 if is_float else np.iinfo(pixels.dtype).max
    out = pixels.copy()
    for rows in strips(out):
        strip = out[rows, :, :3]
        levels = to_srgb(strip / np.float32(top), encoding) * top
        strip[...] = levels if is_float else levels.round()
    return out
