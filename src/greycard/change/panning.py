"""How one thumbnail lies on another, and whether they show the same things."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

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
    def mismatch(self) -> float:
        """About 1 for unrelated views."""
        return self.residue / (self.contrast + _NOISE)

    @property
    def may_fit(self) -> bool:
        return self.mismatch < _LOOSE_FIT

    def surely_fits(self, before: Thumbnail, after: Thumbnail) -> bool:
        """Any two skies over any two fields may fit. Only a very close fit, or the same fine relief, shows more."""
        if self.residue < _CLOSE_FIT * (spread(after.planes[0])[0] - _NOISE):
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


def spread(values: Array, part: float = _PART) -> tuple[float, int]:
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
        residue, count = spread(changes)
        return residue if count >= _LEAST_OVERLAP * min(after.count, before.count) else np.inf

    contrast, best = _CONTRAST_IN_SPREAD * spread(after.planes[0], _MOST)[0], guess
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
