"""`Ops` that records an ONNX graph instead of computing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from greycard.estimators.ops import Ops, Tensor

OPSET = 18
_END = 2**62


def integers(*values: int) -> Any:
    return np.array(values, np.int64)


def _binary(kind: str, *, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda self, other: self.graph.node(kind, *((other, self) if swapped else (self, other)))


class Value:
    """A node's output, with as much of NumPy's array interface as the models use."""

    __array_ufunc__ = None  # So that `array + value` comes here too.

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    __add__ = __radd__ = _binary("Add")
    __mul__ = __rmul__ = _binary("Mul")
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", swapped=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", swapped=True)
    __lt__, __gt__, __ge__, __pow__ = _binary("Less"), _binary("Greater"), _binary("GreaterOrEqual"), _binary("Pow")

    def __abs__(self) -> "Value":
        return self.graph.node("Abs", self)

    def __getitem__(self, key: Any) -> "Value":
        result, axis = self, 0
        for part in key if isinstance(key, tuple) else (key,):
            if part is None:
                result = self.graph.node("Unsqueeze", result, integers(axis))
            elif not isinstance(part, slice):
                result = self.graph.node("Gather", result, np.array(part, np.int64), axis=axis)
                continue
            elif part != slice(None):
                bounds = part.start or 0, _END if part.stop is None else part.stop, axis, part.step or 1
                result = self.graph.node("Slice", result, *map(integers, bounds))
            axis += 1
        return result

    def reshape(self, *shape: int) -> "Value":
        return self.graph.node("Reshape", self, integers(*shape))

    def sum(self, axis: int) -> "Value":
        return self.graph.node("ReduceSum", self, integers(axis), keepdims=0)

    def mean(self, axis: int) -> "Value":
        return self.graph.node("ReduceMean", self, integers(axis), keepdims=0)

    def cumsum(self, axis: int) -> "Value":
        return self.graph.node("CumSum", self, np.array(axis, np.int64))


class Graph(Ops):
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[tuple[Any, ...], TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []

    def _name(self, x: Tensor) -> str:
        if isinstance(x, Value):
            return x.name
        array = x if isinstance(x, np.ndarray) and x.dtype == np.int64 else np.asarray(x, np.float32)
        key = array.dtype, array.shape, array.tobytes()
        return str(self._constants.setdefault(key, numpy_helper.from_array(array, f"c{len(self._constants)}")).name)

    def node(self, kind: str, *inputs: Tensor, **attributes: Any) -> Value:
        name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, [self._name(x) for x in inputs], [name], **attributes))
        return Value(self, name)

    def input(self, name: str, shape: Sequence[int | str]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return Value(self, name)

    def model(self, name: str, outputs: dict[str, tuple[Value, Sequence[int]]], doc: str) -> bytes:
        ends = [helper.make_node("Identity", [value.name], [label]) for label, (value, _) in outputs.items()]
        shapes = [
            helper.make_tensor_value_info(label, TensorProto.FLOAT, shape) for label, (_, shape) in outputs.items()
        ]
        graph = helper.make_graph(self._nodes + ends, name, self._inputs, shapes, list(self._constants.values()), doc)
        model = helper.make_model(
            graph, producer_name="greycard", ir_version=8, opset_imports=[helper.make_opsetid("", OPSET)]
        )
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())

    def to_index(self, x: Tensor) -> Tensor:
        return self.node("Cast", x, to=TensorProto.INT64)

    def where(self, condition: Tensor, yes: Tensor, no: Tensor) -> Tensor:
        return self.node("Where", condition, yes, no)

    def total(self, x: Tensor) -> Tensor:
        return x.reshape(-1).sum(0)

    def to_float(self, x: Tensor) -> Tensor:
        return self.node("Cast", x, to=TensorProto.FLOAT)

    def relu(self, x: Tensor) -> Tensor:
        return self.node("Relu", x)

    def exp(self, x: Tensor) -> Tensor:
        return self.node("Exp", x)

    def log(self, x: Tensor) -> Tensor:
        return self.node("Log", x)

    def sqrt(self, x: Tensor) -> Tensor:
        return self.node("Sqrt", x)

    def tanh(self, x: Tensor) -> Tensor:
        return self.node("Tanh", x)

    def floor(self, x: Tensor) -> Tensor:
        return self.node("Floor", x)

    def softmax(self, x: Tensor) -> Tensor:
        return self.node("Softmax", x, axis=-1)

    def clip(self, x: Tensor, low: float, high: float = np.inf) -> Tensor:
        return self.node("Clip", x, low, high)

    def amax(self, x: Tensor, axis: int) -> Tensor:
        return self.node("ReduceMax", x, integers(axis), keepdims=0)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.node("Concat", *parts, axis=axis)

    def permute(self, x: Tensor, *axes: int) -> Tensor:
        return self.node("Transpose", x, perm=axes)

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return self.node("Gather", x, self.to_index(indices), axis=axis)

    def search(self, rising: Tensor, values: Tensor) -> Tensor:
        return self.to_float(rising[None] < values[:, None]).sum(1)

    def pad(self, planes: Tensor) -> Tensor:
        return self.node("Pad", planes, integers(0, 1, 1, 0, 1, 1))

    def scatter_sum(self, bins: Tensor, values: Tensor, size: int) -> Tensor:
        shape = self.node("Shape", values)
        zeros = self.node("ConstantOfShape", self.concat([shape[:1], integers(size)], 0))
        return self.node(
            "ScatterElements", zeros, self.node("Expand", self.to_index(bins), shape), values, axis=1, reduction="add"
        )
