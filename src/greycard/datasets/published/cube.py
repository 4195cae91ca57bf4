"""Cube++ and SimpleCube++: `gt.csv` beside a folder `PNG`. SimpleCube++ has one such pair in `train` and in `test`.

The layout and levels follow description/description.md in github.com/Visillect/CubePlusPlus.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from greycard.datasets.published.cameras import camera_named
from greycard.datasets.published.listing import ChartMask, ListedShot, Listing, png_files, visible
from greycard.errors import InputError
from greycard.storage.text import check_unique, read_table

_BLACK = 2048
_HIGHEST_CLIP = 16383
_LOWEST_CLIP = 12000
"""The clipping level differs from shot to shot and is not published. A shot that stays below this has not clipped."""
_CUBE = replace(ChartMask.box(648 - 175, 432 - 250, 648, 432), frame=(648, 432))
"""The SpyderCube is always within this corner, which SimpleCube++ has blanked."""


def label_files(folder: Path) -> list[Path]:
    return [path for path in visible(folder, "gt.csv", "train/gt.csv", "test/gt.csv") if (path.parent / "PNG").is_dir()]


def _listing(labels: Path) -> Listing:
    rows, pictures = read_table(labels, ["image"]), png_files(labels.parent / "PNG")
    check_unique(rows, (row["image"] for row in rows))
    is_simple = "mean_r" not in rows[0].cells
    if not is_simple:  # Where the cube's faces disagree, the scene has no one light and its mean is left blank.
        rows = [row for row in rows if row["mean_r"].lower() not in ("", "nan")]
    if not rows:
        raise InputError(f"{labels}: no picture has a single light in mean_r, mean_g and mean_b")
    shots = []
    for row in rows:
        if row["image"] not in pictures:
            raise row.error(f"no picture is named {row['image']!r} in {labels.parent / 'PNG'}")
        shots.append(ListedShot(pictures[row["image"]], np.array(row.light("" if is_simple else "mean_")), _CUBE))
    name = f"cube-simple-{labels.parent.resolve().name}" if is_simple else "cube-canon-550d"
    return Listing(name, camera_named("canon-550d", _BLACK, _HIGHEST_CLIP), shots, [labels], _LOWEST_CLIP)


def listings(folder: Path) -> list[Listing]:
    return [_listing(labels) for labels in label_files(folder)]
