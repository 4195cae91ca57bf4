"""Watching every frame for cuts and changes of light, and asking for the light when there is news."""

from dataclasses import replace

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, LightSource
from greycard.change.meter import Step, in_degrees
from greycard.change.thumbnail import Thumbnail, channel_means, thumbnail_of
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.errors import UnmeasurableError
from greycard.estimators.base import SequenceEstimator
from greycard.pictures.picture import Picture
from greycard.tracking.open_shot import SETTLING, Observation, OpenShot

LONGEST_BLINK, STIRRED = 0.1, 0.02
"""Seconds for which frames may go without a thumbnail, unless a channel's mean changes by this share."""
_UNRELATED = 4.0
"""Degrees. In a whip pan no frame matches the last, so after the first it takes this jump in mean colour to cut."""
_IN_A_WHIP_PAN = Step(new=0.25, travel=0.25)


class Observer:
    """A light that is given, as by a card, is measured once in a shot. A sequence model sees every frame."""

    def __init__(self, light_source: LightSource, first: Image) -> None:
        estimator = light_source.estimator_for(first) if isinstance(light_source, Estimated) else None
        self._sequence_model = estimator if isinstance(estimator, SequenceEstimator) else None
        self.has_memory = self._sequence_model is not None
        self._light_source = light_source
        self._shot: OpenShot | None = None
        self._finding: Finding | None = None
        self._view: Thumbnail | None = None
        self._was_matched = True
        self._means: list[float] = []
        self._since_thumbnail = 0.0

    def _can_blink(self, image: Image, means: list[float]) -> bool:
        if self._since_thumbnail > LONGEST_BLINK or image.mask is not None or self.has_memory:
            return False
        return all(abs(now - then) < STIRRED * then for now, then in zip(means, self._means, strict=True))

    def _shot_of(self, view: Thumbnail, seconds: float) -> OpenShot:
        """The present one, brought up to this view, or a new one."""
        shot, last, self._view = self._shot, self._view, view
        if shot is None or last is None:
            return OpenShot(view)
        step = shot.meter.step_to(view, shot.opinion.chroma)
        was_matched, self._was_matched = self._was_matched, step is not None
        if step is None:
            if was_matched or in_degrees(view.chroma - last.chroma) > _UNRELATED:
                return OpenShot(view)
            shot.meter.restart(view)
        shot.take(step := step or _IN_A_WHIP_PAN)
        return OpenShot(view) if shot.is_dissolving(view, step, seconds) else shot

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
        if view is None or (shot and self._view and shot.has_faded_out(self._view, view)):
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
