"""Watching every frame, and asking for the light only when the answer may have changed."""

from dataclasses import replace

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, LightSource
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.errors import UnmeasurableError
from greycard.estimators.base import Doubt, SequenceEstimator
from greycard.estimators.common_space import chroma_of, light_at
from greycard.pictures.picture import Picture
from greycard.tracking.backdrop import NEW_LIGHT, Backdrop
from greycard.tracking.filter import NOTICED, OUTLIER, Observation, in_degrees
from greycard.tracking.thumbnail import Thumbnail, channel_means, thumbnail_of
from greycard.types import Array

LONGEST_REST = 1.0
"""Seconds for which a finding may stand."""
REST_SHARE = 0.3
"""It stands for at most this share of the time since the last cut or new light, so a first answer is checked soon."""
NEW_CONTENT = 4.0
"""Degrees by which the mean colour must move to call for a new finding. With less, each passing object has a say."""
SETTLED, LONGEST_BLINK = 0.5, 0.15
"""Seconds. Once a shot has been steady for the first, frames may go without a thumbnail for the second."""
STIRRED = 0.03
"""The relative change in a channel's mean that calls for a thumbnail at once."""
_USUAL_RADIUS = 4.0


def tracked(finding: Finding, state: Array) -> Finding:
    """`finding` with the light and the doubt of a track's `state`, ready to be decided."""
    doubt = finding.prediction.doubt and Doubt(*state[2:].tolist())
    return finding.pooled(light=light_at(state[:2], finding.encoding), doubt=doubt)


class _Answer:
    """A finding, and what has happened since it was made."""

    def __init__(self, finding: Finding, thumbnail: Thumbnail | None) -> None:
        prediction = finding.prediction
        radius = prediction.radius(prediction.light)
        self.finding, self.thumbnail = finding, thumbnail
        self._x, self._y = chroma_of(prediction.light, finding.encoding).tolist()
        self._doubt = Doubt(*map(float, prediction.doubt or (0, 0)))
        self._weight = 1 / ((_USUAL_RADIUS if radius is None else float(radius)) ** 2 + 1)
        self.age, self.shift = 0.0, np.zeros(2)

    def as_seen(self, shift: Array | None, seconds: float, **flags: bool) -> tuple[Observation, Finding]:
        shift_x, shift_y = (0, 0) if shift is None else shift.tolist()
        return Observation(
            self._x, self._y, *self._doubt, self._weight, shift_x, shift_y, shift is not None, seconds, **flags
        ), self.finding


class Observer:
    """Turns each frame into an `Observation`.

    A finding is repeated for every frame that it stands for, which gives it their weight in the filter without a jump.
    While an object hides a part of a fixed camera's view, the light is not asked for and frames are muted.
    A sequence model sees every frame, and its memory starts afresh at a cut or a new light.
    """

    def __init__(self, light_source: LightSource, first: Image) -> None:
        estimator = light_source.estimator_for(first) if isinstance(light_source, Estimated) else None
        self._sequence_model = estimator if isinstance(estimator, SequenceEstimator) else None
        self.has_memory = self._sequence_model is not None
        self._light_source = light_source
        self._was_matched = True
        self._answer: _Answer | None = None
        self._last_found: Finding | None = None
        self._steady_for = 0.0
        self._means: list[float] = []
        self._since_thumbnail = 0.0
        self._backdrop: Backdrop | None = None
        self._unreported = np.zeros(2)

    @property
    def _is_hidden(self) -> bool:
        return self._backdrop is not None and self._backdrop.is_hidden and not self.has_memory

    def _can_blink(self, image: Image, means: list[float]) -> bool:
        if self._steady_for < SETTLED or self._since_thumbnail > LONGEST_BLINK or image.mask is not None:
            return False
        return all(abs(now - then) < STIRRED * then for now, then in zip(means, self._means, strict=True))

    def _still_stands(self, thumbnail: Thumbnail | None, shift: Array | None, seconds: float) -> bool:
        answer = self._answer
        if answer is None or answer.thumbnail is None or thumbnail is None or shift is None:
            self._steady_for = 0.0
            return False
        answer.age += seconds
        answer.shift += shift
        is_new_light = in_degrees(answer.shift) > NEW_LIGHT
        is_new_content = in_degrees(thumbnail.chroma - answer.thumbnail.chroma) > NEW_CONTENT
        self._steady_for = 0.0 if is_new_light else self._steady_for + seconds
        is_due = answer.age >= min(REST_SHARE * self._steady_for, LONGEST_REST)
        return not (is_new_light or is_new_content or is_due)

    def _shift_to(self, thumbnail: Thumbnail) -> Array | None:
        """How far the light has moved since the last thumbnail. At a cut it is None."""
        shift = self._backdrop.shift_to(thumbnail) if self._backdrop else None
        self._backdrop = self._backdrop or Backdrop(thumbnail)
        changed = self._was_matched if shift is None else in_degrees(shift) > OUTLIER
        if changed and self._sequence_model and isinstance(self._light_source, Estimated):
            self._light_source = replace(self._light_source, estimator=self._sequence_model.stream())
        self._was_matched = shift is not None
        return shift

    def _ask(self, picture: Picture, thumbnail: Thumbnail | None) -> Finding:
        try:
            finding = self._light_source.find(picture)
        except UnmeasurableError:  # The card is out of view, or too dark or too bright for now.
            finding = Finding.given(picture, as_it_came(picture.image), "given", status="no-evidence")
        self._answer = _Answer(finding, thumbnail) if finding.has_light else None
        self._last_found = finding if finding.has_light else self._last_found
        return finding

    def _behind_object(self, answer: _Answer, shift: Array, seconds: float) -> tuple[Observation, Finding]:
        """Only the backdrop has a say. Its shifts are passed on once they add up to more than noise."""
        if in_degrees(answer.shift) > NEW_LIGHT:
            answer.shift, answer.age = np.zeros(2), np.inf  # It is renewed once the view is clear.
        self._unreported, reported = self._unreported + shift, np.zeros(2)
        if in_degrees(self._unreported) > NOTICED:
            reported, self._unreported = self._unreported, reported
        return answer.as_seen(reported, seconds, muted=True)

    def observe(self, picture: Picture, seconds: float) -> tuple[Observation, Finding]:
        """The finding is the very same object for as long as it stands."""
        image = picture.image
        means = channel_means(image)
        self._since_thumbnail += seconds
        if self._answer and self._can_blink(image, means):
            if self._is_hidden:
                return self._behind_object(self._answer, np.zeros(2), seconds)
            return self._answer.as_seen(np.zeros(2), seconds)

        thumbnail, elapsed = thumbnail_of(image), self._since_thumbnail
        self._means, self._since_thumbnail = means, 0.0
        shift = self._shift_to(thumbnail) if thumbnail else None
        is_uncovered = bool(thumbnail and self._backdrop and self._backdrop.was_uncovered)
        stands = not self.has_memory and self._still_stands(thumbnail, shift, elapsed)
        if self._is_hidden and self._last_found and shift is not None:
            self._answer = self._answer or _Answer(self._last_found, thumbnail)
            return self._behind_object(self._answer, shift, seconds)
        if is_uncovered or not stands or self._answer is None:
            finding = self._ask(picture, thumbnail)
        if self._answer is None:
            return Observation(seconds=seconds), finding
        return self._answer.as_seen(shift, seconds, overturns=is_uncovered)
