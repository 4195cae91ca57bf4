"""Arrays with a channel each for red, green and blue."""

import numpy as np

from greycard.core.image import Image
from greycard.errors import InputError
from greycard.pictures.picture import InMemory
from greycard.pictures.read_options import LAYOUTS, ReadOptions
from greycard.render.correction import Correction
from greycard.render.warming import corrected_without_waiting
from greycard.types import Array

_CHANNEL_COUNTS = (1, 3, 4)
_NEEDS_LAYOUT = (
    "a 2-D array could be greyscale, a Bayer mosaic or a YCbCr frame; "
    f"give its layout ({', '.join(LAYOUTS[2:])}), or make a greyscale picture H x W x 1"
)


class ChannelsLast(InMemory):
    def __init__(self, image: Image) -> None:
        self.image = image

    def applied(self, correction: Correction | None) -> Array:
        return corrected_without_waiting(self.image, correction, self.room_for(self.image.pixels))


class ChannelsFirst(InMemory):
    def __init__(self, planes: Array, options: ReadOptions) -> None:
        if planes.ndim != 3 or len(planes) not in _CHANNEL_COUNTS:
            raise InputError(f"layout chw is 3 x H x W (or 4 x, with alpha), got shape {planes.shape}")
        self.image = options.image(np.moveaxis(planes, 0, -1))

    def applied(self, correction: Correction | None) -> Array:
        planes = self.room_for(np.moveaxis(self.image.pixels, -1, 0))
        corrected_without_waiting(self.image, correction, np.moveaxis(planes, 0, -1))
        return planes


class Greyscale(InMemory):
    """H x W with no layout. Whoever calls it sensor data, or expects its colours to change, meant something else."""

    def __init__(self, values: Array, options: ReadOptions) -> None:
        self.image = options.image(values)
        if self.image.encoding is None:
            raise InputError(_NEEDS_LAYOUT)

    def applied(self, correction: Correction | None) -> Array:
        if correction is not None:
            raise InputError(_NEEDS_LAYOUT)
        return self.image.pixels[..., 0].copy()
