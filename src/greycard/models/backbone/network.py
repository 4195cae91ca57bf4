"""From the backbone's features to a mixture of Gaussians over the light's chroma. B is the batch.

Each component looks at the part of the picture that it chooses, and says how far the light is from that part's colour.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.colour.spaces import SRGB
from greycard.estimators.grid import STEP, Grid
from greycard.estimators.sampling import SIDE, to_sensor_like
from greycard.models.backbone import mobilenet
from greycard.models.layers import constant

ENLARGED = 128
"""The side to which a sample is enlarged for the backbone."""
COMPONENTS = 4
_CELL_WIDTH = 48
_HEAD_WIDTH = 128
_EXPOSED_LEVEL = 0.5
"""Where the cubic mean of the picture's brightness is put, as a share of white."""
_GAMMA = 2.2
_TOE = 0.002
_DARKEST = 2e-3
"""Added to an exposed colour before its logarithm, so that black has no chroma."""
CHROMA_GAIN = np.array([2.5, 6.0])
"""These bring chroma, along and across the locus, to a spread of about one."""
_OFFSET_STEP = (0.25, 0.08)
_USUAL_SPREAD = (0.15, 0.05)
_HIDDEN_IF_FROZEN = 0.3
"""The share of the coarse features that is dropped in training."""
_FIRST_PULL = 0.5
"""Before training, a component lies this share of the way from white to the colour that it looks at."""


class Mixture(nn.Module):
    """Slanted Gaussians, each near one of B x COMPONENTS x 2 `centres`, as log-probabilities of the candidates."""

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.offset_step, self.usual_spread = constant(np.array(_OFFSET_STEP)), constant(np.array(_USUAL_SPREAD))
        self.least_spread = constant(np.array(STEP) / 2)
        self.candidates = constant(grid.chroma.T)

    def forward(self, centres: Tensor, log_share: Tensor, slant: Tensor, offset: Tensor, log_spread: Tensor) -> Tensor:
        spread = self.least_spread + self.usual_spread * functional.softplus(log_spread)
        offsets = self.candidates - (centres + offset * self.offset_step)[..., None]
        along, across = offsets.unbind(2)  # Each is B x COMPONENTS x candidates.
        across = across - along * slant * (_OFFSET_STEP[1] / _OFFSET_STEP[0])
        along, across = along / spread[..., :1], across / spread[..., 1:]
        log_heights = log_share - spread.log().sum(2, keepdim=True)
        return torch.logsumexp(log_heights - (along * along + across * across) / 2, 1)


class Features(NamedTuple):
    """The B x 3 x S x S samples at a standard exposure, and the backbone's two feature maps of them."""

    exposed: Tensor
    fine: Tensor
    coarse: Tensor


class Recogniser(nn.Module):
    """The pretrained network, shown a sample as a photo."""

    def __init__(self, *, is_frozen: bool) -> None:
        super().__init__()
        self.is_frozen = is_frozen
        self.mobilenet = mobilenet.MobileNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.mobilenet.requires_grad_(not is_frozen)
        self.to_srgb = constant(np.linalg.inv(to_sensor_like(SRGB)))
        # Bilinear, as a matrix, which onnxruntime applies more quickly than it resizes.
        self.enlarging = constant(functional.interpolate(torch.eye(SIDE)[None], ENLARGED, mode="linear")[0].numpy())
        self.mean, self.deviation = (
            constant(np.array(values)[:, None, None])
            for values in (mobilenet.IMAGENET_MEAN, mobilenet.IMAGENET_DEVIATION)
        )

    def train(self, mode: bool = True) -> Self:
        super().train(mode).mobilenet.train(mode and not self.is_frozen)
        return self

    def _as_a_photo(self, exposed: Tensor) -> Tensor:
        """B x 3 x ENLARGED x ENLARGED standardised sRGB, such as the backbone was pretrained on."""
        linear = (self.to_srgb @ exposed.flatten(2)).relu().view_as(exposed)
        squared = linear * linear  # Highlights approach white as x / (1 + x ** 4) ** (1 / 4) does.
        encoded = ((linear / (1 + squared * squared).sqrt().sqrt() + _TOE).log() / _GAMMA).exp()
        enlarged = self.enlarging.T @ (((encoded - self.mean) / self.deviation) @ self.enlarging)
        return enlarged.contiguous(memory_format=torch.channels_last)

    def features(self, samples: Tensor) -> Features:
        """Of B x 3 x S x S samples in the common space."""
        brightness = samples.mean(1, keepdim=True)
        level = ((brightness * brightness * brightness).mean((2, 3), keepdim=True) + 1e-18) ** (1 / 3)
        exposed = samples * (_EXPOSED_LEVEL / level)
        return Features(exposed, *self.mobilenet(self._as_a_photo(exposed)))


