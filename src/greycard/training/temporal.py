"""The ten ways of using time in COCOA's Table IV: five poolings, before or after the inputs are fused."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from greycard.estimators import cocoa
from greycard.estimators.model_file import layer_shapes
from greycard.estimators.ops import Tensor, Weights
from greycard.training.cocoa import OPS, Network, network_of
from greycard.training.torch_ops import initial
from greycard.types import Array

Pooling = Callable[[Weights, Tensor, Tensor], Tensor]
"""From members x batch x frames x values, and the frames' presence, to members x batch x values."""


def _weighted(values: Tensor, logits: Tensor, present: Tensor) -> Tensor:
    return (values * logits.masked_fill(present == 0, -torch.inf).softmax(2)[..., None]).sum(2)


def _average(weights: Weights, values: Tensor, present: Tensor) -> Tensor:
    return _weighted(values, present, present)


def _median(weights: Weights, values: Tensor, present: Tensor) -> Tensor:
    ordered = values.masked_fill(present[..., None] == 0, torch.inf).sort(2)[0]
    count = present.sum(2).long()[:, :, None, None].expand(-1, -1, 1, values.shape[3])
    return (ordered.gather(2, (count - 1) // 2) + ordered.gather(2, count // 2))[:, :, 0] / 2


def _gaussian(weights: Weights, values: Tensor, present: Tensor, *, free_centre: bool) -> Tensor:
    """Over each frame's age, with a learned width, centred on the last frame or on a learned age."""
    age = torch.arange(present.shape[2] - 1, -1, -1) - (8 * weights["centre"] if free_centre else 0)
    return _weighted(values, (-0.5 * (age / (4 * weights["width"].exp())) ** 2).expand_as(present), present)


def _lstm_each(weights: Weights, values: Tensor, present: Tensor) -> Tensor:
    """One LSTM with a state of three for each input method."""
    members, batch, length, _ = values.shape
    own = {name: value.flatten(0, 1) for name, value in weights.items() if name.startswith(("gates", "recurrent"))}
    x = values.view(members, batch * length, -1, 3).transpose(1, 2).flatten(0, 1)
    gates = OPS.linear(x, own, "gates").view(len(x), batch, length, -1)
    real = present.repeat_interleave(len(x) // members, 0)[..., None]
    hidden = cocoa.lstm(OPS, own, gates.unbind(2), real.unbind(2), 3)
    return hidden.view(members, -1, batch, 3).transpose(1, 2).flatten(2)


POOLINGS: dict[str, Pooling] = {
    "average": _average,
    "median": _median,
    "gaussian": partial(_gaussian, free_centre=False),
    "gaussian-centre": partial(_gaussian, free_centre=True),
    "lstm": _lstm_each,
}
STRATEGIES = [f"{pooling}-{when}" for when in ("before", "after") for pooling in POOLINGS]


def _fused(weights: Weights, values: Tensor) -> Tensor:
    return cocoa.image_head(OPS, weights, cocoa.trunk(OPS, weights, values))


def strategy(name: str, inputs: int, members: int, rng: np.random.Generator) -> tuple[Network, dict[str, Array]]:
    """The network of one of `STRATEGIES`, and its first weights. `lstm-after` is `cocoa-video`."""
    if name == "lstm-after":
        return network_of("cocoa-video"), initial(cocoa.shapes("cocoa-video", inputs, members), rng)
    pooling, _, when = name.rpartition("-")
    pool = POOLINGS[pooling]
    start = initial(cocoa.shapes("cocoa", inputs, members), rng)
    start |= {"centre": np.zeros((members, 1, 1)), "width": np.zeros((members, 1, 1))}
    if pooling == "lstm":
        small = initial(layer_shapes({"gates": (3, 12), "recurrent": (3, 12)}, members * inputs), rng)
        start |= {key: value.reshape(members, inputs, *value.shape[1:]) for key, value in small.items()}

    def before(weights: Weights, x: Tensor, present: Tensor) -> Tensor:
        return _fused(weights, pool(weights, x.flatten(3), present))

    def after(weights: Weights, x: Tensor, present: Tensor) -> Tensor:
        lights = _fused(weights, x.flatten(3).flatten(1, 2)).view(*present.shape, 3)
        return pool(weights, torch.nn.functional.normalize(lights, dim=-1), present)

    return (before if when == "before" else after), start
