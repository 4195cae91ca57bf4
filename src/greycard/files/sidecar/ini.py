"""One section of an INI file, read and edited in place, so that every other byte stays as it was."""

import codecs
import re
from collections.abc import Mapping

from greycard.errors import InputError

_ENTRY = re.compile(rb"^[ \t]*([^#=\s][^=\r\n]*?)[ \t]*=[ \t]*([^\r\n]*)", re.MULTILINE)
_HEADING = re.compile(rb"^[ \t]*\[([^\r\n]*)\][^\n]*\n?", re.MULTILINE)


def _mended(text: bytes) -> bytes:
    """Without the byte-order mark or the lone carriage returns that a text editor may leave, which hide headings."""
    return re.sub(rb"\r(?!\n)", b"\n", text.removeprefix(codecs.BOM_UTF8))


def _bodies(text: bytes, section: str) -> list[tuple[int, int]]:
    """Where the section's entries start and end. A section may come more than once."""
    headings = list(_HEADING.finditer(text))
    if b"\0" in text or (not headings and text.strip()):
        raise InputError("its sidecar is not a readable profile, so it was left alone")
    starts = [heading.start() for heading in headings] + [len(text)]
    pairs = zip(headings, starts[1:], strict=True)
    return [(heading.end(), end) for heading, end in pairs if heading[1] == section.encode()]


def _entries(text: bytes, section: str) -> list[re.Match[bytes]]:
    return [entry for start, end in _bodies(text, section) for entry in _ENTRY.finditer(text, start, end)]


def read(text: bytes, section: str) -> dict[str, str]:
    entries = _entries(_mended(text), section)
    return {entry[1].decode("latin-1"): entry[2].decode("latin-1").strip() for entry in entries}


def with_values(text: bytes, section: str, values: Mapping[str, str]) -> bytes:
    text = _mended(text)
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    for entry in reversed(_entries(text, section)):
        if (value := values.get(entry[1].decode("latin-1"))) is not None:
            text = text[: entry.start(2)] + value.encode() + text[entry.end(2) :]
    present = read(text, section)
    added = b"".join(newline + f"{key}={value}".encode() for key, value in values.items() if key not in present)
    if bodies := _bodies(text, section):
        last_line_end = len(text[: bodies[-1][1]].rstrip(b"\r\n"))
        return text[:last_line_end] + added + text[last_line_end:]
    gap = newline if text else b""
    return text + gap + f"[{section}]".encode() + added + newline
