"""Seeing a cut or a change of light directly, by comparing each frame with the one before.

An estimate can move because the light changed or because something colourful came into view. The frames tell the
two apart: a new light shifts the colour of every surface alike, and an object shifts only a few.
"""

from dataclasses import dataclass

import numpy as np

from greycard.kernels import alignment
from greycard.types import Array

_SIDE = 32
_WINDOW = np.outer(*[np.hanning(_SIDE + 2)[1:-1] ** 0.5] * 2).astype(np.float32)
_WAVES = np.fft.fft(np.eye(_SIDE))
_FOURIER = np.block([[_WAVES.real, -_WAVES.imag], [_WAVES.imag, _WAVES.real]]).astype(np.float32)
_BLANK = np.ones((4, _SIDE, _SIDE), np.float32)
_MISMATCH = 0.5
"""Frames match when their best-matching part differs by less than this share of what unrelated frames would."""
_PART = 0.4
_MOST_MOTION = 10


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A frame as 32 x 32 cells of log brightness and chroma; how many are usable, and how much they vary."""

    planes: Array
    spectrum: Array
    count: int
    spread: float

    @classmethod
    def of(cls, sample: Array) -> "Glimpse":
        planes = alignment.cells(sample)
        count, spread, _, _ = alignment.compare(_BLANK, planes, 0, 0, _PART)
        return cls(planes, alignment.spectrum(planes, _WINDOW, _FOURIER), count, spread)


def light_shift(before: Glimpse, after: Glimpse) -> Array | None:
    """How far the light's chroma moved between two frames; None when they do not show the same scene.

    It tries no motion and the likeliest pans, since one of those may be a passing object's.
    """
    best, lowest = None, _MISMATCH * (1.4 * after.spread + 0.03)
    for down, across in {(0, 0), *alignment.pans(before.spectrum, after.spectrum, _FOURIER)}:
        if max(abs(down), abs(across)) <= _MOST_MOTION:
            count, residue, *shift = alignment.compare(before.planes, after.planes, down, across, _PART)
            if count >= 0.25 * min(after.count, before.count) and residue < lowest:
                best, lowest = shift, residue
    return None if best is None else np.array(best)
