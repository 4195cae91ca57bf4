"""The network of `dense-rendered`: from a photo's sample to the chance that it is right, and its cast if it is not.

A pretrained MobileNet says what each part shows. It stays frozen, or it would learn the photos by heart. Attention
picks parts, and single pixels, whose colour tells of the light, and a mixture of Gaussians says how far the light is
from those colours. B is the batch.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.grid import Grid
from greycard.estimators.sampling import SIDE
from greycard.models.backbone import mobilenet
from greycard.models.backbone.guide import Guide
from greycard.models.backbone.network import CHROMA_GAIN, COMPONENTS, ENLARGED, Mixture, Recogniser
from greycard.models.layers import constant
from greycard.models.saving import graph_of

_CELLS = ENLARGED // mobilenet.FINE_STRIDE
"""Along a side."""
_CELL_WIDTH = 48
_PIXEL_WIDTH = 32
_HEAD_WIDTH = 192
_CELL_FEATURES = 5
_PIXEL_FEATURES = 13
_DARKEST = 2e-3
"""Added to a colour before its logarithm or its root, so that black has no chroma."""
_GAMMA = 2.2
_PEAK_GAIN = 12.0
"""Brings the gaps between the channels' highest values to a spread of about one."""
_GREY_SHARPNESS = (60.0, 6.0)
"""Of a narrow and a wide bell around grey. Many exact greys are the surest sign that a photo is right."""
_BINS_ALONG = 0.27 * np.sinh(np.linspace(-2.2, 2.2, 13))
"""The histograms' centres in chroma, which crowd around grey."""
_BINS_ACROSS = 0.1 * np.sinh(np.linspace(-1.8, 1.8, 7))
_BIN_WIDTH = 0.8
"""As a share of the distance between centres."""
_BRIGHTNESS_POWERS = (0, 0.7, 1.5)
"""Each histogram starts out weighting pixels by this power of their brightness."""
_FIRST_PULL = 0.3
"""Before training, a component lies this share of the way from white to each of the two colours that it looks at."""


def _in_rows(planes: Tensor) -> Tensor:
    """B x places x channels, of B x channels x H x W."""
    return planes.flatten(2).mT


class SoftHistograms(nn.Module):
    """Coarse histograms of the pixels' chroma, each with a weighting that is learned."""

    size = len(_BRIGHTNESS_POWERS) * len(_BINS_ALONG) * len(_BINS_ACROSS)

    def __init__(self) -> None:
        super().__init__()
        self.weighting = nn.Linear(_PIXEL_WIDTH, len(_BRIGHTNESS_POWERS))
        self.powers = constant(np.array(_BRIGHTNESS_POWERS))
        self.along, self.across = constant(_BINS_ALONG), constant(_BINS_ACROSS)
        self.per_width_along, self.per_width_across = (
            constant(1 / (_BIN_WIDTH * np.gradient(centres))) for centres in (_BINS_ALONG, _BINS_ACROSS)
        )

    def forward(self, pixels: Tensor, chroma: Tensor, green: Tensor) -> Tensor:
        """B x size, from the features, chroma and levels of B x N pixels."""
        along = (-((chroma[..., :1] - self.along) * self.per_width_along).square()).exp()
        across = (-((chroma[..., 1:] - self.across) * self.per_width_across).square()).exp()
        weights = (self.weighting(pixels) + self.powers * (green + 0.01).log()).mT.softmax(2)
        counts: Tensor = (weights[:, :, None] * across.mT[:, None]).flatten(1, 2) @ along
        return 5 * (counts.flatten(1) + 1e-4).sqrt()


