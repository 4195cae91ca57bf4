"""Decoding a TIFF's pixels, however they are laid out."""

import io
import logging
import math
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyvips
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from greycard.core.image import check_size
from greycard.errors import InputError
from greycard.files.formats import MAX_FILE_BYTES
from greycard.files.photo import jpeg_pixels
from greycard.files.photo.jpeg_segments import segments
from greycard.types import Array

logging.getLogger("tifffile").addHandler(logging.NullHandler())
_COLOURS = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.MINISWHITE: 1}
_COLOURS |= {PHOTOMETRIC.PALETTE: 1}
_OTHER_MODELS = {5: "CMYK", 8: "LAB", 9: "LAB", 10: "LAB", 32803: "Undeveloped raw", 34892: "Undeveloped raw"}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_MOST_CHANNELS = _MOST_PAGES = 64
_SELF_SIZED = {
    COMPRESSION.JPEG: "jpegload_buffer",
    COMPRESSION.PNG: "pngload_buffer",
    COMPRESSION.WEBP: "webpload_buffer",
}
"""Codecs whose every strip states a size of its own, and libvips's reader for each."""
_LARGEST_BLOCK = 16
"""Such a strip may be rounded up to whole blocks."""
_LUMA_WEIGHTS = 529
_REFERENCE_LEVELS = 532
_NO_DATA = 42113


class Decoded(NamedTuple):
    """Colours with any alpha, not premultiplied, over the whole range of their type; and the other channels."""

    pixels: Array
    spare: Array | None = None
    premultiplied: bool = False
    level_scale: float = 1.0
    has_smaller_pages: bool = False


def _damaged(cause: object) -> InputError:
    return InputError(f"the TIFF file is damaged or truncated ({cause})")


def _check_supported(page: Any) -> None:
    if page.photometric not in _COLOURS:
        name = _OTHER_MODELS.get(page.photometric, f"Photometric type {int(page.photometric)}")
        raise InputError(f"{name} pictures are not supported; convert it to RGB")
    if page.compression == COMPRESSION.OJPEG:
        raise InputError("TIFF with old-style JPEG compression is not supported; save it again with another")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise InputError(f"TIFF compression {name} is not supported; save it again with another")
    if page.dtype is None or page.dtype.kind not in "buif" or isinstance(page.bitspersample, tuple):
        raise InputError(f"this kind of {page.bitspersample}-bit TIFF is not supported; save it with 8 or 16 bits")
    if page.imagedepth > 1 or page.samplesperpixel > _MOST_CHANNELS:
        raise InputError("TIFF volumes and spectral cubes are not supported; export one RGB picture")


def _check_sizes(page: Any) -> None:
    """Tiles are unpacked whole, even where they reach past the picture."""
    check_size(page.imagewidth, page.imagelength)
    check_size(page.tilewidth, page.tilelength)
    unpacked = math.prod(page.chunks) * math.prod(page.chunked) * page.dtype.itemsize
    if unpacked > MAX_FILE_BYTES:
        raise InputError(
            f"its pixels would take {unpacked / 2**30:.1f} GB, past the limit of {MAX_FILE_BYTES >> 30} GB"
        )


def _check_piece_size(page: Any, piece: bytes) -> None:
    width, height = (page.tilewidth, page.tilelength) if page.is_tiled else (page.imagewidth, page.rowsperstrip)
    with suppress(pyvips.Error):  # The codec has the last word on what libvips cannot read.
        header = getattr(pyvips.Image, _SELF_SIZED[page.compression])(piece)
        if header.width * header.height > (width + _LARGEST_BLOCK) * (height + _LARGEST_BLOCK):
            raise _damaged("a strip or tile is larger than its directory says")


def _check_whole(page: Any, data: bytes) -> None:
    """Decoders fill in a missing strip with black. Only a map, or a tiled picture, leaves some out on purpose."""
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    if any(start + size > len(data) for start, size in pieces):
        raise _damaged("its directory points past the end")
    present = [(start, size) for start, size in pieces if start and size]
    needed = pieces if page.is_tiled or _NO_DATA in page.tags else present
    if not present or len(needed) < math.prod(page.chunked):
        raise _damaged("some of its pixels are missing")
    tables = (page.jpegtables or b"")[2:-2]
    for start, size in present if page.compression in _SELF_SIZED else ():
        piece = data[start : start + 2] + tables + data[start + 2 : start + size]
        _check_piece_size(page, piece)
        if page.compression == COMPRESSION.JPEG and page.bitspersample == 8 and page.samplesperpixel in (1, 3):
            jpeg_pixels.decode(list(segments(piece)))


def _rationals(page: Any, tag: int, default: list[float]) -> Array:
    given = page.tags.valueof(tag)
    return np.array(default) if given is None else np.divide(given[::2], given[1::2])


