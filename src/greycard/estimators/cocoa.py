"""COCOA (Zini, Buzzelli, Bianco and Schettini, 2022): a small network fuses other methods' estimates.

Every weight has a leading axis of ensemble members, which lets many folds and seeds train as one.
"""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from greycard.colour.angles import CHROMA_AXES, green_normalised, unit
from greycard.errors import ModelError
from greycard.estimators import grey_edge
from greycard.estimators.base import Belief, Estimator, require_sensor_data
from greycard.estimators.common_space import frames, known_frame
from greycard.estimators.grey_edge import Cue, Planes
from greycard.estimators.model_file import Model, layer_shapes
from greycard.estimators.ops import NUMPY, Ops, Tensor, Weights
from greycard.estimators.sampling import sample
from greycard.image import Image
from greycard.types import Array

STILLS = ("cocoa", "cocoa-fast")
VIDEO = ("cocoa-video", "cocoa-video-fast", "cocoa-video-plus")
PLUS = "cocoa-video-plus"
WINDOW = 17
"""The longest burst in training. Longer sequences are read through a window of this many frames."""
_FAST = {"grey-edge-1": Cue(1, 1, 1), "general-grey-world": Cue(0, 1, 1)}


def default_inputs(method: str) -> list[str]:
    return [name for name in grey_edge.NAMED if not (method.endswith("-fast") and name == "shades-of-grey")]


def cue_of(method: str, name: str) -> Cue | None:
    """The grey-edge settings of an input, or None when it is some other estimator."""
    if name.startswith("grey-edge:"):
        return Cue.parse(name)
    return (grey_edge.NAMED | (_FAST if method.endswith("-fast") else {})).get(name)


def shapes(method: str, inputs: int, members: int) -> dict[str, tuple[int, ...]]:
    if method == PLUS:
        layers = {
            "first": (4 * inputs + 5, 128),
            "second": (128, 64),
            "vote": (64, 3),
            "pool": (128, 64),
            "out": (64, 2),
        }
        return layer_shapes(layers, members)
    layers = {"first": (3 * inputs, 256), "second": (256, 128), "third": (128, 64), "out": (64, 3)}
    if method in VIDEO:
        layers |= {"gates": (64, 256), "recurrent": (64, 256), "head": (64, 64)}
    return layer_shapes(layers, members)


def trunk(ops: Ops, weights: Weights, x: Tensor) -> Tensor:
    for layer in ("first", "second", "third"):
        x = ops.relu(ops.linear(x, weights, layer))
    return x


def image_head(ops: Ops, weights: Weights, features: Tensor) -> Tensor:
    return ops.sigmoid(ops.linear(features, weights, "out"))


def lstm(ops: Ops, weights: Weights, gates: Sequence[Tensor], present: Sequence[Tensor], size: int) -> Tensor:
    """The last hidden state, from a zero one. Padding comes first, so keeping the cell at zero skips it."""
    hidden: Tensor = None
    cell: Tensor = None
    for z, real in zip(gates, present, strict=True):
        z = z + weights["recurrent.b"] if hidden is None else z + ops.linear(hidden, weights, "recurrent")
        opened = ops.sigmoid(z[:, :, : 3 * size])
        new = opened[:, :, :size] * ops.tanh(z[:, :, 3 * size :]) * real
        cell = new if hidden is None else opened[:, :, size : 2 * size] * cell + new
        hidden = opened[:, :, 2 * size :] * ops.tanh(cell)
    return hidden


