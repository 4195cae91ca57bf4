"""The few array operations that the networks need beyond arithmetic.

Each forward pass is written once, against `Ops`. This class runs it in NumPy; subclasses run the same code in
PyTorch for training, and record it as an ONNX graph for export.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from greycard.types import Array

Tensor: TypeAlias = Any
Weights: TypeAlias = Mapping[str, Tensor]


class Ops:
    def constant(self, values: Array) -> Tensor:
        return np.asarray(values, np.float32)

    def to_float(self, x: Tensor) -> Tensor:
        """To float32, from booleans or from a lower precision."""
        return x.astype(np.float32, copy=False)

    def relu(self, x: Tensor) -> Tensor:
        return np.maximum(x, 0)

    def exp(self, x: Tensor) -> Tensor:
        return np.exp(x)

    def log(self, x: Tensor) -> Tensor:
        return np.log(x)

    def sqrt(self, x: Tensor) -> Tensor:
        return np.sqrt(x)

    def tanh(self, x: Tensor) -> Tensor:
        return np.tanh(x)

    def sigmoid(self, x: Tensor) -> Tensor:
        return 0.5 + 0.5 * self.tanh(0.5 * x)

    def clip(self, x: Tensor, low: float, high: float = np.inf) -> Tensor:
        return np.clip(x, low, high)

    def amax(self, x: Tensor, axis: int) -> Tensor:
        return x.max(axis)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return np.concatenate(parts, axis)

    def permute(self, x: Tensor, *axes: int) -> Tensor:
        return x.transpose(axes)

    def unstack(self, x: Tensor, axis: int, count: int) -> Sequence[Tensor]:
        return [x[(*[slice(None)] * axis, index)] for index in range(count)]

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """Indices that are computed are whole-numbered floats, like every other value."""
        return x.take(indices.astype(np.intp, copy=False), axis)

    def search(self, rising: Tensor, values: Tensor) -> Tensor:
        """How many of `rising` lie below each of `values`."""
        return np.searchsorted(rising, values).astype(np.float32)

    def mean_of_runs(self, x: Tensor, run: int, width: int) -> Tensor:
        """The mean of each `run` rows. As a product it is several times quicker than a reduction."""
        return (self.constant(np.full((1, run), 1 / run)) @ x.reshape(-1, run, width)).reshape(-1, width)

    def pad(self, planes: Tensor) -> Tensor:
        """One ring of zeros around each of C x H x W planes."""
        return np.pad(planes, ((0, 0), (1, 1), (1, 1)))

    def scatter_sum(self, bins: Tensor, values: Tensor, size: int) -> Tensor:
        """Sum K x N `values` into K x `size`, at the N whole-numbered floats `bins`."""
        index = bins.astype(np.intp)
        return np.array([np.bincount(index, row, size) for row in values], np.float32)

    def floor(self, x: Tensor) -> Tensor:
        return np.floor(x)

    def softmax(self, x: Tensor) -> Tensor:
        """Over the last axis."""
        powers = np.exp(np.maximum(x - x.max(-1, keepdims=True), -60))  # The floor keeps slow subnormals out.
        return powers / powers.sum(-1, keepdims=True)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return x

    def linear(self, x: Tensor, weights: Weights, name: str) -> Tensor:
        product = x @ weights[f"{name}.w"]
        product += weights[f"{name}.b"]
        return product

    def linear_columns(self, x: Tensor, weights: Weights, name: str) -> Tensor:
        """`linear` with one item in each column."""
        product = self.permute(weights[f"{name}.w"], 1, 0) @ x
        product += weights[f"{name}.b"][:, None]
        return product


NUMPY = Ops()
