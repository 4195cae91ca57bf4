"""Train the perceptron of `estimators/fading.py` on good photos that are faded, or sunk, by simulation.

    python scripts/train_restoration.py EVERYDAY

It takes about six minutes on one core, has seed 0, and writes the shipped file.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from torch import nn
from torch.nn import functional

from greycard.colour.angles import from_chroma
from greycard.colour.spaces import SRGB
from greycard.datasets.good_photos import read_good_photos
from greycard.estimators import fading
from greycard.training.photos import batches, casts
from greycard.training.photos.album import album_of
from greycard.training.photos.canvas import DOWN, TO_SENSOR, clouds, each, luminance, mixed
from greycard.training.photos.colour_error import ColourError

BATCH, BATCHES, STEPS, WIDTH, JUDGED_PIXELS = 100, 1500, 24000, 160, 64
WATER_CONTRAST = 1.25
"""A power. What is seen through water stays flat unless it is given more than its own."""


def signal_of(linear):
    return 1.055 * (linear.clamp(0, 1) + 9e-4) ** (1 / 2.4) - 0.057


def linear_of(signal):
    return ((signal.clamp(0, 1) + 0.055) / 1.055) ** 2.4


def uniform(rng, low, high, channels=1):
    return each(rng.uniform(low, high, (BATCH, channels)))


def dyes_faded(scenes, rng):
    """In the dark each dye loses a share, cyan most often the most. Light bleaches thin dye first. The base yellows."""
    kept = np.exp(-abs(rng.normal(0.3, 0.35, (BATCH, 3)))).clip(0.15)
    kept[np.arange(BATCH), rng.choice(3, BATCH, p=(0.6, 0.22, 0.18))] *= rng.uniform(0.3, 0.9, BATCH)
    impurity = np.eye(3) + rng.uniform(0, 0.2, (BATCH, 3, 3)) * rng.random((BATCH, 1, 1))
    density = -(scenes.clamp(0, 1) + 10 ** -uniform(rng, 1.6, 3)).log10()
    density = (density - uniform(rng, -0.3, 0.12, 3).relu()).relu() ** uniform(rng, 0.85, 1.15, 3)
    density = mixed(impurity / impurity.sum(2, keepdims=True), density * each(kept))
    stain = uniform(rng, 0, (0.08, 0.14, 0.25), 3) * uniform(rng, 0, 1.3)
    return 10 ** -(density + stain + uniform(rng, -0.05, 0.12)), scenes


def levels_moved(scenes, rng):
    """What fading and a scanner's own corrections leave together."""
    black, white = uniform(rng, 0, 0.45, 3) * uniform(rng, 0.3, 1), 1 - uniform(rng, 0, 0.4, 3) * uniform(rng, 0, 1)
    signal = torch.lerp(signal_of(luminance(scenes)), signal_of(scenes), uniform(rng, 0.6, 1.2).clamp(max=1))
    return linear_of(black + (white - black) * signal.clamp(min=0) ** uniform(rng, -0.4, 0.4, 3).exp()), scenes


def under_water(scenes, rng):
    """Jaffe and McGlamery's model: what is further is dimmed, red first, and veiled. Open water is to be near grey."""
    distance = (0.4 * clouds(BATCH) * uniform(rng, 0.2, 1.3) - DOWN * uniform(rng, 0, 1)).exp() * uniform(
        rng, 0.15, 1.1
    )
    veil = uniform(rng, (0, 0.12, 0), (1, 0.6, 1), 3)
    veil = torch.cat([veil[:, :1] ** 3 * 0.6, 1 + 0 * veil[:, :1], 0.2 + 2 * veil[:, 2:] ** 1.5], 1) * veil[:, 1:2]
    sunlight = (veil / veil.amax(1, keepdim=True) + 0.02) ** uniform(rng, 0.3, 1)
    scenes = torch.lerp(luminance(scenes), scenes, uniform(rng, 0.2, 0.8))  # Rock and sand are dull.
    seen = torch.lerp(veil, scenes * sunlight * uniform(rng, 0.8, 2), (-distance * uniform(rng, 0.8, 1.2, 3)).exp())
    seen = seen - uniform(rng, -0.1, 0.08).relu() * seen[:, 1:2] * torch.tensor([1.0, 0, 0])[:, None, None]
    cleared = torch.lerp(torch.tensor([0.24, 0.3, 0.31])[:, None, None], scenes, (-0.3 * distance**2).exp())
    return seen, cleared**WATER_CONTRAST


def under_clear_water(scenes, rng):
    """A camera takes some of the veil for flare, and adds contrast, which is to stay."""
    seen, cleared = (one.clamp(min=0) for one in under_water(scenes, rng))
    seen, contrast = seen - seen.amin((2, 3), keepdim=True) * uniform(rng, 0.3, 1), uniform(rng, 1, 1.5)
    return [0.35 * (one / one.mean((1, 2, 3), keepdim=True) / 1.6) ** contrast for one in (seen, cleared)]


