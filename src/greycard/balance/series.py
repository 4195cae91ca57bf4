"""Pooling the findings of a shoot: by view, by scene, or all together. Nothing is decided until they are pooled."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.balance.one_view import of_one_view
from greycard.balance.scenes import scenes_of
from greycard.change.meter import in_degrees
from greycard.change.thumbnail import SMOOTH, thumbnail_of
from greycard.colour.angles import recovery_error, unit
from greycard.core.light import within_gamut
from greycard.core.posterior import joint
from greycard.estimators.base import Doubt
from greycard.pictures.picture import Picture

LONGEST_PAUSE = timedelta(minutes=5)
LONGEST_INTERVAL = timedelta(hours=1)
"""Shots are of one scene across the first, and of one time-lapse across the second."""
_USUAL_RADIUS = 5.0
"""Degrees, for methods that give none."""
_MEDIAN_STEPS, _MEDIAN_SOFTNESS = 20, 0.5
"""Weiszfeld's iteration for the geometric median, with distances softened by this many degrees."""


def _body(finding: Finding) -> tuple[str, ...]:
    """A camera's raws and its photos are in different spaces, so count as two."""
    return finding.sensor, finding.capture.make, finding.capture.model, finding.capture.serial


def _radius(finding: Finding) -> float:
    radius = finding.prediction.radius(finding.prediction.light)
    return _USUAL_RADIUS if radius is None else float(radius)


def _size_of_change(finding: Finding) -> float:
    return 0.0 if finding.change is None else in_degrees(finding.change)


def _pooled_doubt(findings: Sequence[Finding]) -> Doubt | None:
    """Neighbours share much of their error, so together they are no surer than the mean of them."""
    doubts = [finding.prediction.doubt for finding in findings if finding.prediction.doubt]
    return Doubt(*np.mean(doubts, 0).tolist()) if doubts else None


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
    """A `LightSource` whose findings keep what `in_series` compares."""

    source: LightSource

    def find(self, picture: Picture) -> Finding:
        finding = self.source.find(picture)
        return finding if finding.is_given else replace(finding, thumbnail=thumbnail_of(picture.image, SMOOTH))


def in_series(findings: Sequence[Finding]) -> list[Finding]:
    """The same findings, each with the light of its scene or time-lapse. Scenes count from 1 as they first appear.

    Each keeps its own posterior, since its neighbours are wrong when it is. A light that was given is final, and a
    picture with no evidence takes no tint.
    """
    cameras = [(_body(finding), bool(finding.capture.flash_fired)) for finding in findings]
    times = [None if one.is_given or one.status == "no-evidence" else one.capture.time for one in findings]
    pooled, views, scenes = list(findings), list[list[int]](), list[list[int]]()
    for run in runs(cameras, times, LONGEST_INTERVAL):
        for members, shots in of_one_view([findings[index] for index in run]):
            for index, finding in zip(run[members], shots, strict=True):
                pooled[index] = finding
            views.append(run[members])

    # Shots of one view share their error, so among a scene's they count as one.
    for run in runs([cameras[view[0]] for view in views], [times[view[0]] for view in views], LONGEST_PAUSE):
        anchors = [min((pooled[shot] for shot in views[index]), key=_size_of_change) for index in run]
        lights = np.array([within_gamut(finding.prediction.light) for finding in anchors])
        for members, light in scenes_of(lights, np.array(list(map(_radius, anchors)))):
            shared = [index for view in run[members] for index in views[view]]
            if len(run) > 1:
                doubt = _pooled_doubt(anchors[members])
                for index in shared:
                    pooled[index] = pooled[index].pooled(light=light, doubt=doubt)
            scenes += [[index] for index in shared if _size_of_change(pooled[index])]
            scenes.append([index for index in shared if not _size_of_change(pooled[index])])
    numbers = {index: number for number, scene in enumerate(sorted(scenes, key=min), 1) for index in scene}
    return [replace(finding, scene=numbers.get(index), thumbnail=None) for index, finding in enumerate(pooled)]


def _as_one(findings: Sequence[Finding]) -> Finding:
    """From their joint posterior or, without posteriors, the light that is nearest to them all."""
    if len(findings) == 1:
        return findings[0]
    lights = unit([within_gamut(finding.prediction.light) for finding in findings])
    light, doubt = lights.mean(0), _pooled_doubt(findings)
    posteriors = [finding.prediction.posterior for finding in findings if finding.prediction.posterior]
    posterior = joint(posteriors) if posteriors else None
    if posterior is not None and doubt is None:
        light = posterior.mean()
    else:  # A photo's posterior holds "right as it is" too, and a taste is no part of it.
        for _ in range(_MEDIAN_STEPS):
            light = lights.T @ (1 / np.hypot(recovery_error(lights, light), _MEDIAN_SOFTNESS))
    return findings[0].pooled(light=light, posterior=posterior, doubt=doubt)


def together(findings: Sequence[Finding]) -> list[Finding]:
    """The same findings, with one light for each camera."""
    informed: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.status != "no-evidence":
            informed[_body(finding)].append(finding)
    shared = {body: _as_one(group) for body, group in informed.items()}

    def with_shared_light(finding: Finding) -> Finding:
        # A photo with no evidence may be black and white by design, and must not take a tint.
        if _body(finding) not in shared or (finding.status == "no-evidence" and finding.encoding is not None):
            return finding
        return replace(finding, prediction=shared[_body(finding)].prediction, status=shared[_body(finding)].status)

    return list(map(with_shared_light, findings))
