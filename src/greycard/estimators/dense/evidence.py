"""What `dense` knows of each pixel, and the histograms that it counts them into."""

from typing import NamedTuple

import numpy as np

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.ops import Ops, Tensor
from greycard.estimators.sampling import SIDE

PIXELS = SIDE * SIDE
BINS = (64, 40)
STEP = (1 / 16, 1 / 20)
"""Histograms of chroma, along and across the locus. They wrap around, so that no colour falls outside."""
KINDS = 2
"""Each pixel is counted at its own colour, and at the colour of its differences from its neighbours."""
FEATURES = 12

# From the logs of a pixel, its neighbourhood's mean and its deviation, to the level and chroma of each.
_AXES = np.kron(np.eye(3), np.vstack([np.full(3, 1 / 3), CHROMA_AXES]))


class Evidence(NamedTuple):
    """For B images of N pixels.

    `features` is FEATURES x (B N). `levels` is KINDS x (B N), the log brightness less its mean. `places` is
    (KINDS 2) x B x N, in bins. `usable` is B x N.
    """

    features: Tensor
    levels: Tensor
    places: Tensor
    usable: Tensor


class Counter:
    """The two steps that gain from being compiled, written in plain array operations."""

    def __init__(self, ops: Ops) -> None:
        self.ops = ops

    def neighbourhoods(self, pixels: Tensor) -> Tensor:
        """From 3 x B x 64 x 64 to 10 x B x N: the pixel, its 3 x 3 mean, its mean deviation, and the usable share."""
        ops = self.ops
        centre = pixels.reshape(3, SIDE, SIDE)
        padded = ops.pad(centre)
        real = ops.to_float(padded[1:2] > 0)
        total, deviation, count = 0, 0, 0
        for y, x in np.ndindex(3, 3):
            other, there = (planes[:, y : y + SIDE, x : x + SIDE] for planes in (padded, real))
            total, deviation, count = total + other, deviation + abs(other - centre) * there, count + there
        share = 1 / ops.clip(count, 1)
        return ops.concat([centre, total * share, deviation * share, count / 9], 0).reshape(10, 1, PIXELS)

    def splat(self, weights: Tensor, evidence: Evidence, channels: int) -> Tensor:
        """Count channels x (B N) weights bilinearly into X x Y x B x channels, each kind into its own channels."""
        ops, each, parts = self.ops, channels // KINDS, []
        rows = weights * evidence.usable
        for kind in range(KINDS):
            (left, right), (low, high) = (
                self._sides(evidence.places[2 * kind + axis, 0], BINS[axis]) for axis in (0, 1)
            )
            corners = [(x * BINS[1] + y, wx * wy) for x, wx in (left, right) for y, wy in (low, high)]
            own = rows[kind * each : (kind + 1) * each]
            bins, values = ops.concat([at for at, _ in corners], 0), ops.concat([own * w for _, w in corners], 1)
            parts.append(ops.scatter_sum(bins, values, BINS[0] * BINS[1]))
        return ops.permute(ops.concat(parts, 0), 1, 0).reshape(*BINS, 1, channels)

    def _sides(self, place: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
        first = self.ops.floor(place)
        sides = [(first, 1 - (place - first)), (first + 1, place - first)]
        return [(at - size * self.ops.floor((at + 0.5) / size), weight) for at, weight in sides]


def gather(counter: Counter, pixels: Tensor, batch: int = 1, every: int = 1) -> Evidence:
    """From 3 x B x 64 x 64 common-space samples, keeping one pixel in `every`. Exposure changes none of it."""
    ops = counter.ops
    stack = counter.neighbourhoods(pixels)
    stack = stack if every == 1 else np.ascontiguousarray(stack[:, :, ::every])
    usable = ops.to_float(stack[1] > 0)
    share = usable / ops.clip(usable.sum(1), 1)[:, None]
    brightness = stack[0] + stack[1] + stack[2]
    # The floor gives a flat area's deviation the colour of the area, and keeps black finite.
    floor = 1e-4 * (brightness * share).sum(1)[:, None] + 1e-12
    logs = ops.log(
        ops.concat([stack[:6], stack[6:9] + 1e-3 * stack[3:6]], 0)
        + floor * ops.constant(np.array([1] * 6 + [0.1] * 3))[:, None, None]
    )
    values = (ops.constant(_AXES) @ logs.reshape(9, -1)).reshape(9, batch, -1)
    own, edge = values[:3], values[6:] - values[3:6]
    relative = own - (own * share).sum(2)[:, :, None]
    edge_level = values[6:7] - (values[6:7] * share).sum(2)[:, :, None]
    features = [
        relative * ops.constant(np.array([0.6, 2.5, 6]))[:, None, None],
        own[1:] * ops.constant(np.array([1.5, 4]))[:, None, None],
        (edge + ops.constant(np.array([2.2, 0, 0]))[:, None, None])
        * ops.constant(np.array([0.8, 3, 5]))[:, None, None],
        4 * ops.sqrt(edge[1:2] * edge[1:2] + edge[2:] * edge[2:]) - 1,
        2.5 * (own[:1] - values[3:4]),
        (4 * brightness / (ops.amax(brightness, 1)[:, None] + floor) - 0.7)[None],
        3 - 3 * stack[9:],
    ]
    places = ops.concat([own[1:], values[7:]], 0) * ops.constant(1 / np.tile(STEP, KINDS))[:, None, None]
    levels = ops.clip(ops.concat([relative[:1], edge_level], 0), -10, 10).reshape(KINDS, -1)
    return Evidence(ops.concat(features, 0).reshape(FEATURES, -1), levels, places, usable)
