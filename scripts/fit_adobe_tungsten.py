"""Fit the weights in files/sidecar/adobe_tungsten.py to Adobe's pairs of matrices, as dnglab lists them.

    python scripts/fit_adobe_tungsten.py DNGLAB/rawler/data/cameras

The shipped weights are from commit ab646bc of github.com/dnglab/dnglab.
"""

import sys
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np

from greycard.colour.angles import recovery_error
from greycard.colour.temperature import from_temperature
from greycard.core.camera import ILLUMINANTS
from greycard.files.sidecar.adobe_tungsten import brand, features

TUNGSTEN = from_temperature(ILLUMINANTS["A"])
FEWEST_FOR_OWN_WEIGHTS = 30
SHARED_RIDGE, OWN_RIDGE, OWN_CONSTANT_RIDGE = 0.0025, 0.01, 1.0
"""A make's weights are the shared ones plus its own, which are held more firmly."""
TYPICAL_RESIDUAL, LEAST_RESIDUAL, REWEIGHTINGS = 0.02, 0.005, 20


def read_pairs(folder):
    """The make and both matrices of each sensor. Models that share a matrix count once, so none tests its twin."""
    sensors = {}
    for path in sorted(folder.rglob("*.toml")):
        record = tomllib.loads(path.read_text())
        matrices = record.get("cameras", {}).get("color_matrix", {})
        daylight, tungsten = matrices.get("D65", []), matrices.get("A", [])
        if len(daylight) == len(tungsten) == 9 and daylight != tungsten:
            sensors[tuple(daylight)] = brand(record["make"]), *np.reshape([daylight, tungsten], (2, 3, 3))
    return map(np.array, zip(*sensors.values(), strict=True))


def fit(rows, targets, ridge):
    """Least absolute error, by reweighted least squares."""
    trust = np.ones(len(rows))
    for _ in range(REWEIGHTINGS):
        weights = np.linalg.solve(rows.T * trust @ rows + np.diag(ridge), rows.T * trust @ targets)
        trust = TYPICAL_RESIDUAL / np.linalg.norm(targets - rows @ weights, axis=1).clip(LEAST_RESIDUAL)
    return weights


def main(folder):
    makes, daylight, tungsten = read_pairs(folder)
    seen, wanted = daylight @ TUNGSTEN, tungsten @ TUNGSTEN
    gains = wanted / seen
    targets = np.log(gains[:, ::2] / gains[:, 1:2])

    inputs = np.array([features(matrix) for matrix in daylight])
    centre = np.append(0, inputs.mean(0)[1:])
    common = sorted(str(make) for make, count in Counter(makes).items() if count >= FEWEST_FOR_OWN_WEIGHTS)
    rows = np.hstack([inputs - centre, *((inputs - centre) * (makes == make)[:, None] for make in common)])
    slopes = len(centre) - 1
    ridge = [0, *[SHARED_RIDGE] * slopes, *[OWN_CONSTANT_RIDGE, *[OWN_RIDGE] * slopes] * len(common)]

    weights = fit(rows, targets, ridge)
    left_out = [row @ fit(np.delete(rows, i, 0), np.delete(targets, i, 0), ridge) for i, row in enumerate(rows)]
    print(f"Degrees from Adobe's tungsten white, over {len(rows)} sensors")
    for name, log_gains in (("one matrix", 0 * targets), ("fitted", rows @ weights), ("each left out", left_out)):
        errors = recovery_error(seen * np.exp(np.insert(log_gains, 1, 0, axis=1)), wanted)
        print(f"  {name}: median {np.median(errors):.2f}, 90th percentile {np.percentile(errors, 90):.2f}")

    shared, *own = weights.reshape(-1, len(centre), 2)
    for make, total in zip(["", *common], shared + np.array([0 * shared, *own]), strict=True):
        total[0] -= centre @ total
        print(f'    "{make}": {tuple(map(tuple, total.T.round(4).tolist()))},')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
