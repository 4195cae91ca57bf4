"""The ten ways of using time in COCOA's Table IV: five poolings, before or after the inputs are fused.

A pooling takes M x B x T x I x 3 `values` and M x B x T `present` to M x B x I x 3; see `models.cocoa` for the letters.
"""

import torch
from einops import rearrange, repeat
from torch import Tensor, nn

from greycard.models.cocoa import Lstm, Stills


def _weighted(values: Tensor, logits: Tensor, present: Tensor) -> Tensor:
    shares = logits.masked_fill(present == 0, -torch.inf).softmax(2)
    return (values * shares[..., None, None]).sum(2)


class Average(nn.Module):
    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        return _weighted(values, torch.zeros_like(present), present)


class Median(nn.Module):
    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        real = present[..., None, None]
        ordered = values.masked_fill(real == 0, torch.inf).sort(2).values
        count = real.sum(2, keepdim=True).long()
        lower, upper = ordered.take_along_dim((count - 1) // 2, 2), ordered.take_along_dim(count // 2, 2)
        return (lower + upper)[:, :, 0] / 2


class Gaussian(nn.Module):
    """Over each frame's age, with a learned width, centred on the last frame or on a learned age."""

    FIRST_WIDTH, CENTRE_STEP = 4, 8  # In frames.

    def __init__(self, members: int, *, free_centre: bool) -> None:
        super().__init__()
        self.log_width = nn.Parameter(torch.zeros(members, 1, 1))
        self.centre = nn.Parameter(torch.zeros(members, 1, 1), requires_grad=free_centre)

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        age = torch.arange(present.shape[2] - 1, -1, -1)
        distance = (age - self.CENTRE_STEP * self.centre) / (self.FIRST_WIDTH * self.log_width.exp())  # M x 1 x T
        return _weighted(values, (-0.5 * distance**2).expand_as(present), present)


class LstmEach(nn.Module):
    """One LSTM with a state of three for each input method."""

    def __init__(self, members: int, inputs: int) -> None:
        super().__init__()
        self.inputs, self.lstm = inputs, Lstm(members * inputs, 3, 3)

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        apart = rearrange(values, "m b t i rgb -> (m i) b t rgb")
        hidden: Tensor = self.lstm(apart, repeat(present, "m b t -> (m i) b t", i=self.inputs))
        return rearrange(hidden, "(m i) b rgb -> m b i rgb", i=self.inputs)


class Pooled(Stills):
    """A row of the table, named as `median-before` is. Its `lstm-after` is `models.cocoa.Video`."""

    def __init__(self, strategy: str, members: int, inputs: int) -> None:
        super().__init__(members, inputs)
        pooling, _, self.when = strategy.rpartition("-")
        self.pool = {
            "average": Average(),
            "median": Median(),
            "gaussian": Gaussian(members, free_centre=False),
            "gaussian-centre": Gaussian(members, free_centre=True),
            "lstm": LstmEach(members, inputs),
        }[pooling]

    def forward(self, estimates: Tensor, present: Tensor | None = None) -> Tensor:
        if self.when == "before":
            return self.light(self.features(self.pool(estimates, present)))
        lights = nn.functional.normalize(self.light(self.features(estimates)), dim=-1)  # M x B x T x 3
        pooled: Tensor = self.pool(lights[:, :, :, None], present)
        return pooled[:, :, 0]
