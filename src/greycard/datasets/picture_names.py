"""Finding the picture that a row of labels.csv names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from greycard.files.formats import is_picture
from greycard.storage.text import Row


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _stem(name: str) -> str:
    path = _path(name.lower())
    return str(path.with_suffix("") if is_picture(Path(path.name)) else path)


def bare_name(name: str) -> str:
    """In lower case, without folders or extension."""
    return _stem(name).rpartition("/")[2]


class Pictures:
    """A folder's pictures, found by name in any letter case, with or without extension or subfolder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inner_paths: set[PurePosixPath] = set()
        self._index: dict[str, set[Path]] = defaultdict(set)
        for path in filter(is_picture, folder.rglob("*")):
            inner_path = path.relative_to(folder).as_posix()
            self._inner_paths.add(PurePosixPath(inner_path))
            for name in (inner_path, path.name):
                self._index[name.lower()].add(path)
                self._index[_stem(name)].add(path)

    def from_inside(self, names: Sequence[str]) -> list[str]:
        """Paths that were written from anywhere, as they are from this folder, even if it has since moved.

        The folder's former path is the start that, once it is cut off, leaves most of them naming a picture.
        """
        paths = [_path(name) for name in names]
        votes = Counter(
            start for path in paths for start in path.parents if path.relative_to(start) in self._inner_paths
        )
        starts = [max(reversed(path.parents), key=votes.__getitem__, default=path) for path in paths]
        return [
            str(path.relative_to(start)) if votes[start] else name
            for name, path, start in zip(names, paths, starts, strict=True)
        ]

    def find(self, name: str, row: Row, besides: Iterable[Path] = ()) -> Path:
        name = name.replace("\\", "/")
        if (self._folder / name).is_file():
            return self._folder / name
        found = sorted(self._index.get(name.lower().removeprefix("./"), set()).difference(besides))
        if len(found) != 1:
            among = " and ".join(str(path.relative_to(self._folder)) for path in found[:2])
            raise row.error(
                f"{name!r} could be {among}; give the full name" if found else f"no picture is named {name!r}"
            )
        return found[0]
