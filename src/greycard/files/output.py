"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from greycard.errors import Error, OutputError
from greycard.types import FilePath


def check_target(path: Path, *, overwrite: bool, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse to replace an input, under any name, or any other file unless asked."""
    try:
        if not path.exists():
            return
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None
    if any(source is not None and Path(source).exists() and path.samefile(source) for source in inputs):
        raise OutputError(f"{path} is an input, and inputs are never overwritten")
    if path.is_dir():
        raise OutputError(f"{path} is a folder; name a file")
    if not overwrite:
        raise OutputError(f"{path} exists; use --overwrite (overwrite=True) to replace it")


@contextmanager
def atomic(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden neighbour of `path` to write to, and move it into place only if the block succeeds."""
    check_target(path, overwrite=overwrite)
    draft = path.with_name(f".greycard-{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        check_target(path, overwrite=overwrite)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except Error:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_bytes(path: Path, data: bytes | bytearray, *, overwrite: bool = False) -> None:
    with atomic(path, overwrite=overwrite) as draft:
        draft.write_bytes(data)
