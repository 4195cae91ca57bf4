"""One balance for a run of overlapping views, be they stills, a clip's shot or a live camera's frames.

The light in one picture is uncertain by degrees, but its change between two views of the same things is not. So each
view's light is the run's balance plus the change that was measured up to it. A measured change can be wrong, and is
checked against what the picture itself says.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding
from greycard.change.meter import Reading
from greycard.change.thumbnail import Thumbnail
from greycard.change.tuning import TUNING, in_degrees
from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.colour.sensors import off_locus
from greycard.core.arrays import ramp
from greycard.estimators.base import Doubt
from greycard.estimators.common_space import chroma_of, light_at
from greycard.estimators.decision import USUAL_CAUTION
from greycard.types import Array

NEIGHBOURS = 24
"""The answers to either side that may be near in place."""
_SRGB_DEGREES = 1.6
"""For each degree in a sensor's RGB."""


def radius_of(finding: Finding) -> float:
    """In degrees of the picture's own RGB."""
    radius = finding.prediction.radius(finding.prediction.light)
    return TUNING.plain_radius if radius is None else float(radius)


class Verdict(NamedTuple):
    """The chroma to remove from a view, and the share of any further change that is followed from there."""

    chroma: Array
    follows: float = 1.0


@dataclass(eq=False)
class Witness:
    """A view that the estimator was asked about. `cast` is the chroma of its answer, and `alone` that once decided.

    `seconds` is how long the run has looked like it. A still counts as one.
    """

    reading: Reading
    cast: Array
    alone: Array
    doubt: Doubt | None
    radius: float
    variety: float
    sharpness: float
    is_at_rest: bool
    seconds: float = 0.0

    @classmethod
    def of(
        cls, finding: Finding, view: Thumbnail, reading: Reading, is_at_rest: bool, seconds: float = 0.0
    ) -> "Witness":
        prediction, encoding = finding.prediction, finding.encoding
        cast, alone = chroma_of(prediction.light, encoding), finding.chroma
        radius = radius_of(finding) / (_SRGB_DEGREES if encoding else 1)
        return cls(reading, cast, alone, prediction.doubt, radius, view.variety, view.sharpness, is_at_rest, seconds)

    @property
    def change(self) -> Array:
        return self.reading.shift.change

    @property
    def apparent_change(self) -> Array:
        return self.reading.shift.apparent

    @property
    def expected_cast(self) -> float:
        """Degrees, allowing for the chance that it is right."""
        return in_degrees(self.cast) * (1 - float(self.doubt.chance_right if self.doubt else 0))

    @property
    def is_on_stage(self) -> bool:
        return self.doubt is not None and _stage_share(self.cast) > 0

    def adds_to_cast_of(self, other: "Witness") -> bool:
        """Whether the change that was measured since then says so, whatever the estimator says."""
        relit = other.cast + self.change - other.change
        return in_degrees(relit) > in_degrees(other.cast) + TUNING.noise.end

    def travel_to(self, other: "Witness") -> float:
        return float(np.linalg.norm(self.reading.position - other.reading.position))

    def is_in_place_of(self, other: "Witness") -> bool:
        return self.travel_to(other) < TUNING.news_share / 2

    def is_poorer_than(self, other: "Witness") -> bool:
        return self.variety < TUNING.poorer * other.variety


def may_overrule(rival: Witness, anchor: Witness) -> bool:
    """Whether a view of a photo is a better judge than the anchor, if it shows less of a cast.

    A light that only sweeps by is none, unless the cast is beyond doubt. A clipped or hidden view is then none.
    """
    degrees = 0 if anchor.doubt is None else in_degrees(anchor.alone)
    if degrees > TUNING.strong_cast_degrees:
        return not rival.is_poorer_than(anchor)
    return degrees > TUNING.clear_cast_degrees and rival.is_at_rest


def pooled_doubt(doubts: Sequence[Doubt | None], weights: Array | None = None) -> Doubt | None:
    """Neighbours share much of their error, so together they are no surer than the mean of them."""
    return None if doubts[0] is None else Doubt(*np.average(np.array(doubts, float), 0, weights).tolist())


def pooled(witnesses: Sequence[Witness], anchor: Witness, finding: Finding, near: Witness | None = None) -> Finding:
    """`finding` with what all say of the light at the `anchor`, ready to be decided. With `near`, what those there say.

    A sure answer counts more, and so does a view of many colours, since one wall misleads any method. An estimate of a
    photo is best where there is least to remove, so answers under another light than the anchor's count little. So do
    those that see more of a cast in the anchor's own view, where only a thing can have changed.
    """
    weights = np.array([one.variety**2 * (min(one.seconds, 1) + 0.1) / (one.radius**2 + 1) for one in witnesses])
    if near is None:
        apart = np.array([in_degrees(one.apparent_change - anchor.apparent_change) for one in witnesses])
        if anchor.doubt is not None:
            apart += [
                one.is_in_place_of(anchor) * max(one.expected_cast - anchor.expected_cast, 0) for one in witnesses
            ]
        weights /= (1 + (apart / TUNING.same_light_degrees) ** 2) ** 2
    else:
        weights *= np.exp([-one.travel_to(near) / TUNING.reach for one in witnesses])
    weights += 1e-30
    cast = np.average([one.cast - one.change for one in witnesses], 0, weights) + anchor.change
    return finding.pooled(
        light=light_at(cast, finding.encoding), doubt=pooled_doubt([one.doubt for one in witnesses], weights)
    )


