"""Dividing consecutive shots into scenes, each with one light.

Neighbours share much of their error, so their posteriors are not multiplied. Their lights are averaged instead, which
removes the part that comes from framing. The numbers were chosen on Gehler and on INTEL-TAU's IMX135, with models
that had not seen them. benchmarks/series.py measures the result.
"""

from collections.abc import Iterator

import numpy as np

from greycard.colour.angles import recovery_error, unit
from greycard.types import Array

_NEIGHBOURS = 12
"""Shots to each side that are averaged."""
_REACH = 1.5
"""Shots over which their weight falls by a factor of e."""
_AGREEMENT = 0.45
"""Two shots agree when their lights are within this share of their combined radius."""
_WATCHED = 10
"""Steps on each side from which it is judged how steady the light is."""
_STEADY = 0.75
"""The share of neighbours that agree where the light is fully steady."""
_LEAST_STEADINESS = 0.4
"""No light counts as less steady than this."""
_SECOND_TOLERANCE = 0.5
"""Averaged lights scatter less, so they are allowed this share of the tolerance."""
_WIDEST_SECOND = 2.5
"""Degrees that they are allowed at most."""
_DRIFT = 1.0
"""Degrees. A shot starts a new scene when its averaged light is further than this from the scene's."""


def _tolerances(lights: Array, radii: Array) -> Array:
    """For each shot, by what share of their combined radius a neighbour under the same light may differ.

    Where most shots agree with the next, a difference is likely to be error. Where few do, the light keeps changing.
    """
    agrees = recovery_error(lights[1:], lights[:-1]) < _AGREEMENT * np.hypot(radii[1:], radii[:-1])
    shares = np.array([agrees[max(index - _WATCHED, 0) : index + _WATCHED].mean() for index in range(len(lights))])
    return np.asarray(np.clip(shares / _STEADY, _LEAST_STEADINESS, 1) ** 2)


def _averaged(lights: Array, radii: Array, guides: Array, tolerances: Array, widest: float) -> Array:
    """Each of N unit lights, averaged with the neighbours whose `guides` are near its own. Surer shots count more."""
    weighted = lights / radii[:, None]
    totals = weighted.copy()
    for gap in range(1, min(_NEIGHBOURS + 1, len(lights))):
        earlier, later = slice(None, -gap), slice(gap, None)
        allowed = np.minimum(tolerances[earlier], tolerances[later]) * np.hypot(radii[earlier], radii[later])
        disagreement = recovery_error(guides[earlier], guides[later]) / np.minimum(allowed, widest)
        link = np.exp(-gap / _REACH - disagreement**2 / 2)[:, None]
        totals[earlier] += link * weighted[later]
        totals[later] += link * weighted[earlier]
    return unit(totals)


def _smoothed(lights: Array, radii: Array) -> Array:
    """A first, generous average shows which shots belong together. The second takes in only those."""
    if len(lights) == 1:
        return lights
    tolerances = _tolerances(lights, radii)
    rough = _averaged(lights, radii, lights, tolerances, np.inf)
    return _averaged(lights, radii, rough, _SECOND_TOLERANCE * tolerances, _WIDEST_SECOND)


def scenes_of(lights: Array, radii: Array) -> Iterator[tuple[slice, Array]]:
    """Each scene among consecutive shots, and its light, from their N x 3 `lights` and N `radii` in degrees."""
    smoothed = _smoothed(unit(lights), radii)
    start, total = 0, smoothed[0]
    for index in range(1, len(smoothed)):
        if recovery_error(smoothed[index], total) > _DRIFT:
            yield slice(start, index), total
            start, total = index, np.zeros(3)
        total = total + smoothed[index]
    yield slice(start, len(smoothed)), total
