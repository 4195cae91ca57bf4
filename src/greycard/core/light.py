"""The result: a light, and how it moves from one image to another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Generic, Literal, Protocol, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from greycard.colour import temperature as locus
from greycard.colour.angles import green_normalised
from greycard.colour.sensors import TYPICAL_DAYLIGHT
from greycard.colour.spaces import PRIMARIES, Encoding, rgb_to_xyz
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.posterior import Posterior
from greycard.errors import EncodingError, InputError
from greycard.types import RGB, Array

Status = Literal["ok", "camera-blind", "no-evidence"]
FAINTEST = 1e-3
"""No channel of a light is taken as weaker than this share of the strongest, so gains stay finite."""
_PLAIN_FIELDS = ("status", "method", "left_alone", "scene", "held")
_MOST_TINT = 150
_Value = TypeVar("_Value")
_BARE_SENSOR = 0.58
"""In a bare sensor's picture, red times blue is less than this share of green squared."""


class ColourSpace(Protocol):
    """Anything that says which RGB its lights are in, as an `Image` and an `Estimate` do."""

    @property
    def space(self) -> str: ...

    @property
    def colours(self) -> Camera | Encoding | None: ...


def within_gamut(rgb: Array) -> Array:
    """`as_light`, for arrays."""
    return green_normalised(np.maximum(rgb, FAINTEST * rgb.max()))


def as_light(rgb: ArrayLike) -> RGB:
    """A computed light as (r, 1, b). One outside the gamut is brought to its edge."""
    values = np.asarray(rgb, np.float64).tolist()
    r, g, b = (max(value, max(values) * FAINTEST) for value in values)
    return r / g, 1.0, b / g


def checked_light(rgb: Any) -> RGB:
    """A user's light as (r, 1, b)."""
    try:
        values = np.array(rgb, np.float64).reshape(3)
    except (TypeError, ValueError):
        raise InputError(f"a light is an Estimate or three numbers (r, g, b), got {rgb!r}") from None
    if not all(0 < value < np.inf for value in values.tolist()):
        raise InputError(f"a light must be positive and finite, got {values.tolist()}")
    return as_light(values)


@dataclass(frozen=True)
class Alternative:
    """Another light that the picture may have been taken under."""

    illuminant: RGB
    probability: float


class _WhenRead(Generic[_Value]):
    """A field that may be given a `partial`, which is worked out when the field is first read."""

    def __init__(self, default: _Value) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, holder: object, value: _Value | partial[_Value]) -> None:
        vars(holder)[self._name] = value

    def __get__(self, holder: object, owner: type) -> _Value:
        if holder is None:
            return self._default
        if isinstance(value := vars(holder)[self._name], partial):
            value = vars(holder)[self._name] = value()
        return cast(_Value, value)


