"""The light whose removal gives a picture the colour of a reference.

The light in one picture is uncertain by degrees, but the difference between two views of the same things is not.
"""

from typing import NamedTuple

import numpy as np

from greycard.change.alignment import detail_of, refined, searched, warped
from greycard.change.shift import weighted_medians
from greycard.colour.angles import to_chroma
from greycard.colour.spaces import SRGB
from greycard.core.arrays import evenly_spaced
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.core.light import as_it_came, within_gamut
from greycard.estimators.common_space import chroma_of, light_at
from greycard.estimators.sampling import to_sensor_like
from greycard.render.correction import Correction
from greycard.render.develop import camera_to_srgb
from greycard.types import Array

_CELLS = 110
"""Along a side of a square of the picture's area."""
_TAPS = 3
"""Pixels along a side of a cell."""
_COARSER = 2
"""The search is made on cells that are so many times larger."""
_ZOOMS = [2 ** (step / 8) for step in range(-8, 9)]
_LEAST_SIGNIFICANCE = 0.25
_DARKEST = 0.02
"""Of the 99th percentile of brightness."""
_FEWEST_CELLS = 100
_GREYISH = 0.1
"""In log chroma. Cameras and exposures render greys alike and strong colours differently, so greys count most."""
_LEAST_GREYISH = 0.25
"""At least this share of the cells count as greyish, or a few odd ones would speak for a warm reference."""
_STEPS = 12
_NEAR_ENOUGH = 5e-4


class View:
    """A picture as a few square cells, which can be shown under any light."""

    def __init__(self, image: Image) -> None:
        cell = np.sqrt(np.prod(image.shape)) / _CELLS
        shape = [_COARSER * int(np.clip(side / cell / _COARSER, 2, 2 * _CELLS)) for side in image.shape]
        rows, columns = (evenly_spaced(side, count * _TAPS) for side, count in zip(image.shape, shape, strict=True))
        taps = np.nan_to_num(image.scaled(image.at(rows, columns)), posinf=0).clip(0)
        is_usable = (image.hdr | (taps.max(2) < CLIPPED)) & (image.mask is None or image.mask[np.ix_(rows, columns)])
        in_cells = shape[0], _TAPS, shape[1], _TAPS
        self._image, self._signal = image, taps.reshape(*in_cells, 3).mean((1, 3))
        self.brightness = (self._signal if image.encoding is None else image.encoding.curve.decode(self._signal)).mean(
            2
        )
        is_lit = self.brightness > _DARKEST * np.percentile(self.brightness, 99)
        self._is_usable = is_usable.reshape(in_cells).all((1, 3)) & is_lit

    def chroma_under(self, light: Array) -> Array:
        """H x W x 2, once `light` is removed, in an average sensor's RGB. It is NaN where a cell is of no use."""
        image, encoding = self._image, self._image.encoding
        if encoding is None:
            matrix = camera_to_srgb(image.camera, light) if image.matrix_fits else np.eye(3)
            linear = (self._signal / light) @ (to_sensor_like(SRGB) @ matrix).T
        else:
            corrected = Correction.for_image(image, light).of_signal(self._signal)
            linear = encoding.curve.decode(corrected) @ to_sensor_like(encoding).T
        return to_chroma(np.where((self._is_usable & (linear.min(2) > 0))[..., None], linear, np.nan))


class Reference(NamedTuple):
    """The `brightness` of a view to match, and its `chroma` as it is to be."""

    brightness: Array
    chroma: Array

    @classmethod
    def of(cls, image: Image, light: Array) -> "Reference":
        view = View(image)
        return cls(view.brightness, view.chroma_under(light))


def _details(brightness: Array) -> list[Array]:
    """The fine and the coarse."""
    coarse = brightness.reshape(len(brightness) // _COARSER, _COARSER, -1, _COARSER).mean((1, 3))
    return [detail_of(np.log(np.maximum(one, 1e-3 * one.max()) + 1e-12)) for one in (brightness, coarse)]


def _wanted_chroma(view: View, reference: Reference) -> Array | None:
    """H x W x 2: the reference's, where this view shows it."""
    (fine, coarse), (its_fine, its_coarse) = _details(view.brightness), _details(reference.brightness)
    to_fine = np.array([[1, 1, _COARSER]] * 2 + [[1, 1, 1]], np.float32)
    fits = (refined(its_fine, fine, fit.warp * to_fine) for fit in searched(its_coarse, coarse, _ZOOMS, turning=True))
    if (best := max(fits, key=lambda fit: fit.significance)).significance < _LEAST_SIGNIFICANCE:
        return None
    return warped(reference.chroma.transpose(2, 0, 1), best.warp, fine.shape).transpose(1, 2, 0)


def matching_light(image: Image, reference: Reference) -> Array | None:
    """None if they have too little in common. Medians pass over whatever has moved, and bright cells count most."""
    view, light = View(image), as_it_came(image)
    if (wanted := _wanted_chroma(view, reference)) is None:
        return None
    for _ in range(_STEPS):
        differences = view.chroma_under(light) - wanted
        if (is_known := np.isfinite(differences).all(2)).sum() < _FEWEST_CELLS:
            return None
        colourfulness = np.hypot(*wanted[is_known].T)
        greyish = max(_GREYISH, np.quantile(colourfulness, _LEAST_GREYISH))
        weights = view.brightness[is_known] / (1 + (colourfulness / greyish) ** 2) ** 2
        if np.hypot(*(step := weighted_medians(differences[is_known].T, weights))) < _NEAR_ENOUGH:
            break
        light = within_gamut(light_at(chroma_of(light, image.encoding) + step, image.encoding))
    return light
