"""The light of every frame of some footage: pooled within each shot, looking both ways, and then decided."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from greycard.balance import notices as wording
from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.balance.reasons import log_pool
from greycard.balance.recolouring import smoothed
from greycard.balance.steady import Witness, off_trend, settled
from greycard.batch.examining import Shot
from greycard.change.tuning import TUNING
from greycard.core.light import as_light, describe
from greycard.estimators.common_space import light_at
from greycard.files import estimates_table as estimates
from greycard.files.clip.writer import Output
from greycard.pictures.picture import Picture
from greycard.render.amount import RESTORE, Amount, Recolouring
from greycard.render.correction import Correction
from greycard.storage.output import Inputs, atomic
from greycard.storage.text import csv_line
from greycard.tracking.observer import Follower, Observation, Observer
from greycard.types import Array, Progress, quiet

_SHORTEST_FRAME = 1e-3
_OF_THE_LIGHT = ("r", "g", "b", "space", "temperature", "tint")


class Footage(Protocol):
    """`count` is that of its frames, or 0 if that is not known beforehand."""

    count: int
    paths: list[Path]

    def frames(self) -> Iterator[tuple[float, Picture]]:
        """Each frame, with its time. It is open until the next is taken."""

    def correction(self, light: Array, amount: Amount) -> Correction:
        """What removing `light` does to the stored values of the frames, once they have all been seen."""

    def write(self, output: Output, light_sources: Iterator[LightSource], amount: Amount) -> list[str]:
        """Encode the frames, each balanced by its own source, and name what could not be kept."""


class Fixed(NamedTuple):
    """A light that is known, and the frame in which it is so. In other shots it is that of the first frame."""

    finding: Finding
    frame: int = 0
    is_locked: bool = False


@dataclass(frozen=True, eq=False)
class Track:
    """For each frame: its time, its light, the light of that frame alone (NaN without evidence), and its shot.

    `chroma` is that of the lights as they were found, before any lock or tint. `flicker` is how far each frame's log
    brightness is from its shot's trend. `findings` has one for each shot, as in its middle frame. With `restorations`
    each frame has its own; otherwise it has any recolouring that its shot has.
    """

    findings: tuple[Finding, ...]
    times: Array
    lights: Array
    single_frame_lights: Array
    shots: Array
    chroma: Array
    flicker: Array
    notices: tuple[str, ...]
    restorations: Sequence[Recolouring | None] = ()

    def recolouring_of(self, frame: int) -> Recolouring | None:
        return self.restorations[frame] if self.restorations else self.findings[self.shots[frame]].recolouring

    def restored(self, found: Sequence[Recolouring | None], *, lock: bool) -> "Track":
        """With each frame's own restoration, made to change smoothly within its shot."""
        restorations, findings = list[Recolouring | None](), []
        for shot, finding in enumerate(self.findings):
            frames = self.frames_of(shot)
            seconds = self.times[frames[-1]] - self.times[frames[0]]
            spread = np.inf if lock or not seconds else TUNING.restoring_seconds * len(frames) / seconds
            restorations += smoothed(found[frames.start : frames.stop], spread, are_frames=True)
            findings.append(replace(finding, method=RESTORE, recolouring=restorations[self.middle_of(shot)]))
        notices = tuple(notice for notice in self.notices if notice != wording.FADED)
        return replace(self, findings=tuple(findings), restorations=restorations, notices=notices)

    def frames_of(self, shot: int) -> range:
        return range(*self.shots.searchsorted([shot, shot + 1]))

    def shot(self, number: int) -> Shot:
        frames = self.frames_of(number)
        return Shot(number, float(self.times[frames[0]]), float(self.times[frames[-1]]))

    def middle_of(self, shot: int) -> int:
        frames = self.frames_of(shot)
        return frames[len(frames) // 2]

    def with_lights(self, fixed: Sequence[Fixed], *, lock: bool) -> "Track":
        """With one light for each shot, from which the change is followed unless it is locked."""
        lights, findings = np.empty_like(self.lights), []
        for shot, (finding, frame, is_locked) in enumerate(fixed):
            frames = self.frames_of(shot)
            known_at = self.chroma[frame if frame in frames else frames[0]]
            changes = (self.chroma[frames] - known_at) * (not (lock or is_locked))
            lights[frames] = _lights(finding, finding.chroma + changes)
            findings.append(replace(finding, change=changes[len(frames) // 2]))
        notices = tuple(notice for notice in self.notices if notice not in (wording.IN_DOUBT, wording.NO_EVIDENCE))
        return replace(self, findings=tuple(findings), lights=lights, notices=notices)


def _lights(finding: Finding, chroma: Array) -> Array:
    """N x 3, from N x 2. The finding's tint is kept."""
    if not finding.has_light:
        return np.tile(finding.light, (len(chroma), 1))
    lights = light_at(chroma, finding.encoding)
    if finding.tint is not None:
        return np.array([finding.pooled(light=light, doubt=None).light for light in lights])
    return np.array([as_light(light) for light in lights])


class _DecidedShot(NamedTuple):
    """The finding of its middle frame, and the columns of a `Track`."""

    finding: Finding
    lights: Array
    single_frame_lights: Array
    chroma: Array
    flicker: Array


class _RecordedShot:
    """It keeps five numbers for each frame, its witnesses, and the finding of the most varied view."""

    def __init__(self, finding: Finding) -> None:
        self._frames, self._witnesses, self._finding, self._variety = array("d"), dict[Witness, int](), finding, -1.0

    def add(self, seen: Observation, seconds: float) -> None:
        witness = seen.witness
        number = np.nan if witness is None else self._witnesses.setdefault(witness, len(self._witnesses))
        self._frames.extend([number, seconds, seen.reading.shift.level, *seen.change])
        if witness and witness.variety > self._variety:
            self._variety, self._finding = witness.variety, seen.finding

    def decided(self, tint: float | None, *, lock: bool) -> _DecidedShot:
        """A frame without evidence gets the light of those around it."""
        frames, witnesses, finding = np.reshape(self._frames, (-1, 5)), list(self._witnesses), self._finding
        chroma, alone = np.tile(finding.chroma, (len(frames), 1)), np.full((len(frames), 2), np.nan)
        flicker, lit = np.zeros(len(frames)), np.flatnonzero(~np.isnan(frames[:, 0]))
        if witnesses:
            finding, verdicts = settled(witnesses, finding, are_frames=True)
            follower, numbers = Follower(), frames[lit, 0].astype(int)
            steps = zip(numbers, frames[lit, 3:], frames[lit, 1], strict=True)
            followed = np.array(
                [follower.step(verdicts[at], witnesses[at], change, seconds) for at, change, seconds in steps]
            )
            chroma = np.column_stack([np.interp(range(len(frames)), lit, axis) for axis in followed.T])
            alone[lit] = np.array([one.cast - one.change for one in witnesses])[numbers] + frames[lit, 3:]
            flicker[lit] = off_trend(frames[lit, 2])
        removed = np.tile(np.median(chroma, 0), (len(frames), 1)) if lock else chroma
        middle = replace(finding, change=removed[len(frames) // 2] - finding.chroma, tint=tint)
        return _DecidedShot(
            middle, _lights(replace(finding, tint=tint), removed), light_at(alone, finding.encoding), chroma, flicker
        )


def follow(
    footage: Footage,
    light_source: LightSource,
    *,
    tint: float | None = None,
    lock: bool = False,
    progress: Progress = quiet,
    watch: Callable[[Picture], object] = lambda picture: None,
) -> Track:
    """Each frame is also shown to `watch`."""
    observer, times, shots, has_begun = None, array("d"), list[_RecordedShot](), False
    notices, kinds_said = list[str](), set[str]()
    for time, picture in footage.frames():
        observer = observer or Observer(light_source, picture.image)
        seen = observer.observe(picture, seconds := max(time - times[-1] if times else 0, _SHORTEST_FRAME))
        if not shots or (seen.is_cut and has_begun):  # The black before the first picture is part of its shot.
            shots.append(_RecordedShot(seen.finding))
        has_begun |= seen.is_cut
        shots[-1].add(seen, seconds)
        notices += wording.first_of_their_kinds(seen.finding.subject.notices, kinds_said)
        times.append(time)
        watch(picture)
        progress("finding the light", len(times), max(footage.count, len(times)) if footage.count else 0)

    findings, *columns = zip(*(shot.decided(tint, lock=lock) for shot in shots), strict=True)
    for number, finding in enumerate(findings):
        log_pool(f"shot {number}", [finding])
    if not any(finding.has_light for finding in findings):
        notices.append(wording.NO_EVIDENCE)
    if any(finding.decision.left_alone for finding in findings):
        notices.append(wording.IN_DOUBT)
    numbers = np.repeat(np.arange(len(shots)), list(map(len, columns[0])))
    lights, alone, chroma, flicker = map(np.concatenate, columns)
    return Track(findings, np.array(times), lights, alone, numbers, chroma, flicker, tuple(notices))


def write_track(track: Track, path: Path, *, overwrite: bool, inputs: Inputs = ()) -> None:
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(csv_line(["frame", "time", "shot", *_OF_THE_LIGHT, "status"]))
        for frame, light in enumerate(track.lights):
            status = "no-evidence" if np.isnan(track.single_frame_lights[frame]).any() else "ok"
            cells = estimates.cells("", describe(light, track.findings[0]))
            time, shot = f"{track.times[frame]:.4f}", track.shots[frame]
            file.write(csv_line([frame, time, shot, *map(cells.get, _OF_THE_LIGHT), status]))
