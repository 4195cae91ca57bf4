"""The camera's own rendering of a raw, which the file holds as a preview."""

import numpy as np
import pyvips

from greycard.colour import curves
from greycard.colour.spaces import ENCODINGS, SRGB
from greycard.files import exif
from greycard.files.raw.reader import Raw
from greycard.types import Array

_SMALLEST_SIDE = 24
_DECODED_SIDE = 750
_BLACK_BAR = 6 / 255
_RINGING = 1
"""Lines beside a black bar that JPEG has darkened."""


def _is_adobe_rgb(raw: Raw) -> bool:
    """A DNG's preview is its converter's, in sRGB, though the camera's tags are copied."""
    is_named = exif.find(raw.tags, exif.EXIF, exif.INTEROP, exif.INTEROP_INDEX) == b"R03"
    is_not_srgb = exif.find(raw.tags, exif.EXIF, exif.COLOUR_SPACE) in (b"\2", b"\xff\xff")
    return raw.dng is None and (is_named or is_not_srgb)


def _jpeg_pixels(jpeg: bytes) -> Array:
    """A large one is shrunk as it is decoded, which is quicker."""
    header = pyvips.Image.jpegload_buffer(jpeg)
    shrink = next((factor for factor in (8, 4, 2) if max(header.width, header.height) >= factor * _DECODED_SIDE), 1)
    image = pyvips.Image.jpegload_buffer(jpeg, shrink=shrink, access="sequential", fail_on="truncated")
    return np.asarray(image.colourspace("srgb").numpy()).reshape(image.height, image.width, -1)


def _decoded(stored: bytes | Array, longest: int) -> Array:
    """Levels from 0 to 1. Pixels are picked, because averages would lose the darkest details."""
    pixels = _jpeg_pixels(stored) if isinstance(stored, bytes) else np.atleast_3d(stored)
    step = max(max(pixels.shape[:2]) // longest, 1)
    picked = pixels[::step, ::step, :3] / np.float32(255)
    return np.broadcast_to(picked, (*picked.shape[:2], 3))


def _without_bars(signal: Array) -> Array:
    """Cameras fit every shape of picture into one shape of thumbnail, between two black bars."""
    for axis in (0, 1):
        is_lit = signal.mean((1 - axis, 2)) > _BLACK_BAR
        if bar := min(is_lit.argmax(), is_lit[::-1].argmax()):
            return signal.take(range(bar + _RINGING, len(is_lit) - bar - _RINGING), axis)
    return signal


def camera_rendering(raw: Raw, longest: int) -> Array | None:
    """As an sRGB signal from 0 to 1, not always upright. None if it is missing, broken or too small to judge by."""
    if (stored := raw.embedded_preview()) is None:
        return None
    try:
        signal = _without_bars(_decoded(stored, longest))
    except pyvips.Error:
        return None
    if min(signal.shape[:2]) < _SMALLEST_SIDE:
        return None
    if not _is_adobe_rgb(raw):
        return signal
    adobe = ENCODINGS["adobe-rgb"]
    return curves.SRGB.encode((adobe.curve.decode(signal) @ (SRGB.from_xyz @ adobe.to_xyz).T).clip(0, 1))
