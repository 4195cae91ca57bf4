"""The casts that wrong balances leave, as chroma in a sensor's RGB."""

import numpy as np
from torch import Tensor

from greycard.colour.angles import CHROMA_AXES
from greycard.colour.sensors import LOCUS_SLOPE
from greycard.training.photos.canvas import ACROSS, DOWN, clouds, each, luminance, oval
from greycard.types import Array

RIGHT_SPREAD = (0.03, 0.01)
"""Of a balance that counts as right. None is exact, or the network would learn to spot editing."""
SPREADS = (0.18, 0.33, 0.7)
"""The deviations of mild, middling and strong casts along the locus."""
SPREAD_SHARES = (0.33, 0.35, 0.32)
STRONGEST = 1.25
WARMEST = 1.5
"""A dim lamp, at a camera's setting for shade."""
WARMEST_IN_DAYLIGHT = 0.5
"""A low sun, at a camera's setting for shade. Only a lamp leaves more, so a wood that is redder is in autumn."""
TINTED = 0.24
"""The share of casts with a strong tint, as from fluorescent tubes and LEDs."""
TINTS = (0.05, 0.26)
"""The range of its size across the locus."""
GREEN_SHARE = 0.6
PRESETS = np.array([[0.8, -0.03], [0.38, -0.02], [0, 0], [-0.135, 0], [-0.23, 0.01]])
"""2850, 3800, 5500, 6500 and 7500 K, from daylight."""
_PRESET_SHARES = (0.3, 0.2, 0.16, 0.14, 0.2)
_PRESET_SPREAD = (0.06, 0.03)
BLUEST_LAMP = 0.15
"""A labelled light that is bluer is daylight."""
DIMMED = 0.4
"""The share of lamps that are made warmer, by up to `MOST_DIMMING` along the locus."""
MOST_DIMMING = 0.6
AT_A_PRESET = 0.62
"""The share of wrongly balanced scenes whose camera was at a preset."""
AUTOMATIC = 0.2
"""The share with an automatic balance, which leaves some of the light's own colour."""
TWO_LIGHTS = 0.3
SECOND_LIGHT_SPREAD = (0.45, 0.06)


def random_casts(count: int, rng: np.random.Generator, in_daylight: Array | bool = False) -> Array:
    """Most are a wrong temperature."""
    along = rng.normal(0.05, 1, count) * rng.choice(SPREADS, count, p=SPREAD_SHARES)
    along = np.fmod(along, np.where(in_daylight & (along > 0), WARMEST_IN_DAYLIGHT, STRONGEST))
    across = rng.normal(-LOCUS_SLOPE * along * rng.random(count), 0.028 + 0.02 * abs(along))
    tint = np.where(rng.random(count) < GREEN_SHARE, -1, 1) * rng.uniform(*TINTS, count)
    is_tinted = rng.random((count, 1)) < TINTED
    return np.where(is_tinted, np.column_stack([0.6 * along, tint]), np.column_stack([along, across]))


def dimmed(lights: Array, rng: np.random.Generator) -> Array:
    """Some lamps are made warmer. The labelled sets have few below 2800 K, and homes have many."""
    is_dimmed = (lights[:, 0] > BLUEST_LAMP) & (rng.random(len(lights)) < DIMMED)
    return np.asarray(lights + np.outer(is_dimmed * rng.uniform(0, MOST_DIMMING, len(lights)), (1, -LOCUS_SLOPE / 2)))


def casts_under(lights: Array, rng: np.random.Generator) -> Array:
    """What remains of each light when a camera balances for another."""
    count, choice = len(lights), rng.random((len(lights), 1))
    at_preset = lights - rng.normal(rng.choice(PRESETS, count, p=_PRESET_SHARES), _PRESET_SPREAD)
    automatic = rng.normal(size=(count, 2)) * (0.1, 0.025) + lights * rng.uniform(0, 0.6, (count, 1))
    others = np.where(choice < AT_A_PRESET + AUTOMATIC, automatic, random_casts(count, rng, lights[:, 0] < BLUEST_LAMP))
    return np.where(choice < AT_A_PRESET, at_preset, others).clip(-STRONGEST, WARMEST)


def second_lights(scenes: Tensor, may_have_one: Array, rng: np.random.Generator) -> Tensor:
    """Gains for each pixel, where a window or a lamp lights a part. They leave the mean light as it is."""
    count = len(scenes)
    across, down, patchy, bright = each(rng.normal(size=(count, 4)) * (1, 0.7, 0.5, 0.5)).chunk(4, 1)
    pool = oval(rng.uniform(-1.2, 1.2, (count, 2)), rng.uniform(0.3, 0.9, count)) * each(rng.uniform(0, 3, count))
    share = across * ACROSS + down * DOWN + patchy * clouds(count) + bright * (luminance(scenes) + 0.02).log() + pool
    share = (2 * (share - share.mean((2, 3), keepdim=True))).sigmoid()
    colour = (
        rng.normal(size=(count, 2)) * SECOND_LIGHT_SPREAD * (rng.random(count) < TWO_LIGHTS * may_have_one)[:, None]
    )
    return ((share - share.mean((2, 3), keepdim=True)) * each(colour @ CHROMA_AXES)).exp()
