"""Pieces that the networks share."""

import numpy as np
import torch
from torch import Tensor, nn

from greycard.types import Array


def constant(values: Array) -> Tensor:
    """Numbers that follow from a module's settings. They move with it, and belong to its graph, not its weights."""
    tensor = torch.tensor(values, dtype=torch.int64 if np.issubdtype(values.dtype, np.integer) else torch.float32)
    return nn.Buffer(tensor, persistent=False)


class AtEachPlace(nn.Linear):
    """A layer for B x channels x N. Long rows multiply faster than short ones."""

    def forward(self, features: Tensor) -> Tensor:
        product = self.weight.expand(features.shape[0], -1, -1) @ features
        return product if self.bias is None else product.add_(self.bias[:, None].to(product.dtype))
