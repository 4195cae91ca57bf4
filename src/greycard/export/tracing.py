"""Turning the library's own NumPy code into ONNX, by running it on arrays that record what is done to them.

Code that "can be traced" uses only what is here, and never branches on an array's values except through
`core.arrays.possibly`. In the graph everything is float32, flags and indices too, and a number is a vector of one.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.lib.mixins import NDArrayOperatorsMixin

from greycard.export.building import Graph, Node
from greycard.types import Array

_FLOAT = int(ir.DataType.FLOAT)
_INDEX = int(ir.DataType.INT64)
_SAME_NAME = ("abs", "exp", "log", "sqrt", "tanh")
_OPERATORS = {name: name.title() for name in _SAME_NAME} | {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "negative": "Neg"},
    **{"absolute": "Abs", "arcsin": "Asin", "maximum": "Max", "minimum": "Min"},
    **{"bitwise_and": "Mul", "bitwise_or": "Max"},
}
_COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "greater": "Greater", "greater_equal": "GreaterOrEqual"}


def _example(value: Any) -> Any:
    return value.example if isinstance(value, Traced) else value


class Traced(NDArrayOperatorsMixin):
    """A value in a `graph`. `example` is what NumPy gives for the example inputs, and so has its shape."""

    def __init__(self, graph: Graph, graph_value: Node, example: Any) -> None:
        self.graph, self.graph_value, self.example = graph, graph_value, np.asarray(example)
        self.shape, self.ndim, self.dtype = self.example.shape, self.example.ndim, self.example.dtype
        self.as_booleans: Traced | None = None

    def _apply(self, operator: str, example: Any, *operands: Any, **attributes: Any) -> "Traced":
        """Operands are traced, or tuples of whole numbers, or anything that NumPy can make floats of."""
        inputs = [each.graph_value if isinstance(each, Traced) else self.graph.constant(each) for each in operands]
        return Traced(self.graph, self.graph.node(operator, *inputs, **attributes), example)

    def lifted(self, value: Any) -> "Traced":
        return value if isinstance(value, Traced) else Traced(self.graph, self.graph.constant(np.asarray(value)), value)

    def _shaped_as(self, example: Any) -> "Traced":
        return self._apply("Reshape", example, self, np.shape(example) or (1,))

    def __bool__(self) -> bool:
        raise TypeError("a traced array has no value to branch on; see core.arrays.possibly")

    def __len__(self) -> int:
        return len(self.example)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        name, (first, last) = ufunc.__name__, (self.lifted(operands[0]), self.lifted(operands[-1]))
        example = ufunc(*map(_example, operands))
        if name == "power" and isinstance(exponent := operands[1], int | float) and exponent in (1, 2):
            return first * first if exponent == 2 else first
        if name == "power" and isinstance(exponent, float) and exponent == 0.5:
            return self._apply("Sqrt", example, first)
        if name in _OPERATORS:
            return self._apply(_OPERATORS[name], example, *(first, last)[: ufunc.nin])
        if name in _COMPARISONS:
            flags = self._apply(
                "Cast", example, holds := self._apply(_COMPARISONS[name], example, first, last), to=_FLOAT
            )
            flags.as_booleans = holds
            return flags
        derived: dict[str, Callable[[], Traced]] = {
            "invert": lambda: 1.0 - first,
            "not_equal": lambda: (first < last) | (first > last),
            "hypot": lambda: np.sqrt(first * first + last * last),
            "floor_divide": lambda: self._apply("Floor", example, (first + 0.5) / last),  # Of whole numbers.
            "matmul": lambda: first._times(last),
        }
        return Traced(self.graph, derived[name]().graph_value, example)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Any:
        return _FUNCTIONS[function](self, *arguments, **named)

    def _times(self, other: "Traced") -> "Traced":
        left, right = self[None] if self.ndim == 1 else self, other[:, None] if other.ndim == 1 else other
        product = self._apply("MatMul", left.example @ right.example, left, right)
        return product if min(self.ndim, other.ndim) > 1 else product._shaped_as(self.example @ other.example)

    def __getitem__(self, key: Any) -> "Traced":
        parts, example, result = list(key) if isinstance(key, tuple) else [key], self.example[key], self
        along_axes = [part for part in parts if part is not None]
        if Ellipsis in along_axes:
            at = along_axes.index(Ellipsis)
            along_axes[at : at + 1] = [slice(None)] * (self.ndim + 1 - len(along_axes))
        for axis, part in enumerate(along_axes):
            if part != slice(None):
                span = part if isinstance(part, slice) else slice(part, part + 1 or None)
                start, stop, step = span.indices(self.shape[axis])
                result = self._apply("Slice", example, result, (start,), (stop,), (axis,), (step,))
        keeps_axes = all(isinstance(part, slice) or part is Ellipsis for part in parts)
        return result if keeps_axes else result._shaped_as(example)

    def _reduced(self, operator: str, function: Any, axis: Any = None, keepdims: bool = False) -> "Traced":
        example = function(self.example, axis, keepdims=keepdims)
        if axis is None:
            return self._apply(operator, example, self.reshape(-1), (0,))
        axes = tuple(int(each) % self.ndim for each in np.atleast_1d(axis))
        return self._apply(operator, example, self, axes)._shaped_as(example)

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Traced":
        return self._reduced("ReduceSum", np.sum, axis, keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Traced":
        return self._reduced("ReduceMean", np.mean, axis, keepdims)

    def max(self, axis: Any = None) -> "Traced":
        return self._reduced("ReduceMax", np.max, axis)

    def min(self, axis: Any = None) -> "Traced":
        return self._reduced("ReduceMin", np.min, axis)

    any, all = max, min

    def cumsum(self) -> "Traced":
        return self._apply("CumSum", self.example.cumsum(), self, np.int64(0))

    def argsort(self) -> "Traced":
        _, order = self.graph.op.TopK(self.graph_value, [len(self)], largest=0, _outputs=2)
        return Traced(self.graph, self.graph.node("Cast", order, to=_FLOAT), self.example.argsort())

    def take(self, indices: Any, axis: int = 0) -> "Traced":
        example = self.example.take(_example(indices), axis)
        whole = self._apply("Cast", 0, indices, to=_INDEX) if isinstance(indices, Traced) else tuple(indices.tolist())
        return self._apply("Gather", example, self, whole, axis=axis)

    def clip(self: Any, lowest: Any, highest: Any) -> Any:
        if isinstance(lowest, int | float) and isinstance(highest, int | float):
            ends = (self.graph.op.Constant(value_float=float(end)) for end in (lowest, highest))
            return Traced(self.graph, self.graph.op.Clip(self.graph_value, *ends), self.example.clip(lowest, highest))
        return np.minimum(np.maximum(self, lowest), highest)

    def reshape(self, *shape: Any) -> "Traced":
        return self._shaped_as(self.example.reshape(*shape))

    def transpose(self, *axes: int) -> "Traced":
        return self._apply("Transpose", self.example.transpose(axes), self, perm=axes)

    @property
    def T(self) -> "Traced":
        return self.transpose(1, 0)

    def astype(self, dtype: Any, **layout: Any) -> "Traced":
        return Traced(self.graph, self.graph_value, self.example.astype(dtype))

    def copy(self) -> "Traced":
        return self


def _where(traced: Traced, condition: Any, chosen: Any, otherwise: Any) -> Traced:
    example = np.where(*map(_example, (condition, chosen, otherwise)))
    holds = traced.lifted(condition).as_booleans
    holds = traced._apply("Greater", 0, traced.lifted(condition), 0.5) if holds is None else holds
    return traced._apply("Where", example, holds, traced.lifted(chosen), traced.lifted(otherwise))


def _concatenate(traced: Traced, arrays: Sequence[Any], axis: int = 0) -> Traced:
    example = np.concatenate(list(map(_example, arrays)), axis)
    return traced._apply("Concat", example, *map(traced.lifted, arrays), axis=axis)


def _interpolate(traced: Traced, x: Any, rising: Array, values: Array) -> Any:
    """The first value, plus the share of each step that `x` has passed."""
    passed = ((x - rising[:-1]) / np.maximum(rising[1:] - rising[:-1], 1e-12)).clip(0, 1)
    return values[0] + passed @ (values[1:] - values[:-1])


def _solve(traced: Traced, matrix: Any, vector: Any) -> Any:
    """Cramer's rule for 3 x 3."""
    others = np.array([1, 2, 0]), np.array([2, 0, 1])
    a, b, c, d = (matrix.take(rows, 0).take(columns, 1) for rows in others for columns in others)
    cofactors = a * d - b * c
    return vector @ cofactors / (matrix[0] * cofactors[0]).sum()


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: lambda traced, arrays: _concatenate(traced, [traced.lifted(each)[None] for each in arrays]),
    np.count_nonzero: lambda traced, flags: flags.sum(),
    np.interp: _interpolate,
    np.linalg.solve: _solve,
}