def _plus(ops: Ops, weights: Weights, x: Tensor, present: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Each frame casts a weighted vote in log-chroma, and features pooled over the burst adjust the result.

    A frame is described by its inputs' offsets from their own mean and from the burst's, which no light changes,
    and by its place in the burst.
    """
    members, batch, length, inputs = shape
    axes = ops.constant(CHROMA_AXES)
    chroma = ops.log(x).reshape(members, batch, length, inputs, 3) @ ops.permute(axes, 1, 0)
    real = present.reshape(members, batch, length, 1)
    share = real / real.sum(2)[:, :, None]
    ages = ops.constant(np.arange(length)[::-1, None]) * real
    when = [ages / 4 - 1, 3 * ages / real.sum(2)[:, :, None] - 1.5, ops.exp(0 - ages)]
    own = chroma.mean(3)
    centre = (own * share).sum(2)[:, :, None]
    offsets = ops.concat([chroma - own[:, :, :, None], chroma - centre[:, :, :, None]], 4) * ops.constant(
        np.array([6, 14, 3, 7])
    )
    features = ops.concat(
        [offsets.reshape(members, batch, length, 4 * inputs), own * ops.constant(np.array([2, 8])), *when], 3
    )
    hidden = ops.relu(ops.linear(features.reshape(members, batch * length, -1), weights, "first"))
    hidden = ops.relu(ops.linear(hidden, weights, "second"))
    votes = ops.linear(hidden, weights, "vote").reshape(members, batch, length, 3)
    trust = ops.exp(3 * ops.tanh(votes[:, :, :, 2:])) * real
    trust = trust / trust.sum(2)[:, :, None]
    hidden = hidden.reshape(members, batch, length, -1)
    pooled = ops.concat([(hidden * trust).sum(2), ops.amax(hidden * real, 2)], 2)
    adjustment = ops.linear(ops.relu(ops.linear(pooled, weights, "pool")), weights, "out")
    return ops.exp((((own + 0.2 * votes[:, :, :, :2]) * trust).sum(2) + 0.2 * adjustment) @ axes)


def forward(ops: Ops, method: str, weights: Weights, x: Tensor, present: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Members x batch x 3 lights from green-normalised estimates. `shape` is members, batch, frames and inputs."""
    members, batch, length, inputs = shape
    if method == PLUS:
        return _plus(ops, weights, x, present, shape)
    features = trunk(ops, weights, x.reshape(members, batch * length, 3 * inputs))
    if method in STILLS:
        return image_head(ops, weights, features)
    gates = ops.linear(features, weights, "gates").reshape(members, batch, length, -1)
    real = present.reshape(members, batch, length, 1)
    hidden = lstm(ops, weights, ops.unstack(gates, 2, length), ops.unstack(real, 2, length), 64)
    return image_head(ops, weights, ops.relu(ops.linear(hidden, weights, "head")))


def fuse(model: Model, estimates: Array, present: Array | None = None) -> Array:
    """N lights from N x frames x inputs x 3 estimates, in the space that the model was trained in."""
    if model.method in STILLS:
        estimates, present = estimates[:, -1:], None
    members = len(model.weights["out.w"])
    x = np.broadcast_to(green_normalised(estimates).astype(np.float32), (members, *estimates.shape))
    real = np.broadcast_to(np.float32(1) if present is None else present.astype(np.float32), x.shape[:3])
    lights = forward(NUMPY, model.method, model.weights, x, real, (members, *x.shape[1:4]))
    return green_normalised(unit(lights + 1e-6).mean(0))


class Inputs:
    """The estimators that a model fuses. Those of the grey-edge family run together and share their work."""

    def __init__(self, method: str, names: Sequence[str], load: Callable[[str], Estimator]) -> None:
        self.cues = {index: cue for index, name in enumerate(names) if (cue := cue_of(method, name))}
        self.others = {index: load(name) for index, name in enumerate(names) if index not in self.cues}

    def measure(self, image: Image) -> Array | None:
        if (planes := Planes.of(image)) is None:
            return None
        lights = np.empty((len(self.cues) + len(self.others), 3))
        lights[list(self.cues)] = grey_edge.measure(planes, list(self.cues.values()))
        for index, estimator in self.others.items():
            if (belief := estimator.believe(image)) is None:
                return None
            lights[index] = green_normalised(belief.light)
        return lights


class Cocoa:
    has_posterior = False

    def __init__(self, model: Model, load: Callable[[str], Estimator], window: int = 0) -> None:
        self.name, self.model, self._load = model.method, model, load
        names = model.settings["inputs"]
        model.check_shapes(shapes(self.name, len(names), model.settings["members"]))
        try:
            self.inputs = Inputs(self.name, names, load)
        except ModelError:
            raise ModelError(
                f"this model fuses {', '.join(names)}, which greycard cannot compute from pixels; "
                "give it a table of their estimates, or call greycard.fuse"
            ) from None
        self._recent: deque[Array] = deque(maxlen=window)
        self._guess: Array | None = None

    def _daylight(self, image: Image) -> tuple[Array | None, bool]:
        if not self.model.settings["common_space"]:
            return np.ones(3), False
        if frame := known_frame(image):
            return frame.daylight, False
        if not self._recent:  # A sequence keeps its first guess, so that its frames stay in one space.
            pixels = sample(image)
            guess = None if pixels is None else frames(image, pixels)[0].daylight
            if not self._recent.maxlen:
                return guess, True
            self._guess = guess
        return self._guess, True

    def believe(self, image: Image) -> Belief | None:
        require_sensor_data(self.name, image)
        lights = self.inputs.measure(image)
        daylight, blind = self._daylight(image)
        if lights is None or daylight is None:
            return None
        self._recent.append(lights)
        burst = np.array(self._recent or [lights]) / daylight
        return Belief(np.maximum(fuse(self.model, burst[None])[0], 0.02) * daylight, blind=blind)


class CocoaVideo(Cocoa):
    """On a single image, it sees a sequence of one frame."""

    def stream(self) -> Estimator:
        return Cocoa(self.model, self._load, WINDOW)
