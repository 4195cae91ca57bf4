"""Making new scenes, sensors and lights out of the labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from greycard.colour.angles import from_chroma
from greycard.estimators.common_space import MATRIX_DOUBT, spread_of
from greycard.estimators.sampling import SIDE
from greycard.training.resampling import paint
from greycard.training.samples import Samples, shares_by_set
from greycard.types import Array

MIXED = 0.25
"""The share of images that are part one scene and part another, under one light."""
RELIT = 0.2
"""The share that are moved under another image's light, unless their camera is named: that unties scene and light."""
TURNED = 0.25
"""The share that are given any of the four ways up. The rest keep their sky on top."""
WINDOW = 0.45
"""The share with a bright view under another light. Few sets have one, and then the brightest thing decides."""
LAMP = 0.3
"""The share with a second light on part of the scene."""
BURNT = 0.25
"""The share with highlights that clipped at an unknown level."""
BACKLIT = 0.25
"""The share of those views that are all around a subject, and out of focus. The light is still the subject's."""
DEEP_BLUE = 0.025
"""The share under a light that is bluer than any label, as at dusk or under water."""
WEATHER = 0.07
"""Unless its camera is named, a light moves along the locus by this deviation: each set has a climate of its own."""
REPAINTED = 0.6
"""The share in which one surface takes another colour."""
SOFTENED = 0.4
"""The share that are smoother than a thumbnail."""
HAZY = 0.2
"""The share that have flare."""
NOISY = 0.4
"""The share with shot noise. More noise and blur than here make the model no steadier under either."""
LOG_NOISE = (-5, -2.8)
"""The base-10 log of its variance at the mean level, over that level's square."""
FLAT = 0.015
"""The share that show one colour alone, and so say nothing about the light."""
FRINGED = 0.3
"""The share whose red and blue were sampled beside green, as a mosaic's are, which makes detail noisy."""
FROM_PHOTOS = 0.3
"""The share that are ordinary photos, where there are some. Each is moved under a labelled image's light."""
OWN = 0.5
"""The share for which a model that may keep its cameras is told which one it is."""
_EVERYWHERE = np.array([0, 0, 1], np.float32)
_MIDDLE = (SIDE - 1) / 2


@dataclass(frozen=True, eq=False)
class Batch:
    """B x 3 x 64 x 64 samples and their lights' chroma, in the common space.

    `named` is false where the model is not told a sample's camera. Photos count as one more of the `cameras`.
    """

    pixels: Array
    chroma: Array
    doubts: Array
    cameras: Array
    named: Array


@cache
def _grain() -> Array:
    return np.random.default_rng(0).standard_normal(2**20, np.float32)


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    start = rng.integers(len(_grain()) - prod(shape))
    return _grain()[start : start + prod(shape)].reshape(shape)


def _plane(slope: Array, middle: float) -> Array:
    return np.array([*slope, middle - _MIDDLE * slope.sum()], np.float32)


def _draw(source: Array, colour: Array, side: Array, out: Array, rng: np.random.Generator) -> None:
    """A random crop, turn and flip, at a random exposure with a gradient across it."""
    turn = (rng.random() < TURNED) * rng.integers(4) * np.pi / 2 + rng.normal() * 0.15
    scale = rng.uniform(0.6, 1.1) * np.exp(rng.normal(size=2) * 0.08) * (1, rng.choice((-1, 1)))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * scale
    middle = _MIDDLE * (1 + rng.uniform(-1, 1, 2) * max(1 - abs(scale).mean(), 0))
    warp = np.column_stack([linear, middle - _MIDDLE * linear.sum(1)]).astype(np.float32)
    ramp = _plane(rng.uniform(-0.6, 0.6, 2) / SIDE, 1) * np.float32(np.exp(rng.normal() * 0.3))
    paint(source, warp, rng.random() < 0.5, colour.astype(np.float32), ramp, side, out)


def _scene(camera: Samples, light: Array, spread: float, out: Array, rng: np.random.Generator, row: int) -> None:
    """The scene as a sensor with other filters would record it: a mix of channels that keeps grey surfaces grey."""
    mix = rng.normal(size=(3, 3)) * spread * ((1, 1, 0.4), (0.7, 1, 0.7), (0.4, 1, 1))
    sensor = light[:, None] * (np.eye(3) + mix - np.diag(mix.sum(1)))
    _draw(camera.pixels[row], sensor / camera.lights[row], _EVERYWHERE, out, rng)
    if rng.random() < MIXED:
        other, side = rng.integers(len(camera)), _plane(rng.normal(size=2), rng.normal() * SIDE / 5)
        _draw(camera.pixels[other], sensor / camera.lights[other], side, out, rng)