class Backbone(Recogniser):
    """It gives a posterior of its own. `known` is as the histogram network takes it.

    One that `is_frozen` trains only its head. A few thousand scenes are soon learned by heart otherwise.
    """

    def __init__(self, grid: Grid, cameras: int = 0, *, is_frozen: bool = False) -> None:
        super().__init__(is_frozen=is_frozen)
        self.from_fine = nn.Conv2d(mobilenet.FINE_CHANNELS + 3, _CELL_WIDTH, 1)
        self.from_coarse = nn.Conv2d(mobilenet.COARSE_CHANNELS, _CELL_WIDTH, 1)
        self.cell = nn.Conv2d(_CELL_WIDTH, _CELL_WIDTH, 1)
        self.attention = nn.Conv2d(_CELL_WIDTH, COMPONENTS, 1)
        self.dropout = nn.Dropout(0.2)
        self.scene = nn.Linear(mobilenet.COARSE_CHANNELS, _HEAD_WIDTH)
        self.parts = nn.Linear(COMPONENTS * (_CELL_WIDTH + 2) + 2, _HEAD_WIDTH)
        self.known_context = nn.Parameter(torch.zeros(2 + cameras, _HEAD_WIDTH))
        self.hidden = nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH)
        self.mixture = nn.Linear(_HEAD_WIDTH, COMPONENTS * 7)
        self.axes, self.chroma_gain = constant(CHROMA_AXES), constant(CHROMA_GAIN)
        self.on_grid = Mixture(grid)

    def _chroma(self, colours: Tensor) -> Tensor:
        """... x 2, of ... x 3 exposed colours."""
        return (colours + _DARKEST).log() @ self.axes.T

    def _components(self, features: Features, known: Tensor) -> tuple[Tensor, Tensor]:
        """The chroma that each component looks at, B x COMPONENTS x 2, and its seven numbers."""
        exposed, fine, coarse = features
        coarse = functional.dropout2d(coarse, _HIDDEN_IF_FROZEN, self.training) if self.is_frozen else coarse
        colours = (
            functional.avg_pool2d(exposed, exposed.shape[-1] * mobilenet.FINE_STRIDE // ENLARGED).flatten(2).mT
        )  # B x cells x 3
        described = torch.cat([self._chroma(colours) * self.chroma_gain, colours[..., 1:2].sqrt()], 2)
        cells = self.from_fine(torch.cat([fine, torch.unflatten(described.mT, 2, fine.shape[2:])], 1))
        cells = cells + functional.interpolate(self.from_coarse(coarse), fine.shape[2:], mode="bilinear")
        cells = self.cell(cells.relu()).relu()
        attention = self.attention(cells).flatten(2).softmax(2)  # B x COMPONENTS x cells
        looked_at = self._chroma(attention @ colours)
        parts = torch.cat([attention @ cells.flatten(2).mT, looked_at * self.chroma_gain], 2).flatten(1)
        parts = torch.cat([parts, self._chroma(colours.mean(1)) * self.chroma_gain], 1)
        summary = self.parts(parts) + self.scene(self.dropout(coarse.mean((2, 3)))) + known @ self.known_context
        return looked_at, self.mixture(self.hidden(summary.relu()).relu()).unflatten(1, (COMPONENTS, -1))

    def scores(self, features: Features, known: Tensor) -> Tensor:
        """B x candidates log-probabilities, up to a constant."""
        looked_at, numbers = self._components(features, known)
        log_share, pull, slant, offset, log_spread = torch.split(numbers, [1, 1, 1, 2, 2], 2)
        scores: Tensor = self.on_grid(looked_at * (_FIRST_PULL + pull), log_share, slant, offset, log_spread)
        return scores
