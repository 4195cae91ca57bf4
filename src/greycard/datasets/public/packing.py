"""Packing the public data as data sets, tables of estimates and a folder of good photos."""

import csv
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from greycard.core.arrays import shrunk_shape
from greycard.datasets.public.repositories import Downloads
from greycard.datasets.published.cameras import camera_named
from greycard.estimators.grey_edge import NAMED
from greycard.storage.text import csv_line
from greycard.types import Progress

TERMS = """\
Gehler: Gehler et al. 2008, reprocessed and labelled by Shi and Funt. No terms are stated.
NUS: Cheng, Prasad and Brown 2014, with folds by Hernandez-Juarez et al. No terms are stated.
Cube+: Banic, Koscevic and Loncaric. CC BY 4.0, as part of Cube++.
INTEL-TAU: Laakom et al. 2021. Reported as CC BY-SA 4.0.
The thumbnails of those four are Yue and Wei's.
Estimates: Zini et al., for Qian et al.'s bursts too. No terms are stated.
flickr, flowers: their Flickr authors. CC BY 2.0.
cid22: Cloudinary. CC BY-SA 4.0.
clic, unsplash: their Unsplash authors. The Unsplash licence.
objects: Google's DreamBooth. CC BY 4.0.
faces: FairFace, by Karkkainen and Joo. CC BY 4.0.
clothes: Alexey Grigorev. CC0.
groceries: Klasson, Zhang and Kjellstrom. MIT."""

_DMCC = "shuwei666/DMCC-Cross-sensor-color-constancy"
_PCC = "shuwei666/Color-Constancy-PCC"
_COCOA = "TheZino/COCOA"
_MULTI_HYPOTHESIS = "huawei-noah/multi_hyp_cc"
_FLICKR = "ylhz/tf_to_pytorch_model"
THUMBNAILS = {
    "gehler-canon-1d": (_PCC, "CC2018", "8D5U"),
    "gehler-canon-5d": (_PCC, "CC2018", "IMG"),
    "nus-canon-1ds-mk3": (_DMCC, "NUS-C1", ""),
    "nus-canon-600d": (_DMCC, "NUS-Canon600D", ""),
    "nus-fujifilm-xm1": (_DMCC, "NUS-Fuji", ""),
    "nus-nikon-d5200": (_DMCC, "NUS-NikonD5200", "NikonD5200"),
    "nus-olympus-epl6": (_DMCC, "NUS-Olympus", ""),
    "nus-panasonic-gx1": (_DMCC, "NUS-Panasonic", ""),
    "nus-samsung-nx2000": (_DMCC, "NUS-Samsung", ""),
    "nus-sony-a57": (_DMCC, "NUS-Sony", ""),
    "cube-canon-550d": (_DMCC, "Cube+", ""),
    "tau-nikon-d810": (_DMCC, "TAU_N_D810", ""),
    "tau-sony-imx135": (_DMCC, "TAU_S_IMX135", ""),
}
"""Each camera's repository, its folder there, and what its files' names hold."""
PHOTOS = {
    "flickr": (_FLICKR, 208),
    "cid22": ("imazen/codec-corpus", 256),
    "clic": ("imazen/codec-corpus", 448),
    "unsplash": ("ServiceStack/images", 448),
    "objects": ("google/dreambooth", 160),
    "flowers": ("nairshanker/Final_RICEproject_ImageRecognition_flowers", 176),
    "faces": ("sumanvithaeadala/EthnicityDetection", 96),
    "clothes": ("alexeygrigorev/clothing-dataset-small", 128),
    "groceries": ("marcusklasson/GroceryStoreDataset", 128),
}
"""Each folder's repository, and the longest side of its photos."""
CHOSEN = Path(__file__).with_name("chosen_photos.txt")
"""A line for each folder: its name, and its photos' places in their repository's listing, each with its split.

A dash stands for a number that no photo has.
"""
_SPLITS = {"": "train", "v": "validation", "t": "test"}
_QUALITY = 88
_RUN = 50
"""So many consecutive shots stay in one fold, since neighbours show one scene."""
_LABORATORY_FOLDS = {"lab_printouts": 1, "lab_realscene": 0}
_INPUTS = [name.replace("-", "_") for name in NAMED]
"""COCOA's six, in its order."""


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    path.write_text("".join(csv_line(map(str, row)) for row in (header, *rows)), "utf-8")


def _rows(path: Path) -> list[list[str]]:
    return list(csv.reader(path.read_text("utf-8").splitlines()))


def _cocoa_tables(downloads: Downloads) -> Path:
    wanted = "data/SG568", "data/NUS", "data/BCC", "data_preparation/AWB_estimations/SG568/GT_SG568.csv"
    return downloads.checked_out(_COCOA, wanted)


def _published_rows(downloads: Downloads, folder: str) -> dict[str, tuple[int, list[str]]]:
    """By name: the fold in which COCOA's authors tested each image, and its numbers."""
    files = (_cocoa_tables(downloads) / "data" / folder / f"fold_te{fold}.csv" for fold in range(3))
    return {Path(name).stem: (fold, numbers) for fold, file in enumerate(files) for name, *numbers in _rows(file)}


def _scene_folds(downloads: Downloads) -> dict[str, int]:
    """NUS's, in which no scene is in two folds through different cameras."""
    files = downloads.checked_out(_MULTI_HYPOTHESIS, ["data/nus/splits_multicam"]).glob("data/nus/*/*/fold?.txt")
    return {Path(name).stem: int(file.stem[-1]) - 1 for file in files for name in file.read_text().split()}


def _by_number(file: Path) -> tuple[bool, str, int]:
    """INTEL-TAU's shots that all its cameras took come first."""
    subset, _, number = file.stem.rpartition("_")
    return "3cam" not in subset, subset, int(number) if number.isdecimal() else 0


