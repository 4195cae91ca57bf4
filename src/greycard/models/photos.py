"""The network of `dense-rendered`: from a photo's sample to the chance that it is right, and its cast if it is not.

A pretrained MobileNet says what each part shows. It stays frozen, or it would learn the photos by heart. Attention
picks parts, and single pixels, whose colour tells of the light, and a mixture of Gaussians says how far the light is
from those colours. B is the batch. The N cells or pixels are always the last axis, which is quickest.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.grid import Grid
from greycard.estimators.sampling import SIDE
from greycard.models.backbone import mobilenet
from greycard.models.backbone.guide import Guide
from greycard.models.backbone.network import CHROMA_GAIN, COMPONENTS, ENLARGED, Mixture, Recogniser
from greycard.models.layers import AtEachPlace, constant
from greycard.models.saving import graph_of

_CELLS = ENLARGED // mobilenet.FINE_STRIDE
_PIXELS = SIDE // 2
"""Both are along a side."""
_CELL_WIDTH = 48
_PIXEL_WIDTH = 32
_HEAD_WIDTH = 192
_CELL_FEATURES = 5
_PIXEL_FEATURES = 13
_DARKEST = 2e-3
"""Added to a colour before its logarithm or its root, so that black has no chroma."""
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
_BALANCED_FOR_BACKBONE = 0.8
"""The share of the sample's overall colour that is removed for the backbone, which recognises less under a cast."""
_FIRST_PULL = 0.3
"""Before training, a component lies this share of the way from white to each of the two colours that it looks at."""


def _column(values: ArrayLike) -> Tensor:
    return constant(np.array(values)[:, None])


class SoftHistograms(nn.Module):
    """Coarse histograms of the pixels' chroma, each with a weighting that is learned."""

    size = len(_BRIGHTNESS_POWERS) * len(_BINS_ALONG) * len(_BINS_ACROSS)

    def __init__(self) -> None:
        super().__init__()
        self.weighting = AtEachPlace(_PIXEL_WIDTH, len(_BRIGHTNESS_POWERS))
        self.powers, self.along, self.across = _column(_BRIGHTNESS_POWERS), _column(_BINS_ALONG), _column(_BINS_ACROSS)
        self.sharpness_along, self.sharpness_across = (
            _column(-1 / (_BIN_WIDTH * np.gradient(centres)) ** 2) for centres in (_BINS_ALONG, _BINS_ACROSS)
        )

    def forward(self, pixels: Tensor, chroma: Tensor, green: Tensor) -> Tensor:
        """B x size, from the pixels' features, chroma and levels."""
        along = ((chroma[:, :1] - self.along).square() * self.sharpness_along).exp()
        across = ((chroma[:, 1:] - self.across).square() * self.sharpness_across).exp()
        weights = (self.weighting(pixels) + self.powers * (green + 0.01).log()).softmax(2)
        counts: Tensor = (weights[:, :, None] * across[:, None]).flatten(1, 2) @ along.mT
        return 5 * (counts.flatten(1) + 1e-4).sqrt()


