"""What of a photo's metadata goes into a file of some format, and names for what does not."""

import struct
from dataclasses import replace

from greycard.errors import InputError
from greycard.files import exif
from greycard.files.photo import iptc, jpeg, thumbnail
from greycard.files.photo.contents import MM_PER_INCH, Photo, exif_block
from greycard.files.photo.jpeg_segments import LARGEST_BODY
from greycard.files.xmp import descriptions, pointers

_TEXT_TAGS = {b"Description": 270, b"Comment": 270, b"Title": 269, b"Author": 315, b"Copyright": 33432}
_TEXT_TAGS |= {b"Software": 305}
"""The EXIF tags that say what PNG's keywords say."""
_X_RESOLUTION = 282
_Y_RESOLUTION = 283
_UNIT = 296
_INCH = 2
_ROOM_IN_JPEG = {
    "exif-data": ("the EXIF", LARGEST_BODY),
    "xmp-data": ("the XMP", LARGEST_BODY - len(jpeg.XMP)),
    "iptc-data": ("the IPTC captions", LARGEST_BODY),
}


def _losing(photo: Photo, *names: str) -> Photo:
    return replace(photo, lost=(*photo.lost, *names))


def _true_of_the_pixels(photo: Photo, kind: str) -> Photo:
    """With new thumbnails, and no pointer to what stays behind."""
    metadata = dict(photo.metadata)
    gone: list[pointers.Kind] = ["signature", "thumbnail"]
    if kind != photo.format:
        gone += ["motion clip", "gain map", "depth map", "extension"]
    if xmp := metadata.get("xmp-data"):
        metadata["xmp-data"] = pointers.without(xmp, *gone)
    if block := metadata.get("exif-data"):
        block = jpeg.without_pointers(photo.original, photo.segments, block) if photo.format == "jpg" else block
        metadata["exif-data"] = thumbnail.refreshed(block, photo.pixels)
    if captions := metadata.get("iptc-data"):
        metadata["iptc-data"] = iptc.refreshed(iptc.as_segment(captions), photo.pixels)
    return replace(photo, metadata=metadata)


def _with_tags(photo: Photo, added: exif.Tags) -> Photo:
    """Nothing in the old EXIF moves. One that is too broken to be added to is written anew from its tags."""
    tags = photo.tags | added
    try:
        block = exif.PREFIX + exif.added_to_tiff((exif_block(photo) or b"").removeprefix(exif.PREFIX), added)
    except InputError:
        block = exif.block(tags)
    return replace(photo, tags=tags, metadata=photo.metadata | {"exif-data": block})


def _with_resolution(photo: Photo) -> Photo:
    """For formats that state it in their EXIF."""
    if not (block := exif_block(photo)) or exif.read(block, {_X_RESOLUTION}):
        return photo
    across, down = (
        exif.Value(exif.RATIONAL, 1, struct.pack("<II", min(round(per_mm * MM_PER_INCH * 100), 2**32 - 1), 100))
        for per_mm in photo.pixels_per_mm
    )
    return _with_tags(photo, {_X_RESOLUTION: across, _Y_RESOLUTION: down, _UNIT: exif.Value.short(_INCH)})


def _with_texts_as_tags(photo: Photo, kind: str) -> Photo:
    """Only PNG has room for any text, and JPEG for a comment."""
    tags, homeless = dict(photo.tags), []
    for keyword, text in photo.texts.items():
        if kind == "jpg" and keyword == b"Comment":
            continue
        tag = _TEXT_TAGS.get(keyword)
        if tag is not None and exif.find(tags, tag) in (b"", text):
            tags[tag] = exif.Value.text(text)
        else:
            homeless.append(f"the text {keyword.decode('latin-1')!r}")
    added = {tag: value for tag, value in tags.items() if value != photo.tags.get(tag)}
    return _losing(_with_tags(photo, added) if added else photo, *homeless)


def _with_captions_as_xmp(photo: Photo) -> Photo:
    """For formats with no room for IPTC. What the XMP says already prevails."""
    captions, xmp = iptc.captions(photo.metadata.get("iptc-data") or b""), photo.metadata.get("xmp-data")
    if not (fields := descriptions.from_iptc(captions)):
        return photo
    try:
        present = descriptions.from_xmp(xmp.rstrip(b"\0")) if xmp else {}
        if not (missing := {name: field for name, field in fields.items() if name not in present}):
            return photo
        packet = descriptions.added_to(xmp, missing) if xmp else descriptions.as_xmp(missing)
    except ValueError:
        return _losing(photo, "the IPTC captions")
    return replace(photo, metadata=photo.metadata | {"xmp-data": packet})


def _within_jpeg_segments(photo: Photo) -> Photo:
    blocks = photo.metadata | {"exif-data": exif_block(photo)}
    for field, (name, room) in _ROOM_IN_JPEG.items():
        if len(blocks.get(field) or b"") > room:
            tags = {} if field == "exif-data" else photo.tags
            photo = _losing(replace(photo, metadata=photo.metadata | {field: b""}, tags=tags), name)
    return photo


def carried(photo: Photo, kind: str) -> Photo:
    """The photo as this format can hold it, with the rest named in `lost`."""
    if kind == photo.format:
        return _true_of_the_pixels(photo, kind) if kind in ("tiff", "webp") else photo
    photo = _losing(_true_of_the_pixels(photo, kind), *photo.extras)
    if kind != "tiff" and (photo.tiff_tags or photo.spare is not None):
        from greycard.files.photo.tiff import only_in_tiff

        photo = _losing(photo, *only_in_tiff(photo))
    if kind != "png":
        photo = _with_texts_as_tags(photo, kind)
    if kind in ("jpg", "webp"):
        photo = _with_resolution(photo)
    if kind in ("webp", "heic"):
        photo = _with_captions_as_xmp(photo)
    across, down = photo.pixels_per_mm
    if kind == "heic" and abs(across - down) > across / 100:
        photo = _losing(photo, "the pixel aspect")
    return _within_jpeg_segments(photo) if kind == "jpg" else photo
