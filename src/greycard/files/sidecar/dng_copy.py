"""A DNG as its own sidecar: Adobe reads the balance from the file itself."""

import struct

from greycard.files import exif
from greycard.files.raw.dng import AS_SHOT_NEUTRAL, AS_SHOT_XY
from greycard.files.xmp import editing as xmp
from greycard.types import RGB

_XMP = 700
_DENOMINATOR = 10**6


def edits_in(data: bytes) -> bytes:
    """The file's XMP, if that holds a balance."""
    edits = exif.find(exif.read(data, {_XMP}), _XMP)
    return edits if b"WhiteBalance" in edits else b""


def with_neutral(data: bytes, light: RGB) -> bytes:
    """A copy of the file whose AsShotNeutral is `light`, and whose own record of edits does not override that.

    The file may have had that tag, or AsShotWhiteXY in its place, or neither.
    """
    fractions = b"".join(struct.pack("<II", round(value * _DENOMINATOR), _DENOMINATOR) for value in light)
    tags: exif.Tags = {AS_SHOT_NEUTRAL: exif.Value(exif.RATIONAL, 3, fractions)}
    edits = edits_in(data)
    if (reset := xmp.as_shot(edits)) != edits:
        tags[_XMP] = exif.Value(exif.BYTE, len(reset), reset)
    return exif.added_to_tiff(data, tags, without={AS_SHOT_XY})
