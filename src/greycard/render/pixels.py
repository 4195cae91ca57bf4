"""Applying a `Correction` to an image, leaving its encoding, levels and type as they are."""

from collections.abc import Callable

import numpy as np

from greycard.colour.curves import LINEAR, Power
from greycard.core.arrays import possibly, strips
from greycard.core.image import Image
from greycard.core.levels import TOPS
from greycard.render.correction import Correction
from greycard.types import Array

_WORTH_COMPILING = 128 * 128
"""Pixels. Smaller pictures of floats are corrected in a millisecond without the kernels."""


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


def _floats_by_kernel(pixels: Array, image: Image, correction: Correction) -> Array:
    from greycard.render.compiled import corrected_by_kernel

    floats = pixels.astype(np.float32, copy=False)
    values = corrected_by_kernel(floats, image, correction)
    with np.errstate(all="ignore"):
        if not np.isfinite(floats.ravel() @ floats.ravel()):
            values = np.where(np.isfinite(floats).all(2, keepdims=True), values, pixels)
    return values.astype(pixels.dtype, copy=False)


def _quickest_way(image: Image, correction: Correction) -> Callable[[Array, Image, Correction], Array]:
    """The kernels take 8- and 16-bit pixels whose levels fit their type, and clipped floats that need no table."""
    top = TOPS.get(image.dtype)
    fits_integers = top is not None and min(image.black.tolist()) >= 0 and max(image.white.tolist()) <= top
    has_formula = isinstance(correction.curve, Power) and (correction.curve == LINEAR or correction.curve.gamma == 2)
    is_large = np.prod(image.shape) >= _WORTH_COMPILING
    fits_floats = image.dtype.kind == "f" and correction.shoulder is not None and has_formula and is_large
    if not (fits_integers or fits_floats):
        return _by_definition
    from greycard.kernels import jit
    from greycard.render.compiled import corrected_by_kernel

    return _by_definition if jit.DISABLED else _floats_by_kernel if fits_floats else corrected_by_kernel


def corrected_pixels(image: Image, correction: Correction) -> Array:
    """A new array like `image.pixels`, corrected."""
    pixels = image.pixels
    if pixels.shape[2] == 1 or correction.changes_nothing:
        return pixels.copy()
    corrected = _quickest_way(image, correction)
    if corrected is not _by_definition and pixels.shape[2] == 3 and pixels.flags.c_contiguous:
        return corrected(pixels, image, correction)
    out = np.array(pixels, order="C")
    for rows in strips(out):
        strip = out[rows, :, :3]
        strip[...] = corrected(strip, image, correction)
    return out
