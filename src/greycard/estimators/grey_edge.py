"""The grey-edge family (van de Weijer, Gevers and Gijsenij, 2007), with the conventions in docs/methods.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from greycard.core.arrays import shrunk_shape
from greycard.core.image import Image
from greycard.core.levels import CLIPPED, TOPS
from greycard.core.light import FAINTEST, within_gamut
from greycard.errors import ModelError
from greycard.estimators.base import Prediction
from greycard.estimators.sampling import MIN_PIXELS, decoded, is_coloured
from greycard.types import Array

LONGEST = 256
_TAPS = 4
"""Of a photo, at most so many pixels along the side of a cell are read."""
FLAT = 1e-5
"""Edges weaker than this share of the mean level are rounding error, and grey world stands in for them."""


class Cue(NamedTuple):
    """The Minkowski p-norm of the n-th derivative after a Gaussian of width sigma."""

    n: int
    p: float
    sigma: float

    @classmethod
    def parse(cls, name: str) -> "Cue":
        try:
            n, p, sigma = name.removeprefix("grey-edge:").split(",")
            cue = cls(int(n), float(p), float(sigma))
        except ValueError:
            raise ModelError(f"expected grey-edge:N,P,SIGMA, such as grey-edge:1,6,2; got {name!r}") from None
        if not (cue.n in (0, 1, 2) and cue.p > 0 and 0 <= cue.sigma <= 64):
            raise ModelError(f"{name}: n must be 0, 1 or 2, p above 0 (or inf), and sigma from 0 to 64")
        return cue


NAMED = {
    "shades-of-grey": Cue(0, 4, 0),
    "grey-edge-1": Cue(1, 1, 6),
    "grey-edge-2": Cue(2, 1, 1),
    "general-grey-world": Cue(0, 9, 9),
    "grey-world": Cue(0, 1, 0),
    "white-patch": Cue(0, math.inf, 0),
}


@lru_cache
def derivative_taps(sigma: float) -> Array:
    """Filters for orders 0 to 2, scaled to give exact derivatives of polynomials. Too narrow a one is a difference."""
    radius = int(3 * sigma + 0.5)
    if radius == 0:
        return np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]], np.float32)
    x = np.arange(-radius, radius + 1.0)
    smooth = np.exp(-x * x / (2 * sigma**2))
    first, second = x * smooth, (x * x - sigma**2) * smooth
    second -= second.mean()
    return np.array([smooth / smooth.sum(), first / (first @ x), 2 * second / (second @ (x * x))], np.float32)


def _dilated(flags: Array, radius: int) -> Array:
    for _ in range(2):
        wide = flags.copy("K")
        for shift in range(1, radius + 1):
            wide[shift:] |= flags[:-shift]
            wide[:-shift] |= flags[shift:]
        flags = wide.T
    return flags


def _enlarging(source: int, target: int) -> Array:
    centres = ((np.arange(target) + 0.5) * source / target - 0.5).clip(0, source - 1)
    return np.asarray(np.maximum(1 - abs(centres[:, None] - np.arange(source)), 0), np.float32)


def _staggered(size: int, count: int) -> Array:
    """An index in each of `count` equal parts, at another place in each, so that fine stripes are not all met alike."""
    parts = np.arange(count)
    return parts * size // count + parts % (size // count)


def _pooled(image: Image, height: int, width: int) -> Array:
    from greycard.kernels.grey_edge import pool
    from greycard.kernels.jit import read_only

    limit = np.inf if image.hdr else CLIPPED
    if image.encoding is None:
        rgb, mask, black, scale = image.rgb, image.mask, image.black.copy(), 1 / (image.white - image.black)
    else:  # Means must be taken in linear light, so only a few pixels of each cell are decoded.
        sides = zip(image.shape, (height, width), strict=True)
        rows, columns = (_staggered(side, min(side, _TAPS * cells)) for side, cells in sides)
        stored, mask = image.at(rows, columns), None if image.mask is None else image.mask[np.ix_(rows, columns)]
        if image.full_range:
            rgb = decoded(stored, image.encoding)
        else:
            with np.errstate(all="ignore"):
                rgb = np.where((signal := image.scaled(stored)) < 0, -1, image.encoding.curve.decode(signal))
        black, scale = np.zeros(3, np.float32), np.ones(3, np.float32)
        limit = limit if image.hdr else float(image.encoding.curve.decode(np.array(CLIPPED)))
    mask = np.ones((1, rgb.shape[1]), bool) if mask is None else mask
    if rgb.dtype not in (np.uint8, np.uint16, np.float32):
        with np.errstate(over="ignore"):
            rgb = rgb.astype(np.float32)
    return pool(read_only(rgb), read_only(mask), black, scale, limit, height, width)


@dataclass(frozen=True, eq=False)
class Planes:
    """An image at the working size. `hidden` pixels are masked or invalid; `usable` ones are also unclipped and lit."""

    values: Array
    usable: Array
    hidden: Array

    @classmethod
    def of(cls, image: Image) -> "Planes | None":
        shape = image.shape
        height, width = (max(int(side * LONGEST / max(shape) + 0.5), 1) for side in shape)
        sums = _pooled(image, min(height, shape[0]), min(width, shape[1]))
        if np.count_nonzero(sums[3]) < MIN_PIXELS:
            return None
        if max(shape) < LONGEST:
            sums = _enlarging(shape[0], height) @ sums @ _enlarging(shape[1], width).T
        values, hidden, clipped = sums[:3], sums[3] == 0, sums[4] > 0
        values /= np.maximum(sums[3], 1e-6)
        usable = (values.sum(0) > 0) & ~_dilated(clipped, 1)
        return cls(values, usable, hidden) if (usable & is_coloured(values)).any() else None

    def usable_for(self, sigma: float, reach: int) -> Array:
        """Without the border, and without pixels whose filter would reach a hidden one, while any others remain."""
        border, usable = int(sigma + 1), np.zeros_like(self.usable)
        usable[border:-border, border:-border] = self.usable[border:-border, border:-border]
        if reach and self.hidden.any() and (clear := usable & ~_dilated(self.hidden, reach)).any():
            return np.asarray(clear)
        return usable if usable.any() else self.usable


def measure(planes: Planes, cues: Sequence[Cue]) -> Array:
    """One green-normalised light for each cue. Cues with the same sigma share their filtering."""
    from greycard.kernels.grey_edge import magnitudes, minkowski

    lights = np.zeros((len(cues), 3))
    out = np.empty_like(planes.values)
    for sigma in {cue.sigma for cue in cues}:
        group = [(index, cue) for index, cue in enumerate(cues) if cue.sigma == sigma]
        wanted = np.array([any(cue.n == order for _, cue in group) for order in range(3)])
        taps, filtered = derivative_taps(sigma), sigma > 0 or wanted[1:].any()
        usable = planes.usable_for(sigma, taps.shape[1] // 2 if filtered else 0)
        for channel, plane in enumerate(planes.values):
            if filtered:
                magnitudes(plane, taps, wanted, out)
            for index, cue in group:
                lights[index, channel] = minkowski(out[cue.n] if filtered else plane, usable, float(cue.p))
    if (flat := lights.max(1) <= FLAT * planes.values[1].mean()).any():
        lights[flat] = [minkowski(plane, planes.usable, 1.0) for plane in planes.values]
    lights = np.maximum(lights, FAINTEST * lights.max(1, keepdims=True))
    return np.asarray(lights / lights[:, 1:2])


@np.errstate(all="ignore")
def grey_world(image: Image) -> Array | None:
    """The mean of the usable pixels. It needs no compiled loop, and a small picture is not enlarged for it."""
    rows, columns = map(_staggered, image.shape, shrunk_shape(image.shape, LONGEST))
    stored = image.rgb.transpose(2, 0, 1).copy() if max(image.shape) <= LONGEST else image.planes_at(rows, columns)
    if image.encoding is not None and image.full_range:
        top, highest = TOPS[stored.dtype], stored.max(0)
        values, is_valid, is_clipped = decoded(stored, image.encoding), highest > 0, highest >= math.ceil(CLIPPED * top)
    else:
        signal = (stored - image.black[:, None, None]) / (image.white - image.black)[:, None, None]
        highest = signal.max(0)
        is_valid = (highest > 0) & (highest < np.inf) & (stored.min(0) >= 0)
        values = np.where(is_valid, np.maximum(signal, 0), 0)
        values = values if image.encoding is None else image.encoding.curve.decode(values)
        is_clipped = is_valid & (highest >= (np.inf if image.hdr else CLIPPED))
    if image.mask is not None:
        is_valid = is_valid & image.mask[rows].take(columns, 1)
    usable = is_valid & ~_dilated(is_clipped & is_valid, 1)
    if np.count_nonzero(is_valid) < MIN_PIXELS or not (usable & is_coloured(stored)).any():
        return None
    if max(image.shape) >= LONGEST and usable[1:-1, 1:-1].any():
        usable[[0, -1]] = usable[:, [0, -1]] = False
    total = values.reshape(3, -1) @ usable.ravel().astype(values.dtype)
    return within_gamut(total.astype(np.float64))


class GreyEdge:
    has_posterior = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.cue = NAMED.get(name) or Cue.parse(name)

    def predict(self, image: Image) -> Prediction | None:
        if self.cue == NAMED["grey-world"]:
            return None if (light := grey_world(image)) is None else Prediction(light)
        planes = Planes.of(image)
        return Prediction(measure(planes, [self.cue])[0]) if planes else None
