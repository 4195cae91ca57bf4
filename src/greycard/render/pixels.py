"""Applying a `Correction` to an image, leaving its encoding, levels and type as they are."""

import numpy as np

from greycard.colour.curves import LINEAR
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


def _suits_kernels(image: Image, correction: Correction) -> bool:
    """They take 8- and 16-bit pixels whose levels fit their type, and floats unless a curve runs past white."""
    if image.dtype.kind == "f":
        suits = np.prod(image.shape) >= _WORTH_COMPILING and (correction.shoulder or correction.curve == LINEAR)
    else:
        suits = (
            image.dtype in TOPS and min(image.black.tolist()) >= 0 and max(image.white.tolist()) <= TOPS[image.dtype]
        )
    if not suits:
        return False
    from greycard.kernels import jit

    return not jit.DISABLED


def corrected_pixels(image: Image, correction: Correction | None, out: Array | None = None) -> Array:
    """`image.pixels` corrected, in a new array or in `out`, which is either those very pixels or apart from them."""
    pixels = image.pixels
    out = np.empty(pixels.shape, pixels.dtype) if out is None else out
    if correction is None or pixels.shape[2] == 1 or correction.changes_nothing:
        out[...] = pixels
    elif not _suits_kernels(image, correction):
        for rows in strips(out):
            out[rows, :, 3:] = pixels[rows, :, 3:]
            out[rows, :, :3] = _by_definition(pixels[rows, :, :3], image, correction)
    else:
        from greycard.render.compiled import correct_by_kernel

        correct_by_kernel(image, correction, out)
    return out
