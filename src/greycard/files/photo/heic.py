"""Reading and writing HEIC. A corrected HEIC is the original with new pictures, so its maps and clips stay with it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyvips

from greycard.errors import InputError
from greycard.files import exif
from greycard.files.photo import dimensions, gain_map, thumbnail
from greycard.files.photo import heic_pictures as pictures
from greycard.files.photo.contents import Encoded, Photo, exif_block, fitted, upright
from greycard.files.photo.heic_items import AUXILIARY_OF, DESCRIBES, HIDDEN, MADE_OF, THUMBNAIL_OF, Container
from greycard.files.photo.heic_packer import pack
from greycard.files.photo.heic_parser import parse
from greycard.files.xmp import pointers
from greycard.types import Array

_SEQUENCE_BRANDS = (b"msf1", b"hevc", b"hevx")
_SEQUENCE_REFUSAL = "HEIC sequences and bursts are not supported; export the frames one to a file"
_PICTURE_KINDS = (b"hvc1", b"grid", b"iden", b"iovl", b"jpeg", b"av01")
_GAIN_MAP = "the HDR gain map"
_VIEWS = "the other views"
# Words in the names that makers give their auxiliary pictures.
_AUXILIARY = {b"gainmap": _GAIN_MAP, b"depth": "the depth map", b"auxid:2": "the depth map", b"matte": "the mattes"}
_UNSPECIFIED = 2
_SMALLEST_THUMBNAIL = 16


def _other_pictures(container: Container) -> list[int]:
    """The pictures that stand beside the main one, rather than serving it."""
    serving = {reference.source for reference in container.references if reference.kind in (THUMBNAIL_OF, AUXILIARY_OF)}
    serving |= {
        target for reference in container.references if reference.kind == MADE_OF for target in reference.targets
    }
    serving |= {container.primary, *container.sources(MADE_OF, container.primary)}
    return [number for number, item in container.items.items() if item.kind in _PICTURE_KINDS and number not in serving]


def _is_burst(container: Container) -> bool:
    """A stereo pair, or the same picture in another form, is not."""
    views = {number for group in container.groups if group.kind in (b"ster", b"altr") for number in group.members}
    return any(other not in views and not container.items[other].flags & HIDDEN for other in _other_pictures(container))


def _extras(container: Container) -> tuple[str, ...]:
    """Names for what only a HEIC can keep."""
    names = [_VIEWS] if _other_pictures(container) else []
    for item in container.items.values():
        if item.kind == b"tmap":
            names.append(_GAIN_MAP)
        elif (kind := pictures.auxiliary_kind(item).lower()) and not pictures.is_alpha(item):
            names.append(next((name for word, name in _AUXILIARY.items() if word in kind), "the maker's other maps"))
    if b"ftyp" in container.trailer:
        names.append("the motion clip")
    return tuple(dict.fromkeys(names))


def _decoded(data: bytes) -> Photo:
    """libheif turns the pixels upright, so the orientation is spent."""
    pixels, info = pictures.decode(data)
    names = {"exif": "exif-data", "xmp": "xmp-data", "icc_profile": "icc-profile-data", "nclx_profile": "nclx"}
    names |= {"bit_depth": "bit-depth", "chroma": "chroma"}
    metadata = {ours: info[theirs] for theirs, ours in names.items() if info.get(theirs)}
    return Photo(pixels, "heic", data, metadata, exif.read(metadata.get("exif-data", b"")))


def read_heic(data: bytes) -> Photo:
    if data[8:12] in _SEQUENCE_BRANDS:
        raise InputError(_SEQUENCE_REFUSAL)
    container = parse(data)
    if _is_burst(container):
        raise InputError(_SEQUENCE_REFUSAL)
    return replace(_decoded(data), extras=_extras(container), lost=tuple(container.left_out))


def heic_views(photo: Photo) -> dict[int, Photo]:
    """The file's other pictures of the scene, such as a spatial photo's stereo pair, by their item's number."""
    container = parse(photo.original)
    return {number: _view(container, number) for number in _other_pictures(container)}


