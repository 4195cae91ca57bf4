"""The light of a live camera: a balance that is held, plus the change that has been measured since."""

from dataclasses import replace
from math import exp, log

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.change.meter import in_degrees
from greycard.core.image import Image
from greycard.core.light import Estimate, describe
from greycard.estimators.common_space import chroma_of
from greycard.pictures.picture import Picture
from greycard.tracking.observer import Observer
from greycard.tracking.open_shot import Observation
from greycard.tracking.pool import RULED_OUT, Pool
from greycard.types import Array

CREEP = 0.04
"""Degrees a second by which the held balance nears the pooled one: too slowly to be seen."""
CATCHING_UP, _CAUGHT_UP = 0.7, 0.2
"""Once it is ruled out, its distance falls by a factor of e in so many seconds, until it is within so many degrees."""
_KEPT_FROM_ANOTHER_LAMP = 0.02
_INVISIBLE = 0.01
"""Degrees. Until the light has moved this far, or has been asked for again, the last estimate stands."""
_LEFT_AFTER_RESPONSE = 0.1
"""The share of a change that is still to be followed after `response` seconds."""


class _HeldBalance:
    """The chroma to remove at the start of one shot. `pooled` is the finding that all its views add up to."""

    def __init__(self, first: Observation) -> None:
        self._pool, self._anchor, self._is_ruled_out = Pool(), first.change, False
        self.pooled, self.decided = first.finding, np.zeros(2)
        self.chroma = self._wanted = np.zeros(2)

    def take(self, seen: Observation) -> None:
        starts_again = not self._pool.weight or seen.starts_again
        self._pool.fade(_KEPT_FROM_ANOTHER_LAMP if starts_again else 1)
        self._pool.add(seen.opinion, seen.weight, seen.travel)
        opinion = self._pool.opinion
        self._anchor = opinion.anchor(np.array([seen.change if starts_again else self._anchor, seen.change]))
        self.pooled = opinion.at(self._anchor, seen.finding)
        self.decided = chroma_of(self.pooled.decision.light, seen.finding.encoding)
        self._wanted = self.decided - self._anchor
        self._is_ruled_out |= in_degrees(self._wanted - self.chroma) > RULED_OUT * opinion.radius
        if starts_again or seen.is_settling:
            self.chroma, self._is_ruled_out = self._wanted, False

    def wait(self, seconds: float) -> None:
        ahead = self._wanted - self.chroma
        if degrees := in_degrees(ahead):
            self._is_ruled_out &= degrees > _CAUGHT_UP
            share = 1 - exp(-seconds / CATCHING_UP) if self._is_ruled_out else min(CREEP * seconds / degrees, 1)
            self.chroma = self.chroma + share * ahead


class LiveTrack:
    """For frames in the space of the `first`. `last` is the latest estimate that had evidence."""

    def __init__(self, light_source: LightSource, first: Image, response: float | None) -> None:
        self.space, self._response = first.space, response
        self._observer = Observer(light_source, first)
        self._held: _HeldBalance | None = None
        self._finding: Finding | None = None
        self._chroma = self._chroma_of_last = np.zeros(2)
        self.last: Estimate | None = None

    def _eased(self, target: Array, seconds: float) -> Array:
        if self._response is None or self.last is None:
            return target
        return target + (self._chroma - target) * exp(log(_LEFT_AFTER_RESPONSE) * seconds / self._response)

    def update(self, picture: Picture, seconds: float) -> Estimate:
        seen, last = self._observer.observe(picture, seconds), self.last
        is_repeated, self._finding = seen.finding is self._finding, seen.finding
        if seen.is_cut or self._observer.has_memory:
            self._held = None
        if not seen.finding.has_light:
            return seen.finding.estimate if last is None else replace(last, status="no-evidence", held=True)
        if self._held is None:
            self._held, seen = _HeldBalance(seen), seen._replace(weight=seen.weight or 1)
        held = self._held
        if seen.weight:
            held.take(seen)
        held.wait(seconds)
        self._chroma = self._eased(held.chroma + seen.change, seconds)
        if last is not None and is_repeated and in_degrees(self._chroma - self._chroma_of_last) < _INVISIBLE:
            return last

        self._chroma_of_last, now = self._chroma, replace(held.pooled, change=self._chroma - held.decided)
        if last is not None and is_repeated:  # The radius and the alternatives take long, and have hardly changed.
            kept = ("status", "method", "radius", "alternatives", "posterior", "left_alone", "notices")
            self.last = describe(now.light, now, **{name: getattr(last, name) for name in kept})
        else:
            self.last = now.estimate
        return self.last
