"""Finding the plain ground that fills much of a picture: paper, a slide's glass, a backdrop or the night sky."""

from dataclasses import replace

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
_EDGE = 0.1
"""In the log of any channel: a step between cells that is no shading."""
_LEAST_OF_FRAME = 1 / 3
"""A rival ground that is small must hold this share of the picture's outermost cells."""
_AS_BRIGHT = 0.7
"""A rival with this share of the ground's brightness is as likely to be the ground."""
_FAR_DARKER = 0.4
"""One with this share of it is far darker."""
_MOST_TINT_OF_PAPER = 0.15
"""In log chroma, across the locus."""
_ADVICE = "point to something grey with --patch (patch=)"


def _around(cells: Array) -> Array:
    """... x H x W x 9: each cell and its neighbours."""
    padded = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(1, 1)] * 2, "edge")
    return sliding_window_view(padded, (3, 3), (-2, -1)).reshape(*cells.shape, 9)


def _is_plain(planes: Array) -> Array:
    level = np.log(planes.sum(0))
    is_plain: Array = (abs(_around(level) - level[..., None]) < _PLAIN).sum(2) > 5
    return is_plain


def _commonest(chroma: Array, among: Array) -> Array:
    """Those cells that have the commonest colour."""
    centres = chroma[among][:: among.sum() // _TRIED + 1]
    is_near = among & (np.linalg.norm(centres[:, None, None] - chroma, axis=3) < _SAME_COLOUR)
    return is_near[is_near.sum((1, 2)).argmax()] if len(centres) else among


def _joined(region: Array, planes: Array) -> Array:
    """The region, with all that it shades into without an edge."""
    is_smooth = (abs(_around(np.log(planes)) - np.log(planes)[..., None]) < _EDGE).all(0)
    while (grown := region | (_around(region) & is_smooth).any(2)).sum() > region.sum():
        region = grown
    return region


def _has_rival(ground: Array, planes: Array, is_lit: Array) -> bool:
    """Whether it could be a plain object on another ground. A desk is darker than its page."""
    chroma = to_chroma(planes.transpose(1, 2, 0))
    own = np.median(chroma[ground], 0)
    differs = np.linalg.norm(chroma - own, axis=2) > 2 * _SAME_COLOUR
    rival = _commonest(chroma, is_lit & _is_plain(planes) & differs & ~_joined(ground, planes))
    frame = np.concatenate([rival[0], rival[-1], rival[:, 0], rival[:, -1]])
    if rival.sum() < _LEAST_GROUND * is_lit.sum() and frame.mean() < _LEAST_OF_FRAME:
        return False
    brightness = np.median(planes[1][rival]) / np.median(planes[1][ground])
    is_greyer = np.hypot(*np.median(chroma[rival], 0)) < np.hypot(*own)
    is_page = brightness < _FAR_DARKER and abs(own[1]) < _MOST_TINT_OF_PAPER
    return bool(brightness > _AS_BRIGHT or (is_greyer and not is_page))


@np.errstate(all="ignore")
def light_on_background(image: Image) -> Array:
    """The commonest colour among the plain parts, in the picture's own RGB."""
    planes, with_clipped = (
        cell_means(image, replace(_SAMPLING, keeps_clipped=keeps)).planes for keeps in (False, True)
    )
    is_lit = with_clipped.sum(0) > _DARKEST * with_clipped.sum(0).max()
    chroma = to_chroma(planes.transpose(1, 2, 0))
    ground = _commonest(chroma, is_lit & _is_plain(planes))
    if ground.sum() <= _LEAST_GROUND * is_lit.sum():
        raise UnmeasurableError(f"no plain ground of one colour fills a fifth of it, or that is clipped; {_ADVICE}")
    if _has_rival(ground, with_clipped, is_lit):
        raise UnmeasurableError(f"it has two plain colours, and either could be the ground; {_ADVICE}")
    return light_at(np.median(chroma[ground], 0), image.encoding)
