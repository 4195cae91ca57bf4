"""`dense` on compiled kernels: for arrays, where a millisecond counts, and for training's evidence."""

from collections.abc import Sequence

import numpy as np

from greycard.estimators.dense.engine import Engine
from greycard.estimators.dense.evidence import AXES, BINS, EVERY, FEATURES, KINDS, STEP, Evidence, layout
from greycard.estimators.dense.grid import WAVES
from greycard.estimators.dense.network import CHANNELS, POWERS, RESPONSES
from greycard.estimators.ops import NUMPY, Weights
from greycard.kernels import evidence, histograms, network
from greycard.types import Array


def _mix() -> Array:
    """The linear part of `evidence.gather`, with zeros where the kernel fills a row in."""
    logs, blank = np.eye(16), np.zeros((1, 16))
    near, far = AXES @ logs[:9], AXES[:6, :6] @ logs[10:]
    features = [near[:3], near[1:3], near[6:] - near[3:6], blank, near[:1] - near[3:4], blank, logs[9:10]]
    features += [near[:3] - far[:3], far[3:] - far[:3], blank, blank]
    places = near[[1, 2, 7, 8]] / np.array(STEP * KINDS)[:, None]
    return np.vstack([*features, near[::6], places, blank, blank]).astype(np.float32)


_MIX = _mix()


def gather(pixels: Array, every: int = EVERY) -> Evidence:
    """From 3 x B x 64 x 64 samples, counting one pixel in `every`."""
    samples = pixels.swapaxes(0, 1)
    each = [evidence.gather(np.ascontiguousarray(own, np.float32), *layout(every), _MIX) for own in samples]
    rows = np.stack(each, 1) if len(each) > 1 else each[0][:, None]
    flat = rows.reshape(len(rows), -1)
    return Evidence(flat[:FEATURES], flat[FEATURES : FEATURES + KINDS], rows[FEATURES + KINDS : -2], rows[-2])


def splat(weights: Array, found: Evidence) -> Array:
    return histograms.splat(np.ascontiguousarray(weights), found.places, found.usable, *BINS)


def _member(weights: Weights) -> network.Member:
    def padded(matrix: Array) -> Array:
        return np.pad(matrix, ((0, len(matrix) % 2), (0, -matrix.shape[1] % 4)))

    spectra = weights["spectra"][:, :CHANNELS].reshape(*WAVES, CHANNELS, 2, RESPONSES)
    parts = {name: weights[f"{name}.w"].T for name in ("pixel", "trust", "context", "first", "second")}
    parts |= {f"{name}_bias": weights[f"{name}.b"] for name in ("pixel", "trust", "second")}
    parts |= {name: padded(weights[f"wave.{at}"]) for at, name in enumerate(("to_x", "to_y", "from_y", "from_x"))}
    parts |= {
        "powers": POWERS.sum(0),
        "spectra": spectra.transpose(4, 2, 3, 1, 0).reshape(RESPONSES, CHANNELS, 2, -1),
        "response_bias": weights["filters.b"],
        "places": (weights["places"][:, 0] + weights["first.b"] + weights["context.b"]).T,
        "score": weights["score.w"][:, 0],
    }
    return network.Member(**{name: np.array(values, np.float32, order="C") for name, values in parts.items()})


class CompiledEngine(Engine):
    def __init__(self, members: Sequence[Weights]) -> None:
        super().__init__(NUMPY, members)
        self._packed = [_member(weights) for weights in members]

    def posterior(self, pixels: Array, known: Array, penalty: Array | float = 0.0) -> Array:
        found, total = gather(pixels[:, None]), np.zeros(1)
        for weights, member in zip(self.members, self._packed, strict=True):
            counts = splat(network.pixel_weights(member, found.features, found.levels), found).reshape(BINS[0], -1)
            mass = weights["prior"][:, 0] + known[0] @ weights["priors"] - penalty
            network.posterior(member, network.responses(member, counts), known[0] @ weights["known.context"], mass)
            total = total + mass
        return total / len(self.members)

    def centre(self, lights: Array, mass: Array, softness: float) -> Array:
        return np.array(network.centre(lights, mass, softness))
