"""What each output was made from, as one small file in the output folder's `.greycard`."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from greycard.errors import OutputError
from greycard.files.identity import digest_of_file
from greycard.storage.output import write_bytes

FOLDER = ".greycard"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Made:
    """Digests of an output's ingredients and of its bytes; the run that wrote it; and what that run said and did.

    `task` is a digest of the input's path and the run's options. An output `is_merged` if it took in a user's edits.
    """

    recipe: str
    output: str
    run: str
    notice: str | None
    change: float = 0.0
    task: str = ""
    is_merged: bool = False


def in_the_way(output: Path, made: Made | None) -> OutputError:
    why = "was made from another input, settings or model" if made else "exists, and is not as greycard left it"
    return OutputError(f"{output} {why}; use --overwrite to replace it")


@dataclass(frozen=True)
class Record:
    path: Path

    @classmethod
    def of(cls, folder: Path, output: Path) -> "Record":
        return cls(folder.absolute() / FOLDER / digest(os.fsencode(output.relative_to(folder)))[:32])

    def _pledge(self, recipe: str) -> Path:
        return self.path.with_suffix(f".{recipe[:16]}")

    def made(self, output: Path, recipe: str) -> Made | None:
        """How greycard made the file at `output`, if it did and nobody has changed it."""
        if not output.is_file():
            return None
        wanted = digest_of_file(output)
        for path in (self._pledge(recipe), self.path):
            try:
                made = Made(**json.loads(path.read_bytes()))
            except (FileNotFoundError, ValueError, TypeError):
                continue
            if made.output == wanted:
                return made
        return None

    @contextmanager
    def keeping(self, made: Made) -> Iterator[None]:
        """Write the output within this. A pledge goes first, so that no kill leaves an output which is not known.

        Only a writer that succeeds touches the record itself, so the loser of a race does not spoil it.
        """
        data, pledge = json.dumps(asdict(made)).encode(), self._pledge(made.recipe)
        write_bytes(pledge, data, overwrite=True)
        try:
            yield
            write_bytes(self.path, data, overwrite=True)
        finally:
            pledge.unlink(missing_ok=True)
