"""The light of every frame of some footage: pooled within each shot, looking both ways, and then decided."""

from array import array
from dataclasses import dataclass, replace

import numpy as np

from greycard.balance import notices as wording
from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.estimators.common_space import light_at
from greycard.tracking.filter import Observation, smooth
from greycard.tracking.observer import Observer, tracked
from greycard.types import Array, Progress, quiet
from greycard.video.footage import Footage

_SHORTEST_FRAME = 1e-3


@dataclass(frozen=True, eq=False)
class Track:
    """For each frame: its time, its light, the light of that frame alone (NaN without evidence), and its shot.

    `finding` is that of one frame, and says which RGB the lights are in.
    """

    finding: Finding
    times: Array
    lights: Array
    single_frame_lights: Array
    shots: Array
    notices: tuple[str, ...]


def follow(
    footage: Footage,
    light_source: LightSource,
    *,
    fixed: Finding | None = None,
    tint: float | None = None,
    lock: bool = False,
    progress: Progress = quiet,
) -> Track:
    """It keeps a dozen numbers for each frame, about 10 MB for an hour. A `fixed` light is that of every frame."""
    observer, informed, numbers, times = None, None, array("d"), array("d")
    notices, kinds_said = list[str](), set[str]()
    for time, picture in footage.frames():
        observer = observer or Observer(light_source, picture.image)
        seen, finding = observer.observe(picture, max(time - times[-1] if times else 0, _SHORTEST_FRAME))
        informed = finding if finding.has_light else informed
        notices += wording.first_of_their_kinds(finding.picture_notices, kinds_said)
        numbers.extend(seen)
        times.append(time)
        progress("finding the light", len(times), max(footage.count, len(times)) if footage.count else 0)

    observations = np.reshape(numbers, (len(times), len(Observation._fields)))
    states, shots = smooth(observations, lock=lock)
    pattern = replace(fixed or informed or finding, tint=tint)
    lights, left_alone = np.empty((len(times), 3)), np.zeros(len(times), bool)
    for frame, state in enumerate(states):
        decided = pattern if fixed or np.isnan(state[0]) else tracked(pattern, state)
        lights[frame], left_alone[frame] = decided.light, decided.decision.left_alone
    if not pattern.has_light:
        notices.append(wording.NO_EVIDENCE)
    if (np.bincount(shots, left_alone) > np.bincount(shots) / 2).any():
        notices.append(wording.IN_DOUBT)
    has_evidence = observations[:, Observation._fields.index("weight"), None] > 0
    alone = light_at(np.where(has_evidence, observations[:, :2], np.nan), pattern.encoding)
    return Track(pattern, np.array(times), lights, alone, shots, tuple(notices))
