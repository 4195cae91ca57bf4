"""The candidate lights of `dense`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from greycard.colour.angles import from_chroma, unit
from greycard.types import Array

STEP = (1 / 16, 1 / 20)
"""The chroma between neighbouring candidates, along and across the locus."""


@dataclass(frozen=True)
class Grid:
    """`bluest` is the first candidate's chroma along the locus. Across it, the candidates are centred on daylight."""

    bluest: float
    along: int = 41
    across: int = 15

    @cached_property
    def xs(self) -> Array:
        return np.asarray(self.bluest + STEP[0] * np.arange(self.along))

    @cached_property
    def ys(self) -> Array:
        return np.asarray(STEP[1] * (np.arange(self.across) - self.across // 2))

    @cached_property
    def chroma(self) -> Array:
        """Candidates x 2, with the position across the locus running fastest."""
        return np.stack(np.meshgrid(self.xs, self.ys, indexing="ij"), -1).reshape(-1, 2)

    @cached_property
    def squared_chroma(self) -> Array:
        return np.asarray((self.chroma**2).sum(1))

    @cached_property
    def neutral(self) -> int:
        """The candidate that is white."""
        return int(self.squared_chroma.argmin())

    @cached_property
    def is_neutral(self) -> Array:
        """1 for that candidate, and 0 for the others."""
        return np.asarray(np.arange(len(self.chroma)) == self.neutral, np.float64)

    @cached_property
    def lights(self) -> Array:
        """Candidates x 3, at unit length."""
        return unit(from_chroma(self.chroma))
