"""What the values of an HDR gain map mean, by Adobe's XMP or by ISO 21496-1."""

import re
import struct
from typing import NamedTuple

import numpy as np

from greycard.errors import InputError
from greycard.files.photo.contents import Photo
from greycard.files.photo.jpeg_segments import segments
from greycard.types import Array

_ISO = b"urn:iso:std:iso:ts:21496:-1\0"
_ISO_HEADER = struct.Struct(">4xBI12x")
_ISO_CHANNEL = struct.Struct(">iIiIIIiIiI")
_ISO_NUMERATORS = struct.Struct(">17x15i")
_THREE_CHANNELS = 0x80
_COMMON_DENOMINATOR = 0x08
_XMP_DEFAULTS = {"GainMapMin": 0, "GainMapMax": np.nan, "Gamma": 1, "OffsetSDR": 1 / 64, "OffsetHDR": 1 / 64}
_NUMBER = rb"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_MOST_STOPS = 32
_LEAST_COLOUR = 0.02
"""In stops between channels. Less is the noise of compression."""


class GainCoding(NamedTuple):
    """Each for r, g and b. The map runs from `lowest` to `highest` stops, and the offsets keep black off zero."""

    lowest: Array
    highest: Array
    gamma: Array
    base_offset: Array
    alternate_offset: Array

    def stops(self, signal: Array) -> Array:
        return np.asarray(self.lowest + (self.highest - self.lowest) * signal ** (1 / self.gamma))

    def signal(self, stops: Array) -> Array:
        span = np.maximum(self.highest - self.lowest, np.finfo(np.float32).eps)
        return np.asarray(((stops - self.lowest) / span).clip(0, 1) ** self.gamma)


class GainMap(NamedTuple):
    """The alternate rendition, usually the HDR one, is the base picture raised by this many stops."""

    picture: Photo
    coding: GainCoding

    @property
    def has_colour(self) -> bool:
        sample = self.picture.pixels[::4, ::4, :3]
        return bool(np.ptp(self.coding.stops(sample / np.iinfo(sample.dtype).max), axis=2).max() > _LEAST_COLOUR)


def _checked(rows: list[Array]) -> GainCoding:
    coding = GainCoding(*(np.resize(row, 3) for row in rows))
    if not (np.abs(coding) < _MOST_STOPS).all() or (coding.gamma <= 0).any():
        raise InputError("the gain map does not say what its values mean")
    return GainCoding(*np.array(coding, np.float32))


def coding_in_iso(data: bytes) -> GainCoding:
    """After versions, flags and two headrooms, each channel has five fractions. Or all share a denominator."""
    whole = data.ljust(_ISO_HEADER.size + 3 * _ISO_CHANNEL.size, b"\0")
    flags, denominator = _ISO_HEADER.unpack_from(whole)
    numbers = np.array(list(_ISO_CHANNEL.iter_unpack(whole[_ISO_HEADER.size :][: 3 * _ISO_CHANNEL.size])))
    above, below = numbers[:, ::2], numbers[:, 1::2]
    if flags & _COMMON_DENOMINATOR:
        above, below = np.reshape(_ISO_NUMERATORS.unpack_from(whole), (3, 5)), denominator
    with np.errstate(all="ignore"):
        return _checked(list((above / below)[: 3 if flags & _THREE_CHANNELS else 1].T))


def _in_xmp(xmp: bytes, name: str) -> Array:
    """An attribute, or an element that holds one number or a list of three."""
    found = re.search(rb"""(\w+:%s)(?:\s*=\s*["']([^"']*)|>(.*?)</\1>)""" % name.encode(), xmp, re.DOTALL)
    numbers = re.findall(_NUMBER, re.sub(rb"<[^>]*>", b" ", found[2] or found[3] or b"")) if found else []
    return np.array([float(number) for number in numbers] or [_XMP_DEFAULTS[name]])


def coding_in_jpeg(jpeg: bytes) -> GainCoding:
    """From the map's own segments."""
    bodies = [part.body for part in segments(jpeg) if part.is_metadata]
    if xmp := next((body for body in bodies if b"GainMapMax" in body), b""):
        return _checked([_in_xmp(xmp, name) for name in _XMP_DEFAULTS])
    return coding_in_iso(next((body.removeprefix(_ISO) for body in bodies if body.startswith(_ISO)), b""))
