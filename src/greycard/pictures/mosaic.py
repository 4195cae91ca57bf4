"""Bayer mosaics: a sensor's values, one colour at each site. They are never demosaiced."""

from dataclasses import replace

import numpy as np

from greycard.colour import spaces
from greycard.core.camera import Camera
from greycard.core.image import Image, OnDemand, check_size
from greycard.core.levels import CLIPPED, TOPS, check_white_above_black, checked_level, passes_one, usual_white
from greycard.core.mosaic import PREVIEW, STILL_VIEWS, Cells
from greycard.errors import EncodingError, InputError
from greycard.pictures.picture import InMemory, with_pixels
from greycard.pictures.read_options import ReadOptions
from greycard.render.correction import Correction
from greycard.types import Array

ORDERS = ("rggb", "bggr", "grbg", "gbrg")
_LARGEST_FRAME = 2560 * 1600
"""A still is given as many views as its raw file. A frame of video, with no more sites than this, has time for one."""


def _cells_of(values: Array, options: ReadOptions) -> Cells:
    camera, order = options.camera or Camera(), options.layout
    black = camera.black_level if options.black_level is None else options.black_level
    white = camera.white_level if options.white_level is None else options.white_level
    is_hdr = white is None and values.dtype.kind == "f" and passes_one(values)
    blacks = checked_level("black_level", 0 if black is None else black, order)
    whites = checked_level("white_level", usual_white(values.dtype) if white is None else white, order)
    check_white_above_black(whites, blacks)
    channels = np.array(["rgb".index(colour) for colour in order])
    clipped = np.inf if is_hdr else CLIPPED
    return Cells(values, channels.reshape(2, 2), blacks.reshape(2, 2), whites.reshape(2, 2), clipped=clipped)


class Mosaic(InMemory):
    """`image` has one pixel for each of some cells, as a raw's has."""

    def __init__(self, values: Array, options: ReadOptions) -> None:
        if options.encoding is not None and spaces.named(options.encoding) is not None:
            raise EncodingError(f"a mosaic is linear sensor data, not {options.encoding}")
        if values.ndim < 2 or values.shape[2:] not in ((), (1,)) or min(values.shape[:2]) < 2:
            raise InputError(f"layout {options.layout} is H x W, of at least 2 x 2 sites; got shape {values.shape}")
        if values.dtype.kind not in "uif":
            raise InputError(f"expected integer or float pixels, got {values.dtype}")
        check_size(values.shape[1], len(values))
        self._given_shape, self._order = values.shape, options.layout
        self._cells = cells = _cells_of(values.reshape(values.shape[:2]), options)
        if options.flat:
            options.flat.check_suits(values.shape, is_sensor_data=True)
            self._cells = replace(cells, values=cells.values.copy())
            self._cells.even(options.flat)

        # The image counts in the sensor's own levels, so that a warning about them does too.
        is_hdr = cells.clipped == np.inf
        self._levels = (0.0, 1.0) if is_hdr else (float(cells.black.min()), float(cells.white.max()))
        pixels = self._pixels(PREVIEW)
        levels = {"black_level": self._levels[0], "white_level": None if is_hdr else self._levels[1]}
        self.image = replace(options, encoding="linear", mask=options.mask_for(pixels), **levels).image(pixels)  # type: ignore[arg-type]
        self.image.views = STILL_VIEWS if values.size > _LARGEST_FRAME else 1

    def _pixels(self, longest: int) -> OnDemand:
        return self._cells.picture(longest, *self._levels)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._cells.values.shape

    def preview(self, longest: int) -> Image:
        return with_pixels(self.image, self._pixels(longest).whole())

    def applied(self, correction: Correction | None) -> Array:
        from greycard.render.compiled import correct_mosaic

        values, order = self._cells.values, self._order
        if correction is None:
            return values.copy().reshape(self._given_shape)
        height, width = values.shape
        whole_cells = np.ascontiguousarray(values, None if values.dtype in TOPS else np.float32)
        if height % 2 or width % 2:
            whole_cells = np.pad(whole_cells, ((0, height % 2), (0, width % 2)), "reflect")
        sites = (order.index("r"), order.index("g"), order.rindex("g"), order.index("b"))
        black, white = self._cells.black.take(sites), self._cells.white.take(sites)
        is_float = values.dtype.kind == "f"
        limits = (-np.inf, np.inf) if is_float else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        out = self.room_for(values)
        result = out if (out.shape, out.dtype) == (whole_cells.shape, whole_cells.dtype) else np.empty_like(whole_cells)
        correct_mosaic(whole_cells, sites, black, white - black, limits, correction, result)
        if result is not out:
            out[...] = result[:height, :width]
        return out.reshape(self._given_shape)
