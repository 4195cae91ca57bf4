"""Decoding and encoding the pictures in a HEIC, through pillow-heif, and putting a new one in an old one's place."""

import io
import math
import struct
from dataclasses import replace
from typing import Any

import numpy as np

from greycard.core.image import check_size
from greycard.errors import InputError, OutputError, require
from greycard.files.isobmff import Box
from greycard.files.photo.heic_fields import damaged
from greycard.files.photo.heic_items import AUXILIARY_OF, MADE_OF, PREMULTIPLIED_BY, Container, Item, ItemReference
from greycard.files.photo.heic_parser import parse
from greycard.types import Array

QUALITY = 70
_TILE_SIDE = 512
"""Pixels. Phones decode small tiles in hardware."""
_MOST_TILES = 256
"""A larger picture gets larger tiles, since libheif reads only 1000 items."""
_ALPHA = (b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha")
_TURN = b"irot"
_MIRROR = b"imir"
_CROP = b"clap"
# The properties that tell how the pixels were coded, which new pixels bring with them.
_CODING = (b"hvcC", b"av1C", b"avcC", b"jpgC", b"lhvC", b"lsel", b"oinf", b"tols", b"ispe", b"pixi", b"colr", _CROP)
_CODE_POINTS = ("color_primaries", "transfer_characteristics", "matrix_coefficients", "full_range_flag")
_LIBHEIF_ERRORS = (ValueError, IndexError, EOFError, SyntaxError, RuntimeError, OSError)


def decode(file: bytes) -> tuple[Array, dict[str, Any]]:
    """The main picture, upright and with straight alpha, and what pillow-heif says about it."""
    require("heif", "pillow_heif")
    import pillow_heif

    try:
        heif = pillow_heif.open_heif(io.BytesIO(file), convert_hdr_to_8bit=False)
        check_size(*heif.size)
        decoded = np.asarray(heif)
        width, height = heif.size
        pixels = np.array(decoded[:, :width]).reshape(height, width, -1)
    except InputError:
        raise
    except _LIBHEIF_ERRORS as error:
        cause = str(error).strip()
        if cause.startswith("Unsupported"):
            raise InputError(f"this kind of HEIC is not supported ({cause})") from None
        raise damaged(cause) from None
    if heif.premultiplied_alpha:
        opaque = np.iinfo(pixels.dtype).max
        straight = pixels[..., :-1] * (np.float32(opaque) / np.maximum(pixels[..., -1:], 1))
        pixels[..., :-1] = straight.round().clip(0, opaque)
    pillow_heif.set_orientation(heif.info)
    return pixels, heif.info


def _tile_side(height: int, width: int) -> int:
    count = math.ceil(height / _TILE_SIDE) * math.ceil(width / _TILE_SIDE)
    return _TILE_SIDE if count <= _MOST_TILES else 2 * _TILE_SIDE


def encode(pixels: Array, *, bit_depth: int, quality: int, **details: Any) -> bytes:
    """A HEIC file. `details` are pillow-heif's; `bit_depth` is the original's, and matters for 16-bit pixels."""
    require("heif", "pillow_heif")
    import pillow_heif

    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1] + (";16" if pixels.dtype == np.uint16 else "")
    pillow_heif.set_orientation(details)
    pillow_heif.options.SAVE_HDR_TO_12_BIT = bit_depth > 10
    details["tile_size"] = _tile_side(*pixels.shape[:2])
    buffer = io.BytesIO()
    try:
        pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), buffer, quality=quality, **details)
    except _LIBHEIF_ERRORS as error:
        raise OutputError(f"cannot encode heic: {str(error).strip()}") from None
    return buffer.getvalue()


def code_points(item: Item) -> dict[str, int]:
    """The item's H.273 colour tags, by pillow-heif's names; empty when it has none."""
    for box, _ in item.properties:
        if box.kind == b"colr" and box.data.startswith(b"nclx") and len(box.data) >= 11:
            *codes, flags = box.numbers("HHHB", 4)
            return dict(zip(_CODE_POINTS, (*codes, flags >> 7), strict=True))
    return {}


def auxiliary_kind(item: Item) -> bytes:
    """The name that says what an auxiliary picture is; empty for other items."""
    return item.body_of(b"auxC")[4:].partition(b"\0")[0]


def is_alpha(item: Item) -> bool:
    return auxiliary_kind(item) in _ALPHA


def longest_side(item: Item) -> int:
    if len(crop := item.body_of(_CROP)) >= 16:
        width, width_divisor, height, height_divisor = struct.unpack_from(">4I", crop)
        return int(max(width // max(width_divisor, 1), height // max(height_divisor, 1)))
    size = item.body_of(b"ispe")
    return max(int.from_bytes(size[4:8]), int.from_bytes(size[8:12]))


def restate_size(item: Item, new_sides: dict[int, int]) -> None:
    """For an item that is derived from a picture which has been shrunk."""
    for index, each in enumerate(item.properties):
        if each.box.kind == b"ispe" and len(each.box.data) == 12:
            version, *sides = struct.unpack(">3I", each.box.data)
            body = struct.pack(">3I", version, *(new_sides.get(side, side) for side in sides))
            item.properties[index] = each._replace(box=Box(b"ispe", body))


def as_stored(item: Item, upright: Array) -> Array:
    """Undo the item's turns and mirrorings. Maps and mattes are stored the same way round as their picture."""
    pixels = upright
    for box, _ in reversed(item.properties):
        if box.kind == _TURN:
            pixels = np.rot90(pixels, -(int.from_bytes(box.data[:1]) & 3))
        elif box.kind == _MIRROR:
            pixels = np.flip(pixels, int.from_bytes(box.data[:1]) & 1)
    return pixels


def _graft(container: Container, number: int, fresh: Container) -> None:
    """Make item `number` the main picture of `fresh`, and add the other items that this picture needs."""
    old, new = container.items[number], fresh.items[fresh.primary]
    kept = [each for each in old.properties if each.box.kind not in _CODING]
    turns = [each for each in kept if each.box.kind in (_TURN, _MIRROR)]
    # What describes a picture comes before what transforms it, and a crop before a turn.
    properties = sorted(new.properties + kept, key=lambda each: (each in turns, each.box.kind == _CROP))
    first_unused = container.unused_number()
    numbers = {old_number: first_unused + index for index, old_number in enumerate(fresh.items)} | {
        fresh.primary: number
    }
    for old_number, item in fresh.items.items():
        container.items[numbers[old_number]] = replace(
            item, properties=item.properties + (turns if is_alpha(item) else [])
        )
    container.items[number] = replace(new, flags=old.flags, names=old.names, properties=properties)
    for kind, source, targets in fresh.references:
        container.references.append(ItemReference(kind, numbers[source], tuple(numbers[target] for target in targets)))


def replace_picture(container: Container, number: int, upright: Array, **details: Any) -> None:
    """Give an item new pixels. It keeps its number, its orientation and its alpha, so what refers to it stays true."""
    if any(is_alpha(container.items[source]) for source in container.sources(AUXILIARY_OF, number)):
        upright = upright[..., : 3 if upright.shape[2] > 2 else 1]
    fresh = parse(encode(as_stored(container.items[number], upright), **details))
    tiles = set(container.targets(MADE_OF, number))
    outdated = ((MADE_OF, number), (PREMULTIPLIED_BY, number))
    container.references = [reference for reference in container.references if reference[:2] not in outdated]
    container.remove({tile for tile in tiles - {number} if not container.sources(MADE_OF, tile)})
    _graft(container, number, fresh)
