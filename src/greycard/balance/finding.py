"""What is found in a picture, from which its `Estimate` is decided last."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from greycard.balance import notices as wording
from greycard.change.thumbnail import Thumbnail
from greycard.colour.spaces import Encoding
from greycard.core.camera import ILLUMINANTS, Camera
from greycard.core.capture import Capture
from greycard.core.light import Alternative, Estimate, Status, as_light, at_temperature, describe
from greycard.core.posterior import Posterior
from greycard.estimators.base import Prediction
from greycard.estimators.common_space import chroma_of, light_at
from greycard.estimators.decision import USUAL_CAUTION, Decision, decide
from greycard.pictures.picture import Picture
from greycard.render.amount import Recolouring
from greycard.types import Array


def _radius(prediction: Prediction, light: Array) -> float:
    return float(prediction.radius(light) or 0)


def _alternatives(posterior: Posterior, light: Array) -> tuple[Alternative, ...]:
    return tuple(Alternative(as_light(rgb), probability) for rgb, probability in posterior.alternatives(light))


class Clues(NamedTuple):
    """What a series links a shot by. `lift` is the log brightness that developing it adds.

    `chosen` holds the light that the user set for it in an editor or, if it `is_matched`, that matches their reference.
    """

    thumbnail: Thumbnail | None
    path: Path | None = None
    lift: float = 0.0
    chosen: "Finding | None" = None
    is_matched: bool = False


class Subject(NamedTuple):
    """What is kept of a picture. `sensor` is equal for pictures that can share a light."""

    space: str
    colours: Camera | Encoding | None
    sensor: str
    capture: Capture
    notices: tuple[str, ...]
    chart_box: tuple[int, int, int, int] | None = None

    @classmethod
    def of(cls, picture: Picture, notices: tuple[str, ...] | None = None) -> "Subject":
        """By default with the notices that came of opening it."""
        image, (shorter, longer) = picture.image, sorted(picture.shape)
        # Only its size tells one nameless sensor from another.
        sensor = f"camera of {longer} x {shorter} pixels" if image.space == "camera" else image.space
        return cls(image.space, image.colours, sensor, image.capture, picture.notices if notices is None else notices)


class InSeries(NamedTuple):
    """A shot's part in a series. A `failure` says why it has no light, unless it is given a neighbour's.

    `flicker` is the mireds by which its light is off its neighbours' trend, and `brightness_flicker` the same in log
    brightness.
    """

    clues: Clues | None = None
    failure: str = ""
    scene: int | None = None
    flicker: float = 0.0
    brightness_flicker: float = 0.0


@dataclass(frozen=True, eq=False)
class Finding:
    """A `prediction` in a picture's own RGB, which a series or a shot may still pool with others.

    A light that `is_given`, by a card or by the user, is never pooled. `tint` replaces that of the light which is
    decided on. In a run of overlapping views, the prediction is for one of them, and `change` is the chroma by which
    this one's light differs. A finding is itself a `LightSource`, for its picture.
    """

    prediction: Prediction
    subject: Subject
    method: str
    status: Status = "ok"
    is_given: bool = False
    caution: float = USUAL_CAUTION
    tint: float | None = None
    change: Array | None = None
    series: InSeries = InSeries()  # noqa: RUF009
    recolouring: Recolouring | None = None

    @classmethod
    def given(cls, subject: Subject, light: ArrayLike, method: str, status: Status = "ok") -> "Finding":
        return cls(Prediction(np.asarray(light, np.float64)), subject, method, status, is_given=True)

    @property
    def space(self) -> str:
        return self.subject.space

    @property
    def colours(self) -> Camera | Encoding | None:
        return self.subject.colours

    def find(self, picture: Picture) -> "Finding":
        return self

    @property
    def encoding(self) -> Encoding | None:
        return self.colours if isinstance(self.colours, Encoding) else None

    @property
    def has_light(self) -> bool:
        """False when the picture is to stay as it came."""
        return self.status != "no-evidence" or self.tint is not None

    def pooled(self, **shared: Any) -> "Finding":
        """With the parts of the prediction that it shares with others."""
        return replace(self, prediction=replace(self.prediction, **shared))

    @cached_property
    def decision(self) -> Decision:
        decision = decide(self.prediction, self.encoding, self.caution)
        if self.change is not None and self.change.any():
            changed = light_at(chroma_of(decision.light, self.encoding) + self.change, self.encoding)
            decision = decision._replace(light=changed)
        if self.tint is None:
            return decision
        kelvin = describe(decision.light, self).temperature or ILLUMINANTS["D55"]
        return Decision(np.array(at_temperature(kelvin, self.tint, self).illuminant))

    @property
    def light(self) -> Array:
        """The light to remove, as (r, 1, b)."""
        return np.array(as_light(self.decision.light))

    @cached_property
    def chroma(self) -> Array:
        """That light's, in the RGB that pictures are sampled in."""
        return chroma_of(self.decision.light, self.encoding)

    @property
    def notices(self) -> tuple[str, ...]:
        """All that a user should hear before they trust the light."""
        if not self.has_light:
            return (*self.subject.notices, wording.NO_EVIDENCE)
        return (*self.subject.notices, wording.IN_DOUBT) if self.decision.left_alone else self.subject.notices

    @cached_property
    def estimate(self) -> Estimate:
        if self.tint is not None:
            return describe(self.light, self, method="temperature", scene=self.series.scene, notices=self.notices)
        light, posterior = self.light, self.prediction.posterior
        return describe(
            light,
            self,
            radius=partial(_radius, self.prediction, light) if posterior else self.prediction.radius_without_evidence,
            alternatives=partial(_alternatives, posterior, light) if posterior else (),
            status=self.status,
            method=self.method,
            posterior=posterior,
            left_alone=bool(self.decision.left_alone),
            scene=self.series.scene,
            notices=self.notices,
        )
