"""The PNG chunks that libvips passes over: colour tags and animation."""

import struct

import numpy as np

from greycard.colour import curves, spaces
from greycard.colour.adaptation import adaptation
from greycard.colour.temperature import D65

_COLOUR = (b"cICP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI")
_HEADER_END = 33


def chunks(png: bytes) -> dict[bytes, bytes]:
    """The whole chunks before the pixels, by name."""
    found, position = {}, 8
    while (name := png[position + 4 : position + 8]) not in (b"IDAT", b""):
        end = position + 12 + int.from_bytes(png[position : position + 4])
        found[name], position = png[position:end], end
    return found


def encoding(png: bytes) -> spaces.Encoding | None:
    """The space that the chunks name, in the standard's order. A gamma alone names none: linear files carry it too."""
    data = {name: chunk[8:-4] for name, chunk in chunks(png).items()}
    if len(data.get(b"cICP", b"")) == 4:
        return spaces.from_code_points(*data[b"cICP"][:2])
    if b"iCCP" in data:
        return None
    if b"sRGB" in data:
        return spaces.SRGB
    gamma = int.from_bytes(data.get(b"gAMA", b""))
    if len(data.get(b"cHRM", b"")) != 32 or not gamma or not all(points := struct.unpack(">8I", data[b"cHRM"])):
        return None
    x, y, *primaries = (value / 1e5 for value in points)
    white = np.array([x, y, 1 - x - y]) / y
    to_xyz = adaptation(white, D65) @ spaces.rgb_to_xyz(tuple(primaries), white)
    return spaces.Encoding.from_matrix(to_xyz, curves.Power(1e5 / gamma))


def with_colour_of(original: bytes, fresh: bytes) -> bytes:
    """`fresh` with the colour chunks of `original` that it lacks."""
    present = chunks(fresh)
    extra = [chunk for name, chunk in chunks(original).items() if name in _COLOUR and name not in present]
    return b"".join([fresh[:_HEADER_END], *extra, fresh[_HEADER_END:]])
