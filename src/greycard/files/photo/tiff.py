"""Reading and writing TIFF, with the tags that other programs have put there."""

import io
import struct
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import tifffile

from greycard.errors import OutputError
from greycard.files import exif
from greycard.files.photo import iptc, maker_note, tiff_pixels
from greycard.files.photo.contents import MM_PER_INCH, SIGNATURE, Encoded, Photo, fitted

_BLOCKS = {"xmp-data": 700, "icc-profile-data": 34675}
_X_RESOLUTION = 282
_Y_RESOLUTION = 283
_UNIT = 296
_RESOLUTION = {_X_RESOLUTION, _Y_RESOLUTION, _UNIT}
_MM_PER_UNIT = {b"\3": 10.0}
_FINEST = 1e6
"""The most pixels to a unit that every writer takes."""
_OF_THE_CODING = {
    *(254, 255, 256, 257, 258, 259, 262, 263, 264, 265, 266, 273, 277, 278, 279, 280, 281, 284, 288, 289, 290, 291),
    *(292, 293, 317, 320, 322, 323, 324, 325, 330, 338, 339, 340, 341, 346, 347, 400, 529, 530, 531, 532),
    *(*range(512, 522), 32995, 32996, 32997, 32998, 50674),
}
"""Tags that describe how the old pixels were stored, or point into the old file."""
_UNTRUE = {37724: "the editor's layers", 50784: "the editor's layers", 52545: SIGNATURE}
_READ_ELSEWHERE = {*exif.DESCRIPTIVE, *_BLOCKS.values(), exif.IPTC, iptc.PHOTOSHOP}
_FOREIGN = frozenset(exif.ALL) - _OF_THE_CODING - _UNTRUE.keys() - _READ_ELSEWHERE
_POINTER_TYPES = (13, 18)
_COMPRESSION = 259
_BARE = (b"", b"\1")
"""The values of the compression tag for none. A TIFF that came so stays so."""
_HEIGHT = 257
_STRIP_STARTS = 273
_ROWS_IN_A_STRIP = 278
_STRIP_SIZES = 279
_GEO_KEYS = 34735
_STRIP_BYTES = 2**18


def _pixels_per_mm(tags: exif.Tags) -> tuple[float, float]:
    def along(tag: int) -> float:
        value = tags.get(tag)
        above, below = (
            struct.unpack("<II", value.data) if isinstance(value, exif.Value) and len(value.data) == 8 else (0, 0)
        )
        per_unit = min(above / below, _FINEST) if above and below else 72
        return float(per_unit / _MM_PER_UNIT.get(exif.find(tags, _UNIT), MM_PER_INCH))

    return along(_X_RESOLUTION), along(_Y_RESOLUTION)


def read_tiff(data: bytes) -> Photo:
    decoded, tags = tiff_pixels.decode(data), exif.read(data)
    blocks = exif.read(data, _BLOCKS.values())
    metadata = {name: block.data for name, tag in _BLOCKS.items() if isinstance(block := blocks.get(tag), exif.Value)}
    if exif.maker_note_entry(data):
        metadata["exif-data"] = exif.PREFIX + maker_note.with_note_of(data, tags, exif.as_tiff)
    foreign = exif.read(data, _FOREIGN)
    lost = [_UNTRUE[tag] for tag in exif.read(data, _UNTRUE)]
    lost += ["the TIFF's overviews and masks"] if decoded.has_smaller_pages else []
    pointers = {tag for tag, value in foreign.items() if isinstance(value, dict) or value.kind in _POINTER_TYPES}
    lost += [f"TIFF tag {tag}" for tag in sorted(pointers)]
    return Photo(
        decoded.pixels,
        "tiff",
        data,
        metadata | {"iptc-data": iptc.from_tiff(data)},
        tags,
        exif.orientation(tags),
        _pixels_per_mm(foreign),
        spare=decoded.spare,
        premultiplied=decoded.premultiplied,
        level_scale=decoded.level_scale,
        tiff_tags={tag: value for tag, value in foreign.items() if tag not in pointers},
        lost=tuple(lost),
    )


