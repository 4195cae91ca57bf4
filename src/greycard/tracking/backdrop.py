"""What a fixed camera saw before something was put in front of it.

While the rest of the scene is as it was, so is the light, whatever an estimator would make of the newcomer.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from greycard.tracking.change import light_shift
from greycard.tracking.filter import in_degrees
from greycard.tracking.thumbnail import SIDE, Thumbnail
from greycard.types import Array

NEW_LIGHT = 1.0
"""Degrees by which the light must shift to count as another."""
_NEW_EXPOSURE = 0.15
"""The same for a change in log brightness."""
_LEAST_KEPT = 0.4
"""The share of the usable cells that must still show the backdrop."""
_AGREEING = 0.45
"""The share of the cells whose change is taken as the light's."""
_LEAST_CHANGE = 0.07
"""In log units, what a cell must change by."""
_MOST_NOISE = 0.6
"""Changes of brightness are noise while their range is under this share of the range of the brightness itself."""
_NOISE_MARGIN = 2.5
"""In a noisy frame, a cell must change by this many times the range of the common change in chroma."""
_DEEP_SHADOW = 0.5
"""Under this share of the usual brightness, a cell may be empty in one frame from noise alone."""
_MOST_STRAYS = 0.1
"""With more than this share of scattered cells changed, the camera has moved."""
_MOST_SHAKE = 0.2
"""Cells by which the view may move, and the camera still count as fixed."""
_FITS_TO_SETTLE = 5
"""A camera that has moved counts as fixed again after this many thumbnails."""
_EDGE = 0.3
"""No change in log brightness counts for more than this as motion, since it may be an object's thin edge."""
_STANDS_OUT = 0.3
"""The distance in chroma from the rest of the scene at which a patch may be an object that misled the estimator."""


class _Comparison(NamedTuple):
    """`offset` is the common change in log brightness and chroma. `hidden` marks the cells behind an object."""

    offset: Array
    hidden: Array


