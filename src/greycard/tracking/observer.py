"""Watching every frame for cuts and changes of light, and asking the estimator about each view that is new."""

from dataclasses import replace
from math import exp
from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding, Subject
from greycard.balance.light_sources import Estimated, LightSource
from greycard.balance.steady import Verdict, Witness
from greycard.change.meter import ChangeMeter, Reading
from greycard.change.thumbnail import Thumbnail, thumbnail_of
from greycard.change.tuning import TUNING, in_degrees
from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.errors import UnmeasurableError
from greycard.estimators.base import SequenceEstimator
from greycard.pictures.picture import Picture
from greycard.types import Array

_MEANS_POINTS = 16
_FADED_OUT = 0.02
"""Of the shot's best clarity: a frame that is as good as black."""
_ANOTHER_CELL = 0.06
"""In log brightness or chroma: a cell that differs by more has changed."""
_REFOCUSED = 0.05
"""In a shot's opening, a view is asked about again if this share of its cells has changed."""


class Observation(NamedTuple):
    """The latest finding, the witness that a frame is like, and what has changed since its shot began.

    A frame without evidence has no witness.
    """

    finding: Finding
    witness: Witness | None = None
    reading: Reading = Reading()
    is_cut: bool = False
    is_opening: bool = False

    @property
    def change(self) -> Array:
        """The light's. What only comes into dispute after the witness, or out of it, has not changed since."""
        shift, witness = self.reading.shift, self.witness
        if witness is None:
            return shift.change
        since = shift.change - witness.change, shift.apparent - witness.apparent_change
        return np.asarray(witness.change + min(since, key=in_degrees))


def _features(reading: Reading) -> Array:
    """Views whose features differ by under 1 are alike to the estimator."""
    (level, change, disputed, others), per_chroma = reading.shift, DEGREES_PER_CHROMA / TUNING.news_degrees
    shares = np.append(reading.position, others) / TUNING.news_share
    return np.concatenate([change * per_chroma, disputed * per_chroma, shares, [level / TUNING.news_level]])


class _Shot:
    """`witnesses` end with the one that was seen last. `pause` is the seconds since the estimator was asked."""

    def __init__(self, first: Thumbnail) -> None:
        self.meter, self.witnesses, self.features = (
            ChangeMeter(first, are_frames=True),
            list[Witness](),
            np.zeros((0, 9)),
        )
        self.age, self.pause, self.clarity, self.asked_about = 0.0, np.inf, first.clarity, first

    @property
    def is_at_rest(self) -> bool:
        return self.meter.rest >= TUNING.rest_seconds

    def _has_settled(self, view: Thumbnail, witness: Witness, offsets: Array) -> bool:
        """Whether the view has come to rest, and is not quite the one that was asked about."""
        if not self.is_at_rest:
            return False
        if self.age < TUNING.opening_seconds and self.pause > TUNING.rest_seconds and abs(offsets[4:7]).max() < 0.2:
            differences = abs(view.planes - self.asked_about.planes).max(0)
            if np.mean(differences > _ANOTHER_CELL) > _REFOCUSED:
                return True
        return not witness.is_at_rest and (len(self.witnesses) > 1 or abs(offsets[:4]).max() > 0.1)

    def known_witness(self, view: Thumbnail) -> Witness | None:
        """The one that this view is like, unless it is worth asking about."""
        if not self.witnesses:
            return None
        offsets = self.features - _features(self.meter.reading)
        distances = np.sqrt((offsets * offsets).sum(1))
        nearest = int(distances.argmin())
        if distances[nearest] > 1:
            if self.pause >= TUNING.shortest_pause or np.abs(offsets[nearest, :4]).max() > 1:
                return None
        elif self._has_settled(view, self.witnesses[nearest], offsets[nearest]):
            del self.witnesses[nearest]
            self.features = np.delete(self.features, nearest, 0)
            return None
        if nearest < len(self.witnesses) - 1:
            self.witnesses.append(self.witnesses.pop(nearest))
            self.features = np.vstack([np.delete(self.features, nearest, 0), self.features[nearest]])
        return self.witnesses[-1]

    def add(self, witness: Witness, view: Thumbnail) -> None:
        self.witnesses = [*self.witnesses, witness][-TUNING.witnesses :]
        self.features = np.vstack([self.features, _features(witness.reading)])[-TUNING.witnesses :]
        self.pause, self.asked_about = 0.0, view


