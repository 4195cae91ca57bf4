"""A photo's pixels, and what must travel with them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from greycard.colour import spaces
from greycard.errors import OutputError
from greycard.files import exif
from greycard.files.photo import icc, png
from greycard.files.photo.jpeg_segments import Segment
from greycard.types import Array

SIGNATURE = "the C2PA signature"
MM_PER_INCH = 25.4
_LONGEST_SIDE = {"jpg": 65500, "webp": 16383, "heic": 16384}
NewSides: TypeAlias = dict[int, int]
"""The lengths of a shrunk picture's sides, by their old lengths."""


class Encoded(NamedTuple):
    """A file's bytes, and a name for each thing that it could not keep, such as "the depth map"."""

    data: bytes
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Photo:
    """Pixels as stored, not turned upright, and what must travel with them.

    `metadata` uses libvips's field names. `original` is the file that the pixels came from, in `format`.
    """

    pixels: Array
    format: str = ""
    original: bytes = b""
    metadata: dict[str, Any] = field(default_factory=dict)
    tags: exif.Tags = field(default_factory=dict)
    orientation: int = 1
    pixels_per_mm: tuple[float, float] = (72 / MM_PER_INCH, 72 / MM_PER_INCH)
    segments: list[Segment] = field(default_factory=list)
    """Those of `original`, if that is a JPEG. Finding them takes a pass over the whole file."""
    extras: tuple[str, ...] = ()
    """Names of what only a file of the same format can keep, such as "the depth map"."""
    lost: tuple[str, ...] = ()
    """Names of what no file with new pixels will keep."""
    views: dict[int, "Photo"] = field(default_factory=dict)
    """Replacements for the further pictures in `original`, with the keys that `further_views` gives."""
    texts: dict[bytes, bytes] = field(default_factory=dict)
    """PNG's text by keyword, or a JPEG's comment."""
    tiff_tags: exif.Tags = field(default_factory=dict)
    """Tags that only a TIFF has room for, such as a map's coordinates."""
    spare: Array | None = None
    """Channels that are neither colour nor alpha, such as saved selections."""
    premultiplied: bool = False
    """Whether the file holds its colours multiplied by alpha. `pixels` never does."""
    level_scale: float = 1.0
    """What the file's values were multiplied by to fill their type: about 16 for 12 bits."""
    new_sides: NewSides = field(default_factory=dict)
    quality: int | None = None
    """From 1 to 100, for formats that lose detail. None is each format's usual one."""

    @property
    def is_grey(self) -> bool:
        return bool(self.pixels.shape[2] < 3)

    def named_encoding(self, *, sensor_data: bool = False) -> spaces.Encoding | None:
        """The colour space that the file names, if it names one."""
        if self.format == "png" and (tagged := png.encoding(self.original, sensor_data=sensor_data)):
            return tagged
        if "icc-profile-data" in self.metadata:
            return icc.read(self.metadata["icc-profile-data"])
        if coded := self.metadata.get("nclx"):
            transfer = coded["transfer_characteristics"]
            return spaces.from_code_points(coded["color_primaries"], 13 if transfer == 2 else transfer)
        if exif.find(self.tags, exif.EXIF, exif.INTEROP, exif.INTEROP_INDEX) == b"R03":
            return spaces.ENCODINGS["adobe-rgb"]
        named = {b"\1": spaces.SRGB, b"\2": spaces.ENCODINGS["adobe-rgb"]}
        return named.get(exif.find(self.tags, exif.EXIF, exif.COLOUR_SPACE))


def upright(pixels: Array, orientation: int) -> Array:
    """A view of stored pixels as they are shown, for an EXIF orientation."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def to_integers(pixels: Array, dtype: type[np.unsignedinteger]) -> Array:
    if pixels.dtype == dtype:
        return pixels
    scale = np.iinfo(dtype).max / (1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)
    scaled = np.nan_to_num(pixels * np.float32(scale), copy=False)
    return np.asarray(scaled.round(out=scaled).clip(0, np.iinfo(dtype).max, out=scaled).astype(dtype))


def fitted(pixels: Array, kind: str) -> Array:
    """The pixels at the greatest depth that the format holds, up to their own."""
    if max(pixels.shape[:2]) > _LONGEST_SIDE.get(kind, np.inf):
        raise OutputError(f"{kind} holds at most {_LONGEST_SIDE[kind]} pixels a side; choose tiff or png")
    if kind != "tiff":
        shallow = kind in ("jpg", "webp") or pixels.dtype == np.uint8
        pixels = to_integers(pixels, np.uint8 if shallow else np.uint16)
    if kind == "jpg" and pixels.shape[2] in (2, 4):
        if (pixels[..., -1] < 255).any():
            raise OutputError("JPEG cannot hold the picture's transparency; choose png, tiff, webp or heic")
        pixels = pixels[..., :-1]
    return np.ascontiguousarray(pixels)


def exif_block(photo: Photo) -> bytes | None:
    block: bytes | None = photo.metadata.get("exif-data") or (exif.block(photo.tags) if photo.tags else None)
    return block and exif.PREFIX + block.removeprefix(exif.PREFIX)
