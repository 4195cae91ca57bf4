"""A frame of luma and chroma, however its samples are laid out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from greycard.types import Array

BT601 = (0.299, 0.114)
"""Each of these is the shares of red and of blue in luma."""
BT709 = (0.2126, 0.0722)
BT2020 = (0.2627, 0.0593)


class Plane(NamedTuple):
    """Contiguous `rows` of words. Each word holds one of this plane's samples, from the bit `shift` upwards.

    Interleaved samples share a word, so that every layout is read and written by one loop that vectorises.
    """

    rows: Array
    shift: int = 0


class Coding(NamedTuple):
    """The shares of red and blue in luma, and the stored levels."""

    red_share: np.float32
    blue_share: np.float32
    black: np.float32
    luma_span: np.float32
    no_chroma: np.float32
    chroma_span: np.float32
    top: np.float32

    @classmethod
    def of(cls, shares: tuple[float, float], bits: int, *, full_range: bool) -> "Coding":
        top, step = 2**bits - 1, 2 ** (bits - 8)
        levels = (0, top, 128 * step, top) if full_range else (16 * step, 219 * step, 128 * step, 224 * step)
        return cls(*map(np.float32, (*shares, *levels, top)))


@dataclass(frozen=True, eq=False)
class YCbCr:
    """Luma, Cb and Cr. `subsampling` is how many pixels share a sample of chroma, down and across."""

    planes: tuple[Plane, Plane, Plane]
    width: int
    subsampling: tuple[int, int]
    coding: Coding

    @property
    def height(self) -> int:
        return len(self.planes[0].rows)
