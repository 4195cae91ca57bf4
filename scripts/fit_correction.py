"""Learn the perceptron of `render/tone_curved.py` by the colour error of the corrected picture.

    python scripts/fit_correction.py DATA/everyday DATA/thumbnails/{nus,cube,tau}-*

It learns from the simulated cameras that the photo model does, given what truly became of grey. It takes two minutes
on one core, has seed 0, and writes the shipped file. Train the photo model again afterwards.
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from greycard.colour.adaptation import BRADFORD
from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB
from greycard.datasets.dataset import read_datasets
from greycard.datasets.good_photos import read_good_photos
from greycard.render.tone_curved import BENDS, WEIGHTS, Learned
from greycard.training.photos import batches
from greycard.training.photos.album import album_of
from greycard.training.photos.canvas import tensor
from greycard.training.photos.colour_error import ColourError
from greycard.training.photos.labelled import WITH_HIGHLIGHTS, LabelledScenes
from greycard.training.samples import sampled
from greycard.types import quiet

SEED, PAIRS, STEPS, BATCH, POINTS, WIDTH, RATE = 0, 32_000, 8000, 128, 32, 32, 0.006
LEAST_SHARE = 0.015
"""Each of the sensor's channels sees some of any light, so no gain is infinite."""
FIRST_LIMIT = 0.2
"""A bend learns nothing where its limit is below zero, so each starts above."""
CHECKED_LIGHTS = 32
CHECKED_CHROMA = (1.9, 0.6)
"""Each step also checks the correction on all colours, under so many lights, which reach this far from white."""
VOLUMES = (0.2, 1.6)
"""The least and the most that the bends make of a small cube of colours. Less turns gradients back; more is noisy."""
RISES = (0.1, 4.0)
"""The least and the most for each channel along a grey ramp, as a multiple of the ramp's own."""
STICKY_REACH = (0.55, 1.7)
"""Scales those lights for `sticky`. A picked grey may have any tint, but a lamp with no blue must lose colour."""
TINT_TOLERANCE = 0.25
"""The share by which a faint tint may differ from what plain gains leave, short of the highlights."""
FOLDING_COST, UNEVEN_COST, STICKY_COST, MINT_COST = 3, 10, 10, 40
STICKY_SHARE = 0.6
"""That last share of the steps counts `sticky`. From the start, it keeps the bends from finding their places."""
STRAYING_COST = 0.1
"""Of all that the bends add, against their folding. It keeps them gentle on colours that no scene holds."""


