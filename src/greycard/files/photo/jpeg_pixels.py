"""Decoding a JPEG without letting lost data pass. libjpeg fills in what it cannot read, and only warns."""

import re

import pyvips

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
_DAMAGED = "the JPEG file is damaged or truncated ({})"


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


def _pixels(image: "pyvips.Image") -> Array:
    check_size(image.width, image.height)
    pixels: Array = image.numpy().reshape(image.height, image.width, image.bands)
    return pixels


def _decode_one_scan(stream: bytes) -> Array:
    """libvips stops at the last row and misses any warning there, so count the bytes that the decoder takes.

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
    pixels = _pixels(pyvips.Image.jpegload_source(source, access="sequential", fail_on="warning"))
    if not _is_filler(stream[position:-2]):
        raise InputError(_DAMAGED.format("part of its data belongs to no pixel"))
    return pixels


def _decode_all_scans(stream: bytes) -> Array:
    try:
        return _pixels(pyvips.Image.jpegload_buffer(stream, access="sequential", fail_on="warning"))
    except pyvips.Error as error:
        found = _LEFT_OVER.search(error.detail)
        if not found or not _is_filler(stream[:-2][-int(found[1]) :]):
            raise
    return _pixels(pyvips.Image.jpegload_buffer(stream, access="sequential", fail_on="error"))


def decode(parts: list[Segment]) -> Array:
    header = frame(parts)
    if header.body[0] in (12, 16):
        raise InputError(f"{header.body[0]}-bit JPEG is not supported; convert it to TIFF")
    if header.marker not in (*_SEQUENTIAL, *_OTHER_SUPPORTED):
        raise InputError("lossless and hierarchical JPEG are not supported; convert it to TIFF")
    scans = [index for index, part in enumerate(parts) if part.marker == SCAN]
    has_one_scan = header.marker in _SEQUENTIAL and scans == [len(parts) - 2]
    try:
        return (_decode_one_scan if has_one_scan else _decode_all_scans)(_only_pixels(parts))
    except pyvips.Error as error:
        cause = (error.detail or error.message).strip().splitlines()[0]
        raise InputError(_DAMAGED.format(cause.removeprefix("VipsJpeg: "))) from None
