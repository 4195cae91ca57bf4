"""A JPEG, PNG, TIFF, WebP or HEIC file that holds a rendered picture."""

from dataclasses import dataclass, replace

import numpy as np

from greycard.colour.spaces import SRGB, Encoding, to_code_points
from greycard.core.arrays import strips
from greycard.files.photo import icc, png
from greycard.files.photo.contents import Photo
from greycard.files.photo.reader import coloured_gain_maps, further_views
from greycard.pictures.finishing import finished
from greycard.pictures.gain_map import rebalanced
from greycard.pictures.picture import Corrected
from greycard.pictures.picture_file import PictureFile, Rendering
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.render.pixels import corrected_pixels
from greycard.render.tone_map import is_hdr, tone_mapped
from greycard.types import Array


def _with_profile(photo: Photo, encoding: Encoding) -> Photo:
    metadata = {name: value for name, value in photo.metadata.items() if name != "nclx"}
    return replace(photo, metadata=metadata | {"icc-profile-data": icc.write(encoding)})


def _for_another_format(photo: Photo, encoding: Encoding, kind: str) -> Photo:
    """Another format may not carry the tag that named the colour space, but every format carries a profile."""
    if is_hdr(encoding) and kind == "heic":
        codes = dict(zip(("color_primaries", "transfer_characteristics"), to_code_points(encoding), strict=True))
        metadata = {name: value for name, value in photo.metadata.items() if name != "icc-profile-data"}
        return replace(photo, metadata=metadata | {"nclx": codes})
    if is_hdr(encoding):
        ordinary = replace(photo, pixels=tone_mapped(photo.pixels, encoding), lost=(*photo.lost, "the HDR highlights"))
        return _with_profile(ordinary, SRGB)
    profile_is_overruled = photo.format == "png" and b"cICP" in png.chunks(photo.original)
    return (
        photo if "icc-profile-data" in photo.metadata and not profile_is_overruled else _with_profile(photo, encoding)
    )


@dataclass(eq=False)
class PhotoFile(PictureFile):
    """It keeps its depth, and its encoding unless the new format cannot show that."""

    file: Photo

    @property
    def usual_format(self) -> str:
        return self.file.format

    def rendered(self, light: Array, amount: Amount) -> Photo:
        file, image, kind = self.file, self.image, amount.delivery.format
        if file.is_grey or image.encoding is None:
            return finished(file, image, amount.delivery)
        correction = Correction.for_image(image, light, amount)

        def corrected(photo: Photo) -> Photo:
            return replace(photo, pixels=corrected_pixels(image.replace(pixels=photo.pixels), correction))

        balanced = corrected(file)
        result = finished(balanced, image, amount.delivery)
        if kind is None:
            return result
        if kind != file.format:
            return _for_another_format(result, image.encoding, kind)
        views = {key: finished(corrected(view), image, amount.delivery) for key, view in further_views(file).items()}
        for key, found in ({} if correction.changes_nothing else coloured_gain_maps(file)).items():
            views[key] = rebalanced(found, file.pixels, balanced.pixels, image.encoding, light, amount)
        return replace(result, views=views)

    def encoded(self, photo: Photo, amount: Amount) -> Corrected:
        """An unchanged photo is copied, and not encoded again."""
        may_be_copied = amount.delivery.format == photo.format and not (amount.delivery.is_given or self.is_evened)
        if may_be_copied and all(np.array_equal(photo.pixels[at], self.file.pixels[at]) for at in strips(photo.pixels)):
            return Corrected(Rendering(photo, photo.original))
        return super().encoded(photo, amount)
