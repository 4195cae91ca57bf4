"""Changes that leave a photo right: other colours for its things, and the looks that photographers like and keep."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greycard.colour.angles import from_chroma
from greycard.training.photos.canvas import ACROSS, DOWN, each, luminance, some, standard_level

REPAINTED = 0.06
"""The share with hues turned."""
PANELLED = 0.04
"""The share with a screen, a cloth or a wall of any colour over much of them."""
FLAT = 0.01
"""The share of one colour."""
GLOWING = 0.15
"""The share with a glow in part."""
NIGHT = 0.12
"""The share that are darkened."""


def recolour(pixels: Tensor, rng: np.random.Generator) -> None:
    """Greys stay grey."""
    rows, count = some(pixels, REPAINTED, rng)
    if count:
        pixels[rows] = torch.lerp(pixels[rows], pixels[rows].roll(int(rng.choice((1, 2))), 1), each(rng.random(count)))
    rows, count = some(pixels, PANELLED, rng)
    if count:
        across, down, width, height = each(rng.uniform((-0.3, -0.3, 0.4, 0.4), (0.3, 0.3, 0.9, 0.9), (count, 4))).chunk(
            4, 1
        )
        colour = each(from_chroma(rng.normal(0, (0.5, 0.22), (count, 2))) * rng.uniform(0.1, 0.45, (count, 1)))
        panel = colour * (luminance(pixels[rows]).flip(2) + 0.02) ** each(rng.uniform(0, 0.4, count))
        pixels[rows] = torch.where(
            ((ACROSS - across).abs() < width) & ((DOWN - down).abs() < height), panel, pixels[rows]
        )
    rows, count = some(pixels, FLAT, rng)
    if count:
        colour = each(np.minimum(0.15 * np.exp(rng.normal(0, 1.2, (count, 3))), 0.9))
        pixels[rows] = colour * (luminance(pixels[rows]) + 0.01) ** each(rng.uniform(-0.3, 0.3, count).clip(0))


def graded(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """A glow in part of the picture, night, and a little more or less colour and contrast."""
    rows, count = some(pixels, GLOWING, rng)
    if count:
        # A sunset or a lamp warms what is bright or high, and leaves the rest to the blue of the sky.
        level = standard_level(pixels[rows])
        by_level, by_height = each(rng.uniform((0, -1.5), (1.5, 1.5), (count, 2))).chunk(2, 1)
        warmth = (by_level * level + by_height * DOWN).tanh() + each(rng.uniform(-0.3, 0.25, count))
        glow = np.log(from_chroma(rng.uniform((0.3, -0.1), (1.1, 0.25), (count, 2))))
        pixels[rows] *= (warmth * each(glow - glow.max(1, keepdims=True) / 2)).exp()
    count = len(pixels)
    # Night darkens without deepening the colours, which would make any warm room look like a wrong balance.
    darkening = each(np.where(rng.random(count) < NIGHT, rng.uniform(0.3, 1.2, count), 0))
    contrast, saturation = each(np.exp(rng.normal(0, 0.08, count))), each(np.exp(rng.normal(0.02, 0.13, count)))
    exposure = each(np.exp(rng.normal(0, 0.2, count) * (rng.random(count) < 0.5)))
    saturated = torch.lerp(luminance(pixels), pixels, saturation).clamp(min=1e-6)
    return saturated**contrast * saturated.amax(1, keepdim=True) ** darkening * exposure


def vivid(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """Much more colour and local contrast, as an editor gives and a camera does not."""
    count, signal = len(pixels), pixels.clamp(min=1e-6).sqrt()
    grey = luminance(signal)
    detail = grey - functional.avg_pool2d(grey, 9, 1, 4, count_include_pad=False)
    edited = torch.lerp(grey, signal, each(rng.uniform(1.2, 1.9, count))) + detail * each(rng.uniform(0, 0.7, count))
    return edited.clamp(1e-3, 1) ** 2
