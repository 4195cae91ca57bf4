"""The change of light through a run of views, each measured against a key view, so that errors do not add up."""

from typing import NamedTuple

import numpy as np

from greycard.change.panning import Alignment, aligned
from greycard.change.shift import change_of_detail, common_change
from greycard.change.thumbnail import SIDE, Thumbnail
from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.core.arrays import ramp
from greycard.types import Array

_NEW_KEY = 0.2
"""A view becomes the key when this share of it is new."""
_ANOTHER_THING = np.array([0.4, 0.12, 0.12], np.float32)[:, None, None]
_UNCHANGED = np.array([0.08, 0.04, 0.04], np.float32)[:, None, None]
"""In log brightness and chroma. Past the first a block of cells shows something else, and within the second a cell
is kept from one key to the next."""
_FADING, _NEW_EXPOSURE = 0.4, 0.3
"""A tone curve can change a frame's chroma by the first share for each unit of log exposure. After the second, the key
is renewed."""
_MOST_ON_PLAIN_GROUND, _DETAIL_MAY_DIFFER = 4.0, 0.3
"""Between stills: the most degrees of change with no detail to bear them out, and the share that it may miss by."""
_ROUGH_FIT = 0.65
"""Fine texture fits no better than this once it has moved. That is enough if its mean colour has not jumped."""
_JUMP = 1.5
"""Degrees. After a greater change, a frame that only fits loosely may as well be of something else."""


class Step(NamedTuple):
    """The shares of a view that are `new` since the last key, and that are new ground. Both are 0 until the next."""

    new: float = 0.0
    travel: float = 0.0


def in_degrees(chroma: Array) -> float:
    return float(np.hypot(chroma[0], chroma[1])) * DEGREES_PER_CHROMA


def _share_of_other_things(differences: Array, has_changed_use: Array) -> float:
    """In blocks of 2 x 2 cells, since noise and a small shake change only single cells and lines."""
    is_other = (abs(differences) > _ANOTHER_THING).any(0) | has_changed_use
    return float(is_other.reshape(SIDE // 2, 2, SIDE // 2, 2).all((1, 3)).mean())


class ChangeMeter:
    """`change` is how far the light's chroma has moved since the `first` view. The key is held under that light.

    Stills must show that they overlap. `are_frames` gives the views the benefit of the doubt.
    """

    def __init__(self, first: Thumbnail, *, are_frames: bool) -> None:
        self._key, self._are_frames, self._offset = first, are_frames, np.zeros(3, np.float32)
        self._last: Thumbnail | None = None
        self._pan, self._exposure_of_key = (0, 0), 0.0

    @property
    def change(self) -> Array:
        return self._offset[1:].astype(np.float64)

    @property
    def exposure(self) -> float:
        """The change in log brightness of the same things."""
        return float(self._offset[0])

    def _against_key(self, view: Thumbnail, light: Array) -> tuple[Alignment, Array, Array] | None:
        alignment = aligned(self._key, view, self._pan)
        if alignment is None or alignment.mismatch > _ROUGH_FIT:
            return None
        if not alignment.may_fit and in_degrees(view.chroma - self.change - self._key.chroma) > _JUMP:
            return None
        key = alignment.moved(self._key.planes)
        offset = common_change(key, view, light, self._offset, is_next=self._are_frames).astype(np.float32)
        if not self._are_frames:
            is_sure = alignment.surely_fits(self._key, view) and self._is_no_backdrop(key, view, offset[1:])
            return (alignment, key, offset) if is_sure else None
        if view.is_rendered:
            offset[1:] = self._unless_a_fade(view, offset)
        is_smooth = in_degrees(offset[1:] - self.change) < _JUMP
        return (alignment, key, offset) if is_smooth or alignment.surely_fits(self._key, view) else None

    def _is_no_backdrop(self, key: Array, view: Thumbnail, change: Array) -> bool:
        """A plain backdrop of another colour looks like a change of light, but what stands before it does not."""
        if (of_detail := change_of_detail(key, view.planes)) is None:
            return in_degrees(change) < _MOST_ON_PLAIN_GROUND
        return in_degrees(of_detail - change) < _JUMP / 2 + _DETAIL_MAY_DIFFER * in_degrees(change)

    def _unless_a_fade(self, view: Thumbnail, offset: Array) -> Array:
        """The change in chroma, as far as the change in exposure cannot account for it."""
        ahead = offset[1:] - self.change
        colourfulness = float(np.nanmean(np.hypot(view.planes[1], view.planes[2])))
        by_exposure = _FADING * abs(offset[0] - self._exposure_of_key) * colourfulness + 1e-9
        return np.asarray(self.change + ahead * ramp(np.hypot(*ahead) / by_exposure, 1, 2))

    def _set_key(self, key: Thumbnail) -> None:
        self._key, self._exposure_of_key, self._last, self._pan = key, float(self._offset[0]), None, (0, 0)

    def restart(self, view: Thumbnail) -> None:
        """Go on from a view that could not be measured, as if the light had not changed."""
        self._set_key(view.less(self._offset))

    def step_to(self, view: Thumbnail, light: Array) -> Step | None:
        """None if the view has too little in common with those before. `light` is the first view's, roughly."""
        found, least_new = self._against_key(view, light), 0.0
        if found is None and self._last is not None:  # The camera has turned or zoomed since the key.
            self.restart(self._last)
            least_new = _NEW_KEY
            found = self._against_key(view, light)
        if found is None:
            return None
        (alignment, key, self._offset), self._last = found, view
        self._pan = alignment.down, alignment.across
        planes = view.planes - self._offset[:, None, None]
        differences = planes - key
        new = max(_share_of_other_things(differences, np.isnan(key[0]) != np.isnan(planes[0])), least_new)
        if abs(self._offset[0] - self._exposure_of_key) > _NEW_EXPOSURE and self._are_frames and view.is_rendered:
            self.restart(view)
        elif new >= _NEW_KEY:
            self._set_key(Thumbnail.of_planes(np.where((abs(differences) < _UNCHANGED).all(0), key, planes)))
        else:
            return Step()
        return Step(new, max(alignment.travel, least_new))
