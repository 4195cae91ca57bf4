"""Simple fields of XMP and lists of them, read and edited in place, so that every other byte stays as it was."""

from collections.abc import Collection, Iterable, Mapping
from html import escape
from typing import NamedTuple

from greycard.errors import InputError
from greycard.files.xmp.parsing import RDF, Node, Place, descriptions_in, edited, parse

CRS = "http://ns.adobe.com/camera-raw-settings/1.0/"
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


class Field(NamedTuple):
    """`prefix` is the one to declare if the file has none for the namespace."""

    prefix: str
    namespace: str
    name: str

    def within(self, holders: Iterable[Node]) -> list[Node]:
        return [node for holder in holders for node in holder.named(self.namespace + self.name)]


_SEQUENCE = Field("rdf", RDF, "Seq")
_MEMBER = Field("rdf", RDF, "li")


def _descriptions(xml: bytes) -> list[Node]:
    try:
        return descriptions_in(parse(xml))
    except ValueError as error:
        raise InputError(f"its record of edits is not readable XMP ({error}), so it was left alone") from None


def _texts(holders: list[Node], fields: Iterable[Field]) -> dict[Field, str]:
    return {field: node.text.strip() for field in fields for node in field.within(holders) if not node.inside.before}


def read(xml: bytes, fields: Iterable[Field]) -> dict[Field, str]:
    """The text of those fields that are there."""
    return _texts(_descriptions(xml), fields) if xml else {}


def _as_attributes(values: Mapping[Field, str], scope: Mapping[str, str], indent: int) -> str:
    prefixes = {namespace: prefix for prefix, namespace in scope.items() if prefix}
    attributes = []
    for field, value in values.items():
        if field.namespace not in prefixes:
            prefixes[field.namespace] = field.prefix
            attributes.append(f'xmlns:{field.prefix}="{field.namespace}"')
        attributes.append(f'{prefixes[field.namespace]}:{field.name}="{escape(value)}"')
    return "".join(f"\n{' ' * indent}{attribute}" for attribute in attributes)


def _home(descriptions: list[Node], field: Field) -> Node:
    """Where a new field goes: in the description that knows its namespace, if one does."""
    if not descriptions:
        raise InputError("its sidecar has no rdf:Description, so it was left alone")
    return next((one for one in descriptions if field.namespace in one.scope.values()), descriptions[0])


def _changes(holders: list[Node], values: Mapping[Field, str]) -> list[tuple[Place, bytes]]:
    return [(node.inside, escape(value).encode()) for field, value in values.items() for node in field.within(holders)]


def with_values(xml: bytes, values: Mapping[Field, str]) -> bytes:
    descriptions = _descriptions(xml)
    edits = _changes(descriptions, values)
    if missing := {field: value for field, value in values.items() if not field.within(descriptions)}:
        home = _home(descriptions, next(iter(missing)))
        edits.append((Place(home.attributes_end, home.attributes_end), _as_attributes(missing, home.scope, 4).encode()))
    return edited(xml, edits)


def _lists(descriptions: list[Node], owner: Field) -> list[Node]:
    return _SEQUENCE.within(owner.within(descriptions))


def read_items(xml: bytes, owner: Field, fields: Collection[Field]) -> list[dict[Field, str]]:
    """For each member of the list `owner`, the text of those fields that it has."""
    return [_texts([item], fields) for item in _MEMBER.within(_lists(_descriptions(xml), owner))]


def with_item_values(xml: bytes, owner: Field, changes: Mapping[int, Mapping[Field, str]]) -> bytes:
    """New values for fields that these members of a list, given by index, already have."""
    items = _MEMBER.within(_lists(_descriptions(xml), owner))
    return edited(xml, [edit for index, values in changes.items() for edit in _changes([items[index]], values)])


def _appended(xml: bytes, inside: Place, text: str) -> bytes:
    content = b"" if inside.before else xml[inside.start : inside.end]
    kept = content.rstrip()
    return edited(xml, [(inside, kept + text.encode() + (content[len(kept) :] or b"\n  "))])


def _opening(field: Field, scope: Mapping[str, str]) -> str:
    """An element's name, and its namespace unless the usual prefix already stands for that."""
    is_declared = scope.get(field.prefix) == field.namespace
    return f"{field.prefix}:{field.name}" + ("" if is_declared else f' xmlns:{field.prefix}="{field.namespace}"')


def with_item(xml: bytes, owner: Field, index: int, values: Mapping[Field, str]) -> bytes:
    """A new member of the list `owner`, which is made if there is none."""
    descriptions = _descriptions(xml)
    if not (lists := _lists(descriptions, owner)):
        if owner.within(descriptions):
            raise InputError(f"the {owner.name} in its sidecar is not a list, so it was left alone")
        home = _home(descriptions, owner)
        sequence = f"<{_opening(_SEQUENCE, home.scope)}>\n    </rdf:Seq>"
        text = f"\n   <{_opening(owner, home.scope)}>\n    {sequence}\n   </{owner.prefix}:{owner.name}>"
        return with_item(_appended(xml, home.inside, text), owner, index, values)
    scope, items = lists[-1].scope, _MEMBER.within(lists)
    member = f"<{_opening(_MEMBER, scope)}{_as_attributes(values, scope, indent=6)}/>"
    if index >= len(items):
        return _appended(xml, lists[-1].inside, f"\n     {member}")
    return edited(xml, [(Place(items[index].whole.start, items[index].whole.start), f"{member}\n     ".encode())])


def as_shot(xml: bytes) -> bytes:
    """A DNG's own XMP, with any balance that an editor chose there set back to the file's as-shot one."""
    mode = Field("crs", CRS, "WhiteBalance")
    return with_values(xml, {mode: "As Shot"}) if mode.name.encode() in xml and read(xml, [mode]) else xml
