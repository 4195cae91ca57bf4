"""A video file, as footage."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from greycard.balance.balancing import balance
from greycard.balance.light_sources import LightSource
from greycard.colour import log_curves, spaces
from greycard.core.image import Image
from greycard.errors import EncodingError, InputError
from greycard.files.clip import reader
from greycard.files.clip.writer import Output, writing
from greycard.pictures.clip_frame import ClipFrame
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions, read_mask
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.types import Array

_HIGHLIGHT_POINTS = 128


class Clip:
    def __init__(self, path: Path, options: ReadOptions, signal_range: reader.Range | None = None) -> None:
        if options.camera or options.black_level is not None or options.white_level is not None:
            raise InputError(
                "a clip is rendered and states its own levels; a camera and levels are for folders of frames"
            )
        self.path, self.paths, self._mask, self._flat = path, [path], options.mask, options.flat
        self._named_encoding = spaces.named(options.encoding) if options.encoding else None
        if options.encoding and not self._named_encoding:
            raise EncodingError("a clip is a rendered picture, not linear sensor data")
        with reader.open_clip(path) as (container, stream):
            self._named_encoding = self._named_encoding or reader.tagged_encoding(container, stream)
            self._range = signal_range or reader.assumed_range(stream, self._named_encoding)
            self.count, self._rate = int(stream.frames), Fraction(stream.average_rate or stream.guessed_rate or 30)
        curve = self._named_encoding.curve if self._named_encoding else None
        self._log, self._highlights = curve if isinstance(curve, log_curves.Log) else None, np.zeros((1, 3))
        self._encoding = spaces.SRGB

    def _items(self, container: Any, stream: Any) -> Iterator[Any]:
        """Packets and frames. The frames say which range they have, so the output does too."""
        for item in reader.packets_and_frames(container, stream):
            yield reader.retag(item, self._range, is_log=bool(self._log)) if isinstance(item, av.VideoFrame) else item

    def frames(self) -> Iterator[tuple[float, Picture]]:
        with reader.open_clip(self.path) as (container, stream):
            decoded = (item for item in self._items(container, stream) if isinstance(item, av.VideoFrame))
            mask = None
            for index, frame in enumerate(decoded):
                picture = ClipFrame(frame, self._named_encoding, flat=self._flat)
                if self._mask is not None and mask is None:
                    mask = read_mask(self._mask, picture.shape)
                picture.image.mask, self._encoding = mask, picture.encoding
                if self._log:
                    self._note_highlights(picture.image)
                yield float(index / self._rate if frame.time is None else frame.time), picture

    def _note_highlights(self, image: Image) -> None:
        """Keep the brightest pixel of the clip, and its whitest, which show where log footage is clipped."""
        seen = np.vstack([self._highlights, image.subsample(_HIGHLIGHT_POINTS)])
        self._highlights = seen[[seen.max(1).argmax(), seen.min(1).argmax()]]

    @property
    def _ceiling(self) -> float:
        return log_curves.ceiling(self._log, self._highlights) if self._log else 1.0

    def correction(self, light: Array, amount: Amount) -> Correction:
        return Correction.for_encoding(self._encoding, light, amount, self._ceiling)

    def write(self, output: Output, light_sources: Iterator[LightSource], amount: Amount) -> list[str]:
        with reader.open_clip(self.path) as (source, stream):
            items, early = self._items(source, stream), []
            while not isinstance(first := next(items), av.VideoFrame):
                early.append(first)
            first.time_base = first.time_base or stream.time_base
            with writing(output, first, stream, self._rate) as writer:
                assert writer.stream_copier is not None
                writer.name_encoding(self._named_encoding)
                step, last, ceiling = max(round(1 / (self._rate * first.time_base)), 1), None, self._ceiling
                for item in chain(early, [first], items):
                    if not isinstance(item, av.VideoFrame):
                        writer.stream_copier.copy(item)
                        continue
                    if item.pts is None or (last is not None and item.pts <= last):
                        item.pts = 0 if last is None else last + step
                    last, item.time_base = item.pts, first.time_base
                    picture = ClipFrame(item, self._named_encoding, ceiling, self._flat)
                    writer.write(balance(picture, next(light_sources), amount).output)
            return writer.dropped
