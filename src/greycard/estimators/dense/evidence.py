"""What `dense` knows of each pixel, and the histograms that it counts them into."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.ops import Ops, Tensor
from greycard.estimators.sampling import SIDE
from greycard.types import Array

EVERY = 2
BINS = (64, 40)
STEP = (1 / 16, 1 / 20)
"""Histograms of chroma, along and across the locus. They wrap around, so that no colour falls outside."""
KINDS = 2
"""Each pixel is counted at its own colour, and at the colour of its differences from its neighbours."""
USUAL, SCALE = np.transpose([
    (0, 0.6), (0, 2.5), (0, 6),  # Level and chroma, less the picture's means.
    (0, 1.5), (0, 4),  # Chroma.
    (-2.2, 0.8), (0, 3), (0, 5), (0.25, 4),  # The 3 x 3 deviation against the 3 x 3 mean, and how coloured that is.
    (0, 2.5), (0.2, 4), (1, 3),  # Level against the 3 x 3 mean and the picture's maximum; usable neighbours.
    (0, 1), (0, 4), (0, 8), (-1.2, 1), (0, 3), (0, 6),  # The pixel and the deviation against a 12 x 12 mean.
    (0, 1.7), (0.75, 3.2),  # Height in the picture, and distance from its middle.
])  # fmt: skip
"""What each feature of a pixel usually is, and the factor that brings its spread near 1."""
FEATURES = len(USUAL)
_COARSE = SIDE // 4
_FLAT = np.kron([[1, 0, 0], [0, 1, 0], [0, 1e-3, 1]], np.eye(3))

# From the logs of a pixel, its neighbourhood's mean and its deviation, to the level and chroma of each.
AXES = np.kron(np.eye(3), np.vstack([np.full(3, 1 / 3), CHROMA_AXES]))


class Evidence(NamedTuple):
    """For B images of N pixels.

    `features` is FEATURES x (B N). `levels` is KINDS x (B N), the log brightness less its mean. `places` is
    (KINDS 2) x B x N, in bins. `usable` is B x N.
    """

    features: Tensor
    levels: Tensor
    places: Tensor
    usable: Tensor


def _neighbourhoods(ops: Ops, pixels: Tensor, side: int) -> Tensor:
    """From 3 x side x side to 10 x N: the pixel, its 3 x 3 mean and deviation, and the usable share."""
    padded = ops.pad(pixels)
    real = ops.to_float(padded[1:2] > 0)
    total, deviation, count = 0, 0, 0
    for y, x in np.ndindex(3, 3):
        other, there = (planes[:, y : y + side, x : x + side] for planes in (padded, real))
        total, deviation, count = total + other, deviation + abs(other - pixels) * there, count + there
    share = 1 / ops.clip(count, 1)
    return ops.concat([pixels, total * share, deviation * share, count / 9], 0).reshape(10, -1)


def _sides(ops: Ops, place: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    first = ops.floor(place)
    sides = [(first, 1 - (place - first)), (first + 1, place - first)]
    return [(at - size * ops.floor((at + 0.5) / size), weight) for at, weight in sides]


def splat(ops: Ops, weights: Tensor, evidence: Evidence, channels: int) -> Tensor:
    """Count channels x N weights bilinearly into X x Y x 1 x channels, each kind into its own channels."""
    each, rows, parts = channels // KINDS, weights * evidence.usable, []
    for kind in range(KINDS):
        (left, right), (low, high) = (_sides(ops, evidence.places[2 * kind + axis, 0], BINS[axis]) for axis in (0, 1))
        corners = [(x * BINS[1] + y, wx * wy) for x, wx in (left, right) for y, wy in (low, high)]
        own = rows[kind * each : (kind + 1) * each]
        bins, values = ops.concat([at for at, _ in corners], 0), ops.concat([own * w for _, w in corners], 1)
        parts.append(ops.scatter_sum(bins, values, BINS[0] * BINS[1]))
    return ops.permute(ops.concat(parts, 0), 1, 0).reshape(*BINS, 1, channels)


@lru_cache
def layout(every: int) -> tuple[Array, Array, Array]:
    """The pixels that are counted, in slanting lines; the coarse cell of each; and its place in the picture."""
    rows, columns = np.nonzero(np.indices((SIDE, SIDE)).sum(0) % every == 0)
    y, x = (2 * (at + 0.5) / SIDE - 1 for at in (rows, columns))
    return rows * SIDE + columns, rows // 4 * _COARSE + columns // 4, np.array([y, np.hypot(y, x)], np.float32)


def gather(ops: Ops, pixels: Tensor) -> Evidence:
    """From one 3 x 64 x 64 common-space sample. Exposure changes none of it."""
    kept, cells, position = layout(EVERY)
    fine = _neighbourhoods(ops, pixels, SIDE)
    coarse = _neighbourhoods(ops, fine[3:6].reshape(3, SIDE, SIDE)[:, 1::4, 1::4], _COARSE)
    fine = ops.take(fine, kept, 1)
    usable = ops.to_float(fine[1] > 0)
    share = usable / ops.clip(usable.sum(0), 1)
    brightness = fine[0] + fine[1] + fine[2]
    floor = 3e-5 * (brightness * share).sum(0) + 1e-12

    def logs(planes: Tensor, count: int) -> Tensor:
        """The level, x and y of each set of r, g, b. A flat area's deviation takes the colour of the area."""
        return ops.constant(AXES[:count, :count]) @ ops.log(ops.constant(_FLAT[-count:, -count:]) @ planes + floor)

    near, far = logs(fine[:9], 9), ops.take(logs(coarse[3:9], 6), cells, 1)
    means = (near[:7] * share).sum(1)[:, None]
    edge = near[7:] - near[4:6]
    features = [
        near[:3] - means[:3],
        near[1:3],
        near[6:] - near[3:6],
        ops.sqrt(edge[:1] * edge[:1] + edge[1:] * edge[1:]),
        near[:1] - near[3:4],
        (brightness / (ops.amax(brightness, 0) + floor))[None],
        fine[9:],
        near[:3] - far[:3],
        far[3:] - far[:3],
        position * usable,
    ]
    places = ops.concat([near[1:3], near[7:]], 0) * ops.constant(1 / np.array(STEP * KINDS))[:, None]
    return Evidence(ops.concat(features, 0), ops.clip(near[::6] - means[::6], -10, 10), places[:, None], usable[None])
