"""Fit the settings of `dense-rendered` that training/settings.py holds, and print them.

    GREYCARD_EVENTS=FOLDER python scripts/fit_photo_settings.py

Run it again when the model is retrained; GREYCARD_MODEL names one that is not shipped yet. It reads validation data
only, starts from fixed values and draws nothing at random.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB
from greycard.estimators import registry
from greycard.estimators.decision import decide
from greycard.estimators.experts import NetworkInput
from greycard.estimators.exposure import Exposure
from greycard.estimators.sampling import views
from greycard.training.settings import CAST_PRIOR

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from common import MODEL
from events import read_shots
from photos import CASTS, MILD_CASTS, WHITE, everyday_photos, under_casts

START_AND_STEP = {
    "usual_variance": (0.01, 0.0025),
    "right_with_flash": (-1.0, 0.5),
    "right": (0.15, 0.1),
    "warm": (0.2, 0.1),
    "warm_with_flash": (1.6, 0.4),
}
SPOILED = 5.0
"""Degrees by which a good photo may move."""
MOST_SPOILED = 0.16
"""The share of good photos that may move further. Some have a cast of their own, and the model of 0.2 moves 18%."""
COST_OF_ODDS = 0.02
"""The event shoots are one photographer's, so the odds that they suggest are held back."""
OTHERS_WEIGHT = 0.3
"""Of each other group with known casts, beside the event shoots."""
COVERAGE, EACH_GROUP = 90, 200
"""The radius is to hold the light for this percentage of as many cases of each group."""


class Case(NamedTuple):
    posteriors: np.ndarray
    exposure: Exposure
    light: np.ndarray


def cases_of(model, images, lights):
    return [
        Case(model.posteriors([NetworkInput(samples, model.known(0))])[0], Exposure.of(image), light)
        for image, light in zip(images, lights, strict=True)
        if (samples := views(image, model.sampling))
    ]


def read_groups(model):
    shots, plain = read_shots("validation"), everyday_photos("validation", "flickr", "cid22", "clic")
    vivid = everyday_photos("validation", "unsplash", "flowers")
    (mild, mild_casts), (strong, strong_casts) = (under_casts(plain, casts) for casts in (MILD_CASTS, CASTS))
    images = [greycard.Image(shot.pixels, capture=shot.capture) for shot in shots]
    events = cases_of(model, images, [shot.light for shot in shots])
    return {
        "events": events,
        "events without exposure": [case._replace(exposure=Exposure()) for case in events[::2]],
        "mild casts": cases_of(model, map(greycard.Image, mild), mild_casts),
        "strong casts": cases_of(model, map(greycard.Image, strong), strong_casts),
        "plain": cases_of(model, map(greycard.Image, plain), [WHITE] * len(plain)),
        "vivid": cases_of(model, map(greycard.Image, vivid), [WHITE] * len(vivid)),
    }


def apply(model, **fitted):
    model.prior = replace(CAST_PRIOR, **fitted)


def outcomes(model, cases):
    """Each case's prediction, and the light that is decided on."""
    predictions = [model.concluded(case.posteriors, case.exposure, SRGB) for case in cases]
    return predictions, [decide(prediction, SRGB).light for prediction in predictions]


def errors_of(model, cases):
    return recovery_error(outcomes(model, cases)[1], [case.light for case in cases])


def cost(model, groups, settings):
    apply(model, **settings)
    errors = {name: errors_of(model, cases) for name, cases in groups.items()}
    spoiled = np.mean(np.concatenate([errors["plain"], errors["vivid"]]) > SPOILED)
    others = sum(errors[name].mean() for name in ("events without exposure", "mild casts", "strong casts"))
    with_flash = settings["warm_with_flash"] ** 2 + settings["right_with_flash"] ** 2
    odds = settings["warm"] ** 2 / START_AND_STEP["warm"][1] + with_flash
    return COST_OF_ODDS * odds + errors["events"].mean() + OTHERS_WEIGHT * others + 100 * max(spoiled - MOST_SPOILED, 0)


def fit(model, groups):
    """Step each setting in turn while that gains a hundredth of a degree, so that the numbers stay round."""
    best = {name: start for name, (start, _) in START_AND_STEP.items()}
    least, is_improving = cost(model, groups, best), True
    while is_improving:
        is_improving = False
        for name, (_, step) in START_AND_STEP.items():
            for change in (step, -step):
                while (trial := best | {name: round(best[name] + change, 4)})[name] * best[name] > 0:
                    if (its_cost := cost(model, groups, trial)) > least - 0.01:
                        break
                    best, least, is_improving = trial, its_cost, True
    return best


def widening_for(model, cases):
    predictions, lights = outcomes(model, cases)
    radii = [replace(each, widening=1.0).radius(light) for each, light in zip(predictions, lights, strict=True)]
    return np.percentile(errors_of(model, cases) / radii, COVERAGE)


if __name__ == "__main__":
    model = registry.load("dense-rendered", MODEL)
    groups = read_groups(model)
    apply(model, **fit(model, groups))
    print(model.prior)
    print(f"widening: {widening_for(model, [case for cases in groups.values() for case in cases[:EACH_GROUP]]):.2f}")
    for name, cases in groups.items():
        print(f"{name}: a mean of {errors_of(model, cases).mean():.2f} degrees")