def _densest(changes: Array) -> tuple[float, float]:
    """The middle and the width of the narrowest range that holds `_AGREEING` of the changes."""
    ordered = np.sort(changes, axis=None)  # NaN goes last.
    count = int(ordered.searchsorted(np.float32(np.inf)))
    if not count:
        return 0.0, np.inf
    span = int(_AGREEING * count)
    widths = ordered[span:count] - ordered[: count - span]
    start = int(widths.argmin())
    return float(ordered[start + span // 2]), float(widths[start])


def _solid(changed: Array) -> Array:
    """Blocks of 2 x 2 changed cells, and their rims. Noise and a small shake change only single cells and lines."""
    pairs = changed[1:] & changed[:-1]
    blocks = np.zeros((SIDE + 3, SIDE + 3), bool)
    blocks[2:-2, 2:-2] = pairs[:, 1:] & pairs[:, :-1]
    rows = blocks[:-3] | blocks[1:-2] | blocks[2:-1] | blocks[3:]
    return np.asarray(rows[:, :-3] | rows[:, 1:-2] | rows[:, 2:-1] | rows[:, 3:])


def _motion(levels: Array, changes: Array, weights: Array) -> float:
    """How many cells the view has moved, by least squares on the slopes of brightness (Lucas and Kanade, 1981)."""
    slopes = np.stack([levels[2:, 1:-1] - levels[:-2, 1:-1], levels[1:-1, 2:] - levels[1:-1, :-2]]) / 2
    changes, weights = changes[1:-1, 1:-1], weights[1:-1, 1:-1]
    counted = (weights > 0) & ~np.isnan(slopes[0] + slopes[1] + changes)
    weighted = slopes[:, counted] * weights[counted]
    normal = weighted @ slopes[:, counted].T + _LEAST_CHANGE**2 * np.eye(2)  # A flat view is taken as still.
    return float(np.hypot(*np.linalg.solve(normal, weighted @ changes[counted])))


def _compare(before: Array, after: Array, usual_level: float) -> _Comparison | None:
    """None unless these are planes of one view, but for solid objects and the light."""
    changes = after - before
    level, level_noise = _densest(changes[0])
    if level_noise > _LEAST_CHANGE and level_noise > _LEAST_CHANGE + _MOST_NOISE * _densest(before[0])[1]:
        return None
    (x, x_noise), (y, y_noise) = _densest(changes[1]), _densest(changes[2])
    tolerance = max(_LEAST_CHANGE, _NOISE_MARGIN * max(x_noise, y_noise))
    if level_noise > tolerance:  # Noise shows in colour too, and motion mostly in brightness.
        return None
    # Shadows are noisier.
    precision = np.exp(np.minimum(np.fmax(before[0] + level, after[0]) - usual_level, 0))
    squares = np.square(changes - np.array([level, x, y], np.float32)[:, None, None]).sum(0)
    same = squares * precision < tolerance**2
    usable = ~np.isnan(squares) | (precision > _DEEP_SHADOW)
    hidden = _solid(usable & ~same)
    kept = same & ~hidden
    kept_count, open_count = np.count_nonzero(kept), np.count_nonzero(usable & ~hidden)
    if kept_count <= max(_LEAST_KEPT * np.count_nonzero(usable), (1 - _MOST_STRAYS) * open_count):
        return None
    # In a pan over sky or wall, much looks the same and the rest looks like an object.
    moved = _motion(before[0], (changes[0] - level).clip(-_EDGE, _EDGE), precision * ~hidden)
    if moved > _MOST_SHAKE:
        return None
    weights = precision[kept].astype(np.float64)
    return _Comparison(changes[:, kept] @ weights / weights.sum(), hidden)


def _is_uncovered(before: Array, after: Array, hidden: Array) -> bool:
    """Whether an object has left instead: one colour that stood out has given way to several that fit in."""
    usable = ~np.isnan(before[0] + after[0])
    inside = hidden & usable
    if not inside.any():
        return False
    apart, variety = [], []
    for chroma in (before[1:], after[1:]):
        middle = np.median(chroma[:, inside], 1)
        apart.append(np.hypot(*(middle - chroma[:, usable & ~hidden].mean(1))))
        variety.append(np.median(np.hypot(*(chroma[:, inside] - middle[:, None]))))
    return bool(apart[0] > max(_STANDS_OUT, 2 * apart[1]) and variety[1] > 2 * variety[0])


class Backdrop:
    """One thumbnail, kept for as long as the camera stays on it. `is_hidden` is true while an object covers a part.

    `was_uncovered` is true after a thumbnail which showed that the kept one had an object in it.
    """

    def __init__(self, thumbnail: Thumbnail) -> None:
        self._start(thumbnail.planes)
        self._last, self._fits_wanted = thumbnail, 0
        self.was_uncovered = False

    def _start(self, planes: Array, hidden: Array | None = None) -> None:
        self._planes, self._offset = planes, np.zeros(3)
        self._hidden = hidden

    @property
    def is_hidden(self) -> bool:
        return self._hidden is not None and self._fits_wanted <= 0

    def _relight(self, thumbnail: Thumbnail) -> None:
        """Colours do not all shift alike, so under a new light what is in view is taken afresh."""
        if self._hidden is None:
            self._start(thumbnail.planes)
            return
        changes = (thumbnail.planes - self._planes)[:, ~self._hidden]
        common = np.array([_densest(change)[0] for change in changes], np.float32)
        self._start(np.where(self._hidden, self._planes + common[:, None, None], thumbnail.planes), self._hidden)

    def _in_view(self, thumbnail: Thumbnail) -> Thumbnail:
        if self._hidden is None or not self.is_hidden:
            return thumbnail
        planes = np.where(self._hidden, np.float32(np.nan), thumbnail.planes)
        return replace(thumbnail, planes=planes, count=int(np.count_nonzero(~np.isnan(planes[0]))))

    def _after_misfit(self, thumbnail: Thumbnail) -> Array | None:
        """Either the camera has moved, or the light or the exposure has changed too much for a plain shift."""
        before, after = self._in_view(self._last), self._in_view(thumbnail)
        shift = light_shift(before, after)
        if shift is not None and self.is_hidden:
            exposure, _ = _densest(after.planes[0] - before.planes[0])
            if in_degrees(shift) > NEW_LIGHT or abs(exposure) > _NEW_EXPOSURE:
                self._relight(thumbnail)
                return shift
        self._start(thumbnail.planes)
        self._fits_wanted = 0 if shift is None else _FITS_TO_SETTLE
        return shift

    def _after_fit(self, thumbnail: Thumbnail, found: _Comparison) -> Array:
        shift: Array = (found.offset - self._offset)[1:]
        is_sudden, self._offset = in_degrees(shift) > NEW_LIGHT, found.offset
        self._fits_wanted -= 1
        if not is_sudden:
            self._hidden = found.hidden if found.hidden.any() else None
            self.was_uncovered = self.is_hidden and _is_uncovered(self._planes, thumbnail.planes, found.hidden)
        if self.was_uncovered:
            self._start(thumbnail.planes)
        elif is_sudden or in_degrees(found.offset[1:]) > NEW_LIGHT or abs(found.offset[0]) > _NEW_EXPOSURE:
            self._relight(thumbnail)
        return shift

    def shift_to(self, thumbnail: Thumbnail) -> Array | None:
        """How far the light's chroma has moved since the last thumbnail; None at a cut."""
        found, self.was_uncovered = _compare(self._planes, thumbnail.planes, thumbnail.level), False
        shift = self._after_misfit(thumbnail) if found is None else self._after_fit(thumbnail, found)
        self._last = thumbnail
        return shift
