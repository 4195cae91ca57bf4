"""The CSV that `--csv` writes and `--from` reads."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from greycard.errors import InputError
from greycard.files.text import Row, as_cell, check_unique, read_table
from greycard.light import Estimate
from greycard.types import RGB

COLUMNS = ("file", "r", "g", "b", "space", "temperature", "tint", "radius", "status", "method")


def cells(file: str, light: Estimate) -> list[str]:
    def rounded(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:z.{digits}f}"

    numbers = rounded(light.temperature, 0), rounded(light.tint, 1), rounded(light.radius, 2)
    return [
        as_cell(file),
        *(f"{value:.6f}" for value in light.illuminant),
        light.space,
        *numbers,
        light.status,
        light.method,
    ]


@dataclass(frozen=True)
class Saved:
    """One row, which gives a light by r, g and b, by temperature and tint, or both ways."""

    illuminant: RGB | None
    space: str
    temperature: float | None
    tint: float | None
    status: str
    method: str

    @classmethod
    def of(cls, row: Row) -> "Saved":
        kelvin = row.kelvin("temperature") if row["temperature"] else None
        tint = row.number("tint") if row["tint"] else None
        if not (has_light := bool(row["r"] or row["b"])) and kelvin is None:
            raise row.error("it gives neither r, g and b nor a temperature")
        return cls(row.light() if has_light else None, row["space"], kelvin, tint, row["status"].lower(), row["method"])


def _key(name: str) -> tuple[str, ...]:
    return PurePosixPath(normalize("NFC", name).replace("\\", "/").casefold()).parts


class SavedEstimates:
    """Rows are matched to files by path; where the shoot has moved, by the longest shared end of the path."""

    def __init__(self, path: Path) -> None:
        self.path = path
        rows = read_table(path, ["file"])
        check_unique(rows, (row["file"] and str(PurePosixPath(row["file"])) for row in rows))
        try:
            self._exact = {(base / r["file"]).resolve(): Saved.of(r) for base in (path.parent, Path()) for r in rows}
        except UnicodeEncodeError as error:
            raise InputError(f"{path}: this system's locale cannot spell {error.object!r}; use a UTF-8 one") from None
        self._by_ending: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in rows:
            # A row that names some other file which exists, in another folder, is about that file alone.
            if len(parts := _key(row["file"])) == 1 or not Path(row["file"]).exists():
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(row)

    def find(self, file: Path) -> Saved:
        if saved := self._exact.get(file.resolve()):
            return saved
        parts = _key(str(file.absolute()))
        rows = next(filter(None, (self._by_ending.get(parts[start:]) for start in range(len(parts)))), [])
        if len(rows) != 1:
            cause = f"rows {rows[0].line} and {rows[1].line} could both be" if rows else "no row is"
            raise InputError(f"{file}: in {self.path}, {cause} about this file")
        return Saved.of(rows[0])