def heic_gain_maps(photo: Photo) -> dict[int, gain_map.GainMap]:
    """By their item's number. A `tmap` item holds a version and the coding, and is made of a picture and its map."""
    container, maps = parse(photo.original), {}
    for number, item in container.items.items():
        parts = container.targets(MADE_OF, number)
        if item.kind == b"tmap" and len(parts) == 2 and parts[0] == container.primary:
            with suppress(InputError):
                maps[parts[1]] = gain_map.GainMap(_view(container, parts[1]), gain_map.coding_in_iso(item.data[1:]))
    return maps


def _view(container: Container, number: int) -> Photo:
    items = container.items | {number: replace(container.items[number], flags=0)}
    return _decoded(pack(replace(container, primary=number, items=items, groups=[], trailer=b"")))


def _coding(photo: Photo) -> dict[str, Any]:
    """The encoder's settings. A picture with a profile gets no code points that would contradict it."""
    profile = photo.metadata.get("icc-profile-data")
    coding = {"bit_depth": photo.metadata.get("bit-depth", 16), "chroma": photo.metadata.get("chroma", 420)}
    coded = photo.metadata.get("nclx", {})
    if coded or profile:
        coding |= {name: coded.get(name, _UNSPECIFIED) for name in ("color_primaries", "transfer_characteristics")}
    return coding | {"icc_profile": profile, "quality": photo.quality or pictures.QUALITY}


def _reduced(pixels: Array, longest: int) -> Array:
    scale = min(max(longest, _SMALLEST_THUMBNAIL) / max(pixels.shape[:2]), 1)
    image = pyvips.Image.new_from_array(pixels).resize(scale)
    return np.asarray(image.numpy()).reshape(image.height, image.width, -1)


def _replace_with_thumbnails(container: Container, number: int, photo: Photo) -> None:
    pixels = fitted(photo.pixels, "heic")
    coding = _coding(photo) | pictures.code_points(container.items[number])
    pictures.replace_picture(container, number, pixels, **coding)
    shown_as = (number, *container.sources(MADE_OF, number))
    for derived in container.sources(MADE_OF, number):
        pictures.restate_size(container.items[derived], photo.new_sides)
    for small in {source for picture in shown_as for source in container.sources(THUMBNAIL_OF, picture)} - {number}:
        if small in container.items:
            reduced = _reduced(pixels, pictures.longest_side(container.items[small]))
            pictures.replace_picture(container, small, reduced, **coding)
    for item in (container.items[source] for source in container.sources(DESCRIBES, number)):
        if item.kind == b"Exif":  # It starts with the number of bytes to skip.
            start = 4 + int.from_bytes(item.data[:4])
            stored = pictures.as_stored(container.items[number], pixels)
            block = dimensions.in_exif(item.data[start:], photo.new_sides)
            item.data = item.data[:start] + thumbnail.refreshed(block, stored)


def _rewritten(photo: Photo) -> Encoded:
    """A view that has no replacement goes, because its colours would no longer match."""
    container = parse(photo.original)
    dropped = list(container.left_out)
    if uncorrected := set(_other_pictures(container)) - set(photo.views):
        container.remove(uncorrected)
        dropped.append(_VIEWS)
    for number, picture in (photo.views | {container.primary: photo}).items():
        if number in container.items:
            _replace_with_thumbnails(container, number, picture)
    for item in container.items.values():
        if item.kind == b"mime" and b"rdf+xml" in item.names:
            item.data = dimensions.in_xmp(pointers.without(item.data, "signature", "thumbnail"), photo.new_sides)
    return Encoded(pack(container), tuple(dict.fromkeys(dropped)))


def encode_heic(photo: Photo) -> Encoded:
    if photo.format == "heic":
        return _rewritten(photo)
    pixels = fitted(upright(photo.pixels, photo.orientation), "heic")
    data = pictures.encode(pixels, exif=exif_block(photo), xmp=photo.metadata.get("xmp-data"), **_coding(photo))
    if pixels.shape[2] in (2, 4):  # pillow-heif tiles no picture that has alpha, so the colours are coded again alone.
        container = parse(data)
        pictures.replace_picture(container, container.primary, pixels, **_coding(photo))
        data = pack(container)
    return Encoded(data)
