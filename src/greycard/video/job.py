"""One piece of footage: find the light, and write a balanced clip, LUTs or both."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from greycard.balance import light_sources
from greycard.balance.finding import Finding
from greycard.balance.light_sources import AsEdited, Estimated, Given, LightSource, Patch, Temperature
from greycard.balance.recolouring import Recoloured, recoloured, summary_of
from greycard.balance.saved_rows import SavedRow
from greycard.batch.examining import Examined, Shot
from greycard.errors import InputError, UnmeasurableError
from greycard.files.clip.reader import Range
from greycard.files.clip.writer import Output
from greycard.files.cube import CUBE_SIDE, write_cube
from greycard.files.estimates_table import SavedEstimates
from greycard.files.formats import is_picture
from greycard.files.identity import names_of_shots
from greycard.pictures.opening import open_file
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import FULL, RESTORE, Amount, Recolouring
from greycard.storage.output import check_target
from greycard.types import Array, Progress, quiet
from greycard.video.clip import Clip
from greycard.video.frame_folder import FrameFolder
from greycard.video.track import Fixed, Footage, Track, follow

_FRAMES_TO_FIND_A_PATCH = 150
_SEARCH_EVERY = 10
_AS_IT_CAME = "as-it-came"
"""A row's method, as the review page writes it."""
_DARKEST_PATCH = 0.1
"""A clip that fades in is passed over until the patch's signal is above this."""


class Lut(NamedTuple):
    path: Path
    light: Array
    shot: Shot
    recolouring: Recolouring | None


def open_footage(path: Path, options: ReadOptions, fps: float = 30, signal_range: Range | None = None) -> Footage:
    if signal_range and path.is_dir():
        raise InputError("a range is for a clip; for a folder of frames, give the black and white levels")
    return FrameFolder(path, options, fps) if path.is_dir() else Clip(path, options, signal_range)


def _on_first_frame(footage: Footage, source: LightSource) -> Fixed:
    """The first that shows what the source needs: a clip may fade in, or pan to its chart."""
    failure: InputError = InputError("the patch is black at the start of the clip; choose a lighter grey")
    for frame, (_, picture) in islice(
        enumerate(footage.frames()), 0, _FRAMES_TO_FIND_A_PATCH, 1 if isinstance(source, Patch) else _SEARCH_EVERY
    ):
        if isinstance(source, Patch) and picture.image.encoding and source.signal(picture).mean() <= _DARKEST_PATCH:
            continue
        try:
            return Fixed(source.find(picture), frame)
        except UnmeasurableError as error:
            failure = error
    raise failure


