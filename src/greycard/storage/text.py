"""Text files as people save them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from greycard.errors import InputError
from greycard.types import RGB, FilePath

MAX_BYTES = 256 * 2**20
_SYNONYMS = {
    "red": "r",
    "green": "g",
    "blue": "b",
    "filename": "file",
    "file_name": "file",
    "kelvin": "temperature",
    "temp": "temperature",
    "temperature_(k)": "temperature",
    "nm": "wavelength",
    "wavelength_(nm)": "wavelength",
    "wavelength_nm": "wavelength",
}


NOT_UNICODE = "is not UTF-8 text; save the file as UTF-8"


def read_text(path: FilePath, errors: str = "surrogateescape") -> str:
    """UTF-8, UTF-16 or UTF-32. Other bytes pass through as they do in file names, so such names still match."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a text file")
        data = Path(path).read_bytes()
        return data.decode(json.detect_encoding(data), errors)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} {NOT_UNICODE}") from None


def read_json(path: FilePath) -> Any:
    try:
        return json.loads(read_text(path, "strict"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def parse_number(text: str) -> float:
    """A decimal comma is as good as a point."""
    return float(normalize("NFKC", text).replace(",", ".").replace("\N{MINUS SIGN}", "-"))


@dataclass(frozen=True)
class Row:
    """One row of a table, which knows where it is so that errors can say so."""

    path: FilePath
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def is_unicode(self) -> bool:
        return not any(re.search("[\udc80-\udcff]", cell) for cell in self.cells.values())

    def error(self, cause: str) -> InputError:
        hint = "" if self.is_unicode else f". The row {NOT_UNICODE}"
        return InputError(f"{self.path}, row {self.line}: {cause}{hint}")

    def number(self, column: str) -> float:
        try:
            value = parse_number(self[column])
        except ValueError:
            cause = f"{self[column]!r} is not a number" if self[column] else "it is empty"
            raise self.error(f"column {column}: {cause}") from None
        if not math.isfinite(value):
            raise self.error(f"column {column}: {self[column]!r} is not finite")
        return value

    def kelvin(self, column: str) -> float:
        """No light is colder than 1000 K, so a mark before exactly three digits groups thousands."""
        grouped = re.fullmatch(r"(\d{1,3})[\s,.']?(\d{3})(?:[,.]0*)?\s*[kK]?", self[column])
        return float("".join(grouped.groups())) if grouped else self.number(column)

    def integer(self, column: str) -> int:
        if not (value := self.number(column)).is_integer():
            raise self.error(f"column {column}: {self[column]!r} is not a whole number")
        return int(value)

    def light(self, prefix: str = "") -> RGB:
        r, g, b = (self.number(prefix + channel) for channel in "rgb")
        if min(r, g, b) <= 0:
            raise self.error(f"the light {prefix}r, {prefix}g, {prefix}b = {r:g}, {g:g}, {b:g} is zero or negative")
        return r / g, 1.0, b / g


def column_name(cell: str) -> str:
    name = re.sub(r"[\s\-]+", "_", cell.strip().lower())
    return _SYNONYMS.get(name, name)


def read_table(path: FilePath, required: Sequence[str]) -> list[Row]:
    """The rows under the header, which is the first line that holds `required` under any usual separator."""
    lines = list(io.StringIO(read_text(path), newline=""))
    try:
        headers = [
            (start, separator, [column_name(cell) for cell in next(csv.reader([line], delimiter=separator), [])])
            for start, line in enumerate(lines[:50])
            for separator in ",;\t|"
        ]
        if not headers:
            raise InputError(f"{path} is empty")
        start, separator, header = max(headers, key=lambda found: len(set(required) & set(found[2])))
        if missing := [name for name in required if name not in header]:
            raise InputError(f"{path}, row {start + 1}: missing column {', '.join(missing)}")
        if twice := sorted({name for name in header if name and header.count(name) > 1}):
            raise InputError(f"{path}, row {start + 1}: column {twice[0]} appears twice")
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
        rows = []
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            row = Row(path, start + 1 + reader.line_num, dict(zip(header, cells, strict=False)))
            if any(cells[len(header) :]):
                raise row.error(f"{len(cells)} cells under {len(header)} columns; quote cells that hold {separator!r}")
            if any(cells) and [column_name(cell) for cell in cells] != header:
                rows.append(row)
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table: {error}") from None
    if not rows:
        raise InputError(f"{path} has no rows under its header")
    return rows


def check_unique(rows: Sequence[Row], keys: Iterable[str]) -> None:
    first: dict[str, int] = {}
    for row, key in zip(rows, keys, strict=True):
        if not key:
            raise row.error("the name is empty")
        if "\0" in key:
            raise row.error("the name holds a NUL character")
        if first.setdefault(key, row.line) != row.line:
            raise row.error(f"the name {key!r} is repeated from row {first[key]}")


def as_cell(path: str) -> str:
    """A file name that a spreadsheet will not run as a formula, and that still names the same file."""
    return "./" + path if path.startswith(tuple("=+-@\t\r ")) else path


def csv_line(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\r\n").writerow(cells)
    return buffer.getvalue().removesuffix("\r\n") + "\n"
