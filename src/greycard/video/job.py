"""One run of `greycard video`: find the light, and write a balanced clip, LUTs or both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from greycard.balance import light_sources
from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, Given, LightSource, Patch
from greycard.errors import InputError, UnmeasurableError
from greycard.files.clip.reader import Range
from greycard.files.clip.writer import Output
from greycard.files.cube import write_cube
from greycard.files.formats import is_picture
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import FULL, Amount
from greycard.storage.output import check_target
from greycard.types import Array, Progress, quiet
from greycard.video.clip import Clip
from greycard.video.footage import Footage
from greycard.video.frame_folder import FrameFolder
from greycard.video.track import Track, follow

_FRAMES_TO_FIND_A_PATCH, _SEARCH_EVERY = 150, 10
_DARKEST_PATCH = 0.1
"""A clip that fades in is passed over until the patch's signal is above this."""


class Lut(NamedTuple):
    """A file, the light that it removes, and the times of its first and last frames."""

    path: Path
    light: Array
    start: float
    end: float

    @property
    def span(self) -> str:
        return f"{self.start:.2f} to {self.end:.2f} s"


def open_footage(path: Path, options: ReadOptions, fps: float = 30, signal_range: Range | None = None) -> Footage:
    if signal_range and path.is_dir():
        raise InputError("a range is for a clip; for a folder of frames, give the black and white levels")
    return FrameFolder(path, options, fps) if path.is_dir() else Clip(path, options, signal_range)


def _on_first_frame(footage: Footage, source: LightSource) -> Finding:
    """The first that shows what the source needs: a clip may fade in, or pan to its chart."""
    failure: InputError = InputError("the patch is black at the start of the clip; choose a lighter grey")
    for _, picture in islice(
        footage.frames(), 0, _FRAMES_TO_FIND_A_PATCH, 1 if isinstance(source, Patch) else _SEARCH_EVERY
    ):
        if isinstance(source, Patch) and picture.image.encoding and source.signal(picture).mean() <= _DARKEST_PATCH:
            continue
        try:
            return source.find(picture)
        except UnmeasurableError as error:
            failure = error
    raise failure


@dataclass
class VideoJob:
    """`estimated` follows the light. A `fixed` source, or the light of the picture or clip `like`, replaces that."""

    footage: Footage
    options: ReadOptions
    estimated: LightSource = field(default_factory=Estimated)
    fixed: LightSource | None = None
    like: Path | None = None
    tint: float | None = None
    amount: Amount = FULL
    progress: Progress = quiet

    def _reference(self, like: Path) -> Finding:
        """Of a still, or of another clip's first shot."""
        if is_picture(like):
            with open_file(like, self.options) as picture:
                return (self.fixed or self.estimated).find(picture)
        other = open_footage(like, self.options)
        if self.fixed:
            return _on_first_frame(other, self.fixed)
        track = follow(other, self.estimated, lock=True)
        return track.finding.pooled(light=track.lights[0], posterior=None, doubt=None)

    def track(self, *, lock: bool = False) -> Track:
        source = light_sources.like(self._reference(self.like), self.like) if self.like else self.fixed
        fixed = _on_first_frame(self.footage, source) if source else None
        return follow(self.footage, self.estimated, fixed=fixed, tint=self.tint, lock=lock, progress=self.progress)

    def write_clip(self, track: Track, output: Output) -> list[str]:
        """It names what the clip could not keep."""

        def sources() -> Iterator[LightSource]:
            for count, light in enumerate(track.lights, 1):
                self.progress("correcting", count, len(track.lights))
                yield Given(light)

        return self.footage.write(output, sources(), self.amount)

    def write_luts(self, track: Track, path: Path, *, overwrite: bool) -> list[Lut]:
        """For a locked track. With one light there is one LUT, at `path`; otherwise they are numbered by shot."""
        luts = [Lut(path, track.lights[0], track.times[0], track.times[-1])]
        if (track.lights != track.lights[0]).any():
            shots = np.split(np.arange(len(track.shots)), np.flatnonzero(np.diff(track.shots)) + 1)
            luts = [
                Lut(path.with_stem(f"{path.stem}-{number}"), track.lights[frames[0]], *track.times[frames[[0, -1]]])
                for number, frames in enumerate(shots)
            ]
        for lut in luts:
            check_target(lut.path, overwrite=overwrite, inputs=self.footage.paths)
        for lut in luts:
            of_signal = self.footage.correction(lut.light, self.amount).of_signal
            write_cube(lut.path, of_signal, f"greycard, {lut.span}", overwrite=overwrite, inputs=self.footage.paths)
        return luts
