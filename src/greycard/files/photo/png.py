"""The PNG chunks that libvips passes over: colour tags, text, animation and other programs' own."""

import struct
import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from greycard.colour import curves, spaces
from greycard.colour.adaptation import adaptation
from greycard.colour.temperature import D65
from greycard.errors import EncodingError, InputError
from greycard.types import Array

SIGNATURE_CHUNK = b"caBX"
GAIN_MAP = b"gdAT"
"""The chunk that holds a gain map, as a whole PNG."""
GAIN_MAP_CODING = b"gmAP"
"""The chunk of that PNG which says how it is coded."""
TEXT = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = b"XML:com.adobe.xmp"
IPTC_KEYWORD = b"Raw profile type iptc"
EXIF_KEYWORDS = b"Raw profile type exif", b"Raw profile type APP1"
_COLOUR = (b"iCCP", b"cICP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI")
_STILL_TRUE = (*_COLOUR, b"tIME", b"sCAL", b"pCAL", b"sTER", GAIN_MAP, GAIN_MAP_CODING, b"bKGD")
"""Chunks that are marked as unsafe to copy, but that a change of colour leaves true."""
_OF_THE_CODING = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"sBIT", b"hIST", b"sPLT", b"iDOT")
_STANDARD = (*_STILL_TRUE, *_OF_THE_CODING, *TEXT, b"eXIf", b"pHYs", SIGNATURE_CHUNK)
MOST_UNPACKED_TEXT = 2**24
"""For all of a file's compressed texts together."""
_USUAL_GAMMAS = range(45000, 46000)
"""About 1 / 2.2, which programs write for sRGB, and by habit for anything."""
_LINEAR_GAMMA = 100_000


class Chunk(NamedTuple):
    name: bytes
    data: bytes

    @property
    def can_be_copied(self) -> bool:
        """A small last letter marks a chunk that does not depend on the pixels."""
        return self.name in _STILL_TRUE or self.name[3:].islower()

    def packed(self) -> bytes:
        return struct.pack(">I", len(self.data)) + self.name + self.data + _checksum(self)


def _checksum(chunk: Chunk) -> bytes:
    return zlib.crc32(chunk.data, zlib.crc32(chunk.name)).to_bytes(4)


def each(png: bytes, *, check: bool = False) -> Iterator[Chunk]:
    position = 8
    while (name := png[position + 4 : position + 8]) not in (b"", b"IEND"):
        end = position + 12 + int.from_bytes(png[position : position + 4])
        if end > len(png):
            raise InputError("the PNG file is damaged or truncated (a chunk runs past its end)")
        chunk = Chunk(name, png[position + 8 : end - 4])
        if check and name[:1].isupper() and _checksum(chunk) != png[end - 4 : end]:
            raise InputError("the PNG file is damaged or truncated (a checksum is wrong)")
        yield chunk
        position = end


def chunks(png: bytes) -> dict[bytes, bytes]:
    """The data of the chunks before the pixels, by name."""
    before_pixels = takewhile(lambda chunk: chunk.name != b"IDAT", each(png))
    return {chunk.name: chunk.data for chunk in before_pixels}


def is_narrow_range(png: bytes) -> bool:
    return chunks(png).get(b"cICP", b"")[3:] == b"\0"


def widened(pixels: Array) -> Array:
    """From video's levels, 16 to 235 in 8 bits, to the full range. Alpha has the full range already."""
    top = np.iinfo(pixels.dtype).max
    levels = (np.arange(top + 1) * 256 / (top + 1) - 16) / (235 - 16)
    table = (levels.clip(0, 1) * top).round().astype(pixels.dtype)
    colours = 3 if pixels.shape[2] > 2 else 1
    return np.dstack([table[pixels[..., :colours]], pixels[..., colours:]])


def _from_chromaticities(points: bytes, curve: curves.Curve) -> spaces.Encoding:
    x, y, *primaries = (value / 1e5 for value in struct.unpack(">8I", points))
    try:
        with np.errstate(all="raise"):
            white = np.array([x, y, 1 - x - y]) / y
            to_xyz = adaptation(white, D65) @ spaces.rgb_to_xyz(tuple(primaries), white)
            if np.linalg.cond(to_xyz) < 100:
                return spaces.Encoding.from_matrix(to_xyz, curve)
    except (np.linalg.LinAlgError, FloatingPointError):
        pass
    raise EncodingError(f"its chromaticities describe no colour space; give an encoding: {spaces.CHOICES}")


