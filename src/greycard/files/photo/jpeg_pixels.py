"""Decoding a JPEG without letting lost data pass. libjpeg fills in what it cannot read, and only warns."""

import re
import struct
from collections.abc import Callable
from functools import partial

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
_LOOK_AHEAD = bytes(10)
"""libjpeg reads up to eight bytes more than it needs."""
_COUNTED_TAIL = 64
_UNREAD = "part of its data belongs to no pixel"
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


def _counting_bytes(stream: bytes) -> Array:
    """For one scan. libvips stops at the last row and misses any warning there, so count the bytes that it takes.

    With no end marker, a scan that is too short runs out of data. One that lost its way leaves data unread.
    """
    unended, position = stream[:-2] + _LOOK_AHEAD, 0

    def read(size: int) -> bytes:
        nonlocal position
        before_tail = len(unended) - _COUNTED_TAIL - position
        piece = unended[position : position + max(min(size, before_tail), 1)]
        position += len(piece)
        return piece

    source = pyvips.SourceCustom()
    source.on_read(read)
    pixels: Array = pyvips.Image.jpegload_source(source, access="sequential", fail_on="warning").numpy()
    if not _is_filler(stream[position:-2]):
        raise ValueError(_UNREAD)
    return pixels


def _pixels(stream: bytes, colour_space: str, *, has_one_scan: bool, strict: bool) -> Array:
    """simplejpeg is quicker and hears every warning, but only libvips takes a rare subsampling, such as 3 x 1."""
    try:
        return np.asarray(simplejpeg.decode_jpeg(stream, colour_space, strict=strict))
    except ValueError as error:
        if _RARE_SUBSAMPLING not in str(error):
            raise
    try:
        if has_one_scan:
            return _counting_bytes(stream)
        image = pyvips.Image.jpegload_buffer(stream, access="sequential", fail_on="warning" if strict else "error")
        return np.asarray(image.numpy())
    except pyvips.Error as error:
        raise ValueError((error.detail or error.message).strip().splitlines()[0].removeprefix("VipsJpeg: ")) from None


def _allowing_filler(stream: bytes, decoded: Callable[..., Array]) -> Array:
    try:
        return decoded(stream, strict=True)
    except ValueError as error:
        if not (found := _LEFT_OVER.search(str(error))):
            raise
    if not _is_filler(stream[:-2][-int(found[1]) :]):
        raise ValueError(_UNREAD)
    return decoded(stream, strict=False)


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
    scans = [index for index, part in enumerate(parts) if part.marker == SCAN]
    has_one_scan = header.marker in _SEQUENTIAL and scans == [len(parts) - 2]
    decoded = partial(_pixels, colour_space="GRAY" if channels == 1 else "RGB", has_one_scan=has_one_scan)
    try:
        return np.atleast_3d(_allowing_filler(_only_pixels(parts), decoded))
    except ValueError as error:
        raise InputError(f"the JPEG file is damaged or truncated ({error})") from None
