"""Two methods without training that papers compare with. Both read the grey-edge family's picture."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from greycard.colour.angles import green_normalised
from greycard.core.image import Image
from greycard.core.light import FAINTEST
from greycard.estimators.base import Prediction
from greycard.estimators.grey_edge import Planes, derivative_taps
from greycard.types import Array

EXTREME_SHARE = 0.035
"""Of the pixels, at the bright end and again at the dark end."""
GREYEST_SHARE = 0.001
CONTRAST_SIGMA = 0.5
LEAST_CONTRAST = 1e-4
"""In log values. A flat surface has no contrast to compare, whatever its colour."""
WINDOW = 7
"""Pixels across the mean that is taken of the index."""
DARKEST = 0.0315
"""Of the brightest pixel's sum of channels. The authors leave out what is darker, as noise."""


def principal_component(planes: Planes) -> Array:
    """Cheng, Prasad and Brown, 2014: the main axis of the pixels that lie furthest each way along the mean colour."""
    pixels = planes.values[:, planes.usable].T.astype(np.float64)
    ranked = pixels[np.argsort(pixels @ pixels.mean(0))]
    count = int(np.ceil(EXTREME_SHARE * len(ranked)))
    extremes = np.concatenate([ranked[:count], ranked[-count:]])
    _, axes = np.linalg.eigh(extremes.T @ extremes)
    return np.asarray(np.abs(axes[:, -1]))


def _contrast(plane: Array) -> Array:
    from greycard.kernels.grey_edge import magnitudes

    by_order = np.empty((3, *plane.shape), np.float32)
    magnitudes(plane, derivative_taps(CONTRAST_SIGMA), np.array([False, True, False]), by_order)
    return np.asarray(by_order[1])


def _local_mean(plane: Array) -> Array:
    plane = np.pad(plane, WINDOW // 2, mode="edge")
    for axis in (0, 1):
        plane = sliding_window_view(plane, WINDOW, axis).mean(-1)
    return plane


def greyest_pixels(planes: Planes) -> Array:
    """Qian, Kämäräinen, Nikkanen and Matas, 2019: where it is grey, log red and blue vary as log brightness does."""
    total = planes.values.sum(0)
    floor = FAINTEST * DARKEST * total.max()
    log_rgb, log_total = np.log(np.maximum(planes.values, floor)), np.log(np.maximum(total, floor))
    index = np.hypot(_contrast(log_rgb[0] - log_total), _contrast(log_rgb[2] - log_total))
    is_flat = np.all([_contrast(plane) <= LEAST_CONTRAST for plane in log_rgb], 0)
    is_evidence = planes.usable & ~is_flat & (total > DARKEST * total[planes.usable].max())
    if not is_evidence.any():
        return np.asarray(planes.values[:, planes.usable].mean(1))
    index = _local_mean(np.where(is_evidence, index, index.max()))[is_evidence]
    greyest = np.argsort(index, kind="stable")[: int(np.ceil(GREYEST_SHARE * total.size))]
    return np.asarray(planes.values[:, is_evidence][:, greyest].mean(1))


NAMED: dict[str, Callable[[Planes], Array]] = {"pca": principal_component, "grayness-index": greyest_pixels}


class Baseline:
    has_posterior = False

    def __init__(self, name: str) -> None:
        self.name = name

    def measure(self, planes: Planes) -> Array:
        light = NAMED[self.name](planes)
        return green_normalised(np.maximum(light, FAINTEST * light.max()))

    def predict(self, image: Image) -> Prediction | None:
        planes = Planes.of(image)
        return Prediction(self.measure(planes)) if planes else None
