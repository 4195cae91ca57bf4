"""White balance for a live camera."""

from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from greycard.api import as_image, reading_of
from greycard.camera import Camera
from greycard.colour import spaces
from greycard.colour.angles import DEGREES_PER_CHROMA, from_chroma, to_chroma
from greycard.errors import InputError
from greycard.estimators import registry
from greycard.estimators.base import Belief, Estimator, SequenceEstimator, conclude
from greycard.estimators.dense.estimator import Dense, in_picture
from greycard.estimators.sampling import sample, to_sensor_like
from greycard.files.source import Reading
from greycard.image import Image
from greycard.light import Estimate, as_light
from greycard.posterior import Posterior
from greycard.tracking.change import Glimpse, light_shift
from greycard.tracking.filter import OUTLIER, Filter, Observation
from greycard.types import Array, FilePath

_USUAL_RADIUS = 4.0


def chroma_of(light: Array, image: Image) -> Array:
    """Lights are tracked in the RGB that frames are sampled in, where a change of light is a plain shift."""
    return to_chroma(light if image.encoding is None else as_light(to_sensor_like(image.encoding) @ light))


def light_at(chroma: Array, image: Image) -> Array:
    light = from_chroma(chroma)
    return light if image.encoding is None else light @ in_picture(image.encoding)[0]


class Observer:
    """Turns each frame into an `Observation`. A sequence model's memory starts afresh at a cut or a new light."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.has_memory = isinstance(estimator, SequenceEstimator)
        self._running = estimator
        self._last: Glimpse | None = None
        self._was_matched = True

    def observe(self, image: Image, seconds: float) -> tuple[Observation, Belief | None]:
        pixels = sample(image)
        glimpse = None if pixels is None else Glimpse.of(pixels)
        shift = light_shift(self._last, glimpse) if self._last and glimpse else None
        if glimpse:
            changed = self._was_matched if shift is None else np.hypot(*shift) * DEGREES_PER_CHROMA > OUTLIER
            if changed and isinstance(self.estimator, SequenceEstimator):
                self._running = self.estimator.stream()
            self._last, self._was_matched = glimpse, shift is not None
        estimator = self._running
        belief = estimator.believe_sample(image, pixels) if isinstance(estimator, Dense) else estimator.believe(image)
        if belief is None:
            return Observation(0, 0, 0, 0, 0, 1, seconds), None
        radius = belief.posterior.radius(belief.light) if belief.posterior else _USUAL_RADIUS
        x, y = chroma_of(belief.light, image)
        shift_x, shift_y = (0, 0) if shift is None else shift
        return Observation(x, y, 1 / (radius**2 + 1), shift_x, shift_y, shift is not None, seconds), belief


class Tracker:
    """Follows the light from frame to frame, causally, in constant time and memory. The options are `estimate`'s."""

    def __init__(
        self,
        *,
        method: str = "auto",
        model: FilePath | None = None,
        camera: Camera | FilePath | None = None,
        encoding: str | None = None,
        channels: str = "rgb",
        mask: ArrayLike | FilePath | None = None,
        black_level: ArrayLike | None = None,
        white_level: ArrayLike | None = None,
        fps: float = 30.0,
    ) -> None:
        if not isinstance(fps, int | float | Real) or not 0 < float(fps) < np.inf:
            raise InputError(f"fps must be a positive number, got {fps!r}")
        if encoding is not None:
            spaces.named(encoding)
        self._reading: Reading = reading_of(camera, encoding, black_level, white_level, mask)
        self._method, self._model, self._channels, self._seconds = registry.check_name(method), model, channels, 1 / fps
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._observer: Observer | None = None
        self._space: str | None = None
        self._filter = Filter()
        self._posterior: Posterior | None = None
        self._last: Estimate | None = None

    def _blended(self, fresh: Posterior | None, share: float) -> Posterior | None:
        old = self._posterior
        if fresh is None or old is None or not np.array_equal(old.lights, fresh.lights):
            return fresh
        return Posterior(fresh.lights, old.probabilities + share * (fresh.probabilities - old.probabilities))

    def update(self, frame: ArrayLike | Image, *, mask: ArrayLike | None = None) -> Estimate:
        """The light now. A frame without evidence gives the last light again, with the status `no-evidence`."""
        image = as_image(frame, self._reading if mask is None else replace(self._reading, mask=mask), self._channels)
        if self._space != image.space:
            self.reset()
            self._space = image.space
        self._observer = self._observer or Observer(registry.for_image(image, self._method, self._model))
        seen, belief = self._observer.observe(image, self._seconds)
        if belief is None and self._last is not None:
            return replace(self._last, status="no-evidence", held=True)
        if belief is not None and not self._observer.has_memory:
            self._posterior = self._blended(belief.posterior, self._filter.update(seen))
            belief = replace(belief, light=light_at(self._filter.chroma, image), posterior=self._posterior)
        estimate = conclude(belief, image, self._observer.estimator)
        self._last = estimate if belief else None
        return estimate
