"""8-bit YCbCr frames as cameras and decoders give them: NV12, I420 and YUYV."""

from dataclasses import replace

import numpy as np

from greycard.colour import spaces
from greycard.core.image import check_size
from greycard.core.ycbcr import BT601, BT709, BT2020, Coding, Plane, YCbCr
from greycard.errors import EncodingError, InputError
from greycard.pictures.picture import InMemory
from greycard.pictures.read_options import ReadOptions
from greycard.render.correction import Correction
from greycard.types import Array

SHAPES = {"nv12": "3H/2 x W", "i420": "3H/2 x W", "yuyv": "H x W x 2, or H x 2W"}
_LIMITED, _FULL = (16, 235), (0, 255)


def _as_rows(frame: Array, layout: str) -> Array:
    is_yuyv = layout == "yuyv"
    if frame.size and frame.shape[2:] in ((), (2 if is_yuyv else 1,)) and frame.ndim > 1 and frame.dtype == np.uint8:
        rows = np.ascontiguousarray(frame).reshape(len(frame), -1)
        height, width = rows.shape
        if width % 4 == 0 if is_yuyv else height % 3 == width % 2 == 0:
            return rows
    raise InputError(
        f"layout {layout} is {SHAPES[layout]} of uint8, with even sides; got shape {frame.shape} of {frame.dtype}"
    )


def _coding(options: ReadOptions, encoding: spaces.Encoding) -> Coding:
    given = zip((options.black_level, options.white_level), _LIMITED, strict=True)
    levels = [usual if level is None else level for level, usual in given]
    known = next((pair for pair in (_LIMITED, _FULL) if all(map(np.array_equal, pair, levels))), None)
    if known is None:
        raise InputError("YCbCr runs from 16 to 235; for full range, give black_level=0 and white_level=255")
    of_video = BT2020 if encoding.space == "bt2020" else BT709
    return Coding.of(BT601 if encoding == spaces.SRGB else of_video, 8, full_range=known == _FULL)


def _in_planes(rows: Array, layout: str, coding: Coding) -> YCbCr:
    if layout == "yuyv":
        return YCbCr((Plane(rows, 0, 2), Plane(rows, 1, 4), Plane(rows, 3, 4)), rows.shape[1] // 2, (1, 2), coding)
    height = len(rows) * 2 // 3
    luma, chroma = rows[:height], rows[height:]
    if layout == "nv12":
        cb, cr = Plane(chroma, 0, 2), Plane(chroma, 1, 2)
    else:
        cb, cr = map(Plane, chroma.reshape(2, height // 2, -1))
    return YCbCr((Plane(luma), cb, cr), rows.shape[1], (2, 2), coding)


class YCbCrArray(InMemory):
    def __init__(self, frame: Array, options: ReadOptions) -> None:
        from greycard.render.compiled import rgb_of

        layout = options.layout
        encoding = spaces.named(options.encoding or ("srgb" if options.camera is None else "linear"))
        if encoding is None:
            raise EncodingError(f"{layout} is a rendered picture, not sensor data; give no camera or linear encoding")
        self._given_shape, self._layout, self._rows = frame.shape, layout, _as_rows(frame, layout)
        self._coding = _coding(options, encoding)
        planes = _in_planes(self._rows, layout, self._coding)
        check_size(planes.width, planes.height)
        self.image = replace(options, black_level=None, white_level=None).image(rgb_of(planes))

    def applied(self, correction: Correction | None) -> Array:
        from greycard.render.compiled import correct_planes

        rows = self._rows.copy()
        if correction is not None:
            correct_planes(_in_planes(rows, self._layout, self._coding), correction)
        return rows.reshape(self._given_shape)
