"""Labelled sensor data, as scenes that a camera may render at any balance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greycard.estimators.sampling import Sampling
from greycard.training.photos.canvas import each, tensor, warped
from greycard.training.samples import Samples, shares_by_set
from greycard.types import Array

WITH_HIGHLIGHTS = Sampling(spread=1, keeps_clipped=True)
_CLIPPED_FROM = 0.9
"""The share of its peak from which a sample that has clipped is burnt."""
_LEAST_CLIPPED = 0.004
"""A sample has clipped if this share of it is within 3% of its peak."""
_BURNT = 6.0
"""How many times brighter than the clipping point such a pixel is taken to have been."""
_METERED_QUANTILE = 0.9
_METERED_LEVELS = (0.07, 0.55)
"""A scene is exposed so that that quantile of its brightness lies in this range, as a share of white."""
_SHARP = 0.3
"""The share that keep the grain of single pixels."""


def _prepared(pixels: Array, lights: Array) -> Tensor:
    """Balanced, with burnt highlights white and a masked chart painted over, so that neither tells the set."""
    raw = tensor(pixels)
    highest = raw.amax(1, keepdim=True)
    has_clipped = (highest > 0.97).float().mean((2, 3), keepdim=True) > _LEAST_CLIPPED
    burnt = ((highest - _CLIPPED_FROM) / (0.97 - _CLIPPED_FROM)).clamp(0, 1) * has_clipped
    scenes = raw / each(lights / lights[:, 1:2])
    scenes = torch.lerp(scenes, scenes.amax(1, keepdim=True) * _BURNT**burnt, burnt)
    for elsewhere in (scenes.flip(3), scenes.roll(24, 3), scenes.flip(2)):
        scenes = torch.where(scenes.amax(1, keepdim=True) > 0, scenes, elsewhere)
    brightness = functional.avg_pool2d(scenes[:, 1:2].clamp(max=1), 4).flatten(1)
    return (scenes / (brightness.quantile(_METERED_QUANTILE, 1).view(-1, 1, 1, 1) + 1e-3)).half()


class LabelledScenes(NamedTuple):
    """N x 3 x 64 x 64 balanced scenes, the `chroma` of the light that each was under, and its chance of being drawn."""

    pixels: Tensor
    chroma: Array
    chances: Array

    @classmethod
    def of(cls, cameras: Sequence[Samples]) -> "LabelledScenes":
        chances = [
            np.full(len(one), share / len(one)) for one, share in zip(cameras, shares_by_set(cameras), strict=True)
        ]
        return cls(
            torch.cat([_prepared(camera.pixels, camera.lights) for camera in cameras]),
            np.concatenate([camera.chroma for camera in cameras]),
            np.concatenate(chances),
        )

    def crops(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Array]:
        """Scenes at a random exposure, and their lights."""
        rows, scale = rng.choice(len(self.chances), count, p=self.chances), 1 - 0.5 * rng.random(count) ** 1.5
        centre = rng.uniform(-1, 1, (count, 2)) * (1 - scale[:, None])
        scenes = warped(self.pixels[rows], scale, centre, rng, "nearest" if rng.random() < _SHARP else "bilinear")
        return scenes * each(
            np.exp(rng.uniform(np.log(_METERED_LEVELS[0]), np.log(_METERED_LEVELS[1]), count))
        ), self.chroma[rows]
