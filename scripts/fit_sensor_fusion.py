"""Fit the power that `dense`'s posterior is raised to, and how far its radius is widened, for training/settings.py.

python scripts/fit_sensor_fusion.py models/dense-unseen-tau-seed-0.safetensors DATA/thumbnails/tau-sony-imx135

The model must not have seen the data set. The camera's daylight comes from its labels, as `adapt` would find it.
"""

import sys
from pathlib import Path

import numpy as np

from greycard.colour.angles import recovery_error, to_chroma
from greycard.core.posterior import COVERAGE, Posterior
from greycard.datasets.dataset import read_dataset
from greycard.estimators import registry
from greycard.estimators.common_space import MATRIX_DOUBT, DaylightGuess
from greycard.estimators.experts import Fusion, NetworkInput
from greycard.training.objectives import ENTROPY_WEIGHT, LABEL_WIDTH
from greycard.training.samples import sampled

CHOICES = [Fusion((power,)) for power in (0.6, 0.7, 0.8, 0.9, 1.0)]


def main(model_path, folder):
    model, (camera,) = registry.load("dense", model_path), sampled([read_dataset(Path(folder))])
    guess = DaylightGuess(camera.daylight, MATRIX_DOUBT)
    posteriors = model.posteriors(
        [NetworkInput([guess.seen(sample)], model.known(guess.doubt)) for sample in camera.pixels]
    )
    lights = guess.in_camera(model.grid.lights)
    wanted = np.exp(((to_chroma(lights) - to_chroma(camera.lights)[:, None]) ** 2).sum(2) / (-2 * LABEL_WIDTH**2))

    def loss(fusion):
        """Training's."""
        fused = np.array([fusion.fused(its) for its in posteriors])
        entropy = -(wanted * np.log(fused + 1e-12)).sum(1) / (wanted.sum(1) + 1e-12)
        return (recovery_error(fused @ lights, camera.lights) + ENTROPY_WEIGHT * entropy).mean()

    best = min(CHOICES, key=loss)
    posteriors = [Posterior(lights, best.fused(its)) for its in posteriors]
    centres = [posterior.centre(model.softness) for posterior in posteriors]
    errors, radii = recovery_error(centres, camera.lights), list(map(Posterior.radius, posteriors, centres))
    print(f"{best}: mean error {errors.mean():.3f}, widening {np.quantile(errors / radii, COVERAGE):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