class Observer:
    """A light that is given, as by a card, is measured once in a shot. A sequence model sees every frame."""

    def __init__(self, light_source: LightSource, first: Image) -> None:
        estimator = light_source.estimator_for(first) if isinstance(light_source, Estimated) else None
        self._sequence_model = estimator if isinstance(estimator, SequenceEstimator) else None
        self.has_memory = self._sequence_model is not None
        self._light_source = light_source
        self._shot: _Shot | None = None
        self._last: Observation | None = None
        self._means, self._clarity, self._unmeasured_for = np.zeros(3), 0.0, 0.0

    def _ask(self, picture: Picture, *, afresh: bool = False) -> Finding:
        if afresh and self._sequence_model and isinstance(self._light_source, Estimated):
            self._light_source = replace(self._light_source, estimator=self._sequence_model.stream())
        try:
            return self._light_source.find(picture)
        except UnmeasurableError:  # The card is out of view, or too dark or too bright for now.
            return Finding.given(Subject.of(picture), as_it_came(picture.image), "given", status="no-evidence")

    def _has_faded_out(self, view: Thumbnail) -> bool:
        """A cut straight to a night scene is no fade."""
        best = self._shot.clarity if self._shot else 0
        return view.clarity < _FADED_OUT * best and self._clarity < best / 2

    def _measured(self, picture: Picture, seconds: float) -> Observation:
        view, last = thumbnail_of(picture.image), self._last
        if view is None or self._has_faded_out(view):
            self._clarity = 0.0
            return Observation(
                replace(self._ask(picture).pooled(light=as_it_came(picture.image)), status="no-evidence")
            )
        self._clarity, shot = view.clarity, self._shot
        if is_cut := shot is None or shot.meter.step_to(view, seconds) is None:
            shot = self._shot = _Shot(view)
        assert shot is not None
        shot.age, shot.pause, shot.clarity = shot.age + seconds, shot.pause + seconds, max(shot.clarity, view.clarity)
        reading = shot.meter.reading
        if last and last.witness and last.finding.is_given and not is_cut:
            return Observation(last.finding, last.witness, reading)
        witness = shot.known_witness(view)
        if witness and last and last.witness and not self.has_memory:
            return Observation(last.finding, witness, reading)
        has_jumped = (
            last is not None and in_degrees(reading.shift.change - last.reading.shift.change) > TUNING.news_degrees
        )
        finding = self._ask(picture, afresh=is_cut or has_jumped)
        if witness or not finding.has_light:
            return Observation(finding, witness if finding.has_light else None, reading, is_cut)
        shot.add(witness := Witness.of(finding, view, reading, shot.is_at_rest), view)
        return Observation(finding, witness, reading, is_cut, shot.age < TUNING.opening_seconds)

    def observe(self, picture: Picture, seconds: float) -> Observation:
        """The finding is the very same object for as long as it stands."""
        image, last = picture.image, self._last
        with np.errstate(all="ignore"):
            means = image.subsample(_MEANS_POINTS).mean(0, np.float64)
            changes = means / self._means - 1
            is_unchanged = abs(changes).max() < TUNING.blink_share and np.ptp(changes) < TUNING.blink_colour_share
        self._unmeasured_for += seconds
        may_blink = self._unmeasured_for <= TUNING.blink_seconds and image.mask is None and not self.has_memory
        if last and last.witness and is_unchanged and may_blink:
            seen = last._replace(is_cut=False)
        else:
            seen = self._measured(picture, self._unmeasured_for)
            self._means, self._unmeasured_for = means, 0.0
        if seen.witness:
            seen.witness.seconds += seconds
        self._last = seen
        return seen


class Follower:
    """Each frame's chroma, from its witness's verdict. A step between two is eased, unless the light has jumped."""

    def __init__(self) -> None:
        self._last: tuple[Verdict, Array, Array] | None = None
        self._behind = np.zeros(2)

    def step(self, verdict: Verdict, witness: Witness, change: Array, seconds: float) -> Array:
        wanted = verdict.chroma + verdict.follows * (change - witness.change)
        if self._last and self._last[0] is not verdict:
            last_verdict, last_change, last_chroma = self._last
            moved = change - last_change
            is_gradual = in_degrees(moved) < TUNING.news_degrees
            self._behind = (last_chroma + min(verdict.follows, last_verdict.follows) * moved - wanted) * is_gradual
        self._behind = self._behind * exp(-seconds / TUNING.easing_seconds) * (in_degrees(self._behind) > 0.01)
        self._last = verdict, change, (chroma := wanted + self._behind)
        return np.asarray(chroma)
