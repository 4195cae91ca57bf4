"""Watching every frame for cuts and changes of light, and asking what the light is only when there is news."""

from dataclasses import replace
from math import exp
from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, LightSource
from greycard.balance.steady import Opinion
from greycard.change.meter import ChangeMeter, Step, in_degrees
from greycard.change.panning import aligned
from greycard.change.thumbnail import Thumbnail, channel_means, thumbnail_of
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.errors import UnmeasurableError
from greycard.estimators.base import SequenceEstimator
from greycard.pictures.picture import Picture
from greycard.tracking.pool import REACH
from greycard.types import Array

SETTLING, _FIRST_LOOK = 0.4, 0.2
"""Seconds after a cut or a new lamp in which the light is asked for again and again; and what each answer counts."""
SHORTEST_REST = 0.25
"""Seconds between later questions."""
NEW_LAMP = 3.0
"""Degrees. A greater change is seldom measured exactly, since surfaces then shift unequally. It is news."""
LONGEST_BLINK, STIRRED = 0.1, 0.02
"""Seconds for which frames may go without a thumbnail, unless a channel's mean changes by this share."""
SLACK = 0.25
"""Degrees by which the measured change may wander without moving the light."""
_POORER, _RICHER = 0.6, 1.25
"""Beside the colours that were seen there before: with fewer something is in the way, and with more it has left."""
_LEAST_TRAVEL, _UNCOVERED = 0.1, 20.0
"""With less new ground the camera is fixed. A view that has been uncovered then outweighs those before it."""
_ALL_NEW = 1.0
"""The travel that it counts as when a view has turned into another without a pan, as on a walk."""
_LONGEST_DISSOLVE, _SUSPECT_CHANGE, _DISSOLVED = 2.0, 1.0, 0.35
"""It is a cut when, within so many seconds, the light moves by so many degrees and the view is so far from a fit."""
_CLEARER, _FADED_OUT = 2.0, 0.003
"""Beside the shot's clearest view so far: a frame that is worth judging afresh, and one that is as good as black."""
_BRIGHTER = 0.2
"""In log exposure."""
_UNRELATED = 4.0
"""Degrees. In a whip pan no frame matches the last, so after the first it takes this jump in mean colour to cut."""
_IN_A_WHIP_PAN = Step(new=0.25, travel=0.25)


class Observation(NamedTuple):
    """A frame's `change` of light since its shot began, and the latest finding.

    The `opinion` is that finding's. It has a `weight` only in the frame in which it was asked for, and then `travel`
    is the new ground since the one before. Opinions before one that `starts_again` were of another lamp, or of
    a picture too dark to judge. While it `is_settling`, the balance need not hold.
    """

    change: Array
    finding: Finding
    is_cut: bool = False
    opinion: Opinion = Opinion()
    weight: float = 0.0
    travel: float = 0.0
    starts_again: bool = False
    is_settling: bool = False


class _Landmark(NamedTuple):
    """A recent view from where the camera is, the change of light up to it, and its age in seconds."""

    view: Thumbnail
    change: Array
    age: float = 0.0


class _Shot:
    """What has happened since a cut, and since the light was last asked for."""

    def __init__(self, first: Thumbnail) -> None:
        self.meter, self.change, self.lamp = ChangeMeter(first, are_frames=True), np.zeros(2), np.zeros(2)
        self.opinion, self.variety, self.asked_about = Opinion(), 0.0, first
        self.clarity, self._exposure_when_asked = first.clarity, 0.0
        self.age = self.new = self.travel = 0.0
        self.rest, self._landmark = np.inf, _Landmark(first, self.change)

    def take(self, step: Step) -> None:
        self.new, self.travel = self.new + step.new, self.travel + step.travel
        self.variety *= exp(-step.travel / REACH)
        ahead = self.meter.change - self.change
        if (degrees := in_degrees(ahead)) > SLACK:
            self.change = self.change + ahead * (1 - SLACK**2 / degrees**2)

    def is_dissolving(self, view: Thumbnail, step: Step, seconds: float) -> bool:
        """Into another scene, whose other colours would pass for a change of light."""
        landmark = self._landmark = self._landmark._replace(age=self._landmark.age + seconds)
        if step.travel > _LEAST_TRAVEL or landmark.age > _LONGEST_DISSOLVE:
            self._landmark = _Landmark(view, self.change)
            return False
        if in_degrees(self.change - landmark.change) < _SUSPECT_CHANGE:
            return False
        fit = aligned(landmark.view, view)
        return fit is None or (fit.travel < _LEAST_TRAVEL and fit.mismatch > _DISSOLVED)

    @property
    def is_relit(self) -> bool:
        return in_degrees(self.change - self.lamp) > NEW_LAMP

    def is_lit_up(self, view: Thumbnail) -> bool:
        """As by a fade, and not by a pan to something brighter."""
        return view.clarity > _CLEARER * self.clarity and self.meter.exposure > self._exposure_when_asked + _BRIGHTER

    def news_in(self, view: Thumbnail) -> float:
        """How much an opinion of this view would add, as a share of an unrelated view's."""
        if self.is_lit_up(view):
            return _UNCOVERED
        if self.is_relit or self.age < SETTLING:
            is_due = self.is_relit or self.rest > self.age / 3
            return _FIRST_LOOK if is_due and view.variety > _POORER * self.variety else 0.0
        if not self.new or self.rest < SHORTEST_REST:
            return 0.0
        self.new = 0.0
        if self.travel <= _LEAST_TRAVEL and not ((fit := aligned(self.asked_about, view)) and fit.may_fit):
            self.travel = _ALL_NEW
        if self.travel > _LEAST_TRAVEL:
            return min(self.travel, 1)
        return _UNCOVERED if view.variety > _RICHER * self.variety else 0.0

    def answered(self, view: Thumbnail, finding: Finding, news: float, *, is_cut: bool) -> Observation:
        """The first answer always counts."""
        # A photo's change may be the camera's own drift, but a sensor sees only the lamp.
        starts_again = self.is_lit_up(view) or (self.is_relit and not view.is_rendered)
        self.opinion = Opinion.of(finding, self.change)
        if not news and self.variety:
            return Observation(self.change, finding, opinion=self.opinion)
        if self.is_relit:
            self.lamp, self.age = self.change, 0.0
        weight, travel = (news or 1) * self.opinion.weight(view), self.travel
        self.variety, self.asked_about = max(self.variety, view.variety), view
        self.clarity, self.new, self.travel, self.rest = max(self.clarity, view.clarity), 0.0, 0.0, 0.0
        self._exposure_when_asked = self.meter.exposure
        is_settling = self.age < SETTLING and not view.is_rendered
        return Observation(self.change, finding, is_cut, self.opinion, weight, travel, starts_again, is_settling)


