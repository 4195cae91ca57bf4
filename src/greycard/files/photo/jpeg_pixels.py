"""Decoding a JPEG without letting lost data pass. libjpeg fills in what it cannot read, and only warns."""

import re
import struct

import numpy as np
import pyvips
import simplejpeg

from greycard.core.image import check_size
from greycard.errors import InputError
from greycard.files.photo.jpeg_segments import APP0, SCAN, START, Segment, frame
from greycard.types import Array

_SEQUENTIAL = (0xC0, 0xC1)
_WHOLE_SPECTRUM = b"\0\x3f\0"
_PLAIN_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_MOST_STRAY_BYTES = 16
"""Some encoders leave a few bytes after the last block. More than that, unless it is filler, is unread picture."""
_OTHER_SUPPORTED = (0xC2, 0xC9, 0xCA)
_RARE_SUBSAMPLING = "Could not determine subsampling level"


def _only_pixels(parts: list[Segment]) -> bytes:
    """The picture without the quirks that libjpeg warns of though they lose nothing: it reports only its first warning.

    They are odd metadata, bytes between segments, and a sequential scan that leaves its unused fields at zero.
    """
    sequential = frame(parts).marker in _SEQUENTIAL
    kept = [START]
    for part in parts:
        if part.marker == APP0 and part.body.startswith(b"JFIF\0"):  # It says that the channels are YCbCr.
            kept.append(part._replace(body=_PLAIN_JFIF).packed())
        elif part.marker == SCAN and sequential:
            kept.append(part._replace(body=part.body[:-3] + _WHOLE_SPECTRUM).packed())
        elif not part.is_metadata:
            kept.append(part.packed())
    return b"".join(kept)


def _is_filler(left_over: bytes) -> bool:
    return len(set(left_over[_MOST_STRAY_BYTES:])) <= 1


def _strictly(stream: bytes, colour_space: str) -> Array:
    try:
        return np.asarray(simplejpeg.decode_jpeg(stream, colour_space))
    except ValueError as error:
        if _RARE_SUBSAMPLING in str(error):  # Such as 3 x 1. libvips takes any, but misses damage in the last rows.
            return np.atleast_3d(pyvips.Image.jpegload_buffer(stream, access="sequential", fail_on="warning").numpy())
        found = _LEFT_OVER.search(str(error))
        if not found or not _is_filler(stream[:-2][-int(found[1]) :]):
            raise
    return np.asarray(simplejpeg.decode_jpeg(stream, colour_space, strict=False))


def decode(parts: list[Segment]) -> Array:
    header = frame(parts)
    bits, height, width, channels = struct.unpack_from(">BHHB", header.body)
    if bits in (12, 16):
        raise InputError(f"{bits}-bit JPEG is not supported; convert it to TIFF")
    if header.marker not in (*_SEQUENTIAL, *_OTHER_SUPPORTED):
        raise InputError("lossless and hierarchical JPEG are not supported; convert it to TIFF")
    if channels == 4:
        raise InputError("CMYK pictures are not supported; convert it to RGB")
    check_size(width, height)
    try:
        return _strictly(_only_pixels(parts), "GRAY" if channels == 1 else "RGB")
    except pyvips.Error as error:
        cause = (error.detail or error.message).strip().splitlines()[0].removeprefix("VipsJpeg: ")
    except ValueError as error:
        cause = "part of its data belongs to no pixel" if _LEFT_OVER.search(str(error)) else str(error)
    raise InputError(f"the JPEG file is damaged or truncated ({cause})")
