"""The light of a live camera: a balance that is held, plus the change that has been measured since."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from math import exp, log

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.balance.steady import NEIGHBOURS, Verdict, Witness, may_overrule, pooled, verdict_on
from greycard.change.shift import distance
from greycard.change.tuning import TUNING, in_degrees
from greycard.colour.angles import unit
from greycard.core.image import Image
from greycard.core.light import Estimate, describe
from greycard.pictures.picture import Picture
from greycard.tracking.observer import Follower, Observation, Observer
from greycard.types import Array

_INVISIBLE = 0.01
"""Degrees. Until the light has moved this far, or has been asked for again, the last estimate stands."""
_LEFT_AFTER_RESPONSE = 0.1
"""The share of a change that is still to be followed after `response` seconds."""


def _shrunk_to(chroma: Array, degrees: float) -> Array:
    return chroma * min(degrees / max(in_degrees(chroma), 1e-9), 1)


class _HeldBalance:
    """The chroma that is removed at one shot's anchor. A verdict stands, so a view that comes again gets its light."""

    def __init__(self, first: Witness, finding: Finding) -> None:
        self._recent: deque[Witness] = deque(maxlen=NEIGHBOURS)
        self._verdicts: dict[Witness, Verdict] = {}
        self._first, self._has_left = first, False
        self._given_up: Witness | None = first
        self._anchor_at(first, finding)

    def _anchor_at(self, anchor: Witness, finding: Finding) -> None:
        self._anchor, self._chroma, self.finding = anchor, anchor.alone, finding

    def _was_no_bad_start(self, witness: Witness) -> bool:
        """Whether the very first view, which was given up under another light, has come again. A bad start does not."""
        if (then := self._given_up) is None or not witness.is_in_place_of(then):
            return False
        now, when_given_up = (distance(one.reading.shift, then.reading.shift) for one in (witness, self._first))
        return now < TUNING.same_view < when_given_up and self._first.reading.shift.others < TUNING.news_share

    def _starts_again(self, witness: Witness, *, is_opening: bool) -> bool:
        """When a view has been uncovered or lit; or when the camera's exposure, focus or balance has settled."""
        first, is_in_place = self._first, witness.is_in_place_of(self._first)
        if witness.is_on_stage:
            return False
        if is_in_place and witness.variety > TUNING.richer * max(one.variety for one in self._recent):
            return True
        if not (is_opening and witness.is_at_rest):
            return False
        then, now = first.reading.shift, witness.reading.shift
        was_overexposed = witness.variety * TUNING.poorer > first.variety and now.level < then.level
        if was_overexposed or (is_in_place and witness.sharpness > TUNING.sharper * first.sharpness):
            return True
        if witness.is_poorer_than(first):
            return False
        if in_degrees(witness.apparent_change - first.apparent_change) > TUNING.harmless_degrees:
            has_less = in_degrees(witness.cast) < in_degrees(first.cast) and not witness.adds_to_cast_of(first)
            return witness.doubt is not None and has_less
        has_a_thing_come = now.others > then.others + TUNING.news_share and witness.variety < first.variety
        return (is_in_place or abs(now.level - then.level) > TUNING.news_level) and not has_a_thing_come

    def _is_better_judge(self, witness: Witness) -> bool:
        anchor = self._anchor
        if witness.doubt is None:  # A sensor's surfaces shift unequally under a new lamp, so that is judged afresh.
            is_relit = in_degrees(witness.change - anchor.change) > 2 * TUNING.harmless_degrees
            return is_relit and not witness.is_poorer_than(anchor) and witness.reading.shift.others < TUNING.news_share
        under_one_light = in_degrees(witness.apparent_change - anchor.apparent_change) < TUNING.news_degrees
        if under_one_light and witness.is_poorer_than(anchor):  # Something hides a part of the view.
            return False
        has_less = witness.expected_cast < anchor.expected_cast and not witness.adds_to_cast_of(anchor)
        return has_less and witness.is_in_place_of(anchor) and may_overrule(witness, self._first)

    def _follow_travel(self, witness: Witness, finding: Finding) -> None:
        """The balance holds until the views nearby rule it out. A photo is never moved much more than they ask."""
        nearby = pooled(list(self._recent), self._anchor, finding, witness)
        is_ruled_out = in_degrees(nearby.chroma - self._chroma) > TUNING.elsewhere.end * witness.radius
        self._has_left |= is_ruled_out and witness.travel_to(self._anchor) > TUNING.reach / 2
        if self._has_left:
            self._chroma, self.finding = nearby.chroma, nearby
        elif witness.doubt is not None:
            self._chroma = _shrunk_to(self._chroma, in_degrees(nearby.chroma) + TUNING.harmless_degrees)

    def verdict(self, witness: Witness, seen: Observation) -> Verdict:
        if witness not in self._verdicts:
            is_back = self._was_no_bad_start(witness)
            if is_back or (self._recent and self._starts_again(witness, is_opening=seen.is_opening)):
                self._given_up = None if is_back else self._given_up
                self._anchor_at(witness, seen.finding)
                self._first, self._verdicts = witness, {}
                self._recent.clear()
            self._recent.append(witness)
            if self._is_better_judge(witness):
                self._anchor_at(witness, seen.finding)
            elif not witness.is_in_place_of(self._anchor):
                self._follow_travel(witness, seen.finding)
            self._verdicts[witness] = verdict_on(witness, self._anchor, self._chroma, seen.finding)
        verdict = self._verdicts[witness] = self._verdicts.pop(witness)
        if len(self._verdicts) > TUNING.witnesses:
            del self._verdicts[next(iter(self._verdicts))]
        return verdict


