"""Multi-hypothesis colour constancy (Hernandez-Juarez et al., 2020): score the picture under each candidate light.

The network is `models.multi_hypothesis.Likelihood`.
"""

import numpy as np

from greycard.colour.angles import from_chroma, to_chroma, unit
from greycard.core.image import Image
from greycard.core.posterior import Posterior
from greycard.errors import ModelError
from greycard.estimators.base import Prediction, require_sensor_data
from greycard.estimators.common_space import likeliest_daylight
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import sample
from greycard.types import Array

NAME = "multi-hypothesis"
_CHUNK = 15
"""Candidates at a time, so that their activations stay in cache."""
_ACROSS_LOCUS = [0, 0.05, -0.05, 0.1, -0.1]


def widened(candidates: Array) -> Array:
    """Common-space candidates, spread across the locus as far as real sensors' daylights are."""
    shifts = np.zeros((len(candidates), 2))
    shifts[:, 1] = np.resize(_ACROSS_LOCUS, len(candidates))
    return from_chroma(to_chroma(candidates) + shifts)


class MultiHypothesis:
    name = NAME
    has_posterior = True

    def __init__(self, model: Model) -> None:
        for name in ("candidates", *(f"candidates.{index}" for index in range(len(model.settings["cameras"])))):
            if name not in model.weights or model.weights[name].shape[1:] != (3,):
                raise ModelError(f"this {NAME} model is damaged: it lacks the table {name}")
        self.model = model
        self.common = model.weights["candidates"]
        self._widened = widened(self.common)
        self._network = model.networks()[0]

    def scores(self, pixels: Array, candidates: Array) -> Array:
        """The log-likelihood of each candidate for one sample."""
        chunks = (candidates[first : first + _CHUNK] for first in range(0, len(candidates), _CHUNK))
        return np.concatenate([self._network(sample=pixels, candidates=chunk)[0] for chunk in chunks])

    def _camera_candidates(self, image: Image) -> tuple[Array, Array | float, Array | float] | None:
        """The camera's own candidates, from `adapt` or from training, with the prior's gain and bias."""
        if image.camera.candidates is not None:
            return np.array(image.camera.candidates), 1.0, 0.0
        cameras, weights = self.model.settings["cameras"], self.model.weights
        if image.space not in cameras:
            return None
        return weights[f"candidates.{cameras.index(image.space)}"], weights.get("gain", 1.0), weights.get("bias", 0.0)

    def predict(self, image: Image) -> Prediction | None:
        require_sensor_data(self.name, image)
        if (pixels := sample(image)) is None:
            return None
        guess, for_camera = likeliest_daylight(image, pixels), self._camera_candidates(image)
        for_any_camera = np.where(guess.doubt < 1, self.common, self._widened) * guess.daylight
        candidates, gain, bias = for_camera or (for_any_camera, 1.0, 0.0)
        log_posterior = self.scores(pixels, candidates).astype(np.float64) * gain + bias
        odds = np.exp(log_posterior - log_posterior.max())
        posterior = Posterior(unit(candidates), odds / odds.sum())
        return Prediction(posterior.mean(), posterior, guess.blind and for_camera is None)
