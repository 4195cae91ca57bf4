"""An open file and a light, to a corrected picture that is ready to save."""

from dataclasses import replace

import numpy as np

from greycard.colour.spaces import SRGB
from greycard.files import exif, icc
from greycard.files.photo import Photo, upright
from greycard.files.photo_writer import encode_photo
from greycard.files.raw import Raw
from greycard.files.source import Source
from greycard.image import Image
from greycard.light import as_it_came
from greycard.render.develop import balanced_linear, develop_image, develop_raw, exposure
from greycard.types import Array


def partway(source: Source, light: Array, strength: float) -> Array:
    """For sensor data, the light that lies `strength` of the way from the camera's own balance to `light`."""
    start = as_it_came(source.image)
    return np.asarray((start / start[1]) ** (1 - strength) * (light / light[1]) ** strength)


def exposure_of(image: Image) -> float:
    """About the lift that developing this sensor data would choose."""
    return exposure(balanced_linear(image, as_it_came(image)))


def _developed(pixels: Array, tags: exif.Tags) -> Photo:
    return Photo(pixels, metadata={"icc-profile-data": icc.write(SRGB)}, tags=exif.for_developed(tags))


def corrected(source: Source, light: Array, strength: float, kind: str | None, lift: float | None = None) -> Photo:
    """Sensor data is developed to sRGB: a raw at 16 bits for TIFF and 8 otherwise, a linear file at its own depth."""
    file, image = source.file, source.image
    if isinstance(file, Raw):
        return _developed(
            develop_raw(file, partway(source, light, strength), deep=kind == "tiff", lift=lift), file.tags
        )
    if file.is_grey:
        return file
    if image.encoding is None:
        pixels = develop_image(image, partway(source, light, strength), deep=image.pixels.dtype != np.uint8, lift=lift)
        if (alpha := image.pixels[..., 3:]).size and not file.spare_channel:
            opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
            pixels = np.dstack([pixels, (alpha * np.float32(np.iinfo(pixels.dtype).max / opaque)).astype(pixels.dtype)])
        return _developed(pixels, file.tags)

    from greycard.render.balance import balance

    pixels = balance(image.replace(pixels=file.pixels), light, strength)
    metadata = file.metadata
    # Another format may not carry the tag that named the colour space, but every format carries a profile.
    if "icc-profile-data" not in metadata and kind not in (None, file.format):
        metadata = {name: value for name, value in metadata.items() if name != "nclx"}
        metadata["icc-profile-data"] = icc.write(image.encoding)
    return replace(file, pixels=pixels, metadata=metadata)


def shown(photo: Photo) -> Array:
    pixels = np.ascontiguousarray(upright(photo.without_spare_channel().pixels, photo.orientation))
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def file_bytes(photo: Photo, source: Source, kind: str) -> tuple[bytes, str | None]:
    """The file to write, and a notice if something was lost. An unchanged photo is copied, not encoded again."""
    if kind == photo.format and isinstance(source.file, Photo) and _same(photo.pixels, source.file.pixels):
        return photo.original, None
    kept = not photo.gain_map or kind == photo.format == "jpg"
    return encode_photo(photo, kind), None if kept else f"its HDR gain map was dropped: it cannot be written to {kind}"


def _same(a: Array, b: Array) -> bool:
    return all(np.array_equal(row, other) for row, other in zip(a, b, strict=True))
