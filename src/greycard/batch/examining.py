"""Reading a batch's files for their lights, before any is corrected."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.batch.planning import Found
from greycard.batch.running import Failure
from greycard.files.estimates_table import cells
from greycard.files.formats import read_file
from greycard.files.identity import name_of
from greycard.pictures.opening import decoded, naming
from greycard.pictures.picture_file import PictureFile
from greycard.pictures.read_options import ReadOptions

KEPT_BYTES = 300 * 2**20
_BYTES_TO_A_PIXEL = 3


class Files:
    """Opens a batch's files. What is read `for_later` is kept, up to `KEPT_BYTES`, so that it is decoded only once.

    A cluster's worker gets a copy that keeps nothing, since the next job for that file may go to another.
    """

    def __init__(self, options: ReadOptions, room: int = KEPT_BYTES) -> None:
        self.options, self._room, self._lock = options, room, Lock()
        self._data: dict[Path, bytes] = {}
        self._pictures: dict[Path, PictureFile] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Files, (self.options, 0)

    def _has_room_for(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._room
            self._room -= size * fits
        return fits

    def read(self, path: Path) -> bytes:
        return self._data.get(path) or read_file(path)

    @contextmanager
    def open(self, path: Path, data: bytes | None = None, *, for_later: bool = False) -> Iterator[PictureFile]:
        with naming(path):
            data = data or self.read(path)
            picture = self._pictures.pop(path, None) or decoded(data, path, self.options)
            self._data.pop(path, None)
            try:
                yield picture
                if for_later and self._has_room_for(
                    len(data) + _BYTES_TO_A_PIXEL * picture.shape[0] * picture.shape[1]
                ):
                    self._data[path], self._pictures[path] = data, picture
            finally:
                if path not in self._pictures:
                    picture.close()


class Shot(NamedTuple):
    """Its place in a clip, from 0, and the times of its first and last frames."""

    number: int
    start: float
    end: float

    @property
    def span(self) -> str:
        return f"{self.start:.2f} to {self.end:.2f} s"


@dataclass(frozen=True)
class Examined:
    """`picture` names the stored pixels, as a table of estimates does. It may be a clip's `shot`."""

    finding: Finding
    picture: str
    shot: Shot | None = None

    def label(self, name: str) -> str:
        return f"{name}, shot {self.shot.number} ({self.shot.span})" if self.shot else name

    def cells(self, name: str) -> dict[str, str]:
        """Its row in a table of estimates."""
        return cells(
            name, self.finding.estimate, self.picture, self.finding.subject.chart_box, self.shot and self.shot.number
        )

    @classmethod
    def of(cls, picture: PictureFile, light_source: LightSource) -> "Examined":
        return cls(light_source.find(picture), name_of(picture.stored_rows))


def examine(path: Path, files: Files, light_source: LightSource, *, for_later: bool = False) -> Examined:
    with files.open(path, for_later=for_later) as picture:
        return Examined.of(picture, light_source)


Pooling = Callable[[Sequence[Finding]], Sequence[Finding]]


def pooled(
    results: Iterable[tuple[Found, Examined | Failure]], pooling: Pooling
) -> Iterator[tuple[Found, Examined | Failure]]:
    """The same results in the same order, with their findings pooled."""
    pairs = list(results)
    findings = iter(pooling([result.finding for _, result in pairs if isinstance(result, Examined)]))
    for item, result in pairs:
        if isinstance(result, Examined):
            finding = next(findings)
            result = (
                Failure(f"{item.path}: {finding.series.failure}")
                if finding.series.failure
                else Examined(finding, result.picture)
            )
        yield item, result
