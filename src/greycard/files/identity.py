"""A name for a picture's stored pixels, which moving, rating or captioning its file leaves alone.

Users' tables hold these names, so the way in which they are made must never change.
"""

import hashlib
from pathlib import Path

from greycard.types import Array

_ROWS = 64


def some_rows(stored: Array) -> Array:
    """An evenly spaced, little-endian copy."""
    return stored[:: -(-len(stored) // _ROWS)].astype(stored.dtype.newbyteorder("<"))


def name_of(rows: Array) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return "p" + hashlib.sha256(rows.tobytes()).hexdigest()[:16]


def digest_of_file(path: Path) -> str:
    """It is not held in memory, so it may be a clip."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def names_of_shots(clip: Path, count: int) -> list[str]:
    """These go by the whole file."""
    digest = digest_of_file(clip)
    return [f"s{digest[:16]}-{shot}" for shot in range(count)]
