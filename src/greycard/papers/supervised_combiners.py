"""The supervised direct combiners of COCOA's Table II: least squares, an extreme learning machine, and two SVRs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

from greycard.colour.angles import recovery_error
from greycard.types import Array

Regression = Callable[[Array, Array, Array], Array]
"""From training inputs, their targets, and new inputs, to the new targets."""


def _chromaticity(lights: Array) -> Array:
    """r and g of r + g + b = 1, with all of a row's lights side by side."""
    return np.asarray((lights[..., :2] / lights.sum(-1, keepdims=True)).reshape(len(lights), -1))


def _least_squares(x: Array, y: Array, new: Array) -> Array:
    return np.asarray(new @ np.linalg.lstsq(x, y)[0])


def _elm(x: Array, y: Array, new: Array, *, units: int, seed: int) -> Array:
    """One layer of random sigmoid units, and least squares on top."""
    weights = np.random.default_rng(seed).uniform(-1, 1, (x.shape[1] + 1, units))
    old, fresh = (
        1 / (1 + np.exp(-((v - x.mean(0)) / x.std(0).clip(1e-6) / 3) @ weights[1:] - weights[0])) for v in (x, new)
    )
    return _least_squares(old, y, fresh)


def _svr(x: Array, y: Array, new: Array, **settings: object) -> Array:
    old, fresh = ((v - x.mean(0)) / x.std(0).clip(1e-6) for v in (x, new))
    return np.asarray(MultiOutputRegressor(SVR(**settings)).fit(old, y).predict(fresh))


def _settings(name: str, seed: int) -> Iterator[Regression]:
    if name == "lms":
        yield _least_squares
    elif name == "elm":
        yield from (partial(_elm, units=units, seed=seed) for units in (10, 20, 30, 50, 80))
    elif name == "svr-linear":
        yield from (partial(_svr, kernel="linear", C=c, epsilon=e) for c in (0.01, 0.1, 1) for e in (0.001, 0.01))
    else:
        yield from (
            partial(_svr, C=c, gamma=gamma, epsilon=0.003) for c in (0.03, 0.1, 1) for gamma in (0.01, 0.03, 0.1, 0.3)
        )


NAMES = ("lms", "elm", "svr-linear", "svr-rbf")


def fit_and_combine(name: str, estimates: Array, lights: Array, new: Array, seed: int = 0) -> Array:
    """Choose settings on a fifth of the labelled N x inputs x 3 `estimates`, refit on all, and combine `new` ones."""
    x, y = _chromaticity(estimates), _chromaticity(lights)
    held = np.random.default_rng(seed).permutation(len(x)) < len(x) // 5

    def rgb(rg: Array) -> Array:
        return np.column_stack([rg, 1 - rg.sum(1)])

    def validation_error(regression: Regression) -> float:
        return float(recovery_error(rgb(regression(x[~held], y[~held], x[held])), lights[held]).mean())

    return rgb(min(_settings(name, seed), key=validation_error)(x, y, _chromaticity(new)))
