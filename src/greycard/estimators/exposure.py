"""How bright a scene was, and what that says of a photo's cast. This can be traced."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from greycard.core.image import Image
from greycard.estimators.grid import Grid
from greycard.types import Array

_ROOM_LUX = 500.0
_METER_CONSTANT = 250.0
"""An incident meter's calibration, in lux seconds."""
_METERED_RAW = 0.1
_METERED_PHOTO = 0.18
"""The mean linear level of a picture that is exposed as the meter advises."""
_METER_POINTS = 48
_USUAL_VARIANCE = 0.015
_TINY = 1e-6
_CLEARLY_WARM = 0.3
"""In log chroma: a cast of this strength has most of the odds that its direction can give it."""


def scene_lux(image: Image) -> float | None:
    """As given, or as metered. A flash hides how bright the scene was."""
    return image.lux if image.capture.flash_fired else metered_lux(image)


def metered_lux(image: Image) -> float | None:
    """As given, or from the exposure and the level that it reached."""
    shot = image.capture
    if image.lux is not None or not (shot.exposure_time and shot.aperture and shot.iso):
        return image.lux
    signal = np.nan_to_num(image.subsample(_METER_POINTS)[:, 1]).clip(0, 1)
    if image.encoding is None:
        level = signal.mean() * image.least_lift / _METERED_RAW
    else:
        level = image.encoding.curve.decode(signal).mean() / _METERED_PHOTO
    return float(_METER_CONSTANT * shot.aperture**2 / (shot.exposure_time * shot.iso) * level) or None


def dimness_of(lux: Any) -> Any:
    """From -1 in sunshine to 1 in the dark. It is 0 in a bright room, and when `lux` is None or 0."""
    if lux is None:
        return 0.0
    return np.tanh(np.log(_ROOM_LUX / np.where(lux > 0, lux, _ROOM_LUX)) / np.log(10))


class Exposure(NamedTuple):
    """How a photo was taken. Each runs from 0 to 1, and all are 0 when nothing is known."""

    sunshine: Any = 0.0
    darkness: Any = 0.0
    flash: float = 0.0
    manual_balance: float = 0.0

    @classmethod
    def of(cls, image: Image) -> "Exposure":
        """With a flash, the scene was at most as bright as it is metered, so only darkness is known."""
        dimness, flash = dimness_of(metered_lux(image)), float(bool(image.capture.flash_fired))
        is_manual = float(image.capture.balance_mode == "manual")
        return cls(np.maximum(-dimness, 0) * (1 - flash), np.maximum(dimness, 0), flash, is_manual)


@dataclass(frozen=True)
class CastPrior:
    """What is expected of a photo beside what its pixels show. scripts/fit_photo_settings.py fits these.

    The chance that it is right as it is counts `right` times the white candidate's, and `white_is_right` is the share
    of that candidate which means so already. The next two turn on rules of `no_cast`. The others are log odds: that it
    is right, and that its cast is warm and not cool. A cast is larger than its estimate by the share `shortfall`, for
    each unit of its chroma. `felt_odds` explains the rest.
    """

    white_is_right: float = 0.0
    toned_is_right: float = 0.0
    lamplit_is_cast: float = 0.0
    right: float = 0.0
    right_in_sunshine: float = 0.0
    right_with_manual_balance: float = 0.0
    right_with_flash: float = 0.0
    warm: float = 0.0
    warm_in_darkness: float = 0.0
    warm_with_flash: float = 0.0
    right_if_unsure: float = 0.0
    right_if_strong: float = 0.0
    right_if_cool: float = 0.0
    right_when_deciding: float = 0.0
    shortfall: float = 0.0

    def weighed(self, probabilities: Array, grid: Grid, exposure: Exposure) -> tuple[Any, Array]:
        """The mass of "right as it is", and that of each cast. They are not normalised."""
        log_odds_right = (
            self.right_in_sunshine * exposure.sunshine + self.right_with_manual_balance * exposure.manual_balance
        )
        log_odds_warm = self.warm + self.warm_in_darkness * exposure.darkness + self.warm_with_flash * exposure.flash
        right = probabilities[grid.neutral] * (self.white_is_right + self.right * np.exp(log_odds_right))
        by_direction = np.exp(log_odds_warm * np.tanh(grid.chroma[:, 0] / _CLEARLY_WARM))
        right = right * np.exp(self.right_with_flash * exposure.flash)
        return right, probabilities * (1 - self.white_is_right * grid.is_neutral) * by_direction

    def felt_odds(self, mean: Array, variance: Any) -> Any:
        """The factor on the odds of "right as it is" when deciding, from a cast's mean chroma and its variance.

        A wide posterior is of a picture unlike any in training, which is more often a good photo than a cast. A real
        cast's posterior widens with its strength, though. And photographers keep blue more often than cameras leave it.
        """
        log_odds = self.right_when_deciding + self.right_if_unsure * np.log(variance / _USUAL_VARIANCE + _TINY)
        log_odds = log_odds + self.right_if_strong * np.sqrt((mean * mean).sum())
        return np.exp(log_odds - self.right_if_cool * np.tanh(mean[0] / _CLEARLY_WARM))
