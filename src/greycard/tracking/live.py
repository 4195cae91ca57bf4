"""The light of a live camera: each frame is pooled with those before it, and then decided."""

from dataclasses import replace
from math import exp, log

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.core.image import Image
from greycard.core.light import Estimate, describe
from greycard.core.posterior import Posterior
from greycard.pictures.picture import Picture
from greycard.tracking.filter import MEMORY, Filter
from greycard.tracking.observer import Observer, tracked
from greycard.types import Array

_INVISIBLE = np.array([5e-4, 5e-4, 1e-3, 5e-5])
"""Until some part of the state has moved this far, or the light has been asked for again, the last estimate stands."""
_LEFT_AFTER_RESPONSE = 0.1
"""The share of a change that is still to be followed after `response` seconds."""


class LiveTrack:
    """For frames in the space of the `first`. `last` is the latest estimate that had evidence."""

    def __init__(self, light_source: LightSource, first: Image, response: float | None) -> None:
        self.space, self._response = first.space, response
        self._observer, self._filter = Observer(light_source, first), Filter(min(response or MEMORY, MEMORY))
        self._posterior: Posterior | None = None
        self._finding: Finding | None = None
        self._state = self._state_of_last = self._filter.state
        self.last: Estimate | None = None

    def _blended(self, fresh: Posterior | None, share: float) -> Posterior | None:
        old = self._posterior
        if fresh is None or old is None or not (old.lights is fresh.lights or np.array_equal(old.lights, fresh.lights)):
            return fresh
        return Posterior(fresh.lights, old.probabilities + share * (fresh.probabilities - old.probabilities))

    def _eased(self, target: Array, seconds: float) -> Array:
        if self._response is None or self.last is None:
            return target
        return target + (self._state - target) * exp(log(_LEFT_AFTER_RESPONSE) * seconds / self._response)

    def update(self, picture: Picture, seconds: float) -> Estimate:
        seen, finding = self._observer.observe(picture, seconds)
        last, is_repeated, self._finding = self.last, finding is self._finding, finding
        if not finding.has_light:
            return finding.estimate if last is None else replace(last, status="no-evidence", held=True)
        if self._observer.has_memory:
            self._state = self._eased(seen.state, seconds)
        else:
            self._posterior = self._blended(finding.prediction.posterior, self._filter.update(seen))
            self._state = self._eased(self._filter.state, seconds)
        if last is not None and is_repeated and (abs(self._state - self._state_of_last) < _INVISIBLE).all():
            return last

        self._state_of_last, pooled = self._state, tracked(finding, self._state)
        if last is not None and is_repeated:  # The radius and the alternatives take long, and have hardly changed.
            kept = {name: getattr(last, name) for name in ("status", "method", "radius", "alternatives")}
            kept |= {"posterior": self._posterior, "left_alone": bool(pooled.decision.left_alone)}
            self.last = describe(pooled.light, pooled, notices=pooled.notices, **kept)
        else:
            self.last = pooled.pooled(posterior=self._posterior).estimate
        return self.last
