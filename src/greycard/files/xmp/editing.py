"""Simple fields of XMP and lists of them, read and edited in place, so that every other byte stays as it was."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from xml.parsers import expat

from greycard.errors import InputError

CRS = "http://ns.adobe.com/camera-raw-settings/1.0/"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
GREYCARD = "urn:greycard:xmp:1/"
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""
    xmlns:crs="{CRS}"
    crs:HasSettings="True"/>
 </rdf:RDF>
</x:xmpmeta>
""".encode()
BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
""".encode()
"""Unlike `EMPTY`, this does not tell Adobe's editors that there are settings."""
_START_TAG = re.compile(rb"""<[^\s/>]+(?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*""")
_ATTRIBUTE = re.compile(rb"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")


class Field(NamedTuple):
    """`prefix` is the one to declare if the file has none for the namespace."""

    prefix: str
    namespace: str
    name: str


class _Place(NamedTuple):
    """Where a field's value lies in the file, and what must surround a new one."""

    start: int
    end: int
    before: bytes = b""
    after: bytes = b""


@dataclass
class _Item:
    """A member of an ordered list: where its element starts, and where its fields lie."""

    start: int
    places: dict[str, _Place]


class _Scan:
    """Finds the fields of the top-level descriptions only: looks and masks hold fields of the same names.

    `homes` are the ends of those descriptions' attributes, each with the prefixes that hold there.
    `items` are the members of their ordered lists. `insides` is what lies within each list, and within a description.
    """

    def __init__(self, xml: bytes) -> None:
        self.xml = xml
        self.places: dict[str, list[_Place]] = {}
        self.homes: list[tuple[int, dict[str, str]]] = []
        self.items: dict[str, list[_Item]] = {}
        self.insides: dict[str, tuple[_Place, dict[str, str]]] = {}
        self._open: list[tuple[str, int]] = []
        self._scopes: list[dict[str, str]] = [{}]
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._doctype
        try:
            parser.Parse(xml.rstrip(b"\0"), True)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise InputError(f"its record of edits is not readable XMP ({error}), so it was left alone") from None

    def of(self, field: Field) -> list[_Place]:
        return self.places.get(field.namespace + field.name, [])

    def _doctype(self, *details: object) -> None:
        raise expat.ExpatError("XMP may not have a DOCTYPE")

    def _resolved(self, name: str) -> str:
        prefix, _, local = name.rpartition(":")
        return self._scopes[-1].get(prefix, "") + local

    def _in_description(self, depth: int) -> bool:
        end = max(len(self._open) - depth, 0)
        return [name for name, _ in self._open[max(end - 2, 0) : end]] == [RDF + "RDF", RDF + "Description"]

    def _list(self, depth: int) -> str | None:
        """The name of the ordered list whose rdf:Seq is `depth` levels above the open element, if there is one."""
        if self._in_description(depth + 2) and self._open[-1 - depth][0] == RDF + "Seq":
            return self._open[-2 - depth][0]
        return None

    def _attributes(self, name: str, tag: re.Match[bytes]) -> dict[str, _Place]:
        found = _ATTRIBUTE.finditer(self.xml, tag.start() + len(name.encode()) + 1, tag.end())
        return {self._resolved(pair[1].decode()): _Place(pair.start(2) + 1, pair.end(2) - 1) for pair in found}

    def _inside(self, name: str) -> _Place:
        """The content of the element that is closing."""
        tag_end = self._open[-1][1]
        close = self.xml.index(b">", tag_end)
        if self.xml[close - 1 : close] == b"/":
            return _Place(tag_end, close + 1, b">", b"</%s>" % name.encode())
        return _Place(close + 1, self._parser.CurrentByteIndex)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        declared = {key[6:]: value for key, value in attributes.items() if key.partition(":")[0] == "xmlns"}
        self._scopes.append(self._scopes[-1] | declared)
        tag = _START_TAG.match(self.xml, self._parser.CurrentByteIndex)
        if tag is None:
            raise expat.ExpatError("it is not in UTF-8")
        self._open.append((self._resolved(name), tag.end()))
        if self._in_description(0):
            self.homes.append((tag.end(), self._scopes[-1]))
            for resolved, place in self._attributes(name, tag).items():
                self.places.setdefault(resolved, []).append(place)
        elif owner := self._list(1):
            self.items.setdefault(owner, []).append(_Item(tag.start(), self._attributes(name, tag)))

    def _end(self, name: str) -> None:
        resolved = self._open[-1][0]
        if self._in_description(0):
            self.insides.setdefault(resolved, (self._inside(name), self._scopes[-1]))
        elif self._in_description(1):
            self.places.setdefault(resolved, []).append(self._inside(name))
        elif owner := self._list(0):
            self.insides[owner] = self._inside(name), self._scopes[-1]
        elif owner := self._list(2):
            self.items[owner][-1].places[resolved] = self._inside(name)
        self._open.pop()
        self._scopes.pop()


def _text(xml: bytes, place: _Place) -> str:
    return "" if place.before else xml[place.start : place.end].decode(errors="replace").strip()


