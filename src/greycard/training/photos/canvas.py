"""What drawing on a batch of scenes takes. `pixels` are B x 3 x 64 x 64 in linear sRGB throughout this package."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from greycard.colour.spaces import SRGB
from greycard.estimators.sampling import SIDE, to_sensor_like
from greycard.types import Array

TO_SENSOR = to_sensor_like(SRGB)
DOWN, ACROSS = torch.meshgrid(*[torch.linspace(-1, 1, SIDE)] * 2, indexing="ij")
_LUMA = torch.tensor(SRGB.to_xyz[1], dtype=torch.float32)[:, None, None]
_CLOUD_OCTAVES = ((4, 2, 1.0), (9, 4, 0.7), (20, 8, 0.45), (40, 20, 0.25))
"""Rows, columns and height. Clouds are wider than they are tall."""
_MOST_SHIFT = 0.04
"""As a share of half a side."""


def tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def each(values: Array) -> Tensor:
    """One number, or one for each channel, for each scene."""
    return tensor(values).view(len(values), -1, 1, 1)


def mixed(matrices: Array, pixels: Tensor) -> Tensor:
    return (tensor(matrices) @ pixels.flatten(2)).view_as(pixels)


def luminance(pixels: Tensor) -> Tensor:
    return (pixels * _LUMA).sum(1, keepdim=True)


def standard_level(pixels: Tensor) -> Tensor:
    """Log luminance, with a mean of 0 and a spread of about 1 in each scene."""
    level = (luminance(pixels) + 0.01).log()
    return (level - level.mean((2, 3), keepdim=True)) / (level.std((2, 3), keepdim=True) + 0.1)


def some(pixels: Tensor, share: float | Array, rng: np.random.Generator) -> tuple[Array, int]:
    """The rows of about this share of the scenes, and their count."""
    rows = np.flatnonzero(rng.random(len(pixels)) < share)
    return rows, len(rows)


def warped(pictures: Tensor, scale: Array, centre: Array, rng: np.random.Generator, mode: str = "bilinear") -> Tensor:
    """Each picture's part around `centre`, `scale` of it across, tilted and perhaps mirrored."""
    count = len(pictures)
    turn = rng.normal(0, 0.08, count) + (rng.random(count) < 0.05) * rng.integers(4, size=count) * np.pi / 2
    stretch = scale[:, None] * np.exp(rng.normal(0, 0.08, (count, 2)))
    stretch[:, 0] *= rng.choice((-1, 1), count)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]).transpose(2, 0, 1)
    warp = np.dstack([rotation * stretch[:, None], centre])
    grid = functional.affine_grid(tensor(warp), [count, 3, SIDE, SIDE], align_corners=False)
    return functional.grid_sample(pictures.float(), grid, mode, padding_mode="reflection", align_corners=False)


def shifted(pictures: Tensor, rng: np.random.Generator) -> Tensor:
    """As if they were framed a little otherwise."""
    offsets = rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, (len(pictures), 2, 1))
    warp = tensor(np.dstack([np.tile(np.eye(2) * (1 - _MOST_SHIFT), (len(pictures), 1, 1)), offsets]))
    grid = functional.affine_grid(warp.to(pictures.device), list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, "bicubic", "border", align_corners=False).clamp(0, 1)


def edge(inside_by: Tensor, sharpness: float = 30) -> Tensor:
    """1 inside a shape and 0 outside it, with a soft rim."""
    return (sharpness * inside_by).clamp(0, 1)


def oval(centre: Array, radius: Array) -> Tensor:
    across, down = each(centre).unbind(1)
    return edge(1 - torch.hypot(ACROSS - across, DOWN - down)[:, None] / each(radius), 8)


def clouds(count: int) -> Tensor:
    """B x 1 x 64 x 64 of smooth noise, with a spread of about 1."""
    octaves = (height * torch.randn(count, 1, rows, columns) for rows, columns, height in _CLOUD_OCTAVES)
    return torch.stack([functional.interpolate(octave, SIDE, mode="bilinear") for octave in octaves]).sum(0)
