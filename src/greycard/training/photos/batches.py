"""Batches of scenes, each rendered by a random camera both wrongly and rightly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from greycard.colour.angles import CHROMA_AXES, to_chroma
from greycard.colour.spaces import SRGB
from greycard.core.light import FAINTEST
from greycard.training.photos import casts, grading, scenery
from greycard.training.photos.album import Album
from greycard.training.photos.cameras import Cameras
from greycard.training.photos.canvas import ACROSS, DOWN, TO_SENSOR, each, luminance, mixed, oval, some, warped
from greycard.training.photos.labelled import LabelledScenes
from greycard.types import Array


class RenderedPairs(NamedTuple):
    """B x 3 x 64 x 64 `wrong` photos and some pixels of the `right` ones, in linear sRGB.

    `chroma` is what became of mid-grey, in an average sensor's RGB. A photo that `is_right` needs no correction.
    """

    wrong: Tensor
    right: Tensor
    chroma: Array
    is_right: Array


class KindOfScene(NamedTuple):
    """Its `share` of the scenes, what it is `drawn` with, and the share of it that is made `vivid`.

    Its casts are `cast_scale` times as common as the usual, and weaker: few cameras get a landscape wrong, and a
    sunset is right as it is.
    """

    share: float
    drawn: Callable[[Tensor, np.random.Generator], Tensor] | None = None
    vivid: float = 0.0
    cast_scale: float = 1.0


SUBJECTS = {
    "scene": KindOfScene(0.635, vivid=0.07),
    "face": KindOfScene(0.11),
    "sky": KindOfScene(0.12, scenery.under_a_sky, vivid=0.35, cast_scale=0.45),
    "autumn": KindOfScene(0.06, scenery.in_autumn, vivid=0.5, cast_scale=0.4),
    "fire": KindOfScene(0.015, scenery.on_fire, cast_scale=0.0),
    "paper": KindOfScene(0.06, scenery.with_paper),
}
VIVID_CAST_SCALE = 0.25
"""A photo that has been edited has had its balance looked at."""
WITH_FACE = 0.25
"""The share of plain scenes that have a face pasted in."""
SPLICED = 0.12
"""The share that are made of two photos."""
ISOLATED = 0.07
"""The share that are on black or white."""
REAL_CAST = 0.05
"""The share of scenes that are photos with a known cast of their own, where there are some."""
SPLICED_LABELLED = 0.25
AUTUMN_LABELLED = 0.06
"""Of those in daylight. They hold more woods than the photos do."""
RIGHT_PHOTOS = 0.27
"""The share of photos that get no cast."""
RIGHT_LABELLED = 0.08
"""The same for labelled scenes."""
REEXPOSED = 0.6
EXPOSURE_SPREAD = 0.45
MASKED = 0.12
"""The share with a black patch."""
CRUSHED = 0.1
"""The share whose shadows are crushed to black."""
MID_GREY = 0.18
JUDGED = slice(1, None, 4)
"""The rows and columns on which a correction is judged."""
_WEAKEST_GAIN = 0.04


def _spliced(pixels: Tensor, others: Tensor, rng: np.random.Generator) -> Tensor:
    across, down, offset = each(rng.normal(size=(len(pixels), 3)) * (0.5, 1, 0.4)).unbind(1)
    return torch.where((across * ACROSS + down * DOWN + offset > 0)[:, None], others, pixels)


def _composed(album: Album, pixels: Tensor, rng: np.random.Generator) -> Tensor:
    rows, count = some(pixels, SPLICED, rng)
    if count:
        pixels[rows] = _spliced(pixels[rows], album.crops(rng.choice(album.scenes, count), rng), rng)
    rows, count = some(pixels, WITH_FACE * (len(album.faces) > 0), rng)
    if count:
        radius, centre = rng.uniform(0.2, 0.8, count), rng.uniform(-0.4, 0.4, (count, 2))
        faces = warped(album.pixels[rng.choice(album.faces, count)], 1 / radius, -centre / radius[:, None], rng)
        pixels[rows] = torch.lerp(pixels[rows], faces * each(rng.uniform(0.6, 1.3, count)), oval(centre, radius))
    rows, count = some(pixels, ISOLATED, rng)
    if count:
        backdrop = each(np.where(rng.random(count) < 0.6, rng.uniform(0, 0.003, count), 2))
        inside = oval(rng.uniform(-0.2, 0.2, (count, 2)), rng.uniform(0.4, 0.9, count)) > 0.5
        pixels[rows] = torch.where(inside, pixels[rows], backdrop)
    return pixels


class RightScenes(NamedTuple):
    """Scenes with no cast, the scale of the one that each is to get, and which of them are out of doors by day."""

    pixels: Tensor
    cast_scales: Array
    in_daylight: Array


def right_scenes(album: Album, size: int, rng: np.random.Generator) -> RightScenes:
    names = rng.choice(list(SUBJECTS), size, p=[subject.share for subject in SUBJECTS.values()])
    drawn_from = {"face": album.faces if len(album.faces) else album.scenes, "autumn": album.foliage}
    photos = np.array([rng.choice(drawn_from.get(name, album.scenes)) for name in names])
    pixels, in_daylight = album.crops(photos, rng), np.isin(photos, album.outdoors) | (names == "sky")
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
    cast_scales = np.where(is_vivid, VIVID_CAST_SCALE, 1) * [SUBJECTS[name].cast_scale for name in names]
    return RightScenes(pixels, cast_scales, in_daylight & (names != "paper"))


def _as_photographed(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """With the grain of a few 8-bit pixels, and now and then a black patch."""
    count = len(pixels)
    grain = torch.randn_like(pixels[:, :1]) * each(0.04 * rng.random(count) ** 2)
    signal = (pixels.clamp(min=0).sqrt() * (1 + grain) + 0.002 * torch.randn_like(pixels[0])).clamp(0, 1)
    across, down = each(rng.uniform(-1, 1, (count, 2))).chunk(2, 1)
    reach = each(rng.uniform(0.1, 0.35, count) * (rng.random(count) < MASKED))
    level = luminance(signal)
    is_lit = level >= level.mean((2, 3), keepdim=True) * each(
        rng.uniform(0, 0.45, count) * (rng.random(count) < CRUSHED)
    )
    return signal * signal * is_lit * (torch.maximum((ACROSS - across).abs(), (DOWN - down).abs()) >= reach)


def _rendered(
    cameras: Cameras, scenes: Tensor, warmth: Array, cast: Array, is_right: Array, rng: np.random.Generator
) -> RenderedPairs:
    """`warmth` is the true light's chroma along the locus. A scene that `is_right` does not get its `cast`."""
    count = len(scenes)
    cast = np.where(is_right[:, None], rng.normal(0, casts.RIGHT_SPREAD, (count, 2)), cast)
    in_sensor = np.exp(cast @ CHROMA_AXES)
    # Plain gains on a photo's own channels are to give the cast that they would in a sensor's.
    in_srgb = np.maximum(in_sensor @ np.linalg.inv(TO_SENSOR).T, _WEAKEST_GAIN)
    is_in_srgb = (cameras.to_sensor == np.eye(3)).all((1, 2))[:, None]
    gains = np.where(is_in_srgb, in_srgb, in_sensor)
    # A camera's exposure keeps the luminance. Plain gains may instead spare the brightest channel.
    spared = rng.random(count) * cameras.is_plain
    gains = each(gains / (gains.max(1) ** spared * (gains @ SRGB.to_xyz[1]) ** (1 - spared))[:, None])
    believed = warmth - cast[:, 0]
    wrong = cameras.rendered(scenes * gains * casts.second_lights(scenes, ~is_right, rng), believed)
    right = cameras.rendered(scenes[..., JUDGED, JUDGED], warmth).clamp(0, 1)
    grey = cameras.rendered(cameras.inverse_curve(torch.full((count, 3, 1, 1), MID_GREY)) * gains, believed)
    light = grey.flatten(1).numpy().astype(np.float64)
    light = np.maximum(light, FAINTEST * light.max(1, keepdims=True))
    return RenderedPairs(_as_photographed(wrong, rng), right, to_chroma(light @ TO_SENSOR.T), is_right)