def _from_ycbcr(samples: Array, page: Any) -> Array:
    """TIFF 6.0, section 21."""
    top = 2**page.bitspersample - 1
    middle = (top + 1) / 2
    red, green, blue = _rationals(page, _LUMA_WEIGHTS, [0.299, 0.587, 0.114])
    zero, full = _rationals(page, _REFERENCE_LEVELS, [0, top, middle, top, middle, top]).reshape(3, 2).T
    scales = np.array([top, middle - 1, middle - 1]) / (full - zero)
    luma = np.array([red, green, blue])
    from_rgb = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    to_rgb = (np.linalg.inv(from_rgb) * scales).astype(np.float32)
    rgb = (samples[..., :3] - zero.astype(np.float32)) @ to_rgb.T
    return np.dstack([rgb.round().clip(0, top).astype(samples.dtype), samples[..., 3:]])


def _samples(page: Any, data: bytes) -> Array:
    """Height x width x channels, with YCbCr turned to RGB."""
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR
    interleaved = page.planarconfig == tifffile.PLANARCONFIG.CONTIG
    converted_by_codec = page.compression == COMPRESSION.JPEG and interleaved
    if is_ycbcr and not converted_by_codec and page.subsampling != (1, 1):
        if not interleaved or page.bitspersample != 8:
            raise NotImplementedError("subsampled YCbCr in separate planes or more than 8 bits")
        return np.asarray(pyvips.Image.tiffload_buffer(data, fail_on="error").numpy()[..., :3])
    planes = page.asarray().reshape(page.shaped)[:, 0]
    samples: Array = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    return _from_ycbcr(samples, page) if is_ycbcr and not converted_by_codec else samples


def _at_full_range(samples: Array, bits: int) -> tuple[Array, float]:
    """The samples in a type that they fill, and the factor that took them there."""
    if samples.dtype.kind == "f":
        return samples.astype(np.promote_types(samples.dtype, np.float32), copy=False), 1.0
    if bits in (8, 16, 32, 64):
        return samples, 1.0
    dtype = np.uint8 if bits < 8 else np.uint16 if bits < 16 else np.uint32
    scale = np.iinfo(dtype).max / (2**bits - 1)
    return (samples * scale).round().astype(dtype), scale


def scaled_by_alpha(pixels: Array, power: int) -> Array:
    """Premultiplied for a power of 1, and the reverse for -1."""
    is_float = pixels.dtype.kind == "f"
    top = 1 if is_float else np.iinfo(pixels.dtype).max
    alpha = pixels[..., -1:] / np.float32(top)
    colours = pixels[..., :-1] * np.power(alpha, power, out=np.ones_like(alpha), where=alpha > 0)
    colours = colours if is_float else colours.round().clip(0, top)
    return np.dstack([colours.astype(pixels.dtype), pixels[..., -1:]])


def _decoded(page: Any, data: bytes) -> Decoded:
    samples, colours = _samples(page, data), _COLOURS[page.photometric]
    if samples.shape[2] < colours:
        raise _damaged("it has too few channels")
    pixels, scale = _at_full_range(samples, page.bitspersample)
    picture, others = pixels[..., :colours], pixels[..., colours:]
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        picture = palette.astype(np.uint8)[samples[..., 0].astype(np.intp)]
    elif page.photometric == PHOTOMETRIC.MINISWHITE:
        picture = (1 if picture.dtype.kind == "f" else np.iinfo(picture.dtype).max) - picture
    meanings = list(page.extrasamples or [EXTRASAMPLE.UNASSALPHA])[: others.shape[2]]
    alpha = next((index for index, meaning in enumerate(meanings) if meaning in _ALPHAS), None)
    premultiplied = alpha is not None and meanings[alpha] == EXTRASAMPLE.ASSOCALPHA
    if alpha is not None:
        picture, others = np.dstack([picture, others[..., alpha]]), np.delete(others, alpha, 2)
    picture = scaled_by_alpha(picture, -1) if premultiplied else np.ascontiguousarray(picture)
    return Decoded(picture, others if others.size else None, premultiplied, scale)


def decode(data: bytes) -> Decoded:
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff, np.errstate(all="ignore"):
            pages = [page.aspage() for page in islice(tiff.pages, _MOST_PAGES)]
            if not pages:
                raise _damaged("its directory lies past the end")
            whole = [page for page in pages if not page.is_reduced and not page.is_mask] or pages[:1]
            if len(whole) > 1:
                raise InputError("animated and multi-page files are not supported; export the frames one to a file")
            page = whole[0]
            _check_supported(page)
            _check_sizes(page)
            _check_whole(page, data)
            return _decoded(page, data)._replace(has_smaller_pages=len(pages) > 1 or bool(page.subifds))
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"this kind of TIFF is not supported ({error}); save it again as plain RGB") from None
    except Exception as error:  # tifffile and its codecs raise errors of every type at a broken file.
        raise _damaged(" ".join(str(error).split())) from None
