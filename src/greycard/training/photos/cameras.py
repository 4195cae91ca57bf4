"""Random cameras: the path from a scene's light to a photo, and back, with what makers and Adobe differ on left open.

A `scene` is B x 3 x H x W linear sensor RGB, rightly balanced, with the camera's white at 1. Brighter values are burnt.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB
from greycard.training.photos.canvas import each, luminance, mixed
from greycard.types import Array

SRGB_TO_SENSOR = np.array([[0.585, 0.317, 0.098], [0.061, 0.73, 0.209], [0.006, 0.25, 0.744]])
"""A usual sensor in daylight, balanced: midway between DNG matrices and fits to 47 sensors' spectra."""
_SPREAD_OF_SENSORS = np.array([[0, 0.06, 0.03], [0.02, 0, 0.025], [0.01, 0.04, 0]])
_PER_WARMTH = np.array([[-0.006, 0.044, -0.038], [0.047, 0.057, -0.104], [0.02, 0.12, -0.14]])
"""How that matrix changes for each unit of the light's chroma along the locus, by the same spectra."""
_SRGB_TO_PROPHOTO = np.array([[0.529, 0.33, 0.141], [0.098, 0.874, 0.028], [0.017, 0.118, 0.865]])

PLAIN = 0.14
"""The share with no tone curve, whose casts are plain gains on the finished photo, as an editor's are."""
CURVE_SHARES = {"each channel": 0.44, "keeping hue": 0.42, "luminance": 0.14}
"""Makers bend each channel. Adobe bends the highest and the lowest in ProPhoto's primaries. Phones bend luminance."""
CONTRASTS = (1.0, 1.55)
MOST_SHOULDER = 10.0
"""Adobe's curve has a contrast of about 1.35 and a shoulder of 5. The draws lie around it."""
SATURATIONS = (0.9, 1.25)
SOFT_GAMUT = 0.5
"""The share that ease strong colours towards the edge of sRGB. The others clip them there."""
EASED_FROM = (0.7, 0.95)
"""The saturation at which that begins."""
_BURNT_FROM = 0.9
"""The linear level from which a photo's pixel is burnt."""
_MOST_BURNT = 6.0
"""It was then up to so many times brighter than white."""
_TINY = 1e-6
_NEVER = 9.0


class Cameras(NamedTuple):
    """One for each scene. A curve is p (1 + s) / (1 + s p), for s the `shoulder` and p the value ** `contrast`."""

    to_sensor: Array
    saturation: Array
    to_curve_space: Array
    contrast: Tensor
    shoulder: Tensor
    keeps_hue: Tensor
    bends_luminance: Tensor
    eased_from: Tensor
    is_plain: Array

    @classmethod
    def random(cls, count: int, rng: np.random.Generator, plain: float = PLAIN) -> "Cameras":
        is_plain, kind = rng.random(count) < plain, rng.choice(list(CURVE_SHARES), count, p=[*CURVE_SHARES.values()])
        mixing = rng.normal(size=(count, 3, 3)) * _SPREAD_OF_SENSORS
        sensors = SRGB_TO_SENSOR + mixing - np.eye(3) * mixing.sum(2, keepdims=True)
        sensors[is_plain & (rng.random(count) < 0.5)] = np.eye(3)
        saturation = np.where(is_plain, 1, rng.uniform(*SATURATIONS, count))[:, None, None]
        is_wide = (kind == "keeping hue") | (rng.random(count) < 0.25)
        strength = np.sqrt(rng.random(count)) * ~is_plain  # More contrast needs more shoulder, or it would be dark.
        shoulder = MOST_SHOULDER * (strength * rng.uniform(0.5, 1, count)) ** 1.3
        is_soft = ~is_plain & (rng.random(count) < SOFT_GAMUT)
        return cls(
            sensors,
            saturation * np.eye(3) + (1 - saturation) * SRGB.to_xyz[1],
            np.where(is_wide[:, None, None], white_preserving(_SRGB_TO_PROPHOTO), np.eye(3)),
            each(np.interp(np.sqrt(strength) * rng.uniform(0.5, 1, count), (0, 1), CONTRASTS)),
            each(shoulder),
            each(kind == "keeping hue"),
            each(kind == "luminance"),
            each(np.where(is_soft, rng.uniform(*EASED_FROM, count), _NEVER)),
            is_plain,
        )

    def curve(self, values: Tensor) -> Tensor:
        raised = values.clamp(_TINY, 1) ** self.contrast
        return raised * (1 + self.shoulder) / (1 + self.shoulder * raised)

    def inverse_curve(self, values: Tensor) -> Tensor:
        values = values.clamp(_TINY, 1)
        return (values / (1 + self.shoulder * (1 - values))) ** (1 / self.contrast)

    def _bent(self, colours: Tensor, *, back: bool = False) -> Tensor:
        curve, colours = self.inverse_curve if back else self.curve, colours.clamp(_TINY, 1)
        bent, level = curve(colours), luminance(colours)
        (low, high), (bent_low, bent_high) = ((one.amin(1, True), one.amax(1, True)) for one in (colours, bent))
        with_hue = torch.lerp(bent_low, bent_high, (colours - low) / (high - low + _TINY))
        return bent.lerp(with_hue, self.keeps_hue).lerp(colours * (curve(level) / level), self.bends_luminance)

    def _from_sensor(self, warmth: Array) -> Array:
        """To the curve's space, when the camera takes the light to have this chroma along the locus."""
        to_sensor = self.to_sensor + np.multiply.outer(warmth.clip(-0.3, 0.9) * ~self.is_plain, _PER_WARMTH)
        return np.asarray(self.to_curve_space @ self.saturation @ np.linalg.inv(to_sensor))

    def _eased(self, colours: Tensor) -> Tensor:
        """A channel that is far below the highest nears nothing, and does not reach it."""
        highest = colours.amax(1, keepdim=True)
        excess = (1 - colours / highest - self.eased_from).relu()
        return colours + highest * (excess - excess * (1 + (excess / (1 - self.eased_from)).square()).rsqrt())

    def rendered(self, scenes: Tensor, warmth: Array) -> Tensor:
        """Linear sRGB. It is not yet clipped to that gamut."""
        bent = self._bent(mixed(self._from_sensor(warmth), scenes.clamp(max=1)))
        return self._eased(mixed(np.linalg.inv(self.to_curve_space), bent))

    def scenes_behind(self, photos: Tensor, warmth: Array, rng: np.random.Generator) -> Tensor:
        """The inverse of `rendered`. A burnt highlight stays white under any balance, so it proves nothing."""
        photos, count = photos.clamp(0, 1), len(photos)
        scenes = mixed(
            np.linalg.inv(self._from_sensor(warmth)), self._bent(mixed(self.to_curve_space, photos), back=True)
        )
        burnt = ((photos.amin(1, keepdim=True) - _BURNT_FROM) / (1 - _BURNT_FROM)).clamp(min=0)
        return scenes * each(_MOST_BURNT ** (rng.uniform(0.4, 1, count) * ~self.is_plain)) ** burnt
