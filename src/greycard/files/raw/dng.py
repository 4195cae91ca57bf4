"""What LibRaw leaves out of a DNG: its calibration, crop, opcodes and as-shot balance."""

from dataclasses import dataclass

import numpy as np

from greycard.core.image import check_size
from greycard.errors import InputError
from greycard.files.raw import dng_colour, opcodes
from greycard.files.raw.directories import Directory
from greycard.types import Array

_KIND = 254
_WIDTH = 256
_HEIGHT = 257
AS_SHOT_NEUTRAL = 50728
AS_SHOT_XY = 50729
_CROP_ORIGIN = 50719
_CROP_SIZE = 50720
_ACTIVE_AREA = 50829
_BASELINE_EXPOSURE = 50730
_EXPOSURE_OFFSET = 51109
_OPCODE_LISTS = (51008, 51009, 51022)
_MOST_STOPS = 24


@dataclass(frozen=True, eq=False)
class Dng:
    """`first` describes the photograph and `main` its raw pixels.

    `active` is the part of the stored pixels that saw light, and `crop` the part of that which is the picture.
    `opcodes` are for the values as stored, once they are linear, and once they are demosaiced.
    """

    first: Directory
    main: Directory
    shape: tuple[int, int]
    active: tuple[slice, slice]
    crop: tuple[slice, slice]
    calibrations: list[dng_colour.Calibration]
    opcodes: list[list[opcodes.Opcode]]

    @property
    def white_xyz(self) -> Array | None:
        """The as-shot light, when it is given as a chromaticity."""
        return dng_colour.xyz_of(*self.first.shaped(AS_SHOT_XY, np.zeros(2)))

    @property
    def neutral(self) -> Array | None:
        """The as-shot light, when it is given in the camera's RGB."""
        light = self.first.shaped(AS_SHOT_NEUTRAL, np.zeros(3))
        return light / light[1] if light.min() > 0 else None

    @property
    def baseline_lift(self) -> float:
        """The factor by which the picture is meant to be brighter than its values."""
        stops = self.first.number(_BASELINE_EXPOSURE) + self.first.number(_EXPOSURE_OFFSET)
        return float(2 ** np.clip(stops, -_MOST_STOPS, _MOST_STOPS))


def _box(start: Array, end: Array, shape: Array) -> tuple[slice, slice]:
    """The part of `shape` between two corners, or all of it when they leave nothing."""
    start, end = np.rint([start, end]).clip(0, shape).astype(int)
    if (end <= start).any():
        start, end = np.zeros(2, int), shape
    return slice(int(start[0]), int(end[0])), slice(int(start[1]), int(end[1]))


def read(directories: list[Directory]) -> Dng:
    first = directories[0]
    main = next((each for each in directories if each.number(_KIND) == 0), first)
    height, width = int(main.number(_HEIGHT)), int(main.number(_WIDTH))
    if min(height, width) < 1 or not main.pixel_blocks()[0].size:
        raise InputError("its DNG tags are damaged or truncated: they list no pixels")
    check_size(width, height)
    corners = main.shaped(_ACTIVE_AREA, np.zeros((2, 2)))
    active = _box(corners[0], corners[1], np.array([height, width]))
    origin, size = (main.shaped(tag, np.zeros(2))[::-1] for tag in (_CROP_ORIGIN, _CROP_SIZE))
    crop = _box(origin, np.rint(origin) + size, np.array([part.stop - part.start for part in active]))
    steps = [list(opcodes.parse(main.blob(tag))) for tag in _OPCODE_LISTS]
    return Dng(first, main, (height, width), active, crop, dng_colour.read(first), steps)
