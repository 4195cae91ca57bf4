"""Labelled images: a folder with labels.csv, its pictures and perhaps camera.json, or a published set."""

import hashlib
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.datasets.picture_names import Pictures, bare_name
from greycard.datasets.published.layouts import is_published, listings_in
from greycard.datasets.published.listing import Listing
from greycard.errors import InputError
from greycard.pictures.opening import open_file, open_picture
from greycard.pictures.read_options import ReadOptions, read_mask
from greycard.storage.text import Row, check_unique, read_table
from greycard.types import Array

MAX_ARCHIVE_BYTES = 8 * 2**30
_RECTANGLE = re.compile(r"(\d+)\D+(\d+)\D+(\d+)\D+(\d+)")


@dataclass(frozen=True, eq=False)
class Dataset:
    """One camera's labelled images. `rows` picks from the whole folder, so a subset shares its reader."""

    name: str
    camera: Camera
    names: Array
    lights: Array
    folds: Array
    sequences: Array
    rows: Array
    read: Callable[[int], Image]
    files: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def family(self) -> str:
        """The set that the camera belongs to: the folder's name up to its first hyphen."""
        return self.name.partition("-")[0]

    def image(self, index: int) -> Image:
        return self.read(int(self.rows[index]))

    def images(self) -> Iterator[Image]:
        return (self.image(index) for index in range(len(self)))

    def subset(self, keep: Array) -> "Dataset":
        columns = {name: getattr(self, name)[keep] for name in ("names", "lights", "folds", "sequences", "rows")}
        return replace(self, **columns)

    def with_camera(self, camera: Camera) -> "Dataset":
        """The same pixels, as if this were all that is known of the camera."""
        return replace(self, camera=camera, read=lambda row: self.read(row).replace(camera=camera))

    def bursts(self) -> list[Array]:
        """The indices of each sequence's frames, in order. A still is a sequence of one."""
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.sequences)) + 1)

    def fingerprints(self) -> Array:
        return fingerprints(self.names, self.lights)


