"""The protocol that every method follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from greycard.core.image import Image
from greycard.core.posterior import Posterior
from greycard.errors import EncodingError
from greycard.types import Array

NO_EVIDENCE_RADIUS = 30.0
"""Degrees: wide enough for any light from a candle to deep shade, seen from daylight."""


class Doubt(NamedTuple):
    """The chance that a photo is right as it is; and, if it is not, the variance of its cast in log chroma."""

    chance_right: Any
    variance: Any


@dataclass(frozen=True, eq=False)
class Prediction:
    """A light in the image's own RGB. `widening` is the factor by which the posterior understates its radius.

    With `doubt`, the light is the cast that a photo has if it has one, and how much of it to remove is still to be
    decided. Without, all of it goes. `experts` gives each network's own mean, to explain the light by.
    """

    light: Array
    posterior: Posterior | None = None
    blind: bool = False
    widening: float = 1.0
    doubt: Doubt | None = None
    radius_without_evidence: float | None = None
    experts: Callable[[], Sequence[Array]] = tuple

    def radius(self, light: Array) -> Array | None:
        """Degrees around `light`."""
        return None if self.posterior is None else self.widening * self.posterior.radius(light)


class Estimator(Protocol):
    name: str
    has_posterior: bool

    def predict(self, image: Image) -> Prediction | None:
        """None when the image holds no evidence."""


@runtime_checkable
class SequenceEstimator(Protocol):
    """A method with its own memory of earlier frames."""

    def stream(self) -> Estimator:
        """A fresh estimator whose every prediction takes the frames before it into account."""


def require_sensor_data(name: str, image: Image) -> None:
    if image.encoding is not None:
        raise EncodingError(
            f"{name} is a model of sensor data, and this is a rendered picture ({image.space}); use the method auto"
        )
