"""A plain folder of photos that are right as they are, for `dense-rendered` to learn from."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from greycard.datasets.inputs import SPLITS, TRAIN
from greycard.errors import InputError
from greycard.files.formats import is_picture, is_raw, read_file
from greycard.storage.text import read_table
from greycard.types import RGB, Array

_LIST = "photos.csv"


@dataclass(frozen=True, eq=False)
class GoodPhotos:
    """`casts` are the lights, in linear sRGB, of those files that are not right after all."""

    name: str
    files: tuple[Path, ...]
    casts: Mapping[Path, RGB] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.files)

    def fingerprints(self) -> Array:
        contents = (read_file(path) + repr(self.casts.get(path)).encode() for path in self.files)
        digests = (hashlib.blake2b(content, digest_size=8).digest() for content in contents)
        return np.frombuffer(b"".join(digests), "<u8")


def _listed_for_training(table: Path) -> list[Path]:
    paths = []
    for row in read_table(table, ["file"]):
        if row["split"] and row["split"].lower() not in SPLITS:
            raise row.error(f"the split {row['split']!r} is none of train, validation and test")
        if SPLITS.get(row["split"].lower(), TRAIN) == TRAIN:
            paths.append(table.parent / row["file"].replace("\\", "/"))
            if not paths[-1].is_file():
                raise row.error(f"no picture is named {row['file']!r}")
    return paths


def read_good_photos(folder: Path, exceptions: Path | None = None) -> GoodPhotos:
    """Every photo under the folder; or, if it has a photos.csv, the ones listed there for training.

    `exceptions` is a table of those that have a cast. One whose cast it does not give is left out.
    """
    table = next((path for path in folder.iterdir() if path.name.lower() == _LIST), None)
    paths = _listed_for_training(table) if table else sorted(filter(is_picture, folder.rglob("*")))
    rows = read_table(exceptions, ["file"]) if exceptions else []
    casts = {folder / row["file"].replace("\\", "/"): row.light() if row["r"] else None for row in rows}
    photos = tuple(path for path in paths if not is_raw(path) and casts.get(path, True))
    if not photos:
        raise InputError(f"{folder} has no labels.csv, and no photos to learn from")
    return GoodPhotos(folder.resolve().name, photos, {path: light for path, light in casts.items() if light})
