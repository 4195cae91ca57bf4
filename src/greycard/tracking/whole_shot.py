"""The balance of a shot that can be seen whole, as a file's can."""

import numpy as np

from greycard.balance.steady import Opinion
from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.core.arrays import ramp
from greycard.tracking.pool import RULED_OUT, Pool
from greycard.types import Array


def _pooled_so_far(opinions: Array, weights: Array, travels: Array) -> Array:
    """After each opinion, the pool's totals and then its weight."""
    pool, pooled = Pool(), []
    for opinion, weight, travel in zip(opinions, weights, travels, strict=True):
        pool.add(Opinion(*opinion), weight, travel)
        pooled.append([*pool.total, pool.weight])
    return np.array(pooled)


def steady_opinions(opinions: Array, weights: Array, travels: Array) -> Array:
    """N opinions become their pooled one, but where the camera has gone into a light that rules it out."""
    ahead = _pooled_so_far(opinions, weights, travels)
    behind = _pooled_so_far(opinions[::-1], weights[::-1], np.roll(travels[::-1], 1))[::-1]
    both = ahead + behind
    nearby, whole = both[:, :-1] / both[:, -1:], Opinion.pooled(opinions, weights)
    radii_off = np.hypot(*(nearby[:, :2] - whole.chroma).T) * DEGREES_PER_CHROMA / whole.radius
    steady: Array = whole + ramp(radii_off.max(), RULED_OUT / 2, RULED_OUT) * (nearby - whole)
    return steady
