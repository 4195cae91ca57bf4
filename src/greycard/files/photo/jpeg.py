"""New pixels inside an old JPEG's metadata, byte for byte: maker notes, gain maps and motion clips survive."""

import re
from collections.abc import Iterable

import numpy as np

from greycard.files import exif
from greycard.files.photo import appended, dimensions, iptc, maker_note, mpf, thumbnail
from greycard.files.photo.contents import SIGNATURE, Encoded, Photo
from greycard.files.photo.jpeg_segments import (
    APP0,
    APP1,
    APP2,
    APP11,
    APP13,
    COMMENT,
    LARGEST_BODY,
    START,
    Segment,
    frame,
    segments,
)
from greycard.files.xmp import pointers
from greycard.types import Array

XMP = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_GAIN_MAP = re.compile(rb"hdr-gain-map|HDRGainMap|hdrgainmap|iso:ts:21496")
_DEPTH_MAP = re.compile(rb"photos/1\.0/depthmap|photos/dd/1\.0|apple\.com/depthData|Semantic=.Depth|DepthMap_Data")
_OTHER_MAP = re.compile(rb"apple\.com/(pixeldatainfo|portraitEffectsMatte|semanticSegmentationMatte)")
_CLIP = re.compile(rb"ftyp(mp4|iso|qt  |avc1)|MotionPhoto_Data")
_JFIF_FIELDS = 12
"""The bytes before the size of JFIF's own thumbnail."""
_MOST_COLOUR_IN_A_MAP = 2
_STANDARD = (APP0, APP1, APP2, APP13, COMMENT)
_MOST_PADDING = 64
"""Appended bytes that are neither zeros nor fill, and yet too few to be worth naming."""
_EXIF_ORIGIN = 4 + len(exif.PREFIX)
"""The TIFF header lies this far into its segment."""


def _metadata(parts: Iterable[Segment]) -> bytes:
    return b"".join(part.body for part in parts if part.is_metadata)


def comment(parts: list[Segment]) -> bytes:
    return b"\n".join(part.body.rstrip(b"\0") for part in parts if part.marker == COMMENT)


def with_comment(jpeg: bytes, text: bytes) -> bytes:
    at = next(part.start for part in segments(jpeg) if not part.is_metadata)
    pieces = (text[start : start + LARGEST_BODY] for start in range(0, len(text), LARGEST_BODY))
    return jpeg[:at] + b"".join(Segment(COMMENT, at, piece).packed() for piece in pieces) + jpeg[at:]


def _is_exif(part: Segment) -> bool:
    return part.marker == APP1 and part.body.startswith(exif.PREFIX)


def with_exif(fresh: bytes, block: bytes) -> bytes:
    """A picture from libvips, with this block in place of the EXIF that libvips wrote."""
    return START + b"".join(
        (part._replace(body=block) if _is_exif(part) else part).packed() for part in segments(fresh)
    )


def _repointed(part: Segment, new_start: int, moves: list[maker_note.Move]) -> Segment:
    starts = part.start + _EXIF_ORIGIN, new_start + _EXIF_ORIGIN
    return part._replace(body=exif.PREFIX + maker_note.repointed(part.body.removeprefix(exif.PREFIX), *starts, moves))


def without_pointers(jpeg: bytes, parts: list[Segment], block: bytes) -> bytes:
    """The file's EXIF block, for a format that will not hold the pictures appended to the file."""
    moves = [maker_note.Move(range(one.start, one.end), range(0)) for one in appended.pictures(jpeg, parts)]
    part = next(filter(_is_exif, parts), None)
    return _repointed(part._replace(body=block), 0, moves).body if part else block


def _may_be_view(picture: list[Segment], first: list[Segment], first_names_maps: bool) -> bool:
    """For a picture of no stated type. A map says what it is, or has one channel, or is announced and smaller."""
    header, described = frame(picture).body, _metadata(picture)
    if header[5] != 3 or any(sign.search(described) for sign in (_GAIN_MAP, _DEPTH_MAP, _OTHER_MAP)):
        return False
    return header[1:5] == frame(first).body[1:5] or not first_names_maps


def views(jpeg: bytes, parts: list[Segment]) -> list[mpf.ListedImage]:
    """The further pictures that show the scene, unlike gain and depth maps."""
    described = _metadata(parts)
    names_maps = bool(_GAIN_MAP.search(described) or _DEPTH_MAP.search(described))
    untyped = (0, 0x030000, appended.UNLISTED)
    return [
        picture
        for picture in appended.pictures(jpeg, parts)
        if picture.is_view
        or (picture.code in untyped and _may_be_view(list(segments(jpeg, picture.start)), parts, names_maps))
    ]


def gain_maps(jpeg: bytes, parts: list[Segment]) -> list[mpf.ListedImage]:
    further = appended.pictures(jpeg, parts)
    return [picture for picture in further if _GAIN_MAP.search(_metadata(segments(jpeg, picture.start)))]


def is_colourless(pixels: Array) -> bool:
    """True for a map that is stored in three channels."""
    return bool(np.ptp(pixels[::4, ::4].transpose(2, 0, 1).copy(), axis=0).max() <= _MOST_COLOUR_IN_A_MAP)


