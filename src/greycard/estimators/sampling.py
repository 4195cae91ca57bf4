"""The small sample of an image that the learned methods and the tracker see. This can be traced.

A sample is a square of cells. Each cell is the mean of a few pixels, its taps, in linear light.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from greycard.colour.curves import LINEAR, is_tone_curved
from greycard.colour.log_curves import HIGHLIGHT, Log
from greycard.colour.sensors import AVERAGE_SENSOR, white_preserving
from greycard.colour.spaces import Encoding
from greycard.core.arrays import evenly_spaced, possibly
from greycard.core.image import Image
from greycard.core.levels import CLIPPED, TOPS
from greycard.estimators.borders import inside_bands
from greycard.types import Array

SIDE = 64
MIN_PIXELS = 4
"""Fewer usable pixels than this are no evidence."""
_FEWEST_BELOW_PEAK = 0.02
"""When a smaller share of the pixels is below the picture's maximum, it is flat and not clipped."""
_DARKEST_REFLECTANCE = 0.003
_DARKEST_SIGNAL = 0.03
_VIEW_SHIFTS = ((-1, -1), (1, 1), (-1, 1), (1, -1))
"""In quarters of a cell, down and across."""


@dataclass(frozen=True)
class Sampling:
    """How a model looks at a picture, as its file holds it.

    Without `spread`, a cell's taps are the 2 x 2 pixels at its centre, which is as sharp as the labelled thumbnails
    are. With it, they are that many pixels a side, spread evenly over the cell. A picture that asks for it is seen
    from up to `views` places within the cells. `keeps_clipped` is for a model that has learned what clipping looks
    like: a sunset or a flame is mostly clipped in red.
    """

    spread: int = 0
    views: int = 1
    skips_borders: bool = False
    keeps_clipped: bool = False
    side: int = SIDE

    @property
    def taps(self) -> int:
        return self.spread or 2

    def places(self, size: Any, shift: int) -> Array:
        """The taps' indices along a side of `size` pixels."""
        if self.spread:
            return evenly_spaced(size, self.side * self.spread)
        quarters, half_pixel = 4 * (np.arange(2 * self.side) // 2) + 2 + shift, 2 * self.side
        to_either_side = np.resize([-half_pixel, half_pixel - 1], 2 * self.side)
        indices: Array = np.minimum(np.maximum((quarters * size + to_either_side) // (4 * self.side), 0), size - 1)
        return indices


CENTRES = Sampling()


class Sample(NamedTuple):
    """3 x side x side linear float32, 0 where unusable. `has_evidence` is false if it is black, clipped or grey."""

    planes: Array
    has_evidence: Any


@lru_cache(16)
def to_sensor_like(encoding: Encoding) -> Array:
    """From a picture's linear RGB to an average sensor's, where a wrong balance is again a gain on each channel."""
    return white_preserving(AVERAGE_SENSOR @ encoding.to_xyz)


@lru_cache(16)
def _darkest(encoding: Encoding | None) -> float:
    """A picture that stays below this linear level is black, and its colours are a codec's noise."""
    if encoding is None or encoding.curve == LINEAR:
        return 0.0
    if isinstance(encoding.curve, Log):
        return _DARKEST_REFLECTANCE * encoding.curve.diffuse_white
    return float(encoding.curve.decode(np.array(_DARKEST_SIGNAL)))


@lru_cache(16)
def _brightest(encoding: Encoding | None) -> float:
    """The signal from which a pixel is no evidence. Log clips well below 1, and its lamps would drown the rest."""
    if encoding is not None and isinstance(encoding.curve, Log):
        return float(encoding.curve.from_reflectance(np.array(HIGHLIGHT)))
    return CLIPPED


@lru_cache(8)
def _decoding_table(encoding: Encoding, top: int) -> Array:
    return encoding.curve.decode(np.arange(top + 1) / top).astype(np.float32)


def decoded(stored: Array, encoding: Encoding) -> Array:
    """Full-range 8- or 16-bit values in linear light. None is out of range, and `wrap` spares the check."""
    return _decoding_table(encoding, TOPS[stored.dtype]).take(stored, mode="wrap")


def is_coloured(planes: Array) -> Array:
    differs: Array = (planes[0] != planes[1]) | (planes[2] != planes[1])
    return differs


def taps_of(image: Image, sampling: Sampling, shift: tuple[int, int] = (0, 0)) -> tuple[Array, Array | bool]:
    """The 3 x rows x columns stored values of the taps, and which of them are in the mask."""

    def between(firsts: list[Any], lasts: list[Any]) -> list[Array]:
        spans = zip(firsts, lasts, shift, strict=True)
        return [first + sampling.places(last + 1 - first, by) for first, last, by in spans]

    if image.mask is not None:  # Within its bounding box, so that a small region still gets every tap.
        lines = [np.flatnonzero(image.mask.any(axis)) for axis in (1, 0)]
        rows, columns = between([kept[:1].sum() for kept in lines], [kept[-1:].sum() for kept in lines])
        return image.planes_at(rows, columns), image.mask[rows].take(columns, 1)
    rows, columns = (sampling.places(size, by) for size, by in zip(image.shape, shift, strict=True))
    stored = image.planes_at(rows, columns)
    if sampling.skips_borders:
        down, across = inside_bands(image, stored), inside_bands(image, stored.transpose(0, 2, 1))
        if possibly(is_framed := down.has_bands | across.has_bands):
            firsts = [rows.take(down.first), columns.take(across.first)]
            inner_rows, inner_columns = between(firsts, [rows.take(down.last), columns.take(across.last)])
            rows, columns = np.where(is_framed, inner_rows, rows), np.where(is_framed, inner_columns, columns)
            stored = image.planes_at(rows, columns)
    return stored, True


def _below_peak(highest: Array, usable: Array) -> Array:
    """Drop the pixels at the picture's own maximum too, unless most are: a stated white level is often too high."""
    below = usable & (highest < CLIPPED * highest.max())
    kept: Array = below | (usable & (np.count_nonzero(below) < _FEWEST_BELOW_PEAK * np.count_nonzero(usable)))
    return kept


def _in_linear_light(image: Image, stored: Array, in_mask: Array | bool) -> tuple[Array, Array, Array]:
    """The taps' light; which of them are in the mask, valid and lit; and which of those are not clipped."""
    encoding, limit = image.encoding, _brightest(image.encoding)
    if encoding is not None and image.full_range:  # The same as below, by a table.
        top, highest = TOPS[stored.dtype], stored.max(0)
        valid = (highest > 0) & in_mask
        return decoded(stored, encoding), valid, valid & (highest < ceil(limit * top))

    signal = (stored.astype(np.float32) - image.black[:, None, None]) / (image.white - image.black)[:, None, None]
    lowest, highest = signal.min(0), signal.max(0)
    valid = ((lowest > 0) if encoding is None else (lowest >= 0) & (highest > 0)) & (signal.sum(0) < np.inf) & in_mask
    if possibly(~valid.all()):
        signal, highest = np.where(valid, signal, 0), np.where(valid, highest, 0)
    unclipped = _below_peak(highest, valid) if encoding is None else valid
    if not (limit == CLIPPED and image.may_be_hdr and highest.max() > 1):
        unclipped = unclipped & (highest < limit)
    if encoding is not None and is_tone_curved(encoding.curve):
        signal = np.minimum(signal, 1)
    return signal if encoding is None else encoding.curve.decode(signal).astype(np.float32), valid, unclipped


def _cell_sums(planes: Array, taps: int) -> Array:
    rows = sum((planes[..., tap::taps, :] for tap in range(1, taps)), planes[..., ::taps, :])
    return sum((rows[..., tap::taps] for tap in range(1, taps)), rows[..., ::taps])


@np.errstate(all="ignore")
def cell_means(image: Image, sampling: Sampling, shift: tuple[int, int] = (0, 0)) -> Sample:
    """The sample at the picture's own exposure. A photo comes in `to_sensor_like` RGB."""
    stored, in_mask = taps_of(image, sampling, shift)
    linear, valid, unclipped = _in_linear_light(image, stored, in_mask)
    has_colour = (unclipped & is_coloured(stored)).any()
    keeps_clipped = sampling.keeps_clipped and _brightest(image.encoding) == CLIPPED
    is_counted, taps = valid if keeps_clipped else unclipped, sampling.taps
    if possibly(~is_counted.all()):
        weight = is_counted.astype(np.float32)
        planes = _cell_sums(linear * weight, taps) / np.maximum(_cell_sums(weight, taps), 1)
    else:
        planes = _cell_sums(linear, taps) / taps**2
    if image.encoding is not None:
        planes = (to_sensor_like(image.encoding).astype(np.float32) @ planes.reshape(3, -1)).reshape(planes.shape)
        planes = planes * (planes.min(0) > 0)
    is_lit = np.count_nonzero(planes[1] > _darkest(image.encoding)) >= MIN_PIXELS
    return Sample(planes, has_colour & is_lit & (image.shape[0] * image.shape[1] >= MIN_PIXELS))


def sample(image: Image, sampling: Sampling = CENTRES, shift: tuple[int, int] = (0, 0)) -> Array | None:
    """The sample's planes, with their greatest value at 1. None without evidence."""
    planes, has_evidence = cell_means(image, sampling, shift)
    return np.where(has_evidence, planes / planes.max(), 1) if possibly(has_evidence) else None


def views(image: Image, sampling: Sampling) -> list[Array]:
    """Each sample of the picture that holds evidence."""
    count = min(sampling.views, image.views)
    samples = (sample(image, sampling, shift) for shift in (_VIEW_SHIFTS[:count] if count > 1 else [(0, 0)]))
    return [planes for planes in samples if planes is not None]
