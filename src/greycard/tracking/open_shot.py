"""The shot that is being watched, and when it has news that makes the light worth asking for."""

from math import exp
from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.steady import Opinion
from greycard.change.meter import ChangeMeter, Step, in_degrees
from greycard.change.panning import aligned
from greycard.change.thumbnail import Thumbnail
from greycard.tracking.pool import REACH
from greycard.types import Array

SETTLING, _FIRST_LOOK = 0.4, 0.2
"""Seconds after a cut or a new lamp in which the light is asked for again and again; and what each answer counts."""
SHORTEST_REST = 0.25
"""Seconds between later questions."""
NEW_LAMP = 3.0
"""Degrees. A greater change is seldom measured exactly, since surfaces then shift unequally. It is news."""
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


class OpenShot:
    """What has happened since a cut, and since the light was last asked for.

    `age` is the seconds since the cut or a new `lamp`, and `rest` those since that question. `new` and `travel` are
    the shares of a view that have changed since it, and that are new ground.
    `variety` and `clarity` are the best so far.
    """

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

    def has_faded_out(self, last: Thumbnail, view: Thumbnail) -> bool:
        """A cut straight to a night scene is no fade."""
        return view.clarity < _FADED_OUT * self.clarity and last.clarity < self.clarity / _CLEARER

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
