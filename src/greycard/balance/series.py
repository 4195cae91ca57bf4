"""Pooling the findings of a shoot: by view, by scene, or all together. Nothing is decided until they are pooled."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import log
from pathlib import Path

import numpy as np

from greycard.balance import edits
from greycard.balance.finding import Clues, Finding, InSeries
from greycard.balance.light_sources import LightSource, Matched, Tinted
from greycard.balance.reasons import log_pool
from greycard.balance.recolouring import smoothed
from greycard.balance.scenes import scenes_of
from greycard.balance.steady import Witness, off_trend, pooled_doubt, radius_of, settled
from greycard.change.meter import ChangeMeter
from greycard.change.thumbnail import OF_STILLS, Thumbnail, thumbnail_of
from greycard.change.tuning import TUNING, in_degrees
from greycard.colour.angles import unit
from greycard.core.capture import Capture
from greycard.core.light import describe, within_gamut
from greycard.core.posterior import Posterior, joint
from greycard.errors import UnmeasurableError
from greycard.pictures.picture import Picture
from greycard.pictures.sensor_file import SensorFile

LONGEST_PAUSE = timedelta(minutes=5)
LONGEST_INTERVAL = timedelta(hours=1)
"""Shots are of one scene across the first, and of one time-lapse across the second."""
_MEDIAN_SOFTNESS = 0.01
"""Radians."""
_NUMBERED = re.compile(r"(.*?)(\d{1,15})(\D*)", re.DOTALL)


def _body(finding: Finding) -> tuple[str, ...]:
    """A camera's raws and its photos are in different spaces, so count as two."""
    capture = finding.subject.capture
    return finding.subject.sensor, capture.make, capture.model, capture.serial


def sequence_of(capture: Capture, path: Path | None) -> tuple[Hashable, datetime | None]:
    """What a shot may be in a run with, and when. Files with no time are ordered by the last number in their names."""
    if capture.time is not None or path is None or not (parts := _NUMBERED.fullmatch(path.stem)):
        return None, capture.time
    return (path.parent, parts[1], parts[3], path.suffix), datetime.min + timedelta(microseconds=int(parts[2]) % 10**9)


def runs(cameras: Sequence[Hashable], times: Sequence[datetime | None], pause: timedelta) -> Iterator[list[int]]:
    """The indices of shots that one camera took without a longer pause, in the order of their taking."""
    dated: dict[Hashable, list[tuple[datetime, int]]] = defaultdict(list)
    for index, (camera, time) in enumerate(zip(cameras, times, strict=True)):
        if time is not None:
            dated[camera].append((time, index))
    for shots in map(sorted, dated.values()):
        run: list[int] = []
        latest = shots[0][0]
        for time, index in shots:
            if time - latest > pause:
                yield run
                run = []
            run.append(index)
            latest = time
        yield run


@dataclass(frozen=True)
class ForSeries:
    """A `LightSource` whose findings keep the clues that `in_series` needs.

    `takes_edits` is false when the user's balances are to be replaced. A raw is developed to suit its own brightness,
    which `evens_exposure` must allow for.
    """

    source: LightSource
    takes_edits: bool = True
    evens_exposure: bool = False

    def find(self, picture: Picture) -> Finding:
        source, chosen, failure = self.source, None, ""
        if isinstance(source, Tinted):
            return replace(replace(self, source=source.source).find(picture), tint=source.tint)
        finding = (source.estimated if isinstance(source, Matched) else source).find(picture)
        if finding.is_given:
            return finding
        if isinstance(source, Matched):
            try:
                chosen = source.find(picture)
            except UnmeasurableError as error:
                failure = str(error)
        elif self.takes_edits:
            chosen = edits.as_edited(picture)
        lift = log(picture.lift) if self.evens_exposure and isinstance(picture, SensorFile) else 0.0
        clues = Clues(thumbnail_of(picture.image, OF_STILLS), picture.path, lift, chosen, isinstance(source, Matched))
        return replace(finding, series=InSeries(clues, failure))


def _with_one_balance(shots: Sequence[Finding], witnesses: Sequence[Witness]) -> list[Finding]:
    whole, verdicts = settled(witnesses, shots[0], are_frames=False)
    changes = np.array([verdict.chroma for verdict in verdicts]) - whole.chroma
    for index, change in enumerate(changes):  # Shots that seem to share a light get the very same.
        for earlier in (np.zeros(2), changes[index - 1] if index else change):
            if in_degrees(change - earlier) < TUNING.noise.end:
                changes[index] = earlier
                break
    light, doubt, has_changes = whole.prediction.light, whole.prediction.doubt, bool(changes.any())
    shots = [replace(shot.pooled(light=light, doubt=doubt), change=to) for shot, to in zip(shots, changes, strict=True)]
    mireds = np.array([1e6 / (describe(shot.light, shot).temperature or np.nan) for shot in shots])
    levels = [
        one.reading.shift.level + (shot.series.clues.lift if shot.series.clues else 0)
        for one, shot in zip(witnesses, shots, strict=True)
    ]
    flicker = zip(shots, np.nan_to_num(off_trend(mireds)).tolist(), off_trend(np.array(levels)).tolist(), strict=True)
    return [
        replace(shot, series=shot.series._replace(flicker=warmth * has_changes, brightness_flicker=level))
        for shot, warmth, level in flicker
    ]