def encoding(png: bytes, *, sensor_data: bool = False) -> spaces.Encoding | None:
    """The space that the chunks name, in the standard's order.

    A gamma alone goes with sRGB's primaries. It names nothing if it is the usual one, or if `sensor_data` is expected.
    """
    data = chunks(png)
    if len(data.get(b"cICP", b"")) == 4:
        return spaces.from_code_points(*data[b"cICP"][:2])
    if b"iCCP" in data:
        return None
    if b"sRGB" in data:
        return spaces.SRGB
    gamma = int.from_bytes(data.get(b"gAMA", b"")[:4])
    if not _LINEAR_GAMMA / 10 <= gamma <= _LINEAR_GAMMA * 10:
        return None
    curve = curves.Power(_LINEAR_GAMMA / gamma)
    if len(points := data.get(b"cHRM", b"")) == 32 and any(points):
        return _from_chromaticities(points, curve)
    return None if sensor_data or gamma in _USUAL_GAMMAS else spaces.Encoding(spaces.SRGB.primaries, curve)


def _stored_text(chunk: Chunk) -> tuple[bytes, bool]:
    """A text chunk's text as it is stored, and whether that is compressed."""
    text = chunk.data.partition(b"\0")[2]
    if chunk.name == b"iTXt":
        return text[2:].split(b"\0", 2)[-1], text[:1] == b"\1"
    return (text[1:], True) if chunk.name == b"zTXt" else (text, False)


def texts(png: bytes) -> dict[bytes, bytes | None]:
    """Each text in UTF-8, by keyword. None stands for one that is broken, or would pass the limit if unpacked."""
    found: dict[bytes, bytes | None] = {}
    room = MOST_UNPACKED_TEXT
    for chunk in (chunk for chunk in each(png) if chunk.name in TEXT):
        text, is_compressed = _stored_text(chunk)
        if is_compressed:
            try:
                text = zlib.decompressobj().decompress(text, room + 1) if room > 0 else b""
            except zlib.error:
                text = b""
            room -= len(text)
        is_read = not is_compressed or (text and room >= 0)
        in_utf8 = text if chunk.name == b"iTXt" else text.decode("latin-1").encode()
        found[chunk.data.partition(b"\0")[0]] = in_utf8 if is_read else None
    return found


def without_texts(png: bytes) -> bytes:
    """For libvips, which would unpack them all."""
    kept = [chunk for chunk in each(png) if chunk.name not in TEXT]
    return png[:8] + b"".join(chunk.packed() for chunk in [*kept, Chunk(b"IEND", b"")])


def text_chunk(keyword: bytes, text: bytes) -> Chunk:
    return Chunk(b"tEXt", keyword + b"\0" + text) if text.isascii() else international_chunk(keyword, text)


def international_chunk(keyword: bytes, text: bytes) -> Chunk:
    return Chunk(b"iTXt", keyword + bytes(5) + text)


def from_raw_profile(text: bytes) -> bytes:
    """ImageMagick's way to hold a block in text: a line each for its name and length, then hexadecimal."""
    try:
        return bytes.fromhex(text.lstrip().split(b"\n", 2)[-1].decode())
    except ValueError:
        return b""


def iptc_chunk(resources: bytes) -> Chunk:
    return text_chunk(IPTC_KEYWORD, b"\nIPTC profile\n%8d\n%s\n" % (len(resources), resources.hex("\n", -36).encode()))


def foreign(png: bytes) -> list[Chunk]:
    """The chunks that the standard does not define."""
    return [chunk for chunk in each(png) if chunk.name not in _STANDARD]


def assembled(fresh: bytes, before: list[Chunk], after: list[Chunk]) -> bytes:
    """The pixels of `fresh` between these chunks."""
    header, *coding = (chunk for chunk in each(fresh) if chunk.name in _OF_THE_CODING)
    return fresh[:8] + b"".join(chunk.packed() for chunk in [header, *before, *coding, *after, Chunk(b"IEND", b"")])


def with_chunks(png: bytes, more: list[Chunk]) -> bytes:
    """A new `eXIf` replaces the old."""
    replaced = (*_OF_THE_CODING, *({b"eXIf"} & {chunk.name for chunk in more}))
    return assembled(png, [chunk for chunk in each(png) if chunk.name not in replaced] + more, [])
