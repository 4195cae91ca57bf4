"""Pixels, with all that is needed to read them as light."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from greycard.colour import curves, spaces
from greycard.colour.angles import to_chroma
from greycard.colour.sensors import off_locus
from greycard.core.arrays import evenly_spaced
from greycard.core.camera import Camera
from greycard.core.capture import BalanceMode, Capture
from greycard.core.levels import (
    CLIPPED,
    TOPS,
    check_encoded,
    check_white_above_black,
    checked_level,
    passes_one,
    usual_white,
)
from greycard.errors import EncodingError, InputError
from greycard.types import Array

MAX_PIXELS = 250_000_000
_UNKNOWN = Camera()
_UNRECORDED = Capture()
_NEAR_NEUTRAL = 0.15
_SCENE_SIDE = 64
_CHECKED_SIDE = 24
_FAINTEST_AS_SHOT = 1e-20
_DEEP_SHADE = -1.2
"""The bluest light that people usually live in, in log chroma from daylight."""
_CANDLE = 2.4
"""The warmest."""
_FARTHEST_OFF_LOCUS = 0.3
"""The most tinted."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} x {height} is past the limit of {MAX_PIXELS // 10**6} megapixels")


def is_plausible(light_over_daylight: Array) -> bool:
    """Whether this is a light that people usually live in: from a candle to deep shade, and near the locus."""
    chroma = to_chroma(light_over_daylight)
    return bool(_DEEP_SHADE < chroma[0] < _CANDLE and abs(off_locus(chroma)) < _FARTHEST_OFF_LOCUS)


def is_near_neutral(light: Array) -> bool:
    """No bare sensor sees a usual light as neutral."""
    return bool(np.hypot(*to_chroma(light)) < _NEAR_NEUTRAL)


def checked_as_shot(as_shot: ArrayLike) -> Array:
    """A user's as-shot light as (r, 1, b)."""
    try:
        light = np.array(as_shot, np.float64).reshape(3)
    except (TypeError, ValueError):
        raise InputError(f"as_shot must be a light's three numbers (r, g, b), got {as_shot!r}") from None
    if not (np.isfinite(light).all() and light.min() > light.max() * _FAINTEST_AS_SHOT):
        raise InputError(f"as_shot must be positive and finite, with some of each channel; got {light.tolist()}")
    return np.asarray(light / light[1])


def checked_lux(lux: object) -> float:
    if isinstance(lux, bool) or not isinstance(lux, Real) or not 0 < float(lux) < np.inf:
        raise InputError(f"lux must be a positive, finite number, got {lux!r}")
    return float(lux)


def _checked(pixels: ArrayLike) -> Array:
    try:
        array = np.asarray(pixels)
    except ValueError:
        raise InputError("expected an H x W x 3 array of pixels, got ragged rows") from None
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size:
        got = f"shape {array.shape}" if array.ndim else type(pixels).__name__
        hint = '; if its channels come first, give layout="chw"' if array.shape[:-2] in ((3,), (4,)) else ""
        raise InputError(f"expected an H x W x 3 array of pixels (or x 4, with alpha), got {got}{hint}")
    if array.dtype.kind not in "uif":
        raise InputError(f"expected integer or float pixels, got {array.dtype}")
    check_size(array.shape[1], array.shape[0])
    return array