def _of_one_view(shots: Sequence[Finding]) -> Iterator[list[Finding]]:
    """Consecutive shots, divided into those that overlap, as a time-lapse's, a bracket's or a burst's do."""
    views: list[list[tuple[Finding, Witness | None]]] = []
    meter = None
    for shot in shots:
        view: Thumbnail | None = shot.series.clues.thumbnail if shot.series.clues else None
        if view is None or meter is None or meter.step_to(view) is None:
            meter = ChangeMeter(view, are_frames=False) if view else None
            views.append([])
        views[-1].append(
            (shot, Witness.of(shot, view, meter.reading, is_at_rest=True, seconds=1) if view and meter else None)
        )
    for members in views:
        findings, witnesses = [shot for shot, _ in members], [witness for _, witness in members if witness]
        if len(members) > 1 and not (findings[0].recolouring and findings[0].encoding):  # Curves do a photo's part.
            findings = _with_one_balance(findings, witnesses)
        curves = smoothed([shot.recolouring for shot in findings], TUNING.restoring_shots, are_frames=False)
        yield [replace(shot, recolouring=its) if its else shot for shot, its in zip(findings, curves, strict=True)]


def _by_scene(views: Sequence[Sequence[int]], pooled: list[Finding]) -> Iterator[list[int]]:
    """The scenes among consecutive views, whose findings in `pooled` get their scene's light.

    Shots of one view share their error, so among a scene's they count as one.
    """
    firsts = [pooled[view[0]] for view in views]
    lights = np.array([within_gamut(finding.prediction.light) for finding in firsts])
    for members, light in scenes_of(lights, np.array(list(map(radius_of, firsts)))):
        shared = [index for view in views[members] for index in view]
        if len(views) > 1:
            doubt = pooled_doubt([finding.prediction.doubt for finding in firsts[members]])
            for index in shared:
                pooled[index] = pooled[index].pooled(light=light, doubt=doubt)
        by_change = defaultdict(list)
        for index in shared:
            by_change[(0, 0) if (change := pooled[index].change) is None else tuple(change)].append(index)
        yield from by_change.values()


def in_series(findings: Sequence[Finding]) -> list[Finding]:
    """The same findings, each with the light of its scene or time-lapse. Scenes count from 1 as they first appear.

    Each keeps its own posterior, since its neighbours are wrong when it is. A light that was given is final, and a
    picture with no evidence takes no tint. A light that was chosen for one shot carries to the others of its scene.
    """
    sequences = [sequence_of(one.subject.capture, one.series.clues and one.series.clues.path) for one in findings]
    cameras = [
        (_body(one), bool(one.subject.capture.flash_fired), name)
        for one, (name, _) in zip(findings, sequences, strict=True)
    ]
    times = [
        None if one.is_given or one.status == "no-evidence" else time
        for one, (_, time) in zip(findings, sequences, strict=True)
    ]
    pooled, views = [replace(finding, tint=None) for finding in findings], list[list[int]]()
    for run in runs(cameras, times, LONGEST_INTERVAL):
        indices = iter(run)
        for shots in _of_one_view([pooled[index] for index in run]):
            views.append([next(indices) for _ in shots])
            for index, shot in zip(views[-1], shots, strict=True):
                pooled[index] = shot

    # Numbers say nothing of how soon one shot followed another, so those are linked only by what they show.
    timed = [findings[view[0]].subject.capture.time for view in views]
    visits = [
        [views[index] for index in run] for run in runs([cameras[view[0]] for view in views], timed, LONGEST_PAUSE)
    ]
    visits += [[view] for view, time in zip(views, timed, strict=True) if time is None and len(view) > 1]
    scenes = sorted((scene for visit in visits for scene in _by_scene(visit, pooled)), key=min)
    numbers = {index: number for number, scene in enumerate(scenes, 1) for index in scene}
    for visit in visits:
        members = [index for view in visit for index in view]
        carried = edits.carried([[pooled[index] for index in view] for view in visit]) if len(members) > 1 else []
        for index, finding in zip(members, carried, strict=False):
            pooled[index] = finding
    for number, scene in enumerate(scenes, 1):
        names = (str(clues.path or index) if (clues := findings[index].series.clues) else str(index) for index in scene)
        log_pool(f"scene {number}, {list(names)}", [pooled[index] for index in scene])
    return [
        replace(new, tint=old.tint, series=new.series._replace(scene=numbers.get(index), clues=None))
        for index, (old, new) in enumerate(zip(findings, map(edits.at_last, pooled), strict=True))
    ]


def _as_one(findings: Sequence[Finding]) -> Finding:
    """From their joint posterior or, without posteriors, the light that is nearest to them all."""
    if len(findings) == 1:
        return findings[0]
    doubt = pooled_doubt([finding.prediction.doubt for finding in findings])
    posteriors = [finding.prediction.posterior for finding in findings if finding.prediction.posterior]
    posterior = joint(posteriors) if posteriors else None
    if posterior is not None and doubt is None:
        light = posterior.mean()
    else:  # A photo's posterior holds "right as it is" too, and a taste is no part of it.
        lights = unit([within_gamut(finding.prediction.light) for finding in findings])
        light = Posterior(lights, np.full(len(lights), 1 / len(lights))).centre(_MEDIAN_SOFTNESS)
    return findings[0].pooled(light=light, posterior=posterior, doubt=doubt)


def together(findings: Sequence[Finding]) -> list[Finding]:
    """The same findings, with one light for each camera."""
    informed: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.status != "no-evidence":
            informed[_body(finding)].append(finding)
    shared = {body: _as_one(group) for body, group in informed.items()}
    for body, finding in shared.items():
        log_pool(f"{len(informed[body])} shots", [finding])

    def with_shared_light(finding: Finding) -> Finding:
        # A photo with no evidence may be black and white by design, and must not take a tint.
        if _body(finding) not in shared or (finding.status == "no-evidence" and finding.encoding is not None):
            return finding
        return replace(finding, prediction=shared[_body(finding)].prediction, status=shared[_body(finding)].status)

    return list(map(with_shared_light, findings))
