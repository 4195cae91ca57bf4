"""Small sRGB pictures of an image under several lights, for people to compare."""

import numpy as np

from greycard.core.arrays import picked, shrunk_shape
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.render.correction import Correction
from greycard.render.develop import develop_image
from greycard.render.pixels import corrected_pixels
from greycard.render.tone_map import to_srgb
from greycard.types import Array


def shrunk(image: Image, longest: int) -> Image:
    """Floats from 0 to 1, at most `longest` a side. Each is the mean of up to 3 x 3 evenly spaced pixels."""
    height, width = shrunk_shape(image.shape, longest)
    taps = min(-(-max(image.shape) // longest), 3)
    values = np.nan_to_num(image.scaled(picked(image.rgb, (height * taps, width * taps))), posinf=1, neginf=0)
    pixels = values.reshape(height, taps, width, taps, 3).mean((1, 3))
    return image.replace(
        pixels=pixels, black=np.zeros(3, np.float32), white=np.ones(3, np.float32), bgr=False, mask=None
    )


def under(image: Image, light: Array | None) -> Array:
    """A shrunk image as 8-bit sRGB with `light` removed; None shows it as it came."""
    light = as_it_came(image) if light is None else np.asarray(light)
    if image.encoding is None:
        return develop_image(image, light)
    signal = to_srgb(corrected_pixels(image, Correction.for_image(image, light)), image.encoding)
    return np.asarray((signal * 255 + 0.5).astype(np.uint8))