@dataclass
class VideoJob:
    """The light is estimated or fixed by `light_source`: in the footage, or in the picture or clip `like`.

    A `saved` table replaces both.
    """

    footage: Footage
    options: ReadOptions
    light_source: LightSource = field(default_factory=Estimated)
    like: Path | None = None
    saved: SavedEstimates | None = None
    tint: float | None = None
    amount: Amount = FULL
    progress: Progress = quiet

    def _reference(self, like: Path) -> Finding:
        """Of a still, or of another clip's first shot."""
        if is_picture(like):
            with open_file(like, self.options) as picture:
                source = self.light_source if self.amount.way else AsEdited(self.light_source)
                return recoloured(source, self.amount).find(picture)
        job = VideoJob(open_footage(like, self.options), self.options, self.light_source, amount=self.amount)
        return job.track(lock=True).findings[0]

    def _rows(self, saved: SavedEstimates, track: Track) -> Iterator[Fixed]:
        """A shot's row gives the light of its middle frame, or says that every frame stays as it came."""
        clip, (_, picture) = self.footage.paths[0], next(self.footage.frames())
        if strays := set(saved.shots_named(clip)) - set(range(len(track.findings))):
            last = len(track.findings) - 1
            raise InputError(f"{saved.path} has a row for shot {min(strays):g} of {clip}, whose shots are 0 to {last}")
        for shot, name in enumerate(names_of_shots(clip, len(track.findings))):
            row = saved.find(clip, name, shot)
            if self.amount.way not in (None, row.method):
                raise InputError(f"{saved.path} was not saved from a page made with --{self.amount.way}")
            finding = SavedRow(row, self.light_source).find(picture)
            yield Fixed(finding, track.middle_of(shot), row.method == _AS_IT_CAME)

    def _restored(self, *, lock: bool) -> Track:
        """Curves do the light's work in a rendered clip, so only a row that adjusts them has one."""
        source, found = Recoloured(self.light_source, RESTORE), list[Recolouring | None]()

        def watch(picture: Picture) -> None:
            found.append(source.find(picture).recolouring)

        is_rendered, white = next(self.footage.frames())[1].image.encoding is not None, Given(np.ones(3))
        followed = white if is_rendered else self.light_source
        track = follow(self.footage, followed, lock=lock, progress=self.progress, watch=watch)
        if self.saved:
            track = track.with_lights(list(self._rows(self.saved, track)), lock=True)
        elif is_rendered:
            track = track.with_lights([_on_first_frame(self.footage, white)] * len(track.findings), lock=True)
        return track.restored(found, lock=lock)

    def track(self, *, lock: bool = False) -> Track:
        if self.amount.way == RESTORE and not self.like:
            return self._restored(lock=lock)
        source = light_sources.like(self._reference(self.like), self.like) if self.like else self.light_source
        source = recoloured(source, self.amount)
        fixed = None if isinstance(source, Estimated) else _on_first_frame(self.footage, source)
        followed = Estimated() if fixed else source
        track = follow(self.footage, followed, tint=self.tint, lock=lock, progress=self.progress)
        recolouring = fixed.finding.recolouring if fixed else None
        track = replace(track, notices=(*track.notices, *summary_of(recolouring)))
        if self.saved:
            rows = self._rows(self.saved, track)
            rows = (row._replace(finding=replace(row.finding, recolouring=recolouring)) for row in rows)
            return track.with_lights(list(rows), lock=lock)
        if fixed is None:
            return track
        fixed = fixed._replace(finding=replace(fixed.finding, tint=self.tint))
        is_locked = lock or isinstance(source, Temperature) or self.amount.way == RESTORE
        return track.with_lights([fixed] * len(track.findings), lock=is_locked)

    def shots(self, track: Track) -> list[Examined]:
        """Of a clip, as a table or a page lists them."""
        names = names_of_shots(self.footage.paths[0], len(track.findings))
        return [Examined(track.findings[shot], name, track.shot(shot)) for shot, name in enumerate(names)]

    def write_clip(self, track: Track, output: Output) -> list[str]:
        """With a notice of what the clip could not keep."""

        def sources() -> Iterator[LightSource]:
            for count, (light, flicker) in enumerate(zip(track.lights, track.flicker.tolist(), strict=True), 1):
                self.progress("correcting", count, len(track.lights))
                yield Given(light, brightness_flicker=flicker, recolouring=track.recolouring_of(count - 1))

        dropped = dict.fromkeys(self.footage.write(output, sources(), self.amount))
        return [f"the output could not keep {', '.join(dropped)}"] if dropped else []

    def write_luts(self, track: Track, path: Path, *, overwrite: bool) -> list[Lut]:
        """For a locked track. With one light there is one LUT, at `path`; otherwise they are numbered by shot."""
        luts = [Lut(path, track.lights[0], Shot(0, track.times[0], track.times[-1]), track.findings[0].recolouring)]
        if (track.lights != track.lights[0]).any() or (track.restorations and len(track.findings) > 1):
            luts = [
                Lut(path.with_stem(f"{path.stem}-{shot}"), finding.light, track.shot(shot), finding.recolouring)
                for shot, finding in enumerate(track.findings)
            ]
        for lut in luts:
            check_target(lut.path, overwrite=overwrite, inputs=self.footage.paths)
        for lut in luts:
            table = self.footage.correction(lut.light, replace(self.amount, recolouring=lut.recolouring)).table(
                CUBE_SIDE
            )
            write_cube(lut.path, table, f"greycard, {lut.shot.span}", overwrite=overwrite, inputs=self.footage.paths)
        return luts


def shots_of(clip: Path, options: ReadOptions, light_source: LightSource) -> list[Examined]:
    job = VideoJob(Clip(clip, options), options, light_source)
    return job.shots(job.track())
