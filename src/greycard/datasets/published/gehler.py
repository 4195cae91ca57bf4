"""Shi and Funt's linear version of Gehler's ColorChecker set: PNG files, `real_illum_568..mat` and `coordinates`.

The layout follows the loaders in github.com/yuanming-hu/fc4 and github.com/huawei-noah/multi_hyp_cc.
"""

from pathlib import Path

import numpy as np

from greycard.datasets.published.cameras import camera_named
from greycard.datasets.published.listing import (
    ChartMask,
    ListedShot,
    Listing,
    checked_light,
    png_files,
    read_matlab,
    visible,
)
from greycard.errors import InputError
from greycard.storage.text import read_text

_CAMERAS = {"8D5U": ("canon-1d", 0, 3616), "IMG_": ("canon-5d", 129, 3692)}
"""By the start of a picture's name: the camera, its black level, and the clipping level that LibRaw has for it."""


def label_files(folder: Path) -> list[Path]:
    return visible(folder, "real_illum_568*.mat", "ground*truth*/real_illum_568*.mat")


def _chart(path: Path) -> ChartMask:
    """The first line is the size of the picture that was marked, and the next four are the chart's corners."""
    lines = read_text(path).strip().splitlines()[:5]
    try:
        numbers = np.loadtxt(lines).reshape(5, 2)
    except ValueError:
        numbers = np.zeros((5, 2))
    if not (np.isfinite(numbers).all() and numbers[0].min() > 0):
        raise InputError(f"{path} must start with a width and height, and then the x and y of four corners")
    return ChartMask(numbers[1:], tuple(numbers[0]))


def _standard_folds(path: Path, count: int) -> list[int]:
    """`te_split` lists each fold's pictures, counting from 1."""
    (tested,) = read_matlab(path, "te_split")
    folds = {number: fold for fold, part in enumerate(np.atleast_1d(tested)) for number in np.ravel(part).tolist()}
    if set(folds) != set(range(1, count + 1)):
        raise InputError(f"{path} does not give a fold for each of the {count} pictures")
    return [folds[number] for number in range(1, count + 1)]


def listings(folder: Path) -> list[Listing]:
    labels = label_files(folder)[0]
    lights = np.atleast_2d(read_matlab(labels, "real_rgb")[0])
    pictures = [path for name, path in png_files(folder).items() if name.startswith(tuple(_CAMERAS))]
    if len(pictures) != len(lights):
        raise InputError(
            f"{labels} has {len(lights)} lights, but {folder} has {len(pictures)} PNG files named 8D5U... or IMG_...; "
            "the lights go by the pictures' order, so all are needed"
        )
    outlines = {path.name.removesuffix("_macbeth.txt"): path for path in visible(folder, "**/*_macbeth.txt")}
    fold_files = visible(folder, "**/threefoldCVsplit.mat", "**/folds.mat")
    folds = _standard_folds(fold_files[0], len(pictures)) if fold_files else [None] * len(pictures)
    shots = []
    for picture, light, fold in zip(pictures, lights, folds, strict=True):
        if picture.stem not in outlines:
            raise InputError(f"{folder} has no coordinates/{picture.stem}_macbeth.txt, so its chart cannot be masked")
        label = checked_light(light, f"{labels}, {picture.stem}")
        shots.append(ListedShot(picture, label, _chart(outlines[picture.stem]), fold))
    files = [labels, *fold_files, *outlines.values()]
    return [
        Listing(f"gehler-{name}", camera_named(name, black, white), its_rows, files)
        for start, (name, black, white) in _CAMERAS.items()
        if (its_rows := [shot for shot in shots if shot.picture.name.startswith(start)])
    ]
