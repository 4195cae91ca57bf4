"""Registering two views of the same things, whatever their exposure, balance, place and zoom.

A search by normalised cross-correlation (Lewis, 1995) is refined by Lucas and Kanade's least squares, in its inverse
compositional form (Baker and Matthews, 2004). Both work on `detail`, which no tone curve or coloured light changes.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from greycard.types import Array

_FINE_SIGMA = 0.7
_COARSE_SIGMA = 2.2
"""In cells. Detail is the difference between two blurs."""
_FLAT = 0.015
"""Detail of less log brightness than this is noise."""
_FLAT_ENERGY = 0.01
"""Two views whose detail has less energy than this, for each cell, are alike in having none."""
_LEAST_OVERLAP = 0.22
"""Of the smaller view."""
_OUTLIER = 0.6
"""A cell whose detail differs by this much counts half."""
_STIFFNESS = np.diag([300, 300, 0.5] * 2).astype(np.float32)
"""How strongly each of a step's six numbers is held at zero. A plain view then stays where it was."""
_MOST_STEPS = 6
_CONVERGED = 0.04
"""Cells."""
_CANDIDATES = 3
IDENTITY = np.eye(3, dtype=np.float32)


@lru_cache(64)
def _gaussian(size: int, sigma: float) -> Array:
    taps = np.exp(-0.5 * ((np.arange(size)[:, None] - np.arange(size)) / sigma) ** 2)
    return np.asarray(np.where(taps > 1e-4, taps, 0) / taps.sum(1, keepdims=True), np.float32)


def blurred(planes: Array, sigma: float) -> Array:
    smooth: Array = _gaussian(planes.shape[-2], sigma) @ planes @ _gaussian(planes.shape[-1], sigma).T
    return smooth


@lru_cache(64)
def _sloping_gaussian(size: int, sigma: float) -> Array:
    """It keeps a straight slope up to the border, where a plain blur would make an edge that never moves."""
    reach = int(4 * sigma)
    extended = np.pad(np.eye(size, dtype=np.float32), [(reach, reach), (0, 0)], "reflect", reflect_type="odd")
    return np.asarray(_gaussian(size + 2 * reach, sigma)[reach:-reach] @ extended)


def detail_of(levels: Array) -> Array:
    """Local contrast of about unit size, from H x W log brightness. It is 0 where that is NaN."""
    if not (is_known := np.isfinite(levels)).all():
        sums, counts = blurred(np.array([np.where(is_known, levels, 0), is_known], np.float32), _COARSE_SIGMA)
        levels = np.where(is_known, levels, sums / (counts + 1e-9))
    height, width = levels.shape
    fine, coarse = (
        _sloping_gaussian(height, sigma) @ levels.astype(np.float32) @ _sloping_gaussian(width, sigma).T
        for sigma in (_FINE_SIGMA, _COARSE_SIGMA)
    )
    detail = (fine - coarse) * is_known
    normalised: Array = detail / np.sqrt(blurred(detail * detail, _COARSE_SIGMA) + _FLAT**2)
    return normalised


