"""Fit the settings of `dense-rendered` that training/settings.py holds, and print them.

    GREYCARD_EVENTS=FOLDER GREYCARD_DEVELOPED=FOLDER GREYCARD_LANDSCAPES=FOLDER python scripts/fit_photo_settings.py

The benchmarks say what those folders are. Run it again when the model is retrained; GREYCARD_MODEL names one that is
not shipped yet. It reads validation data only, starts from fixed values and draws nothing at random.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB
from greycard.core.arrays import picked
from greycard.estimators import registry
from greycard.estimators.common_space import chroma_of
from greycard.estimators.decision import decide
from greycard.estimators.experts import NetworkInput
from greycard.estimators.exposure import Exposure
from greycard.estimators.sampling import views
from greycard.training.photos.canvas import tensor
from greycard.training.photos.colour_error import ColourError
from greycard.training.settings import CAST_PRIOR

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from common import MODEL, read_photo
from events import read_shots
from photos import (
    CASTS,
    MILD_CASTS,
    SET_FOR_LAMPS,
    SHIFTS,
    WHITE,
    everyday_photos,
    landscape_photos,
    shifted,
    under_casts,
    with_cast,
)
from rendered import with_right_ones

START_AND_STEP = {
    "right_when_deciding": (1.0, 0.5),
    "right_if_unsure": (2.0, 0.5),
    "right_if_strong": (-3.0, 1.5),
    "right_if_cool": (0.5, 0.5),
    "right_with_flash": (-1.5, 0.5),
    "warm": (0.4, 0.2),
    "warm_with_flash": (1.6, 0.4),
    "shortfall": (0.1, 0.03),
}
CAST_WEIGHTS = {"developed": 1.0, "events": 0.7, "mild casts": 0.2, "strong casts": 0.2, "set for lamps": 0.1}
GOOD_WEIGHTS = {
    "right": 0.3,
    "plain": 0.05,
    "vivid": 0.1,
    "landscapes": 0.2,
    "the reddest landscapes": 0.1,
    "the bluest landscapes": 0.05,
}
"""Of each group's mean colour error; for the events, of their mean degrees. They were set so that good photos are
harmed no more than by the model of 0.2. The bluest landscapes still move by over 10 degrees a little more often."""
SPOILED, SPOILED_COST = 5.0, 4.0
RUINED, RUINED_COST = 10.0, 0.3
"""Degrees that a good photo is moved. The first costs by the share that pass it, the second for each degree more."""
UNSTEADY, UNSTEADY_COST = 2.0, 2.0
COST_OF_ODDS = 0.02
"""The event shoots are one photographer's, so the odds that they suggest for a flash are held back."""
COVERAGE = 90
"""The radius is to hold this percentage of the casts that were added to photos."""
POINTS = (12, 12)


class Group(NamedTuple):
    """For each picture: its posteriors and its exposure, its true light, and some wrong and right linear pixels."""

    cases: list
    lights: np.ndarray
    wrong: torch.Tensor
    right: torch.Tensor


def group_of(model, pictures, rights=None, lights=None, captures=None):
    images = [greycard.Image(pixels, capture=captures and captures[at]) for at, pixels in enumerate(pictures)]
    samples = {at: its for at, image in enumerate(images) if (its := views(image, model.sampling))}
    posteriors = model.posteriors([NetworkInput(its, model.known(0)) for its in samples.values()])
    points = (
        tensor([SRGB.curve.decode(picked(side[at], POINTS).reshape(-1, 3) / 255) for at in samples])
        for side in (pictures, rights or pictures)
    )
    cases = [(its, Exposure.of(images[at])) for at, its in zip(samples, posteriors, strict=True)]
    return Group(cases, np.array([WHITE if lights is None else lights[at] for at in samples]), *points)


