"""Paths as the review page holds them. A page gets passed around, so it must not say where the shoot is kept."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path


def _short_names(paths: Sequence[Path]) -> dict[str, str]:
    """By absolute path. A relative path stays as typed; the others keep the fewest last parts that tell them apart."""
    names = {path: path for path in paths}
    absolute = [path for path in names if path.is_absolute()]
    for depth in range(1, max((len(path.parts) for path in absolute), default=0)):
        names |= {path: Path(*path.parts[1:][-depth:]) for path in absolute}
        if len(set(names.values())) == len(names):
            break
    return {str(path.absolute()): str(name) for path, name in names.items()}


def shortener(paths: Sequence[Path]) -> Callable[[str], str]:
    """A function that shortens each of `paths`, and what lies below it, in a file's name or a message."""
    names = _short_names(paths)
    longest_first = sorted(names, key=len, reverse=True)
    pattern = re.compile(rf"""(?<![^\s'"(])(?:{"|".join(map(re.escape, longest_first))})""")
    return lambda text: pattern.sub(lambda found: names[found[0]], text)


def from_page(path: Path, page_folder: Path, shoot_name: str) -> str | None:
    """The way from the page to `path`, unless that leads up, and then down through a folder other than the shoot's."""
    path, page_folder = path.parent.resolve() / path.name, page_folder.resolve()
    above = path.parent.parent if path.parent.name == shoot_name else path.parent
    if path.is_relative_to(page_folder) or page_folder.is_relative_to(above):
        return Path(os.path.relpath(path, page_folder)).as_posix()
    return None
