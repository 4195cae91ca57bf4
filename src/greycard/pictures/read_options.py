"""What a user says about their pictures."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from greycard.core.arrays import picked
from greycard.core.camera import Camera
from greycard.core.image import Image, checked_as_shot, checked_lux
from greycard.core.shading import Shading
from greycard.errors import InputError
from greycard.files.formats import read_file
from greycard.types import Array, FilePath, Layout

LAYOUTS = get_args(Layout)
_MOST_ASPECT_ERROR = 0.02


@dataclass(frozen=True)
class ReadOptions:
    """The options of `estimate` that say what the pixels are. `mask` is an array or a picture's path.

    `sensor_data` is for data sets and camera fitting, where a deep file that names no colour space can only be linear.
    """

    camera: Camera | None = None
    encoding: str | None = None
    black_level: Any = None
    white_level: Any = None
    mask: Any = None
    sensor_data: bool = False
    as_shot: Any = None
    lux: float | None = None
    channels: str = "rgb"
    layout: str = "hwc"
    flat: Shading | None = None

    @classmethod
    def given(cls, camera: Camera | FilePath | None, *options: Any, layout: Any = "hwc", **named: Any) -> "ReadOptions":
        """As a user gives them: the camera may be a file, and the layout in any letter case."""
        if (name := str(layout).lower()) not in LAYOUTS:
            raise InputError(f"unknown layout {layout!r}; choose from {', '.join(LAYOUTS)}")
        if not isinstance(camera, Camera | str | PathLike | None):
            raise InputError(f"camera must be a greycard.Camera, or the path of its file; got {camera!r}")
        loaded = Camera.load(camera) if isinstance(camera, str | PathLike) else camera
        return cls(loaded, *options, layout=name, **named)  # type: ignore[misc]

    def image(self, pixels: Any, *, encoding: Any = None) -> Image:
        """Wrap an array. `encoding` is what its file names, if anything."""
        if self.sensor_data and encoding is None and getattr(pixels, "dtype", None) != np.uint8:
            encoding = "linear"
        return Image(
            pixels,
            encoding=self.encoding or (encoding if self.camera is None else None),
            camera=self.camera,
            channels=self.channels,
            black_level=self.black_level,
            white_level=self.white_level,
            mask=read_mask(self.mask, np.shape(pixels)[:2]) if isinstance(self.mask, str | PathLike) else self.mask,
            as_shot=self.as_shot,
            lux=self.lux,
        )

    def with_evidence(self, image: Image) -> Image:
        """`image` with the user's `as_shot` and `lux` in place of its own."""
        if self.as_shot is not None:
            image = image.replace(as_shot=checked_as_shot(self.as_shot), balance_mode="automatic")
        return image if self.lux is None else image.replace(lux=checked_lux(self.lux))

    def mask_for(self, pixels: Any) -> Array | None:
        """The user's mask at the size of these upright pixels, less those that are transparent."""
        mask = None if self.mask is None else read_mask(self.mask, pixels.shape[:2])
        if pixels.shape[2] != 4:
            return mask
        is_opaque: Array = pixels[..., 3] > 0
        return is_opaque if mask is None else mask & is_opaque


def _fitted(mask: Array, shape: tuple[int, ...]) -> Array:
    if mask.shape == shape:
        return np.asarray(mask != 0)
    is_picture = mask.ndim == 2 and mask.size > 0
    if not is_picture or abs(mask.shape[0] * shape[1] / (mask.shape[1] * shape[0]) - 1) > _MOST_ASPECT_ERROR:
        raise InputError(f"the mask's shape {mask.shape} is not in proportion to the picture's {shape}")
    return np.asarray(picked(mask, shape) != 0)


def read_mask(mask: Any, shape: tuple[int, ...]) -> Array:
    """An array or a picture of any size but the same proportions, at `shape`. It is true where pixels may be used."""
    if not isinstance(mask, str | PathLike):
        return _fitted(np.asarray(mask), shape)
    from greycard.files.photo.contents import upright
    from greycard.files.photo.reader import read_photo

    try:
        photo = read_photo(read_file(Path(mask)))
    except InputError as error:
        raise InputError(f"mask {mask}: {error}") from None
    levels = upright(photo.pixels, photo.orientation)[..., 0 if photo.is_grey else 1]
    return _fitted(levels > levels.max() / 2, shape)
