"""Which files to read, and what to call their outputs."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from greycard.errors import InputError
from greycard.files.formats import PHOTO_SUFFIXES, is_picture, is_raw


@dataclass(frozen=True)
class Found:
    """`relative` is the file's place under the folder that was named; a file named by itself has only its name."""

    path: Path
    relative: Path
    named: bool


def _walk(folder: Path, skip: Path | None, problems: list[str]) -> Iterator[Path]:
    for root, folders, names in os.walk(folder, onerror=lambda e: problems.append(f"{e.filename}: {e.strerror}")):
        here = Path(root)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and (here / name).resolve() != skip)
        yield from filter(is_picture, (here / name for name in sorted(names)))


def find_inputs(paths: Iterable[Path], output: Path | None = None) -> tuple[list[Found], list[str]]:
    """Each picture once, and a line for each folder that gave none. The `output` folder is never entered."""
    skip = output and output.resolve()
    found: dict[Path, Found] = {}
    problems: list[str] = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, this never raises
            found.setdefault(Path(os.path.realpath(path)), Found(path, Path(path.name), named=True))
        elif path.resolve() == skip:
            raise InputError(f"{path} is the output folder, which is never read as input; choose another -o")
        elif files := list(_walk(path, skip, problems)):
            for file in files:
                found.setdefault(Path(os.path.realpath(file)), Found(file, file.relative_to(path), named=False))
        else:
            problems.append(f"{path}: no raw files or photos in this folder")
    return list(found.values()), problems


def output_format(path: Path, wanted: str | None) -> str:
    return wanted or ("jpg" if is_raw(path) else PHOTO_SUFFIXES.get(path.suffix.lower(), "jpg"))


def _names(found: Found, kind: str) -> list[Path]:
    """Ever more specific names: the plain one, then with the input's own extension, then with its folders."""
    own = found.relative.suffix
    suffix = own if PHOTO_SUFFIXES.get(own.lower()) == kind else f".{kind}"
    plain = found.relative.with_name(found.relative.stem + suffix)
    full = found.relative.with_name(found.relative.name + suffix)
    above = Path(os.path.abspath(found.path)).parts[1 : -len(found.relative.parts)]  # noqa: PTH100
    return [
        plain,
        full,
        *(Path(*above[start:], name) for start in reversed(range(len(above))) for name in (plain, full)),
    ]


def _folded(name: Path) -> str:
    return normalize("NFC", str(name)).casefold()


def output_names(inputs: Sequence[Found], wanted: str | None) -> list[Path]:
    """For each input, the plainest name that no other could take, even where letter case is ignored."""
    options = [_names(found, output_format(found.path, wanted)) for found in inputs]
    claims = Counter(name for names in options for name in set(map(_folded, names)))
    return [
        next((name for name in names if claims[_folded(name)] == 1), names[1].with_stem(f"{names[1].stem}-{index + 1}"))
        for index, names in enumerate(options)
    ]
