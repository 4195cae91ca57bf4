"""The protocol that every picture follows: an array in any layout, a photo, a raw, and a frame of a clip."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from greycard.core.arrays import picked, shrunk_shape
from greycard.core.image import Image
from greycard.errors import InputError
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.types import Array


class Corrected(NamedTuple):
    """A new picture of the kind that came, and notices of what it could not keep."""

    output: Any
    notices: tuple[str, ...] = ()


class Picture(Protocol):
    """`image` is upright, and is what the light is found in. `notices` are what came of opening the picture."""

    image: Image
    notices: tuple[str, ...] = ()
    path: Path | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The upright height and width, in which a user counts. A sensor's `image` is smaller."""
        return self.image.shape

    def preview(self, longest: int) -> Image:
        """The upright picture with its mask, at most `longest` pixels a side. Pixels are picked, not averaged."""
        if max(self.shape) <= longest:
            return self.image
        return with_pixels(self.image, picked(self.image.pixels, shrunk_shape(self.shape, longest)))

    def corrected(self, light: Array | None, amount: Amount) -> Corrected:
        """With `amount` of `light` removed. Without a light it keeps the balance that it came with."""


def with_pixels(image: Image, pixels: Array) -> Image:
    """The same picture at another size."""
    return image.replace(pixels=pixels, mask=None if image.mask is None else picked(image.mask, pixels.shape))


class InMemory(Picture):
    """A picture that a program holds. It keeps its layout, type, encoding and levels.

    An array is corrected into `out`, if that is set: a contiguous one of its shape and type, which may be itself. For a
    frame in planes, it is a tuple of such.
    """

    out: Any = None

    def room_for(self, given: Array) -> Array:
        room: Array = np.empty(given.shape, given.dtype) if self.out is None else self.out.reshape(given.shape)
        return room

    def applied(self, correction: Correction | None) -> Any:
        """A new picture. With no correction, a copy."""
        raise NotImplementedError

    def corrected(self, light: Array | None, amount: Amount) -> Corrected:
        if amount.delivery.is_given:
            raise InputError("exposure, quality and size are for files: an array keeps its shape and brightness")
        correction = None if light is None else Correction.for_image(self.image, light, amount)
        return Corrected(self.applied(None if correction is None or correction.changes_nothing else correction))
