"""Reading JPEG, PNG, TIFF, WebP and HEIC."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyvips

from greycard.core.image import check_size
from greycard.errors import InputError
from greycard.files import exif
from greycard.files.formats import photo_format
from greycard.files.photo import appended, gain_map, iptc, jpeg, jpeg_pixels, png, webp
from greycard.files.photo.contents import SIGNATURE, Photo
from greycard.files.photo.heic import heic_gain_maps, heic_views, read_heic
from greycard.files.photo.jpeg_segments import segments
from greycard.types import Array

pyvips.cache_set_max(0)
_KEPT = ("exif-data", "xmp-data", "icc-profile-data")
_ANIMATED = "animated and multi-page files are not supported; export the frames one to a file"
_BLOCK_KEYWORDS = (png.XMP_KEYWORD, png.IPTC_KEYWORD, *png.EXIF_KEYWORDS)


def _photo(data: bytes, kind: str, image: Any, pixels: Array, more: dict[str, bytes]) -> Photo:
    """The pixels with the metadata that libvips found, and `more` in its place or beside it."""
    metadata = {name: image.get(name) for name in _KEPT if image.get_typeof(name)}
    metadata |= {name: block for name, block in more.items() if block}
    tags = exif.read(metadata.get("exif-data", b""))
    return Photo(pixels, kind, data, metadata, tags, exif.orientation(tags), (image.xres, image.yres))


def _pixels(image: Any) -> Array:
    check_size(image.width, image.height)
    pixels: Array = image.numpy().reshape(image.height, image.width, image.bands)
    return pixels


def _read_jpeg(data: bytes) -> Photo:
    parts = list(segments(data))
    pixels = jpeg_pixels.decode(parts)
    image = pyvips.Image.jpegload_buffer(data)
    captions = image.get("iptc-data") if image.get_typeof("iptc-data") else b""
    return replace(
        _photo(data, "jpg", image, pixels, {"iptc-data": captions}),
        segments=parts,
        texts={b"Comment": comment} if (comment := jpeg.comment(parts)) else {},
        extras=jpeg.extras(data, parts),
        lost=(SIGNATURE,) if jpeg.is_signed(parts) else (),
    )


def _png_blocks(data: bytes, texts: dict[bytes, bytes]) -> dict[str, bytes]:
    """The XMP, captions and EXIF, wherever in the file they are. ImageMagick keeps the last two as text."""
    blocks = [chunk.data for chunk in png.each(data) if chunk.name == b"eXIf"]
    blocks += [png.from_raw_profile(texts.get(keyword, b"")) for keyword in png.EXIF_KEYWORDS]
    tiff = next(filter(None, blocks), b"").removeprefix(exif.PREFIX)
    return {
        "exif-data": tiff and exif.PREFIX + tiff,
        "xmp-data": texts.get(png.XMP_KEYWORD, b""),
        "iptc-data": iptc.as_segment(png.from_raw_profile(texts.get(png.IPTC_KEYWORD, b""))),
    }


def _read_png(data: bytes) -> Photo:
    names = {chunk.name for chunk in png.each(data, check=True)}
    if b"acTL" in names:
        raise InputError(_ANIMATED)
    bare = data if names.isdisjoint(png.TEXT) else png.without_texts(data)
    image = pyvips.Image.pngload_buffer(bare, access="sequential", fail_on="error")
    pixels = png.widened(_pixels(image)) if png.is_narrow_range(data) else _pixels(image)
    found = png.texts(data)
    texts = {keyword: text for keyword, text in found.items() if text}
    extras = {
        "the HDR gain map": png.GAIN_MAP in names,
        "the PNG's own chunks": png.foreign(data),
        "the texts that are broken or too long": None in found.values(),
    }
    return replace(
        _photo(data, "png", image, pixels, _png_blocks(data, texts)),
        texts={keyword: text for keyword, text in texts.items() if keyword not in _BLOCK_KEYWORDS},
        extras=tuple(name for name, present in extras.items() if present),
        lost=(SIGNATURE,) if png.SIGNATURE_CHUNK in names else (),
    )


def _read_webp(data: bytes) -> Photo:
    if webp.has(data, b"ANMF"):
        raise InputError(_ANIMATED)
    image = pyvips.Image.webpload_buffer(data, access="sequential", fail_on="error")
    return replace(
        _photo(data, "webp", image, _pixels(image), {}),
        extras=("the WebP's own chunks",) if webp.foreign(data) else (),
        lost=(SIGNATURE,) if webp.has(data, webp.SIGNATURE_CHUNK) else (),
    )


def read_photo(data: bytes) -> Photo:
    kind = photo_format(data)
    if kind is None:
        if data[:4] == b"GIF8":
            raise InputError("GIF is not supported, animated or not; convert it to PNG")
        raise InputError("not a raw file or a JPEG, PNG, TIFF, WebP or HEIC picture")
    if kind == "tiff":
        from greycard.files.photo.tiff import read_tiff

        return read_tiff(data)
    try:
        return {"jpg": _read_jpeg, "png": _read_png, "webp": _read_webp, "heic": read_heic}[kind](data)
    except pyvips.Error as error:
        cause = (error.detail or error.message).strip().splitlines()[0]
        raise InputError(f"the {kind.upper()} file is damaged or truncated ({cause})") from None
    except UnicodeDecodeError:  # libvips's message quoted the broken bytes.
        raise InputError(f"the {kind.upper()} file is damaged or truncated") from None


def further_views(photo: Photo) -> dict[int, Photo]:
    """The file's other pictures of the scene: a JPEG's by their offset, and a HEIC's by their number."""
    if photo.format == "heic":
        return heic_views(photo)
    views = {}
    for view in jpeg.views(photo.original, photo.segments) if photo.format == "jpg" else []:
        try:
            views[view.start] = read_photo(appended.whole(photo.original, view))
        except InputError:
            if view.code != appended.UNLISTED:  # Other appended data may only look like a picture.
                raise
    return {start: view for start, view in views.items() if not jpeg.is_colourless(view.pixels)}


def coloured_gain_maps(photo: Photo) -> dict[int, gain_map.GainMap]:
    """Those with a gain for each channel, keyed as views are, or by 0 in a PNG. One gain suits any balance."""
    maps = heic_gain_maps(photo) if photo.format == "heic" else {}
    for found in jpeg.gain_maps(photo.original, photo.segments) if photo.format == "jpg" else []:
        with suppress(InputError):
            picture = read_photo(appended.whole(photo.original, found))
            maps[found.start] = gain_map.GainMap(picture, gain_map.coding_in_jpeg(picture.original))
    for chunk in png.each(photo.original) if photo.format == "png" else []:
        if chunk.name == png.GAIN_MAP and not maps:
            with suppress(InputError):
                coding = gain_map.coding_in_iso(png.chunks(chunk.data).get(png.GAIN_MAP_CODING, b""))
                maps[0] = gain_map.GainMap(read_photo(chunk.data), coding)
    return {key: found for key, found in maps.items() if not found.picture.is_grey and found.has_colour}