def simulated_pairs(album, labelled, rng):
    """Some pixels of the wrong and the right pictures, and the casts."""
    parts = []
    for _ in range(PAIRS // (2 * BATCH)):
        for wrong, right, chroma, is_right in (
            batches.from_photos(album, BATCH, rng),
            batches.from_labelled(labelled, BATCH, rng),
        ):
            columns = wrong[..., batches.JUDGED, batches.JUDGED].flatten(2).mT, right.flatten(2).mT, tensor(chroma)
            parts.append([column[~is_right] for column in columns])
    return map(torch.cat, zip(*parts, strict=True))


def at_first(rng):
    """Nothing is mixed or pushed yet, and the bends' sides face every way."""
    turns, bends = 2 * np.pi * (np.arange(BENDS) + 0.2) / BENDS, np.zeros((BENDS, 9))
    bends[:, 0], bends[:, 1], bends[:, 5] = 2 * np.cos(turns), 2 * np.sin(turns), FIRST_LIMIT
    return Learned(
        white_preserving(BRADFORD @ SRGB.to_xyz),
        rng.uniform(-1, 1, (WIDTH, 2)) * (1.8, 4),
        rng.uniform(-0.7, 0.7, WIDTH),
        rng.normal(0, 0.005, (bends.size + 6, WIDTH)),
        np.append(bends, np.zeros(6)),
    )


def folding(error, casts):
    """How far from their `VOLUMES` the bends leave small cubes of colours, half of which are near the light's own."""
    colours, lights = torch.rand(len(casts), 16, 3).square(), error.light_of(casts)[:, None] ** error.power
    colours[:, 8:] = torch.lerp(torch.rand(len(casts), 8, 1) * lights / lights.amax(2, True), colours[:, 8:], 0.1)
    corners = colours[:, :, None] + 0.01 * torch.eye(4)[:, 1:]
    mixed, added = (part.view_as(corners) for part in error.balanced(corners.flatten(1, 2), casts))
    plain, bent = ((100 * (cubes[:, :, 1:] - cubes[:, :, :1])).det() for cubes in (mixed.detach(), mixed + added))
    volumes = bent / plain.clamp(min=0.05)
    return (volumes - volumes.clamp(*VOLUMES)).abs().mean() + STRAYING_COST * added.abs().mean()


def uneven(error, casts):
    """How far a grey ramp's channels are from their `RISES`, and how much a colour darkens as it is exposed more."""
    greys = torch.linspace(0.05, 1, 48)[None, :, None].expand(len(casts), -1, 3)
    rises = error.corrected(greys.square(), casts).sqrt().diff(dim=1) / greys.diff(dim=1)
    colours = ((0.3 + 0.7 * torch.rand(len(casts), 1, 3)) * torch.logspace(-1, 0.6, 12)[:, None]).clamp(max=1)
    luminances = error.corrected(colours, casts) @ error.to_xyz[1]
    return (rises - rises.clamp(*RISES)).abs().mean() + 20 * (-luminances.diff(dim=1)).relu().mean()


def sticky(error, casts):
    """How much faint tints are lost or gained. If greys drew their neighbours in, a slider would not move them."""
    casts = casts * tensor(STICKY_REACH)
    tints = torch.randn(len(casts), 16, 2) * tensor([0.12, 0.05]) * torch.rand(len(casts), 16, 1)
    colours = error.light_of((casts[:, None] + tints).flatten(0, 1)).view(len(casts), -1, 3)
    colours = colours / colours.amax(2, True) * (0.01 + 0.55 * torch.rand(len(casts), 16, 1))
    before, light, after = (
        (linear @ error.to_srgb.inverse().T + 1e-5).log() @ error.axes.T
        for linear in (colours, error.light_of(casts)[:, None], error.corrected(colours, casts))
    )
    shares = (after - before + light).norm(dim=2) / ((before - light).norm(dim=2) + 0.005)
    return (shares - TINT_TOLERANCE).relu().mean()


def mint(error, casts):
    """How green bright yellows turn under a lamp. Their red is clipped, and the scenes have too few to show it."""
    yellows = torch.rand(len(casts), 8, 3) * tensor([0.15, 0.4, 0.2]) + tensor([0.85, 0.6, 0])
    yellows[..., 1] *= yellows[..., 0]
    red, green, _ = error.corrected(yellows, casts).sqrt().unbind(2)
    return ((green - red).relu() * (casts[:, :1] > 4 * casts[:, 1:].abs())).mean()


def learned(wrong, right, chroma, rng):
    error = ColourError(at_first(rng))
    optimiser = torch.optim.Adam([part.requires_grad_() for part in error.learned.buffers()], betas=(0.9, 0.98))
    for left in np.linspace(1, 0, STEPS):
        rows, points = torch.randint(len(wrong), (BATCH,)), torch.randperm(wrong.shape[1])[:POINTS]
        casts = tensor(rng.uniform(-1, 1, (CHECKED_LIGHTS, 2)) * CHECKED_CHROMA * rng.random((CHECKED_LIGHTS, 1)))
        loss = error(wrong[rows][:, points], right[rows][:, points], chroma[rows]).mean()
        loss += FOLDING_COST * folding(error, casts) + UNEVEN_COST * uneven(error, casts)
        loss += MINT_COST * mint(error, casts) + (STICKY_COST * sticky(error, casts) if left < STICKY_SHARE else 0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = RATE * left
        optimiser.step()
        error.learned.sensor.data.clamp_(min=LEAST_SHARE)
    return {name: part.detach().numpy() for name, part in error.learned.named_buffers()}


if __name__ == "__main__":
    torch.manual_seed(SEED)
    (everyday, *thumbnails), rng = map(Path, sys.argv[1:]), np.random.default_rng(SEED)
    album = album_of([read_good_photos(everyday, Path(__file__).with_name("everyday-casts.csv"))])
    labelled = LabelledScenes.of(sampled(read_datasets(thumbnails), quiet, WITH_HIGHLIGHTS))
    safetensors.numpy.save_file(learned(*simulated_pairs(album, labelled, rng), rng), WEIGHTS)
