"""A probability over candidate lights, and what can be read from it. All but `alternatives` can be traced."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import cos, radians

import numpy as np

from greycard.colour.angles import to_chroma, unit
from greycard.types import Array

COVERAGE = 0.9
WRONG = 5.0
"""Degrees from which an estimate is wrong."""
REACH = 3.0
"""Degrees within which an alternative is right."""
APART = 4.0
"""Degrees. Alternatives lie at least this far from the estimate and from each other."""
LEAST_PROBABILITY = 0.05
MOST_ALTERNATIVES = 3
_CENTRE_STEPS = 5
_CELL = 0.6
"""Degrees. A candidate stands for the lights around it, so no distance is taken as smaller than this."""
_NEGLIGIBLE = 5e-5
_RULED_OUT = 1e-22
_JOINT_BLUR = 0.03
_JOINT_FLOOR = 1e-2
_ONES = np.ones(3)


def _cosine(degrees: float) -> float:
    return cos(radians(degrees))


@dataclass(frozen=True, eq=False)
class Posterior:
    """N candidate `lights`, of unit length in the image's RGB, and their `probabilities`, which sum to 1."""

    lights: Array
    probabilities: Array

    def mean(self) -> Array:
        light: Array = self.probabilities @ self.lights
        return light

    def centre(self, softness: float) -> Array:
        """The light of least expected error, by Weiszfeld's iteration. Within `softness` radians it acts as a mean."""
        light = self.mean()
        for _ in range(_CENTRE_STEPS):
            squared_distances = np.maximum(1 + (light * light).sum() - self.lights @ (2 * light), 0)
            pull = self.probabilities / np.sqrt(squared_distances + softness**2)
            light = pull @ self.lights / pull.sum()
        return light

    def radius(self, centre: Array) -> Array:
        """The angle in degrees around `centre` that holds 90% of the probability."""
        offsets = self.lights - unit(centre)
        chords = np.sqrt((offsets * offsets) @ _ONES) + 2 * (self.probabilities < _RULED_OUT)  # Those go last.
        order = chords.argsort()
        mass = self.probabilities.take(order)
        chord = np.interp(COVERAGE, mass.cumsum() - mass / 2, chords.take(order))
        degrees: Array = np.hypot(np.arcsin(np.minimum(chord / 2, 1)) * (360 / np.pi), _CELL)
        return degrees

    def _rivals(self, wrong: Array) -> list[Array]:
        """Lights that are each at the heart of the most probability that nothing before them accounts for."""
        live = (wrong & (self.probabilities > _NEGLIGIBLE)).nonzero()[0]
        lights, mass = self.lights.take(live, 0), self.probabilities[live]
        near, found = (lights @ lights.T >= _cosine(REACH)).astype(np.float64), list[Array]()
        while len(found) < MOST_ALTERNATIVES and np.count_nonzero(mass):
            accounted_for = near[(near @ mass).argmax()] * mass
            light = unit(np.sqrt(accounted_for) @ lights)
            if all(light @ other <= _cosine(APART) for other in found):
                found.append(light)
            mass = mass - accounted_for
        return found

    def alternatives(self, centre: Array) -> list[tuple[Array, float]]:
        """Where the light is if `centre` is wrong. A probability is that of being the nearest light on offer."""
        centre = unit(centre)
        cosines = self.lights @ centre
        if self.probabilities @ (cosines < _cosine(APART / 2)) < LEAST_PROBABILITY:
            return []
        offered = [light for light in self._rivals(cosines < _cosine(WRONG)) if light @ centre <= _cosine(APART)]
        while offered:
            nearest = (self.lights @ np.array([centre, *offered]).T).argmax(1)
            shares = np.bincount(nearest, self.probabilities, len(offered) + 1)[1:].tolist()
            if min(shares) >= LEAST_PROBABILITY:
                return sorted(zip(offered, shares, strict=True), key=lambda pair: -pair[1])
            del offered[shares.index(min(shares))]
        return []


def joint(posteriors: Sequence[Posterior]) -> Posterior:
    """The posterior of one light that all these shots share.

    Each is smoothed onto the first one's candidates, with a floor so that one odd shot cannot veto the rest.
    Shots of one scene are not independent, and each already holds the prior, so n of them count as sqrt(n).
    """
    support = to_chroma(posteriors[0].lights)
    total = np.zeros(len(support))
    for posterior in posteriors:
        live = posterior.probabilities > 1e-5
        squares = ((support[:, None] - to_chroma(posterior.lights[live])) ** 2).sum(-1)
        density = np.exp(-squares / (2 * _JOINT_BLUR**2)) @ posterior.probabilities[live]
        total += np.log(density / max(density.sum(), 1e-30) + _JOINT_FLOOR / len(support))
    weights = np.exp((total - total.max()) / np.sqrt(len(posteriors)))
    return Posterior(posteriors[0].lights, weights / weights.sum())
