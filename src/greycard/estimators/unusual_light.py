"""Lights outside all that `dense` has learnt: under water, on a stage, or on a sensor like no other.

There the experts can only answer with a usual light, which leaves most of the cast. So the posterior has one more
component, a wide one, whose share grows as the picture moves out of range. Distances are in log chroma. This can be
traced.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from greycard.colour.angles import from_chroma, to_chroma, unit
from greycard.colour.sensors import off_locus
from greycard.core.arrays import possibly, ramp
from greycard.core.posterior import Posterior
from greycard.estimators.common_space import DaylightGuess
from greycard.estimators.grid import Grid
from greycard.types import Array

_FARTHEST_OFF_LOCUS = 0.2
_BALANCE_OUTSIDE = (0.02, 0.1)
"""Between these distances from every usual light, a camera's balance becomes unusual."""
_BORNE_OUT = (-0.05, 0.05)
"""Between these, the picture's mean colour is nearer to that balance than to the experts' light."""
_CUE_POWER = 6
_FLAT = 1e-4
_LEAST_SPREAD = 0.04
_CLOUD = np.stack(np.meshgrid(*[np.linspace(-3, 3, 13)] * 2), -1).reshape(-1, 2)
"""The component's candidates, in standard deviations from its centre."""
_CLOUD_MASS = np.exp(-(_CLOUD**2).sum(1) / 2)


def _length(chroma: Array) -> Any:
    return np.sqrt((chroma * chroma).sum(-1))


def _outside_by(chroma: Array, guesses: Sequence[DaylightGuess], grid: Grid) -> Any:
    """How near the nearest of N x 2 `chroma` comes to a usual light, under any guess at the camera's daylight."""
    places = np.concatenate([chroma - to_chroma(guess.daylight) for guess in guesses])
    along = np.maximum(np.maximum(grid.xs[0] - places[:, 0], places[:, 0] - grid.xs[-1]), 0)
    return np.hypot(along, np.maximum(abs(off_locus(places)) - _FARTHEST_OFF_LOCUS, 0)).min()


def _minkowski(planes: Array) -> Array:
    squares = (planes * planes).reshape(3, -1)
    norms: Array = (squares * squares * squares).sum(1) ** (1 / _CUE_POWER)
    return norms


def _cues(planes: Array) -> Array:
    """3 x 3: the lights of shades of grey, white patch and first-order grey edge."""
    usable = planes[1] > 0
    edges = (planes[..., 1:] - planes[..., :-1]) * (usable[:, 1:] & usable[:, :-1])
    return np.stack([_minkowski(planes), planes.reshape(3, -1).max(1), _minkowski(edges)])


@dataclass(frozen=True)
class UnusualLight:
    """The component's share rises from 0 to `most` as the nearest cue's distance from every usual light goes from
    `first_margin` to `last_margin`. A lawn or a painted wall takes some of the cues nearly that far.
    """

    most: float = 0.0
    first_margin: float = 0.15
    last_margin: float = 0.5

    def allowed_for(
        self,
        light: Array,
        posterior: Posterior,
        planes: Array,
        balance: Array,
        guesses: Sequence[DaylightGuess],
        grid: Grid,
    ) -> tuple[Array, Posterior]:
        """With the component, which lies around the camera's `balance` or, if that is zeros, around the cues."""
        cue_lights = _cues(planes)
        cues = to_chroma(np.maximum(cue_lights, 1e-12))
        margin, cues_centre = _outside_by(cues, guesses, grid), cues.mean(0)
        # A flat picture has no edges, and cannot tell a coloured light from a coloured wall.
        share = ramp(margin, self.first_margin, self.last_margin) * (cue_lights[2].max() > _FLAT)
        # The scene's own colour may account for part of the way out, so the doubt grows with it.
        centre, spread = cues_centre, np.sqrt(((cues - cues_centre) ** 2).mean(0).sum()) + margin / 4

        if possibly(has_balance := balance.min() > 0):
            chosen, scene = to_chroma(np.where(has_balance, balance, 1)), to_chroma(planes.reshape(3, -1).sum(1))
            is_unusual = ramp(_outside_by(chosen[None], guesses, grid), *_BALANCE_OUTSIDE)
            is_borne_out = ramp(_length(scene - to_chroma(light)) - _length(scene - chosen), *_BORNE_OUT)
            share = np.maximum(share, has_balance * is_unusual * is_borne_out)
            centre = np.where(has_balance, chosen, centre)
            spread = np.where(has_balance, _length(cues_centre - chosen) / 2, spread)

        if not possibly((share := self.most * share) > 0):
            return light, posterior
        lights = unit(from_chroma(centre + _CLOUD * np.maximum(spread, _LEAST_SPREAD)))
        masses = [(1 - share) * posterior.probabilities, share * (_CLOUD_MASS / _CLOUD_MASS.sum())]
        widened = Posterior(np.concatenate([posterior.lights, lights]), np.concatenate(masses))
        return (1 - share) * unit(light) + share * unit(from_chroma(centre)), widened
