"""Seeing a sensor's values as a small picture, without demosaicing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from greycard.core.arrays import evenly_spaced, shrunk_shape
from greycard.core.image import OnDemand
from greycard.core.levels import CLIPPED
from greycard.core.shading import Shading, interpolated
from greycard.errors import InputError
from greycard.types import Array

PREVIEW = 512
"""The longest side of the picture that a sensor's light is estimated from."""
STILL_VIEWS = 4
"""A raw takes so long to decode that this many looks at it cost nothing beside that."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A sensor's `values`, as repeats of its filter pattern. Each repeat is a cell, and becomes one pixel.

    `channels` gives 0, 1 or 2 for each site of a cell, and `black` and `white` have its shape. Values that have three
    planes already are cells of 1 x 1 x 3 sites. A channel is `gains` times its sites' mean, or 1 if any of them reaches
    `clipped`.
    """

    values: Array
    channels: Array
    black: Array
    white: Array
    gains: tuple[float, ...] = (1.0, 1.0, 1.0)
    clipped: float = CLIPPED

    def _at(self, rows: Array, columns: Array) -> Array:
        period = len(self.channels)
        lines = [self.values[rows * period + down] for down in range(period)]
        sites: list[list[Array]] = [[], [], []]
        for place, channel in np.ndenumerate(self.channels):
            stored = lines[place[0]].take(columns * period + place[1], 1)[(..., *place[2:])]
            black, white = np.float32(self.black[place]), np.float32(self.white[place])
            sites[channel].append((stored.astype(np.float32) - black) * (1 / (white - black)))
        planes = np.empty((3, len(rows), len(columns)), np.float32)
        for plane, (first, *others), gain in zip(planes, sites, self.gains, strict=True):
            np.multiply(sum(others, first), gain / (1 + len(others)), out=plane)
            for site in (first, *others):
                plane[site >= self.clipped] = 1
        return np.moveaxis(planes, 0, -1)

    def even(self, shading: Shading) -> None:
        """Divide the shading out of the values, in place. As with a DNG's gain map, a gain unclips nothing."""
        period, (down, across) = len(self.channels), map(shading.knots_along, self.values.shape[:2])
        for place, channel in np.ndenumerate(self.channels):
            rows, columns = (slice(first, None, period) for first in place[:2])
            sites, black, white = (
                self.values[rows, columns, *place[2:]],
                float(self.black[place]),
                float(self.white[place]),
            )
            evened = interpolated(shading.gains[channel], down[rows], across[columns]) * (sites - np.float32(black))
            evened += black + 0.5 * (sites.dtype.kind != "f")
            is_unclipped = sites < black + self.clipped * (white - black)
            np.copyto(sites, evened.clip(min(black, 0), white * max(self.clipped, 1)), "unsafe", is_unclipped)

    def picture(self, longest: int, black: float = 0.0, white: float = 1.0) -> OnDemand:
        """Evenly spaced cells, at most `longest` a side, as r, g and b from `black` to `white`."""
        down, across = (side // len(self.channels) for side in self.values.shape[:2])
        if not (down and across):
            raise InputError("the raw picture is smaller than its colour filter pattern")
        height, width = shrunk_shape((down, across), longest)
        cell_rows, cell_columns = evenly_spaced(down, height), evenly_spaced(across, width)

        def at(rows: Array, columns: Array) -> Array:
            pixels = self._at(cell_rows[rows], cell_columns[columns])
            pixels *= white - black
            pixels += black
            return pixels

        return OnDemand((height, width, 3), np.dtype(np.float32), at)


class Bayer(NamedTuple):
    """A Bayer sensor's stored values. `black` is for each site of an RGGB cell, and `span` runs from there to white."""

    values: Array
    first_red: tuple[int, int]
    black: Array
    span: float