def read_groups(model):
    """Camera JPEGs have an exposure too, so some good photos are lent the events'. Else having one would be a cast."""
    shots, plain = read_shots("validation"), everyday_photos("validation", "flickr", "cid22", "clic")
    captures, twice = [shot.capture for shot in shots], [pixels for pixels in plain for _ in range(2)]
    paths = sorted(Path(os.environ["GREYCARD_DEVELOPED"], "validation").glob("*/*.png"))
    _, wrongs, rights = zip(*with_right_ones(paths)[::4], strict=True)
    right = [read_photo(path) for path in paths if path.stem.endswith("-right")][::2]
    landscapes = landscape_photos("validation")
    by_day = landscapes["landscapes"][::3]
    groups = {
        "developed": group_of(model, wrongs, rights),
        "events": group_of(model, [shot.pixels for shot in shots], None, [shot.light for shot in shots], captures),
        "right": group_of(model, right, captures=captures[::2]),
        "plain": group_of(model, plain),
        "vivid": group_of(model, everyday_photos("validation", "unsplash", "flowers")),
        **{name: group_of(model, photos) for name, photos in landscapes.items()},
        "set for lamps": group_of(model, [with_cast(pixels, SET_FOR_LAMPS, True) for pixels in by_day], by_day),
    }
    for name, casts in (("mild casts", MILD_CASTS), ("strong casts", CASTS)):
        spoilt, added = under_casts(plain, casts)
        groups[name] = group_of(model, spoilt, twice, added)
    coloured = [pixels for pixels in plain if np.ptp(pixels, axis=2).mean() > 1]
    return groups | {"shifted": group_of(model, [view for pixels in coloured[:120] for view in shifted(pixels)])}


def outcomes(model, group):
    """Each case's prediction, and the light that is decided on."""
    predictions = [model.concluded(*case, SRGB) for case in group.cases]
    return predictions, np.array([decide(prediction, SRGB).light for prediction in predictions]).clip(1e-3)


def costs(model, groups, settings):
    model.prior, parts = replace(CAST_PRIOR, **settings), {}
    for name, group in groups.items():
        lights = outcomes(model, group)[1]
        degrees = recovery_error(lights, group.lights)
        errors = ColourError()(group.wrong, group.right, tensor([chroma_of(light, SRGB) for light in lights])).numpy()
        if name in CAST_WEIGHTS:
            parts[name] = CAST_WEIGHTS[name] * (degrees if name == "events" else errors).mean()
        elif name in GOOD_WEIGHTS:
            harms = SPOILED_COST * (degrees - SPOILED + 0.5).clip(0, 1) + RUINED_COST * (degrees - RUINED).clip(0)
            parts[name] = GOOD_WEIGHTS[name] * (errors + harms).mean()
        else:
            lights = lights.reshape(-1, len(SHIFTS), 3)
            spreads = recovery_error(lights[:, :, None], lights[:, None]).max((1, 2))
            parts[name] = UNSTEADY_COST * (spreads - UNSTEADY + 0.5).clip(0, 1).mean()
    return parts | {"odds": COST_OF_ODDS * (settings["warm_with_flash"] ** 2 + settings["right_with_flash"] ** 2)}


def fit(model, groups):
    """Step each setting in turn while that gains a hundredth, so that the numbers stay round."""
    best = {name: start for name, (start, _) in START_AND_STEP.items()}
    least, is_improving = sum(costs(model, groups, best).values()), True
    while is_improving:
        is_improving = False
        for name, (_, step) in START_AND_STEP.items():
            for change in (step, -step):
                while True:
                    trial = best | {name: round(best[name] + change, 4)}
                    if (its_cost := sum(costs(model, groups, trial).values())) > least - 0.01:
                        break
                    best, least, is_improving = trial, its_cost, True
    return best


def errors_in_radii(model, group):
    predictions, lights = outcomes(model, group)
    radii = [replace(each, widening=1.0).radius(light) for each, light in zip(predictions, lights, strict=True)]
    return recovery_error(lights, group.lights) / radii


if __name__ == "__main__":
    model = registry.load("dense-rendered", MODEL)
    groups = read_groups(model)
    print({name: round(float(cost), 2) for name, cost in costs(model, groups, fit(model, groups)).items()})
    print(model.prior)
    in_radii = [errors_in_radii(model, groups[name]) for name in ("mild casts", "strong casts")]
    print(f"widening: {np.percentile(np.concatenate(in_radii), COVERAGE):.2f}")
