"""A robust filter on the light's chroma: forwards for a live camera, both ways for a file."""

from collections.abc import Iterator
from math import exp, hypot
from typing import NamedTuple

import numpy as np

from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.types import Array

MEMORY = 3.0
"""Seconds in which the weight of past frames falls by a factor of e."""
OUTLIER = 2.0
"""Degrees from the track at which a frame counts for half."""
LOST, PATIENCE = 3.0, 2.0
"""When every frame has been LOST degrees off for PATIENCE seconds, the camera has moved into another light."""
EASE = 0.7
"""Seconds to either side over which a file's track is smoothed."""
NOTICED = 0.4
"""Degrees of recent shift in the frames' own colours that count as a change of light, not as noise."""
_DRIFT_MEMORY = 0.2
"""Seconds for which such a shift is recent."""
_MOST_EASED_FRAMES, _LOCKING_STEPS = 250, 20
_FRAMES_TO_ESTABLISH = 5
"""A track with this many frames' weight is half as wary of outliers as an old one."""


class Observation(NamedTuple):
    """One frame: its light's chroma and its `Doubt`; their precision, which is 0 without evidence; and how the light
    shifted on the way in.

    `matched` is 0 when the frame does not show the same scene as the one before. `seconds` is the time since it.
    `muted` is 1 when its light is not to be trusted, and only its shift counts.
    `overturns` is 1 when its light is to replace those before it without the usual wait.
    """

    x: float = 0.0
    y: float = 0.0
    chance_right: float = 0.0
    variance: float = 0.0
    weight: float = 0.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    matched: float = 1.0
    seconds: float = 0.0
    muted: float = 0.0
    overturns: float = 0.0

    @property
    def state(self) -> Array:
        """What is pooled over frames."""
        return np.array(self[:_STATE])


_CHANCE_RIGHT, _STATE = 2, 4
_WEIGHT, _SHIFT_X, _SHIFT_Y, _MATCHED, _SECONDS, _MUTED, _OVERTURNS = range(_STATE, len(Observation._fields))


def in_degrees(chroma: Array) -> float:
    return hypot(*chroma.tolist()) * DEGREES_PER_CHROMA


class Filter:
    def __init__(self, memory: float = MEMORY) -> None:
        self._memory, self._patience = memory, PATIENCE * memory / MEMORY
        self.state = np.zeros(_STATE)
        self.weight = 0.0
        self.followed = np.zeros(_STATE)
        self._drift = np.zeros(2)
        self._lost_for = 0.0
        self._is_overturned = False
        self._was_matched = True

    def is_cut(self, seen: Observation) -> bool:
        """In a whip pan no frame matches the last, so after the first only a clearly different light is a cut."""
        far = in_degrees((seen.state - self.state)[:2]) > LOST
        return bool(seen.weight and not seen.muted and not seen.matched and (self._was_matched or far))

    def _follow(self, shift: Array) -> None:
        """Move at once, and forget in proportion: the estimator's bias under the old light no longer holds."""
        move = np.array([*shift.tolist(), 0, 0])
        self.followed, self.state = self.followed + move, self.state + move
        self.weight *= exp(-in_degrees(shift) / LOST)

    def update(self, seen: Observation) -> float:
        """Take in one frame, and return the share of the new state that it supplied."""
        if seen.overturns:
            self._is_overturned = True
        if seen.muted or not seen.weight:
            self._follow(np.array([seen.shift_x, seen.shift_y]))
            return 0.0
        if self.is_cut(seen):
            self.weight, self._drift = 0.0, np.zeros(2)
        self._was_matched = bool(seen.matched)
        self._drift = self._drift * exp(-seen.seconds / _DRIFT_MEMORY) + (seen.shift_x, seen.shift_y)
        if in_degrees(self._drift) > NOTICED:
            self._follow(self._drift)
            self._drift = np.zeros(2)
        self.weight *= exp(-seen.seconds / self._memory)

        offset = seen.state - self.state
        # A change of mind about whether there is a cast moves the light as a change in the cast does.
        distance = hypot(in_degrees(offset[:2]), offset[_CHANCE_RIGHT] * in_degrees(self.state[:2]))
        self._lost_for = self._lost_for + seen.seconds if distance > LOST else 0.0
        self._is_overturned &= distance > NOTICED
        if self._is_overturned or self._lost_for > self._patience:
            self.weight = min(self.weight, 2 * seen.weight)
        established = self.weight / (self.weight + _FRAMES_TO_ESTABLISH * seen.weight)
        weight = seen.weight / (1 + established * (distance / OUTLIER) ** 2)
        self.weight += weight
        self.state = self.state + offset * weight / self.weight
        return weight / self.weight


def _shots(track: Array) -> Iterator[Array]:
    state, starts = Filter(), []
    for index, row in enumerate(track):
        seen = Observation(*row)
        if state.weight and state.is_cut(seen):
            starts.append(index)
        state.update(seen)
    return iter(np.split(track, starts))


def _run(track: Array) -> tuple[Array, Array, Array]:
    """The state, its weight, and the sum of the shifts followed so far, after each frame."""
    running, after = Filter(), np.empty((len(track), 2 * _STATE + 1))
    for index, row in enumerate(track):
        running.update(Observation(*row)._replace(matched=1))
        after[index] = *running.state, running.weight, *running.followed
    return after[:, :_STATE], after[:, _STATE, None], after[:, _STATE + 1 :]


def _both_ways(shot: Array) -> Array:
    backwards, between_frames = shot[::-1].copy(), [_SHIFT_X, _SHIFT_Y, _MATCHED, _SECONDS, _OVERTURNS]
    backwards[:, between_frames] = np.roll(backwards[:, between_frames], 1, axis=0)
    backwards[:, [_SHIFT_X, _SHIFT_Y]] *= -1
    (ahead, ahead_weights, followed), (behind, behind_weights, _) = _run(shot), (part[::-1] for part in _run(backwards))
    weights = ahead_weights + behind_weights
    states = (ahead * ahead_weights + behind * behind_weights) / np.where(weights > 0, weights, np.nan)
    # Only a shift seen in the frames themselves may be sudden. A change of mind is eased in.
    reach = int(np.clip(EASE / np.median(shot[:, _SECONDS]), 1, _MOST_EASED_FRAMES))
    taps = np.hanning(2 * reach + 3)[1:-1]
    eased = [np.convolve(np.pad(part, reach, "edge"), taps / taps.sum(), "valid") for part in (states - followed).T]
    return np.asarray(np.transpose(eased) + followed)


def _locked(shot: Array) -> Array:
    states, weights = shot[:, :_STATE], shot[:, _WEIGHT] * (1 - shot[:, _MUTED])
    if not weights.any():
        return np.full_like(states, np.nan)
    centre = np.average(states, axis=0, weights=weights)
    for _ in range(_LOCKING_STEPS):
        distances = np.hypot(*(states - centre)[:, :2].T) * DEGREES_PER_CHROMA
        centre = np.average(states, axis=0, weights=weights / (1 + (distances / OUTLIER) ** 2))
    return np.tile(centre, (len(shot), 1))


def smooth(track: Array, *, lock: bool = False) -> tuple[Array, Array]:
    """From N observations, each frame's state and its shot's number. A shot without evidence has states of NaN."""
    shots = list(_shots(track))
    states = np.concatenate([(_locked if lock else _both_ways)(shot) for shot in shots])
    return states, np.repeat(np.arange(len(shots)), [len(shot) for shot in shots])
