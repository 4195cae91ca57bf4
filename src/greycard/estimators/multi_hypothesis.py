"""Multi-hypothesis colour constancy (Hernandez-Juarez et al., 2020): score the picture under each candidate light.

The first convolution is linear in the log image, so it runs once and is offset for each candidate. The rest is a
mean over pixels, which an even sample of them estimates.
"""

import numpy as np

from greycard.colour.angles import from_chroma, to_chroma, unit
from greycard.estimators.base import Belief, require_sensor_data
from greycard.estimators.common_space import frames
from greycard.estimators.model_file import Model, layer_shapes
from greycard.estimators.ops import NUMPY, Ops, Tensor, Weights
from greycard.estimators.sampling import SIDE, sample
from greycard.image import Image
from greycard.posterior import Posterior
from greycard.types import Array

NAME = "multi-hypothesis"
PIXELS = 320
LAYERS = {"conv1": (27, 64), "conv2": (64, 64), "conv3": (64, 128), "fc1": (128, 64), "fc2": (64, 32), "fc3": (32, 1)}
SHAPES = layer_shapes(LAYERS)
NEIGHBOURS = np.array([y * (SIDE + 2) + x for y in (-1, 0, 1) for x in (-1, 0, 1)])
"""The 3 x 3 window, as offsets in the flattened, padded sample."""
_CHUNK = 8
"""Candidates at a time, so that their activations stay in cache."""


def log_planes(ops: Ops, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The padded log sample as N x 3, less its mean level so that exposure drops out, and which of the N are usable."""
    flat = ops.permute(ops.pad(pixels).reshape(3, -1), 1, 0)
    usable = ops.to_float(flat[:, 1] > 0)
    logs = ops.log(flat + 1e-3 * flat.sum(0) / usable.sum(0))
    return logs - (logs.mean(1) * usable).sum(0) / usable.sum(0), usable


def windows(ops: Ops, logs: Tensor, usable: Tensor, centres: Tensor) -> Tensor:
    """The 27 values around each centre. An unusable neighbour takes the centre's value, so it makes no edge."""
    at = centres[:, None] + ops.constant(NEIGHBOURS)
    values, real = ops.take(logs, at, 0), ops.take(usable, at, 0)[:, :, None]
    return (values * real + values[:, 4:5] * (1 - real)).reshape(-1, 27)


def spread_out(ops: Ops, usable: Tensor, count: int) -> Tensor:
    """The positions of `count` usable pixels, one from each equal run of them, staggered by the golden ratio."""
    steps = np.arange(count)
    marks = ops.floor(ops.constant((steps + steps * 0.618034 % 1) / count) * usable.sum(0))
    return ops.search(usable.cumsum(0), marks + 0.5)


def offsets(ops: Ops, weights: Weights, candidates: Tensor) -> Tensor:
    """What dividing by each candidate takes from the first convolution."""
    logs = ops.log(candidates)
    return (logs - logs.mean(1)[:, None]) @ weights["conv1.w"].reshape(9, 3, 64).sum(0)


def pooled(ops: Ops, weights: Weights, convolved: Tensor, shifts: Tensor, pixels: int) -> Tensor:
    """(images x candidates) x 128, from images x pixels x 64 and candidates x 64."""
    x = ops.relu(convolved[:, None] - shifts[:, None]).reshape(-1, 64)
    x = ops.relu(ops.linear(ops.relu(ops.linear(x, weights, "conv2")), weights, "conv3"))
    return ops.mean_of_runs(x, pixels, 128)


def score(ops: Ops, weights: Weights, features: Tensor) -> Tensor:
    x = ops.relu(ops.linear(ops.dropout(features, 0.5), weights, "fc1"))
    return ops.linear(ops.relu(ops.linear(x, weights, "fc2")), weights, "fc3")[:, 0]


def likelihood(
    ops: Ops, weights: Weights, pixels: Tensor, candidates: Tensor, count: int, sampled: int = PIXELS
) -> Tensor:
    """The log-likelihood of each of `count` candidates for one sample."""
    logs, usable = log_planes(ops, pixels)
    convolved = ops.linear(windows(ops, logs, usable, spread_out(ops, usable, sampled)), weights, "conv1")[None]
    shifts = offsets(ops, weights, candidates)
    parts = [pooled(ops, weights, convolved, shifts[at : at + _CHUNK], sampled) for at in range(0, count, _CHUNK)]
    return score(ops, weights, ops.concat(parts, 0))


def widened(candidates: Array) -> Array:
    """Common-space candidates, spread across the locus as far as real sensors' daylights are."""
    shifts = np.zeros((len(candidates), 2))
    shifts[:, 1] = np.resize([0, 0.05, -0.05, 0.1, -0.1], len(candidates))
    return from_chroma(to_chroma(candidates) + shifts)


class MultiHypothesis:
    name = NAME
    has_posterior = True

    def __init__(self, model: Model) -> None:
        model.check_shapes(SHAPES)
        self.model = model
        self.common = model.weights["candidates"]

    def own_candidates(self, image: Image) -> tuple[Array, Array | float, Array | float] | None:
        """The camera's own candidates, from `adapt` or from training, with the prior's gain and bias."""
        if image.camera.candidates is not None:
            return np.array(image.camera.candidates), 1.0, 0.0
        cameras, weights = self.model.settings["cameras"], self.model.weights
        if image.space not in cameras:
            return None
        return weights[f"candidates.{cameras.index(image.space)}"], weights.get("gain", 1.0), weights.get("bias", 0.0)

    def believe(self, image: Image) -> Belief | None:
        require_sensor_data(self.name, image)
        if (pixels := sample(image)) is None:
            return None
        blind = False
        if (own := self.own_candidates(image)) is None:
            frame = frames(image, pixels)[0]
            blind = frame.blind
            own = (widened(self.common) if frame.doubt == 1 else self.common) * frame.daylight, 1.0, 0.0
        candidates, gain, bias = own
        scores = likelihood(NUMPY, self.model.weights, pixels, candidates.astype(np.float32), len(candidates))
        posterior = Posterior(unit(candidates), NUMPY.softmax(scores * gain + bias).astype(np.float64))
        return Belief(posterior.mean(), posterior, blind)
