"""What each output was made from, as one small file in the output folder's `.greycard`."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from greycard.files.identity import digest_of_file
from greycard.storage.output import write_bytes

FOLDER = ".greycard"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Made:
    """Digests of an output's ingredients and of its bytes; the run that wrote it; and what that run said and did.

    `task` is a digest of the input's path and the run's options. An output `is_merged` if it took in a user's edits.
    `shot` holds the names by which its input is known again. Records from before 0.3.0 have none.
    """

    recipe: str
    output: str
    run: str
    notice: str | None
    change: float = 0.0
    task: str = ""
    is_merged: bool = False
    shot: Sequence[str] = ()


def _read(path: Path) -> Made | None:
    try:
        return Made(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


@dataclass(frozen=True)
class Record:
    path: Path

    @classmethod
    def of(cls, folder: Path, output: Path) -> "Record":
        return cls(folder.absolute() / FOLDER / digest(os.fsencode(output.relative_to(folder)))[:32])

    def _pledge(self, output_digest: str) -> Path:
        return self.path.with_suffix(f".{output_digest[:16]}")

    def made(self, output: Path) -> tuple[Made | None, bool]:
        """How greycard last made the file at `output`, and whether it is still untouched."""
        present = digest_of_file(output)
        made = _read(self._pledge(present)) or _read(self.path)
        return made, made is not None and made.output == present

    @contextmanager
    def keeping(self, made: Made) -> Iterator[None]:
        """Write the output within this. A pledge goes first, so that no kill leaves an output which is not known.

        Only a writer that succeeds touches the record itself, so the loser of a race does not spoil it.
        """
        data, pledge = json.dumps(asdict(made)).encode(), self._pledge(made.output)
        write_bytes(pledge, data, overwrite=True)
        try:
            yield
            write_bytes(self.path, data, overwrite=True)
        finally:
            pledge.unlink(missing_ok=True)