def with_a_cast(scenes, rng):
    light = np.maximum(from_chroma(casts.random_casts(BATCH, rng)) @ np.linalg.inv(TO_SENSOR).T, 0.05)
    return scenes * each(light / (light @ SRGB.to_xyz[1])[:, None]), scenes


def as_it_is(scenes, rng):
    """Some are high-key, dim or hazy, and some are toned prints."""
    signal, chosen = signal_of(scenes).clamp(min=0), each(rng.random((BATCH, 4)) < (0.15, 0.1, 0.1, 0.05)).chunk(4, 1)
    signal = signal ** (1 - 0.55 * chosen[0] * uniform(rng, 0, 1)) * (1 - 0.4 * chosen[1] * uniform(rng, 0, 1))
    signal = signal + (1 - signal) * chosen[2] * uniform(rng, 0, 0.2)
    toned = signal[:, 1:2] ** (uniform(rng, -0.15, 0.4) * torch.tensor([-0.7, 0, 1])[:, None, None]).exp()
    return (linear_of(torch.lerp(signal, toned, chosen[3])),) * 2


class Kind(NamedTuple):
    """Its share of the examples, whether it has faded (NaN leaves that open), and the weight of its colour error."""

    share: float
    has_faded: float
    weight: float = 1.0


KINDS = {
    dyes_faded: Kind(0.28, 1),
    levels_moved: Kind(0.1, np.nan),
    under_water: Kind(0.22, 1),
    under_clear_water: Kind(0.05, 1, weight=0.4),
    with_a_cast: Kind(0.07, 0, weight=0.5),
    as_it_is: Kind(0.28, 0, weight=0.5),  # Whoever asks for restoring expects some change.
}


def examples(album, rng):
    kind = rng.choice(list(KINDS), p=[one.share for one in KINDS.values()])
    _, has_faded, weight = KINDS[kind]
    scenes = (
        album.crops(rng.choice(album.scenes, BATCH), rng) if has_faded else batches.right_scenes(album, BATCH, rng)[0]
    )
    wrong, right = (signal_of(one) for one in kind(scenes, rng))
    wrong = (255 * (wrong + torch.randn_like(wrong) * uniform(rng, 0, 0.008))).round().clamp(0, 255) / 255
    step, judged = rng.choice((1, 2, 2)), rng.choice(wrong[0, 0].numel(), JUDGED_PIXELS)
    read = zip(*map(fading.statistics, wrong[..., ::step, ::step].flatten(2).numpy()), strict=True)
    labels = (torch.full((BATCH,), float(label)) for label in (has_faded, weight))
    pixels = (one.flatten(2)[..., judged].mT for one in (wrong, right))
    return *(torch.tensor(np.array(column), dtype=torch.float32) for column in read), *pixels, *labels


def all_examples(album, rng):
    """Their room is taken at once. Small tensors that are kept among large freed ones can hold on to 20 GB."""
    columns = [torch.empty(BATCHES, *one.shape) for one in examples(album, rng)]
    for batch in range(BATCHES):
        for column, values in zip(columns, examples(album, rng), strict=True):
            column[batch] = values
    return [column.flatten(0, 1) for column in columns]


def train(album):
    torch.manual_seed(0)
    rng, colour_error = np.random.default_rng(0), ColourError()
    data = all_examples(album, rng)
    widths = data[0].shape[1], *[WIDTH] * (fading.LAYERS - 1), fading.ANSWERS
    layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
    layers[-1].weight.data *= 0.1
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, STEPS, pct_start=0.05)
    for _ in range(STEPS):
        rows = torch.randint(len(data[0]), (192,))
        values, black, span, wrong, right, has_faded, weight = (column[rows] for column in data)
        for index, layer in enumerate(layers):
            values = layer(values.relu() if index else values)
        restored = fading.Restoration.of(values[:, None], black, span, torch).of_signal(wrong)
        errors = colour_error.between(linear_of(restored), linear_of(right), torch.ones(right.shape[:2]))
        in_brightness, is_known = abs((restored - right).mean((1, 2))), ~has_faded.isnan()
        mistaken = functional.binary_cross_entropy_with_logits(values[is_known, -1], has_faded[is_known])
        optimiser.zero_grad()
        ((weight * (errors + 20 * in_brightness)).mean() + 5 * mistaken).backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 5)
        optimiser.step()
        schedule.step()
    return {name: values.numpy() for name, values in layers.state_dict().items()}


if __name__ == "__main__":
    photos = read_good_photos(Path(sys.argv[1]), Path(__file__).with_name("everyday-casts.csv"))
    safetensors.numpy.save_file(train(album_of([photos])), fading.WEIGHTS)