def read(xml: bytes, fields: Iterable[Field]) -> dict[Field, str]:
    """The text of those fields that are there, as it is stored."""
    if not xml:
        return {}
    scan = _Scan(xml)
    places = {field: place for field in fields for place in scan.of(field) if not place.before}
    return {field: _text(xml, place) for field, place in places.items()}


def _as_attributes(values: Mapping[Field, str], scope: Mapping[str, str], indent: int) -> str:
    prefixes = {namespace: prefix for prefix, namespace in scope.items() if prefix}
    attributes = []
    for field, value in values.items():
        if field.namespace not in prefixes:
            prefixes[field.namespace] = field.prefix
            attributes.append(f'xmlns:{field.prefix}="{field.namespace}"')
        attributes.append(f'{prefixes[field.namespace]}:{field.name}="{value}"')
    return "".join(f"\n{' ' * indent}{attribute}" for attribute in attributes)


def _addition(scan: _Scan, missing: Mapping[Field, str]) -> tuple[_Place, bytes]:
    """New attributes, for the description that knows their first namespace if one does."""
    if not scan.homes:
        raise InputError("its sidecar has no rdf:Description, so it was left alone")
    namespace = next(iter(missing)).namespace
    at, scope = next((home for home in scan.homes if namespace in home[1].values()), scan.homes[0])
    return _Place(at, at), _as_attributes(missing, scope, indent=4).encode()


def _edited(xml: bytes, edits: Iterable[tuple[_Place, bytes]]) -> bytes:
    parts, done = [], 0
    for place, value in sorted(edits):
        parts += [xml[done : place.start], place.before, value, place.after]
        done = place.end
    return b"".join([*parts, xml[done:]])


def with_values(xml: bytes, values: Mapping[Field, str]) -> bytes:
    scan = _Scan(xml)
    edits = [(place, value.encode()) for field, value in values.items() for place in scan.of(field)]
    if missing := {field: value for field, value in values.items() if not scan.of(field)}:
        edits.append(_addition(scan, missing))
    return _edited(xml, edits)


def read_items(xml: bytes, owner: Field, fields: Iterable[Field]) -> list[dict[Field, str]]:
    """For each member of the list `owner`, the text of those fields that it has."""
    names = {field.namespace + field.name: field for field in fields}
    return [
        {names[name]: _text(xml, place) for name, place in item.places.items() if name in names}
        for item in _Scan(xml).items.get(owner.namespace + owner.name, [])
    ]


def with_item_values(xml: bytes, owner: Field, changes: Mapping[int, Mapping[Field, str]]) -> bytes:
    """New values for fields that these members of a list, given by index, already have."""
    items = _Scan(xml).items.get(owner.namespace + owner.name, [])
    edits = [
        (items[index].places[field.namespace + field.name], value.encode())
        for index, values in changes.items()
        for field, value in values.items()
    ]
    return _edited(xml, edits)


def _appended(xml: bytes, inside: _Place, text: str) -> bytes:
    content = b"" if inside.before else xml[inside.start : inside.end]
    kept = content.rstrip()
    return _edited(xml, [(inside, kept + text.encode() + (content[len(kept) :] or b"\n  "))])


def _opening(field: Field, scope: Mapping[str, str]) -> str:
    """An element's name, and its namespace unless the usual prefix already stands for that."""
    is_declared = scope.get(field.prefix) == field.namespace
    return f"{field.prefix}:{field.name}" + ("" if is_declared else f' xmlns:{field.prefix}="{field.namespace}"')


def with_item(xml: bytes, owner: Field, index: int, values: Mapping[Field, str]) -> bytes:
    """A new member of the list `owner`, which is made if there is none."""
    scan, key = _Scan(xml), owner.namespace + owner.name
    if key not in scan.insides:
        if scan.of(owner):
            raise InputError(f"the {owner.name} in its sidecar is not a list, so it was left alone")
        inside, scope = scan.insides[RDF + "Description"]
        sequence = _opening(Field("rdf", RDF, "Seq"), scope)
        text = f"\n   <{_opening(owner, scope)}>\n    <{sequence}>\n    </rdf:Seq>\n   </{owner.prefix}:{owner.name}>"
        return with_item(_appended(xml, inside, text), owner, index, values)
    (inside, scope), items = scan.insides[key], scan.items.get(key, [])
    member = f"<{_opening(Field('rdf', RDF, 'li'), scope)}{_as_attributes(values, scope, indent=6)}/>"
    if index >= len(items):
        return _appended(xml, inside, f"\n     {member}")
    return _edited(xml, [(_Place(items[index].start, items[index].start), f"{member}\n     ".encode())])


def as_shot(xml: bytes) -> bytes:
    """A DNG's own XMP, with any balance that an editor chose there set back to the file's as-shot one."""
    mode = Field("crs", CRS, "WhiteBalance")
    return with_values(xml, {mode: "As Shot"}) if mode.name.encode() in xml and read(xml, [mode]) else xml
