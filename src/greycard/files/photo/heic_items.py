"""What a HEIC file holds: numbered items (pictures, tiles, maps, EXIF, XMP), and how they refer to each other."""

from dataclasses import dataclass, field
from typing import NamedTuple

from greycard.files.isobmff import Box

HIDDEN = 1
# The kinds of reference: from a picture to its parts, and from a thumbnail, a map or metadata to its picture.
MADE_OF = b"dimg"
THUMBNAIL_OF = b"thmb"
AUXILIARY_OF = b"auxl"
DESCRIBES = b"cdsc"
PREMULTIPLIED_BY = b"prem"


class Property(NamedTuple):
    box: Box
    essential: bool


@dataclass
class Item:
    """`names` is the item's name and, for some kinds, its content type. `inline` data is stored among the headers."""

    kind: bytes
    flags: int = 0
    names: bytes = b"\0"
    data: bytes = b""
    inline: bool = False
    properties: list[Property] = field(default_factory=list)

    def body_of(self, kind: bytes) -> bytes:
        """The body of the first property of this kind; empty when there is none."""
        return next((each.box.data for each in self.properties if each.box.kind == kind), b"")


class ItemReference(NamedTuple):
    kind: bytes
    source: int
    targets: tuple[int, ...]


class Group(NamedTuple):
    """Items that belong together, such as a stereo pair. Groups and items share one series of numbers."""

    kind: bytes
    header: bytes
    number: int
    members: tuple[int, ...]
    details: bytes
    properties: list[Property]


@dataclass
class Container:
    """`leading` are the boxes before the items, and `headers` those among the items' tables that need no change.

    `trailer` is whatever follows the items, such as a motion clip. It began at `trailer_start` in the file.
    """

    primary: int = 0
    items: dict[int, Item] = field(default_factory=dict)
    references: list[ItemReference] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    leading: list[Box] = field(default_factory=list)
    headers: list[Box] = field(default_factory=list)
    trailer: bytes = b""
    trailer_start: int = 0
    left_out: list[str] = field(default_factory=list)
    """Names of the things that were in the file, and that no rewritten file can keep."""

    def sources(self, kind: bytes, target: int) -> list[int]:
        return [
            reference.source for reference in self.references if reference.kind == kind and target in reference.targets
        ]

    def targets(self, kind: bytes, source: int) -> list[int]:
        return [
            target for reference in self.references if reference[:2] == (kind, source) for target in reference.targets
        ]

    def unused_number(self) -> int:
        return 1 + max([*self.items, *(group.number for group in self.groups)])

    def remove(self, numbers: set[int]) -> None:
        """Remove items, along with the parts, thumbnails, maps and metadata that only they had."""
        while numbers := numbers - {self.primary}:
            stranded, kept = set(), []
            for kind, source, targets in self.references:
                remaining = tuple(target for target in targets if target not in numbers)
                if source in numbers:
                    stranded |= set(remaining) if kind == MADE_OF else set()
                elif remaining:
                    kept.append(ItemReference(kind, source, remaining))
                elif kind != PREMULTIPLIED_BY:
                    stranded.add(source)
            self.references = kept
            self.items = {number: item for number, item in self.items.items() if number not in numbers}
            parts = {target for reference in kept if reference.kind == MADE_OF for target in reference.targets}
            numbers = stranded - parts - {reference.source for reference in kept if reference.kind == AUXILIARY_OF}
            self._remove_broken_groups()

    def _remove_broken_groups(self) -> None:
        known = {*self.items, *(group.number for group in self.groups)}
        self.groups = [group for group in self.groups if known.issuperset(group.members)]
