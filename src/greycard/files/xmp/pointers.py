"""Removing the XMP properties that point to something which a file no longer holds."""

import re
from typing import Literal, TypeAlias
from xml.dom import minidom
from xml.parsers.expat import ExpatError

Kind: TypeAlias = Literal["motion clip", "gain map", "depth map", "signature", "thumbnail", "extension"]

_MOST_NODES = 200_000
"""Each takes about a kilobyte when it is parsed."""
_GOOGLE = "http://ns.google.com/photos/"
_CONTAINER = _GOOGLE + "1.0/container/"
_ITEM = _GOOGLE + "1.0/container/item/"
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


def _semantic(item: minidom.Element) -> str:
    """XMP gives a field as an attribute or as an element."""
    for element in [item, *item.getElementsByTagName("*")]:
        if value := element.getAttributeNS(_ITEM, "Semantic"):
            return value
        if (element.namespaceURI, element.localName) == (_ITEM, "Semantic"):
            return "".join(node.nodeValue or "" for node in element.childNodes).strip()
    return ""


def _remove(element: minidom.Element) -> None:
    if element.parentNode is not None:
        element.parentNode.removeChild(element)


def _remove_items(document: minidom.Document, kinds: tuple[Kind, ...]) -> None:
    for directory in document.getElementsByTagNameNS(_CONTAINER, "Directory"):
        items = directory.getElementsByTagNameNS("*", "li")
        gone = [item for item in items if _SEMANTICS.get(_semantic(item)) in kinds]
        only_the_picture_is_left = gone and len(items) - len(gone) <= 1
        for element in [directory] if only_the_picture_is_left else gone:
            _remove(element)


def _remove_properties(document: minidom.Document, kinds: tuple[Kind, ...]) -> None:
    def points(namespace: str | None, name: str | None) -> bool:
        return any(re.match(_PROPERTIES[kind], f"{namespace}{name}") for kind in kinds)

    for element in document.getElementsByTagName("*"):
        if points(element.namespaceURI, element.localName):
            _remove(element)
        for attribute in list(element.attributes.values()):
            if points(attribute.namespaceURI, attribute.localName):
                element.removeAttribute(attribute.name)


def _remove_unused_namespaces(document: minidom.Document) -> None:
    """Some readers take a namespace's mere name as the sign of a gain map or a clip."""
    elements = document.getElementsByTagName("*")
    used = {element.prefix for element in elements}
    used |= {attribute.prefix for element in elements for attribute in element.attributes.values()}
    for element in elements:
        for attribute in list(element.attributes.values()):
            if attribute.prefix == "xmlns" and attribute.localName not in used:
                element.removeAttribute(attribute.name)


def without(xmp: bytes, *kinds: Kind) -> bytes:
    """The packet without its pointers to these things. One that has none, is vast or is not XML comes back as it is."""
    if xmp.count(b"<") + xmp.count(b"=") > _MOST_NODES:
        return xmp
    try:
        document = minidom.parseString(xmp.rstrip(b"\0"))
        before = document.toxml()
    except (ExpatError, LookupError, ValueError, RecursionError):
        return xmp
    _remove_items(document, kinds)
    _remove_properties(document, kinds)
    if document.toxml() == before:
        return xmp
    _remove_unused_namespaces(document)
    return "".join(node.toxml() for node in document.childNodes).encode()


def with_lengths(xmp: bytes, new_lengths: dict[int, int]) -> bytes:
    """The packet with new lengths, by old length, in its directory of appended files."""
    return re.sub(
        rb"""(Item:Length(?:=["']|>))(\d{1,12})\b""",
        lambda found: found[1] + b"%d" % new_lengths.get(int(found[2]), int(found[2])),
        xmp,
    )