class Observer:
    """A light that is given, as by a card, is measured once in a shot. A sequence model sees every frame."""

    def __init__(self, light_source: LightSource, first: Image) -> None:
        estimator = light_source.estimator_for(first) if isinstance(light_source, Estimated) else None
        self._sequence_model = estimator if isinstance(estimator, SequenceEstimator) else None
        self.has_memory = self._sequence_model is not None
        self._light_source = light_source
        self._shot: _Shot | None = None
        self._finding: Finding | None = None
        self._view: Thumbnail | None = None
        self._was_matched = True
        self._means: list[float] = []
        self._since_thumbnail = 0.0

    def _can_blink(self, image: Image, means: list[float]) -> bool:
        if self._since_thumbnail > LONGEST_BLINK or image.mask is not None or self.has_memory:
            return False
        return all(abs(now - then) < STIRRED * then for now, then in zip(means, self._means, strict=True))

    def _shot_of(self, view: Thumbnail, seconds: float) -> _Shot:
        """The present one, brought up to this view, or a new one."""
        shot, last, self._view = self._shot, self._view, view
        if shot is None or last is None:
            return _Shot(view)
        step = shot.meter.step_to(view, shot.opinion.chroma)
        was_matched, self._was_matched = self._was_matched, step is not None
        if step is None:
            if was_matched or in_degrees(view.chroma - last.chroma) > _UNRELATED:
                return _Shot(view)
            shot.meter.restart(view)
        shot.take(step := step or _IN_A_WHIP_PAN)
        return _Shot(view) if shot.is_dissolving(view, step, seconds) else shot

    def _ask(self, picture: Picture, *, afresh: bool = False) -> Finding:
        if afresh and self._sequence_model and isinstance(self._light_source, Estimated):
            self._light_source = replace(self._light_source, estimator=self._sequence_model.stream())
        try:
            self._finding = self._light_source.find(picture)
        except UnmeasurableError:  # The card is out of view, or too dark or too bright for now.
            self._finding = Finding.given(picture, as_it_came(picture.image), "given", status="no-evidence")
        return self._finding

    def observe(self, picture: Picture, seconds: float) -> Observation:
        """The finding is the very same object for as long as it stands."""
        means, shot, finding = channel_means(picture.image), self._shot, self._finding
        self._since_thumbnail += seconds
        if shot and finding and finding.has_light and shot.age > SETTLING and self._can_blink(picture.image, means):
            return Observation(shot.change, finding, opinion=shot.opinion)

        view, elapsed = thumbnail_of(picture.image), self._since_thumbnail
        self._means, self._since_thumbnail = means, 0.0
        if view is None or (shot and view.clarity < _FADED_OUT * shot.clarity):
            self._finding = replace(self._ask(picture).pooled(light=as_it_came(picture.image)), status="no-evidence")
            return Observation(shot.change if shot else np.zeros(2), self._finding)
        shot = self._shot_of(view, elapsed)
        is_cut, self._shot = shot is not self._shot, shot
        shot.age, shot.rest = shot.age + elapsed * (not is_cut), shot.rest + elapsed
        news = shot.news_in(view)
        if finding and finding.has_light and not is_cut and not self.has_memory and (finding.is_given or not news):
            return Observation(shot.change, finding, opinion=shot.opinion)

        finding = self._ask(picture, afresh=is_cut or (news > 0 and shot.is_relit))
        if not finding.has_light:
            return Observation(shot.change, finding, is_cut)
        return shot.answered(view, finding, news, is_cut=is_cut)
