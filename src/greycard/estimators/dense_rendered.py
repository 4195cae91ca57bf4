"""`dense-rendered`: the experts' posterior for a photo's cast, with what its exposure says. This can be traced."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from greycard.colour.angles import unit
from greycard.colour.spaces import Encoding
from greycard.core.arrays import possibly
from greycard.core.image import Image
from greycard.core.light import FAINTEST
from greycard.core.posterior import Posterior
from greycard.errors import EncodingError
from greycard.estimators.base import Doubt, Prediction
from greycard.estimators.common_space import from_sensor_like
from greycard.estimators.experts import Experts, NetworkInput, Query
from greycard.estimators.exposure import CastPrior, Exposure
from greycard.estimators.grid import Grid
from greycard.estimators.model_file import Model
from greycard.estimators.no_cast import how_lamplit, how_lost, how_toned
from greycard.estimators.sampling import views
from greycard.types import Array

RENDERED = "dense-rendered"
_LEAST_CHANCE = 1e-20


@lru_cache(16)
def _candidates_in(encoding: Encoding, grid: Grid) -> Array:
    return unit(np.maximum(grid.lights @ from_sensor_like(encoding).T, FAINTEST))


class DenseRendered(Experts):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.prior = model.setting("cast_prior", CastPrior)

    def concluded(self, posteriors: Array, exposure: Exposure, encoding: Encoding, lost: Any = 0.0) -> Prediction:
        """From experts x candidates. In the posterior, "right as it is" joins the white candidate.

        A photo that has `lost` one of its channels is best left as it is.
        """
        grid = self.grid
        right, casts = self.prior.weighed(self.fusion.fused(posteriors), grid, exposure)
        casts = casts + _LEAST_CHANCE
        any_cast = casts.sum()
        if_cast = Posterior(grid.lights, casts / any_cast)
        mean = if_cast.probabilities @ grid.chroma
        variance = np.maximum(if_cast.probabilities @ grid.squared_chroma - (mean * mean).sum(), 0)
        felt = right * self.prior.felt_odds(mean, variance)
        posterior = Posterior(_candidates_in(encoding, grid), (casts + right * grid.is_neutral) / (right + any_cast))
        gain = 1 + self.prior.shortfall * np.sqrt((mean * mean).sum())
        light = from_sensor_like(encoding) @ np.exp(gain * np.log(if_cast.centre(self.softness)))
        doubt = Doubt(
            np.maximum(felt / (felt + any_cast), lost), variance + self.fusion.added_variance(posteriors, grid.chroma)
        )
        return Prediction(
            light,
            posterior,
            widening=self.widening,
            doubt=doubt,
            experts=partial(np.matmul, posteriors, posterior.lights),
        )

    def query(self, image: Image) -> Query | None:
        if (encoding := image.encoding) is None:
            raise EncodingError(
                f"{self.name} is a model of rendered pictures, and this is sensor data; use the method auto"
            )
        if not (samples := views(image, self.sampling)):
            return None
        to_rgb, exposure = from_sensor_like(encoding), Exposure.of(image)
        if possibly(lost := how_lost(to_rgb @ samples[0].mean((1, 2)))):
            lost = lost * (1 - self.prior.lamplit_is_cast * how_lamplit(to_rgb @ samples[0].reshape(3, -1)))
        lost = np.maximum(lost, self.prior.toned_is_right * how_toned(samples[0]))
        return Query(
            [NetworkInput(samples, self.known(0))],
            lambda posteriors: self.concluded(posteriors[0], exposure, encoding, lost),
        )
