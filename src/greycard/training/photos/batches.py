"""Batches from ordinary photos."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from greycard.colour.angles import to_chroma
from greycard.training.photos import grading, scenery
from greycard.training.photos.album import Album
from greycard.training.photos.canvas import ACROSS, DOWN, each, mixed, oval, some
from greycard.training.photos.casts import TO_SENSOR, random_casts, with_casts
from greycard.types import Array


class Subject(NamedTuple):
    """Its `share` of the scenes, what it is `drawn` with, and the share of it that is made `vivid`.

    Its casts are `cast_scale` times the usual: few cameras get a landscape wrong, and a sunset is right as it is.
    """

    share: float
    drawn: Callable[[Tensor, np.random.Generator], Tensor] | None = None
    vivid: float = 0.0
    cast_scale: float = 1.0


SUBJECTS = {
    "scene": Subject(0.67, vivid=0.07),
    "face": Subject(0.11),
    "sky": Subject(0.11, scenery.under_a_sky, vivid=0.35, cast_scale=0.45),
    "autumn": Subject(0.05, scenery.in_autumn, vivid=0.5, cast_scale=0.4),
    "paper": Subject(0.06, scenery.with_paper),
}
VIVID_CAST_SCALE = 0.25
"""A photo that has been edited has had its balance looked at."""
WITH_FACE, SPLICED, ISOLATED = 0.25, 0.12, 0.07
"""The shares of plain scenes that have a face pasted in; that are two photos; and that are on black or white."""
REAL_CAST = 0.05
"""The share of scenes that are photos with a known cast of their own, where there are some."""
OVEREXPOSED = 0.3


def _composed(album: Album, pixels: Tensor, rng: np.random.Generator) -> Tensor:
    rows, count = some(pixels, SPLICED, rng)
    if count:
        across, down, offset = each(rng.normal(size=(count, 3)) * (0.5, 1, 0.4)).unbind(1)
        side = (across * ACROSS + down * DOWN + offset > 0)[:, None]
        pixels[rows] = torch.where(side, album.crops(rng.choice(album.scenes, count), rng), pixels[rows])
    rows, count = some(pixels, WITH_FACE * (len(album.faces) > 0), rng)
    if count:
        radius, centre = rng.uniform(0.2, 0.8, count), rng.uniform(-0.4, 0.4, (count, 2))
        faces = album.warped(rng.choice(album.faces, count), 1 / radius, -centre / radius[:, None], rng)
        pixels[rows] = torch.lerp(pixels[rows], faces * each(rng.uniform(0.6, 1.3, count)), oval(centre, radius))
    rows, count = some(pixels, ISOLATED, rng)
    if count:
        backdrop = each(np.where(rng.random(count) < 0.6, rng.uniform(0, 0.003, count), 2))
        inside = oval(rng.uniform(-0.2, 0.2, (count, 2)), rng.uniform(0.4, 0.9, count)) > 0.5
        pixels[rows] = torch.where(inside, pixels[rows], backdrop)
    return pixels


def _right_scenes(album: Album, size: int, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """Scenes with no cast, and the scale of the one that each is to get."""
    names = rng.choice(list(SUBJECTS), size, p=[subject.share for subject in SUBJECTS.values()])
    drawn_from = {"face": album.faces if len(album.faces) else album.scenes, "autumn": album.foliage}
    pixels = album.crops(np.array([rng.choice(drawn_from.get(name, album.scenes)) for name in names]), rng)
    grading.recolour(pixels, rng)
    if len(rows := np.flatnonzero(names == "scene")):
        pixels[rows] = _composed(album, pixels[rows], rng)
    pixels = grading.graded(pixels, rng)
    for name, subject in SUBJECTS.items():
        if subject.drawn and len(rows := np.flatnonzero(names == name)):
            pixels[rows] = subject.drawn(pixels[rows], rng)
    is_vivid = rng.random(size) < [SUBJECTS[name].vivid for name in names]
    if len(rows := np.flatnonzero(is_vivid)):
        pixels[rows] = grading.vivid(pixels[rows], rng)
    return pixels, np.where(is_vivid, VIVID_CAST_SCALE, 1) * [SUBJECTS[name].cast_scale for name in names]


def _real_casts(album: Album, count: int, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """Photos that came with a cast, made a little stronger or weaker, and what became of grey."""
    rows = rng.choice(list(album.casts), count)
    casts = np.array([album.casts[row] for row in rows])
    gains = casts ** rng.uniform(-0.15, 0.4, (count, 1)) * np.exp(rng.normal(0, 0.04, (count, 3)))
    return album.crops(rows, rng) * each(gains / gains.max(1, keepdims=True)), casts * gains


def _as_sampled(pixels: Tensor, rng: np.random.Generator) -> Array:
    """With the grain of a few 8-bit pixels, clipped after the cast as a camera's is, and in an average sensor's RGB."""
    count = len(pixels)
    gain = each(np.where(rng.random(count) < OVEREXPOSED, rng.uniform(1, 1.4, count), 1))
    grain = torch.randn_like(pixels[:, :1]) * each(0.03 * rng.random(count) ** 2)
    signal = (pixels.clamp(min=0).sqrt() * (gain + grain) + 0.002 * torch.randn_like(pixels[0])).clamp(0, 1)
    return mixed(TO_SENSOR, signal * signal).numpy()


def batch(album: Album, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """B x 3 x 64 x 64 samples, and their casts' chroma."""
    pixels, cast_scales = _right_scenes(album, size, rng)
    pixels, greys = with_casts(pixels, random_casts(size, rng) * cast_scales[:, None], rng)
    rows, count = some(pixels, REAL_CAST * bool(album.casts), rng)
    if count:
        pixels[rows], greys[rows] = _real_casts(album, count, rng)
    return _as_sampled(pixels, rng), to_chroma(greys @ TO_SENSOR.T)