@lru_cache(64)
def _cells(height: int, width: int) -> Array:
    """3 x cells: each one's row and column from the centre, and 1."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    return np.array([rows - (height - 1) / 2, columns - (width - 1) / 2, np.ones(rows.size)], np.float32)


def warped(planes: Array, warp: Array, shape: Sequence[int]) -> Array:
    """The ... x H x W planes where a view of this shape shows them, and NaN on new ground. It is bilinear."""
    height, width = planes.shape[-2:]
    if (height, width) == tuple(shape) and warp is IDENTITY:
        return planes
    rows, columns = warp[:2] @ _cells(*shape) + np.array([[height - 1], [width - 1]], np.float32) / 2
    is_outside = (rows < -0.2) | (rows > height - 0.8) | (columns < -0.2) | (columns > width - 0.8)
    top, left = np.minimum(np.maximum(rows, 0), height - 2) // 1, np.minimum(np.maximum(columns, 0), width - 2) // 1
    corners = (top * width + left).astype(np.intp) + np.array([[0], [1], [width], [width + 1]])
    down, across = np.where(is_outside, np.nan, rows - top), columns - left
    values = planes.reshape(-1, height * width).take(corners, 1, mode="clip")
    upper, lower = (values[:, at] + across * (values[:, at + 1] - values[:, at]) for at in (0, 2))
    sampled: Array = (upper + down * (lower - upper)).reshape(*planes.shape[:-2], *shape)
    return sampled


class Alignment(NamedTuple):
    """`warp` takes a cell of the later view to its place in the earlier one, both counted from their centres.

    `correlation` is that of their detail, and `overlap` the share of the smaller view that they have in common.
    `loose_correlation` is high for two plain views too. `earlier` is the earlier view's detail, warped.
    """

    warp: Array
    correlation: float
    loose_correlation: float
    overlap: float
    earlier: Array

    @property
    def significance(self) -> float:
        """A small overlap correlates by chance more often."""
        return self.correlation * sqrt(self.overlap)

    def significance_beyond_lines(self, after: Array) -> float:
        """Without what whole rows and columns share. Any two skies over any two fields have a horizon in common."""
        is_shared = ~np.isnan(self.earlier)
        both = np.where(is_shared, [self.earlier, after], 0)
        for axis in (0, 1):
            both -= both.sum(axis + 1, keepdims=True) / np.maximum(is_shared.sum(axis, keepdims=True), 1) * is_shared
        return _judged(np.where(is_shared, both[0], np.nan), both[1], self.warp, after.size).significance

    @property
    def motion(self) -> Array:
        """Down and across in whole views, and the logarithm of the zoom."""
        (a, b, down), (c, d, across) = self.warp[:2].tolist()
        return np.array([down / self.earlier.shape[0], across / self.earlier.shape[1], np.log(abs(a * d - b * c)) / 2])


def _judged(earlier: Array, after: Array, warp: Array, cells_before: int) -> Alignment:
    is_shared = ~np.isnan(earlier)
    then, now = earlier[is_shared], after[is_shared]
    area = abs(float(warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]))
    overlap = min(then.size / min(after.size, cells_before / max(area, 1e-3)), 1)
    if overlap < _LEAST_OVERLAP:
        return Alignment(warp, 0.0, 0.0, overlap, earlier)
    product, energy, flat = float(then @ now), float(np.sqrt((then @ then) * (now @ now))), _FLAT_ENERGY * then.size
    return Alignment(warp, product / (energy + flat), (product + flat) / (energy + flat), overlap, earlier)


def refined(before: Array, after: Array, warp: Array = IDENTITY) -> Alignment:
    """The affine warp near this one under which two views' details agree best."""
    cells = _cells(*after.shape)
    slopes = np.zeros((2, *after.shape), np.float32)
    slopes[0, 1:-1], slopes[1, :, 1:-1] = (after[2:] - after[:-2]) / 2, (after[:, 2:] - after[:, :-2]) / 2
    jacobian = (slopes.reshape(2, 1, -1) * cells).reshape(6, -1)
    for step in range(_MOST_STEPS + 1):
        earlier = warped(before, warp, after.shape)
        errors = (earlier - after).ravel()
        is_shared = ~np.isnan(errors)
        errors = np.where(is_shared, errors, 0)
        weighted = jacobian * (is_shared / (1 + (errors / _OUTLIER) ** 2) ** 2)
        update = np.linalg.solve(weighted @ jacobian.T + _STIFFNESS, weighted @ errors).reshape(2, 3)
        if step == _MOST_STEPS or (abs(update) @ abs(cells[:, 0])).max() < _CONVERGED:
            break
        warp = warp @ np.linalg.inv(IDENTITY + np.vstack([update, np.zeros(3, np.float32)]))
    return _judged(earlier, after, warp, before.size)


def _peaks(before: Array, after: Array, zoom: float, turns: Sequence[int]) -> Iterator[tuple[float, Array]]:
    """For each turn, the best shift's significance and warp. A cell of `after` spans `zoom` of those `before`."""
    shape = [max(int(side * zoom), 1) for side in after.shape]
    scale = np.diag([1 / zoom, 1 / zoom, 1]).astype(np.float32)
    resized, padded = (
        np.nan_to_num(warped(after, scale, shape)),
        [-(-size // 16) * 16 for size in np.add(before.shape, shape)],
    )
    first = np.fft.rfft2(np.array([before, before * before, np.ones_like(before)]), padded)
    for turn in turns:
        turned = resized[::turn, ::turn]
        second = np.fft.rfft2(np.array([turned, turned * turned, np.ones_like(turned)]), padded).conj()
        product, energy, other_energy, count = np.fft.irfft2(first[[0, 1, 2, 2]] * second[[0, 2, 1, 2]], padded)
        overlap, energies = count / min(before.size, turned.size), np.maximum(energy * other_energy, 0)
        heights = product * np.sqrt(np.where(overlap < _LEAST_OVERLAP, 0, overlap) / (energies + 1))
        peak = np.array(np.unravel_index(heights.argmax(), padded))
        centre = np.where(peak < before.shape, peak, peak - padded) + np.subtract(shape, before.shape) / 2
        yield heights.max(), np.array([[turn * zoom, 0, centre[0]], [0, turn * zoom, centre[1]], [0, 0, 1]], np.float32)


def searched(before: Array, after: Array, zooms: Sequence[float] = (1,), *, turning: bool = False) -> list[Alignment]:
    """The likeliest alignments at any shift and these zooms, best first. With `turning`, upside down too."""
    peaks = [peak for zoom in zooms for peak in _peaks(before, after, zoom, (1, -1) if turning else (1,))]
    best = sorted(peaks, key=lambda peak: -peak[0])[: _CANDIDATES if len(zooms) > 1 else 1]
    return sorted((refined(before, after, warp) for _, warp in best), key=lambda fit: -fit.significance)
