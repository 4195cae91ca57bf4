"""A probability over candidate lights, and what can be read from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from greycard.colour.angles import recovery_error, to_chroma, unit
from greycard.types import Array

COVERAGE = 0.9
WRONG, REACH = 5.0, 3.0
"""Degrees. An estimate is wrong when it is further off than the first, and an alternative right within the second."""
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

    def _rivals(self, angles: Array) -> list[Array]:
        """Three lights, each at the heart of the most probability that nothing before it accounts for."""
        live = np.flatnonzero((angles > WRONG) & (self.probabilities > 5e-5))
        lights, mass = self.lights[live], self.probabilities[live]
        near, found = lights @ lights.T >= np.cos(np.radians(REACH)), list[Array]()
        while len(found) < 3 and mass.any():
            held = near[(near @ mass).argmax()]
            light = unit(np.sqrt(held * mass) @ lights)
            if all(light @ other <= np.cos(np.radians(APART)) for other in found):
                found.append(light)
            mass = mass * ~held
        return found

    def alternatives(self, centre: Array) -> list[tuple[Array, float]]:
        """Where the light is if `centre` is wrong. A probability is that of being the nearest light on offer."""
        angles = self._angles(centre)
        if self.probabilities[angles > APART / 2].sum() < LEAST_PROBABILITY:
            return []
        offered = [unit(centre), *(light for light in self._rivals(angles) if recovery_error(light, centre) >= APART)]
        while True:
            shares = np.bincount((self.lights @ np.transpose(offered)).argmax(1), self.probabilities, len(offered))[1:]
            if (shares >= LEAST_PROBABILITY).all():
                return sorted(zip(offered[1:], shares.tolist(), strict=True), key=lambda pair: -pair[1])
            del offered[1 + shares.argmin()]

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