def _is_signature(part: Segment) -> bool:
    """JUMBF boxes. JPEG XT's residual layers travel in the same way, and are as untrue of new pixels."""
    return part.marker == APP11 and part.body.startswith(b"JP")


def is_signed(parts: list[Segment]) -> bool:
    return any(_is_signature(part) and b"c2pa" in part.body for part in parts)


def extras(jpeg: bytes, parts: list[Segment]) -> tuple[str, ...]:
    """Names of what only a JPEG can keep."""
    further, shown = appended.pictures(jpeg, parts), views(jpeg, parts)
    trailer = jpeg[parts[-1].start + 2 :]
    described = _metadata(parts) + b"".join(_metadata(segments(jpeg, one.start)) for one in further)
    found = {
        "the HDR gain map": trailer and _GAIN_MAP.search(described),
        "the depth map": _DEPTH_MAP.search(described) or b"DepthMap_Data" in trailer,
        "the motion clip": _CLIP.search(trailer),
        "the further views": any(view.code >> 16 != 1 and view.code != appended.UNLISTED for view in shown),
    }
    other_data = b"".join(jpeg[gap.start : gap.stop].strip(b"\0\xff") for gap in appended.gaps(jpeg, parts, further))
    if not any(found.values()):
        found["the further pictures"] = len(further) > len(shown)
        found["the data appended to the picture"] = len(other_data) > _MOST_PADDING
    found["the appended preview"] = any(view.code == appended.UNLISTED for view in shown)
    found["the extended XMP"] = any(part.body.startswith(_EXTENDED_XMP) for part in parts)
    found["the maker's own segment"] = any(
        part.marker == APP1 and not part.body.startswith((b"Exif", b"http")) for part in parts
    )
    found["the JPEG's own segments"] = any(
        part.is_metadata and part.marker not in _STANDARD and not _is_signature(part) for part in parts
    )
    return tuple(name for name, present in found.items() if present)


def _refreshed_body(part: Segment, photo: Photo, new_lengths: dict[int, int]) -> bytes:
    body = part.body
    if part.marker == APP0 and body.startswith(b"JFIF\0"):
        return body[:_JFIF_FIELDS] + b"\0\0"
    if _is_exif(part):
        return thumbnail.refreshed(dimensions.in_exif(body, photo.new_sides), photo.pixels)
    if part.marker == APP1 and body.startswith(XMP):
        packet = pointers.without(body.removeprefix(XMP), "signature", "thumbnail")
        return XMP + pointers.with_lengths(dimensions.in_xmp(packet, photo.new_sides), new_lengths)
    if part.marker == APP13:
        return iptc.refreshed(body, photo.pixels)
    return body


def _refreshed(parts: list[Segment], photo: Photo, new_lengths: dict[int, int]) -> list[Segment]:
    """The metadata that is true of the new pixels, with new thumbnails."""
    kept = []
    for part in parts:
        is_old_thumbnail = part.marker == APP0 and part.body.startswith(b"JFXX\0")
        if part.is_metadata and not _is_signature(part) and not is_old_thumbnail:
            body = _refreshed_body(part, photo, new_lengths)
            kept.append(part._replace(body=body) if len(body) <= LARGEST_BODY else part)
    return kept


def with_pixels_of(photo: Photo, fresh: bytes, new_views: dict[int, bytes]) -> Encoded:
    """The photo's file with the tables and scans of `fresh`, and with `new_views` for the pictures at those offsets.

    Whatever else is appended keeps its order. Motion clips are found by counting back from the end of the file.
    """
    original, parts = photo.original, photo.segments
    further = appended.pictures(original, parts)
    has_index = any(one.code != appended.UNLISTED for one in further)
    lengths = {one.end - one.start: len(new_views[one.start]) for one in further if one.start in new_views}
    metadata = [part for part in _refreshed(parts, photo, lengths) if has_index or not mpf.is_index(part)]
    coded = fresh[next(part.start for part in segments(fresh) if not part.is_metadata) :]
    first_size = len(START) + sum(len(part.packed()) for part in metadata) + len(coded)

    trailer, moves, done = bytearray(), [], parts[-1].start + 2
    for one in further:
        picture = original[one.start : one.end]
        trailer += original[done : one.start]
        start = first_size + len(trailer)
        trailer += picture[:1] + new_views.get(one.start, picture)[1:]
        moves.append(maker_note.Move(range(one.start, one.end), range(start, first_size + len(trailer))))
        done = one.end
    trailer += original[done:]

    head, places = bytearray(START), {old.start: (new.start, len(new)) for old, new in moves}
    for part in metadata:
        if mpf.is_index(part):
            head += mpf.moved(part, len(head), first_size, places).packed()
        else:
            head += (_repointed(part, len(head), moves) if _is_exif(part) else part).packed()
    boxes = SIGNATURE if is_signed(parts) else "the JPEG extension boxes"
    return Encoded(b"".join([head, coded, trailer]), (boxes,) if any(map(_is_signature, parts)) else ())


def halves_chroma_both_ways(parts: list[Segment]) -> bool:
    """True for 4:2:0."""
    sampling_of_each_channel = frame(parts).body[7::3]
    return sampling_of_each_channel[:2] == b"\x22\x11"
