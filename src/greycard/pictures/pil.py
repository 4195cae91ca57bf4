"""PIL images, read by their mode and profile. PIL is imported only once one of its images has been given."""

import io
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from greycard.core.image import Image, check_size
from greycard.errors import EncodingError, InputError
from greycard.pictures.picture import InMemory
from greycard.pictures.read_options import ReadOptions
from greycard.render.correction import Correction
from greycard.render.pixels import corrected_pixels
from greycard.types import Array

_ORIENTATION = 274
_GREY_MODES = ("1", "L", "LA", "La", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_TOP = 255


def is_pil(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _through_profile(picture: Any, profile: bytes, mode: str) -> Any:
    """From CMYK with this profile to sRGB, or back."""
    from PIL import ImageCms

    try:
        inks, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        source, target = (inks, srgb) if mode == "RGB" else (srgb, inks)
        intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
        return ImageCms.profileToProfile(picture, source, target, intent, mode, flags=flags)
    except (OSError, ImageCms.PyCMSError) as error:
        raise EncodingError(f"this CMYK image's profile cannot be used ({error}); convert it to RGB") from None


def _as_inks(rgb: Array, black_ink: Array) -> Array:
    """CMYK with no profile. Each pixel keeps its black ink, as far as its new colour allows."""
    black_ink = np.minimum(black_ink, _TOP - rgb.max(-1))[..., None]
    colours = _TOP - rgb * (np.float32(_TOP) / np.maximum(_TOP - black_ink, 1))
    return np.concatenate([colours.round().astype(np.uint8), black_ink], -1)


class PilPicture(InMemory):
    """As with a file, `image` is upright and its transparent pixels are no evidence."""

    def __init__(self, picture: Any, options: ReadOptions) -> None:
        from greycard.files.photo import icc
        from greycard.files.photo.contents import upright

        check_size(*picture.size)
        self._picture, self._profile = picture, picture.info.get("icc_profile")
        if picture.mode in _GREY_MODES:
            self.image = Image(np.zeros((picture.height, picture.width), np.uint8))
            return
        try:
            picture.load()
            self._stored = np.asarray(self._in_rgb())
            pixels = upright(self._stored, picture.getexif().get(_ORIENTATION, 1))
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read this {picture.mode} image: {error}") from None
        is_described = options.encoding is not None or options.camera is not None
        has_profile = self._profile and picture.mode not in ("CMYK", "LAB")
        stated = icc.read(self._profile) if has_profile and not is_described else None
        self.image = replace(options, mask=options.mask_for(pixels)).image(pixels, encoding=stated)

    def _in_rgb(self) -> Any:
        if self._picture.mode == "CMYK" and self._profile:
            return _through_profile(self._picture, self._profile, "RGB")
        return self._picture.convert("RGBA" if self._picture.has_transparency_data else "RGB")

    def _with_palette(self, correction: Correction) -> Any:
        result, mode = self._picture.copy(), self._picture.palette.mode
        colours = np.array(result.getpalette(mode), np.uint8).reshape(1, -1, len(mode))
        result.putpalette(corrected_pixels(self.image.replace(pixels=colours), correction).tobytes(), mode)
        return result

    def _in_own_mode(self, rgb: Array) -> Any:
        from PIL import Image as PilImage

        picture = self._picture
        if picture.mode != "CMYK":
            return PilImage.fromarray(rgb).convert(picture.mode)
        if self._profile:
            return _through_profile(PilImage.fromarray(rgb), self._profile, "CMYK")
        return PilImage.frombytes("CMYK", picture.size, _as_inks(rgb, np.asarray(picture)[..., 3]).tobytes())

    def applied(self, correction: Correction | None) -> Any:
        """An image of the same mode and size, with the same `info`."""
        picture = self._picture
        if correction is None or picture.mode in _GREY_MODES:
            return picture.copy()
        if picture.mode in ("P", "PA"):
            if correction.shading:
                raise InputError("a flat cannot be divided out of a palette; convert the image to RGB")
            return self._with_palette(correction)
        pixels = corrected_pixels(self.image.replace(pixels=self._stored), correction)
        if picture.mode == "RGB" and pixels.shape[2] == 4:  # One colour stands for transparent, so it must not change.
            pixels = np.where(pixels[..., 3:] == 0, self._stored, pixels)
        result = self._in_own_mode(pixels)
        result.info = picture.info.copy()
        return result