def _stage_share(chroma: Array) -> float:
    """How surely a photo's light is coloured on purpose: strong, and far from any lamp or sky."""
    tint = float(off_locus(chroma))
    return float(TUNING.stage_tint.at(max(tint, -tint / 2)) * TUNING.stage_strength.at(np.hypot(*chroma)))


def verdict_on(witness: Witness, anchor: Witness, balance: Array, finding: Finding) -> Verdict:
    """From the chroma that is removed at the anchor: that plus the change, as far as the picture bears it out."""
    change, follows = witness.change - anchor.change, 1.0
    if finding.is_given:
        return Verdict(balance + change)
    is_photo, is_poorer = finding.encoding is not None, witness.is_poorer_than(anchor)
    disputed = witness.reading.shift.disputed - anchor.reading.shift.disputed
    if disputed.any():
        shown = float((witness.alone - anchor.alone - change) @ disputed / (disputed @ disputed))
        change = change + disputed * min(shown, 1) * TUNING.confirmed.at(shown)
    stage = _stage_share(balance + witness.apparent_change - anchor.apparent_change) if is_photo else 0.0
    if is_photo:
        wariness = (1 - finding.caution) / (1 - USUAL_CAUTION)
        start, end = (wariness * witness.radius * radii for radii in TUNING.ruled_out)
    elif witness.is_in_place_of(anchor):  # A sensor sees a new lamp as well as it saw the old one.
        start, end = TUNING.harmless_degrees, 2 * TUNING.harmless_degrees
    else:
        start, end = (witness.radius * radii for radii in TUNING.ruled_out)
    miss = min(in_degrees(balance + change - witness.alone), in_degrees(change))
    rejected = 0.0 if is_poorer and not is_photo else float(ramp(np.array(miss), start, end + 1e-6))
    checked = balance + change + rejected * (witness.alone - balance - change)
    if is_photo:
        follows = (1 - rejected) * (1 - stage) * (end > 0)
    return Verdict(checked + stage * (balance - checked), follows)


def anchor_among(witnesses: Sequence[Witness], first_bonus: float) -> Witness:
    """The view at which the light is decided: one under the run's usual light, unless that has a cast and another less.

    So if the camera was ever right, a run of photos takes the colour of that moment.
    """
    cells = np.round([one.apparent_change * DEGREES_PER_CHROMA / TUNING.same_light_degrees for one in witnesses])
    light = np.unique(cells, axis=0, return_inverse=True)[1]
    seconds = np.bincount(light, [one.seconds for one in witnesses])[light] * np.where(
        light == light[0], first_bonus, 1
    )
    under_it = [one for one, its in zip(witnesses, light, strict=True) if its == light[seconds.argmax()]]
    usual = max(under_it, key=lambda one: one.variety * min(one.seconds, 1))
    rivals = [usual, *(one for one in witnesses if may_overrule(one, usual))]
    return min(rivals, key=lambda one: one.expected_cast)


def settled(witnesses: Sequence[Witness], finding: Finding, *, are_frames: bool) -> tuple[Finding, list[Verdict]]:
    """For a run that can be seen whole: the finding at its anchor, and each view's verdict.

    It has one balance, unless the camera goes into a light that rules that out.
    """
    anchor = anchor_among(witnesses, TUNING.opening_bonus if are_frames else 1)
    whole = pooled(witnesses, anchor, finding)
    balances = np.tile(whole.chroma, (len(witnesses), 1))
    if max(map(anchor.travel_to, witnesses)) > TUNING.reach:
        windows = (witnesses[max(index - NEIGHBOURS, 0) : index + NEIGHBOURS] for index in range(len(witnesses)))
        nearby = np.array(
            [pooled(near, anchor, finding, one).chroma for near, one in zip(windows, witnesses, strict=True)]
        )
        radii = max(map(in_degrees, nearby - balances)) / np.median([one.radius for one in witnesses])
        balances += TUNING.elsewhere.at(radii) * (nearby - balances)
    return whole, [verdict_on(one, anchor, balance, finding) for one, balance in zip(witnesses, balances, strict=True)]


def off_trend(values: Array) -> Array:
    """How far each is from a straight line through its neighbours, under a Gaussian window: its flicker."""
    offsets = np.arange(-3 * TUNING.trend_shots, 3 * TUNING.trend_shots + 1)
    window = np.exp(-0.5 * (offsets / TUNING.trend_shots) ** 2)

    def summed(series: Array, power: int) -> Array:
        return np.correlate(np.pad(series, offsets[-1]), window * offsets**power)

    count, middle, spread = (summed(np.ones(len(values)), power) for power in range(3))
    trend = (spread * summed(values, 0) - middle * summed(values, 1)) / (count * spread - middle**2 + 1e-12)
    return np.asarray(values - trend if len(values) > 1 else 0 * values)
