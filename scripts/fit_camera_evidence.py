"""Fit the weights of the camera's evidence in training/settings.py to Raspberry Pi's labelled scenes, and print them.

python scripts/fit_camera_evidence.py DATA/raspberry-pi

Run it again when `dense` is retrained. The fit starts from fixed values and draws nothing at random.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from greycard import Camera, Image
from greycard.colour.angles import to_chroma
from greycard.core.light import at_temperature
from greycard.estimators import registry
from greycard.estimators.camera_evidence import CameraEvidence
from greycard.estimators.exposure import dimness_of

START = CameraEvidence(balance_weight=1.0, trust=0.55, outlier_likelihood=0.015, preset_odds=1.0, lamp_odds=1.0)
BOUNDS = {
    "trust": (0.4, 0.58),
    "trust_lost": (0, 0.3),
    "spread": (0.04, 0.4),
    "spread_lost": (0, 1),
    "lamp_odds": (0, 1.5),
    "sun_odds": (0, 2),
}
"""The picture always keeps a say, however good one maker's balance is, and a studio's lamps can be as bright as day.
More trust in the picture hardly makes the labels likelier, and the error in mired grows."""
FORMS = [(), ("spread_lost",), ("sun_odds",), ("spread_lost", "sun_odds")]
"""The weights that each form of the model leaves at zero."""
FARTHEST_ACROSS = 0.12
"""Candidates further across the locus get almost nothing beside these balances, so the fit saves time without them."""
LABEL_SPREAD = 0.04
"""How far a label is taken to be off along the locus, in log chroma."""


class Scene(NamedTuple):
    pixels: np.ndarray
    group: str
    kelvin: float
    camera_kelvin: float
    as_shot: np.ndarray
    lux: float


class Evidence(NamedTuple):
    """A row for each scene, and a column for each candidate. `hits` is how well a candidate matches the label."""

    probabilities: np.ndarray
    offsets: np.ndarray
    dimness: np.ndarray
    hits: np.ndarray
    warmth: np.ndarray
    groups: np.ndarray

    def subset(self, keep):
        return Evidence(*(column[keep] for column in self))


def read_scenes(folder):
    with (folder / "scenes.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    return [
        Scene(
            pixels.astype(np.float32),
            row["group"],
            float(row["kelvin"]),
            float(row["camera_kelvin"]),
            np.array([float(row[f"as_shot_{channel}"]) for channel in "rgb"]),
            float(row["lux"]),
        )
        for pixels, row in zip(np.load(folder / "images.npz")["images"], rows, strict=True)
    ]


def evidence_of(scenes, camera):
    places = registry.shipped("dense").grid.chroma
    near, rows = np.flatnonzero(abs(places[:, 1]) < FARTHEST_ACROSS), []
    for scene in scenes:
        image = Image(scene.pixels, camera=camera)
        posterior = registry.shipped("dense").predict(image).posterior
        misses = to_chroma(posterior.lights / at_temperature(scene.kelvin, 0, image).illuminant)[:, 0]
        hits = np.exp(-0.5 * (misses / LABEL_SPREAD) ** 2)
        offsets = to_chroma(posterior.lights / scene.as_shot)
        columns = posterior.probabilities[near], offsets[near], [dimness_of(scene.lux)], hits[near], places[near, 0]
        rows.append((*columns, scene.group))
    return Evidence(*map(np.array, zip(*rows, strict=True)))


def surprise(weights, evidence):
    """The negative log probability of each label's temperature. Lowering it keeps the radius honest too."""
    mass = weights.beside_automatic(evidence.probabilities, evidence.offsets, evidence.dimness)
    mass *= weights.brightness_prior(evidence.warmth, evidence.dimness)
    return -np.log((mass * evidence.hits).sum(1) / mass.sum(1))


def fit_form(evidence, form):
    free = [name for name in BOUNDS if name not in form]

    def weights_of(values):
        return replace(START, **dict(zip(free, values.tolist(), strict=True)))

    start, bounds = [getattr(START, name) for name in free], [BOUNDS[name] for name in free]
    found = minimize(lambda values: surprise(weights_of(values), evidence).mean(), start, bounds=bounds, tol=1e-6)
    return weights_of(found.x.round(3))


def fit(evidence):
    """The weights of the form that does best on photographers who are left out in turn."""

    def left_out_surprise(form):
        parts = [evidence.groups == group for group in np.unique(evidence.groups)]
        return sum(surprise(fit_form(evidence.subset(~part), form), evidence.subset(part)).sum() for part in parts)

    return fit_form(evidence, min(FORMS, key=left_out_surprise))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(fit(evidence_of(read_scenes(folder), Camera.load(folder / "camera.json"))))
