"""Chroma histograms, and a filter's response to them under every candidate light.

Dividing by a light only shifts a chroma histogram, so those responses are one correlation. It is done with waves, as
matrix products that keep only the low frequencies and only the wanted candidates.
"""

from itertools import product

import numpy as np
import torch
from einops import rearrange
from torch import Tensor, nn

from greycard.estimators.grid import STEP, Grid
from greycard.models.layers import constant
from greycard.types import Array

BINS = (64, 40)
"""Along and across the locus. The histograms wrap around, so that no colour falls outside."""
_WAVES = (24, 31)
_RINGS = ((0, 1), (0.09, 6), (0.19, 9), (0.33, 12), (0.53, 12), (0.82, 12), (1.25, 12))
"""Every filter is a sum of blobs, on rings of this radius and count around the candidate's own colour."""
_BLOBS = sum(count for _, count in _RINGS)
_NARROWEST_BLOB = 0.045
_BLOB_GROWTH = 0.28
_BLOB_HEIGHT = 1 / 8
_SQUASH = 0.65
"""The rings are narrower across the locus than along it."""
_EMPTY_BIN = 1e-5
_EMPTY_HISTOGRAM = 1e-12
"""Any smaller, and the gradient for a sample with no usable pixel overflows."""


def _sides(chroma: Tensor, axis: int) -> list[tuple[Tensor, Tensor]]:
    """The bins below and above each chroma along one axis, each with its share."""
    place = chroma[:, :, axis, None] / STEP[axis]
    below = place.floor()
    sides = (below, 1 - (place - below)), (below + 1, place - below)
    return [(at - BINS[axis] * ((at + 0.5) / BINS[axis]).floor(), share) for at, share in sides]


def count(weights: Tensor, chroma: Tensor) -> Tensor:
    """B x (kinds channels) x X x Y, bilinearly, from B x kinds x channels x N weights at B x kinds x 2 x N chroma."""
    sums = weights.new_zeros(*weights.shape[:-1], BINS[0] * BINS[1])
    for (x, x_share), (y, y_share) in product(_sides(chroma, 0), _sides(chroma, 1)):
        bins = (x * BINS[1] + y).long().expand_as(weights)
        sums.scatter_add_(-1, bins, weights * (x_share * y_share))
    return torch.unflatten(sums.flatten(1, 2), 2, BINS)


def _waves(frequencies: Array, places: Array) -> Array:
    """exp(-2 pi i f p) as a real matrix. Rows alternate real and imaginary; columns are all real, then imaginary."""
    waves = np.exp(-2j * np.pi * np.outer(frequencies, places))
    rows = np.stack([np.hstack([waves.real, -waves.imag]), np.hstack([waves.imag, waves.real])], 1)
    return rows.reshape(-1, 2 * len(places))


def _blob_spectra(fx: Array, fy: Array) -> Array:
    """(fx fy) x 2 x blobs: the real and imaginary parts."""
    fx, fy, blobs = fx[:, None], _SQUASH * fy, []
    for radius, number in _RINGS:
        width = max(_NARROWEST_BLOB, _BLOB_GROWTH * radius)
        gaussian = _BLOB_HEIGHT * width * np.exp(-2 * (np.pi * width) ** 2 * (fx**2 + fy**2))
        for turn in 2 * np.pi * np.arange(number) / number:
            blobs.append(gaussian * np.exp(2j * np.pi * radius * (fx * np.cos(turn) + fy * np.sin(turn))))
    spectra = np.reshape(blobs, (_BLOBS, -1)).T
    return np.stack([spectra.real, spectra.imag], 1)


class Correlate(nn.Module):
    def __init__(self, grid: Grid, channels: int, responses: int) -> None:
        super().__init__()
        self.channels = channels
        self.filters = nn.Linear(_BLOBS * channels, responses)
        fx = np.arange(_WAVES[0]) / (BINS[0] * STEP[0])
        fy = (np.arange(_WAVES[1]) - _WAVES[1] // 2) / (BINS[1] * STEP[1])
        mirrored = np.where(fx > 0, 2, 1).repeat(2)  # Each positive fx stands for its negative too.
        self.blobs = constant(_blob_spectra(fx, fy))
        self.to_fx = constant(_waves(fx, STEP[0] * np.arange(BINS[0]))[:, : BINS[0]])
        self.to_fy = constant(_waves(fy, STEP[1] * np.arange(BINS[1])))
        self.from_fy = constant(_waves(fy, grid.ys).T)
        self.from_fx = constant(_waves(fx, grid.xs)[:, : grid.along].T * mirrored)

    def _transform(self, histograms: Tensor) -> Tensor:
        """Frequencies x 2 x B x channels: the real and imaginary parts."""
        half_way = self.to_fx @ rearrange(histograms, "b c x y -> x (y b c)")
        spectrum = self.to_fy @ rearrange(half_way, "(fx part) (y bc) -> fx (part y) bc", part=2, y=BINS[1])
        return rearrange(spectrum, "fx (fy part) (b c) -> (fx fy) part b c", part=2, c=self.channels)

    def _multiply(self, spectrum: Tensor) -> Tensor:
        """Frequencies x (2 B) x responses: the complex product with each filter, summed over the channels."""
        heights = rearrange(self.filters.weight, "r (blob c) -> blob (c r)", c=self.channels)
        filters = rearrange(self.blobs @ heights, "f part (c r) -> f (part c) r", c=self.channels)
        real, imaginary = spectrum.unbind(1)
        return torch.cat([torch.cat([real, -imaginary], 2), torch.cat([imaginary, real], 2)], 1) @ filters

    def _transform_back(self, spectrum: Tensor) -> Tensor:
        rows = rearrange(spectrum, "(fx fy) (part b) r -> fx (fy part) (b r)", part=2, fx=_WAVES[0])
        responses = self.from_fx @ rearrange(self.from_fy @ rows, "fx (part y) br -> (fx part) (y br)", part=2)
        return responses.reshape(-1, spectrum.shape[1] // 2, self.filters.out_features)

    def forward(self, histograms: Tensor) -> Tensor:
        """Candidates x B x responses, from B x channels x X x Y."""
        shares = histograms * (histograms.sum((2, 3), keepdim=True) + _EMPTY_HISTOGRAM).reciprocal()
        roots = (shares + _EMPTY_BIN).sqrt() - _EMPTY_BIN**0.5
        responses = self._transform_back(self._multiply(self._transform(roots)))
        return responses + self.filters.bias.to(responses.dtype)
