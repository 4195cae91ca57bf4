"""The change of light through a run of views.

Each view is measured against a key view, and old keys are kept. So errors do not add up, and a picture that comes
again is measured as it was before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from greycard.change.alignment import IDENTITY, Alignment, refined, searched
from greycard.change.shift import Shift, distance, shift_between
from greycard.change.thumbnail import Thumbnail
from greycard.change.tuning import TUNING, in_degrees
from greycard.types import Array

_ZOOMS_OF_STILLS = (1, 0.88, 1.13, 0.77, 1.3)
_STILL_CAMERA = 0.04
"""A smaller move, as a share of the view, is a shake."""
_CLEARLY_BETTER = 0.1
"""In significance. A search may find a passing thing, and not the scene."""
_STILL_LAYOUT = 0.02
"""A thing has come to rest when the layout moves by less."""
_MOST_OTHERS = 0.7
"""The share of the view that a thing may cover."""
_AT_REST = 0.12
"""Of a `shift.distance`."""
_UNMEASURED_MOVE = np.array([0, 0.25, 0])
"""What a frame of a whip pan counts as."""


class Reading(NamedTuple):
    """What has changed since a run's first view. `position` sums each `Alignment.motion`."""

    shift: Shift = Shift()
    position: Array = np.zeros(3)


@dataclass(frozen=True, eq=False)
class _Key:
    view: Thumbnail
    reading: Reading


def _apart(layouts: Array, view: Thumbnail) -> Array:
    apart: Array = abs(layouts - view.layout).sum(-1)
    return apart


class ChangeMeter:
    """Stills must show that they overlap. `are_frames` gives the views the benefit of the doubt.

    `reading` is the last view's, and `rest` the seconds for which its light and its things have stayed as they are.
    """

    def __init__(self, first: Thumbnail, *, are_frames: bool) -> None:
        self._are_frames, self._last, self.reading, self.rest = are_frames, first, Reading(), 0.0
        self._keys, self._warp, self._at_rest_since = [_Key(first, self.reading)], IDENTITY, Shift()

    def _fit(self, before: Thumbnail, view: Thumbnail, guess: Array, *, may_search: bool = True) -> Alignment | None:
        fit = refined(before.detail, view.detail, guess)
        if may_search and fit.loose_correlation < TUNING.worn_fit:
            zooms = (1,) if self._are_frames else _ZOOMS_OF_STILLS
            found = searched(before.detail, view.detail, zooms, turning=not self._are_frames)[0]
            fit = found if found.significance > max(fit.significance + _CLEARLY_BETTER, TUNING.stills_fit) else fit
        if self._are_frames:
            return fit if fit.loose_correlation > TUNING.frames_fit else None
        return fit if fit.significance_beyond_lines(view.detail) > TUNING.stills_fit else None

    def _use(self, key: _Key) -> None:
        """The key in use is the last, and the one that has gone unused for longest is dropped."""
        self._keys, self._warp = [*(other for other in self._keys if other is not key), key][-TUNING.keys :], IDENTITY

    def _against_a_key(self, view: Thumbnail) -> Alignment | None:
        apart = _apart(np.array([key.view.layout for key in self._keys]), view)
        nearest = self._keys[apart.argmin()]
        is_revisit = apart.min() < min(TUNING.alike, apart[-1])
        if is_revisit and (fit := self._fit(nearest.view, view, IDENTITY, may_search=False)):
            self._use(nearest)
            return fit
        return self._fit(self._keys[-1].view, view, self._warp)

    def _against_the_last(self, view: Thumbnail) -> Alignment | None:
        """Frames that have turned into others with no move, as in a dissolve, have nothing to measure by."""
        key = self._keys[-1]
        if key.view is self._last or not (fit := self._fit(self._last, view, IDENTITY)):
            return None
        if (
            self._are_frames
            and np.linalg.norm(self.reading.position + fit.motion - key.reading.position) < _STILL_CAMERA
        ):
            return None
        self._use(_Key(self._last, self.reading))
        return fit

    def _is_whip_pan(self, view: Thumbnail) -> bool:
        if not self._are_frames or _apart(self._last.layout, view) > TUNING.cut:
            return False
        return refined(self._last.detail, view.detail).correlation < TUNING.worn_fit

    def _needs_a_key(self, fit: Alignment, shift: Shift, *, is_still: bool) -> bool:
        """After a move; or once another light, or a thing in part of the view, has come to stay."""
        moved = float(np.linalg.norm(fit.motion))
        if moved > TUNING.new_ground or (moved > _STILL_CAMERA and fit.loose_correlation < TUNING.worn_fit):
            return True
        has_a_new_light = in_degrees(shift.change) > TUNING.news_degrees * (1 if self._are_frames else 4)
        has_a_new_thing = (
            is_still or self.rest > TUNING.parked_seconds
        ) and TUNING.news_share < shift.others < _MOST_OTHERS
        return self.rest > 2 * TUNING.rest_seconds and (has_a_new_light or has_a_new_thing)

    def step_to(self, view: Thumbnail, seconds: float = np.inf) -> Reading | None:
        """None if the view has too little in common with those before."""
        if fit := self._against_a_key(view) or self._against_the_last(view):
            key = self._keys[-1]
            shift, self._warp = shift_between(key.view, view, fit), fit.warp
            if not self._are_frames or np.linalg.norm(key.reading.position + fit.motion) < _STILL_CAMERA:
                shift = shift.beyond_noise()  # In a pan, that would lose a slow drift at each new key.
            self.reading = Reading(key.reading.shift.then(shift), key.reading.position + fit.motion)
        elif self._is_whip_pan(view):
            self.reading = Reading(self.reading.shift, self.reading.position + _UNMEASURED_MOVE)
        else:
            return None
        is_still, self._last = _apart(self._last.layout, view) < _STILL_LAYOUT, view
        self.rest += seconds
        if distance(self.reading.shift, self._at_rest_since) > _AT_REST:
            self._at_rest_since, self.rest = self.reading.shift, 0.0 if self._are_frames else seconds
        if fit is None or self._needs_a_key(fit, shift, is_still=bool(is_still)):
            self._use(_Key(view, self.reading))
        return self.reading
