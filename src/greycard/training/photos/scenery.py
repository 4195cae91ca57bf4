"""Subjects that good photos hold too seldom, drawn over them: skies and seas, autumn, fire, and paper and plates.

The first three are strongly coloured and right as they are. Paper and plates are white, and so show a cast plainly.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greycard.estimators.sampling import SIDE
from greycard.training.photos.canvas import ACROSS, DOWN, clouds, each, edge, luminance, standard_level, tensor
from greycard.types import RGB, Array

Range = tuple[RGB, RGB]


class Sky(NamedTuple):
    """Each colour lies between two in linear sRGB. `land` is the light on the ground."""

    zenith: Range
    horizon: Range
    cloud: Range
    land: Range


_BLUE: Range = ((0.03, 0.15, 0.55), (0.25, 0.45, 0.85))
_SKIES = {
    "fair": Sky(
        _BLUE, ((0.2, 0.42, 0.8), (0.65, 0.75, 0.88)), ((0.55, 0.6, 0.68), (0.9, 0.9, 0.9)), ((1, 1, 1), (1, 1, 1))
    ),
    "clear": Sky(
        _BLUE,
        ((0.12, 0.32, 0.72), (0.45, 0.62, 0.85)),
        ((0.3, 0.45, 0.75), (0.7, 0.78, 0.9)),
        ((0.85, 0.92, 1), (1, 1, 1)),
    ),
    "afterglow": Sky(
        ((0.05, 0.08, 0.25), (0.4, 0.35, 0.42)),
        ((0.9, 0.15, 0.03), (1.1, 0.7, 0.25)),
        ((0.3, 0.08, 0.1), (0.95, 0.4, 0.2)),
        ((0.05, 0.03, 0.03), (0.6, 0.42, 0.3)),
    ),
    "sunset": Sky(
        ((0.2, 0.04, 0.02), (0.7, 0.36, 0.15)),
        ((0.9, 0.2, 0.02), (1.1, 0.75, 0.25)),
        ((0.15, 0.04, 0.03), (0.9, 0.4, 0.1)),
        ((0.04, 0.02, 0.01), (0.7, 0.4, 0.2)),
    ),
    "golden": Sky(
        ((0.2, 0.09, 0.02), (0.75, 0.5, 0.3)),
        ((0.6, 0.18, 0.02), (1.1, 0.7, 0.3)),
        ((0.12, 0.06, 0.03), (0.7, 0.4, 0.2)),
        ((0.01, 0.006, 0.003), (0.2, 0.12, 0.06)),
    ),
    "dusk": Sky(
        ((0.003, 0.008, 0.05), (0.04, 0.1, 0.4)),
        ((0.03, 0.08, 0.3), (0.4, 0.3, 0.45)),
        ((0.02, 0.03, 0.1), (0.2, 0.2, 0.4)),
        ((0.03, 0.04, 0.08), (0.3, 0.33, 0.5)),
    ),
}
_WITH_SUN = ("afterglow", "sunset", "golden")
_SUN = (1.5, 1.0, 0.4)
"""The glow around a low sun."""
_SUN_SHOWS = 0.6
_DISC = (6.0, 4.0, 1.6)
"""The sun itself, and its glitter on the sea."""
_SEA = ((0.15, 0.22, 0.28), (0.75, 0.75, 0.75))
"""The least and the most of the sky's colour that water gives back."""
_WITH_SEA = 0.45
_PLATES = 0.3
_ILLUSTRATED = 0.25
_COLOURED_INK = 0.3
_AUTUMN = ((0.3, -0.55, 0), (1.8, 0.1, 0))
"""The least and the most that is added to a leaf's r, g and b, for each unit of its greenness."""
_THROUGH_LEAVES = (1.0, 0.55, 0.08)
"""The deepest colour of the light under autumn trees."""
_FLAME = ((1.2, 0.35, 0.003), (4.0, 1.9, 0.3))
"""The least and the most r, g and b of a fire's heart."""
_COOLING = (1.0, 1.7, 3.0)
"""Each channel falls as this power of the heat."""


def _colours(ranges: Array, rng: np.random.Generator) -> Tensor:
    """One for each of B x 2 x 3 ranges."""
    share = rng.random((len(ranges), 1))
    return each(ranges[:, 0] ** (1 - share) * ranges[:, 1] ** share * np.exp(rng.normal(0, 0.08, (len(ranges), 3))))


