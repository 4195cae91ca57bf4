"""The light of every frame of some footage: pooled within each shot, looking both ways, and then decided."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from greycard.balance import notices as wording
from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.balance.steady import Opinion
from greycard.batch.examining import Shot
from greycard.core.light import as_light
from greycard.estimators.common_space import chroma_of, light_at
from greycard.tracking.observer import Observer
from greycard.tracking.open_shot import Observation
from greycard.tracking.whole_shot import steady_opinions
from greycard.types import Array, Progress, quiet
from greycard.video.footage import Footage

_SHORTEST_FRAME = 1e-3


class Fixed(NamedTuple):
    """A light that is known, and the frame in which it is so. In other shots it is that of the first frame."""

    finding: Finding
    frame: int = 0


@dataclass(frozen=True, eq=False)
class Track:
    """For each frame: its time, its light, the light of that frame alone (NaN without evidence), and its shot.

    `changes` are in chroma, since each shot began. `findings` has one for each shot, as in its middle frame.
    """

    findings: tuple[Finding, ...]
    times: Array
    lights: Array
    single_frame_lights: Array
    shots: Array
    changes: Array
    notices: tuple[str, ...]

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
        for shot, (finding, frame) in enumerate(fixed):
            frames = self.frames_of(shot)
            changes = (self.changes[frames] - self.changes[frame if frame in frames else frames[0]]) * (not lock)
            lights[frames] = _lights(finding, chroma_of(finding.light, finding.encoding), changes)
            findings.append(replace(finding, change=changes[len(frames) // 2]))
        notices = tuple(notice for notice in self.notices if notice not in (wording.IN_DOUBT, wording.NO_EVIDENCE))
        return replace(self, findings=tuple(findings), lights=lights, notices=notices)


def _lights(finding: Finding, balances: Array, changes: Array) -> Array:
    """N x 3, from the chroma that is removed where nothing has changed, and N x 2 changes. A tint is kept."""
    if not finding.has_light:
        return np.tile(finding.light, (len(changes), 1))
    lights = light_at(balances + changes, finding.encoding)
    if finding.tint is not None:
        return np.array([finding.pooled(light=light, doubt=None).light for light in lights])
    return np.array([as_light(light) for light in lights])


class _RecordedShot:
    """It keeps nine numbers for each frame, about 8 MB for an hour, and the finding that weighed most."""

    def __init__(self, finding: Finding) -> None:
        self._numbers, self._weight, self.finding = array("d"), 0.0, finding

    def add(self, seen: Observation) -> None:
        opinion = seen.opinion if seen.finding.has_light else np.full(len(Opinion._fields), np.nan)
        self._numbers.extend([*seen.change, seen.weight, seen.travel, *opinion])
        if seen.weight > self._weight:
            self._weight, self.finding = seen.weight, seen.finding

    @property
    def _columns(self) -> list[Array]:
        return np.split(np.reshape(self._numbers, (-1, 4 + len(Opinion._fields))), [2, 3, 4], 1)

    @property
    def changes(self) -> Array:
        return self._columns[0]

    @property
    def single_frame_lights(self) -> Array:
        changes, *_, opinions = self._columns
        return light_at(opinions[:, :2] + changes, self.finding.encoding)

    def decided(self, tint: float | None, *, lock: bool) -> tuple[Finding, Array]:
        """The finding of the middle frame, and the light of each."""
        changes, weights, travels, opinions = self._columns
        asked, finding, middle = np.flatnonzero(weights), self.finding, len(changes) // 2
        if not len(asked):
            finding = replace(finding, tint=tint)
            return finding, np.tile(finding.light, (len(changes), 1))
        opinions, weights, travels = opinions[asked], weights[asked, 0], travels[asked, 0]
        whole = Opinion.pooled(opinions, weights)
        if lock:
            finding = replace(whole.at(np.median(changes, 0), finding), tint=tint)
            return finding, np.tile(finding.light, (len(changes), 1))
        anchor = whole.anchor(changes)
        decided = [
            chroma_of(Opinion(*opinion).at(anchor, finding).decision.light, finding.encoding)
            for opinion in steady_opinions(opinions, weights, travels)
        ]
        balances = np.column_stack([np.interp(range(len(changes)), asked, axis) for axis in np.transpose(decided)])
        finding = whole.at(anchor, finding)
        beyond = balances[middle] + changes[middle] - anchor - chroma_of(finding.decision.light, finding.encoding)
        lights = _lights(replace(finding, tint=tint), balances, changes - anchor)
        return replace(finding, change=beyond, tint=tint), lights


def follow(
    footage: Footage,
    light_source: LightSource,
    *,
    tint: float | None = None,
    lock: bool = False,
    progress: Progress = quiet,
) -> Track:
    observer, times, shots, has_begun = None, array("d"), list[_RecordedShot](), False
    notices, kinds_said = list[str](), set[str]()
    for time, picture in footage.frames():
        observer = observer or Observer(light_source, picture.image)
        seen = observer.observe(picture, max(time - times[-1] if times else 0, _SHORTEST_FRAME))
        if not shots or (seen.is_cut and has_begun):  # The black before the first picture is part of its shot.
            shots.append(_RecordedShot(seen.finding))
        has_begun |= seen.is_cut
        shots[-1].add(seen)
        notices += wording.first_of_their_kinds(seen.finding.picture_notices, kinds_said)
        times.append(time)
        progress("finding the light", len(times), max(footage.count, len(times)) if footage.count else 0)

    findings, lights = zip(*(shot.decided(tint, lock=lock) for shot in shots), strict=True)
    if not any(finding.has_light for finding in findings):
        notices.append(wording.NO_EVIDENCE)
    if any(finding.decision.left_alone for finding in findings):
        notices.append(wording.IN_DOUBT)
    return Track(
        findings,
        np.array(times),
        np.concatenate(lights),
        np.concatenate([shot.single_frame_lights for shot in shots]),
        np.repeat(np.arange(len(shots)), list(map(len, lights))),
        np.concatenate([shot.changes for shot in shots]),
        tuple(notices),
    )
