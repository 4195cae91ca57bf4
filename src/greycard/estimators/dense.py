"""`dense`: the experts' posterior for sensor data, with what the camera knew. This can be traced."""

from functools import partial

import numpy as np

from greycard.core.arrays import possibly
from greycard.core.image import Image
from greycard.core.posterior import Posterior
from greycard.estimators.base import Prediction, require_sensor_data
from greycard.estimators.camera_evidence import CameraEvidence
from greycard.estimators.common_space import DaylightGuess, daylight_guesses
from greycard.estimators.experts import Experts, NetworkInput, Query
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import views
from greycard.estimators.unusual_light import UnusualLight
from greycard.types import Array

SENSOR = "dense"


def _possible(guesses: list[DaylightGuess]) -> list[DaylightGuess]:
    return [guess for guess in guesses if possibly(guess.share > 0)]


class Dense(Experts):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.evidence = model.setting("camera_evidence", CameraEvidence)
        self.unusual_light = model.setting("unusual_light", UnusualLight)

    def _trained_daylight(self, image: Image) -> DaylightGuess | None:
        """That of a camera that this model was trained for, unless the user has adapted it since."""
        if image.space not in self.cameras or image.camera.daylight is not None:
            return None
        return DaylightGuess(np.array(self.model.settings["daylights"][self.cameras.index(image.space)]), 0.0)

    def query(self, image: Image) -> Query | None:
        require_sensor_data(self.name, image)
        if not (samples := views(image, self.sampling)):
            return None
        trained = self._trained_daylight(image)
        guesses = [trained] if trained else daylight_guesses(image, samples[0])
        inputs = [
            NetworkInput(list(map(guess.seen, samples)), self.known(guess.doubt, image.space if trained else None))
            for guess in _possible(guesses)
        ]
        return Query(inputs, partial(self._concluded, image, samples[0], guesses))

    def _concluded(
        self, image: Image, sample: Array, guesses: list[DaylightGuess], posteriors: list[Array]
    ) -> Prediction:
        possible = _possible(guesses)
        masses = [guess.share * self.fusion.fused(its) for guess, its in zip(possible, posteriors, strict=True)]
        lights = [guess.in_camera(self.grid.lights) for guess in possible]
        posterior = Posterior(np.concatenate(lights), np.concatenate(masses))
        places = np.tile(self.grid.chroma, (len(lights), 1))

        balance = self.evidence.telling_balance(image, posterior.lights, places)
        light, posterior = self.evidence.weighed(posterior, places, image, balance, self.softness)
        light, posterior = self.unusual_light.allowed_for(light, posterior, sample, balance, guesses, self.grid)
        return Prediction(
            light, posterior, guesses[0].blind, self.widening, experts=partial(np.matmul, posteriors[0], lights[0])
        )
