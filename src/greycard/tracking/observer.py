"""Watching every frame for cuts and changes of light, and asking what the light is only when there is news."""

from dataclasses import replace
from math import exp
from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, LightSource
from greycard.balance.steady import Opinion
from greycard.change.meter import ChangeMeter, Step, in_degrees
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
_UNRELATED = 4.0
"""Degrees. In a whip pan no frame matches the last, so after the first it takes this jump in mean colour to cut."""
_IN_A_WHIP_PAN = Step(new=0.25, travel=0.25)


class Observation(NamedTuple):
    """A frame's `change` of light since its shot began, and the latest finding.

    The `opinion` is that finding's. It has a `weight` only in the frame in which it was asked for, and then `travel`
    is the new ground since the one before. Opinions before a frame that `is_relit` were of another lamp.
    """

    change: Array
    finding: Finding
    is_cut: bool = False
    opinion: Opinion = Opinion()
    weight: float = 0.0
    travel: float = 0.0
    is_relit: bool = False
    is_settling: bool = False


class _Shot:
    """What has happened since a cut, and since the light was last asked for."""

    def __init__(self, first: Thumbnail) -> None:
        self.meter, self.change, self.lamp = ChangeMeter(first, are_frames=True), np.zeros(2), np.zeros(2)
        self.opinion, self.variety = Opinion(), 0.0
        self.age = self.new = self.travel = 0.0
        self.rest = np.inf

    def take(self, step: Step) -> None:
        self.new, self.travel = self.new + step.new, self.travel + step.travel
        self.variety *= exp(-step.travel / REACH)
        ahead = self.meter.change - self.change
        if (degrees := in_degrees(ahead)) > SLACK:
            self.change = self.change + ahead * (1 - SLACK**2 / degrees**2)

    @property
    def is_relit(self) -> bool:
        return in_degrees(self.change - self.lamp) > NEW_LAMP

    def news_in(self, view: Thumbnail) -> float:
        """How much an opinion of this view would add, as a share of an unrelated view's."""
        if self.is_relit or self.age < SETTLING:
            is_due = self.is_relit or self.rest > self.age / 3
            return _FIRST_LOOK if is_due and view.variety > _POORER * self.variety else 0.0
        if not self.new or self.rest < SHORTEST_REST:
            return 0.0
        self.new = 0.0
        if self.travel > _LEAST_TRAVEL:
            return min(self.travel, 1)
        return _UNCOVERED if view.variety > _RICHER * self.variety else 0.0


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

    def _shot_of(self, view: Thumbnail) -> _Shot:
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
        shot.take(step or _IN_A_WHIP_PAN)
        return shot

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
        if view is None:
            self._finding = replace(self._ask(picture).pooled(light=as_it_came(picture.image)), status="no-evidence")
            return Observation(shot.change if shot else np.zeros(2), self._finding)
        shot = self._shot_of(view)
        is_cut, self._shot = shot is not self._shot, shot
        shot.age, shot.rest = shot.age + elapsed * (not is_cut), shot.rest + elapsed
        news = shot.news_in(view)
        if finding and finding.has_light and not is_cut and not self.has_memory and (finding.is_given or not news):
            return Observation(shot.change, finding, opinion=shot.opinion)

        is_relit = bool(news) and shot.is_relit
        finding = self._ask(picture, afresh=is_cut or is_relit)
        if not finding.has_light:
            return Observation(shot.change, finding, is_cut)
        is_first, shot.opinion = not shot.variety, Opinion.of(finding, shot.change)
        if not (news or is_first):
            return Observation(shot.change, finding, opinion=shot.opinion)
        if is_relit:
            shot.lamp, shot.age = shot.change, 0.0
        weight, travel = (news or 1) * shot.opinion.weight(view), shot.travel
        shot.variety, shot.new, shot.travel, shot.rest = max(shot.variety, view.variety), 0.0, 0.0, 0.0
        return Observation(shot.change, finding, is_cut, shot.opinion, weight, travel, is_relit, shot.age < SETTLING)
