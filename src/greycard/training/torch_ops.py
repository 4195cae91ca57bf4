"""`Ops` in PyTorch, and the pieces that every model's training shares."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from greycard.estimators.ops import Ops, Tensor, Weights
from greycard.types import Array

Parameters = dict[str, torch.Tensor]


class TorchOps(Ops):
    def __init__(self, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        self.device, self.dtype = device, dtype

    def constant(self, values: Array) -> Tensor:
        return torch.tensor(np.asarray(values, np.float32), device=self.device).to(self.dtype)

    def to_float(self, x: Tensor) -> Tensor:
        return x.float()

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()  # Always applied to a fresh result, so nothing else needs the input.

    def exp(self, x: Tensor) -> Tensor:
        return x.exp()

    def log(self, x: Tensor) -> Tensor:
        return x.log()

    def sqrt(self, x: Tensor) -> Tensor:
        return x.sqrt()

    def tanh(self, x: Tensor) -> Tensor:
        return x.tanh()

    def sigmoid(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def amax(self, x: Tensor, axis: int) -> Tensor:
        return x.max(axis)[0]

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return torch.cat(list(parts), axis)

    def permute(self, x: Tensor, *axes: int) -> Tensor:
        return x.permute(axes)

    def unstack(self, x: Tensor, axis: int, count: int) -> Sequence[Tensor]:
        return list(x.unbind(axis))

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return functional.dropout(x, rate)

    def mean_of_runs(self, x: Tensor, run: int, width: int) -> Tensor:
        return x.view(-1, run, width).sum(1) / run

    def linear(self, x: Tensor, weights: Weights, name: str) -> Tensor:
        weight, bias = weights[f"{name}.w"], weights[f"{name}.b"]
        if weight.ndim == 3:
            return torch.baddbmm(bias, x, weight)
        product = torch.addmm(bias, x.reshape(-1, x.shape[-1]), weight)
        return product if x.ndim == 2 else product.view(*x.shape[:-1], -1)  # A view would make `relu` copy.

    def linear_columns(self, x: Tensor, weights: Weights, name: str) -> Tensor:
        return torch.addmm(weights[f"{name}.b"][:, None], weights[f"{name}.w"].T, x)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively, which is about three times as quick."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def initial(shapes: dict[str, tuple[int, ...]], rng: np.random.Generator) -> dict[str, Array]:
    """Uniform within one over the root of each layer's inputs, as PyTorch's own layers start."""
    return {name: rng.uniform(-1, 1, shape) / math.sqrt(shapes[name[:-1] + "w"][-2]) for name, shape in shapes.items()}


def trainable(weights: dict[str, Array], device: torch.device) -> Parameters:
    return {
        name: torch.tensor(np.ascontiguousarray(values, np.float32), device=device, requires_grad=True)
        for name, values in weights.items()
    }


def frozen(parameters: Parameters) -> dict[str, Array]:
    return {name: values.detach().cpu().numpy().copy() for name, values in parameters.items()}


def angle(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The recovery error in degrees, with a finite gradient at zero."""
    chord = functional.normalize(a, dim=-1) - functional.normalize(b, dim=-1)
    return torch.rad2deg(2 * torch.asin(((chord * chord).sum(-1) + 1e-8).sqrt() / 2))
