"""Calling LibRaw, and saying what its refusals mean."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import rawpy

from greycard.core.image import check_size
from greycard.errors import InputError
from greycard.files.raw.directories import COMPRESSION, Directory
from greycard.types import Array

_LIBRAW: Any = rawpy
_NIKON_COMPRESSED = 34713
_JPEG_XS_START = b"\xff\x10\xff\x50"
_REMEDY = "convert it with Adobe DNG Converter"


def _is_high_efficiency(directory: Directory) -> bool:
    starts = directory.pixel_blocks()[0][:1] if directory.number(COMPRESSION) == _NIKON_COMPRESSED else ()
    return any(directory.data.startswith(_JPEG_XS_START, int(start)) for start in starts)


def _unsupported(path: Path, directories: list[Directory]) -> InputError:
    if any(_is_high_efficiency(directory) for directory in directories):
        return InputError(
            f"Nikon's High Efficiency compression is not supported: {_REMEDY}, "
            "or set the camera's RAW recording to Lossless compression"
        )
    if directories:
        return InputError(f"this kind of raw file is not supported by LibRaw: {_REMEDY}")
    if path.suffix.lower() == ".raw":
        return InputError(
            "a headerless .raw is not supported, since nothing gives its size or colour filter pattern: "
            "save it as a DNG, or as a linear TIFF for use with --camera"
        )
    return InputError("not a raw file that LibRaw knows, or a truncated one")


def _damaged(error: Exception) -> InputError:
    detail = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else error
    return InputError(f"the raw file is damaged or truncated (LibRaw: {detail})")


def unpacked(data: bytes, path: Path, directories: list[Directory]) -> Any:
    """A `rawpy.RawPy` of an RGB sensor. rawpy raises an error when a decoder counted any lost data."""
    raw = _LIBRAW.RawPy()
    try:
        raw.open_buffer(io.BytesIO(data))
        check_size(raw.sizes.width, raw.sizes.height)
        raw.unpack()
        if raw.num_colors == 1:
            raise InputError("a monochrome sensor has no colour to balance")
        if raw.num_colors != 3 or raw.color_desc != b"RGBG":
            filters = raw.color_desc.decode(errors="replace")
            raise InputError(f"four-colour sensors ({filters}) are not supported, only RGB ones")
        if raw.raw_image.ndim == 2 and set(raw.raw_pattern.flat) - {3} != {0, 1, 2}:
            raise InputError("only sensors with red, green and blue filters are supported")
    except (_LIBRAW.LibRawFileUnsupportedError, NotImplementedError):
        raise _unsupported(path, directories) from None
    except (_LIBRAW.LibRawError, OSError) as error:
        raise _damaged(error) from None
    return raw


def visible_pattern(raw: Any) -> Array:
    """The colour of each site in one repeat of the filters, from the visible corner; 1 x 1 without filters."""
    if raw.raw_image.ndim == 3:
        return np.zeros((1, 1), int)
    sites, sizes = range(len(raw.raw_pattern)), raw.sizes
    return np.array([[raw.raw_color(sizes.top_margin + y, sizes.left_margin + x) for x in sites] for y in sites])


def processed(raw: Any, **options: Any) -> Array:
    """Demosaiced, linear uint16."""
    try:
        pixels: Array = raw.postprocess(
            demosaic_algorithm=_LIBRAW.DemosaicAlgorithm.PPG,  # Under half the time of the default, AHD.
            output_color=_LIBRAW.ColorSpace.raw,
            output_bps=16,
            gamma=(1, 1),
            no_auto_bright=True,
            **options,
        )
    except _LIBRAW.LibRawError as error:
        raise _damaged(error) from None
    return pixels


def embedded_preview(data: bytes) -> bytes | Array | None:
    """The largest preview in the file: a JPEG, or 8-bit pixels. The raw picture is not unpacked."""
    try:
        with _LIBRAW.RawPy() as raw:
            raw.open_buffer(io.BytesIO(data))
            preview: bytes | Array = raw.extract_thumb().data
    except (_LIBRAW.LibRawError, OSError, NotImplementedError):
        return None
    return preview


def is_stored_balanced(raw: Any) -> bool:
    """Whether LibRaw knows that the camera applied its balance before saving.

    rawpy hides that flag, but it shows: asked for the camera's balance, LibRaw then scales all channels alike.
    """
    balanced = processed(raw, half_size=True, use_camera_wb=True)[::8, ::8]
    unscaled = processed(raw, half_size=True, no_auto_scale=True)[::8, ::8]
    usable = balanced.max(-1) < np.iinfo(np.uint16).max
    gains = balanced[usable].sum(0) / np.maximum(unscaled[usable].sum(0), 1)
    return bool(np.ptp(gains) < 0.02 * gains.max())
