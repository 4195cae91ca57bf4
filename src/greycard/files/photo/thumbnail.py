"""The small copies of a picture that its metadata holds."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

import numpy as np
import pyvips

from greycard.errors import InputError
from greycard.files import exif
from greycard.files.photo.contents import to_integers
from greycard.files.photo.jpeg_segments import LARGEST_BODY, segments
from greycard.types import Array

LONGEST_SIDE = 160
_START = 513
_LENGTH = 514
_STRIP_STARTS = 273
_STRIP_LENGTHS = 279
_COMPRESSION = 259
_AS_JPEG = 6
_OF_BARE_PIXELS = {256, 257, 258, 262, 277, 278, 284, 529, 530, 531, 532, _STRIP_STARTS, _STRIP_LENGTHS}
"""The tags that only an uncompressed thumbnail has."""
_SHRINKINGS = (1, 2, 4)
_QUALITIES = (85, 70, 50, 30, 10)
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef]")
_MOST_PREVIEWS = 8
_LONGEST_PREVIEW = 1024


def small(pixels: Array, longest: int = LONGEST_SIDE) -> "pyvips.Image":
    """8-bit colour, without alpha."""
    step = max(max(pixels.shape[:2]) // (2 * longest), 1)
    colour = pixels[::step, ::step, :3] if pixels.shape[2] > 2 else pixels[::step, ::step, [0, 0, 0]]
    image = pyvips.Image.new_from_array(np.ascontiguousarray(to_integers(colour, np.uint8)), interpretation="srgb")
    return image.thumbnail_image(longest, height=longest, size="down").copy_memory()


def _attempts(image: "pyvips.Image") -> Iterator[bytes]:
    """Ever smaller JPEGs."""
    for shrinking, quality in product(_SHRINKINGS, _QUALITIES):
        smaller = image.thumbnail_image(max(image.width // shrinking, 1), height=image.height)
        yield smaller.jpegsave_buffer(Q=quality, keep="none", optimize_coding=True)


def _longest_side(jpeg: bytes) -> int:
    try:
        image = pyvips.Image.jpegload_buffer(jpeg)
    except pyvips.Error:
        return LONGEST_SIDE
    return int(min(max(image.width, image.height), _LONGEST_PREVIEW))


def _stored_at(tiff: bytes, tags: exif.Tags) -> range:
    """The thumbnail's bytes: a JPEG, or strips that follow one another. Empty unless they are all in the block."""
    for start_tag, length_tag in (_START, _LENGTH), (_STRIP_STARTS, _STRIP_LENGTHS):
        starts, lengths = tags.get(start_tag), tags.get(length_tag)
        if isinstance(starts, exif.Value) and isinstance(lengths, exif.Value) and lengths.kind in (3, 4):
            start = int(starts.number() or 0)
            end = start + int(np.frombuffer(lengths.data, "<" + exif.NUMBER_TYPES[lengths.kind]).sum())
            if 0 < start < min(end, len(tiff)):
                return range(start, min(end, len(tiff)))
    return range(0)


def _replaced(tiff: bytes, link: int, old: range, new: bytes) -> bytes:
    """Nothing else moves, because maker notes count from the block's start. `link` points to the directory."""
    block, layout = bytearray(tiff), exif.Layout.of(tiff)
    entries = {entry.tag: entry for entry in layout.entries(tiff, layout.offset_at(tiff, link))}
    # A pointer that an editor left stale leads to other data, which must stay.
    is_picture = _STRIP_STARTS in entries or tiff.startswith(b"\xd8\xff", old.start + 1)
    place = len(tiff)
    if is_picture:
        block[old.start : old.stop] = bytes(len(old))
        place = old.start if len(new) <= len(old) or old.stop == len(tiff) else place
    block[place : place + len(new)] = new
    numbers = {_START: place, _LENGTH: len(new)}
    if all(tag in entries and entries[tag].size == 4 for tag in numbers):
        for tag, number in numbers.items():
            struct.pack_into(layout.order + "I", block, entries[tag].start, number)
        return bytes(block)
    tags: exif.Tags = {tag: exif.Value(4, 1, number.to_bytes(4, "little")) for tag, number in numbers.items()}
    tags[_COMPRESSION] = exif.Value.short(_AS_JPEG)
    return exif.added_to_tiff(bytes(block), tags, without=_OF_BARE_PIXELS, pointer=link)


def _with_new_previews(block: bytes, pixels: Array) -> bytes:
    """Maker notes hold previews in layouts of their own, so each JPEG is replaced where it lies, at its length."""
    result, done = bytearray(block), 0
    for found in islice(_JPEG_START.finditer(block), _MOST_PREVIEWS):
        if (start := found.start()) < done:
            continue
        try:
            end = list(segments(block, start))[-1].start + 2
            old = pyvips.Image.jpegload_buffer(block[start:end])
        except (InputError, pyvips.Error):
            continue
        done = end
        if old.bands == 3:
            attempts = _attempts(small(pixels, min(max(old.width, old.height), _LONGEST_PREVIEW)))
            if new := next((new for new in attempts if len(new) <= end - start), None):
                result[start:end] = new.ljust(end - start, b"\0")
    return bytes(result)


def _with_new_thumbnail(exif_block: bytes, pixels: Array) -> bytes:
    """The directory stays, with or without a picture. An uncompressed thumbnail becomes a JPEG."""
    tiff = exif_block.removeprefix(exif.PREFIX)
    with suppress(InputError):
        layout = exif.Layout.of(tiff)
        link = layout.link(tiff, layout.first)
        second = layout.offset_at(tiff, link)
        if second and (old := _stored_at(tiff, exif.read_at(tiff, second, exif.ALL))):
            for new in _attempts(small(pixels, _longest_side(tiff[old.start : old.stop]))):
                fresh = _replaced(tiff, link, old, new)
                if len(fresh) <= max(len(tiff), LARGEST_BODY - len(exif.PREFIX)):
                    return exif_block[: len(exif_block) - len(tiff)] + fresh
    return exif_block


def refreshed(exif_block: bytes, pixels: Array) -> bytes:
    """The block with its thumbnail and previews, if it has any, made from `pixels` as stored."""
    return _with_new_thumbnail(_with_new_previews(exif_block, pixels), pixels)
