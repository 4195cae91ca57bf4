"""A decoded frame of a clip."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from greycard.colour.spaces import Encoding
from greycard.core.image import Image, OnDemand
from greycard.core.shading import Shading
from greycard.files.clip import reader
from greycard.pictures.picture import Corrected, Picture
from greycard.render.amount import Amount
from greycard.render.compiled import correct_planes, rgb_of
from greycard.render.correction import Correction
from greycard.render.pixels import corrected_pixels
from greycard.types import Array

_OPENING_FRAMES = 150
_OPENING_STEP = 30


def _turned(pixels: OnDemand, turns: int) -> OnDemand:
    """As `numpy.rot90`."""
    if turns % 4 == 0:
        return pixels
    height, width, channels = pixels.shape

    def at(rows: Array, columns: Array) -> Array:
        return pixels.at(columns, width - 1 - rows).swapaxes(0, 1)

    return _turned(OnDemand((width, height, channels), pixels.dtype, at), turns - 1)


class ClipFrame(Picture):
    """It is corrected in place, so that it keeps its captions, its tags and the shape of its pixels.

    `encoding` prevails over the frame's tags. Log footage is true up to the signal `ceiling`.
    """

    def __init__(
        self, frame: Any, encoding: Encoding | None, ceiling: float = 1.0, flat: Shading | None = None
    ) -> None:
        self.encoding, self._ceiling = encoding or reader.encoding_of(frame), ceiling
        frame.make_writable()  # The decoder may still predict from it. This cannot wait until it has views.
        planes, turns = reader.planes_of(frame), round(frame.rotation / 90)
        self._frame = frame if planes else frame.reformat(format=reader.rgb_format(frame))
        if flat:
            flat.check_suits((frame.height, frame.width), is_sensor_data=False)
            self._apply(Correction.for_shading(flat, Image(np.zeros((1, 1, 3), np.uint8), encoding=self.encoding)))
            planes = reader.planes_of(self._frame)
        pixels = _turned(rgb_of(planes), turns) if planes else np.rot90(reader.packed_pixels(self._frame), turns)
        self.image = Image(pixels, encoding=self.encoding)

    def _apply(self, correction: Correction) -> None:
        if planes := reader.planes_of(self._frame):
            correct_planes(planes, correction)
        else:
            pixels = reader.packed_pixels(self._frame)
            pixels[...] = corrected_pixels(Image(pixels, encoding=self.encoding), correction)

    def corrected(self, light: Array | None, amount: Amount) -> Corrected:
        correction = None if light is None else Correction.for_encoding(self.encoding, light, amount, self._ceiling)
        if correction is not None and amount.delivery.exposure:
            correction = correction.brightened(amount.delivery.gain, self.encoding)
        if correction is not None and not correction.changes_nothing:
            self._apply(correction)
        return Corrected(self._frame)


def opening_frames(path: Path) -> Iterator[ClipFrame]:
    """A few from a clip's first seconds, in case it fades in or pans."""
    with reader.open_clip(path) as (container, stream):
        frames = (item for item in reader.packets_and_frames(container, stream) if isinstance(item, av.VideoFrame))
        encoding = reader.tagged_encoding(container, stream)
        signal_range = reader.assumed_range(stream, encoding)
        for frame in islice(frames, 0, _OPENING_FRAMES, _OPENING_STEP):
            yield ClipFrame(reader.retag(frame, signal_range, is_log=encoding is not None), encoding)
