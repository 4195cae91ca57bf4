"""The balance that a camera would have made, redone on a photo that has been through its matrix and tone curve.

The camera scaled its sensor's channels. So the photo is taken back to rough sensor values, and those are scaled.
They are then mixed, the more the stronger the cast: a camera's matrix changes with the light, and a strong cast pushes
colours out of the photo's gamut, so that what is left of its weakest channel says too little.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from greycard.colour import curves
from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB, Encoding
from greycard.core.arrays import Ramp, ramp
from greycard.render.highlights import Compression
from greycard.types import Array

Rows = tuple[tuple[float, ...], ...]


class Fit(NamedTuple):
    """`sensor` takes flattened sRGB to the channels that are scaled. The ramps are in flattened values too.

    `mixing` has a matrix for each of the `STRETCHES`. Its rows sum to nothing, so a grey stays grey.
    """

    sensor: Rows
    mixing: tuple[Rows, ...]
    compression: Compression


STRETCHES = np.array([[0.0, -1.5], [0.0, 1.0], [1.0, 2.0]])
"""Where a cool, a warm and a very warm cast each begin and end, in the log of blue's gain over red's."""

FITTED = Fit(
    sensor=((0.466, 0.452, 0.082), (0.091, 0.77, 0.139), (0.015, 0.208, 0.777)),
    mixing=(
        ((-0.134, 0.176, -0.042), (0.083, -0.097, 0.014), (0.055, -0.088, 0.033)),
        ((-0.035, -0.029, 0.064), (-0.062, 0.04, 0.022), (-0.036, 0.013, 0.023)),
        ((-0.241, 0.134, 0.107), (-0.128, -0.025, 0.153), (-0.209, -0.18, 0.389)),
    ),
    compression=Compression(rising=Ramp(0.192, 1.0), falling=Ramp(0.55, 0.9)),
)
"""As `scripts/fit_correction.py` prints them."""

SHOULDER = Ramp(0.85, 0.965)
"""From 234 to 250 of 255 in sRGB."""
_FLAT_GAMMA = 2.0
_LEAST_GAMMA = 2.15
_TABLE_STEPS = 4096
_FAINTEST = 1e-3


@lru_cache(32)
def flattened(curve: curves.Curve) -> tuple[curves.Curve, float]:
    """A curve that decodes to a power of `curve`'s light, a little below 1, and that power.

    It undoes the contrast that a camera adds, and gives less weight to a channel that is clipped at black. For the
    usual gammas it is a plain square, which is quick to apply and to undo.
    """
    if isinstance(curve, curves.Power) and curve.gamma >= _LEAST_GAMMA and curve.offset >= 0:
        at_knee = ((curve.knee + curve.offset) / (1 + curve.offset)) ** _FLAT_GAMMA
        slope = curve.knee / at_knee if curve.knee else 1.0
        return curves.Power(_FLAT_GAMMA, curve.offset, slope, curve.knee), _FLAT_GAMMA / curve.gamma
    power = _FLAT_GAMMA / curves.SRGB.gamma
    light = curve.decode(np.linspace(0, 1, _TABLE_STEPS + 1)).clip(0)
    return curves.Table(tuple((light**power).tolist())), power


@lru_cache(32)
def sensor_matrices(encoding: Encoding) -> tuple[Array, Array]:
    """From this encoding's flattened values to the sensor's, and back."""
    to_sensor = white_preserving(np.array(FITTED.sensor) @ SRGB.from_xyz @ encoding.to_xyz)
    return to_sensor, np.linalg.inv(to_sensor)


def balancing_matrix(encoding: Encoding, light: Array, target: Array, strength: float) -> Array:
    """For flattened values: it takes `light`, at any level, `strength` of the way to `target` at equal luminance."""
    power, luminance = flattened(encoding.curve)[1], encoding.to_xyz[1]
    to_sensor, from_sensor = sensor_matrices(encoding)
    flat = np.maximum(np.stack([light / light[1], target]), 0) ** power
    seen, wanted = np.maximum(flat @ to_sensor.T, _FAINTEST)
    gains = (wanted / seen) ** strength
    reached = ramp(np.log(gains[2] / gains[0]), *STRETCHES.T)
    mixing = np.eye(3) + (reached @ np.reshape(FITTED.mixing, (-1, 9))).reshape(3, 3)
    matrix = from_sensor * (gains * seen) @ (mixing / seen) @ to_sensor
    before, after = np.maximum(np.stack([flat[0], matrix @ flat[0]]), 0) ** (1 / power) @ luminance
    at_equal_luminance: Array = matrix * (before / after) ** power
    return at_equal_luminance
