"""The CSV that `--csv` writes and `--from` reads."""

import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from greycard.core.light import Estimate
from greycard.errors import InputError
from greycard.storage.text import NOT_UNICODE, Row, as_cell, check_unique, read_table
from greycard.types import RGB

COLUMNS = (
    *("file", "r", "g", "b", "space", "temperature", "tint"),
    *("radius", "status", "method", "picture", "check", "scene"),
)
MASK = "mask"
"""The column of a chart's rectangle, with which the table serves as a data set's labels."""
SHOT = "shot"
"""The column of a clip's shot."""
_CHOSEN_METHODS = ("patch", "chart", "background", "match", "temperature", "edit")
_CHECKED = ("rgb", "temperature", "tint")


def _checksums(illuminant: RGB | None, kelvin: float | None, tint: float | None) -> list[str]:
    """One for each of `_CHECKED`, of the values and not of their spelling, which a spreadsheet changes."""
    values = illuminant and [round(value, 6) for value in illuminant], kelvin, tint
    return [f"{zlib.crc32(repr(value).encode()) % 2**16:04x}" for value in values]


def cells(
    file: str, light: Estimate, picture: str = "", chart_box: Sequence[int] | None = None, shot: int | None = None
) -> dict[str, str]:
    """By column."""

    def rounded(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:z.{digits}f}"

    rgb = [rounded(value, 6) for value in light.illuminant]
    kelvin, tint = rounded(light.temperature, 0), rounded(light.tint, 1)
    sums = _checksums(light.illuminant, *(float(cell) if cell else None for cell in (kelvin, tint)))
    details = rounded(light.radius, 2), light.status, light.method, picture, "-".join(["c", *sums])
    usual = [as_cell(file), *rgb, as_cell(light.space), kelvin, tint, *details, rounded(light.scene, 0)]
    return dict(zip(COLUMNS, usual, strict=True)) | {MASK: " ".join(map(str, chart_box or ())), SHOT: rounded(shot, 0)}


@dataclass(frozen=True)
class Saved:
    """One row, which gives a light by r, g and b, by temperature and tint, or both ways.

    `edited` names those of `_CHECKED` that are not as greycard wrote them. It is None when the row has no check.
    """

    illuminant: RGB | None
    space: str
    temperature: float | None
    tint: float | None
    method: str
    edited: tuple[str, ...] | None = None
    is_version_1: bool = False
    is_accepted: bool = False

    @property
    def is_greycards(self) -> bool:
        """Whether this is an estimate that nobody has edited or accepted. A card that the user chose is their edit."""
        return self.edited == () and not self.is_accepted and self.method not in _CHOSEN_METHODS

    @classmethod
    def of(cls, row: Row) -> "Saved":
        kelvin = row.kelvin("temperature") if row["temperature"] else None
        tint = row.number("tint") if row["tint"] else None
        light = row.light() if row["r"] or row["b"] else None
        if light is None and kelvin is None:
            raise row.error("it gives neither r, g and b nor a temperature")
        written, edited = row["check"].lower().split("-")[1:], None
        if len(written) == len(_CHECKED):
            compared = zip(_CHECKED, written, _checksums(light, kelvin, tint), strict=True)
            edited = tuple(name for name, before, now in compared if before != now)
        is_version_1 = bool(row["status"] and row["method"]) and not {"picture", "check"} & set(row.cells)
        is_accepted = row["accepted"].lower() == "yes"  # The review page's column.
        return cls(light, row["space"], kelvin, tint, row["method"].lower(), edited, is_version_1, is_accepted)


def _endings(name: str | Path) -> list[tuple[str, ...]]:
    """Each end of a path, longest first."""
    parts = PurePosixPath(normalize("NFC", str(name)).replace("\\", "/").casefold()).parts
    return [parts[start:] for start in range(len(parts))]


def _subject(row: Row) -> str:
    parts = str(PurePosixPath(row["file"])), row["picture"], row[SHOT] and f"shot {row[SHOT]}"
    return row["file"] and " ".join(filter(None, parts))


class SavedEstimates:
    """A row with a `picture` is about that picture, wherever it now is, and no other.

    Any other row is matched to `files` by path or, where the shoot has moved, by the longest shared end of the path.
    A clip's row without a `shot` is about all the shots that have none of their own.
    """

    def __init__(self, path: Path, files: Iterable[Path]) -> None:
        self.path = path
        self._rows = rows = read_table(path, ["file"])
        check_unique(rows, map(_subject, rows))
        self._shots = {row.line: row.number(SHOT) if row[SHOT] else None for row in rows}
        self._saved = {row.line: Saved.of(row) for row in rows}
        self._files = Counter(ending for file in files for ending in _endings(file.absolute()))
        self._by_picture: dict[str, list[Row]] = defaultdict(list)
        self._by_path: dict[Path, list[Row]] = defaultdict(list)
        self._by_ending: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in rows:
            self._by_picture[row["picture"].lower()].append(row)
            if named := self._existing(row):
                self._by_path[named].append(row)
            else:
                self._by_ending[next(filter(self._files.get, _endings(row["file"])), ())].append(row)
        self._undecoded = next((row for row in rows if not row.is_unicode), None)

    def _existing(self, row: Row) -> Path | None:
        """The file that the row names, as seen from the table or else from here."""
        places = (base / row["file"] for base in (self.path.parent, Path()))
        return next((place.resolve() for place in places if os.path.exists(place)), None)  # noqa: PTH110 - never raises

    def _error(self, cause: str) -> InputError:
        return InputError(f"in {self.path}, {cause}")

    def shots_named(self, file: Path) -> list[float]:
        """In the rows that have this clip's path."""
        return [shot for row in self._by_path.get(file.resolve(), []) if (shot := self._shots[row.line]) is not None]

    def find(self, file: Path, picture: str, shot: int | None = None) -> Saved:
        rows = self._rows_about(file, picture)
        for wanted in (shot, None):
            if chosen := [row for row in rows if self._shots[row.line] == wanted]:
                first = self._saved[chosen[0].line]
                if other := next((row for row in chosen if self._saved[row.line] != first), None):
                    raise self._error(f"rows {chosen[0].line} and {other.line} could both be about it")
                return first
        raise self._error(
            "its row has a shot, and it is no clip" if shot is None else f"no row is about its shot {shot}"
        )

    def _rows_about(self, file: Path, picture: str) -> list[Row]:
        at_path = self._by_path.get(file.resolve(), [])
        if rows := [row for row in at_path if row["picture"].lower() in ("", picture)]:
            return rows
        endings = _endings(file.absolute())
        if copies := self._by_picture.get(picture):
            shared = {row.line: len(set(endings) & set(_endings(row["file"]))) for row in copies}
            longest = max(shared.values())
            return [row for row in copies if shared[row.line] == longest]
        for ending in endings:
            if rows := [row for row in self._by_ending.get(ending, []) if not row["picture"]]:
                if self._files[ending] > 1:
                    raise self._error(f"row {rows[0].line} could be about several files; add its folder")
                return rows
        if namesakes := at_path or [row for ending in endings for row in self._by_ending.get(ending, [])]:
            raise self._error(
                f"no row is about this file: row {namesakes[0].line} was made for another picture of that name. "
                "To apply it anyway, clear its picture cell"
            )
        hint = f". Row {self._undecoded.line} {NOT_UNICODE}" if self._undecoded else ""
        raise self._error(f"no row is about this file{hint}")
