"""Removing the XMP properties that point to something which a file no longer holds."""

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

from greycard.files.xmp.parsing import Node, edited, parse

Kind: TypeAlias = Literal["motion clip", "gain map", "depth map", "signature", "thumbnail", "extension"]

_MOST_NODES = 200_000
"""Each takes about a kilobyte when it is parsed."""
_GOOGLE = "http://ns.google.com/photos/"
_DIRECTORY = _GOOGLE + "1.0/container/Directory"
_SEMANTIC = _GOOGLE + "1.0/container/item/Semantic"
_PROPERTIES: dict[Kind, str] = {
    "motion clip": _GOOGLE + "1.0/camera/(MotionPhoto|MicroVideo)",
    "gain map": "http://ns.adobe.com/hdr-gain-map/|http://ns.apple.com/HDRGainMap/",
    "depth map": _GOOGLE + "(1.0/depthmap|dd/1.0)/|http://ns.apple.com/depthData/",
    "signature": "http://purl.org/dc/terms/provenance",
    "thumbnail": "http://ns.adobe.com/xap/1.0/Thumbnails",
    "extension": "http://ns.adobe.com/xmp/note/HasExtendedXMP",
}
"""Patterns for the start of a property's namespace and name."""
_SEMANTICS: dict[str, Kind] = {
    "MotionPhoto": "motion clip",
    "GainMap": "gain map",
    "Depth": "depth map",
    "Confidence": "depth map",
}
"""What the items in Google's directory of appended files are."""


def _kind_of(item: Node) -> Kind | None:
    return _SEMANTICS.get(next((node.text.strip() for node in item.walk() if node.name == _SEMANTIC), ""))


def _pointers(root: Node, kinds: tuple[Kind, ...]) -> Iterator[Node]:
    for node in root.walk():
        if any(re.match(_PROPERTIES[kind], node.name) for kind in kinds):
            yield node
        elif node.name == _DIRECTORY:
            items = [item for sequence in node.children for item in sequence.children if item.local == "li"]
            gone = [item for item in items if _kind_of(item) in kinds]
            only_the_picture_is_left = gone and len(items) - len(gone) <= 1
            yield from [node] if only_the_picture_is_left else gone


def _unused_namespaces(root: Node) -> Iterator[Node]:
    """Some readers take a namespace's mere name as the sign of a gain map or a clip."""
    used = {node.prefix for node in root.walk()}
    return (node for node in root.walk() if node.prefix == "xmlns" and node.local not in used)


def without(xmp: bytes, *kinds: Kind) -> bytes:
    """The packet without its pointers to these things. One that has none, is vast or is not XML comes back as it is."""
    if xmp.count(b"<") + xmp.count(b"=") > _MOST_NODES:
        return xmp
    try:
        kept = edited(xmp, ((node.whole, b"") for node in _pointers(parse(xmp), kinds)))
        return xmp if kept == xmp else edited(kept, ((node.whole, b"") for node in _unused_namespaces(parse(kept))))
    except ValueError:
        return xmp


def with_lengths(xmp: bytes, new_lengths: dict[int, int]) -> bytes:
    """The packet with new lengths, by old length, in its directory of appended files."""
    return re.sub(
        rb"""(Item:Length(?:=["']|>))(\d{1,12})\b""",
        lambda found: found[1] + b"%d" % new_lengths.get(int(found[2]), int(found[2])),
        xmp,
    )
