"""How much of a light's colour to take out."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, Protocol, TypeAlias

import numpy as np

from greycard.colour import temperature
from greycard.errors import InputError
from greycard.render.delivery import Delivery
from greycard.types import Array

Way: TypeAlias = Literal["restore", "true-colours"]
RESTORE: Way = "restore"


class Recolouring(Protocol):
    """What is done to each colour of a tone-curved picture, after its light is removed."""

    def of_signal(self, signal: Array) -> Array:
        """N x 3, from 0 to 1."""


def way_of(*, restore: bool, true_colours: bool) -> Way | None:
    if restore and true_colours:
        raise InputError("restoring and true colours each set all the colours, so give one, not both")
    return RESTORE if restore else "true-colours" if true_colours else None


@dataclass(frozen=True)
class Amount:
    """`mood` is the share of a light's warmth or coolness to leave. `strength` is how far to go towards that.

    `delivery` is how a file's picture is finished afterwards. `flicker` is the mireds by which the light is off its
    series' trend. That is no part of its mood. With `evens_exposure`, the flicker in its brightness goes too.
    `way` asks for more than a light can do, and `recolouring` is what was found for that.
    """

    strength: float = 1.0
    mood: float = 0.0
    delivery: Delivery = field(default_factory=Delivery)
    evens_exposure: bool = False
    way: Way | None = None
    flicker: float = field(default=0.0, repr=False)
    recolouring: Recolouring | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, value in (("strength", self.strength), ("mood", self.mood)):
            if not isinstance(value, int | float | Real) or not 0 <= float(value) <= 1:
                raise InputError(f"{name} must be a number from 0 to 1, got {value!r}")
            object.__setattr__(self, name, float(value))

    def colour_left(self, light: Array, white: Array) -> Array:
        """In XYZ, what `light` is to become: ordinary light, `mood` of the way in mired from `white` back to it."""
        if not self.mood:
            return white
        light_kelvin, white_kelvin = (temperature.to_temperature(xyz)[0] for xyz in (light, white))
        kelvin = 1 / (
            self.mood * max(1 / light_kelvin - self.flicker / 1e6, 1 / temperature.COOLEST)
            + (1 - self.mood) / white_kelvin
        )
        return np.asarray(white * _ordinary_light(kelvin) / _ordinary_light(white_kelvin))


def _ordinary_light(kelvin: float) -> Array:
    return temperature.from_temperature(kelvin, temperature.daylight_tint(kelvin))


FULL = Amount()
