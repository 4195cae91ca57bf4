"""Learn the numbers in `render/tone_curved.py` by the colour error of the corrected picture, and print them.

    python scripts/fit_correction.py DEVELOPED/validation DATA/thumbnails/{nus,cube,tau}-*

Half of each batch is from the pairs that `benchmarks/developed.py` makes, and half from the simulated cameras that the
photo model learns from. Each pair's light is learned too, since an estimate aims at the light that looks best. Train
the photo model again afterwards.
"""

import sys
from pathlib import Path

import numpy as np
import pyvips
import torch

from greycard.colour.adaptation import BRADFORD
from greycard.colour.angles import to_chroma
from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB
from greycard.core.arrays import Ramp, picked
from greycard.datasets.dataset import read_datasets
from greycard.render.highlights import Compression
from greycard.render.tone_curved import STRETCHES, Fit
from greycard.training.photos import batches
from greycard.training.photos.canvas import TO_SENSOR, tensor
from greycard.training.photos.colour_error import ColourError
from greycard.training.photos.labelled import WITH_HIGHLIGHTS, LabelledScenes
from greycard.training.samples import sampled
from greycard.types import quiet

SEED, STEPS, BATCH, POINTS = 0, 1500, 128, 16
RATE, LIGHT_STEP = 0.006, (0.02, 0.006)
LEAST_SHARE = 0.015
"""Each of the sensor's channels sees some of any light, so no gain is infinite."""
FALLING = Ramp(0.55, 0.9)
"""Set by eye. The scenes have few bright yellows, and a fitted ramp starts too late to keep them from mint."""


def points_of(path):
    levels = pyvips.Image.new_from_file(str(path)).numpy()[..., :3]
    return SRGB.curve.decode(picked(levels, (POINTS, POINTS)).reshape(-1, 3) / 255)


def developed_pairs(folder):
    paths = [path for path in sorted(folder.glob("*/*.png")) if not path.stem.endswith("-right")]
    rights = [path.with_stem(path.stem.rsplit("-", 1)[0] + "-right") for path in paths]
    return [tensor(list(map(points_of, side))) for side in (paths, rights)]


def simulated_pairs(folders, count, rng):
    scenes = LabelledScenes.of(sampled(read_datasets(folders), quiet, WITH_HIGHLIGHTS))
    pairs = batches.from_labelled(scenes, count, rng)
    return [side.flatten(2).mT for side in (pairs.wrong[..., batches.JUDGED, batches.JUDGED], pairs.right)]


def summing_to(total, matrices):
    return matrices + torch.diag_embed(total - matrices.sum(-1))


def rounded(values):
    """Nested tuples. The diagonal takes up the rounding, so that each row keeps its sum."""
    if values.ndim > 2:
        return tuple(map(rounded, values))
    matrix = summing_to(values.sum(1).round(), values.double().round(decimals=3)).round(decimals=3)
    return tuple(map(tuple, matrix.tolist()))


def learned(wrong, right):
    error, sensor = ColourError(), tensor(white_preserving(BRADFORD @ SRGB.to_xyz))
    mixing, rising = torch.zeros(len(STRETCHES), 3, 3), tensor([0.5])
    lights = tensor(to_chroma(np.divide(*(side.mean(1).numpy() @ TO_SENSOR.T + 1e-6 for side in (wrong, right)))))
    optimiser = torch.optim.Adam([values.requires_grad_() for values in (sensor, mixing, rising)])
    for left in np.linspace(1, 0, STEPS):
        error.to_sensor, error.mixing = summing_to(1, sensor), summing_to(0, mixing)
        error.compression = torch.cat([rising, tensor([1, *FALLING])]).view(2, 2)
        rows = torch.randint(len(wrong), (BATCH,))
        chroma = lights[rows].requires_grad_()
        optimiser.zero_grad()
        error(wrong[rows], right[rows], chroma).mean().backward()
        optimiser.param_groups[0]["lr"] = RATE * left
        optimiser.step()
        sensor.data.clamp_(min=LEAST_SHARE)
        lights[rows] -= chroma.grad.sign() * tensor(LIGHT_STEP) * left
    return Fit(
        rounded(error.to_sensor), rounded(error.mixing), Compression(Ramp(round(rising.item(), 3), 1.0), FALLING)
    )


if __name__ == "__main__":
    torch.manual_seed(SEED)
    developed = developed_pairs(Path(sys.argv[1]))
    simulated = simulated_pairs(list(map(Path, sys.argv[2:])), len(developed[0]), np.random.default_rng(SEED))
    print(learned(*map(torch.cat, zip(developed, simulated, strict=True))))
