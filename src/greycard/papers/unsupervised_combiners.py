"""The unsupervised direct combiners of COCOA's Table II (Cardei and Funt, 1999; Bianco, Gasparini and Schettini, 2008).

Each takes N x inputs x 3 estimates and averages some of them at unit length. With `per_image` the choice is made
for each image; otherwise once, from the distances averaged over all N.
"""

from collections.abc import Callable

import numpy as np

from greycard.colour.angles import unit
from greycard.types import Array

Choice = Callable[[Array], Array]
"""From N x inputs x inputs distances to N x inputs flags."""


def everyone(distances: Array) -> Array:
    return np.ones(distances.shape[:2], bool)


def nearest(percent: float) -> Choice:
    """The closest pair, and every input in a pair that is at most `percent` further apart. 0 is Nearest-2."""

    def choose(distances: Array) -> Array:
        closest = np.where(np.eye(distances.shape[1], dtype=bool), np.inf, distances).min(2)
        return np.asarray(closest <= (1 + percent / 100) * closest.min(1, keepdims=True))

    return choose


def no_max(count: int) -> Choice:
    """All but the `count` inputs that lie furthest from the rest."""
    return lambda distances: np.asarray(distances.sum(2).argsort(1).argsort(1) < distances.shape[1] - count)


def median(distances: Array) -> Array:
    """The one input that lies closest to the rest."""
    return no_max(distances.shape[1] - 1)(distances)


def combine(estimates: Array, choice: Choice, *, per_image: bool = True) -> Array:
    lights = unit(estimates)
    distances = np.linalg.norm(lights[:, :, None] - lights[:, None], axis=-1)
    chosen = choice(distances if per_image else distances.mean(0, keepdims=True))
    return unit((lights * chosen[..., None]).sum(1))