def only_in_tiff(photo: Photo) -> tuple[str, ...]:
    """Names of what no other format has room for."""
    names = [] if photo.spare is None else ["the spare channels"]
    if photo.tiff_tags.keys() - _RESOLUTION:
        names.append("the GeoTIFF tags" if _GEO_KEYS in photo.tiff_tags else "the TIFF's own tags")
    return tuple(names)


def _tags(photo: Photo) -> exif.Tags:
    tags = photo.tiff_tags | photo.tags | iptc.as_tiff_tags(photo.metadata.get("iptc-data", b""))
    for name, tag in _BLOCKS.items():
        if block := photo.metadata.get(name):
            tags[tag] = exif.Value(1 if name == "xmp-data" else 7, len(block), block)
    return tags | {exif.ORIENTATION: exif.Value.short(photo.orientation)}


def _with_tags(photo: Photo, tags: exif.Tags, room: int) -> bytes:
    """The pixels start after `room` bytes, and all the tags follow them."""
    pixels = fitted(photo.pixels, "tiff")
    extra = []
    if pixels.shape[2] in (2, 4):
        pixels = tiff_pixels.scaled_by_alpha(pixels, 1) if photo.premultiplied else pixels
        extra.append("assocalpha" if photo.premultiplied else "unassalpha")
    if photo.spare is not None:
        pixels = np.dstack([pixels, photo.spare])
        extra += ["unspecified"] * photo.spare.shape[2]
    across, down = (
        Fraction(np.clip(per_mm * MM_PER_INCH, 1e-3, _FINEST)).limit_denominator(1000) for per_mm in photo.pixels_per_mm
    )
    buffer = io.BytesIO()
    is_packed = (
        photo.format != "tiff" or exif.find(exif.read(photo.original, [_COMPRESSION]), _COMPRESSION) not in _BARE
    )
    coded, rows = pixels if is_packed else pixels[:1], max(_STRIP_BYTES // pixels[0].nbytes, 1)
    tifffile.imwrite(
        buffer,
        coded[..., 0] if pixels.shape[2] == 1 else coded,
        photometric="minisblack" if photo.is_grey else "rgb",
        planarconfig=None if pixels.shape[2] == 1 else "contig",
        extrasamples=extra or None,
        byteorder="<",
        bigtiff=False,
        compression="zlib" if is_packed else None,
        compressionargs={"level": 1} if is_packed else None,
        predictor=is_packed and pixels.dtype.kind == "u" and pixels.itemsize <= 4,
        rowsperstrip=rows,
        resolution=(across.as_integer_ratio(), down.as_integer_ratio()),
        metadata=None,
        software=False,
        align=room,
    )
    tags = exif.read(bare := buffer.getvalue(), exif.ALL) | tags
    if is_packed:
        return exif.as_tiff(tags, room, memoryview(bare)[room:])
    # tifffile has described one row. It would copy the whole picture three times, which takes most of a correction.
    body = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data.cast("B")
    starts = np.arange(0, len(body), rows * pixels[0].nbytes)
    strips: dict[int, Any] = {_HEIGHT: [len(pixels)], _ROWS_IN_A_STRIP: [rows], _STRIP_STARTS: room + starts}
    strips[_STRIP_SIZES] = np.diff(starts, append=len(body))
    return exif.as_tiff(tags | {tag: exif.Value.longs(*numbers) for tag, numbers in strips.items()}, room, body)


def encode_tiff(photo: Photo) -> Encoded:
    old_exif = photo.metadata.get("exif-data", b"").removeprefix(exif.PREFIX)
    try:
        return Encoded(maker_note.with_note_of(old_exif, _tags(photo), partial(_with_tags, photo)))
    except (struct.error, ValueError) as error:
        raise OutputError(f"cannot encode tiff, which holds at most 4 GB: {error}") from None
