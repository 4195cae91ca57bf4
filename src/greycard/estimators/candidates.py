"""Choosing the lights that `multi-hypothesis` decides among, from labelled ones."""

import numpy as np

from greycard.colour.angles import green_normalised, unit
from greycard.errors import require
from greycard.types import Array

COUNT = 120


def k_means(lights: Array, count: int, rng: np.random.Generator) -> Array:
    """Lloyd's algorithm on unit-length lights, seeded by k-means++. It runs without the train extra, for `adapt`."""
    points = unit(lights)
    centres = points[[rng.integers(len(points))]]
    squares = ((points - centres[0]) ** 2).sum(1)
    while len(centres) < count and squares.sum() > 1e-12:
        centres = np.vstack([centres, points[rng.choice(len(points), p=squares / squares.sum())]])
        squares = np.minimum(squares, ((points - centres[-1]) ** 2).sum(1))
    for _ in range(25):
        sums = 1e-9 * centres
        np.add.at(sums, (points @ centres.T).argmax(1), points)
        centres = unit(sums)
    return green_normalised(centres)


def uniform(lights: Array, count: int, rng: np.random.Generator) -> Array:
    """An even grid over the lights' range in (r/g, b/g)."""
    ratios = green_normalised(lights)
    side = round(count**0.5)
    r, b = np.meshgrid(*(np.linspace(ratios[:, c].min(), ratios[:, c].max(), side) for c in (0, 2)))
    return np.stack([r.ravel(), np.ones(r.size), b.ravel()], 1)


def mixture(lights: Array, count: int, rng: np.random.Generator) -> Array:
    """Samples from a Gaussian mixture fitted in (r/g, b/g)."""
    require("train", "sklearn")
    from sklearn.mixture import GaussianMixture

    ratios = green_normalised(lights)[:, ::2]
    components = int(np.clip(len(np.unique(ratios, axis=0)) // 10, 1, 10))
    fitted = GaussianMixture(components, random_state=int(rng.integers(2**31))).fit(ratios)
    return np.asarray(np.insert(np.maximum(fitted.sample(count)[0], ratios.min(0) / 2), 1, 1, axis=1))


SELECTIONS = {"k-means": k_means, "uniform": uniform, "mixture": mixture}


def select(lights: Array, how: str = "k-means", seed: int = 0) -> Array:
    """Green-normalised candidates, ordered from blue to amber."""
    chosen = SELECTIONS[how](lights, COUNT, np.random.default_rng(seed))
    return chosen[np.argsort(chosen[:, 0] / chosen[:, 2])]
