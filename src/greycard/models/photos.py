"""The network of `dense-rendered`: from a photo's sample to the chance that it is right, and its cast if it is not.

A pretrained MobileNet says what each part shows. Attention then picks parts, and single pixels, whose colour tells of
the light, and a mixture of Gaussians says how far the light is from those colours. B is the batch.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.colour.spaces import SRGB
from greycard.estimators.grid import Grid
from greycard.estimators.sampling import SIDE, to_sensor_like
from greycard.models.backbone import mobilenet
from greycard.models.backbone.network import CHROMA_GAIN, COMPONENTS, ENLARGED, Mixture
from greycard.models.layers import constant
from greycard.models.saving import graph_of

_CELL_WIDTH = 48
_PIXEL_WIDTH = 32
_HEAD_WIDTH = 192
_PIXEL_FEATURES = 11
_DARKEST = 2e-3
"""Added to a colour before its logarithm or its root, so that black has no chroma."""
_GAMMA = 2.2
_IMAGENET_MEAN = 0.45
_IMAGENET_DEVIATION = 0.226
_PEAK_GAIN = 12.0
"""Brings the gaps between the channels' highest values to a spread of about one."""
_FIRST_PULL = 0.3
"""Before training, a component lies this share of the way from white to each of the two colours that it looks at."""


def _in_rows(planes: Tensor) -> Tensor:
    """B x places x channels, of B x channels x H x W."""
    return planes.flatten(2).mT


def _enlarged(rows: Tensor, side: int, to_side: int) -> Tensor:
    return _in_rows(functional.interpolate(torch.unflatten(rows.mT, 2, (side, side)), to_side, mode="bilinear"))


class PhotoNetwork(nn.Module):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.mobilenet = mobilenet.MobileNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.from_fine = nn.Linear(mobilenet.FINE_CHANNELS + 5, _CELL_WIDTH)
        self.from_coarse = nn.Linear(mobilenet.COARSE_CHANNELS, _CELL_WIDTH)
        self.cell = nn.Linear(_CELL_WIDTH, _CELL_WIDTH)
        self.cell_attention = nn.Linear(_CELL_WIDTH, COMPONENTS)
        self.from_pixel = nn.Linear(_PIXEL_FEATURES, _PIXEL_WIDTH)
        self.from_cell = nn.Linear(_CELL_WIDTH, _PIXEL_WIDTH)
        self.pixel = nn.Linear(_PIXEL_WIDTH, _PIXEL_WIDTH)
        self.pixel_attention = nn.Linear(_PIXEL_WIDTH, COMPONENTS)
        self.dropout = nn.Dropout(0.2)
        self.scene = nn.Linear(mobilenet.COARSE_CHANNELS, _HEAD_WIDTH)
        self.parts = nn.Linear(COMPONENTS * (_CELL_WIDTH + _PIXEL_WIDTH + 4) + 2 * _PIXEL_WIDTH + 7, _HEAD_WIDTH)
        self.hidden = nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH)
        self.answer = nn.Linear(_HEAD_WIDTH, 1 + COMPONENTS * 8)
        self.answer.weight.data *= 0.1
        self.mixture = Mixture(grid)
        self.to_srgb = constant(np.linalg.inv(to_sensor_like(SRGB)))
        self.axes, self.gain, self.is_white = constant(CHROMA_AXES), constant(CHROMA_GAIN), constant(grid.is_neutral)

    def _chroma(self, colours: Tensor) -> Tensor:
        return (colours + _DARKEST).log() @ self.axes.T

    def _cells(self, samples: Tensor, signal: Tensor, average: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What each of 16 x 16 cells shows, their colours, and what the whole scene is."""
        pictures = functional.interpolate((signal - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, ENLARGED, mode="bilinear")
        fine, coarse = self.mobilenet(pictures.contiguous(memory_format=torch.channels_last))
        colours, levels = (_in_rows(functional.avg_pool2d(one, SIDE // fine.shape[2])) for one in (samples, signal))
        seen = torch.cat([_in_rows(fine), (self._chroma(colours) - average) * self.gain, 4 * levels - 2], 2)
        things = _enlarged(self.from_coarse(_in_rows(coarse)), coarse.shape[2], fine.shape[2])
        return self.cell((self.from_fine(seen) + things).relu()).relu(), colours, coarse.mean((2, 3))

    def _pixels(self, samples: Tensor, signal: Tensor, average: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The same for 32 x 32 pixels, from their colours, their contrasts and their cells."""
        planes = functional.avg_pool2d(samples, 2)
        logs = (planes + _DARKEST).log()
        contrasts = _in_rows(logs - functional.avg_pool2d(logs, 3, 1, 1, count_include_pad=False))
        chroma, in_green = _in_rows(logs) @ self.axes.T, 4 * contrasts[..., 1:2]
        of_colour = [
            5 * _in_rows(functional.avg_pool2d(signal, 2)) - 2.5,
            chroma * self.gain,
            (chroma - average) * self.gain,
        ]
        seen = torch.cat([*of_colour, 3 * contrasts @ self.axes.T * self.gain, in_green, in_green.abs()], 2)
        guidance = _enlarged(self.from_cell(cells), ENLARGED // mobilenet.FINE_STRIDE, SIDE // 2)
        return self.pixel((self.from_pixel(seen) + guidance).relu()).relu(), _in_rows(planes)

    def scores(self, samples: Tensor, known: Tensor) -> Tensor:
        """B x candidates log-probabilities, for B x 3 x 64 x 64 samples. White's includes "right as it is"."""
        srgb = (self.to_srgb @ samples.flatten(2)).relu().view_as(samples)
        white = srgb.amax((1, 2, 3), keepdim=True) + 1e-9
        samples, signal = samples / white, (srgb / white + _DARKEST) ** (1 / _GAMMA)
        average = self._chroma((samples * samples).mean((2, 3)).sqrt())[:, None]
        cells, cell_colours, scene = self._cells(samples, signal, average)
        pixels, pixel_colours = self._pixels(samples, signal, average, cells)

        peaks = _PEAK_GAIN * (signal.amax((2, 3)) - 1)
        parts, looked_at = [average[:, 0] * self.gain, peaks, known, pixels.mean(1), pixels.amax(1) / 4], []
        for layer, rows, colours in (
            (self.cell_attention, cells, cell_colours),
            (self.pixel_attention, pixels, pixel_colours),
        ):
            attention = layer(rows).mT.softmax(2)  # B x COMPONENTS x places
            looked_at.append(self._chroma(attention @ colours))
            parts += [(attention @ rows).flatten(1), (looked_at[-1] * self.gain).flatten(1)]
        summary = self.parts(torch.cat(parts, 1)) + self.scene(self.dropout(scene))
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