@dataclass(frozen=True)
class Estimate:
    """The colour of the light, and how sure that is. docs/python.md describes the fields."""

    illuminant: RGB
    space: str
    temperature: _WhenRead[float | None] = _WhenRead(None)
    tint: _WhenRead[float | None] = _WhenRead(None)
    radius: _WhenRead[float | None] = _WhenRead(None)
    alternatives: _WhenRead[tuple[Alternative, ...]] = _WhenRead(())
    status: Status = "ok"
    method: str = "given"
    held: bool = field(default=False, repr=False, compare=False)
    xyz: RGB | None = field(default=None, repr=False, compare=False)
    colours: Camera | Encoding | None = field(default=None, repr=False, compare=False)
    posterior: Posterior | None = field(default=None, repr=False, compare=False)
    left_alone: bool = False
    scene: int | None = None
    notices: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "illuminant", checked_light(self.illuminant))

    @property
    def gains(self) -> RGB:
        r, _, b = self.illuminant
        return 1 / r, 1.0, 1 / b

    @property
    def is_placeholder(self) -> bool:
        """True when no light was found, as opposed to one that a tracker `held` over from earlier frames."""
        return self.status == "no-evidence" and not self.held

    def to_dict(self) -> dict[str, Any]:
        """The public fields, ready for JSON."""
        return {
            "illuminant": list(self.illuminant),
            "gains": list(self.gains),
            "space": self.space,
            "temperature": self.temperature,
            "tint": self.tint,
            "radius": self.radius,
            "alternatives": [
                {"illuminant": list(other.illuminant), "probability": other.probability} for other in self.alternatives
            ],
            "status": self.status,
            "method": self.method,
            "left_alone": self.left_alone,
            "scene": self.scene,
            "notices": list(self.notices),
        } | ({"held": True} if self.held else {})

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Estimate":
        """The estimate that `to_dict` described. It carries to other spaces as that one did."""
        try:
            illuminant, space = checked_light(fields["illuminant"]), str(fields["space"])
            measures = ("temperature", "tint", "radius")
            details: dict[str, Any] = {name: float(fields[name]) for name in measures if fields.get(name) is not None}
            details |= {name: fields[name] for name in _PLAIN_FIELDS if name in fields}
            details["notices"] = tuple(map(str, fields.get("notices", ())))
            details["alternatives"] = tuple(
                Alternative(checked_light(other["illuminant"]), float(other["probability"]))
                for other in fields.get("alternatives", ())
            )
        except KeyError as missing:
            raise InputError(f"this is not an estimate's to_dict: it lacks {missing}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"this is not an estimate's to_dict: {error}") from None
        if details.get("status", "ok") not in get_args(Status):
            raise InputError(f"this is not an estimate's to_dict: its status is {details['status']!r}")
        if space in PRIMARIES:  # A temperature cannot describe a light that is far from the locus.
            details["xyz"] = tuple((rgb_to_xyz(PRIMARIES[space]) @ illuminant).tolist())
        return cls(illuminant, space, **details)


def to_xyz(rgb: Array, colours: Camera | Encoding) -> Array:
    return colours.light_to_xyz(rgb) if isinstance(colours, Camera) else colours.to_xyz @ rgb


def from_xyz(xyz: Array, colours: Camera | Encoding) -> Array:
    return colours.light_from_xyz(xyz) if isinstance(colours, Camera) else colours.from_xyz @ xyz


_temperature_of = lru_cache(16)(locus.to_temperature)
"""Both of its answers are usually read, one after the other."""


def _kelvin(xyz: RGB) -> float:
    return _temperature_of(xyz)[0]


def _tint(xyz: RGB) -> float:
    return _temperature_of(xyz)[1]


def describe(light: ArrayLike, within: ColourSpace, **details: Any) -> Estimate:
    """The `Estimate` for a light in this RGB, with its temperature where the colours are known."""
    illuminant, colours = as_light(light), within.colours
    if colours is not None and locus.is_real_colour(xyz := to_xyz(np.array(illuminant), colours)):
        colour: RGB = tuple(xyz.tolist())
        details |= {"temperature": partial(_kelvin, colour), "tint": partial(_tint, colour), "xyz": colour}
    return Estimate(illuminant, within.space, colours=colours, **details)


def as_it_came(image: Image) -> Array:
    """The light that leaves a picture as its camera made it: white for a photo; as-shot, or else daylight."""
    if image.encoding is not None:
        return np.ones(3)
    daylight = image.camera.daylight or image.camera.matrix_daylight
    if daylight is None:  # A bare sensor's picture is always green, so any other has been scaled already.
        some = image.subsample(16)
        total = np.where((some > 0) & (some < np.inf), some, 0).sum(0)
        daylight = np.where(total[0] * total[2] < _BARE_SENSOR * total[1] * total[1], TYPICAL_DAYLIGHT, 1.0)
    return np.where(as_shot_or_zeros(image).min() > 0, as_shot_or_zeros(image), daylight)


def as_shot_or_zeros(image: Image) -> Array:
    """The camera's balance as an exported graph takes it, where zeros stand for none."""
    return np.zeros(3) if image.as_shot is None else image.as_shot


def is_on_scale(kelvin: float, tint: float) -> bool:
    """False for the ends of the scale, at which any light that lies beyond them is described."""
    return locus.WARMEST + 1 < kelvin < locus.COOLEST - 1 and abs(tint) <= _MOST_TINT


def at_temperature(kelvin: float, tint: float | None, within: ColourSpace) -> Estimate:
    """The light with this temperature. Without a tint, that of ordinary light."""
    tint = locus.daylight_tint(kelvin) if tint is None else tint
    if not (locus.WARMEST - 1 <= kelvin <= locus.COOLEST and abs(tint) <= _MOST_TINT):
        raise InputError(f"temperature must be 1667 to 100000 K and tint -150 to 150, got {kelvin:g} K and {tint:g}")
    if within.colours is None:
        raise InputError("a temperature needs the camera's colour matrix, and it has none that fits; give a camera")
    return describe(from_xyz(locus.from_temperature(kelvin, tint), within.colours), within, method="temperature")


def carried_to(light: Estimate, image: Image) -> Array:
    """`light` in `image`'s own RGB."""
    if light.space == image.space:
        return np.array(light.illuminant)
    if light.space.startswith("camera") != (image.encoding is None):
        raise EncodingError(
            f"a light found in {light.space} cannot be applied to {image.space}: "
            "one is sensor data and the other a rendered picture"
        )
    if light.temperature is None or light.tint is None or image.colours is None:
        raise EncodingError(
            f"a light found in {light.space} cannot be applied to {image.space} without a colour matrix for both"
        )
    xyz = np.array(light.xyz) if light.xyz else locus.from_temperature(light.temperature, light.tint)
    return np.array(as_light(from_xyz(xyz, image.colours)))
