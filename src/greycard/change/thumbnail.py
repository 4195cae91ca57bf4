"""A picture as a few cells of brightness and chroma: cheap enough to take from every frame of a video."""

from dataclasses import dataclass
from functools import cached_property
from math import exp

import numpy as np

from greycard.colour.angles import CHROMA_AXES
from greycard.core.image import Image
from greycard.estimators.sampling import Sampling, cell_means
from greycard.types import Array

SIDE = 32
QUICK, SMOOTH = Sampling(spread=2, side=SIDE), Sampling(spread=6, side=SIDE)
_WELL_LIT = 0.06
"""A mean linear level."""
_DEEP_SHADOW = -1.2
"""In log brightness, from the mean."""
_ONE_COLOUR = np.array([0.4, 0.1, 0.1], np.float32)[:, None]
"""The steps in log brightness and chroma by which colours are told apart."""
_MEANS_POINTS = 16
_TO_LEVEL_AND_CHROMA = np.vstack([np.full(3, 1 / 3), CHROMA_AXES]).astype(np.float32)
_WINDOW = np.outer(*[np.hanning(SIDE + 2)[1:-1] ** 0.5] * 2).astype(np.float32)
FOURIER = np.fft.fft(np.eye(SIDE)).astype(np.complex64)
"""At this size, a product on each side is several times quicker than `fft2`."""


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """`planes` is 3 x 32 x 32: log brightness and chroma, NaN where unusable. `count` cells are usable.

    `level` and `chroma` are the means over the cells.
    """

    planes: Array
    count: int
    level: float
    chroma: Array
    is_rendered: bool = False

    @classmethod
    def of_planes(cls, planes: Array, *, is_rendered: bool = False) -> "Thumbnail":
        is_usable = np.isfinite(planes[0])
        count = int(np.count_nonzero(is_usable))
        means = np.where(is_usable, planes, 0).sum((1, 2)) / count
        return cls(np.where(is_usable, planes, np.float32(np.nan)), count, float(means[0]), means[1:], is_rendered)

    @property
    def clarity(self) -> float:
        """From 0 to 1. A rendered picture that is dark, as in a fade, has lost much of its colour."""
        return min(exp(self.level) / _WELL_LIT, 1) ** 2 if self.is_rendered else 1.0

    def less(self, offset: Array) -> "Thumbnail":
        """Under another light and exposure: with this much taken from its log brightness and chroma."""
        return Thumbnail.of_planes(self.planes - offset.astype(np.float32)[:, None, None])

    @cached_property
    def variety(self) -> float:
        """How many colours it has, in effect: one over the chance that two cells are alike.

        Cells in deep shadow count against it, as unusable ones do, since their colours are noise.
        """
        centred = self.planes.reshape(3, -1) - np.array([self.level, *self.chroma], np.float32)[:, None]
        level, x, y = np.round(centred[:, centred[0] > _DEEP_SHADOW] / _ONE_COLOUR)
        counts = np.unique((level * 100 + x) * 100 + y, return_counts=True)[1]
        return float(len(level) ** 4 / SIDE**4 / (counts @ counts))

    @cached_property
    def spectrum(self) -> Array:
        """The transform of the brightness."""
        relief = self.planes[0] - self.level
        relief[np.isnan(relief)] = 0
        return np.asarray(FOURIER @ (relief * _WINDOW) @ FOURIER)


@np.errstate(all="ignore")
def channel_means(image: Image) -> list[float]:
    """From so few pixels that they only tell whether a thumbnail is worth taking."""
    means: list[float] = image.subsample(_MEANS_POINTS).mean(0, np.float64).tolist()
    return means


@np.errstate(all="ignore")
def thumbnail_of(image: Image, sampling: Sampling = QUICK) -> Thumbnail | None:
    """None when too little is lit, or nothing is coloured. A photo is seen in `to_sensor_like` RGB."""
    cells, has_evidence = cell_means(image, sampling)
    if not has_evidence:
        return None
    planes = _TO_LEVEL_AND_CHROMA @ np.log(cells.reshape(3, -1))
    return Thumbnail.of_planes(planes.reshape(3, SIDE, SIDE), is_rendered=image.encoding is not None)
