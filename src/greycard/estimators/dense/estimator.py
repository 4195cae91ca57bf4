"""`dense` as an estimator: the ensemble's posterior, in the image's own RGB."""

from functools import cached_property, lru_cache

import numpy as np

from greycard.colour.angles import unit
from greycard.colour.spaces import Encoding
from greycard.errors import EncodingError
from greycard.estimators.base import Belief, require_sensor_data
from greycard.estimators.common_space import DAYLIGHT_Y, Frame, frames, spread_of
from greycard.estimators.dense import network
from greycard.estimators.dense.engine import Engine
from greycard.estimators.dense.grid import grid
from greycard.estimators.model_file import Model
from greycard.estimators.ops import NUMPY, Ops, Tensor
from greycard.estimators.sampling import SIDE, sample, to_sensor_like
from greycard.image import Image
from greycard.light import FAINTEST
from greycard.posterior import Posterior
from greycard.types import Array

SENSOR, RENDERED = "dense", "dense-rendered"
BLUEST = {SENSOR: -0.75, RENDERED: -1.25}
"""The candidates reach from deep shade to candlelight; for photos, as far to either side of neutral."""


@lru_cache(32)
def too_magenta(doubt: float) -> Array:
    """Real lights are never far to the magenta side of the locus, so training leaves the scores there to chance."""
    x, y = grid(BLUEST[SENSOR]).chroma.T
    deviations = np.maximum(y - DAYLIGHT_Y + 0.1 * np.maximum(x, 0), 0) / np.hypot(0.04, spread_of(doubt)[1])
    return np.asarray(np.maximum(deviations**2 - 2.5**2, 0), np.float32)


def grey_if_flat(ops: Ops, pixels: Tensor) -> Tensor:
    """A photo of one colour says nothing of the light, however vivid it is, so it is shown to the network as grey."""
    values = pixels.reshape(3, -1)
    usable = ops.to_float(values[1] > 0)
    mean = (values @ usable / usable.sum(0))[:, None]
    flat = ops.to_float((abs(values - mean) @ usable).sum(0) < 0.002 * values.sum(1).sum(0))
    return (values + flat * (usable - values)).reshape(3, SIDE, SIDE)


@lru_cache(16)
def in_picture(encoding: Encoding) -> tuple[Array, Array]:
    """The matrix that takes a row of the rendered model's RGB to a picture's, and the candidates there."""
    matrix = np.linalg.inv(to_sensor_like(encoding)).T
    return matrix, unit(np.maximum(grid(BLUEST[RENDERED]).lights @ matrix, FAINTEST))


class Dense:
    has_posterior = True

    def __init__(self, model: Model) -> None:
        self.name, self.model, self.grid = model.method, model, grid(BLUEST[model.method])
        self.cameras: list[str] = model.settings["cameras"]
        self.softness, self.widening = model.settings["softness"], model.settings["widening"]
        shapes, count = network.shapes(len(self.cameras)), model.settings["members"]
        model.check_shapes({f"{member}.{name}": shape for member in range(count) for name, shape in shapes.items()})
        self.members = [
            network.expanded(NUMPY, {name: model.weights[f"{member}.{name}"] for name in shapes}, self.grid)
            for member in range(count)
        ]

    @cached_property
    def _compiled(self) -> Engine:
        from greycard.estimators.dense.compiled import CompiledEngine

        return CompiledEngine(self.members)

    def engine(self, *, compiled: bool) -> Engine:
        return self._compiled if compiled else Engine(NUMPY, self.members)

    def known(self, doubt: float, space: str | None = None) -> Array:
        return np.array([[1, doubt, *(camera == space for camera in self.cameras)]], np.float32)

    def own_frame(self, image: Image) -> Frame | None:
        """The daylight of a camera that this model was trained for, unless the user has adapted it since."""
        if image.space not in self.cameras or image.camera.daylight is not None:
            return None
        return Frame(np.array(self.model.settings["daylights"][self.cameras.index(image.space)]), 0.0)

    def in_common_space(self, pixels: Array, known: Array, *, compiled: bool = False) -> Array:
        penalty = too_magenta(float(known[0, 1])) if self.name == SENSOR else 0.0
        mass = self.engine(compiled=compiled).posterior(np.asarray(pixels, np.float32), known, penalty)
        return np.asarray(mass, np.float64)

    def believe(self, image: Image) -> Belief | None:
        return self.believe_sample(image, sample(image))

    def believe_sample(self, image: Image, pixels: Array | None) -> Belief | None:
        if self.name == SENSOR:
            require_sensor_data(self.name, image)
        elif image.encoding is None:
            raise EncodingError(
                f"{self.name} is a model of rendered pictures, and this is sensor data; use the method auto"
            )
        if pixels is None:
            return None
        compiled = not image.from_file
        centre = self.engine(compiled=compiled).centre
        if image.encoding is not None:
            mass = self.in_common_space(grey_if_flat(NUMPY, pixels), self.known(0), compiled=compiled)
            to_picture, lights = in_picture(image.encoding)
            light = centre(self.grid.lights, mass, self.softness) @ to_picture
            return Belief(np.maximum(light, FAINTEST), Posterior(lights, mass), widening=self.widening)
        own = self.own_frame(image)
        guesses, masses = [own] if own else frames(image, pixels), []
        for frame in guesses:
            known = self.known(frame.doubt, image.space if own else None)
            masses.append(frame.share * self.in_common_space(frame.seen(NUMPY, pixels), known, compiled=compiled))
        lights = np.concatenate([frame.in_camera(self.grid.lights) for frame in guesses])
        mass = np.concatenate(masses)
        return Belief(centre(lights, mass, self.softness), Posterior(lights, mass), guesses[0].blind, self.widening)
