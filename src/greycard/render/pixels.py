"""Applying a `Correction` to an image, leaving its encoding, levels and type as they are."""

import numpy as np

from greycard.colour.curves import LINEAR
from greycard.core.arrays import in_type, possibly, strips
from greycard.core.image import Image
from greycard.core.levels import TOPS
from greycard.render.correction import Correction
from greycard.types import Array

_WORTH_COMPILING = 128 * 128
"""Pixels. Smaller pictures of floats are corrected in a millisecond without the kernels."""


@np.errstate(all="ignore")
def corrected_floats(rgb: Array, image: Image, correction: Correction) -> Array:
    """H x W x 3 of the image's stored values, as float32. Those that are not finite pass. This can be traced."""
    rows = rgb.transpose(0, 2, 1).astype(np.float32, order="C")
    black, span = image.black[:, None], (image.white - image.black)[:, None]
    if black.any():
        values = correction.of_rows((rows - black) / span) * span + black
    else:
        values = correction.of_rows(rows / span) * span
    if possibly(~(abs(rows.sum()) < np.inf)):
        values = np.where(abs(np.ones((1, 3)) @ rows) < np.inf, values, rows)
    corrected: Array = values.transpose(0, 2, 1)
    return corrected


def by_definition(image: Image, correction: Correction, out: Array) -> Array:
    """For any type and levels, without the compiler."""
    order = slice(2, None, -1) if image.bgr else slice(3)
    for rows in strips(out):
        pixels = image.pixels[rows]
        values = corrected_floats(pixels[..., order], image, correction)
        out[rows, :, 3:] = pixels[..., 3:]
        for channel, plane in enumerate(np.moveaxis(in_type(values, out.dtype), 2, 0)):
            out[rows, :, order][..., channel] = plane
    return out


def _suits_kernels(image: Image, correction: Correction) -> bool:
    """They take 8- and 16-bit pixels whose levels fit their type, and others as floats unless a curve passes white."""
    if (top := TOPS.get(image.dtype.newbyteorder("="))) is None:
        suits = np.prod(image.shape) >= _WORTH_COMPILING and (correction.shoulder or correction.curve == LINEAR)
    else:
        suits = min(image.black.tolist()) >= 0 and max(image.white.tolist()) <= top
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
    elif correction.has_a_stage:
        from greycard.render.compiled import apply_stage

        apply_stage(image, correction, out)
    elif not _suits_kernels(image, correction):
        by_definition(image, correction, out)
    else:
        from greycard.render.compiled import correct_by_kernel

        correct_by_kernel(image, correction, out)
    return out
