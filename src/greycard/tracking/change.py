"""Seeing a cut or a change of light directly, by comparing each frame with the one before.

An estimate can move because the light changed or because something colourful came into view. The frames tell the
two apart: a new light shifts the colour of every surface alike, and an object shifts only a few.
"""

from dataclasses import dataclass

import numpy as np

from greycard.colour.angles import CHROMA_AXES
from greycard.types import Array

_SIDE = 32
_WINDOW = np.outer(*[np.hanning(_SIDE + 2)[1:-1] ** 0.5] * 2).astype(np.float32)
_AXES = np.vstack([np.full(3, 1 / 3), CHROMA_AXES]).astype(np.float32)
_MISMATCH = 0.5
"""Frames match when their best-matching part differs by less than this share of what unrelated frames would."""
_PART = 0.4
_MOST_MOTION = 10


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A frame as 32 x 32 cells of log brightness and chroma."""

    planes: Array
    usable: Array
    spectrum: Array

    @classmethod
    def of(cls, sample: Array) -> "Glimpse":
        sums = np.concatenate([sample, sample[1:2] > 0], dtype=np.float32)
        sums = sums[:, ::2] + sums[:, 1::2]
        sums = sums[:, :, ::2] + sums[:, :, 1::2]
        usable = sums[3] > 0
        planes = (_AXES @ np.log(sums[:3] / np.maximum(sums[3], 1) + 1e-6).reshape(3, -1)).reshape(3, _SIDE, _SIDE)
        relief = (planes[0] - planes[0][usable].mean()) * usable
        return cls(planes, usable, np.fft.rfft2(relief * _WINDOW))


def _quantile(values: Array, share: float) -> Array:
    rank = int(share * values.shape[-1])
    return np.partition(values, rank)[..., rank]


def _spread(values: Array) -> float:
    return float(_quantile(abs(values - _quantile(values, 0.5)), _PART))


def _motions(before: Glimpse, after: Glimpse) -> set[tuple[int, int]]:
    """No motion, and the likeliest pans by phase correlation; one of those may be a passing object's."""
    cross = after.spectrum * before.spectrum.conj()
    peaks = np.fft.irfft2(cross / (np.sqrt(abs(cross)) + 1e-6)).ravel().argpartition(-3)[-3:]
    moves = (np.array(np.divmod(peaks, _SIDE)).T + _SIDE // 2) % _SIDE - _SIDE // 2
    return {(0, 0), *((y, x) for y, x in moves.tolist() if max(abs(y), abs(x)) <= _MOST_MOTION)}


def _overlap(shift: int) -> slice:
    return slice(max(shift, 0), _SIDE + min(shift, 0))


def light_shift(before: Glimpse, after: Glimpse) -> Array | None:
    """How far the light's chroma moved between two frames; None when they do not show the same scene."""
    best, lowest = None, _MISMATCH * (1.4 * _spread(after.planes[0][after.usable]) + 0.03)
    for y, x in _motions(before, after):
        new, old = (_overlap(y), _overlap(x)), (_overlap(-y), _overlap(-x))
        both = after.usable[new] & before.usable[old]
        if both.sum() < 0.25 * min(after.usable.sum(), before.usable.sum()) or not both.any():
            continue
        differences = (after.planes[:, *new] - before.planes[:, *old])[:, both]
        if (residue := _spread(differences[0])) < lowest:
            best, lowest = differences, residue
    return None if best is None else _quantile(best[1:], 0.5).astype(np.float64)
