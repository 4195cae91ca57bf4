"""Finding the plain ground that fills much of a picture: paper, a slide's glass, a backdrop or the night sky."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from greycard.colour.angles import to_chroma
from greycard.core.image import Image
from greycard.errors import UnmeasurableError
from greycard.estimators.common_space import light_at
from greycard.estimators.sampling import Sampling, cell_means
from greycard.types import Array

_SAMPLING = Sampling(spread=4)
_PLAIN = 0.06
"""A cell is plain when most of its neighbours are this near it in log brightness."""
_SAME_COLOUR = 0.05
"""In log chroma: about two degrees."""
_LEAST_GROUND = 0.2
"""Of the cells that are neither black nor masked."""
_DARKEST = 0.02
"""Of the brightest cell. Below this lie a telescope's surround and a scanner's lid."""
_TRIED = 200


def _plain_cells(level: Array) -> Array:
    around = sliding_window_view(np.pad(level, 1, "edge"), (3, 3)).reshape(*level.shape, 9)
    is_plain: Array = (abs(around - level[..., None]) < _PLAIN).sum(2) > 5
    return is_plain


@np.errstate(all="ignore")
def light_on_background(image: Image) -> Array:
    """The commonest colour among the plain parts, in the picture's own RGB."""
    lit = cell_means(image, Sampling(spread=_SAMPLING.spread, keeps_clipped=True)).planes.sum(0)
    planes = cell_means(image, _SAMPLING).planes
    is_lit = lit > _DARKEST * lit.max()
    chroma = to_chroma(planes[:, is_lit & _plain_cells(np.log(planes.sum(0)))].T)
    centres = chroma[:: len(chroma) // _TRIED + 1]
    is_near = np.linalg.norm(centres[:, None] - chroma, axis=2) < _SAME_COLOUR
    if is_near.sum(1).max(initial=0) <= _LEAST_GROUND * is_lit.sum():
        raise UnmeasurableError(
            "no plain ground of one colour fills a fifth of it, or that ground is clipped; "
            "point to something grey with --patch (patch=)"
        )
    return light_at(np.median(chroma[is_near[is_near.sum(1).argmax()]], 0), image.encoding)
