"""What photos and raws have in common, as pictures."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.pictures.picture import Corrected, Picture
from greycard.render.amount import Amount
from greycard.types import Array

if TYPE_CHECKING:
    from greycard.files.photo.contents import Photo


class Rendering(NamedTuple):
    """A corrected picture, and the bytes of its file if a format was asked for."""

    photo: "Photo"
    data: bytes = b""

    @property
    def pixels(self) -> Array:
        """Upright. Greyscale is H x W."""
        from greycard.files.photo.contents import upright

        pixels = np.ascontiguousarray(upright(self.photo.pixels, self.photo.orientation))
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels


@dataclass(eq=False)
class PictureFile(Picture):
    """An open file. `corrected` gives a `Rendering`, in the format that the amount's `delivery` names.

    By its `stored_rows`, a few as the file holds them, a picture is known after its metadata is edited. One that
    `is_evened` has had a flat's shading divided out.
    """

    image: Image
    file: Any
    stored_rows: Array
    is_evened: bool = False

    @property
    def usual_format(self) -> str:
        """What it is written as when no format is asked for."""
        return "jpg"

    def rendered(self, light: Array, amount: Amount) -> "Photo":
        raise NotImplementedError

    def corrected(self, light: Array | None, amount: Amount) -> Corrected:
        photo = self.rendered(as_it_came(self.image) if light is None else light, amount)
        return Corrected(Rendering(photo)) if amount.delivery.format is None else self.encoded(photo, amount)

    def encoded(self, photo: "Photo", amount: Amount) -> Corrected:
        from greycard.files.photo.writer import encode_photo

        data, dropped = encode_photo(photo, amount.delivery.format or self.usual_format)
        notices = (f"the output could not keep {', '.join(dropped)}",) if dropped else ()
        return Corrected(Rendering(photo, data), notices)

    def close(self) -> None:
        """Free what the decoder holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
