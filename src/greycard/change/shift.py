"""The change of light between two aligned thumbnails. It shifts every surface's colour, and an object only a few."""

from typing import Any

import numpy as np

from greycard.change.panning import spread
from greycard.change.thumbnail import Thumbnail
from greycard.core.arrays import ramp
from greycard.types import Array

_GREYISH = 0.2
"""In log chroma. Greys change as the light does, and strong colours only roughly, so greys count most."""
_LEAST_REACH, _REACH_IN_NOISE, _CLIMBING_STEPS = 0.04, 6.0, 4
"""Changes in log chroma agree when they are within the first, or within so many times their scatter."""
_PRECISION = np.array([1 / 3, 1, 1], np.float32) ** 2
"""How much differences in log brightness and in chroma count."""
_BESIDE_A_GAP = 0.003
"""The weight of a cell whose slope is not known."""
_MOTION_FIRST, _STILLNESS = 0.3, 1e-7
"""The weights of two beliefs: that the light is as expected, and that no motion is left."""
_BIAS_IN_VARIANCE = 0.6
"""Cells that scatter widely are also biased, by about this times their variance, however many they are."""
_BELIEVED = (2.0, 4.0)
"""Between so many standard errors a change comes to be believed. Noise would otherwise add up from key to key."""
_SAME_SLOPE, _FLAT_SLOPE, _FEWEST_DETAILS = 0.5, 0.02, 12
"""Two slopes of log brightness are the same if they differ by under the first share of one, less the second."""
_BENEFIT_OF_DOUBT = 2.5
"""In a clip, the light has not jumped unless this many times more of the view says that it has."""


def _weighted_median(values: Array, weights: Array) -> np.floating[Any]:
    order = values.argsort()
    passed = weights[order].cumsum()
    median: np.floating[Any] = values[order[passed.searchsorted(passed[-1] / 2)]]
    return median


def _count_near(changes: Array, centre: Array, reach: float) -> int:
    """How many of 3 x N changes have about the chroma of `centre`."""
    return int(np.count_nonzero(np.hypot(changes[1] - centre[1], changes[2] - centre[2]) < reach / 2))


def _nearest_peak(changes: Array, weights: Array, centre: Array, reach: float) -> Array:
    """By mean shift among 2 x N changes: the weight that each has where they are densest near `centre`."""
    for _ in range(_CLIMBING_STEPS):
        offsets = changes - centre[:, None]
        pull: Array = weights * np.maximum(reach**2 - offsets[0] ** 2 - offsets[1] ** 2, 0)
        centre = changes @ pull / (pull.sum() + 1e-12)
    return pull


def _beyond_motion(residues: Array, slopes: Array, weights: Array, motion_first: float) -> Array:
    """The part of 3 x N residues that is common to them, once a small motion has explained all that it can.

    It is Lucas and Kanade's least squares, on 2 x 3 x N `slopes`. A tilt over a sky would otherwise be a new light.
    """
    weights = weights / weights.sum()
    mean_residue, mean_slopes = residues @ weights, slopes @ weights
    weighted = (slopes * _PRECISION[:, None] * weights).reshape(2, -1)
    shared = mean_slopes * _PRECISION * (1 - motion_first)
    normal = weighted @ slopes.reshape(2, -1).T - shared @ mean_slopes.T + _STILLNESS * np.eye(2)
    motion = np.linalg.solve(normal, weighted @ residues.ravel() - shared @ mean_residue)
    beyond = mean_residue - motion @ mean_slopes
    scatter = residues[1:] - np.tensordot(motion, slopes[:, 1:], 1) - beyond[1:, None]
    squares = (scatter * scatter).sum(0)
    standard_error = np.sqrt(squares @ weights**2 + (_BIAS_IN_VARIANCE * squares @ weights) ** 2) + 1e-9
    beyond[1:] *= ramp(np.hypot(*beyond[1:]) / standard_error, *_BELIEVED)
    return np.asarray(beyond)


def common_change(before: Array, after: Thumbnail, light: Array, expected: Array, *, is_next: bool) -> Array:
    """The change in log brightness and chroma that most cells share, from the planes of an aligned earlier view.

    `light` is the chroma of a grey in that view. If enough cells bear out the `expected` change, the rest are objects.
    A frame that `is_next` in a clip is likelier to have moved than to be under another light.
    """
    both = (before + after.planes - expected[:, None, None]) / 2  # Weights from either alone would favour its noise.
    is_known = ~np.isnan(both[0])
    slopes, changes = np.stack(np.gradient(both, axis=(1, 2)))[..., is_known], (after.planes - before)[:, is_known]
    has_slope = ~np.isnan(slopes[0, 0] + slopes[1, 0])
    slopes[..., ~has_slope] = 0
    level, x, y = both[:, is_known] - np.array([after.level - expected[0], *light], np.float32)[:, None]
    weights = np.exp(np.minimum(level, 0)) * (has_slope + _BESIDE_A_GAP) / (1 + (x * x + y * y) / _GREYISH**2)

    scatters = [spread(change)[0] for change in changes]
    middles = np.array([_weighted_median(change, weights) for change in changes])
    reach = max(_LEAST_REACH, _REACH_IN_NOISE * max(scatters[1:]))
    against, in_favour = (_count_near(changes, centre, reach) for centre in (expected, middles))
    has_jumped = in_favour > against * (_BENEFIT_OF_DOUBT if is_next else 1)
    pull = _nearest_peak(changes[1:], weights, (middles if has_jumped else expected)[1:], reach)
    if not pull.any():
        return expected
    off_level = (changes[0] - middles[0]) / max(_LEAST_REACH, _REACH_IN_NOISE * scatters[0])
    return expected + _beyond_motion(
        changes - expected[:, None], slopes, pull / (1 + off_level**2), _MOTION_FIRST * is_next
    )


def change_of_detail(before: Array, after: Array) -> Array | None:
    """The change in chroma of the cells that have the same relief in both, and so surely show the same things."""
    then, now = (np.stack(np.gradient(planes[0])) for planes in (before, after))
    is_same = np.hypot(*(now - then)) < _SAME_SLOPE * np.hypot(*now) - _FLAT_SLOPE
    changes = (after - before)[1:, is_same & ~np.isnan(before[0] + after[0])]
    return np.median(changes, 1) if changes.shape[1] >= _FEWEST_DETAILS else None
