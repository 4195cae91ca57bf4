"""What people wrote about a picture, in XMP or IPTC: rating, keywords, caption, rights and the like."""

import re
from collections.abc import Iterator
from typing import TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from greycard.files.xmp import editing

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": editing.RDF,
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "cc": "http://creativecommons.org/ns#",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
}
_PREFIXES = {namespace: prefix for prefix, namespace in _NAMESPACES.items()}
# Develop settings, history, sizes, orientation and regions are about the raw's pixels, so they are not listed.
_DESCRIPTIVE = re.compile(
    r"""(xmpRights|lr|Iptc4xmpCore|plus|cc):.* | dc:(?!format).* | Iptc4xmpExt:(?!ImageRegion).*
    | photoshop:(?!ColorMode|ICCProfile|History|Sidecar|Embedded|Legacy|DocumentAncestors).*
    | xmp:(Rating|Label|CreateDate|Nickname|Identifier) | xmpDM:(pick|good) | digiKam:(TagsList|.*Label)
    | MicrosoftPhoto:(Rating|LastKeyword.*|Lens.*) | aux:(Lens(Info|ID|SerialNumber)?|SerialNumber|OwnerName)
    | exifEX:(Lens.*|.*SerialNumber|.*OwnerName|PhotographicSensitivity)
    | exif:(GPS.*|DateTime.*|Exposure.*|FNumber|FocalLength.*|ISOSpeedRatings|UserComment)
    | tiff:(Make|Model|Artist|Copyright|ImageDescription)""",
    re.VERBOSE,
)
# IPTC's datasets, by their number: the XMP field that means the same, and the kind of list that it is.
_IPTC = {
    5: ("dc:title", "Alt"),
    25: ("dc:subject", "Bag"),
    80: ("dc:creator", "Seq"),
    116: ("dc:rights", "Alt"),
    120: ("dc:description", "Alt"),
    40: ("photoshop:Instructions", ""),
    90: ("photoshop:City", ""),
    95: ("photoshop:State", ""),
    101: ("photoshop:Country", ""),
    105: ("photoshop:Headline", ""),
    110: ("photoshop:Credit", ""),
    115: ("photoshop:Source", ""),
}
_IPTC_MARK = 0x1C
_APPLICATION_RECORD = 2
_IPTC_IN_UTF8 = b"\x1c\x01\x5a\0\x03\x1b%G"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEEPEST = 32
_EMPTY_PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{editing.RDF}"></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
).encode()

Fields: TypeAlias = dict[str, Element]
"""XMP's top-level fields, by names such as `dc:subject`."""


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _name(tag: str) -> str:
    namespace, _, local = tag[1:].partition("}")
    return f"{_PREFIXES.get(namespace)}:{local}"


def _field(tag: str, texts: list[str], kind_of_list: str = "") -> Element:
    field = Element(tag)
    if not kind_of_list:
        field.text = texts[0]
        return field
    entries = SubElement(field, _tag(f"rdf:{kind_of_list}"))
    language = {"xml:lang": "x-default"} if kind_of_list == "Alt" else {}
    for text in texts:
        SubElement(entries, _tag("rdf:li"), language).text = text
    return field


def _is_shallow(field: Element) -> bool:
    level = [field]
    for _ in range(_DEEPEST):
        level = [child for element in level for child in element]
    return not level


def from_xmp(packet: bytes) -> Fields:
    """The descriptive fields of a packet. Raises `ValueError` if it is not XMP."""
    try:
        root = ElementTree.fromstring(packet.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from None
    found = []
    for description in next(root.iter(_tag("rdf:RDF")), ()):
        found += [_field(tag, [text]) for tag, text in description.attrib.items()]
        found += description
    return {
        _name(element.tag): element
        for element in found
        if _DESCRIPTIVE.fullmatch(_name(element.tag)) and _is_shallow(element)
    }


def _description(fields: Fields) -> bytes:
    for prefix, namespace in _NAMESPACES.items():
        ElementTree.register_namespace(prefix, namespace)
    description = Element(_tag("rdf:Description"), {_tag("rdf:about"): ""})
    description.extend(fields.values())
    return ElementTree.tostring(description, "unicode").encode()


def added_to(packet: bytes, fields: Fields) -> bytes:
    """The packet with these fields too, in a description of their own. Raises `ValueError` if it has no room."""
    *_, end = re.finditer(rb"</(\w+:)?RDF\s*>", packet)
    return packet[: end.start()] + _description(fields) + packet[end.start() :]


def as_xmp(fields: Fields) -> bytes:
    return added_to(_EMPTY_PACKET, fields)


def texts_of(field: Element) -> list[str]:
    """The field's text, or the texts in its list."""
    return [text.strip() for text in field.itertext() if text.strip()]


def _datasets(iptc: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Record, number and value of each dataset."""
    at = 0
    while at + 5 <= len(iptc) and iptc[at] == _IPTC_MARK:
        end = at + 5 + int.from_bytes(iptc[at + 3 : at + 5])
        yield iptc[at + 1], iptc[at + 2], iptc[at + 5 : end]
        at = end


def _iptc_text(value: bytes) -> str:
    """IPTC text is UTF-8, often without saying so, or else Latin-1."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = value.decode("latin-1")
    return _NOT_IN_XML.sub("", text)


def from_iptc(iptc: bytes) -> Fields:
    texts: dict[int, list[str]] = {}
    for record, number, value in _datasets(iptc):
        if record == _APPLICATION_RECORD and number in _IPTC:
            texts.setdefault(number, []).append(_iptc_text(value))
    return {name: _field(_tag(name), texts[number], kind) for number, (name, kind) in _IPTC.items() if number in texts}


def updated_iptc(iptc: bytes, fields: Fields) -> bytes:
    """The descriptive datasets in UTF-8, saying what `fields` say wherever both have a place for it."""
    texts: dict[int, list[str]] = {}
    for record, number, value in _datasets(iptc):
        if record == _APPLICATION_RECORD and 0 < number < 200:  # The others are a version and previews.
            texts.setdefault(number, []).append(_iptc_text(value))
    for number, (name, kind) in _IPTC.items():
        if name in fields:
            texts[number] = texts_of(fields[name])[: None if kind in ("Bag", "Seq") else 1]
    values = [(0, b"\0\4"), *((number, text.encode()) for number in sorted(texts) for text in texts[number])]
    return _IPTC_IN_UTF8 + b"".join(
        bytes([_IPTC_MARK, _APPLICATION_RECORD, number]) + len(value).to_bytes(2) + value
        for number, value in values
        if len(value) < 2**15
    )
