"""One member of a `dense` or `dense-rendered` ensemble, as its model file holds it."""

import torch
from torch import Tensor, nn

from greycard.estimators.experts import Shape
from greycard.estimators.sampling import SIDE
from greycard.models.backbone.network import Backbone
from greycard.models.histograms.network import HistogramNetwork
from greycard.models.saving import graph_of


class ExpertNetworks(nn.Module):
    def __init__(self, shape: Shape, cameras: int = 0) -> None:
        super().__init__()
        self.histograms = HistogramNetwork(shape, cameras)
        self.backbone = Backbone(shape.grid, cameras) if shape.has_backbone else None

    @property
    def experts(self) -> list[HistogramNetwork | Backbone]:
        return [self.histograms, self.backbone] if self.backbone else [self.histograms]

    def forward(self, sample: Tensor, known: Tensor) -> Tensor:
        """Experts x candidates: each one's probabilities, for one 3 x 64 x 64 sample in the common space."""
        return torch.cat([expert.scores(sample[None], known[None]) for expert in self.experts]).softmax(1)

    def graph(self) -> bytes:
        inputs = {"sample": torch.ones(3, SIDE, SIDE), "known": torch.ones(len(self.histograms.known_prior))}
        return graph_of(self, inputs, ["probabilities"])
