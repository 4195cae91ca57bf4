"""Photos that have next to nothing in one channel, as in deep water. No light restores it. This can be traced."""

from typing import Any

from greycard.core.arrays import ramp
from greycard.types import Array

_LOST, _PRESENT = 0.005, 0.012
"""The weakest channel's linear mean over the strongest's. Tungsten light on a daylight setting leaves about 0.1."""


def how_lost(mean_rgb: Array) -> Any:
    """From 0 when all three channels hold something, to 1 when one of them is gone."""
    return 1 - ramp(mean_rgb.min() / mean_rgb.max(), _LOST, _PRESENT)
