"""What the camera knew, as terms of `dense`'s posterior: its own balance, and how bright the scene was.

As in COCOA, a few fitted numbers say how far each source is to be trusted. This can be traced.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from greycard.colour.angles import to_chroma
from greycard.core.arrays import possibly
from greycard.core.image import Image
from greycard.core.light import as_shot_or_zeros
from greycard.core.posterior import Posterior
from greycard.estimators.exposure import dimness_of, scene_lux
from greycard.types import Array

_LAMP_WARMTH = 0.25
"""In log chroma from daylight: where lamps take over from the sky."""
_LAMP_BLEND = 0.2
"""The log chroma over which they do."""
_DAYLIGHT_SPREAD = 0.15
"""From low sun to shade, in log chroma."""
_SPREAD_ACROSS = 0.06
"""Not fitted, since the labels have no tint: about two degrees."""
_TAIL_FREEDOM = 3
"""Degrees of freedom of Student's t."""
_DAYLIGHT_PRESETS = 0.2
"""Log chroma from daylight. Cameras are left on these settings, and converters write them when they know nothing."""
_ONE_LIGHT = 0.15
"""Candidates within about this much log chroma along the locus stand for the same light."""


def _around_median(posterior: Posterior) -> Array:
    """Where the camera and the picture disagree, this favours the likelier of their lights over one between them."""
    warmth = to_chroma(posterior.lights)[:, 0]
    order = warmth.argsort()
    is_past_half = posterior.probabilities.take(order).cumsum() >= 0.5
    median = np.where(is_past_half, warmth.take(order), warmth.max()).min()
    nearness: Array = np.exp(-0.5 * ((warmth - median) / _ONE_LIGHT) ** 2)
    return nearness


@dataclass(frozen=True)
class CameraEvidence:
    """How the evidence is weighed. scripts/fit_camera_evidence.py fits these, and the defaults ignore all of it.

    `balance_weight` is 1 to take notice of the camera's balance. Beside an automatic one, the picture's posterior is
    raised to the power `trust`, less `trust_lost` for each unit of dimness. That balance is off by about `spread`, in
    log chroma along the locus, and the log of that falls by `spread_lost` for each unit. Any balance, however far off,
    has the `outlier_likelihood`. A preset or a manual balance adds at most `preset_odds` to the lights around it.
    `lamp_odds` are the log odds that darkness adds to a lamp's colour and sunshine takes from it, and `sun_odds`
    those that sunshine adds to daylight's.
    """

    balance_weight: float = 0.0
    trust: float = 1.0
    trust_lost: float = 0.0
    spread: float = 0.1
    spread_lost: float = 0.0
    outlier_likelihood: float = 0.0
    preset_odds: float = 0.0
    lamp_odds: float = 0.0
    sun_odds: float = 0.0

    def telling_balance(self, image: Image, lights: Array, places: Array) -> Array:
        """The camera's balance. Zeros if it has none, or if that is a setting near daylight and not its choice."""
        if image.as_shot is not None and image.balance_mode != "automatic":
            distances = np.hypot(*to_chroma(lights / image.as_shot).T)
            if np.hypot(*places[distances.argmin()]) + distances.min() < _DAYLIGHT_PRESETS:
                return np.zeros(3)
        return self.balance_weight * as_shot_or_zeros(image)

    def _closeness(self, offsets: Array, dimness: Any) -> Array:
        """The likelihood of a balance at these offsets in log chroma from the light: about 1 where they agree."""
        spread = self.spread * np.exp(-self.spread_lost * dimness)
        squares = (offsets[..., 0] / spread) ** 2 + (offsets[..., 1] / _SPREAD_ACROSS) ** 2
        likelihood: Array = self.outlier_likelihood + (1 + squares / _TAIL_FREEDOM) ** (-(_TAIL_FREEDOM + 2) / 2)
        return likelihood

    def beside_automatic(self, probabilities: Array, offsets: Array, dimness: Any) -> Array:
        """Each candidate's mass, given the picture and an automatic balance. Both saw one scene, so one is tempered."""
        trust = np.minimum(self.trust - self.trust_lost * dimness, 1)
        mass: Array = probabilities**trust * self._closeness(offsets, dimness)
        return mass

    def brightness_prior(self, warmth: Array, dimness: Any) -> Array:
        """The factor by which the scene's brightness favours each candidate. Sunshine is seldom a lamp's colour."""
        lamp_share = (1 + np.tanh((warmth - _LAMP_WARMTH) / _LAMP_BLEND)) / 2
        daylight_share = np.exp(-0.5 * (warmth / _DAYLIGHT_SPREAD) ** 2)
        sunshine = np.maximum(-dimness, 0)
        factor: Array = np.exp(self.lamp_odds * dimness * lamp_share + self.sun_odds * sunshine * daylight_share)
        return factor

    def weighed(
        self, posterior: Posterior, places: Array, image: Image, balance: Array, softness: float
    ) -> tuple[Array, Posterior]:
        """The light and the posterior with the evidence. `places` are the candidates' chroma in the common space."""
        lights, mass, dimness = posterior.lights, posterior.probabilities, dimness_of(scene_lux(image))
        has_balance, is_automatic = balance.min() > 0, image.balance_mode == "automatic"
        if possibly(has_balance):
            offsets = to_chroma(lights / np.where(has_balance, balance, 1))
            if is_automatic:
                mass = np.where(has_balance, self.beside_automatic(mass, offsets, dimness), mass)
            else:
                mass = mass * (1 + self.preset_odds * self._closeness(offsets, dimness))
        if possibly(dimness != 0):
            mass = mass * self.brightness_prior(places[:, 0], dimness)
        posterior = near_one_light = Posterior(lights, mass / mass.sum())
        if is_automatic and possibly(has_balance):
            mass = mass * np.where(has_balance, _around_median(posterior), 1)
            near_one_light = Posterior(lights, mass / mass.sum())
        return near_one_light.centre(softness), posterior
