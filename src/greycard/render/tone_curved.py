"""The balance that a camera would have made, redone on a photo that has been through its matrix and tone curve.

The camera scaled its sensor's channels. So the photo is taken back to rough sensor values, and those are scaled. What
that leaves wrong is learned: a camera's matrix changes with the light, its curve presses the cast out of highlights
and deepens it in shadows, and a strong cast pushes colours out of the photo's gamut.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from greycard.colour import curves
from greycard.colour.angles import CHROMA_AXES
from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB, Encoding
from greycard.core.arrays import Ramp
from greycard.types import Array

WEIGHTS = Path(__file__).parents[1] / "weights" / "correction.safetensors"
BENDS = 4
"""Each costs time in the loops, and more gain little."""
STRONGEST_CAST = np.array([1.8, 0.45])
"""The chroma, along and across the locus, up to which the perceptron is taught. It sees no more of any cast."""
HALF_SHAPED = 0.3
"""The size of chroma at which the learned parts have half their effect. They have none under a white light."""
MIDDLE = 0.3
"""The flattened level about which the bends' limits are learned."""
SHOULDER = Ramp(0.85, 0.965)
"""From 234 to 250 of 255 in sRGB."""
_FLAT_GAMMA = 2.0
_LEAST_GAMMA = 2.15
_TABLE_STEPS = 4096
_FAINTEST = 1e-3


class Learned(NamedTuple):
    """`sensor` takes flattened sRGB to the channels that are scaled. The rest is a perceptron of the cast's chroma.

    It answers with rows of nine numbers, one for each of the `Bends`: the side in chroma, the limit, its offset and
    the push. Its last six numbers say how much of a colour's chroma is mixed into each channel.
    """

    sensor: Array
    hidden: Array
    hidden_bias: Array
    answer: Array
    answer_bias: Array


class Bends(NamedTuple):
    """Each pushes the colours on one side of the light's own, the more the further they are from it, up to a limit.

    So a grey under that light is never pushed. The limit varies with the colour: a highlight may lose an excess of
    blue that a shadow keeps. Each part has a row for each bend.
    """

    sides: Array
    limits: Array
    offsets: Array
    pushes: Array

    def of_rows(self, colours: Array) -> Array:
        """What is added to ... x 3 x N flattened colours, beside the matrix."""
        sides, limits, offsets, pushes = (part.astype(colours.dtype) for part in self)
        added: Array = pushes.T @ np.maximum(np.minimum(sides @ colours, limits @ colours + offsets), 0)
        return added


@cache
def learned() -> Learned:
    return Learned(**{name: part.astype(np.float64) for name, part in safetensors.numpy.load_file(WEIGHTS).items()})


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
    to_sensor = white_preserving(learned().sensor @ SRGB.from_xyz @ encoding.to_xyz)
    return to_sensor, np.linalg.inv(to_sensor)


def _shaping(cast: Array) -> tuple[Array, Bends]:
    """The 3 x 3 mixing and the bends for this chroma. They work on sensor values over those of the light."""
    _, hidden, hidden_bias, answer, answer_bias = learned()
    numbers = answer @ np.maximum(hidden @ cast.clip(-STRONGEST_CAST, STRONGEST_CAST) + hidden_bias, 0) + answer_bias
    size = np.sqrt(cast @ cast)
    share, rows = size / (size + HALF_SHAPED), numbers[:-6].reshape(BENDS, 9)
    mixing = np.eye(3) + share * numbers[-6:].reshape(3, 2) @ CHROMA_AXES
    limits, offsets = share * rows[:, 2:5], share * rows[:, 5:6]
    return mixing, Bends(
        rows[:, :2] @ CHROMA_AXES, limits, offsets - MIDDLE * limits.sum(1, keepdims=True), rows[:, 6:]
    )


def balancing(encoding: Encoding, light: Array, target: Array, strength: float) -> tuple[Array, Bends]:
    """For flattened values: they take `light`, at any level, `strength` of the way to `target` at equal luminance."""
    power, luminance = flattened(encoding.curve)[1], encoding.to_xyz[1]
    to_sensor, from_sensor = sensor_matrices(encoding)
    flat = np.maximum(np.stack([light / (light @ luminance), target]), 0) ** power
    seen, wanted = np.maximum(flat @ to_sensor.T, _FAINTEST)
    gains = (wanted / seen) ** strength
    mixing, bends = _shaping(-CHROMA_AXES @ np.log(gains))
    inwards, outwards = to_sensor / seen[:, None], from_sensor * (gains * seen)
    before, after = np.maximum(np.stack([flat[0], outwards @ (inwards @ flat[0])]), 0) ** (1 / power) @ luminance
    outwards = outwards * (before / after) ** power
    return outwards @ mixing @ inwards, bends._replace(sides=bends.sides @ inwards, pushes=bends.pushes @ outwards.T)
