"""Finding what two pictures of one view have in common, whatever their exposure, balance, place and zoom."""

from typing import NamedTuple

import numpy as np

from greycard.types import Array

ZOOMS = 2 ** (np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6]) / 12)
_LEAST_OVERLAP = 0.3
"""Of the smaller picture."""
_LEAST_LIKENESS = 0.35
"""The correlation of their relief. Unrelated photos seldom reach 0.25."""
_BLUR, _NOISE = 5, 0.02
"""The cells over which relief is measured, and the relief in log brightness that counts as flat."""


class Overlap(NamedTuple):
    """The rows and columns, in each picture, of the cells that show the same things."""

    likeness: float
    in_first: tuple[Array, ...]
    in_second: tuple[Array, ...]


def _blurred(values: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, _BLUR // 2, "edge"), (_BLUR, _BLUR))
    return np.asarray(windows.mean((2, 3)))


def _relief(brightness: Array) -> Array:
    """Local contrast of about unit size, so that no tone curve changes it and no one edge decides."""
    level = np.log(np.maximum(brightness, 1e-3 * brightness.max()) + 1e-12)
    detail = level - _blurred(level)
    return np.asarray(detail / np.sqrt(_blurred(detail * detail) + _NOISE**2))


def _best_shift(first: Array, second: Array) -> tuple[float, Array]:
    """By normalised correlation: the likeness, and where the second's corner lies in the first."""
    shape = np.add(first.shape, second.shape).tolist()

    def correlated(one: Array, other: Array) -> Array:
        return np.asarray(np.fft.irfft2(np.fft.rfft2(one, shape) * np.fft.rfft2(other, shape).conj(), shape))

    everywhere = np.ones_like(first), np.ones_like(second)
    share = correlated(*everywhere) / min(first.size, second.size)
    energy = correlated(first**2, everywhere[1]) * correlated(everywhere[0], second**2)
    likeness = correlated(first, second) / np.sqrt(np.maximum(energy, 0) + 1) * (share >= _LEAST_OVERLAP)
    # A small overlap is alike by chance more often.
    peak = np.array(np.unravel_index((likeness * np.sqrt(share.clip(0))).argmax(), shape))
    return float(likeness[tuple(peak)]), np.where(peak < first.shape, peak, peak - shape)


def overlap(first: Array, second: Array) -> Overlap | None:
    """From two H x W planes of brightness with square cells. None when they have too little in common."""
    first_relief, second_relief, best = _relief(first), _relief(second), None
    for zoom in ZOOMS:
        picks = [
            np.minimum((np.arange(max(round(n * zoom), 1)) + 0.5) // zoom, n - 1).astype(int) for n in second.shape
        ]
        likeness, corner = _best_shift(first_relief, second_relief[np.ix_(*picks)])
        if likeness > (best.likeness if best else _LEAST_LIKENESS):
            places = [np.arange(len(lines)) + start for lines, start in zip(picks, corner, strict=True)]
            inside = [(lines >= 0) & (lines < size) for lines, size in zip(places, first.shape, strict=True)]
            in_first, in_second = (np.ix_(rows[inside[0]], columns[inside[1]]) for rows, columns in (places, picks))
            best = Overlap(likeness, in_first, in_second)
    return best
