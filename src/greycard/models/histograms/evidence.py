"""What `dense` knows of each pixel. B is the batch, and N the pixels that are counted."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.sampling import SIDE
from greycard.models.layers import constant

# Each feature's usual value, and the factor that brings its spread near 1. A colour is a level, an x and a y.
_FEATURES = {
    "colour against the picture's": [(0, 0.6), (0, 2.5), (0, 6)],
    "chroma": [(0, 1.5), (0, 4)],
    "edge against its surroundings": [(-2.2, 0.8), (0, 3), (0, 5)],
    "how coloured that edge is": [(0.25, 4)],
    "level against its surroundings": [(0, 2.5)],
    "brightness against the greatest": [(0.2, 4)],
    "usable neighbours": [(1, 3)],
    "colour against its region's": [(0, 1), (0, 4), (0, 8)],
    "region's edges against its colour": [(-1.2, 1), (0, 3), (0, 6)],
    "height, and distance from the middle": [(0, 1.7), (0.75, 3.2)],
}
_USUAL, _SCALE = np.concatenate(list(_FEATURES.values())).T
FEATURES = len(_USUAL)
_REGION = 4
"""Pixels from one region's centre to the next. A region's own surroundings then span 12 x 12."""
_DARKEST = 3e-5
"""This share of the mean brightness is added before taking logs."""
_FLATTEST = 1e-3
"""This share of an area's colour is added to its edges, so that a flat area's edges take its colour."""
_WIDEST_LEVEL = 10


class Evidence(NamedTuple):
    """Each pixel has two kinds of colour: its own, and that of its differences from its neighbours.

    `features` is B x FEATURES x N. `levels` is B x 2 x N, each kind's log brightness less the picture's mean. `chroma`
    is B x 2 x 2 x N, each kind's x and y. `usable` is B x 1 x N.
    """

    features: Tensor
    levels: Tensor
    chroma: Tensor
    usable: Tensor


def surroundings(pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Over the usable ones of each 3 x 3 pixels: their mean, their mean distance from the centre, and their share."""
    side = pixels.shape[-1]
    padded = functional.pad(pixels, (1, 1, 1, 1))
    neighbours = [padded[..., y : y + side, x : x + side] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    count = _box_sum((padded[:, 1:2] > 0).float())
    # A missing neighbour is 0, so it will add the pixel's own value. That is taken off first.
    distances = pixels * (count - 9)
    for neighbour in neighbours:
        distances += (neighbour - pixels).abs_()
    each = 1 / count.clamp(min=1)
    return _box_sum(padded) * each, distances.relu_() * each, count / 9


def _box_sum(padded: Tensor) -> Tensor:
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]


def _picked(planes: Tensor, places: Tensor) -> Tensor:
    return planes.flatten(2).gather(2, places.expand(*planes.shape[:2], -1))


class Gather(nn.Module):
    """One pixel in `every` is counted, in slanting lines. Exposure changes none of the evidence."""

    def __init__(self, every: int) -> None:
        super().__init__()
        rows, columns = np.nonzero(np.indices((SIDE, SIDE)).sum(0) % every == 0)
        down, across = (2 * (at + 0.5) / SIDE - 1 for at in (rows, columns))
        self.counted = constant(rows * SIDE + columns)
        self.regions = constant(rows // _REGION * (SIDE // _REGION) + columns // _REGION)
        self.position = constant(np.array([down, np.hypot(down, across)]))
        self.to_level_and_chroma = constant(np.vstack([np.full(3, 1 / 3), CHROMA_AXES]))
        self.usual, self.scale = constant(_USUAL[:, None]), constant(_SCALE[:, None])

    def of_regions(self, values: Tensor) -> Tensor:
        """B x K x N, from B x K values for each of the 16 x 16 regions."""
        return _picked(values, self.regions)

    def forward(self, samples: Tensor) -> Evidence:
        """From B x 3 x 64 x 64 samples in the common space, which are 0 where they are unusable."""
        near_mean, near_edge, near_share = surroundings(samples)
        far_mean, far_edge, _ = surroundings(near_mean[..., 1::_REGION, 1::_REGION])
        rgb, mean_rgb, edge_rgb, usable_neighbours = (
            _picked(planes, self.counted) for planes in (samples, near_mean, near_edge, near_share)
        )

        usable = (rgb[:, 1:2] > 0).float()
        share = usable / usable.sum(2, keepdim=True).clamp(min=1)
        brightness = rgb.sum(1, keepdim=True)
        floor = _DARKEST * (brightness * share).sum(2, keepdim=True) + 1e-12

        def colour_of(linear: Tensor) -> Tensor:
            return self.to_level_and_chroma @ (linear.flatten(2) + floor).log()

        def centred(values: Tensor) -> Tensor:
            return values - (values * share).sum(2, keepdim=True)

        colour, mean, edge = colour_of(rgb), colour_of(mean_rgb), colour_of(edge_rgb + _FLATTEST * mean_rgb)
        regions = torch.cat([colour_of(far_mean), colour_of(far_edge + _FLATTEST * far_mean)], 1)
        region, region_edge = self.of_regions(regions).chunk(2, 1)
        contrast = edge - mean
        features = [
            centred(colour),
            colour[:, 1:],
            contrast,
            (contrast[:, 1:2] * contrast[:, 1:2] + contrast[:, 2:] * contrast[:, 2:]).sqrt(),
            colour[:, :1] - mean[:, :1],
            brightness / (brightness.amax(2, keepdim=True) + floor),
            usable_neighbours,
            colour - region,
            region_edge - region,
            self.position * usable,
        ]
        kinds = torch.stack([colour, edge], 1)
        levels = centred(kinds[:, :, 0]).clamp(-_WIDEST_LEVEL, _WIDEST_LEVEL)
        return Evidence(torch.cat(features, 1).sub_(self.usual).mul_(self.scale), levels, kinds[:, :, 1:], usable)
