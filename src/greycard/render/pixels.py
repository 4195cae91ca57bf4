"""Applying a `Correction` to an image, leaving its encoding, levels and type as they are."""

from collections.abc import Callable

import numpy as np

from greycard.core.arrays import possibly, strips
from greycard.core.image import Image
from greycard.core.levels import TOPS
from greycard.render.correction import Correction
from greycard.types import Array


@np.errstate(all="ignore")
def corrected_floats(rgb: Array, image: Image, correction: Correction) -> Array:
    """Some of the image's stored r, g and b, as float32. Those that are not finite pass. This can be traced."""
    values: Array = correction.of_signal(image.scaled(rgb)) * (image.white - image.black) + image.black
    if possibly(~(abs(rgb.sum()) < np.inf)):
        values = np.where(abs(rgb @ np.ones((3, 1))) < np.inf, values, rgb)
    return values


def _by_definition(pixels: Array, image: Image, correction: Correction) -> Array:
    """For any type and levels."""
    order = slice(None, None, -1 if image.bgr else 1)
    values = corrected_floats(pixels[..., order], image, correction)[..., order]
    if pixels.dtype.kind == "f":
        return values
    return np.asarray(values.astype(np.float64).round().clip(0, np.iinfo(pixels.dtype).max), pixels.dtype)


def _quickest_way(image: Image) -> Callable[[Array, Image, Correction], Array]:
    """The kernels take 8- and 16-bit pixels whose levels fit their type."""
    top = TOPS.get(image.pixels.dtype)
    if top is None or min(image.black.tolist()) < 0 or max(image.white.tolist()) > top:
        return _by_definition
    from greycard.kernels import jit
    from greycard.render.compiled import corrected_integers

    return _by_definition if jit.DISABLED else corrected_integers


def corrected_pixels(image: Image, correction: Correction) -> Array:
    """A new array like `image.pixels`, corrected."""
    pixels = image.pixels
    if pixels.shape[2] == 1 or correction.changes_nothing:
        return pixels.copy()
    corrected = _quickest_way(image)
    if corrected is not _by_definition and pixels.shape[2] == 3 and pixels.flags.c_contiguous:
        return corrected(pixels, image, correction)
    out = np.array(pixels, order="C")
    for rows in strips(out):
        strip = out[rows, :, :3]
        strip[...] = corrected(strip, image, correction)
    return out
