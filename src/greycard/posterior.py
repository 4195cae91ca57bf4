"""A probability over candidate lights, and what can be read from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from greycard.colour.angles import to_chroma, unit
from greycard.types import Array

COVERAGE = 0.9
REACH = 3.0
"""Degrees. An alternative's probability is that of the lights this close to it."""
APART = 4.0
"""Degrees. Alternatives lie at least this far from the estimate and from each other."""
LEAST_PROBABILITY = 0.05
_CELL = 0.6
"""Degrees. A candidate stands for the lights around it, so no distance is taken as smaller than this."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """N candidate `lights`, of unit length in the image's RGB, and their `probabilities`, which sum to 1."""

    lights: Array
    probabilities: Array

    def _angles(self, centre: Array) -> Array:
        return np.asarray(np.degrees(np.arccos(np.minimum(self.lights @ unit(centre), 1))))

    def radius(self, centre: Array) -> float:
        """The angle around `centre` that holds 90% of the probability."""
        angles = np.hypot(self._angles(centre), _CELL)
        order = np.argsort(angles)
        mass = self.probabilities[order]
        return float(np.interp(COVERAGE, np.cumsum(mass) - mass / 2, angles[order]))

    def alternatives(self, centre: Array) -> list[tuple[Array, float]]:
        """Up to three lights, each at the heart of the most probability that nothing before it accounts for."""
        far = self._angles(centre)
        live = np.flatnonzero((far > REACH) & (self.probabilities > 2e-4))
        if self.probabilities[live].sum() < LEAST_PROBABILITY:
            return []
        lights, mass, allowed = self.lights[live], self.probabilities[live], far[live] >= APART
        near, apart = lights @ lights.T >= np.cos(np.radians(REACH)), np.cos(np.radians(APART))
        found: list[tuple[Array, float]] = []
        while len(found) < 3 and allowed.any():
            held = np.where(allowed, near @ mass, 0)
            best = int(held.argmax())
            if held[best] < LEAST_PROBABILITY:
                break
            mean = unit((near[best] * mass) @ lights)
            taken = [unit(centre), *(light for light, _ in found)]
            light = mean if all(other @ mean <= apart for other in taken) else lights[best]
            found.append((light, float(held[best])))
            mass = mass * ~near[best]
            allowed &= lights @ light <= apart
        return sorted(found, key=lambda pair: -pair[1])

    def mean(self) -> Array:
        return np.asarray(self.probabilities @ self.lights)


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
        density = np.exp(-squares / (2 * 0.03**2)) @ posterior.probabilities[live]
        total += np.log(density / max(density.sum(), 1e-30) + 1e-2 / len(support))
    weights = np.exp((total - total.max()) / np.sqrt(len(posteriors)))
    return Posterior(posteriors[0].lights, weights / weights.sum())
