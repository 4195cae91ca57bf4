"""Reading the boxes of a HEIC strictly, field by field, and packing them again."""

from collections.abc import Iterator

from greycard.errors import InputError
from greycard.files import isobmff
from greycard.files.isobmff import Box


def damaged(cause: str) -> InputError:
    return InputError(f"the HEIC file is damaged or truncated ({cause})")


class Fields:
    """Reads big-endian fields one after another, and refuses to read past the end."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data, self.position = data, position

    def take(self, size: int) -> bytes:
        if self.position + size > len(self.data):
            raise damaged("a box ends too soon")
        self.position += size
        return self.data[self.position - size : self.position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def version_and_flags(self) -> tuple[int, int]:
        return self.number(1), self.number(3)

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.position)


def children(data: bytes) -> Iterator[Box]:
    for box in isobmff.walk(data):
        if not box.fits(len(data)):
            raise damaged("a box runs past the end")
        yield Box(box.kind, data[box.body : box.end])


def full_box(kind: bytes, body: bytes, *, version: int = 0, flags: int = 0) -> bytes:
    """A packed box of the sort that starts with a version and flags."""
    return isobmff.packed(kind, bytes([version]) + flags.to_bytes(3) + body)