def under_a_sky(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """The photo becomes the land, whose skyline follows its brightness."""
    count, names = len(pixels), rng.choice(list(_SKIES), len(pixels))
    zenith, horizon, cloud, land_light = (_colours(part, rng) for part in np.swapaxes([_SKIES[n] for n in names], 0, 1))
    level = each(rng.uniform(-0.4, 0.9, count))
    height = ((level - DOWN).abs() / (level + 1)).clamp(max=1) ** each(rng.uniform(0.5, 1.3, count))
    sky = torch.lerp(horizon.sqrt(), zenith.sqrt(), height) ** 2
    sky = torch.lerp(sky, cloud, edge(clouds(count) - each(rng.uniform(-0.5, 2, count)), 0.7))
    beside_sun, has_sun = ACROSS - each(rng.uniform(-0.9, 0.9, count)), np.isin(names, _WITH_SUN)
    from_sun = torch.hypot(beside_sun, DOWN - level + each(rng.uniform(0, 0.6, count)))
    sky += each(np.outer(has_sun * rng.random(count), _SUN)) * (-5 * from_sun).exp()
    disc, radius = (
        each(np.outer(has_sun * (rng.random(count) < _SUN_SHOWS), _DISC)),
        each(rng.uniform(0.03, 0.16, count)),
    )

    relief = (luminance(pixels) + 0.02).log()
    relief = functional.avg_pool2d(relief - relief.mean((2, 3), keepdim=True), 5, 1, 2)
    skyline = relief * each(rng.uniform(-0.2, 0.2, count)) + clouds(count)[:, :, :1] * each(rng.uniform(0, 0.2, count))
    is_inland = each(rng.random(count) > _WITH_SEA)
    sea = sky * _colours(np.tile(_SEA, (count, 1, 1)), rng) * (clouds(count) / 4).exp()
    ripples = functional.interpolate(torch.randn(count, 1, SIDE, SIDE // 6), SIDE, mode="bilinear")
    glitter = disc * each(rng.random(count) ** 2 / 2) * (ripples - (beside_sun / radius) ** 2).exp()
    sea = sea * (ripples * each(rng.uniform(0, 0.5, count))).exp() + glitter
    sky += disc * (-((from_sun / radius) ** 2)).exp()
    shore = edge(DOWN - level - each(rng.uniform(0.3, 1.2, count)) + skyline)
    ground = torch.lerp(sea, pixels * land_light, torch.maximum(shore, is_inland))
    return torch.lerp(sky, ground, edge(DOWN - level + skyline * is_inland))


def in_autumn(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    red, green, blue = pixels.unbind(1)
    greenness = ((green - blue).relu() * (green > 0.7 * red))[:, None]
    patchiness = (1 + 0.3 * clouds(len(pixels))).clamp(0.2, 1.6)
    turned = pixels + greenness * each(rng.uniform(*_AUTUMN, (len(pixels), 3))) * patchiness
    # The more of the view is leaves, the more of their colour is on the rest.
    leafiness = (greenness > 0.2 * green[:, None]).float().mean((2, 3), keepdim=True)
    filtering = leafiness * each(rng.uniform(0, 1.2, len(pixels))) * patchiness
    return turned * (tensor(_THROUGH_LEAVES).view(3, 1, 1) ** filtering) * (1 + 0.6 * filtering)


def on_fire(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """Flames, embers or lamps in the dark. They take their texture from the photo."""
    count, level = len(pixels), standard_level(pixels)
    across, down = each(rng.uniform(-0.5, 0.5, (count, 2))).chunk(2, 1)
    outwards = torch.hypot(ACROSS - across, DOWN - down) / each(rng.uniform(0.3, 1.3, count))
    texture = level * each(rng.uniform(0.1, 0.5, count)) + 0.25 * clouds(count)
    heat = edge(1 - outwards + 0.4 * texture, 3) * (texture - 0.7).exp().clamp(max=1)
    flames = _colours(np.tile(_FLAME, (count, 1, 1)), rng) * heat ** tensor(_COOLING).view(3, 1, 1)
    return flames + pixels.flip(3) * each(np.outer(0.3 * rng.random(count) ** 3, _THROUGH_LEAVES))


def _print(down: Tensor, rng: np.random.Generator) -> Tensor:
    """The share of ink in each pixel: lines of text, in paragraphs."""
    count = len(down)
    lines = (down * each(rng.uniform(20, 70, count))).sin() > 0
    paragraphs = clouds(count) > each(rng.uniform(-1.5, 0.6, count))
    return (lines * paragraphs * torch.rand(count, 1, SIDE, SIDE) ** 2 * each(rng.uniform(0.3, 1.4, count))).clamp(
        max=1
    )


def with_paper(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """A printed sheet or a plate lies on the photo, and may fill the frame. A plate has some of the photo on it."""
    count = len(pixels)
    turn, is_plate = each(rng.normal(0, 0.25, count)), each(rng.random(count) < _PLATES) > 0
    across = ACROSS * turn.cos() + DOWN * turn.sin() - each(rng.normal(0, 0.15, count))
    down = DOWN * turn.cos() - ACROSS * turn.sin() - each(rng.normal(0, 0.15, count))
    to_rim = 1.4 * torch.hypot(across, down * each(rng.uniform(1, 1.6, count)))
    to_margin = torch.maximum(across.abs(), down.abs() * each(rng.uniform(0.7, 1.4, count)))
    outwards = torch.where(is_plate, to_rim, to_margin) / each(rng.uniform(0.45, 1.5, count))

    tilt, dip, vignette = each(rng.normal(0, 0.15, (count, 3))).chunk(3, 1)
    brightness = each(rng.uniform(0.22, 0.8, count))
    shading = brightness * (across * tilt + down * dip - vignette.abs() * (across * across + down * down)).exp()
    ink = each(rng.uniform(0, 0.15, (count, 3)) * np.where(rng.random((count, 1)) < _COLOURED_INK, 3, 0.5))
    white = each(np.exp(rng.normal(0, 0.02, (count, 3)))).expand_as(pixels)
    sheet = torch.lerp(white, ink, _print(down, rng) * (outwards < 0.85) * ~is_plate) * shading
    has_picture = is_plate | (tensor(rng.random((count, 1, 1, 1))) < _ILLUSTRATED)
    picture = edge(each(rng.uniform(0, 0.75, count)) * has_picture + 0.08 * clouds(count) * is_plate - outwards)
    return torch.lerp(pixels * brightness.sqrt(), torch.lerp(sheet, pixels.flip(2), picture), edge(1 - outwards))
