"""What the backbone recognises, in the form in which the histogram network takes it in. B is the batch."""

import torch
from torch import nn
from torch.nn import functional

from greycard.models.backbone import mobilenet
from greycard.models.backbone.network import Features
from greycard.models.histograms.network import Guidance

_THINGS = 32
"""The coarse features are reduced to this many."""
_DROPPED_FEATURES = 0.3
"""The share of coarse features that is hidden in training."""
_UNGUIDED = 0.25
"""The share of training samples that get no guidance at all."""
_GAIN = 0.5
_AT_FIRST = 0.1
"""Guidance starts out at this share of the usual size."""


class Guide(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine_scale = nn.BatchNorm2d(mobilenet.FINE_CHANNELS, affine=False)
        self.coarse_scale = nn.BatchNorm2d(mobilenet.COARSE_CHANNELS, affine=False)
        self.dropout = nn.Dropout2d(_DROPPED_FEATURES)
        self.things = nn.Linear(mobilenet.COARSE_CHANNELS, _THINGS)
        self.from_fine = nn.Linear(mobilenet.FINE_CHANNELS, width, bias=False)
        self.from_things, self.scene = (nn.Linear(_THINGS, width, bias=False) for _ in range(2))
        for layer in (self.from_fine, self.from_things, self.scene):
            layer.weight.data *= _AT_FIRST

    def forward(self, features: Features) -> Guidance:
        fine, coarse = self.fine_scale(features.fine), self.dropout(self.coarse_scale(features.coarse))
        things = self.things(_GAIN * coarse.permute(0, 2, 3, 1)).relu()
        widely = functional.interpolate(self.from_things(things).permute(0, 3, 1, 2), fine.shape[2:], mode="bilinear")
        regions = _GAIN * (self.from_fine(fine.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) + widely).flatten(2)
        scene = self.scene(things.mean((1, 2)))
        if self.training:
            is_guided = torch.rand_like(scene[:, :1]) > _UNGUIDED
            regions, scene = regions * is_guided[..., None], scene * is_guided
        return Guidance(regions, scene)
