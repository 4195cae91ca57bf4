"""Encoding a `Photo`, with its metadata, in any of the formats that are read."""

import io

import numpy as np
import pyvips

from greycard.errors import OutputError, require
from greycard.files import exif, iptc, jpeg, png
from greycard.files.photo import Photo, upright
from greycard.types import Array

JPEG_QUALITY = 96
_LONGEST_SIDE = {"jpg": 65500, "webp": 16383, "heic": 16384}


def _to_integers(pixels: Array, dtype: type[np.unsignedinteger]) -> Array:
    if pixels.dtype == dtype:
        return pixels
    scale = np.iinfo(dtype).max / (1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)
    scaled = np.nan_to_num(pixels * np.float32(scale), copy=False)
    return np.asarray(scaled.round(out=scaled).clip(0, np.iinfo(dtype).max, out=scaled).astype(dtype))


def _fitted(pixels: Array, kind: str) -> Array:
    """The pixels at the greatest depth that the format holds, up to their own."""
    if max(pixels.shape[:2]) > _LONGEST_SIDE.get(kind, np.inf):
        raise OutputError(f"{kind} holds at most {_LONGEST_SIDE[kind]} pixels a side; choose tiff or png")
    if kind != "tiff":
        shallow = kind in ("jpg", "webp") or pixels.dtype == np.uint8
        pixels = _to_integers(pixels, np.uint8 if shallow else np.uint16)
    if kind == "jpg" and pixels.shape[2] in (2, 4):
        if (pixels[..., -1] < 255).any():
            raise OutputError("JPEG cannot hold the picture's transparency; choose png, tiff, webp or heic")
        pixels = pixels[..., :-1]
    return np.ascontiguousarray(pixels)


def _exif_block(photo: Photo) -> bytes | None:
    block: bytes | None = photo.metadata.get("exif-data") or (exif.block(photo.tags) if photo.tags else None)
    return block and exif.PREFIX + block.removeprefix(exif.PREFIX)


def _encode_heic(photo: Photo) -> bytes:
    require("heif", "pillow_heif")
    import pillow_heif

    pixels = _fitted(upright(photo.pixels, photo.orientation), "heic")
    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1] + (";16" if pixels.dtype == np.uint16 else "")
    details = {
        "exif": _exif_block(photo),
        "xmp": photo.metadata.get("xmp-data"),
        "icc_profile": photo.metadata.get("icc-profile-data"),
    }
    pillow_heif.set_orientation(details)
    if coded := photo.metadata.get("nclx"):
        details |= {name: coded[name] for name in ("color_primaries", "transfer_characteristics")}
    pillow_heif.options.SAVE_HDR_TO_12_BIT = photo.metadata.get("bit-depth", 16) > 10
    buffer = io.BytesIO()
    size, chroma = pixels.shape[1::-1], photo.metadata.get("chroma", 420)
    pillow_heif.encode(mode, size, pixels.tobytes(), buffer, quality=70, chroma=chroma, **details)
    return buffer.getvalue()


def _to_vips(photo: Photo, kind: str) -> "pyvips.Image":
    pixels = _fitted(photo.pixels, kind)
    deep = pixels.dtype == np.uint16
    interpretation = ("grey16" if deep else "b-w") if photo.is_grey else ("rgb16" if deep else "srgb")
    xres, yres = photo.pixels_per_mm
    image = pyvips.Image.new_from_array(pixels).copy(interpretation=interpretation, xres=xres, yres=yres)
    for name, value in (photo.metadata | {"exif-data": _exif_block(photo)}).items():
        if name.endswith("-data") and value and (name != "iptc-data" or kind == "jpg"):
            image.set_type(pyvips.GValue.blob_type, name, value)
    image.set_type(pyvips.GValue.gint_type, "orientation", photo.orientation)
    return image


def encode_photo(photo: Photo, kind: str) -> bytes:
    """The bytes of `photo` as a file of this format."""
    if kind != "tiff":
        photo = photo.without_spare_channel()
    if kind == "heic":
        return _encode_heic(photo)
    image = _to_vips(photo, kind)
    original = photo.original if photo.format == kind else b""
    try:
        if kind == "jpg":
            halved = bool(original) and jpeg.halves_chroma_both_ways(original)
            options = {"Q": JPEG_QUALITY, "subsample_mode": "on" if halved else "off"}
            if original:
                return jpeg.with_pixels_of(original, image.jpegsave_buffer(keep="none", **options))
            return bytes(image.jpegsave_buffer(**options))
        if kind == "png":
            fresh = image.pngsave_buffer(compression=4, filter="paeth", keep="none" if original else "all")
            return png.with_pixels_of(original, fresh) if original else bytes(fresh)
        if kind == "tiff":
            tags = photo.tags | iptc.as_tiff_tags(photo.metadata.get("iptc-data", b""))
            tags |= {exif.EXTRA_SAMPLES: exif.Value.short(0)} if photo.spare_channel else {}
            return exif.added_to_tiff(image.tiffsave_buffer(compression="deflate", level=1), tags)
        lossless = photo.format in ("png", "tiff") or b"VP8L" in original[:16384]
        return bytes(image.webpsave_buffer(Q=95, lossless=lossless, exact=True, smart_subsample=True))
    except pyvips.Error as error:
        raise OutputError(f"cannot encode {kind}: {(error.detail or error.message).strip()}") from None
