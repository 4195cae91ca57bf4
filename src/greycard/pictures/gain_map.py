"""Balancing a photo's HDR rendition. A gain map with three channels holds part of the cast, so it is made anew."""

from dataclasses import replace

import numpy as np
import pyvips

from greycard.colour import curves
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import Encoding
from greycard.core.arrays import strips
from greycard.files.photo.contents import Photo
from greycard.files.photo.gain_map import GainMap
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.types import Array

_GREY_DEGREES = 1.5
"""A pixel counts as a grey when it is about this near the colour of the light."""
_FEWEST_GREYS = 1e-4
"""With a smaller share of greys than this, the map is taken to add no colour to them."""
_SAMPLED_SIDE = 256
_BLACK = 1e-6


def _signal(pixels: Array) -> Array:
    return np.asarray(pixels[..., :3] / np.float32(np.iinfo(pixels.dtype).max))


def _at_size_of(pixels: Array, other: Array) -> Array:
    height, width = other.shape[:2]
    image = pyvips.Image.new_from_array(np.ascontiguousarray(pixels[..., :3]))
    return np.asarray(image.resize(width / image.width, vscale=height / image.height, kernel="linear").numpy()).reshape(
        height, width, 3
    )


def _greatest(values: Array) -> Array:
    """Of 0 and each pixel's three. `max` is slow along so short an axis."""
    return np.asarray(np.maximum(np.maximum(values[..., :1], values[..., 1:2]), np.maximum(values[..., 2:], 0)))


def _light_in_hdr(light: Array, base: Array, stops: Array) -> Array:
    """The base's tone curve changes a cast. The colour that the map adds to the greys changes it back."""
    greyness = np.exp(-((recovery_error(np.maximum(base, _BLACK), light) / _GREY_DEGREES) ** 2))[..., None]
    added = (greyness * stops).mean((0, 1)) / (greyness.mean() + _FEWEST_GREYS)
    return np.asarray(light * 2 ** (added - added[1]))


def rebalanced(
    gain_map: GainMap, before: Array, after: Array, encoding: Encoding, light: Array, amount: Amount
) -> Photo:
    """The map that takes the corrected base picture, `after`, to the corrected HDR rendition."""
    stored, coding = gain_map.picture.pixels, gain_map.coding
    before, after = _at_size_of(before, stored), _at_size_of(after, stored)

    def linear(pixels: Array) -> Array:
        return encoding.curve.decode(_signal(pixels))

    step = max(max(stored.shape) // _SAMPLED_SIDE, 1)
    light = _light_in_hdr(light, linear(before[::step, ::step]), coding.stops(_signal(stored[::step, ::step])))
    correction = Correction.for_encoding(Encoding(encoding.primaries, curves.LINEAR), light, amount)
    peak = max(2 ** float(coding.highest.max()), 1)
    result = stored.copy()
    for rows in strips(stored):
        hdr = (linear(before[rows]) + coding.base_offset) * 2 ** coding.stops(_signal(stored[rows]))
        hdr = correction.of_signal((hdr - coding.alternate_offset).clip(0) / peak) * peak
        ratio = np.maximum(hdr + coding.alternate_offset, _BLACK) / np.maximum(
            linear(after[rows]) + coding.base_offset, _BLACK
        )
        stops = np.log2(ratio)
        # Where a gain is outside the map's range, all three move together, so that the colour stays right.
        stops += _greatest(coding.lowest - stops)
        stops -= _greatest(stops - coding.highest)
        result[rows, :, :3] = (coding.signal(stops) * np.iinfo(stored.dtype).max).round()
    return replace(gain_map.picture, pixels=result)