class OnDemand(NamedTuple):
    """Pixels that take work to get, such as a YCbCr frame's. `at` gives those where some rows and columns cross."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    at: Callable[[Array, Array], Array]

    def whole(self) -> Array:
        return self.at(np.arange(self.shape[0]), np.arange(self.shape[1]))


class Image:
    """An array and its meaning. The array is neither copied nor changed.

    `encoding` ends up as None for a sensor's own linear RGB. `as_shot` is the light that the camera itself chose,
    and `least_lift` the brightening that its file asks for. `capture` is what the camera recorded about the shot.
    Without it, `as_shot` counts as an automatic balance. `lux` is how bright the scene was. A model may look at the
    picture from up to `views` places.
    """

    def __init__(
        self,
        pixels: ArrayLike | OnDemand,
        *,
        encoding: str | spaces.Encoding | None = None,
        camera: Camera | None = None,
        channels: str = "rgb",
        black_level: ArrayLike | None = None,
        white_level: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        as_shot: ArrayLike | None = None,
        lux: float | None = None,
        least_lift: float = 1.0,
        views: int = 1,
        capture: Capture | None = None,
    ) -> None:
        self._stored = pixels if isinstance(pixels, OnDemand) else _checked(pixels)
        if camera is not None and not isinstance(camera, Camera):
            raise InputError(f"camera must be a greycard.Camera, such as Camera.load(path); got {camera!r}")
        if encoding is None and camera is None and self.dtype != np.uint8:
            raise EncodingError(
                f"cannot tell whether these {self.dtype} pixels are sensor data or a rendered picture; "
                f"give a camera, or an encoding: {spaces.CHOICES}"
            )
        self.encoding = spaces.named(encoding or ("srgb" if camera is None else "linear"))
        self.camera = camera if camera is not None and self.encoding is None else _UNKNOWN
        if str(channels).lower() not in ("rgb", "bgr", "rgba", "bgra"):
            raise InputError(f"channels must be 'rgb' or 'bgr', got {channels!r}")
        self.bgr = channels.lower().startswith("bgr")
        self.as_shot = None if as_shot is None else checked_as_shot(as_shot)
        self.balance_mode: BalanceMode = "automatic" if capture is None else capture.balance_mode
        self.lux = None if lux is None else checked_lux(lux)
        self.least_lift = least_lift
        self.views = views
        self.capture = capture or _UNRECORDED

        black_level = self.camera.black_level if black_level is None else black_level
        white_level = self.camera.white_level if white_level is None else white_level
        is_tone_curved = self.encoding is not None and curves.is_tone_curved(self.encoding.curve)
        self.may_be_hdr = self.dtype.kind == "f" and white_level is None and not is_tone_curved
        self.black = checked_level("black_level", 0 if black_level is None else black_level)
        self.white = checked_level("white_level", usual_white(self.dtype) if white_level is None else white_level)
        check_white_above_black(self.white, self.black)
        if self.encoding is not None and self.dtype.kind != "u":
            check_encoded(
                self.subsample(_CHECKED_SIDE),
                may_pass_white=self.encoding.curve == curves.LINEAR or white_level is not None,
            )

        self.mask = None if mask is None else np.asarray(mask).astype(bool, copy=False)
        if self.mask is not None and self.mask.shape != self.shape:
            raise InputError(f"the mask's shape is {self.mask.shape} but the image's is {self.shape}")

    def replace(self, **changes: Any) -> "Image":
        """A copy with other attributes, unchecked."""
        other = copy(self)
        for cached in ("hdr", "matrix_fits", "pixels"):
            vars(other).pop(cached, None)
        other._stored = changes.pop("pixels", self._stored)
        vars(other).update(changes)
        return other

    @cached_property
    def pixels(self) -> Array:
        """H x W x 1, 3 or 4, as they came."""
        return self._stored.whole() if isinstance(self._stored, OnDemand) else self._stored

    @property
    def shape(self) -> tuple[int, ...]:
        """Height and width."""
        return self._stored.shape[:2]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._stored.dtype

    def at(self, rows: Array, columns: Array) -> Array:
        """The stored r, g and b where these rows and columns cross."""
        stored = self._stored
        return self.to_rgb(stored.at(rows, columns) if isinstance(stored, OnDemand) else stored[rows].take(columns, 1))

    def planes_at(self, rows: Array, columns: Array) -> Array:
        """The same as 3 x rows x columns. NumPy takes single values more quickly than it takes threes."""
        if isinstance(stored := self._stored, OnDemand):
            return self.at(rows, columns).transpose(2, 0, 1).copy()
        places = columns * stored.shape[2] + self.to_rgb(np.arange(stored.shape[2]))[:, None]
        planes: Array = stored[rows].reshape(len(rows), -1).take(places, 1, mode="wrap").transpose(1, 0, 2)
        return planes.copy()

    def to_rgb(self, pixels: Array) -> Array:
        """A view of some of this image's pixels as r, g, b."""
        if pixels.shape[-1] == 1:
            return np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
        return pixels[..., 2::-1] if self.bgr else pixels[..., :3]

    @property
    def rgb(self) -> Array:
        return self.to_rgb(self.pixels)

    @property
    def full_range(self) -> bool:
        """Whether these are 8- or 16-bit values that run from 0 to the top of their type."""
        return [*self.black.tolist(), *self.white.tolist()] == [0] * 3 + [TOPS.get(self.dtype)] * 3

    @cached_property
    def hdr(self) -> bool:
        """Linear, HDR or log floats that pass 1 with no stated white level have no clipping point."""
        return self.may_be_hdr and passes_one(self.pixels) and (self.pixels.shape[2] == 3 or passes_one(self.rgb))

    def scaled(self, rgb: Array) -> Array:
        """Some of this image's values as float32, with black at 0 and white at 1."""
        black, span = self.black, self.white - self.black
        if len({*black.tolist()}) == len({*span.tolist()}) == 1:  # NumPy is slow along an axis of three.
            black, span = black[0], span[0]
        with np.errstate(over="ignore"):
            signal: Array = (rgb.astype(np.float32) - black) / span
        return signal

    def subsample(self, points: int) -> Array:
        """N x 3 scaled values, from an even grid of `points` a side."""
        rows, columns = (evenly_spaced(side, points) for side in self.shape)
        return self.scaled(self.at(rows, columns)).reshape(-1, 3)

    def scene_distance(self, light: Array) -> float:
        """How far in log chroma the average colour of this sensor data is from `light`."""
        some = self.subsample(_SCENE_SIDE)
        total = some[some.max(1) < CLIPPED].sum(0, np.float64)
        return float(np.hypot(*to_chroma(total / light))) if total.min() > 0 else np.inf

    @cached_property
    def matrix_fits(self) -> bool:
        """False without a matrix, or when the camera's own balance is no plausible light under it.

        An odd balance that the scene bears out, as under water, is no fault of the matrix. A neutral one that the
        scene bears out is: the camera has scaled the channels.
        """
        daylight = self.camera.matrix_daylight
        if daylight is None or self.as_shot is None:
            return daylight is not None
        if is_plausible(self.as_shot / daylight):
            return True
        return not is_near_neutral(self.as_shot) and self.scene_distance(self.as_shot) < self.scene_distance(daylight)

    @property
    def colours(self) -> Camera | spaces.Encoding | None:
        """What relates this RGB to XYZ, when anything does."""
        return self.encoding or (self.camera if self.matrix_fits else None)

    @property
    def space(self) -> str:
        return self.camera.space if self.encoding is None else self.encoding.space
