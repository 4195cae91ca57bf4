"""The space in which one model serves every camera: sensor RGB divided by the sensor's response to daylight."""

from typing import NamedTuple

import numpy as np

from greycard.colour.angles import CHROMA_AXES, from_chroma, to_chroma, unit
from greycard.colour.sensors import TYPICAL_DAYLIGHT
from greycard.estimators.ops import NUMPY, Ops, Tensor
from greycard.estimators.sampling import SIDE
from greycard.image import Image
from greycard.light import FAINTEST
from greycard.types import Array

MATRIX_DOUBT = 0.25
"""How far a matrix's daylight is off, where 0 is measured from labels and 1 is the whole spread of real sensors."""
DAYLIGHT_Y = 0.02
"""Where outdoor lights lie across the locus, on average, when a matrix sets the common space."""


class Frame(NamedTuple):
    """One guess at the camera's daylight, how doubtful it is, and its share among the guesses.

    With a colour matrix, `mix` then takes the sensor's colours to the average sensor's. Only `dense` uses it.
    """

    daylight: Array
    doubt: float
    share: float = 1.0
    blind: bool = False
    mix: Array | None = None

    def seen(self, ops: Ops, sample: Tensor) -> Tensor:
        """A sample in the common space. No usable pixel is mixed down to zero, which would mean missing."""
        if self.mix is None:
            return sample * ops.constant(1 / self.daylight)[:, None, None]
        planes = sample.reshape(3, -1)
        floor = 0.01 * planes[1]
        return (ops.relu(ops.constant(self.mix / self.daylight) @ planes - floor) + floor).reshape(3, SIDE, SIDE)

    def in_camera(self, lights: Array) -> Array:
        """Lights of the common space, at unit length in the camera's RGB."""
        unmixed = lights if self.mix is None else np.maximum(lights @ np.linalg.inv(self.mix).T, FAINTEST)
        return unit(unmixed * self.daylight)


def spread_of(doubt: float | Array) -> Array:
    """The standard deviation of daylight's chroma, along and across the locus, that a doubt stands for."""
    return np.asarray(np.array([0.03, 0.008]) + np.multiply.outer(doubt, [0.09, 0.08]))


def known_frame(image: Image) -> Frame | None:
    camera = image.camera
    mix = camera.to_average_sensor if image.matrix_fits else None
    if camera.daylight is not None:
        return Frame(np.array(camera.daylight), camera.doubt, mix=mix)
    if image.matrix_fits and camera.matrix_daylight is not None:
        return Frame(camera.matrix_daylight, MATRIX_DOUBT, mix=mix)
    return None


def scaled_share(ops: Ops, light: Tensor) -> Tensor:
    """The chance that the data was balanced already, from a rough light: a bare sensor's is always far greener."""
    y = (ops.log(light) * ops.constant(CHROMA_AXES[1])).sum(0)
    return ops.clip((y + 0.26) / 0.08, 0, 1)


def rough_light(ops: Ops, sample: Tensor) -> Tensor:
    """Shades of grey, which a lawn or a wall misleads less than it does the mean."""
    squares = (sample * sample).reshape(3, -1)
    return ops.sqrt(ops.sqrt((squares * squares).sum(1))) + 1e-6


def frames(image: Image, sample: Array) -> list[Frame]:
    """The camera's daylight if it is known; otherwise that of a typical sensor, of scaled data, or both."""
    if frame := known_frame(image):
        return [frame]
    share = float(scaled_share(NUMPY, rough_light(NUMPY, sample)))
    if image.as_shot is not None and abs(to_chroma(image.as_shot)[1] - to_chroma(TYPICAL_DAYLIGHT)[1]) < 0.3:
        # The camera's own choice lies near its locus, which fixes daylight across the locus though not along it.
        x, y = to_chroma(image.as_shot) - (to_chroma(TYPICAL_DAYLIGHT)[0], 0)
        return [
            Frame(from_chroma([to_chroma(TYPICAL_DAYLIGHT)[0], y + 0.07 * max(x, 0) - DAYLIGHT_Y]), 0.7, blind=True)
        ]
    guesses = [Frame(TYPICAL_DAYLIGHT, 1.0, 1 - share, True), Frame(np.ones(3), 1.0, share, True)]
    return sorted((frame for frame in guesses if frame.share > 0), key=lambda frame: -frame.share)


def daylight_of_labels(lights: Array, matrix_daylight: Array | None = None) -> Array:
    """A camera's daylight, from its labelled lights.

    Along the locus the matrix is the better guide, since weather moves the labels. Without one, daylight is the
    densest cluster on the blue side of the labels. Across the locus the labels near it decide.
    """
    chroma = to_chroma(lights)
    along = chroma[:, 0]
    if matrix_daylight is not None:
        x = float(to_chroma(matrix_daylight)[0])
    else:
        marks = np.quantile(along, np.linspace(0, 0.5, 51))
        x = float(marks[np.exp(-0.5 * ((marks[:, None] - along) / 0.12) ** 2).sum(1).argmax()]) + 0.03
    outdoors = chroma[along < x + 0.15, 1]
    if len(outdoors) >= 5:
        return from_chroma([x, np.median(outdoors) - DAYLIGHT_Y])
    if matrix_daylight is not None:
        return matrix_daylight
    return from_chroma([x, np.median(chroma[:, 1] + 0.07 * np.maximum(along - x, 0)) - DAYLIGHT_Y])