class LiveTrack:
    """For frames in the space of the `first`. `last` is the latest estimate that had evidence."""

    def __init__(self, light_source: LightSource, first: Image, response: float | None) -> None:
        self.space, self._response = first.space, response
        self._observer, self._follower = Observer(light_source, first), Follower()
        self._held: _HeldBalance | None = None
        self._finding: Finding | None = None
        self._chroma = self._chroma_of_last = np.zeros(2)
        self.last: Estimate | None = None

    def _eased(self, target: Array, seconds: float) -> Array:
        if self._response is None or self.last is None:
            return target
        return target + (self._chroma - target) * exp(log(_LEFT_AFTER_RESPONSE) * seconds / self._response)

    def _followed(self, witness: Witness, seen: Observation, seconds: float) -> tuple[Finding, Array]:
        """The finding that the light is decided by, and the chroma to remove."""
        if self._observer.has_memory:
            return seen.finding, seen.finding.chroma
        if self._held is None:
            self._held, self._follower = _HeldBalance(witness, seen.finding), Follower()
        chroma = self._follower.step(self._held.verdict(witness, seen), witness, seen.change, seconds)
        return self._held.finding, chroma

    def update(self, picture: Picture, seconds: float) -> Estimate:
        seen, last = self._observer.observe(picture, seconds), self.last
        is_repeated, self._finding = seen.finding is self._finding, seen.finding
        if seen.is_cut:
            self._held = None
        if seen.witness is None:
            return seen.finding.estimate if last is None else replace(last, status="no-evidence", held=True)
        decided, chroma = self._followed(seen.witness, seen, seconds)
        self._chroma = self._eased(chroma, seconds)
        if last is not None and is_repeated and in_degrees(self._chroma - self._chroma_of_last) < _INVISIBLE:
            return last

        now = seen.finding.pooled(light=decided.prediction.light, doubt=decided.prediction.doubt)
        self._chroma_of_last, now = self._chroma, replace(now, change=self._chroma - decided.chroma)
        self.last = now.estimate
        return self.last


def one_light(estimates: Sequence[Estimate]) -> list[Estimate]:
    """For a rig's views: each with the mean of their lights. A view that has no evidence, or is unsure, counts less."""
    seeing = [one for one in estimates if one.status != "no-evidence"] or [one for one in estimates if one.held]
    if not seeing:
        return list(estimates)
    weights = [1 / (one.radius or TUNING.plain_radius) for one in seeing]
    shared = describe(np.average(unit([one.illuminant for one in seeing]), 0, weights), seeing[0])
    light = {name: getattr(shared, name) for name in ("illuminant", "temperature", "tint", "xyz")}
    return [replace(one, held=one.status == "no-evidence", **light) for one in estimates]
