"""What people wrote about a picture, in XMP or IPTC: rating, keywords, caption, rights and the like."""

import codecs
import re
from collections.abc import Iterator
from html import escape
from typing import TypeAlias

from greycard.files.xmp.parsing import RDF, XML, Node, descriptions_in, parse

_NAMESPACES = {
    "xml": XML,
    "rdf": RDF,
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
_EMPTY_PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{RDF}"></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
).encode()

Fields: TypeAlias = dict[str, Node]
"""XMP's top-level fields, by names such as `dc:subject`."""


def _field(name: str, texts: list[str], kind_of_list: str) -> Node:
    prefix, _, local = name.partition(":")
    if not kind_of_list:
        return Node(_NAMESPACES[prefix], local, texts[0])
    language = [Node(XML, "lang", "x-default", is_attribute=True)] * (kind_of_list == "Alt")
    entries = Node(RDF, kind_of_list, children=[Node(RDF, "li", text, language) for text in texts])
    return Node(_NAMESPACES[prefix], local, children=[entries])


def from_xmp(packet: bytes) -> Fields:
    """The descriptive fields of a packet. Raises `ValueError` if it is not XMP."""
    if packet.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        packet = re.sub(r"^<\?xml.*?>", "", packet.decode("utf-16")).encode()
    found = (field for description in descriptions_in(parse(packet.lstrip())) for field in description.children)
    by_name = {f"{_PREFIXES.get(field.namespace)}:{field.local}": field for field in found}
    return {name: field for name, field in by_name.items() if _DESCRIPTIVE.fullmatch(name)}


def _description(fields: Fields) -> bytes:
    prefixes = {RDF: "rdf"}

    def name_of(node: Node) -> str:
        usual = _PREFIXES.get(node.namespace, f"ns{len(prefixes)}")
        return f"{prefixes.setdefault(node.namespace, usual)}:{node.local}" if node.namespace else node.local

    def written(node: Node) -> str:
        attributes = (one for one in node.children if one.is_attribute and one.namespace)
        opening = name_of(node) + "".join(f' {name_of(one)}="{escape(one.text)}"' for one in attributes)
        inside = "".join(written(one) for one in node.children if not one.is_attribute) or escape(node.text, False)
        return f"<{opening}>{inside}</{name_of(node)}>"

    body = "".join(map(written, fields.values()))
    declared = "".join(f' xmlns:{prefix}="{escape(name)}"' for name, prefix in prefixes.items() if name != XML)
    return f'<rdf:Description{declared} rdf:about="">{body}</rdf:Description>'.encode()


def added_to(packet: bytes, fields: Fields) -> bytes:
    """The packet with these fields too, in a description of their own. Raises `ValueError` if it has no room."""
    *_, end = re.finditer(rb"</(\w+:)?RDF\s*>", packet)
    return packet[: end.start()] + _description(fields) + packet[end.start() :]


def as_xmp(fields: Fields) -> bytes:
    return added_to(_EMPTY_PACKET, fields)


def texts_of(field: Node) -> list[str]:
    """The field's text, or the texts in its list."""
    return [text for node in field.walk() if (node is field or not node.is_attribute) and (text := node.text.strip())]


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
    return {name: _field(name, texts[number], kind) for number, (name, kind) in _IPTC.items() if number in texts}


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
