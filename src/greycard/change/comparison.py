"""Comparing two thumbnails. A new light shifts the colour of every surface alike, and an object shifts only a few."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from greycard.change.thumbnail import FOURIER, SIDE, Thumbnail
from greycard.types import Array

Pan = tuple[int, int]
"""Cells down and across."""
_PART = 0.4
"""The share of two views that must show the same things."""
_MOST, _CONTRAST_IN_SPREAD = 0.7, 0.7
"""Unrelated views differ by the second times the spread of most of their cells."""
_NOISE = 0.03
"""The difference in log brightness that even two flat frames show."""
_LOOSE_FIT, _CLOSE_FIT = 0.5, 0.2
"""Shares that may be left: of the contrast, and of that in the flattest part of the view."""
_SAME_RELIEF, _STEEPEST, _LEAST_RELIEF = 0.5, 0.15, 0.1
"""The correlation of two views' steps in log brightness; the most that one step counts; and the sum that is chance."""
_LEAST_OVERLAP, _MOST_MOTION, _PANS_TRIED = 0.25, 12, 3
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
_BENEFIT_OF_DOUBT = 2.5
"""In a clip, the light has not jumped unless this many times more of the view says that it has."""


class Alignment(NamedTuple):
    """The later view has moved `down` and `across`, in cells.

    `residue` is what is left of the differences in brightness, and `contrast` what unrelated views would leave.
    """

    down: int
    across: int
    residue: float
    contrast: float

    @property
    def travel(self) -> float:
        """The share of the later view that is new ground."""
        return 1 - (1 - abs(self.down) / SIDE) * (1 - abs(self.across) / SIDE)

    @property
    def may_fit(self) -> bool:
        return self.residue < _LOOSE_FIT * (self.contrast + _NOISE)

    def surely_fits(self, before: Thumbnail, after: Thumbnail) -> bool:
        """Any two skies over any two fields may fit. Only a very close fit, or the same fine relief, shows more."""
        if self.residue < _CLOSE_FIT * (_spread(after.planes[0])[0] - _NOISE):
            return True
        then, now = (
            np.concatenate([np.diff(levels, axis=axis).ravel() for axis in (0, 1)]).clip(-_STEEPEST, _STEEPEST)
            for levels in (self.moved(before.planes[0]), after.planes[0])
        )
        is_known = ~np.isnan(then + now)
        then, now = then[is_known], now[is_known]
        return bool(then @ now > _SAME_RELIEF * np.sqrt((then @ then) * (now @ now)) + _LEAST_RELIEF)

    def moved(self, planes: Array) -> Array:
        """The earlier view's planes where the later one shows them, and NaN on new ground."""
        moved = np.full_like(planes, np.nan)
        _overlap(moved, self.down, self.across)[:] = _overlap(planes, -self.down, -self.across)
        return moved


def _peaks(before: Thumbnail, after: Thumbnail) -> Iterator[Pan]:
    """The highest of the phase correlation."""
    cross = before.spectrum * after.spectrum.conj()  # Conjugated, so that the forward transform inverts it.
    whitened = cross * (1 / (np.sqrt(np.abs(cross)) + 1e-6))
    heights = (FOURIER @ whitened @ FOURIER).real.ravel()
    for _ in range(_PANS_TRIED):
        peak = int(heights.argmax())
        heights[peak] = -np.inf
        down, across = ((place + SIDE // 2) % SIDE - SIDE // 2 for place in divmod(peak, SIDE))
        if max(abs(down), abs(across)) <= _MOST_MOTION:
            yield down, across


def _overlap(planes: Array, down: int, across: int) -> Array:
    """What a frame that has moved this far shares with the one before it."""
    return planes[..., max(down, 0) : SIDE + min(down, 0), max(across, 0) : SIDE + min(across, 0)]


def _spread(values: Array, part: float = _PART) -> tuple[float, int]:
    """Half the width of the narrowest range that holds `part` of the values; and how many are known."""
    ordered = np.sort(values, axis=None)  # NaN goes last.
    count = int(ordered.searchsorted(np.float32(np.inf)))
    if not count:
        return np.inf, 0
    span = int(part * count)
    return float((ordered[span:count] - ordered[: count - span]).min()) / 2, count


def aligned(before: Thumbnail, after: Thumbnail, guess: Pan = (0, 0)) -> Alignment | None:
    """The best of several pans, since the likeliest may be a passing object's. None if no pan leaves an overlap."""

    @cache
    def residue_of(pan: Pan) -> float:
        down, across = pan
        changes = _overlap(after.planes[0], down, across) - _overlap(before.planes[0], -down, -across)
        residue, count = _spread(changes)
        return residue if count >= _LEAST_OVERLAP * min(after.count, before.count) else np.inf

    contrast, best = _CONTRAST_IN_SPREAD * _spread(after.planes[0], _MOST)[0], guess
    if residue_of(best) > _NOISE * contrast:
        rival = min((0, 0), *_peaks(before, after), guess, key=residue_of)
        best = rival if residue_of(rival) < residue_of(guess) - _NOISE / 2 else guess
        for _ in range(_MOST_MOTION):  # A smooth view has no sharp peak, so the search goes on downhill.
            (down, across), last = best, best
            best = min(
                best, (down - 1, across), (down + 1, across), (down, across - 1), (down, across + 1), key=residue_of
            )
            if best == last:
                break
    return Alignment(*best, residue_of(best), contrast) if residue_of(best) < np.inf else None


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
    beyond: Array = mean_residue - motion @ mean_slopes
    return beyond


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

    scatters = [_spread(change)[0] for change in changes]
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
