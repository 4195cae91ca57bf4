"""A frame as a few cells of brightness and chroma: cheap enough to take from every frame of a video."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from greycard.colour.angles import CHROMA_AXES
from greycard.core.image import Image
from greycard.estimators.sampling import Sampling, cell_means
from greycard.types import Array

SIDE = 32
_SAMPLING = Sampling(spread=2, side=SIDE)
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
def thumbnail_of(image: Image) -> Thumbnail | None:
    """None when too little is lit, or nothing is coloured. A photo is seen in `to_sensor_like` RGB."""
    cells, has_evidence = cell_means(image, _SAMPLING)
    if not has_evidence:
        return None
    planes = _TO_LEVEL_AND_CHROMA @ np.log(cells.reshape(3, -1))
    is_usable = np.isfinite(planes[0])
    count = int(np.count_nonzero(is_usable))
    means = np.where(is_usable, planes, 0).sum(1) / count
    planes[:, ~is_usable] = np.nan
    return Thumbnail(planes.reshape(3, SIDE, SIDE), count, float(means[0]), means[1:])
