"""Which files to read, and what to call their outputs."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from greycard.batch import editor_output, records
from greycard.batch.records import Record
from greycard.errors import InputError, counted
from greycard.files.formats import CLIP_SUFFIXES, PHOTO_SUFFIXES, UNREAD_SUFFIXES, is_picture, is_raw


@dataclass(frozen=True)
class Found:
    """`relative` is the file's place under the folder that was named; a file named by itself has only its name."""

    path: Path
    relative: Path
    named: bool


@dataclass
class FoundInputs:
    """`problems` are failures, such as an empty folder. `notices` say what was left out on purpose."""

    files: list[Found] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


class _Walk:
    """Through folders and the links in them, each real folder once. The `output` folder is never entered."""

    def __init__(self, output: Path | None, inputs: FoundInputs, named_clips: Iterable[Path]) -> None:
        self._output, self._inputs, self._named_clips = output, inputs, {clip.resolve() for clip in named_clips}
        self.clips: Counter[str] = Counter()
        self.other_pictures: Counter[str] = Counter()
        self.own_outputs = 0

    def _enters(self, folder: Path, top: Path, seen: set[Path]) -> bool:
        real = folder.resolve()
        if folder.name.startswith(".") or real == self._output or real in seen:
            return False
        # What lies within the top folder is reached by its own name, and what lies around it would be a loop.
        if folder.is_symlink() and (real.is_relative_to(top) or top.is_relative_to(real)):
            return False
        seen.add(real)
        return True

    def _takes(self, path: Path, output_folders: Sequence[Path]) -> bool:
        suffix = path.suffix.lower()
        if not is_picture(path):
            if not path.name.startswith(".") and not (self._named_clips and path.resolve() in self._named_clips):
                self._inputs.passed_over.append(path)
                self.clips.update({suffix} & CLIP_SUFFIXES)
                self.other_pictures.update({suffix} & UNREAD_SUFFIXES)
            return False
        if any(Record.of(folder, path).path.exists() for folder in output_folders):
            self._inputs.passed_over.append(path)
            self.own_outputs += 1
            return False
        return True

    def pictures(self, folder: Path) -> Iterator[Path]:
        def report(error: OSError) -> None:
            self._inputs.problems.append(f"{error.filename}: {error.strerror}")

        top, seen, output_folders = folder.resolve(), set[Path](), set[Path]()
        for root, folders, names in os.walk(folder, onerror=report, followlinks=True):
            here = Path(root)
            if records.FOLDER in folders and here != folder:
                output_folders.add(here)
            above = [parent for parent in (here, *here.parents) if parent in output_folders]
            folders[:] = [name for name in sorted(folders) if self._enters(here / name, top, seen)]
            yield from (here / name for name in sorted(names) if self._takes(here / name, above))

    def notices(self) -> Iterator[str]:
        for counts, noun, advice in (
            (self.clips, "clip", "name a clip to estimate or report, or balance it with greycard video"),
            (self.other_pictures, "other picture", "convert them to DNG, TIFF or PNG"),
        ):
            if total := counts.total():
                yield f"passed over {counted(total, noun)} ({', '.join(sorted(counts))}); {advice}"
        if self.own_outputs:
            yield f"left out {counted(self.own_outputs, 'picture')} that greycard wrote; name their folder to read them"


def find_inputs(paths: Iterable[Path], output: Path | None = None, named_clips: Iterable[Path] = ()) -> FoundInputs:
    """Each picture once. The `named_clips` are read too, so they are not passed over."""
    inputs, skip = FoundInputs(), output and output.resolve()
    walk = _Walk(skip, inputs, named_clips)
    found: dict[Path, Found] = {}
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, this never raises
            found.setdefault(Path(os.path.realpath(path)), Found(path, Path(path.name), named=True))
        elif path.resolve() == skip:
            raise InputError(f"{path} is the output folder, which is never read as input; choose another -o")
        elif files := list(walk.pictures(path)):
            for file in files:
                found.setdefault(Path(os.path.realpath(file)), Found(file, file.relative_to(path), named=False))
        else:
            inputs.problems.append(f"{path}: no raw files or photos in this folder")
    inputs.files, inputs.notices = list(found.values()), list(walk.notices())
    return inputs


def for_editor(files: Sequence[Found], wanted: str | None, output: Path | None) -> FoundInputs:
    """When only the balance is wanted, the files without the photos that lie in folders among the raws."""
    if wanted is None or wanted not in editor_output.KINDS or not any(is_raw(found.path) for found in files):
        return FoundInputs(list(files))
    inputs = FoundInputs([found for found in files if found.named or is_raw(found.path)])
    if photos := len(files) - len(inputs.files):
        inputs.notices.append(f"passed over {counted(photos, 'photo')}; --format {wanted} is for raw files")
    if copies := sum(output_format(found.path, wanted) != wanted for found in inputs.files):
        place = output or f"a folder named {editor_output.COPIES}"
        inputs.notices.append(
            f"Adobe ignores a DNG's sidecar, so for {counted(copies, 'DNG')} open the balanced copy in {place}"
        )
    return inputs


def output_format(path: Path, wanted: str | None) -> str:
    if wanted:
        return editor_output.kind_for(path, wanted)
    return "jpg" if is_raw(path) else PHOTO_SUFFIXES.get(path.suffix.lower(), "jpg")


def _plain_and_full(found: Found, kind: str) -> tuple[Path, Path]:
    """An output's name without the input's own extension, and with it."""
    if kind in ("darktable", "rawtherapee"):  # These editors know a sidecar by the raw's whole name.
        return (name := editor_output.SIDECARS[kind].path_for(found.relative)), name
    present = found.relative.suffix
    suffix = present if PHOTO_SUFFIXES.get(present.lower()) == kind else f".{kind}"
    return found.relative.with_name(found.relative.stem + suffix), found.relative.with_name(
        found.relative.name + suffix
    )


def names_for(found: Found, plain: Path, full: Path) -> list[Path]:
    """Ever more specific names: those two, and then each under the input's folders."""
    above = Path(os.path.abspath(found.path)).parts[1 : -len(found.relative.parts)]  # noqa: PTH100
    return [
        plain,
        full,
        *(Path(*above[start:], name) for start in reversed(range(len(above))) for name in (plain, full)),
    ]


def _folded(name: Path) -> str:
    return normalize("NFC", str(name)).casefold()


def output_names(inputs: Sequence[Found], wanted: str | None) -> list[Path]:
    return distinct([names_for(found, *_plain_and_full(found, output_format(found.path, wanted))) for found in inputs])


def distinct(options: Sequence[Sequence[Path]]) -> list[Path]:
    """For each input, the plainest of its names that no other could take, even where letter case is ignored."""
    claims = Counter(name for names in options for name in set(map(_folded, names)))
    return [
        next((name for name in names if claims[_folded(name)] == 1), names[1].with_stem(f"{names[1].stem}-{index + 1}"))
        for index, names in enumerate(options)
    ]
