"""Demosaicing a Bayer sensor, a strip at a time, in under half of LibRaw's time.

Green is interpolated along edges (Hamilton and Adams), and red and blue as their smooth differences from it. The work
is on the four planes of sites in each 2 x 2 cell: red, the green beside it, the green below it, and blue.
"""

from collections.abc import Callable

import numpy as np

from greycard.core.arrays import STRIP_PIXELS
from greycard.core.mosaic import Bayer
from greycard.types import Array

_SITES = ((0, 0), (0, 1), (1, 0), (1, 1))
_MARGIN = 4
"""The pixels round a strip that it needs: one cell for green, and one more for red and blue."""
_FLAT = np.float32(1e-12)


def _at(plane: Array, down: int = 0, right: int = 0) -> Array:
    """For each cell but the outermost, its neighbour in this direction."""
    return plane[1 + down : len(plane) - 1 + down, 1 + right : plane.shape[1] - 1 + right]


def _along(
    colour: Array, colours_beside: tuple[Array, Array], greens_beside: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Green as interpolated along one line, and the square of how rough that line is."""
    bend = 2 * colour - colours_beside[0] - colours_beside[1]
    roughness = np.abs(greens_beside[0] - greens_beside[1]) + np.abs(bend)
    return 0.5 * (greens_beside[0] + greens_beside[1]) + 0.25 * bend, roughness * roughness


def _green_at(colour: Array, green_in_row: Array, green_in_column: Array, side: int) -> Array:
    """At the sites of one colour. `side` is where the other green neighbours' cell lies: -1 for red, 1 for blue."""
    here = _at(colour)
    across, rough_across = _along(
        here, (_at(colour, 0, -1), _at(colour, 0, 1)), (_at(green_in_row), _at(green_in_row, 0, side))
    )
    down, rough_down = _along(
        here, (_at(colour, -1), _at(colour, 1)), (_at(green_in_column), _at(green_in_column, side))
    )
    share_down = (rough_across + _FLAT) / (rough_across + rough_down + 2 * _FLAT)
    return np.asarray(across + share_down * (down - across))


def _spread(difference: Array, side: int) -> list[Array]:
    """A colour's difference from green at its own site, the one in its row, the one in its column, and the last."""
    here, beside = _at(difference), _at(difference, 0, side)
    in_row = 0.5 * (here + beside)
    in_next_row = 0.5 * (_at(difference, side) + _at(difference, side, side))
    return [here, in_row, 0.5 * (here + _at(difference, side)), 0.5 * (in_row + in_next_row)]


def _interpolated(red: Array, green_beside: Array, green_below: Array, blue: Array) -> Array:
    """3 channels x 4 sites x cells, less two cells on each side."""
    green_at_red = _green_at(red, green_beside, green_below, -1)
    green_at_blue = _green_at(blue, green_below, green_beside, 1)
    greens = [_at(plane) for plane in (green_at_red, _at(green_beside), _at(green_below), green_at_blue)]
    redness = _spread(_at(red) - green_at_red, 1)
    blueness = _spread(_at(blue) - green_at_blue, -1)[::-1]
    rgb = np.empty((3, len(_SITES), *greens[0].shape), np.float32)
    for site, green in enumerate(greens):
        np.add(green, redness[site], out=rgb[0, site])
        rgb[1, site] = green
        np.add(green, blueness[site], out=rgb[2, site])
    return rgb


def developed(mosaic: Bayer, gains: Array, finish: Callable[[Array], Array], dtype: type[np.generic]) -> Array:
    """H x W x 3, as the sensor lies. Sites are multiplied by `gains` and clipped at 1, so that highlights stay white.

    `finish` turns 3 x N linear sensor values into as many of `dtype`.
    """
    (height, width), (top, left) = mosaic.values.shape, mosaic.first_red
    whole_cells = (top, (top + height) % 2), (left, (left + width) % 2)
    values = np.pad(mosaic.values, np.add(whole_cells, _MARGIN), "reflect")
    scales = (gains[[0, 1, 1, 2]] / mosaic.span).astype(np.float32)
    out = np.empty((len(values) - 2 * _MARGIN, values.shape[1] - 2 * _MARGIN, 3), dtype)
    step = 2 * max(STRIP_PIXELS // (2 * width), 2 * _MARGIN)
    for first in range(0, len(out), step):
        strip = values[first : first + step + 2 * _MARGIN]
        planes = [
            np.minimum((strip[y::2, x::2].astype(np.float32) - black) * scale, 1)
            for (y, x), black, scale in zip(_SITES, mosaic.black, scales, strict=True)
        ]
        rgb = _interpolated(*planes)
        for channel, sites in enumerate(finish(rgb.reshape(3, -1)).reshape(rgb.shape)):
            for (y, x), site in zip(_SITES, sites, strict=True):
                out[first + y : first + step : 2, x::2, channel] = site
    return out[top : top + height, left : left + width]
