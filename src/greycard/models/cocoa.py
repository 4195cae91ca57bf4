"""COCOA's networks (Zini, Buzzelli, Bianco and Schettini, 2022), which fuse other methods' estimates.

Each holds many independent members, so that folds and seeds train as one. It takes green-normalised `estimates`,
M x B x T x I x 3, and which frames are `present`, M x B x T, and gives M x B x 3 lights of any length. M counts the
members, B the bursts, T their frames, with the padding first, and I the input methods.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.cocoa import PLUS, STILLS
from greycard.models.saving import graph_of


class Linear(nn.Module):
    """A linear layer for each member: M x ... x inputs to M x ... x outputs. It starts as `nn.Linear` does."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        rows = torch.baddbmm(self.bias, x.flatten(1, -2), self.weight)
        return rows if x.ndim == rows.ndim else torch.unflatten(rows, 1, x.shape[1:-1])


class Lstm(nn.Module):
    """An LSTM for each member, from M x B x T x inputs to its last M x B x size hidden state."""

    def __init__(self, members: int, inputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.gates = Linear(members, inputs, 4 * size)
        self.recurrent = Linear(members, size, 4 * size)

    def forward(self, x: Tensor, present: Tensor) -> Tensor:
        hidden = cell = x.new_zeros(*x.shape[:2], self.size)
        for from_frame, real in zip(self.gates(x).unbind(2), present[..., None].unbind(2), strict=True):
            gates, candidate = (from_frame + self.recurrent(hidden)).split([3 * self.size, self.size], -1)
            admit, keep, show = gates.sigmoid().split(self.size, -1)
            cell = keep * cell + admit * candidate.tanh() * real  # It stays zero through the padding.
            hidden = show * cell.tanh()
        return hidden


class CocoaNetwork(nn.Module):
    """What all of the networks have. `first` is the layer that reads the inputs."""

    def __init__(self, members: int, features: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.members, self.widths = members, list(widths)
        self.first = Linear(members, features, widths[0])
        self.second = Linear(members, widths[0], widths[1])

    def encode(self, features: Tensor) -> Tensor:
        hidden: Tensor = self.second(self.first(features).relu()).relu()
        return hidden


class Stills(CocoaNetwork):
    """A perceptron on the last frame's estimates."""

    def __init__(self, members: int, inputs: int, widths: Sequence[int] = (256, 128, 64)) -> None:
        super().__init__(members, 3 * inputs, widths)
        self.third = Linear(members, widths[1], widths[2])
        self.out = Linear(members, widths[2], 3)

    def features(self, estimates: Tensor) -> Tensor:
        """M x ... x I x 3 to M x ... x width."""
        return torch.relu(self.third(self.encode(estimates.flatten(-2))))

    def light(self, features: Tensor) -> Tensor:
        return torch.sigmoid(self.out(features))

    def forward(self, estimates: Tensor, present: Tensor | None = None) -> Tensor:
        return self.light(self.features(estimates[:, :, -1]))


class Video(Stills):
    """An LSTM over each frame's features."""

    def __init__(self, members: int, inputs: int, widths: Sequence[int] = (256, 128, 64)) -> None:
        super().__init__(members, inputs, widths)
        self.lstm = Lstm(members, widths[2], widths[2])
        self.head = Linear(members, widths[2], widths[2])

    def forward(self, estimates: Tensor, present: Tensor | None = None) -> Tensor:
        return self.light(self.head(self.lstm(self.features(estimates), present)).relu())


class VideoPlus(CocoaNetwork):
    """Each frame casts a weighted vote in log-chroma, and features pooled over the burst adjust the result.

    A frame is described by its inputs' offsets from their own mean and from the burst's, which no light changes,
    by that mean, and by its place in the burst.
    """

    # These bring each feature to a spread of about one. The pairs are along the locus and across it.
    FROM_FRAME_GAIN, FROM_BURST_GAIN, MEAN_GAIN = (6.0, 14.0), (3.0, 7.0), (2.0, 8.0)
    USUAL_AGE, PLACE_GAIN = 4, 3
    LARGEST_LOG_TRUST = 3
    CHROMA_STEP = 0.2
    """The change in log-chroma that an output of one makes."""

    def __init__(self, members: int, inputs: int, widths: Sequence[int] = (128, 64)) -> None:
        super().__init__(members, 4 * inputs + 5, widths)
        self.vote = Linear(members, widths[1], 3)
        self.pool = Linear(members, 2 * widths[1], widths[1])
        self.out = Linear(members, widths[1], 2)

    def _describe(self, chroma: Tensor, real: Tensor) -> Tensor:
        """M x B x T x (4 I + 5) features, from M x B x T x I x 2 log-chroma and M x B x T x 1 presence."""
        count = real.sum(2, keepdim=True)
        frame_mean = chroma.mean(3)  # M x B x T x 2
        burst_mean = (frame_mean * real).sum(2, keepdim=True) / count  # M x B x 1 x 2
        from_frame = (chroma - frame_mean[:, :, :, None]) * torch.tensor(self.FROM_FRAME_GAIN)
        from_burst = (chroma - burst_mean[:, :, :, None]) * torch.tensor(self.FROM_BURST_GAIN)
        offsets = torch.cat([from_frame, from_burst], -1).flatten(-2)
        age = torch.arange(real.shape[2] - 1, -1, -1.0)[:, None] * real
        place = [age / self.USUAL_AGE - 1, self.PLACE_GAIN * (age / count - 0.5), (-age).exp()]
        return torch.cat([offsets, frame_mean * torch.tensor(self.MEAN_GAIN), *place], -1)

    def forward(self, estimates: Tensor, present: Tensor) -> Tensor:
        axes, real = torch.tensor(CHROMA_AXES.tolist()), present[..., None]
        chroma = estimates.log() @ axes.T  # M x B x T x I x 2
        hidden = self.encode(self._describe(chroma, real))  # M x B x T x width
        shift, confidence = self.vote(hidden).split([2, 1], -1)
        votes = chroma.mean(3) + self.CHROMA_STEP * shift  # M x B x T x 2
        trust = (self.LARGEST_LOG_TRUST * confidence.tanh()).exp() * real
        trust = trust / trust.sum(2, keepdim=True)  # M x B x T x 1
        pooled = torch.cat([(hidden * trust).sum(2), (hidden * real).amax(2)], -1)
        adjustment = self.CHROMA_STEP * self.out(self.pool(pooled).relu())  # M x B x 2
        return torch.exp(((votes * trust).sum(2) + adjustment) @ axes)


def network_of(method: str, members: int, inputs: int, widths: Sequence[int] | None = None) -> CocoaNetwork:
    kind = Stills if method in STILLS else VideoPlus if method == PLUS else Video
    return kind(members, inputs) if widths is None else kind(members, inputs, widths)


class Member(nn.Module):
    """A network of one member, as a model file holds it: its arguments and its lights have no M axis."""

    def __init__(self, network: CocoaNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *arguments: Tensor) -> Tensor:
        lights: Tensor = self.network(*(values[None] for values in arguments))
        return lights[0]


def member_graph(method: str, inputs: int, frames: int, widths: Sequence[int], *, any_inputs: bool = False) -> bytes:
    """The graph of one member, for any number of bursts."""
    examples = {"estimates": torch.ones(2, frames, inputs, 3)}
    if method not in STILLS:
        examples["present"] = torch.ones(2, frames)
    free = {name: [0] for name in examples}
    if any_inputs:
        free |= {"estimates": [0, 2], "network.first.weight": [1]}
    return graph_of(Member(network_of(method, 1, inputs, widths)), examples, ["lights"], free)
