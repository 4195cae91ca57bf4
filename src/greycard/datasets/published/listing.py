"""What every published layout comes down to: pictures, their lights, their levels, and where the chart is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.errors import InputError, require
from greycard.files.formats import is_picture
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions
from greycard.types import Array

_MARGIN = 1.0
"""Pixels that are hidden beyond a chart's outline, since its corners are given only to the nearest pixel."""


@dataclass(frozen=True, eq=False)
class ChartMask:
    """Four corners (x, y), in any order. They count in a picture of `frame` (width, height), or else in pixels."""

    corners: Array
    frame: tuple[float, float] | None = None

    @classmethod
    def box(cls, left: float, top: float, right: float, bottom: float) -> "ChartMask":
        return cls(np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float))

    def outside(self, height: int, width: int) -> Array:
        """The mask of pixels that the chart leaves free."""
        corners = self.corners if self.frame is None else self.corners * (width, height) / self.frame
        from_middle = corners - corners.mean(0)
        corners = corners[np.argsort(np.arctan2(from_middle[:, 1], from_middle[:, 0]))]
        x, y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
        free = np.zeros((height, width), bool)
        for (x0, y0), (across, down) in zip(corners, np.roll(corners, -1, 0) - corners, strict=True):
            free |= down * (x - x0) >= across * (y - y0) + _MARGIN * np.hypot(across, down)
        return free


@dataclass(frozen=True, eq=False)
class ListedShot:
    picture: Path
    light: Array
    chart: ChartMask | None = None
    fold: int | None = None


@dataclass(frozen=True, eq=False)
class Listing:
    """One camera's shots, and the `files` that describe them.

    `lowest_clip` is for a set whose clipping level differs from shot to shot: a shot that reaches it is taken to clip
    at its own greatest value.
    """

    name: str
    camera: Camera
    shots: Sequence[ListedShot]
    files: Sequence[Path]
    lowest_clip: float | None = None

    def image(self, index: int, read_options: ReadOptions) -> Image:
        """The user's camera and levels come before the published ones."""
        shot, told = self.shots[index], read_options.camera or Camera()
        levels = {name: getattr(self.camera, name) for name in ("black_level", "white_level")}
        levels |= {name: getattr(told, name) for name in levels if getattr(told, name) is not None}
        camera = replace(read_options.camera or self.camera, **levels)
        with open_file(shot.picture, replace(read_options, camera=camera)) as source:
            image = source.image
        is_white_published = read_options.white_level is None and camera.white_level == self.camera.white_level
        if self.lowest_clip and is_white_published and (top := image.rgb.max()) >= self.lowest_clip:
            image = image.replace(white=np.minimum(image.white, top))
        if shot.chart is None:
            return image
        free = shot.chart.outside(*image.pixels.shape[:2])
        return image.replace(mask=free if image.mask is None else free & image.mask)


def checked_light(values: Any, where: object) -> Array:
    """A label as (r, 1, b)."""
    try:
        light = np.array(values, float).reshape(3)
    except (TypeError, ValueError):
        raise InputError(f"{where}: a light must be three numbers") from None
    if not (np.isfinite(light).all() and light.min() > 0):
        raise InputError(f"{where}: the light {light.tolist()} is not positive and finite")
    return np.asarray(light / light[1])


def png_files(folder: Path) -> dict[str, Path]:
    """The PNG files at any depth, by their names without the extension, in the order of those names."""
    found: dict[str, Path] = {}
    for path in sorted(folder.rglob("*.[pP][nN][gG]"), key=lambda path: (path.stem, path)):
        if is_picture(path) and found.setdefault(path.stem, path) != path:
            raise InputError(f"{found[path.stem]} and {path} have one name; keep only the published picture")
    return found


def read_matlab(path: Path, *names: str) -> list[Array]:
    """These variables of a MATLAB file, without their axes of length 1."""
    require("report", "scipy")
    from scipy.io import loadmat

    try:
        variables = loadmat(path, squeeze_me=True, variable_names=names)
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file.
        raise InputError(f"{path} is not a readable MATLAB file: {error}") from None
    if missing := [name for name in names if name not in variables]:
        raise InputError(f"{path} has no variable named {missing[0]}")
    return [np.asarray(variables[name]) for name in names]


def visible(folder: Path, *patterns: str) -> list[Path]:
    """The files that match, without hidden ones such as macOS's `._` twins."""
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if not path.name.startswith("."))