def _add_window(camera: Samples, pixels: Array, rng: np.random.Generator) -> None:
    view = np.empty_like(pixels)
    _draw(camera.pixels[rng.integers(len(camera))], np.diag(1 / camera.daylight), _EVERYWHERE, view, rng)
    view *= pixels.mean() / (view.mean() + 1e-9) * np.exp(rng.uniform(0, 2.5))
    if rng.random() < BACKLIT:
        for _ in range(3):
            _soften(view, rng)
        top, left, right = rng.integers(0, 20), *rng.integers(8, 24, 2)
        view[:, top:, left:-right] = pixels[:, top:, left:-right]
        horizon = rng.integers(SIDE // 2, SIDE)
        pixels[:, :horizon] = view[:, :horizon]
    else:
        height, width = rng.integers(6, 36, 2)
        top, left = rng.integers(SIDE - height), rng.integers(SIDE - width)
        pane = np.s_[:, top : top + height, left : left + width]
        pixels[pane] = view[pane]


def _add_lamp(colour: Array, pixels: Array, rng: np.random.Generator) -> None:
    """`colour` is relative to the main light's."""
    down, across = np.exp(-0.5 * ((np.arange(SIDE) - rng.uniform(-10, SIDE + 10, (2, 1))) / rng.uniform(8, 22)) ** 2)
    pixels *= 1 + np.multiply.outer(colour / colour.mean() * rng.uniform(0.3, 2.5), np.outer(down, across))


def _burn(camera: Samples, pixels: Array, rng: np.random.Generator) -> None:
    """The level is uneven, as it is after shading correction or resizing, so sampling cannot leave these pixels out."""
    greens = np.sort(pixels[1, ::2, ::2], axis=None)
    level = greens[int(rng.uniform(0.9, 1) * len(greens))] * (1 + 0.03 * _noise((SIDE, SIDE), rng))
    np.minimum(pixels, level / camera.daylight[:, None, None], out=pixels)


def _repaint(light: Array, pixels: Array, rng: np.random.Generator) -> None:
    """Every pixel of about one pixel's colour is tinted alike. Near-greys are left, since they show the light."""
    logs = np.log(pixels + np.float32(1e-6))
    ratios, (y, x) = logs[::2] - logs[1], rng.integers(SIDE, size=2)
    if pixels[1, y, x] > 0 and np.hypot(*(ratios[:, y, x] - np.log(light[::2]))) > 0.25:
        u, v = ratios - ratios[:, y, x, None, None]
        pixels *= np.exp(np.exp((u * u + v * v) / (-2 * 0.12**2)) * (0.3 * _noise((3, 1, 1), rng)))


def _soften(pixels: Array, rng: np.random.Generator) -> None:
    usable, side = pixels[1] > 0, rng.uniform(0.1, 0.33)
    taps = (np.eye(SIDE) * (1 - 2 * side) + (np.eye(SIDE, k=1) + np.eye(SIDE, k=-1)) * side).astype(np.float32)
    pixels[:] = taps @ pixels @ taps * (usable / (taps @ usable @ taps + np.float32(1e-9)))


def _fringe(pixels: Array, rng: np.random.Generator) -> None:
    green, beside = pixels[1], np.roll(pixels[1], 1, rng.integers(2))
    detail = abs(green - beside) / (green + beside + np.float32(1e-9)) * (beside > 0)
    pixels[::2] *= np.exp(_noise((2, SIDE, SIDE), rng) * detail * np.float32(rng.uniform(0, 0.6)))


def _degrade(pixels: Array, rng: np.random.Generator) -> None:
    brightness = pixels.sum(0)
    pixels *= (brightness / (brightness.mean() + 1e-9) + 1e-3) ** (0.15 * rng.normal())
    if rng.random() < HAZY:
        pixels += (pixels[1] > 0) * pixels.mean((1, 2), keepdims=True) * rng.uniform(0, 0.15)
    if rng.random() < SOFTENED:
        _soften(pixels, rng)
    elif rng.random() < FRINGED:
        _fringe(pixels, rng)
    if rng.random() < FLAT:
        pixels[:] = np.exp(rng.normal(size=3) * 0.7)[:, None, None] / 4
    if rng.random() < 0.3:
        top, left = rng.integers(SIDE, size=2)
        pixels[:, top : top + rng.integers(4, 28), left : left + rng.integers(4, 28)] = 0
    if rng.random() < NOISY:
        pixels += _noise(pixels.shape, rng) * np.sqrt(
            pixels * (pixels[1].mean() * np.float32(10 ** rng.uniform(*LOG_NOISE)))
        )
        pixels *= pixels.min(0) > 0


def batch(
    cameras: Sequence[Samples],
    size: int,
    rng: np.random.Generator,
    *,
    names_cameras: bool,
    photos: Samples | None = None,
) -> Batch:
    """The more doubtful a sample's daylight is said to be, the further its light is moved from where it lay."""
    which = rng.choice(len(cameras), size, p=shares_by_set(cameras))
    is_photo = rng.random(size) < (FROM_PHOTOS if photos else 0)
    named = (rng.random(size) < (OWN if names_cameras else 0)) & ~is_photo
    doubts = np.where(named, 0, rng.choice([0, MATRIX_DOUBT, 0.6, 1], size, p=[0.2, 0.55, 0.1, 0.15]))
    chroma = rng.normal(size=(size, 2)) * spread_of(doubts)
    chroma[:, 0] += rng.normal(size=size) * WEATHER * ~named
    pixels = np.empty((size, 3, SIDE, SIDE), np.float32)
    for index, camera in enumerate(cameras[number] for number in which):
        row = int(rng.integers(len(camera)))
        chroma[index] += camera.chroma[rng.integers(len(camera)) if not named[index] and rng.random() < RELIT else row]
        if not named[index] and rng.random() < DEEP_BLUE:
            chroma[index] = rng.uniform(-0.72, -0.35), rng.normal(0.08, 0.06)
        scenes, row = (photos, int(rng.integers(len(photos)))) if photos and is_photo[index] else (camera, row)
        _scene(scenes, from_chroma(chroma[index]), 0.04 if named[index] else 0.1, pixels[index], rng, row)
        if rng.random() < WINDOW * (1 if chroma[index, 0] > 0.2 else 0.25):  # Warm light is mostly indoors.
            _add_window(camera, pixels[index], rng)
        if rng.random() < LAMP:
            _add_lamp(from_chroma(rng.choice(camera.chroma) - chroma[index]), pixels[index], rng)
        if rng.random() < BURNT:
            _burn(camera, pixels[index], rng)
        if rng.random() < REPAINTED:
            _repaint(from_chroma(chroma[index]), pixels[index], rng)
        _degrade(pixels[index], rng)
    return Batch(pixels, chroma, doubts, np.where(is_photo, len(cameras), which), named)
