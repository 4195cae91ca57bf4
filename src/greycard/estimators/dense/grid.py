"""The candidate lights, and the fixed matrices that slide a filter over a histogram to each of them.

Dividing by a light shifts a chroma histogram, so a filter's response under every candidate is one correlation. It is
done in the frequency domain, as matrix products that keep only the low frequencies and only the wanted candidates.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from greycard.colour.angles import from_chroma, unit
from greycard.estimators.dense.evidence import BINS, STEP
from greycard.types import Array

ALONG, ACROSS = 41, 15
CANDIDATES = ALONG * ACROSS
WAVES = (24, 31)
SHAPES = 64
"""Every filter is a sum of this many blobs, small near the candidate's own colour and larger further out."""
PLACES = 14 * ACROSS
"""Whatever is learned about a candidate's position is a sum of this many bumps."""


class Grid(NamedTuple):
    chroma: Array
    lights: Array
    bumps: Array
    blobs: Array
    forward: tuple[Array, Array]
    inverse: tuple[Array, Array]


def _as_real(matrix: Array) -> Array:
    """A complex matrix as a real one: its rows alternate real and imaginary, and its columns come in two halves."""
    return np.stack([np.hstack([matrix.real, -matrix.imag]), np.hstack([matrix.imag, matrix.real])], 1)


def _blobs(fx: Array, fy: Array) -> Array:
    """The spectra of Gaussians on rings around the origin, which lie closer together across the locus than along it."""
    rings = [(0, 1), (0.09, 6), (0.19, 9), (0.33, 12), (0.53, 12), (0.82, 12), (1.25, 12)]
    blobs = []
    for radius, count in rings:
        width = max(0.045, 0.28 * radius)
        for turn in 2 * np.pi * np.arange(count) / count:
            phase = 2j * np.pi * radius * (fx * np.cos(turn) + 0.65 * fy * np.sin(turn))
            blobs.append(width * np.exp(phase - 2 * (np.pi * width) ** 2 * (fx**2 + (0.65 * fy) ** 2)))
    return np.reshape(blobs, (SHAPES, -1)).T


@lru_cache
def grid(bluest: float) -> Grid:
    """`bluest` is the first candidate's chroma along the locus."""
    xs, ys = bluest + STEP[0] * np.arange(ALONG), STEP[1] * (np.arange(ACROSS) - ACROSS // 2)
    chroma = np.stack(np.meshgrid(xs, ys, indexing="ij"), -1).reshape(-1, 2)
    fx = np.arange(WAVES[0]) / (BINS[0] * STEP[0])
    fy = (np.arange(WAVES[1]) - WAVES[1] // 2) / (BINS[1] * STEP[1])
    to_x = _as_real(np.exp(-2j * np.pi * np.outer(fx, STEP[0] * np.arange(BINS[0]))))[:, :, : BINS[0]]
    to_y = _as_real(np.exp(-2j * np.pi * np.outer(fy, STEP[1] * np.arange(BINS[1]))))
    # The inverse of each step is its transpose at the candidates' places. Negative fx mirror the positive ones.
    from_y = _as_real(np.exp(-2j * np.pi * np.outer(fy, ys))).reshape(-1, 2 * ACROSS).T
    from_x = _as_real(np.exp(-2j * np.pi * np.outer(fx, xs)) * np.where(fx > 0, 2, 1)[:, None])[:, :, :ALONG]
    blobs = _blobs(fx[:, None], fy) / 8
    along = np.exp(-0.5 * ((xs[:, None] - np.linspace(xs[0], xs[-1], PLACES // ACROSS)) / 0.15) ** 2)
    across = np.exp(-0.5 * ((ys[:, None] - ys) / 0.04) ** 2)
    return Grid(
        chroma,
        unit(from_chroma(chroma)),
        np.kron(along, across) / 3,
        np.stack([blobs.real, blobs.imag], 1),
        (to_x.reshape(-1, BINS[0]), to_y.reshape(-1, 2 * BINS[1])),
        (from_y, from_x.reshape(-1, ALONG).T),
    )
