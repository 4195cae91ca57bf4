"""A file of sensor data, which is developed to an sRGB photo with the file's metadata."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from greycard.colour.spaces import SRGB
from greycard.core.image import Image
from greycard.files import exif
from greycard.pictures.picture_file import PictureFile
from greycard.render import tone
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.render.develop import camera_to_srgb, develop_image, metered
from greycard.render.pixels import corrected_pixels
from greycard.render.sensor_light import partway
from greycard.types import Array

if TYPE_CHECKING:
    from greycard.files.photo.contents import Photo


@dataclass(eq=False)
class SensorFile(PictureFile):
    @property
    def developed_white(self) -> float:
        """The level in `image` that developing makes white."""
        return 1.0

    @cached_property
    def tone_table(self) -> Array:
        """The sRGB signal for each of `tone.LEVELS` in linear sRGB, whatever light is removed. It may be set."""
        return tone.default_table(metered(self.image), self.image.least_lift)

    @property
    def lift(self) -> float:
        """Mid-grey, over the level that developing makes mid-grey."""
        return float(
            tone.MID_GREY / np.interp(SRGB.curve.encode(np.array(tone.MID_GREY)), self.tone_table, tone.LEVELS)
        )

    def to_srgb(self, light: Array) -> Array:
        """The colour matrix for this sensor's values, once they are balanced for `light`."""
        return camera_to_srgb(self.image.camera, light)

    def developed(self, light: Array, table: Array, amount: Amount) -> "Photo":
        raise NotImplementedError

    def rendered(self, light: Array, amount: Amount) -> "Photo":
        from greycard.files.photo import icc
        from greycard.pictures.finishing import finished

        table, delivery = self.tone_table, amount.delivery
        if delivery.exposure:
            table = tone.looked_up(table, tone.brightened(tone.LEVELS, delivery.gain))
        photo = self.developed(partway(self.image, light, amount), table, amount)
        if amount.recolouring:
            correction = Correction.for_encoding(SRGB, np.ones(3), replace(amount, mood=0))
            photo = replace(photo, pixels=corrected_pixels(Image(photo.pixels, encoding=SRGB), correction))
        photo = replace(photo, metadata=photo.metadata | {"icc-profile-data": icc.write(SRGB)})
        return finished(photo, Image(photo.pixels, encoding=SRGB), replace(delivery, exposure=None))


@dataclass(eq=False)
class LinearFile(SensorFile):
    """A PNG or TIFF that the user says is sensor data. It keeps its depth."""

    file: "Photo"

    @property
    def usual_format(self) -> str:
        return self.file.format

    def developed(self, light: Array, table: Array, amount: Amount) -> "Photo":
        file, image = self.file, self.image
        pixels = develop_image(image, light, table, deep=image.dtype != np.uint8)
        if (alpha := image.pixels[..., 3:]).size:
            opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
            scale = np.float32(np.iinfo(pixels.dtype).max / opaque)
            pixels = np.dstack([pixels, (alpha * scale).astype(pixels.dtype)])
        return type(file)(
            pixels,
            metadata={name: file.metadata[name] for name in ("xmp-data", "iptc-data") if name in file.metadata},
            tags=exif.for_developed(file.tags),
            pixels_per_mm=file.pixels_per_mm[::-1] if file.orientation > 4 else file.pixels_per_mm,
            texts=file.texts,
            tiff_tags=file.tiff_tags,
            lost=(*file.lost, *file.extras, *(() if file.spare is None else ("the spare channels",))),
        )
