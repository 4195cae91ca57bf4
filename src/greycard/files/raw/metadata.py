"""The metadata that a developed picture takes from its raw and the raw's sidecar."""

import os
import re
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from greycard.files import exif
from greycard.files import exif_fields as fields
from greycard.files.formats import read_file
from greycard.files.photo import iptc
from greycard.files.raw import camera_tags
from greycard.files.xmp import descriptions

_XMP = 700
_PACKET_START = b"<x:xmpmeta"
_PACKET_END = b"</x:xmpmeta>"
_PHOTOSHOP_SEGMENT = re.compile(rb"\xff\xed(..)(?=Photoshop 3\.0\0)", re.DOTALL)
_SEARCHED = 2**20
_SIDECAR_SUFFIXES = ["." + "".join(letters) for letters in product("xX", "mM", "pP")]
_TEXT_TAGS = {"dc:description": fields.CAPTION, "dc:creator": fields.ARTIST, "dc:rights": fields.COPYRIGHT}
_DATE_AND_TIME = re.compile(r"(\d{4})[-:](\d\d)[-:](\d\d)[T ](\d\d):(\d\d)(?::(\d\d))?")


class Metadata(NamedTuple):
    """`blocks` has libvips's field names. `unread` names each sidecar that could not be read."""

    tags: exif.Tags
    blocks: dict[str, bytes]
    unread: tuple[str, ...]


def _cases(text: str) -> list[str]:
    return list(dict.fromkeys([text, text.lower(), text.upper()]))


def sidecars_of(path: Path) -> list[Path]:
    """Adobe's NAME.xmp, then darktable's NAME.EXT.xmp, where they exist."""
    found: list[Path] = []
    for middles in ([""], _cases(path.suffix)):
        names = ("".join(parts) for parts in product(_cases(path.stem), middles, _SIDECAR_SUFFIXES))
        # Path.exists would raise for a name that the suffix makes too long.
        found += islice(filter(os.path.exists, (path.parent / name for name in names)), 1)
    return found


def _embedded_xmp(data: bytes) -> bytes:
    """A TIFF has a tag for it. The others keep a packet in a box, a preview or a trailer."""
    if tagged := exif.find(exif.read(data, {_XMP}), _XMP):
        return tagged
    start = data.find(_PACKET_START)
    end = data.find(_PACKET_END, start) if start >= 0 else -1
    return data[start : end + len(_PACKET_END)] if end >= 0 else b""


def _described_in(packet: bytes) -> descriptions.Fields:
    try:
        return descriptions.from_xmp(packet)
    except ValueError:
        return {}


def _embedded_iptc(data: bytes) -> bytes:
    """The datasets from a TIFF's tags, or else from the preview near the start of the file."""
    segment = iptc.from_tiff(data)
    if not segment and (found := _PHOTOSHOP_SEGMENT.search(data, 0, _SEARCHED)):
        segment = data[found.end() : found.start(1) + int.from_bytes(found[1])]
    datasets = iptc.as_tiff_tags(segment).get(exif.IPTC)
    return datasets.data if isinstance(datasets, exif.Value) else b""


def _in_step(tags: exif.Tags, described: descriptions.Fields) -> exif.Tags:
    """`tags`, saying what the XMP says wherever EXIF has a place for it: many programs read only one of the two."""
    texts = {name: descriptions.texts_of(field) for name, field in described.items()}
    tags = dict(tags)
    for name, tag in _TEXT_TAGS.items():
        if texts.get(name):
            tags[tag] = exif.Value.text(("; ".join(texts[name]) if name == "dc:creator" else texts[name][0]).encode())
    if "xmp:Rating" in texts:
        tags.pop(fields.RATING_PERCENT, None)
        if tags.pop(fields.RATING, None) and re.fullmatch("[0-5]", stars := "".join(texts["xmp:Rating"])):
            tags[fields.RATING] = exif.Value.short(int(stars))
    return tags


def _redated(tags: exif.Tags, described: descriptions.Fields) -> exif.Tags:
    """A sidecar holds the corrected time when the camera's clock was wrong."""
    field = described.get("exif:DateTimeOriginal")
    inner = tags.get(exif.EXIF, {})
    if field is None or not isinstance(inner, dict) or not (found := _DATE_AND_TIME.match(field.text)):
        return tags
    taken = "{}:{}:{} {}:{}:{}".format(*found.groups("00"))
    return tags | {exif.EXIF: inner | {fields.TAKEN: exif.Value.text(taken.encode())}}


def of_raw(data: bytes, path: Path, records: exif.Tags | None = None) -> Metadata:
    """Where they differ, a sidecar prevails over the raw's XMP, and that over its IPTC and EXIF."""
    datasets = _embedded_iptc(data)
    unread = []
    described = descriptions.from_iptc(datasets) | _described_in(_embedded_xmp(data))
    tags = camera_tags.completed(data, records)
    for sidecar in sidecars_of(path):
        try:
            in_sidecar = descriptions.from_xmp(read_file(sidecar))
        except ValueError:
            unread.append(f"whatever the unreadable sidecar {sidecar.name} holds")
        else:
            described |= in_sidecar
            tags = _redated(tags, in_sidecar)
    blocks = {"xmp-data": descriptions.as_xmp(described)} if described else {}
    if datasets:
        datasets = descriptions.updated_iptc(datasets, described)
        blocks["iptc-data"] = iptc.from_tiff(exif.block({exif.IPTC: exif.Value(fields.BYTES, len(datasets), datasets)}))
    return Metadata(exif.for_developed(_in_step(tags, described)), blocks, tuple(unread))
