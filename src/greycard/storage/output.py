"""Writing a file whole or not at all, for no more readers than its inputs have."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from greycard.errors import Error, OutputError
from greycard.types import FilePath

Inputs = Iterable[FilePath | None]


def _exists_error(path: Path) -> OutputError:
    return OutputError(f"{path} exists; use --overwrite (overwrite=True) to replace it")


def check_target(path: Path, *, overwrite: bool, inputs: Inputs = ()) -> None:
    """Refuse to replace an input, under any name, or any other file unless asked."""
    try:
        if not path.exists():
            return
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None
    if any(source is not None and Path(source).exists() and path.samefile(source) for source in inputs):
        raise OutputError(f"{path} is an input, and inputs are never overwritten")
    if not path.is_file():
        raise OutputError(f"{path} is a folder or a device; name a file")
    if not overwrite:
        raise _exists_error(path)


def _narrowed(mode: int, group: int, inputs: Inputs) -> int:
    """`mode` without access for the group, or for everyone else, where they cannot read one of the inputs."""
    for status in (Path(source).stat() for source in inputs if source is not None and Path(source).exists()):
        if not status.st_mode & stat.S_IROTH:
            mode &= ~stat.S_IRWXO
        if not status.st_mode & (stat.S_IRGRP if status.st_gid == group else stat.S_IROTH):
            mode &= ~stat.S_IRWXG
    return mode


def _inherit(draft: Path, earlier: Path) -> None:
    """Give the draft the extended attributes, the group and the owner of the file that it replaces, where allowed."""
    status = earlier.stat()
    if hasattr(os, "listxattr"):
        with suppress(OSError):  # Some file systems have none.
            for name in os.listxattr(earlier):
                with suppress(OSError):
                    os.setxattr(draft, name, os.getxattr(earlier, name))
    if hasattr(os, "chown"):
        with suppress(OSError):  # The group goes first, since only the superuser may give a file away.
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)


def _claim(draft: Path, path: Path) -> None:
    """Give the draft a name that nothing has yet, in one step, so that of two writers only one succeeds."""
    try:
        path.hardlink_to(draft)
    except OSError:  # The name is taken, or this is a card or a share that has no links.
        path.touch(exist_ok=False)
        draft.replace(path)


@contextmanager
def atomic(path: Path, *, overwrite: bool = False, inputs: Inputs = ()) -> Iterator[Path]:
    """Yield a hidden neighbour of `path` to write to, and move it into place only if the block succeeds.

    `inputs` are the files that it is made from. A symbolic link stays one, and the file behind it is written.
    """
    check_target(path, overwrite=overwrite)
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".greycard-{secrets.token_hex(6)}.part")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        fresh = draft.stat()
        draft.chmod(stat.S_IMODE(_narrowed(fresh.st_mode, fresh.st_gid, inputs := [*inputs, real])))
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if overwrite and real.exists():
            _inherit(draft, real)
            draft.chmod(stat.S_IMODE(_narrowed(real.stat().st_mode, draft.stat().st_gid, inputs)))
        if overwrite:
            draft.replace(real)
        else:
            _claim(draft, real)
    except Error:
        raise
    except OSError as error:
        if isinstance(error, FileExistsError) and real.exists():
            raise _exists_error(path) from None
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_bytes(path: Path, data: bytes | bytearray, *, overwrite: bool = False, inputs: Inputs = ()) -> None:
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft:
        draft.write_bytes(data)