class PhotoNetwork(nn.Module):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.backbone, self.guide = Recogniser(is_frozen=True), Guide(_CELL_WIDTH)
        self.from_colour = AtEachPlace(_CELL_FEATURES, _CELL_WIDTH)
        self.cell = AtEachPlace(_CELL_WIDTH, _CELL_WIDTH)
        self.cell_attention = AtEachPlace(_CELL_WIDTH, COMPONENTS)
        self.from_pixel = AtEachPlace(_PIXEL_FEATURES, _PIXEL_WIDTH)
        self.from_cell = AtEachPlace(_CELL_WIDTH, _PIXEL_WIDTH)
        self.pixel = AtEachPlace(_PIXEL_WIDTH, _PIXEL_WIDTH)
        self.pixel_attention = AtEachPlace(_PIXEL_WIDTH, COMPONENTS)
        self.histograms = SoftHistograms()
        self.scene = nn.Linear(_CELL_WIDTH, _HEAD_WIDTH)
        self.counts = nn.Linear(SoftHistograms.size, _HEAD_WIDTH)
        self.parts = nn.Linear(COMPONENTS * (_CELL_WIDTH + _PIXEL_WIDTH + 4) + 2 * _PIXEL_WIDTH + 7, _HEAD_WIDTH)
        self.hidden = nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH)
        self.answer = nn.Linear(_HEAD_WIDTH, 1 + COMPONENTS * 8)
        self.answer.weight.data *= 0.1
        self.mixture = Mixture(grid)
        self.axes, self.gain, self.is_white = constant(CHROMA_AXES), _column(CHROMA_GAIN), constant(grid.is_neutral)
        self.grey_sharpness = _column(_GREY_SHARPNESS)

    def _chroma(self, colours: Tensor) -> Tensor:
        return self.axes[None] @ (colours + _DARKEST).log()

    def _cells(self, planes: Tensor, signal: Tensor, average: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """What each of 16 x 16 cells shows, and their colours."""
        colours, levels = (functional.avg_pool2d(one, _PIXELS // _CELLS).flatten(2) for one in (planes, signal))
        seen = torch.cat([(self._chroma(colours) - average) * self.gain, 4 * levels - 2], 1)
        return self.cell((self.from_colour(seen) + regions).relu()).relu(), colours

    def _pixels(self, planes: Tensor, signal: Tensor, average: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """What each of 32 x 32 pixels shows, from its colour, its contrast and its cell; and their chroma."""
        logs = (planes + _DARKEST).log()
        contrasts = (logs - functional.avg_pool2d(logs, 3, 1, 1, count_include_pad=False)).flatten(2)
        chroma, in_green = self.axes[None] @ logs.flatten(2), 4 * contrasts[:, 1:2]
        seen = [
            5 * signal.flatten(2) - 2.5,
            chroma * self.gain,
            (chroma - average) * self.gain,
            2 * (-self.grey_sharpness * (chroma * self.gain).square().sum(1, keepdim=True)).exp(),
            (3 * self.gain * self.axes)[None] @ contrasts,
            in_green,
            in_green.abs(),
        ]
        guidance = functional.interpolate(torch.unflatten(self.from_cell(cells), 2, (_CELLS, _CELLS)), _PIXELS)
        return self.pixel((self.from_pixel(torch.cat(seen, 1)) + guidance.flatten(2)).relu()).relu(), chroma

    def scores(self, samples: Tensor, known: Tensor) -> Tensor:
        """B x candidates log-probabilities, for B x 3 x 64 x 64 samples. White's includes "right as it is"."""
        rough_light = ((samples * samples).mean((2, 3), keepdim=True) + 1e-6) ** (_BALANCED_FOR_BACKBONE / 2)
        regions, scene = self.guide(self.backbone.features(samples / rough_light))
        srgb = (self.backbone.to_srgb[None] @ samples.flatten(2)).relu()
        brightest = srgb.amax(2, keepdim=True) + 1e-9
        white = brightest.amax(1, keepdim=True)
        planes = functional.avg_pool2d(samples, SIDE // _PIXELS) / white[..., None]
        signal = functional.avg_pool2d((srgb / white + _DARKEST).sqrt().view_as(samples), SIDE // _PIXELS)
        colours = planes.flatten(2)
        average = self._chroma((colours * colours).mean(2, keepdim=True).sqrt())
        cells, cell_colours = self._cells(planes, signal, average, regions)
        pixels, chroma = self._pixels(planes, signal, average, cells)

        peaks = _PEAK_GAIN * ((brightest / white).sqrt() - 1)
        parts, looked_at = [average * self.gain, peaks, known, pixels.mean(2), pixels.amax(2) / 4], []
        for layer, features, their_colours in (
            (self.cell_attention, cells, cell_colours),
            (self.pixel_attention, pixels, colours),
        ):
            attention = layer(features).softmax(2).mT  # B x N x COMPONENTS
            their_chroma = self._chroma(their_colours @ attention)
            looked_at.append(their_chroma.mT)
            parts += [features @ attention, their_chroma * self.gain]
        counts = self.histograms(pixels, chroma, colours[:, 1:2])
        summary = (
            self.parts(torch.cat([part.flatten(1) for part in parts], 1)) + self.scene(scene) + self.counts(counts)
        )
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
