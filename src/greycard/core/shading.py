"""A lens's vignetting and colour shading, as a small map of the gains that undo it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander2d

from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.errors import InputError
from greycard.types import Array

_CELLS = 32
"""A flat is read as so many cells a side."""
_TAPS = 6
"""Pixels along a side of a cell."""
_KNOTS = 65
_DEGREE = 8
"""Of the polynomial that smooths it. That follows a microscope's field stop, and no speck of dust."""
_ROBUST_TURNS = 3
_MOST_CLIPPED = 0.02
_MOST_UNEVEN = 0.025
"""In the log: how far a plain flat's cells lie from the smooth fit, at their upper quartile."""
_MOST_GAIN = 16.0
_MOST_ASPECT_ERROR = 0.02


def _between_knots(knots: Array, at: Array) -> Array:
    """The rows of `knots`, interpolated at these fractional row numbers."""
    at = at.clip(0, len(knots) - 1)
    below, slopes = at.astype(np.intp), np.diff(knots, axis=0, append=knots[-1:])
    return np.asarray(knots[below] + slopes[below] * (at - below).astype(np.float32)[:, None])


def interpolated(grid: Array, rows: Array, columns: Array) -> Array:
    """A 2-D grid of gains, where these fractional rows and columns of it cross."""
    return _between_knots(np.ascontiguousarray(_between_knots(grid.T, columns).T), rows)


@cache
def _polynomials(count: int, reach: float) -> Array:
    """Each term's value on a square grid of so many points a side, which reaches this share of the way to the edges."""
    places = np.linspace(-reach, reach, count)
    terms = legvander2d(*np.meshgrid(places, places, indexing="ij"), [_DEGREE] * 2)
    degrees = np.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)).ravel()
    return np.asarray(terms.reshape(len(places) ** 2, -1)[:, degrees <= _DEGREE])


@dataclass(frozen=True, eq=False)
class Shading:
    """3 x knots x knots `gains` in linear light, from edge to edge of a picture as it is stored."""

    gains: Array
    shape: tuple[int, ...]
    is_of_sensor_data: bool

    @classmethod
    def of_flat(cls, flat: Image) -> "Shading":
        """From a picture of an evenly lit plain surface. Its centre stays as it is."""
        signal = np.nan_to_num(flat.subsample(_CELLS * _TAPS))
        if not flat.hdr and np.mean(signal.max(1) >= CLIPPED) > _MOST_CLIPPED:
            raise InputError("it is clipped, so its shading is lost; expose it less")
        linear = signal if flat.encoding is None else flat.encoding.curve.decode(signal)
        cells = linear.reshape(_CELLS, _TAPS, _CELLS, _TAPS, 3).mean(1).mean(2).reshape(-1, 3)
        is_lit = (cells > np.median(cells, 0) / _MOST_GAIN).all(1) & (cells > 0).all(1)
        if is_lit.mean() < 0.5:
            raise InputError("it is black, or lacks one of red, green and blue; photograph something white or grey")
        terms, logs = _polynomials(_CELLS, 1 - 1 / _CELLS)[is_lit], np.log(cells[is_lit])
        weights = np.ones(len(logs))
        for _ in range(_ROBUST_TURNS):  # Dust counts ever less.
            fit = np.linalg.solve(terms.T * weights @ terms + 1e-6 * np.eye(terms.shape[1]), terms.T * weights @ logs)
            misses = abs(terms @ fit - logs).mean(1)
            weights = 1 / (1 + (misses / (2 * np.median(misses) + 1e-4)) ** 2) ** 2
        if np.quantile(misses, 0.75) > _MOST_UNEVEN:
            raise InputError("it is not plain; photograph an evenly lit blank surface, out of focus")
        smooth = _polynomials(_KNOTS, 1) @ fit
        gains = np.exp(smooth[len(smooth) // 2] - smooth).clip(1 / _MOST_GAIN, _MOST_GAIN)
        return cls(gains.T.reshape(3, _KNOTS, _KNOTS).astype(np.float32), flat.shape, flat.encoding is None)

    def check_suits(self, shape: tuple[int, ...], *, is_sensor_data: bool) -> None:
        if is_sensor_data != self.is_of_sensor_data:
            raise InputError("of the flat and the picture, one is sensor data and one is rendered; give one like it")
        if abs(shape[0] * self.shape[1] / (shape[1] * self.shape[0]) - 1) > _MOST_ASPECT_ERROR:
            sizes = (f"{width} x {height}" for height, width, *_ in (self.shape, shape))
            raise InputError("the flat ({}) is not in proportion to the picture ({})".format(*sizes))

    def knots_along(self, size: int) -> Array:
        """The fractional knot at each of so many pixels."""
        return np.asarray((np.arange(size) + 0.5) / size * (self.gains.shape[1] - 1))