class PhotoNetwork(nn.Module):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.backbone, self.guide = Recogniser(is_frozen=True), Guide(_CELL_WIDTH)
        self.from_colour = nn.Linear(_CELL_FEATURES, _CELL_WIDTH)
        self.cell = nn.Linear(_CELL_WIDTH, _CELL_WIDTH)
        self.cell_attention = nn.Linear(_CELL_WIDTH, COMPONENTS)
        self.from_pixel = nn.Linear(_PIXEL_FEATURES, _PIXEL_WIDTH)
        self.from_cell = nn.Linear(_CELL_WIDTH, _PIXEL_WIDTH)
        self.pixel = nn.Linear(_PIXEL_WIDTH, _PIXEL_WIDTH)
        self.pixel_attention = nn.Linear(_PIXEL_WIDTH, COMPONENTS)
        self.histograms = SoftHistograms()
        self.scene = nn.Linear(_CELL_WIDTH, _HEAD_WIDTH)
        self.counts = nn.Linear(SoftHistograms.size, _HEAD_WIDTH)
        self.parts = nn.Linear(COMPONENTS * (_CELL_WIDTH + _PIXEL_WIDTH + 4) + 2 * _PIXEL_WIDTH + 7, _HEAD_WIDTH)
        self.hidden = nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH)
        self.answer = nn.Linear(_HEAD_WIDTH, 1 + COMPONENTS * 8)
        self.answer.weight.data *= 0.1
        self.mixture = Mixture(grid)
        self.axes, self.gain, self.is_white = constant(CHROMA_AXES), constant(CHROMA_GAIN), constant(grid.is_neutral)
        self.grey_sharpness = constant(np.array(_GREY_SHARPNESS))

    def _chroma(self, colours: Tensor) -> Tensor:
        return (colours + _DARKEST).log() @ self.axes.T

    def _cells(self, samples: Tensor, signal: Tensor, average: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """What each of 16 x 16 cells shows, and their colours."""
        colours, levels = (_in_rows(functional.avg_pool2d(one, SIDE // _CELLS)) for one in (samples, signal))
        seen = torch.cat([(self._chroma(colours) - average) * self.gain, 4 * levels - 2], 2)
        return self.cell((self.from_colour(seen) + regions.mT).relu()).relu(), colours

    def _pixels(self, samples: Tensor, signal: Tensor, average: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same for 32 x 32 pixels, from their colours, their contrasts and their cells; and their chroma."""
        planes = functional.avg_pool2d(samples, 2)
        logs = (planes + _DARKEST).log()
        contrasts = _in_rows(logs - functional.avg_pool2d(logs, 3, 1, 1, count_include_pad=False))
        chroma, in_green = _in_rows(logs) @ self.axes.T, 4 * contrasts[..., 1:2]
        seen = [
            5 * _in_rows(functional.avg_pool2d(signal, 2)) - 2.5,
            chroma * self.gain,
            (chroma - average) * self.gain,
            2 * (-(chroma * self.gain).square().sum(2, keepdim=True) * self.grey_sharpness).exp(),
            3 * contrasts @ self.axes.T * self.gain,
            in_green,
            in_green.abs(),
        ]
        of_cells = torch.unflatten(self.from_cell(cells).mT, 2, (_CELLS, _CELLS))
        guidance = _in_rows(functional.interpolate(of_cells, SIDE // 2, mode="bilinear"))
        return self.pixel((self.from_pixel(torch.cat(seen, 2)) + guidance).relu()).relu(), _in_rows(planes), chroma

    def scores(self, samples: Tensor, known: Tensor) -> Tensor:
        """B x candidates log-probabilities, for B x 3 x 64 x 64 samples. White's includes "right as it is"."""
        srgb = (self.backbone.to_srgb @ samples.flatten(2)).relu().view_as(samples)
        white = srgb.amax((1, 2, 3), keepdim=True) + 1e-9
        samples, signal = samples / white, (srgb / white + _DARKEST) ** (1 / _GAMMA)
        average = self._chroma((samples * samples).mean((2, 3)).sqrt())[:, None]
        regions, scene = self.guide(self.backbone.features(samples))
        cells, cell_colours = self._cells(samples, signal, average, regions)
        pixels, pixel_colours, chroma = self._pixels(samples, signal, average, cells)

        peaks = _PEAK_GAIN * (signal.amax((2, 3)) - 1)
        parts, looked_at = [average[:, 0] * self.gain, peaks, known, pixels.mean(1), pixels.amax(1) / 4], []
        for layer, rows, colours in (
            (self.cell_attention, cells, cell_colours),
            (self.pixel_attention, pixels, pixel_colours),
        ):
            attention = layer(rows).mT.softmax(2)  # B x COMPONENTS x places
            looked_at.append(self._chroma(attention @ colours))
            parts += [(attention @ rows).flatten(1), (looked_at[-1] * self.gain).flatten(1)]
        counts = self.histograms(pixels, chroma, pixel_colours[..., 1:2])
        summary = self.parts(torch.cat(parts, 1)) + self.scene(scene) + self.counts(counts)
        answer = self.answer(self.hidden(summary.relu()).relu())
        pulls, numbers = answer[:, 1:].unflatten(1, (COMPONENTS, -1)).split([2, 6], 2)
        centres = looked_at[0] * (_FIRST_PULL + pulls[..., :1]) + looked_at[1] * (_FIRST_PULL + pulls[..., 1:])
        if_cast, log_odds_right = self.mixture(centres, *numbers.split([1, 1, 2, 2], 2)), answer[:, :1]
        if_cast = if_cast - if_cast.logsumexp(1, keepdim=True)
        scores: Tensor = if_cast + self.is_white * functional.softplus(log_odds_right - if_cast)
        return scores

    def forward(self, samples: Tensor, known: Tensor) -> Tensor:
        """B x 1 x candidates probabilities, as `ExpertNetworks` gives each expert's."""
        return self.scores(samples, known)[:, None].softmax(2)

    def graph(self) -> bytes:
        inputs = {"samples": torch.ones(2, 3, SIDE, SIDE), "known": torch.ones(2, 2)}
        return graph_of(self, inputs, ["probabilities"], dict.fromkeys(inputs, (0,)))
