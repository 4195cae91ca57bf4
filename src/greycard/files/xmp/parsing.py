"""XML as a tree whose nodes know where they lie in the file, so that an edit leaves every other byte as it was."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XML = "http://www.w3.org/XML/1998/namespace"
_DEEPEST = 200
_START_TAG = re.compile(rb"""<[^\s/>]+((?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>""")
_ATTRIBUTE = re.compile(rb"""\s+[^\s=]+\s*=\s*("[^"]*"|'[^']*')""")


class Place(NamedTuple):
    """Some bytes of the file, and what must surround new ones there."""

    start: int = 0
    end: int = 0
    before: bytes = b""
    after: bytes = b""


_NOWHERE = Place()


@dataclass(eq=False, slots=True)
class Node:
    """An element or an attribute, since XMP gives a field as either. An element's attributes are its first children.

    `scope` has the namespace of each prefix that holds there.
    """

    namespace: str
    local: str
    text: str = ""
    children: list["Node"] = field(default_factory=list)
    is_attribute: bool = False
    prefix: str = ""
    scope: dict[str, str] = field(default_factory=dict)
    whole: Place = _NOWHERE
    inside: Place = _NOWHERE
    attributes_end: int = 0

    @property
    def name(self) -> str:
        return self.namespace + self.local

    def named(self, name: str) -> list["Node"]:
        return [child for child in self.children if child.name == name]

    def walk(self) -> Iterator["Node"]:
        """This node and all within it, in the file's order."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)


def parse(xml: bytes) -> Node:
    """The outermost element. Raises `ValueError` unless it is XML in an encoding that extends ASCII."""
    document, parser = Node("", "", scope={"xml": XML}), expat.ParserCreate()
    opened: list[tuple[Node, list[str]]] = [(document, [])]

    def node_for(name: str, scope: dict[str, str], *, is_attribute: bool = False) -> Node:
        prefix, _, local = name.rpartition(":")
        namespace = scope.get(prefix, "") if prefix or not is_attribute else ""
        return Node(namespace, local, is_attribute=is_attribute, prefix=prefix, scope=scope)

    def start(name: str, attributes: dict[str, str]) -> None:
        if (tag := _START_TAG.match(xml, parser.CurrentByteIndex)) is None or len(opened) > _DEEPEST:
            raise ValueError("it is nested too deeply" if tag else "it is not in UTF-8")
        declared = {key[6:]: value for key, value in attributes.items() if key.partition(":")[0] == "xmlns"}
        parent = opened[-1][0]
        element = node_for(name, parent.scope | declared if declared else parent.scope)
        element.whole, element.attributes_end = Place(*tag.span()), tag.end(1)
        element.inside = Place(tag.end(1), tag.end(), b">", b"</%s>" % name.encode()) if tag[2] else Place(tag.end())
        for (key, value), found in zip(attributes.items(), _ATTRIBUTE.finditer(xml, *tag.span(1)), strict=True):
            element.children.append(attribute := node_for(key, element.scope, is_attribute=True))
            attribute.text, attribute.whole = value, Place(*found.span())
            attribute.inside = Place(found.start(1) + 1, found.end(1) - 1)
        parent.children.append(element)
        opened.append((element, []))

    def end(name: str) -> None:
        element, texts = opened.pop()
        element.text = "".join(texts)
        if not element.inside.before:
            element.inside = element.inside._replace(end=parser.CurrentByteIndex)
            element.whole = element.whole._replace(end=xml.index(b">", element.inside.end) + 1)

    def refuse_doctype(*details: object) -> None:
        raise ValueError("XMP may not have a DOCTYPE")

    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = start, end, refuse_doctype
    parser.CharacterDataHandler = lambda text: opened[-1][1].append(text)
    try:
        parser.Parse(xml.rstrip(b"\0"), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(error) from None
    return document.children[0]


def descriptions_in(root: Node) -> list[Node]:
    """The top-level ones only: looks and masks hold fields of the same names."""
    return [one for node in root.walk() if node.name == RDF + "RDF" for one in node.named(RDF + "Description")]


def edited(xml: bytes, edits: Iterable[tuple[Place, bytes]]) -> bytes:
    """With new bytes in these places. A place that lies within another goes with that one."""
    parts, done = [], 0
    for place, value in sorted(edits):
        if place.start >= done:
            parts += [xml[done : place.start], place.before, value, place.after]
            done = place.end
    return b"".join([*parts, xml[done:]])
