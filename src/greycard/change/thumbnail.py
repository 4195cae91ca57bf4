"""A picture as a few cells of brightness and chroma: cheap enough to take from every frame of a video."""

from dataclasses import dataclass
from functools import cached_property
from math import exp

import numpy as np

from greycard.change.alignment import detail_of
from greycard.colour.angles import CHROMA_AXES
from greycard.core.image import Image
from greycard.estimators.sampling import Sampling, cell_means
from greycard.types import Array

OF_FRAMES = Sampling(spread=3, side=32)
OF_STILLS = Sampling(spread=4, side=48)
_WELL_LIT = 0.06
"""A mean linear level."""
_DEEP_SHADOW = -1.2
"""In log brightness, from the mean."""
_ONE_COLOUR = np.array([0.4, 0.1, 0.1], np.float32)[:, None]
"""The steps in log brightness and chroma by which colours are told apart."""
_LAYOUT_SIDE = 8
_LAYOUT_WEIGHTS = np.array([1, 2, 2], np.float32)[:, None, None]
_TO_LEVEL_AND_CHROMA = np.vstack([np.full(3, 1 / 3), CHROMA_AXES]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """`planes` is 3 x side x side: log brightness and chroma, NaN where clipped or black. `mean` is theirs."""

    planes: Array
    mean: Array
    is_rendered: bool

    @cached_property
    def detail(self) -> Array:
        return detail_of(self.planes[0])

    @cached_property
    def layout(self) -> Array:
        """A few numbers that are near those of a picture which looks the same."""
        filled = np.where(np.isnan(self.planes), self.mean[:, None, None], self.planes)
        block = filled.shape[1] // _LAYOUT_SIDE
        blocks = filled.reshape(3, _LAYOUT_SIDE, block, -1).sum(2).reshape(3, _LAYOUT_SIDE, _LAYOUT_SIDE, block).sum(3)
        return np.asarray(blocks * _LAYOUT_WEIGHTS / (block * _LAYOUT_SIDE) ** 2).ravel()

    @property
    def clarity(self) -> float:
        """From 0 to 1. A rendered picture that is dark, as in a fade, has lost much of its colour."""
        return min(exp(self.mean[0]) / _WELL_LIT, 1) ** 2 if self.is_rendered else 1.0

    @property
    def sharpness(self) -> float:
        """The step in log brightness that a quarter of neighbouring cells exceed."""
        steps = np.sort(np.nan_to_num(abs(np.diff(self.planes[0]))), axis=None)
        return float(steps[3 * len(steps) // 4])

    @cached_property
    def variety(self) -> float:
        """How many colours it clearly shows, in effect: one over the chance that two cells are alike.

        Cells in deep shadow count against it, as unusable ones do, since their colours are noise.
        """
        centred = self.planes.reshape(3, -1) - self.mean[:, None]
        level, x, y = np.round(centred[:, centred[0] > _DEEP_SHADOW] / _ONE_COLOUR)
        counts = np.unique((level * 100 + x) * 100 + y, return_counts=True)[1]
        return float(self.clarity**0.5 * (len(level) / centred.shape[1]) ** 2 * len(level) ** 2 / (counts @ counts))


@np.errstate(all="ignore")
def thumbnail_of(image: Image, sampling: Sampling = OF_FRAMES) -> Thumbnail | None:
    """None when too little is lit, or nothing is coloured. A photo is seen in `to_sensor_like` RGB."""
    cells, has_evidence = cell_means(image, sampling)
    if not has_evidence:
        return None
    planes = _TO_LEVEL_AND_CHROMA @ np.log(cells.reshape(3, -1))
    is_usable = np.isfinite(planes[0])
    planes[:, ~is_usable] = np.nan
    return Thumbnail(planes.reshape(cells.shape), planes[:, is_usable].mean(1), image.encoding is not None)
