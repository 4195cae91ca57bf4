"""The space in which one model serves every camera: sensor RGB divided by the sensor's response to daylight."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from greycard.colour.angles import from_chroma, to_chroma, unit
from greycard.colour.sensors import TYPICAL_DAYLIGHT
from greycard.colour.spaces import Encoding
from greycard.core.arrays import ramp
from greycard.core.image import Image
from greycard.core.light import FAINTEST, as_shot_or_zeros, within_gamut
from greycard.estimators.sampling import to_sensor_like
from greycard.types import Array

MATRIX_DOUBT = 0.25
"""How far a matrix's daylight is off, where 0 is measured from labels and 1 is the whole spread of real sensors."""
DAYLIGHT_Y = 0.02
"""Where outdoor lights lie across the locus, on average, when a matrix sets the common space."""
_LEAST_MIXED = 0.01
"""No channel is mixed down below this share of green, since zero would mean missing."""
_BARE_Y = -0.26
"""In chroma across the locus. A rough light that is greener is a bare sensor's."""
_BARE_TO_SCALED = 0.08
"""With so much less green, the data was certainly balanced."""
_MEASURED_SPREAD = (0.03, 0.008)
_SPREAD_OF_SENSORS = (0.09, 0.08)
_LABELS_SLOPE = 0.07
"""As `LOCUS_SLOPE`, before any matrix has mixed the channels."""
_AS_SHOT_REACH = 0.3
_AS_SHOT_DOUBT = 0.7
_CLUSTER_WIDTH = 0.12
_CLUSTER_TO_D55 = 0.03
_OUTDOORS = 0.15
_FEWEST_OUTDOORS = 5


class DaylightGuess(NamedTuple):
    """One guess at the camera's daylight, how doubtful it is, and its share among the guesses.

    With a colour matrix, `mix` then takes the sensor's colours to the average sensor's. Only `dense` uses it.
    """

    daylight: Array
    doubt: Any
    share: Any = 1.0
    blind: bool = False
    mix: Array | None = None

    def seen(self, sample: Array) -> Array:
        """A 3 x 64 x 64 sample in the common space."""
        seen: Array = sample / self.daylight.astype(np.float32)[:, None, None]
        if self.mix is not None:
            mixed = self.mix.astype(np.float32) @ seen.reshape(3, -1)
            seen = np.maximum(mixed.reshape(sample.shape), _LEAST_MIXED * sample[1])
        return seen

    def in_camera(self, lights: Array) -> Array:
        """Lights of the common space, at unit length in the camera's RGB."""
        unmixed = lights if self.mix is None else np.maximum(lights @ np.linalg.inv(self.mix).T, FAINTEST)
        return unit(unmixed * self.daylight)


def spread_of(doubt: float | Array) -> Array:
    """The standard deviation of daylight's chroma, along and across the locus, that a doubt stands for."""
    return np.asarray(np.add(_MEASURED_SPREAD, np.multiply.outer(doubt, _SPREAD_OF_SENSORS)))


def known_daylight(image: Image) -> DaylightGuess | None:
    camera = image.camera
    mix = camera.to_average_sensor if image.matrix_fits else None
    if camera.daylight is not None:
        return DaylightGuess(np.array(camera.daylight), camera.doubt, mix=mix)
    if image.matrix_fits and camera.matrix_daylight is not None:
        return DaylightGuess(camera.matrix_daylight, MATRIX_DOUBT, mix=mix)
    return None


def _scaled_share(sample: Array) -> Array:
    """The chance that the data was balanced already: a bare sensor's light is always far greener.

    The light is taken by shades of grey, which a lawn or a wall misleads less than it does the mean.
    """
    squares = (sample * sample).reshape(3, -1)
    rough_light = (squares * squares).sum(1) ** 0.25 + 1e-6
    return ramp(to_chroma(rough_light)[1], _BARE_Y, _BARE_Y + _BARE_TO_SCALED)


def daylight_guesses(image: Image, sample: Array) -> list[DaylightGuess]:
    """The camera's daylight if it is known; otherwise that of a bare sensor, and that of data already scaled."""
    if guess := known_daylight(image):
        return [guess]
    # The camera's own choice lies near its locus, which fixes daylight across the locus though not along it.
    balance, (typical_x, typical_y) = as_shot_or_zeros(image), to_chroma(TYPICAL_DAYLIGHT)
    x, y = to_chroma(np.where(balance.min() > 0, balance, 1))
    is_told = (balance.min() > 0) & (abs(y - typical_y) < _AS_SHOT_REACH)
    told = from_chroma(np.stack([typical_x, y + _LABELS_SLOPE * np.maximum(x - typical_x, 0) - DAYLIGHT_Y]))
    scaled = np.where(is_told, 0, _scaled_share(sample))
    daylight, doubt = np.where(is_told, told, TYPICAL_DAYLIGHT), np.where(is_told, _AS_SHOT_DOUBT, 1)
    return [DaylightGuess(daylight, doubt, 1 - scaled, True), DaylightGuess(np.ones(3), 1.0, scaled, True)]


def likeliest_daylight(image: Image, sample: Array) -> DaylightGuess:
    best, *others = daylight_guesses(image, sample)
    for other in others:
        is_likelier = other.share > best.share
        daylight, doubt = np.where(is_likelier, other.daylight, best.daylight), np.where(is_likelier, 1, best.doubt)
        best = best._replace(daylight=daylight, doubt=doubt)
    return best


@lru_cache(16)
def from_sensor_like(encoding: Encoding) -> Array:
    return np.linalg.inv(to_sensor_like(encoding))


def chroma_of(light: Array, encoding: Encoding | None) -> Array:
    """A light's chroma in the RGB that pictures are sampled in, where a change of light is a plain shift."""
    return to_chroma(light if encoding is None else within_gamut(to_sensor_like(encoding) @ light))


def light_at(chroma: Array, encoding: Encoding | None) -> Array:
    """The inverse of `chroma_of`."""
    light = from_chroma(chroma)
    return light if encoding is None else light @ from_sensor_like(encoding).T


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
        density = np.exp(-0.5 * ((marks[:, None] - along) / _CLUSTER_WIDTH) ** 2).sum(1)
        x = float(marks[density.argmax()]) + _CLUSTER_TO_D55
    outdoors = chroma[along < x + _OUTDOORS, 1]
    if len(outdoors) >= _FEWEST_OUTDOORS:
        return from_chroma([x, np.median(outdoors) - DAYLIGHT_Y])
    if matrix_daylight is not None:
        return matrix_daylight
    return from_chroma([x, np.median(chroma[:, 1] + _LABELS_SLOPE * np.maximum(along - x, 0)) - DAYLIGHT_Y])
