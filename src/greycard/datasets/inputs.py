"""A table of other methods' estimates, for fusing: a true light and three columns for each method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from greycard.datasets.dataset import fingerprints, folds_of, grouped
from greycard.errors import InputError
from greycard.storage.text import check_unique, column_name, read_table
from greycard.types import Array

SPLITS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}
TRAIN = 0
VALIDATION = 1
TEST = 2


@dataclass(frozen=True, eq=False)
class InputsTable:
    """One entry for each still or burst.

    `estimates` is N x frames x inputs x 3, with short bursts padded at the front; `present` marks the real frames.
    """

    name: str
    inputs: tuple[str, ...]
    names: Array
    estimates: Array
    present: Array
    lights: Array
    folds: Array
    published_folds: Array
    splits: Array

    def __len__(self) -> int:
        return len(self.names)

    @property
    def stills(self) -> Array:
        """N x inputs x 3: the last frame's estimates."""
        return self.estimates[:, -1]

    @property
    def tested(self) -> "InputsTable":
        """The test split, or without one the whole table."""
        return self.subset(self.splits == TEST) if (self.splits == TEST).any() else self

    def subset(self, keep: Array) -> "InputsTable":
        columns = ("names", "estimates", "present", "lights", "folds", "published_folds", "splits")
        return replace(self, **{column: getattr(self, column)[keep] for column in columns})

    def select(self, inputs: Sequence[str]) -> "InputsTable":
        names = [input_name(name) for name in inputs]
        if missing := [name for name in names if name not in self.inputs]:
            column = missing[0].replace("-", "_")
            raise InputError(f"{self.name}: missing columns {column}_r, _g and _b; it has {', '.join(self.inputs)}")
        return replace(self, inputs=tuple(names), estimates=self.estimates[:, :, [self.inputs.index(n) for n in names]])

    def fingerprints(self) -> Array:
        return fingerprints(self.names, self.lights)


def input_name(column: str) -> str:
    return column_name(column).replace("_", "-")


def padded(bursts: Sequence[Array], longest: int) -> tuple[Array, Array]:
    """The last `longest` frames of each burst, padded at the front with its first, and which frames are real."""
    length = min(max(map(len, bursts)), longest)
    steps = [np.arange(len(burst) - length, len(burst)) for burst in bursts]
    return np.array([burst[at.clip(0)] for burst, at in zip(bursts, steps, strict=True)]), np.array(steps) >= 0


def read_inputs_table(path: Path, longest: int = 17) -> InputsTable:
    rows = read_table(path, ["r", "g", "b"])
    header = max((row.cells for row in rows), key=len)
    methods = list(dict.fromkeys(column[:-2] for column in header if column.endswith(("_r", "_g", "_b"))))
    is_burst = "sequence" in header
    needed = [f"{method}_{channel}" for method in methods for channel in "rgb"] + ["frame" if is_burst else "name"]
    if missing := [column for column in needed if column not in header]:
        raise InputError(f"{path}, header row: missing column {', '.join(missing)}")
    if not methods:
        raise InputError(f"{path}, header row: no estimates; each method needs columns METHOD_r, METHOD_g and METHOD_b")
    names = [f"{row['split']}/{row['sequence']}".lstrip("/") if is_burst else row["name"] for row in rows]
    check_unique(rows, (f"{n}/{row.integer('frame')}" if is_burst else n for n, row in zip(names, rows, strict=True)))
    if names[-1].lower() in ("total", "sum", "mean", "average"):
        raise rows[-1].error(f"{names[-1]!r} looks like a summary and not an image; delete the row")
    for row in rows:
        if row["split"] and row["split"].lower() not in SPLITS:
            raise row.error(f"the split {row['split']!r} is none of train, validation and test")
    values = np.array([[row.light(f"{method}_") for method in methods] for row in rows])
    lights = np.array([row.light() for row in rows])
    order, sequences = grouped(rows)
    bursts = np.split(order, np.flatnonzero(np.diff(sequences[order])) + 1)
    last = [burst[-1] for burst in bursts]
    return InputsTable(
        str(path),
        tuple(map(input_name, methods)),
        np.array(names)[last],
        *padded([values[burst] for burst in bursts], longest),
        lights[last],
        folds_of(rows, sequences)[last],
        folds_of(rows, sequences, "published_fold" if "published_fold" in header else "fold")[last],
        np.array([SPLITS.get(rows[index]["split"].lower(), TRAIN) for index in last]),
    )
