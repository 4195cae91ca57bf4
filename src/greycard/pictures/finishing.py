"""Exposing and shrinking a rendered photo, both in linear light."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from greycard.core.arrays import in_type, shrunk_shape, strips
from greycard.core.image import Image
from greycard.core.levels import TOPS
from greycard.files.photo import dimensions
from greycard.files.photo.contents import Photo
from greycard.render import tone
from greycard.render.delivery import Delivery
from greycard.types import Array


def _each_value(function: Callable[[Array], Array], values: Array, dtype: np.dtype[np.generic]) -> Array:
    """`function` of each value, by table where the type allows."""
    top = TOPS.get(values.dtype)
    table = in_type(function(np.arange(top + 1, dtype=np.float32)), dtype) if top else None
    out = np.empty(values.shape, dtype)
    for rows in strips(out):
        out[rows] = in_type(function(np.nan_to_num(values[rows])), dtype) if table is None else table[values[rows]]
    return out


class _Coding:
    """Between an image's stored values and linear light."""

    def __init__(self, image: Image) -> None:
        assert image.encoding is not None
        self._curve = image.encoding.curve
        self._black, self._range = float(image.black[1]), float(image.white[1] - image.black[1])

    def decode(self, values: Array) -> Array:
        return self._curve.decode((values - self._black) / self._range)

    def encode(self, linear: Array) -> Array:
        return self._curve.encode(linear) * self._range + self._black


def _colour_and_alpha(pixels: Array) -> list[Array]:
    return np.split(pixels, [3 if pixels.shape[2] > 2 else 1], 2)


def _exposed(pixels: Array, image: Image, gain: float) -> Array:
    coding = _Coding(image)

    def exposed(values: Array) -> Array:
        linear = coding.decode(values)
        return coding.encode(linear * gain if image.hdr else tone.brightened(linear, gain))

    colour, alpha = _colour_and_alpha(pixels)
    return np.dstack([_each_value(exposed, colour, pixels.dtype), alpha])


def _shrunk(pixels: Array, image: Image, shape: tuple[int, int]) -> Array:
    """Colours are weighted by their alpha, so that hidden ones do not bleed in."""
    from greycard.render.shrinking import looked_up, shrunk_smoothly

    coding, top = _Coding(image), TOPS.get(pixels.dtype)
    table = coding.decode(np.arange(top + 1, dtype=np.float32)).astype(np.float32) if top else None

    def weighted(rows: Array) -> Array:
        colour, alpha = _colour_and_alpha(rows)
        linear = (
            coding.decode(np.nan_to_num(colour.astype(np.float32), posinf=1, neginf=0))
            if table is None
            else looked_up(table, colour)
        )
        alpha = np.nan_to_num(alpha, posinf=1, neginf=0)
        return np.dstack([linear * alpha, alpha]) if alpha.size else linear

    (colour, alpha), (small, small_alpha) = map(_colour_and_alpha, (pixels, shrunk_smoothly(pixels, shape, weighted)))
    if alpha.size:
        small = np.divide(small, small_alpha, out=np.zeros_like(small), where=small_alpha > 0)
    extremes = coding.decode(np.nan_to_num(np.array([np.nanmin(colour), np.nanmax(colour)], np.float32)))
    encoded = _each_value(coding.encode, small.clip(*extremes), pixels.dtype)
    if not alpha.size:
        return encoded
    return np.dstack([encoded, in_type(small_alpha.clip(0, np.nanmax(alpha)), pixels.dtype)])


def finished(photo: Photo, image: Image, delivery: Delivery) -> Photo:
    """`image` says what the photo's values mean."""
    photo = replace(photo, quality=delivery.quality)
    if delivery.size is not None and delivery.size < max(photo.pixels.shape[:2]):
        from greycard.render.shrinking import shrunk_smoothly

        shape = shrunk_shape(photo.pixels.shape, delivery.size)
        spare = None if photo.spare is None else in_type(shrunk_smoothly(photo.spare, shape), photo.spare.dtype)
        photo = dimensions.with_smaller(replace(photo, spare=spare), _shrunk(photo.pixels, image, shape))
    return replace(photo, pixels=_exposed(photo.pixels, image, delivery.gain)) if delivery.exposure else photo