def fingerprints(names: Iterable[str], lights: Array) -> Array:
    """Two numbers for each image: from its name with its rough light, and from its exact light.

    The first finds a scene again at another size or precision, and the second under another name.
    """
    keys = [
        key
        for name, (r, _, b) in zip(names, lights, strict=True)
        for key in (f"{bare_name(name)} {r:.1f} {b:.1f} {r + b:.2f}", f"{r:.6f} {b:.6f}")
    ]
    digests = b"".join(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def _named(folder: Path, name: str) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def _has_labels(folder: Path) -> bool:
    """Whether the labels are in this very folder, as labels.csv or in a published layout."""
    return folder.is_dir() and (_named(folder, "labels.csv") is not None or is_published(folder))


def is_dataset(folder: Path) -> bool:
    """A published set counts as one even when it has a folder for each camera."""
    return _has_labels(folder) or any(map(is_published, folder.glob("*/")))


def _dataset_folders(folder: Path) -> list[Path]:
    """The folder itself, or those in it. A published set's cameras may be a level deeper."""
    if _has_labels(folder):
        return [folder]
    found: list[Path] = []
    for inner in sorted(folder.glob("*/")):
        found += [inner] if _has_labels(inner) else filter(is_published, sorted(inner.glob("*/")))
    return found


def holds_datasets(folder: Path) -> bool:
    return bool(_dataset_folders(folder))


def camera_of(folder: Path) -> Camera | None:
    path = _named(folder, "camera.json")
    return Camera.load(path) if path else None


def _masked(image: Image, shape: tuple[int, ...], mask: Path | re.Match[str] | None, row: Row) -> Image:
    if mask is None:
        return image
    size = image.pixels.shape[:2]
    if isinstance(mask, Path):
        usable = read_mask(mask, size)
        if usable.mean() < 0.2:
            raise row.error(f"{mask.name} hides most of the picture; a mask is black on the chart and white elsewhere")
    else:
        x, y, width, height = (int(number) * size[0] / shape[0] for number in mask.groups())
        usable = np.ones(size, bool)
        usable[int(y) : int(np.ceil(y + height)), int(x) : int(np.ceil(x + width))] = False
    return image.replace(mask=usable if image.mask is None else usable & image.mask)


def _read_archive(path: Path, count: int) -> Array:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("images.npy") as stored:
            read_header = npy.read_array_header_1_0 if npy.read_magic(stored) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(stored)
            if math.prod(shape) * dtype.itemsize > MAX_ARCHIVE_BYTES:
                raise InputError(f"{path} is past the limit of {MAX_ARCHIVE_BYTES >> 30} GB; use picture files")
            if math.prod(shape) * dtype.itemsize > archive.getinfo("images.npy").file_size:
                raise InputError(f"{path} is damaged: it holds less than its shape {shape} needs")
            stored.seek(0)
            images: Array = npy.read_array(stored)
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is not an .npz archive with an array named images") from None
    if images.ndim != 4 or len(images) != count:
        raise InputError(f"{path} has shape {images.shape}, but its labels need {count} x H x W x 3")
    return images


def grouped(rows: Sequence[Row]) -> tuple[Array, Array]:
    """The order that puts each sequence's frames together, and the sequence of each row."""
    numbers: dict[object, int] = {}
    keys = [(row["split"], row["sequence"]) if row["sequence"] else row.line for row in rows]
    sequences = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    frames = [row.integer("frame") if row["sequence"] else 0 for row in rows]
    return np.lexsort(np.array([frames, sequences])), sequences


def folds_of(rows: Sequence[Row], sequences: Array, column: str = "fold") -> Array:
    """Without a fold column, three runs of consecutive rows: neighbours show the same scene, so must stay together."""
    if any(row[column] for row in rows):
        return np.array([row.integer(column) for row in rows])
    return _three_runs(sequences)


def _three_runs(sequences: Array) -> Array:
    return np.asarray(sequences * 3 // (sequences.max() + 1))


def _read_labels(labels: Path, files: Pictures) -> tuple[list[Row], list[str]]:
    """The rows, and the name of each one's picture. The table may be one that `estimate --csv` wrote."""
    rows = read_table(labels, ["r", "g", "b"])
    header = max((row.cells for row in rows), key=len)
    if "name" in header:
        names = [row["name"] for row in rows]
    elif "file" in header:
        names = files.from_inside([row["file"] for row in rows])
    else:
        raise InputError(f"{labels}, header row: missing column name (or file)")
    check_unique(rows, names)
    for name, row in zip(names, rows, strict=True):
        if row["status"].lower() == "no-evidence":
            raise row.error(f"no light was found in {name} (its status is no-evidence); delete the row")
    return rows, names


def _read_labelled(folder: Path, labels: Path, read_options: ReadOptions) -> Dataset:
    files = Pictures(folder)
    rows, names = _read_labels(labels, files)
    lights = np.array([row.light() for row in rows])
    camera_file, archive = _named(folder, "camera.json"), _named(folder, "images.npz")
    masks = [
        (_RECTANGLE.fullmatch(row["mask"]) or files.find(row["mask"], row)) if row["mask"] else None for row in rows
    ]
    mask_files = {mask for mask in masks if isinstance(mask, Path)}
    paths = [] if archive else [files.find(name, row, mask_files) for name, row in zip(names, rows, strict=True)]
    if paths:
        check_unique(rows, (os.path.relpath(path, folder) for path in paths))
    stack = _read_archive(archive, len(rows)) if archive else None

    def read(index: int) -> Image:
        if stack is not None:
            return _masked(read_options.image(stack[index]), stack.shape[1:3], masks[index], rows[index])
        with open_file(paths[index], read_options) as source:
            return _masked(source.image, source.shape, masks[index], rows[index])

    order, sequences = grouped(rows)
    used = (labels, camera_file, archive, *paths, *mask_files)
    columns = np.array(names), lights, folds_of(rows, sequences), sequences, np.arange(len(rows))
    whole = Dataset(folder.resolve().name, read(0).camera, *columns, read, tuple(path for path in used if path))
    return whole.subset(order)


def _read_published(listing: Listing, read_options: ReadOptions) -> Dataset:
    def read(index: int) -> Image:
        return listing.image(index, read_options)

    shots, rows = listing.shots, np.arange(len(listing.shots))
    names, lights = np.array([shot.picture.stem for shot in shots]), np.array([shot.light for shot in shots])
    folds = _three_runs(rows) if shots[0].fold is None else np.array([shot.fold for shot in shots])
    files = (*listing.files, *(shot.picture for shot in shots))
    return Dataset(listing.name, read(0).camera, names, lights, folds, rows, rows, read, files)


def of_pictures(pictures: Sequence[Any], lights: Array, read_options: Sequence[ReadOptions]) -> Dataset:
    """Pictures in memory, each with its options, named by their places."""

    def read(index: int) -> Image:
        with open_picture(pictures[index], replace(read_options[index], sensor_data=True)) as picture:
            return picture.image

    rows = np.arange(len(pictures))
    return Dataset("arrays", read(0).camera, rows.astype(str), lights, _three_runs(rows), rows, rows, read)


def _read_folder(folder: Path, read_options: ReadOptions | None) -> list[Dataset]:
    """One data set, unless the folder is a published one with several cameras or parts."""
    if not _has_labels(folder):
        cause = "it has no labels.csv, and is in no published layout" if folder.is_dir() else "no such folder"
        raise InputError(f"{folder} is not a data set: {cause}")
    read_options = read_options or ReadOptions()
    read_options = replace(read_options, sensor_data=True, camera=read_options.camera or camera_of(folder))
    if labels := _named(folder, "labels.csv"):
        return [_read_labelled(folder, labels, read_options)]
    return [_read_published(listing, read_options) for listing in listings_in(folder)]


def read_dataset(folder: Path, read_options: ReadOptions | None = None) -> Dataset:
    datasets = read_datasets([folder], read_options)
    if len(datasets) > 1:
        raise InputError(
            f"{folder} holds {' and '.join(dataset.name for dataset in datasets)}, where one data set is needed"
        )
    return datasets[0]


def read_datasets(folders: Iterable[Path], read_options: ReadOptions | None = None) -> list[Dataset]:
    """Each folder is a data set, or holds data sets."""
    found = {path.resolve(): path for folder in folders for path in _dataset_folders(folder) or [folder]}
    datasets = [dataset for folder in found.values() for dataset in _read_folder(folder, read_options)]
    names = [dataset.name for dataset in datasets]
    return [
        replace(dataset, name=f"{dataset.name}#{names[: index + 1].count(dataset.name)}")
        if names.count(dataset.name) > 1
        else dataset
        for index, dataset in enumerate(datasets)
    ]
