"""Encoding a `Photo`, with its metadata, in any of the formats that are read."""

import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
import pyvips

from greycard.errors import OutputError
from greycard.files import exif
from greycard.files.photo import appended, iptc, jpeg, png, png_copy, webp
from greycard.files.photo.carrying import carried
from greycard.files.photo.contents import Encoded, Photo, exif_block, fitted
from greycard.files.photo.heic import encode_heic
from greycard.files.photo.jpeg_segments import padded

JPEG_QUALITY = 96
WEBP_QUALITY = 95
_PREVIEW_QUALITIES = (JPEG_QUALITY, 90, 80, 70, 50, 30, 10, 1)


def _bare_image(photo: Photo, kind: str) -> "pyvips.Image":
    pixels = fitted(photo.pixels, kind)
    deep = pixels.dtype == np.uint16
    interpretation = ("grey16" if deep else "b-w") if photo.is_grey else ("rgb16" if deep else "srgb")
    xres, yres = photo.pixels_per_mm
    return pyvips.Image.new_from_array(pixels).copy(interpretation=interpretation, xres=xres, yres=yres)


def _described_image(photo: Photo, kind: str) -> "pyvips.Image":
    """Without the photo's EXIF, which is put in afterwards: libvips would move the maker note, and so garble it."""
    image = _bare_image(photo, kind)
    for name in ("xmp-data", "icc-profile-data", *(("iptc-data",) if kind == "jpg" else ())):
        if value := photo.metadata.get(name):
            image.set_type(pyvips.GValue.blob_type, name, value)
    image.set_type(pyvips.GValue.gint_type, "orientation", photo.orientation)
    return image


def _at_its_old_length(view: Photo) -> bytes | None:
    """For a picture that no index lists. Whatever states its length, or counts back past it, then stays true."""
    attempts = (_encode_jpeg(replace(view, quality=quality)).data for quality in _PREVIEW_QUALITIES)
    return next((padded(new, len(view.original)) for new in attempts if len(new) <= len(view.original)), None)


def _encode_jpeg(photo: Photo) -> Encoded:
    quality = photo.quality or JPEG_QUALITY
    if photo.format != "jpg":
        fresh = _described_image(photo, "jpg").jpegsave_buffer(Q=quality, subsample_mode="off")
        fresh = jpeg.with_exif(fresh, block) if (block := exif_block(photo)) else fresh
        return Encoded(jpeg.with_comment(fresh, photo.texts[b"Comment"]) if b"Comment" in photo.texts else fresh)
    subsampling = "420" if jpeg.halves_chroma_both_ways(photo.segments) else "444"
    fresh = bytes(imagecodecs.jpeg8_encode(fitted(photo.pixels, "jpg"), quality, subsampling=subsampling))
    further = appended.pictures(photo.original, photo.segments) if photo.views else []
    unlisted = {one.start for one in further if one.code == appended.UNLISTED}
    views = {
        start: (start in unlisted and _at_its_old_length(view)) or _encode_jpeg(view).data
        for start, view in photo.views.items()
    }
    return jpeg.with_pixels_of(photo, fresh, views)


def _encode_png(photo: Photo) -> Encoded:
    options = {"compression": 4, "filter": "paeth"}
    if photo.format == "png":
        fresh = _bare_image(photo, "png").pngsave_buffer(keep="none", **options)
        new_map = next((_encode_png(view).data for view in photo.views.values()), None)
        return png_copy.with_pixels_of(photo, fresh, new_map)
    metadata = dict(photo.metadata)
    profile = metadata.pop("icc-profile-data", b"")  # libpng refuses profiles that other formats accept, as if padded.
    fresh = _described_image(replace(photo, metadata=metadata), "png").pngsave_buffer(**options)
    more = [png.text_chunk(keyword, text) for keyword, text in photo.texts.items()]
    if block := exif_block(photo):
        more.append(png.Chunk(b"eXIf", block.removeprefix(exif.PREFIX)))
    if profile:
        unpadded = profile[: int.from_bytes(profile[:4])]
        more.append(png.Chunk(b"iCCP", b"icc\0\0" + zlib.compress(unpadded)))
    if captions := iptc.captions(photo.metadata.get("iptc-data") or b""):
        more.append(png.iptc_chunk(captions))
    return Encoded(png.with_chunks(fresh, more) if more else fresh)


def _encode_webp(photo: Photo) -> Encoded:
    was_webp = photo.format == "webp"
    was_lossless = photo.format in ("png", "tiff") or (was_webp and webp.has(photo.original, b"VP8L"))
    lossless = was_lossless and photo.quality is None
    image = _described_image(photo, "webp")
    fresh = image.webpsave_buffer(Q=photo.quality or WEBP_QUALITY, lossless=lossless, exact=True, smart_subsample=True)
    return Encoded(webp.finished(fresh, exif_block(photo), webp.foreign(photo.original) if was_webp else b""))


def _encode_tiff(photo: Photo) -> Encoded:
    from greycard.files.photo.tiff import encode_tiff

    return encode_tiff(photo)


_ENCODERS = {"jpg": _encode_jpeg, "png": _encode_png, "webp": _encode_webp, "tiff": _encode_tiff, "heic": encode_heic}


def encode_photo(photo: Photo, kind: str) -> Encoded:
    """`photo` as a file of this format."""
    photo = carried(photo, kind)
    try:
        data, dropped = _ENCODERS[kind](photo)
    except pyvips.Error as error:
        raise OutputError(f"cannot encode {kind}: {(error.detail or error.message).strip()}") from None
    return Encoded(data, tuple(dict.fromkeys((*photo.lost, *dropped))))
