"""One member of a `dense` or `dense-rendered` ensemble, as its model file holds it."""

import torch
from torch import Tensor, nn

from greycard.estimators.experts import Shape
from greycard.estimators.sampling import SIDE
from greycard.models.backbone.guide import Guide
from greycard.models.backbone.network import Backbone, Recogniser
from greycard.models.histograms.network import HistogramNetwork
from greycard.models.saving import graph_of


class ExpertNetworks(nn.Module):
    def __init__(self, shape: Shape, cameras: int = 0) -> None:
        super().__init__()
        self.histograms = HistogramNetwork(shape, cameras)
        self.backbone: Recogniser | None = None
        if shape.has_backbone and shape.backbone_answers:
            self.backbone = Backbone(shape.grid, cameras, is_frozen=shape.is_guided)
        elif shape.has_backbone:
            self.backbone = Recogniser(is_frozen=True)
        self.guide = Guide(shape.width) if shape.is_guided else None

    def forward(self, samples: Tensor, known: Tensor) -> Tensor:
        """B x experts x candidates: each one's probabilities, for B x 3 x 64 x 64 samples in the common space."""
        if self.backbone is None:
            return self.histograms.scores(samples, known)[:, None].softmax(2)
        features = self.backbone.features(samples)
        counted = self.histograms.scores(samples, known, self.guide(features) if self.guide else None)
        recognised = [self.backbone.scores(features, known)] if isinstance(self.backbone, Backbone) else []
        return torch.stack([counted, *recognised], 1).softmax(2)

    def graph(self) -> bytes:
        inputs = {"samples": torch.ones(2, 3, SIDE, SIDE), "known": torch.ones(2, len(self.histograms.known_prior))}
        return graph_of(self, inputs, ["probabilities"], dict.fromkeys(inputs, (0,)))