def from_photos(album: Album, size: int, rng: np.random.Generator) -> RenderedPairs:
    """Each is taken back through its camera. A photo that came with a cast first loses it."""
    photos, cast_scales, in_daylight = right_scenes(album, size, rng)
    cameras = Cameras.random(size, rng)
    cast = casts.random_casts(size, rng, in_daylight) * cast_scales[:, None] ** 0.75
    is_right = rng.random(size) > (1 - RIGHT_PHOTOS) * cast_scales
    rows, count = some(photos, REAL_CAST * bool(album.casts), rng)
    if count:
        chosen = rng.choice(list(album.casts), count)
        lights = np.array([album.casts[row] for row in chosen])
        photos[rows] = album.crops(chosen, rng) * each((lights @ SRGB.to_xyz[1])[:, None] / lights)
        cast[rows], is_right[rows] = to_chroma(lights @ TO_SENSOR.T) * rng.uniform(0.8, 1.3, (count, 1)), False
    warmth = np.maximum(cast[:, 0], 0)
    exposure = np.exp(rng.normal(-0.05, EXPOSURE_SPREAD, size) * (rng.random(size) < REEXPOSED))
    return _rendered(cameras, cameras.scenes_behind(photos, warmth, rng) * each(exposure), warmth, cast, is_right, rng)


def from_labelled(labelled: LabelledScenes, size: int, rng: np.random.Generator) -> RenderedPairs:
    """Most are under their own light, so a room is too warm more often than a street is."""
    scenes, lights = labelled.crops(size, rng)
    rows, count = some(scenes, SPLICED_LABELLED, rng)
    if count:
        scenes[rows] = _spliced(scenes[rows], labelled.crops(count, rng)[0], rng)
    grading.recolour(scenes, rng)
    lights = casts.dimmed(lights, rng)
    cast, is_right = casts.casts_under(lights, rng), rng.random(size) < RIGHT_LABELLED
    rows, count = some(scenes, AUTUMN_LABELLED * (lights[:, 0] < casts.BLUEST_LAMP), rng)
    if count:
        woods = grading.vivid(scenery.in_autumn(mixed(np.linalg.inv(TO_SENSOR), scenes[rows]), rng), rng)
        scenes[rows], is_right[rows] = mixed(TO_SENSOR, woods), rng.random(count) > VIVID_CAST_SCALE
    return _rendered(Cameras.random(size, rng, plain=0), scenes, lights[:, 0], cast, is_right, rng)
