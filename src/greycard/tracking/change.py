"""Seeing a cut or a change of light directly, by comparing each frame with the one before.

An estimate can move because the light changed or because something colourful came into view. The frames tell the
two apart: a new light shifts the colour of every surface alike, and an object shifts only a few.
"""

import numpy as np

from greycard.tracking.thumbnail import FOURIER, SIDE, Thumbnail
from greycard.types import Array

_MISMATCH = 0.5
"""Frames match when their best-matching part differs by less than this share of what unrelated frames would."""
_PART = 0.4
_NOISE = 0.03
"""The difference in log brightness that even two flat frames show."""
_LEAST_OVERLAP = 0.25
_MOST_MOTION = 10
_PANS_TRIED = 3
_REACH = 4.0
"""Changes agree when they are this near the median, in widths of the middle quarter of all changes."""


def _pans(before: Thumbnail, after: Thumbnail) -> set[tuple[int, int]]:
    """No motion, and the highest peaks of the phase correlation, as cells down and across."""
    cross = before.spectrum * after.spectrum.conj()  # Conjugated, so that the forward transform inverts it.
    whitened = cross * (1 / (np.sqrt(np.abs(cross)) + 1e-6))
    heights = (FOURIER @ whitened @ FOURIER).real.ravel()
    pans = {(0, 0)}
    for _ in range(_PANS_TRIED):
        peak = int(heights.argmax())
        heights[peak] = -np.inf
        down, across = ((place + SIDE // 2) % SIDE - SIDE // 2 for place in divmod(peak, SIDE))
        if max(abs(down), abs(across)) <= _MOST_MOTION:
            pans.add((down, across))
    return pans


def _overlap(planes: Array, down: int, across: int) -> Array:
    """What a frame that has moved this far shares with the one before it."""
    return planes[..., max(down, 0) : SIDE + min(down, 0), max(across, 0) : SIDE + min(across, 0)]


def _spread(levels: Array) -> tuple[float, int]:
    """How far the closest `_PART` of the levels lie from their median, and how many are not NaN."""
    ordered = np.sort(levels, axis=None)  # NaN goes last.
    count = int(ordered.searchsorted(np.float32(np.inf)))
    if not count:
        return np.inf, 0
    distances = np.abs(ordered[:count] - ordered[count // 2])
    distances.sort()
    return float(distances[int(_PART * count)]), count


def _common_change(ordered: Array) -> float:
    """The mean of the sorted changes that lie near their median. An object's edges would drag the median itself."""
    count = len(ordered)
    median = ordered[count // 2]
    # The narrower side, since a large object's changes may fill the other.
    reach = 2 * _REACH * min(ordered[count * 5 // 8] - median, median - ordered[count * 3 // 8])
    agreeing = ordered[ordered.searchsorted(median - reach) : ordered.searchsorted(median + reach, "right")]
    return float(agreeing.sum()) / len(agreeing)


def light_shift(before: Thumbnail, after: Thumbnail) -> Array | None:
    """How far the light's chroma moved between two frames; None when they do not show the same scene.

    It tries several pans, since the likeliest may be a passing object's.
    """
    unrelated = np.sqrt(2) * _spread(after.planes[0])[0] + _NOISE
    lowest, best = _MISMATCH * unrelated, None
    for down, across in _pans(before, after):
        now, then = _overlap(after.planes, down, across), _overlap(before.planes, -down, -across)
        residue, count = _spread(now[0] - then[0])
        if count >= _LEAST_OVERLAP * min(after.count, before.count) and residue < lowest:
            lowest, best = residue, (now, then, count)
    if best is None:
        return None
    now, then, count = best
    chroma_changes = np.sort((now[1:] - then[1:]).reshape(2, -1))
    return np.array([_common_change(ordered[:count]) for ordered in chroma_changes])
