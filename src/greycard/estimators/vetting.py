"""A model file holds a graph, which is a program. Before one from outside runs, it is shown to be small and closed.

Only plain arithmetic is allowed: no loop, function or file. Every tensor's shape then follows from the inputs' shapes,
so the memory and the work are known beforehand.
"""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from greycard.errors import ModelError

OPERATORS = frozenset(
    """Abs Add AveragePool BatchNormalization Cast Clip Concat ConstantOfShape Conv CumSum Div Exp Expand Floor Gather
    GatherElements Gemm Greater GreaterOrEqual HardSigmoid HardSwish Identity Less LessOrEqual Log MatMul Max Min Mul
    Neg Pad Pow Reciprocal ReduceLogSumExp ReduceMax ReduceMean ReduceSum Relu Reshape Resize ScatterElements Shape
    Sigmoid Slice Softmax Softplus Split Sqrt Squeeze Sub Tanh Transpose Unsqueeze Where""".split()  # noqa: SIM905
)
MOST_NODES = 5000
MOST_NUMBERS = 50_000_000
"""What all the tensors of a run may hold, for each picture."""
NUMBERS_FOR_EACH_GIVEN = 4000
"""What they may hold for each number in COCOA's input."""
WORK_FOR_EACH_NUMBER = 100
"""Multiplications, for each number that is allowed."""
_SHAPE_SIZED = 64
"""Integer tensors up to this size may be shapes, so their values are worked out."""
_NUMBERS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)
_Attribute = onnx.AttributeProto
_PLAIN_ATTRIBUTES = (_Attribute.FLOAT, _Attribute.INT, _Attribute.STRING, _Attribute.INTS, _Attribute.TENSOR)


def _refusal(reason: str) -> ModelError:
    return ModelError(f"this model is refused: its graph {reason}")


def _check_closed(model: onnx.ModelProto, opset: int) -> None:
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes if attribute.HasField("t"))]
    if any(tensor.external_data or tensor.data_location != TensorProto.DEFAULT for tensor in tensors):
        raise _refusal("names a file")
    if foreign := {node.op_type for node in graph.node if node.domain or node.op_type not in OPERATORS}:
        raise _refusal(f"uses {min(foreign)}, which no greycard network does")
    names = [part.name for part in (*graph.input, *graph.initializer)] + [n for node in graph.node for n in node.output]
    if (
        model.functions
        or graph.sparse_initializer
        or [(each.domain, each.version) for each in model.opset_import] != [("", opset)]
        or any(attribute.type not in _PLAIN_ATTRIBUTES for attribute in attributes)
        or any(tensor.data_type not in _NUMBERS for tensor in tensors)
        or len(set(names)) < len(names)
        or len(graph.node) > MOST_NODES
    ):
        raise _refusal("holds more than a network")


def _shape_of(kind: onnx.TypeProto) -> list[int]:
    tensor = kind.tensor_type
    is_known = tensor.HasField("shape") and all(axis.HasField("dim_value") for axis in tensor.shape.dim)
    if not is_known or tensor.elem_type not in _NUMBERS or any(axis.dim_value < 0 for axis in tensor.shape.dim):
        raise _refusal("has a tensor whose size cannot be known before it runs")
    return [axis.dim_value for axis in tensor.shape.dim]


def _work_for_each_output(node: onnx.NodeProto, shapes: list[list[int]]) -> int:
    match node.op_type:
        case "MatMul":
            return shapes[0][-1]
        case "Gemm":
            is_transposed = any(each.name == "transA" and each.i for each in node.attribute)
            return shapes[0][not is_transposed]
        case "Conv":
            return prod(shapes[1][1:])
        case "AveragePool":
            return prod(next(each.ints for each in node.attribute if each.name == "kernel_shape"))
    return len(shapes)


def _values_of(
    node: onnx.NodeProto, shapes: list[list[int]], known: Mapping[str, TensorProto], opset: int
) -> list[Any]:
    """Of a node that works on shapes alone; else nothing."""
    if node.op_type == "Shape":
        ends = {each.name: each.i for each in node.attribute}
        return [np.array(shapes[0][ends.get("start") : ends.get("end")], np.int64)]
    if not all(name in known for name in node.input):
        return []
    from onnx.reference import ReferenceEvaluator

    given = {name: numpy_helper.to_array(known[name]) for name in node.input}
    return list(ReferenceEvaluator(node, opsets={"": opset}).run(None, given))


def _check_small(graph: onnx.GraphProto, inputs: Mapping[str, tuple[int, ...]], members: int, opset: int) -> None:
    kinds = {name: helper.make_tensor_type_proto(TensorProto.FLOAT, shape) for name, shape in inputs.items()}
    kinds |= {tensor.name: helper.make_tensor_type_proto(tensor.data_type, tensor.dims) for tensor in graph.initializer}
    known = {tensor.name: tensor for tensor in graph.initializer if prod(tensor.dims) <= _SHAPE_SIZED}
    batch = prod(inputs.get("estimates", (0,)))
    allowed = MOST_NUMBERS // max(members // 8, 1) * inputs.get("samples", (1,))[0] + NUMBERS_FOR_EACH_GIVEN * batch
    numbers, work = sum(prod(tensor.dims) for tensor in graph.initializer), 0
    for node in graph.node:
        given = {name: kinds[name] for name in node.input if name}
        values = {name: known[name] for name in given if name in known}
        schema = onnx.defs.get_schema(node.op_type, opset)
        outputs = onnx.shape_inference.infer_node_outputs(schema, node, given, values)
        shapes, size = [_shape_of(kinds[name]) for name in node.input if name], 0
        for name in node.output:
            kinds[name] = outputs[name]
            size += prod(_shape_of(outputs[name]))
        numbers += size
        work += size * _work_for_each_output(node, shapes) + sum(map(prod, shapes))
        if numbers > allowed or work > WORK_FOR_EACH_NUMBER * allowed:
            raise _refusal("would take far more memory or time than any greycard network")
        if size <= _SHAPE_SIZED and kinds[node.output[0]].tensor_type.elem_type == TensorProto.INT64:
            found = _values_of(node, shapes, known, opset)
            known |= dict(zip(node.output, map(numpy_helper.from_array, found), strict=False))


def vet(whole_model: bytes, inputs: Mapping[str, tuple[int, ...]], members: int, opset: int) -> None:
    """Refuse a graph, with its weights, unless it is safe to run for `members` on inputs of these shapes."""
    try:
        model = onnx.load_model_from_string(whole_model)
        _check_closed(model, opset)
        _check_small(model.graph, inputs, members, opset)
    except ModelError:
        raise
    except Exception as error:  # Protocol buffers' and onnx's errors share no base.
        raise ModelError(f"this model is damaged: its graph and weights do not run ({error})") from None
