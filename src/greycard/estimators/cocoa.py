"""COCOA (Zini, Buzzelli, Bianco and Schettini, 2022): a small network fuses other methods' estimates."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from greycard.colour.angles import green_normalised, unit
from greycard.core.image import Image
from greycard.errors import ModelError
from greycard.estimators import baselines, grey_edge
from greycard.estimators.base import Estimator, Prediction, require_sensor_data
from greycard.estimators.common_space import known_daylight, likeliest_daylight
from greycard.estimators.graph import Network
from greycard.estimators.grey_edge import Cue, Planes
from greycard.estimators.model_file import Model
from greycard.estimators.own_function import OwnFunction, names_a_function
from greycard.estimators.sampling import sample
from greycard.types import Array

STILLS = ("cocoa", "cocoa-fast")
VIDEO = ("cocoa-video", "cocoa-video-fast", "cocoa-video-plus")
PLUS = "cocoa-video-plus"
WINDOW = 17
"""The longest burst in training. Longer sequences are read through a window of this many frames."""
_LEAST_OUTPUT = 1e-6
_WEAKEST_CHANNEL = 0.02
"""Of a light, against its green."""
_FAST = {"grey-edge-1": Cue(1, 1, 1), "general-grey-world": Cue(0, 1, 1)}


def default_inputs(method: str) -> list[str]:
    return [name for name in grey_edge.NAMED if not (method.endswith("-fast") and name == "shades-of-grey")]


def cue_of(method: str, name: str) -> Cue | None:
    """The grey-edge settings of an input, or None when it is some other estimator."""
    if name.startswith("grey-edge:"):
        return Cue.parse(name)
    return (grey_edge.NAMED | (_FAST if method.endswith("-fast") else {})).get(name)


@lru_cache(maxsize=8)
def _networks(model: Model) -> list[Network]:
    return model.networks()


def fuse(model: Model, estimates: Array, present: Array | None = None) -> Array:
    """N lights from N x frames x inputs x 3 estimates, in the space that the model was trained in."""
    # The graph reads a fixed number of frames: the last ones, after copies of the first if there are too few.
    window = np.arange(-model.settings["frames"], 0) + estimates.shape[1]
    arguments = {"estimates": green_normalised(estimates.take(window.clip(0), 1))}
    if model.method in VIDEO:
        present = np.ones(estimates.shape[:2], bool) if present is None else present
        arguments["present"] = present.take(window.clip(0), 1) & (window >= 0)
    lights = np.stack([network(**arguments)[0] for network in _networks(model)])
    return green_normalised(unit(lights + _LEAST_OUTPUT).mean(0))


class InputEstimators:
    """The estimators that a model fuses. Those of the grey-edge family run together and share their work."""

    def __init__(self, method: str, names: Sequence[str], load: Callable[[str], Estimator]) -> None:
        self.cues = {index: cue for index, name in enumerate(names) if (cue := cue_of(method, name))}
        self.others = {
            index: OwnFunction.named_by_a_model(name) if names_a_function(name) else load(name)
            for index, name in enumerate(names)
            if index not in self.cues
        }

    def measure(self, image: Image) -> Array | None:
        if (planes := Planes.of(image)) is None:
            return None
        lights = np.empty((len(self.cues) + len(self.others), 3))
        lights[list(self.cues)] = grey_edge.measure(planes, list(self.cues.values()))
        for index, estimator in self.others.items():
            if isinstance(estimator, baselines.Baseline):
                lights[index] = estimator.measure(planes)
            elif (prediction := estimator.predict(image)) is None:
                return None
            else:
                lights[index] = green_normalised(prediction.light)
        return lights


class Cocoa:
    has_posterior = False

    def __init__(self, model: Model, load: Callable[[str], Estimator], window: int = 0) -> None:
        self.name, self.model, self._load = model.method, model, load
        names = model.settings["inputs"]
        try:
            self.inputs = InputEstimators(self.name, names, load)
        except ModelError:
            if any(map(names_a_function, names)):
                raise
            raise ModelError(
                f"this model fuses {', '.join(names)}, which greycard cannot compute from pixels; "
                "give it a table of their estimates, or call greycard.fuse"
            ) from None
        self._recent: deque[Array] = deque(maxlen=window)
        self._guess: Array | None = None

    def daylight(self, image: Image) -> tuple[Array | None, bool]:
        if not self.model.settings["common_space"]:
            return np.ones(3), False
        if known := known_daylight(image):
            return known.daylight, False
        if not self._recent:  # A sequence keeps its first guess, so that its frames stay in one space.
            pixels = sample(image)
            guess = None if pixels is None else likeliest_daylight(image, pixels).daylight
            if not self._recent.maxlen:
                return guess, True
            self._guess = guess
        return self._guess, True

    def predict(self, image: Image) -> Prediction | None:
        require_sensor_data(self.name, image)
        daylight, blind = self.daylight(image)
        if (lights := self.inputs.measure(image)) is None or daylight is None:
            return None
        self._recent.append(lights)
        return Prediction(self.fused(np.array(self._recent or [lights]), daylight), blind=blind)

    def fused(self, burst: Array, daylight: Array, present: Array | None = None) -> Array:
        """The light, from frames x inputs x 3 estimates in the camera's RGB. This can be traced."""
        light: Array = np.maximum(fuse(self.model, (burst / daylight)[None], present)[0], _WEAKEST_CHANNEL) * daylight
        return light


class CocoaVideo(Cocoa):
    """On a single image, it sees a sequence of one frame."""

    def stream(self) -> Estimator:
        return Cocoa(self.model, self._load, self.model.settings["frames"])
