"""One member of the `dense` ensemble: from evidence to a score for each candidate light."""

import numpy as np

from greycard.estimators.dense.evidence import BINS, FEATURES, KINDS, SCALE, USUAL, Evidence
from greycard.estimators.dense.grid import CANDIDATES, PLACES, SHAPES, WAVES, Grid
from greycard.estimators.model_file import layer_shapes
from greycard.estimators.ops import Ops, Tensor, Weights

POWERS = np.kron(np.eye(KINDS), [0, 0.5, 1, 2])
"""Each histogram starts out weighting pixels by this power of their brightness; the pixel network adjusts that."""
CHANNELS = POWERS.shape[1]
TRUST = 0.3
"""Scales the pixel network's output, which would otherwise learn faster than the filters can follow."""
RESPONSES = 24
WIDTH = 32


def shapes(cameras: int) -> dict[str, tuple[int, ...]]:
    """What is known besides the picture is a row of: 1, the doubt about daylight, and a flag for each known camera."""
    layers = {
        "pixel": (FEATURES, WIDTH),
        "trust": (WIDTH, CHANNELS),
        "first": (RESPONSES, WIDTH),
        "context": (2 * RESPONSES, WIDTH),
        "second": (WIDTH, WIDTH),
        "score": (WIDTH, 1),
    }
    return layer_shapes(layers) | {
        "filters.w": (SHAPES * CHANNELS, RESPONSES),
        "filters.b": (RESPONSES,),
        "place": (PLACES, WIDTH),
        "prior": (CANDIDATES, 1),
        "known.context": (2 + cameras, WIDTH),
        "known.prior": (2 + cameras, PLACES),
    }


def expanded(ops: Ops, weights: Weights, grid: Grid) -> dict[str, Tensor]:
    """The weights, with everything that does not depend on the picture worked out."""
    spectra = ops.constant(grid.blobs).reshape(-1, SHAPES) @ weights["filters.w"].reshape(SHAPES, -1)
    real, imaginary = ops.unstack(spectra.reshape(-1, 2, CHANNELS, RESPONSES), 1, 2)
    bumps = ops.constant(grid.bumps)
    return {
        **weights,
        "pixel.w": ops.constant(SCALE)[:, None] * weights["pixel.w"],
        "pixel.b": weights["pixel.b"] - ops.constant(USUAL * SCALE) @ weights["pixel.w"],
        "trust.w": TRUST * weights["trust.w"],
        "spectra": ops.concat([ops.concat([real, imaginary], 2), ops.concat([-imaginary, real], 2)], 1),
        "places": (bumps @ weights["place"])[:, None],
        "priors": 4 * weights["known.prior"] @ ops.permute(bumps, 1, 0),
        **{f"wave.{index}": ops.constant(matrix) for index, matrix in enumerate((*grid.forward, *grid.inverse))},
    }


def pixel_weights(ops: Ops, weights: Weights, evidence: Evidence) -> Tensor:
    """How much each pixel counts in each histogram: CHANNELS x (B N). Long rows multiply faster than short ones."""
    hidden = ops.relu(ops.linear_columns(evidence.features, weights, "pixel"))
    return ops.exp(ops.linear_columns(hidden, weights, "trust") + ops.constant(POWERS.T) @ evidence.levels)


def _responses(ops: Ops, weights: Weights, counts: Tensor, batch: int) -> Tensor:
    """CANDIDATES x B x RESPONSES, from X x Y x B x CHANNELS."""
    counts = counts.reshape(BINS[0] * BINS[1], -1)
    x = ops.sqrt(counts / (counts.sum(0) + 1e-20) + 1e-5) - 1e-5**0.5
    x = weights["wave.1"] @ (weights["wave.0"] @ x.reshape(BINS[0], -1)).reshape(WAVES[0], 2 * BINS[1], -1)
    x = ops.permute(x.reshape(-1, 2, batch, CHANNELS), 0, 2, 1, 3).reshape(-1, batch, 2 * CHANNELS) @ weights["spectra"]
    x = ops.permute(x.reshape(-1, batch, 2, RESPONSES), 0, 2, 1, 3).reshape(WAVES[0], 2 * WAVES[1], -1)
    x = weights["wave.3"] @ (weights["wave.2"] @ x).reshape(2 * WAVES[0], -1)
    return ops.relu(x.reshape(CANDIDATES, batch, RESPONSES) + weights["filters.b"])


def scores(ops: Ops, weights: Weights, counts: Tensor, known: Tensor, batch: int = 1) -> Tensor:
    """B x CANDIDATES log-probabilities, up to a constant."""
    responses = _responses(ops, weights, counts, batch)
    overall = ops.concat([responses.mean(0), ops.amax(responses, 0)], 1)
    context = ops.linear(overall, weights, "context") + known @ weights["known.context"]
    x = ops.linear(responses.reshape(-1, RESPONSES), weights, "first").reshape(CANDIDATES, batch, WIDTH)
    x = ops.relu(x + context + weights["places"]).reshape(-1, WIDTH)
    x = ops.to_float(ops.linear(ops.relu(ops.linear(x, weights, "second")), weights, "score"))
    return ops.permute(x.reshape(CANDIDATES, batch) + weights["prior"], 1, 0) + known @ weights["priors"]
