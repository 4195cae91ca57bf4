"""A folder of pictures, as footage."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from greycard.balance.balancing import balance
from greycard.balance.light_sources import LightSource
from greycard.colour import spaces
from greycard.core.arrays import evenly_spaced
from greycard.core.image import Image
from greycard.core.levels import TOPS
from greycard.errors import EncodingError, InputError
from greycard.files.clip.writer import Output, writing
from greycard.files.formats import is_picture
from greycard.pictures.opening import open_file
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions
from greycard.pictures.sensor_file import SensorFile
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.render.video_space import for_video
from greycard.types import Array

_METERED_FRAMES = 15


def _by_numbers(path: Path) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.lower())]


class FrameFolder:
    """In the order of the numbers in their names."""

    def __init__(self, folder: Path, options: ReadOptions, fps: float) -> None:
        self.paths = sorted(filter(is_picture, folder.iterdir()), key=_by_numbers)
        if not self.paths:
            raise InputError(f"{folder}: no raw files or photos in this folder")
        self.count, self._options, self._rate = len(self.paths), options, Fraction(fps).limit_denominator(1001)
        self._encoding, self._passes_white, self._is_transparent = spaces.SRGB, False, False
        self._last_image: Image | None = None

    def frames(self) -> Iterator[tuple[float, Picture]]:
        first = None
        for index, path in enumerate(self.paths):
            with open_file(path, self._options) as picture:
                kind, self._last_image = (picture.shape, picture.image.space), picture.image
                if (first := first or kind) != kind:
                    raise InputError(f"its size or colour space {kind} is not that of the first frame {first}")
                self._passes_white |= picture.image.encoding is not None and picture.image.hdr
                yield float(index / self._rate), picture

    def correction(self, light: Array, amount: Amount) -> Correction:
        if self._last_image is None or self._last_image.encoding is None:
            raise EncodingError("a LUT applies to rendered pictures, and these frames are sensor data")
        return Correction.for_image(self._last_image, light, amount)

    @cached_property
    def tone_table(self) -> Array:
        """One curve and exposure for all raw frames, so that they do not flicker: the median of some frames' own."""
        tables = []
        for index in evenly_spaced(self.count, min(self.count, _METERED_FRAMES)).tolist():
            with open_file(self.paths[index], self._options) as picture:
                assert isinstance(picture, SensorFile), "the frames are all in one space"
                tables.append(picture.tone_table)
        return np.asarray(np.median(tables, 0))

    def _frame(self, index: int, light_source: LightSource, amount: Amount) -> Any:
        with open_file(self.paths[index], self._options) as picture:
            if isinstance(picture, SensorFile):
                picture.tone_table = self.tone_table
            pixels = np.atleast_3d(balance(picture, light_source, amount).output.pixels)
            self._encoding = picture.image.encoding or spaces.SRGB
        if pixels.shape[2] in (2, 4):
            self._is_transparent |= bool(pixels[..., -1].min() < TOPS.get(pixels.dtype, 1))
        rgb = np.dstack([pixels[..., 0]] * 3) if pixels.shape[2] < 3 else pixels[..., :3]
        rgb, encoding = for_video(rgb, self._encoding, passes_white=self._passes_white)
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24" if rgb.dtype == np.uint8 else "rgb48le")
        frame.color_primaries, frame.color_trc = spaces.to_code_points(encoding)
        frame.pts, frame.time_base, frame.duration = index, 1 / self._rate, 1
        return frame

    def write(self, output: Output, light_sources: Iterator[LightSource], amount: Amount) -> list[str]:
        frames = (self._frame(index, source, amount) for index, source in enumerate(light_sources))
        first = next(frames)
        with writing(output, first, None, self._rate) as writer:
            writer.name_encoding(self._encoding)
            for frame in chain([first], frames):
                writer.write(frame)
        return ["transparency"] if self._is_transparent else []