def _fold_by_number(name: str) -> int:
    in_runs = (int(name.rpartition("_")[2]) - 1) // _RUN % 3
    return next((fold for part, fold in _LABORATORY_FOLDS.items() if part in name), in_runs)


def _pack_thumbnails(dataset: str, downloads: Downloads, out: Path) -> None:
    (repository, folder, mark), (family, _, camera) = THUMBNAILS[dataset], dataset.partition("-")
    source = downloads.checked_out(repository, [f"dataset/{folder}"]) / "dataset" / folder
    files = sorted((file for file in source.glob("numpy_data/*.npy") if mark in file.name), key=_by_number)
    lights = {file.stem: np.load(source / "numpy_labels" / file.name) for file in files}
    by_name, folds = {file.stem: file for file in files}, _scene_folds(downloads) if family == "nus" else {}
    if family == "gehler":  # Its thumbnails have a number in front, and labels that the papers do not use.
        by_name = dict(sorted((file.stem.partition("_")[2], file) for file in files))
        truths = _rows(next(_cocoa_tables(downloads).rglob("GT_SG568.csv")))
        lights = {Path(name).stem: np.array(light, float) for name, *light in truths}
        folds = {name: fold for name, (fold, _) in _published_rows(downloads, "SG568/default").items()}
    images = np.array([np.load(file) for file in by_name.values()])
    np.savez_compressed(out / "images.npz", images=(images / images.max((1, 2, 3), keepdims=True)).astype(np.float16))
    rows = (
        (
            name,
            *(f"{value:.6f}" for value in lights[name] / lights[name][1]),
            folds[name] if folds else _fold_by_number(name),
        )
        for name in by_name
    )
    _write_table(out / "labels.csv", ["name", "r", "g", "b", "fold"], rows)
    camera_named(camera).save(out / "camera.json")


def _pack_estimates(downloads: Downloads, out: Path) -> None:
    def columns(count: int) -> list[str]:
        return ["r", "g", "b", *(f"{name}_{channel}" for name in _INPUTS[-count:] for channel in "rgb")]

    def rounded(numbers: Sequence[str]) -> Iterator[str]:
        return (f"{float(number):.6g}" for number in numbers)

    for settings, suffix in (("default", ""), ("fast", "-fast")):
        for name, folder, folds in (("gehler", "SG568", {}), ("nus", "NUS", _scene_folds(downloads))):
            published = sorted(_published_rows(downloads, f"{folder}/{settings}").items())
            rows = [
                (image, folds.get(image, fold), fold, *rounded(numbers))
                for image, (fold, numbers) in published
                if not image.startswith("NikonD40")  # A ninth camera, which papers leave out.
            ]
            _write_table(out / f"{name}{suffix}.csv", ["name", "fold", "published_fold", *columns(6)], rows)
        bursts, count = [], 5 if suffix else 6
        for split, part in (("train", "tr"), ("validation", "val"), ("test", "te")):
            for row in _rows(_cocoa_tables(downloads) / "data" / "BCC" / settings / f"fold_{part}.csv"):
                place = Path(*row[: -3 - 3 * count])
                bursts.append((split, place.parent.name, place.stem, *rounded(row[-3 - 3 * count :])))
        _write_table(out / f"burst{suffix}.csv", ["split", "sequence", "frame", *columns(count)], bursts)


def _pack_photos(downloads: Downloads, out: Path) -> None:
    import pyvips

    rows = []
    for folder, *choices in map(str.split, CHOSEN.read_text().splitlines()):
        repository, side = PHOTOS[folder]
        listing = downloads.listing(repository)
        (out / folder).mkdir()
        paths = {number: listing[int(choice.rstrip("vt"))] for number, choice in enumerate(choices) if choice != "-"}
        source = downloads.checked_out(repository, [*paths.values(), "dataset/dev_dataset.csv"])
        pages = {row[0]: row[8] for row in _rows(source / "dataset/dev_dataset.csv")} if repository == _FLICKR else {}
        for number, path in paths.items():
            # The models learned from the stored values, whatever profile came with them.
            whole = pyvips.Image.new_from_file(str(source / path)).autorot().colourspace("srgb")[:3]
            height, width = shrunk_shape((whole.height, whole.width), side)
            small = whole.resize(width / whole.width, vscale=height / whole.height, gap=0)
            small.jpegsave(
                str(out / (file := f"{folder}/{number:04}.jpg")), Q=_QUALITY, subsample_mode="off", keep="none"
            )
            rows.append(
                (file, _SPLITS[choices[number].lstrip("0123456789")], repository, pages.get(Path(path).stem, path))
            )
    _write_table(out / "photos.csv", ["file", "split", "source", "original"], rows)


def download(folder: Path, progress: Progress) -> Iterator[Path]:
    """Each part's folder, once it is there. It appears whole or not at all, so a second run resumes."""
    parts: dict[str, Callable[[Downloads, Path], None]] = {
        **{f"thumbnails/{name}": partial(_pack_thumbnails, name) for name in THUMBNAILS},
        "estimates": _pack_estimates,
        "everyday": _pack_photos,
    }
    downloads = Downloads(folder / ".greycard-downloads")
    for count, (name, pack) in enumerate(parts.items()):
        progress(f"getting {name}", count, len(parts))
        if not (target := folder / name).exists():
            shutil.rmtree(draft := downloads.folder / "draft", ignore_errors=True)
            draft.mkdir(parents=True)
            pack(downloads, draft)
            target.parent.mkdir(exist_ok=True)
            draft.rename(target)
        yield target
    shutil.rmtree(downloads.folder, ignore_errors=True)
