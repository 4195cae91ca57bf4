"""The histogram network: weigh the pixels, count them, and score each candidate light."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from greycard.colour.sensors import off_locus
from greycard.estimators.common_space import DAYLIGHT_Y, spread_of
from greycard.estimators.experts import Shape
from greycard.models.histograms.correlation import Correlate, count
from greycard.models.histograms.evidence import FEATURES, Evidence, Gather
from greycard.models.layers import AtEachPlace, constant
from greycard.types import Array

_KINDS = 2
_POWERS = (0, 0.5, 1, 2)
"""Each histogram of a kind starts out weighting pixels by this power of their brightness."""
_TRUST = 0.3
"""Scales the pixel network's output, which would otherwise learn faster than the filters can follow."""
_BUMPS_ALONG = 14
"""Whatever is learned about a candidate's position is a sum of bumps, which keeps it smooth."""
_BUMP_WIDTHS = (0.15, 0.04)
_BUMP_HEIGHT = 1 / 3
_KNOWN_PRIOR_RATE = 4
_LOCUS_WIDTH = 0.04
_FREE_DEVIATIONS = 2.5


def _bumps(places: Array, centres: Array, width: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((places[:, None] - centres) / width) ** 2))


class Guidance(NamedTuple):
    """Added to the first layers: B x width x regions for the pixels of each, and B x width for every candidate."""

    regions: Tensor
    scene: Tensor


class HistogramNetwork(nn.Module):
    """`known` is what is known besides the picture: 1, the doubt about daylight, and a flag for each named camera."""

    def __init__(self, shape: Shape, cameras: int = 0) -> None:
        super().__init__()
        self.shape, grid, channels = shape, shape.grid, _KINDS * len(_POWERS)
        self.gather = Gather(shape.every)
        self.pixel = AtEachPlace(FEATURES, shape.width)
        self.trust = AtEachPlace(shape.width, channels, bias=False)
        self.correlate = Correlate(grid, channels, shape.responses)
        self.first = nn.Linear(shape.responses, shape.width)
        self.context = nn.Linear(2 * shape.responses, shape.width)
        self.second = nn.Linear(shape.width, shape.width)
        self.score = nn.Linear(shape.width, 1, bias=False)

        bumps = _BUMPS_ALONG * grid.across
        self.place = nn.Parameter(torch.zeros(bumps, shape.width))
        self.prior = nn.Parameter(torch.zeros(len(grid.chroma)))
        self.known_context = nn.Parameter(torch.zeros(2 + cameras, shape.width))
        self.known_prior = nn.Parameter(torch.zeros(2 + cameras, bumps))

        centres = np.linspace(grid.xs[0], grid.xs[-1], _BUMPS_ALONG)
        self.powers = constant(np.array(_POWERS)[:, None])
        self.bumps_along = constant(_BUMP_HEIGHT * _bumps(grid.xs, centres, _BUMP_WIDTHS[0]))
        self.bumps_across = constant(_bumps(grid.ys, grid.ys, _BUMP_WIDTHS[1]))
        self.magenta = constant(np.maximum(off_locus(grid.chroma) - DAYLIGHT_Y, 0))

    def extra_repr(self) -> str:
        return repr(self.shape)

    def _at_candidates(self, heights: Tensor) -> Tensor:
        """Candidates x K, from the heights of bumps x K."""
        along = self.bumps_along @ heights.reshape(_BUMPS_ALONG, -1)
        return (self.bumps_across @ along.reshape(len(along), len(self.bumps_across), -1)).flatten(0, 1)

    def _pixel_weights(self, pixels: Tensor, evidence: Evidence) -> Tensor:
        """B x kinds x channels x N: how much each pixel counts in each histogram."""
        trust = _TRUST * torch.unflatten(self.trust(pixels), 1, (_KINDS, len(_POWERS)))
        return (trust.float() + self.powers * evidence.levels[:, :, None]).exp() * evidence.usable[:, None]

    def _log_prior(self, known: Tensor) -> Tensor:
        """B x candidates. No real light is far to the magenta side of the locus, and no label could teach that."""
        learned = self.prior + _KNOWN_PRIOR_RATE * self._at_candidates((known @ self.known_prior).T).T
        if not self.shape.near_locus:
            return learned
        measured, guessed = (float(spread_of(doubt)[1]) for doubt in (0, 1))
        spread = measured + known[:, 1, None] * (guessed - measured)
        squared_deviations = self.magenta * self.magenta / (_LOCUS_WIDTH**2 + spread * spread)
        return learned - (squared_deviations - _FREE_DEVIATIONS**2).relu()

    def scores(
        self, samples: Tensor, known: Tensor, guidance: Guidance | None = None, gather: Gather | None = None
    ) -> Tensor:
        """B x candidates log-probabilities, up to a constant, from B x 3 x 64 x 64 samples in the common space."""
        gather = gather or self.gather
        with torch.autocast(samples.device.type, enabled=False):  # Chroma needs more than bfloat16's digits.
            evidence = gather(samples)
        pixels = self.pixel(evidence.features)
        if guidance:
            pixels = pixels + gather.of_regions(guidance.regions.to(pixels.dtype))
        histograms = count(self._pixel_weights(pixels.relu_(), evidence), evidence.chroma)
        responses = self.correlate(histograms).relu_()
        overall = torch.cat([responses.mean(0), responses.max(0).values], 1)
        context = self.context(overall) + known @ self.known_context + (guidance.scene if guidance else 0)
        hidden = (self.first(responses) + context).add_(self._at_candidates(self.place)[:, None]).relu_()
        hidden = self.second(hidden).relu()
        scores: Tensor = self.score(hidden)[:, :, 0].T.float() + self._log_prior(known)
        return scores
