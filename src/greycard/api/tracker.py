"""White balance for a live camera."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

from numpy.typing import ArrayLike

from greycard.api.options import EstimateOptions, reading_and_light, warn, with_estimate_options
from greycard.balance.notices import first_of_their_kinds
from greycard.colour import spaces
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import InputError
from greycard.pictures import batches
from greycard.pictures.opening import in_memory
from greycard.pictures.picture import Picture
from greycard.tracking.clock import Clock, positive
from greycard.tracking.live import LiveTrack, one_light
from greycard.types import Array


class _Evidence(TypedDict, total=False):
    mask: ArrayLike | None
    timestamp: float | None
    as_shot: ArrayLike | None
    lux: float | None


class Tracker:
    """Follows the light from frame to frame, causally, in constant time and memory. The options are `estimate`'s.

    `response` is the time, in seconds, in which nine tenths of a change is followed. Without it, a cut or a change of
    light is followed at once.

    >>> import greycard
    >>> warm = greycard.correct("examples/synthetic.dng", strength=0)
    >>> tracker = greycard.Tracker(fps=25)
    >>> for frame in (warm, warm, 0 * warm):
    ...     light = tracker.update(frame)
    >>> light.status, light.temperature < 4000  # The black frame keeps the light before it.
    ('no-evidence', True)
    """

    @with_estimate_options
    def __init__(self, *, fps: float = 30.0, response: float | None = None, **given: Unpack[EstimateOptions]) -> None:
        self._fps = positive("fps", fps)
        self._response = None if response is None else positive("response", response)
        spaces.named(given.get("encoding") or "srgb")  # A fault in it is said now, and not at the first frame.
        self._options, self._light_source = reading_and_light(given)
        self.reset()

    def reset(self) -> None:
        """Forget every frame and timestamp so far, and unlock."""
        self._clock, self._locked, self._unobserved_for = Clock(self._fps), False, 0.0
        self._tracks: list[LiveTrack] = []
        self._kinds_said: set[str] = set()

    def lock(self) -> None:
        """Keep the present light, whatever later frames show. Before any light is found, the first one is kept."""
        self._locked = True

    def unlock(self) -> None:
        """Follow the light again."""
        self._locked = False

    @property
    def locked(self) -> bool:
        return self._locked

    @overload
    def update(self, frame: Array | Image, **evidence: Unpack[_Evidence]) -> Estimate: ...
    @overload
    def update(self, frame: list[Array] | list[Image], **evidence: Unpack[_Evidence]) -> list[Estimate]: ...
    @overload
    def update(self, frame: ArrayLike, **evidence: Unpack[_Evidence]) -> Estimate | Any: ...
    def update(
        self,
        frame: Any,
        *,
        mask: ArrayLike | None = None,
        timestamp: float | None = None,
        as_shot: ArrayLike | None = None,
        lux: float | None = None,
    ) -> Any:
        """The light now. A frame without evidence gives the last light again, with the status `no-evidence`.

        `timestamp` is the frame's time in seconds, from any origin. Without one, it is 1 / `fps` after the last.
        `mask`, `as_shot` and `lux` are for this frame alone. A list of a rig's views, under one light and from one
        model of camera, gives a list with one light.
        """
        given: dict[str, Any] = {
            name: value for name, value in (("mask", mask), ("as_shot", as_shot), ("lux", lux)) if value is not None
        }
        options = replace(self._options, **given) if given else self._options
        views = batches.pictures_of(frame, options.layout) if isinstance(frame, list | tuple) else None
        pictures = (
            [in_memory(frame, options)]
            if views is None
            else list(map(in_memory, views, batches.options_for(len(views), options)))
        )
        if len({picture.image.space for picture in pictures}) > 1:
            raise InputError("a rig's views must be from one model of camera, or in one encoding")
        self._unobserved_for += self._clock.tick(timestamp)
        lights = one_light(self._lights_of(pictures)) if views else self._lights_of(pictures)
        warn(first_of_their_kinds([notice for light in lights for notice in light.notices], self._kinds_said))
        return lights if views else lights[0]

    def _lights_of(self, pictures: Sequence[Picture]) -> list[Estimate]:
        held = [track.last for track in self._tracks if track.last]
        if self._locked and len(held) == len(pictures):
            return held
        if [track.space for track in self._tracks] != [picture.image.space for picture in pictures]:
            self._tracks = [LiveTrack(self._light_source, picture.image, self._response) for picture in pictures]
        seconds, self._unobserved_for = self._unobserved_for, 0.0
        return [track.update(picture, seconds) for track, picture in zip(self._tracks, pictures, strict=True)]
