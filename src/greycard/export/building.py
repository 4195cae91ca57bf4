"""An ONNX graph as it is built. `op` is onnxscript's builder, whose `op.Relu(x)` adds a node and returns its output."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import DeduplicateInitializersPass, RemoveUnusedNodesPass
from onnxscript import GraphBuilder

from greycard.estimators.graph import OPSET

# The builder makes its methods on demand, so neither they nor their outputs have types.
Op: TypeAlias = Any
Node: TypeAlias = Any
_IR_VERSION = 8


class Graph:
    """The same constant, or the same operator on the same inputs, is added only once."""

    def __init__(self, name: str, doc: str) -> None:
        self._graph = ir.Graph([], [], nodes=[], name=name, doc_string=doc, opset_imports={"": OPSET})
        self.op: Op = GraphBuilder(self._graph).op
        self._added: dict[object, Node] = {}

    def input(self, name: str, shape: Sequence[int | str], default: Any = None) -> Node:
        """With a `default`, a caller may leave it out."""
        value = self.op.builder.input(name, ir.DataType.FLOAT, shape)
        if default is not None:
            value.const_value = ir.tensor(np.asarray(default, np.float32), name=name)
            self._graph.register_initializer(value)
        return value

    def constant(self, values: Any) -> Node:
        """int64 for a tuple or a NumPy integer, and otherwise float32 with at least one axis."""
        is_whole = isinstance(values, tuple | np.int64)
        array = np.array(values, np.int64) if is_whole else np.array(values, np.float32, ndmin=1, order="C")
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._added:
            self._added[key] = self.op.Constant(value=ir.tensor(array))
        return self._added[key]

    def node(self, operator: str, *inputs: Node, **attributes: Any) -> Node:
        if (key := (operator, *inputs, *attributes.items())) not in self._added:
            self._added[key] = getattr(self.op, operator)(*inputs, **attributes)
        return self._added[key]

    def inlined(self, model: bytes, inputs: Mapping[str, Node]) -> Node:
        """The first output of a copy of a whole model's nodes and weights."""
        graph = ir.from_proto(onnx.shape_inference.infer_shapes(model)).graph
        prefix = f"network{self._graph.num_nodes()}/"
        for value in graph.inputs:
            value.replace_all_uses_with(inputs[str(value.name)])
        nodes, weights, output = list(graph), list(graph.initializers.values()), graph.outputs[0]
        graph.outputs.clear()
        graph.initializers.clear()
        graph.remove(nodes)
        parts: list[ir.Node | ir.Value] = [*weights, *nodes, *(value for node in nodes for value in node.outputs)]
        for named in parts:
            named.name = f"{prefix}{named.name}"
        for node in nodes:
            if node.op_type == "ScatterElements" and (
                shape := node.outputs[0].shape
            ):  # OpenCV fails on a negative axis.
                node.attributes.add(ir.AttrInt64("axis", node.attributes.get_int("axis", 0) % len(shape)))
        for value in weights:
            self._graph.register_initializer(value)
        self._graph.extend(nodes)
        return output

    def serialised(self, outputs: Mapping[str, tuple[Node, Sequence[int | str]]]) -> bytes:
        """The finished model, with these outputs and their shapes."""
        for name, (value, shape) in outputs.items():
            output = self.op.Identity(value)
            output.type, output.shape = ir.TensorType(ir.DataType.FLOAT), ir.Shape(shape)
            self.op.builder.add_output(output, name)
        whole = ir.Model(self._graph, ir_version=_IR_VERSION, producer_name="greycard")
        RemoveUnusedNodesPass()(whole)
        logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # It remarks on every optional input.
        DeduplicateInitializersPass(size_limit=2**30)(whole)
        model = ir.to_proto(whole)
        del model.graph.value_info[:]
        for node in model.graph.node:
            del node.metadata_props[:]
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())

    @contextmanager
    def arithmetic(self) -> Iterator[Op]:
        """While it is open, `+ - * /` on nodes add nodes too."""
        before = ir.set_value_magic_handler(self.op)
        try:
            yield self.op
        finally:
            ir.set_value_magic_handler(before)


def batched(single: bytes) -> bytes:
    """The model with a first axis on every input and output. An optional input may still be left out."""
    model, helper = onnx.load_from_string(single), onnx.helper
    body, nodes, inputs = model.graph, [onnx.helper.make_node("Shape", ["pixels"], ["count"], end=1)], []
    names, outputs = [value.name for value in body.input], [value.name for value in body.output]

    def with_first_axis(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        shape = ["batch", *(side.dim_param or side.dim_value for side in value.type.tensor_type.shape.dim)]
        return helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, shape)

    def branch(name: str, *steps: onnx.NodeProto) -> onnx.GraphProto:
        return helper.make_graph(steps, name, [], [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)])

    for value in body.input:
        inputs.append(outer := with_first_axis(value))
        default = next((one for one in body.initializer if one.name == value.name), None)
        if default is None:
            nodes.append(helper.make_node("Identity", [name := value.name], [f"{name}/all"]))
            continue
        body.initializer.remove(default)
        outer.type.CopyFrom(helper.make_optional_type_proto(outer.type))
        name = value.name
        given = branch(f"{name}/given", helper.make_node("OptionalGetElement", [name], [f"{name}/given"]))
        zeros = branch(
            f"{name}/zeros",
            helper.make_node("Constant", [], [f"{name}/size"], value_ints=list(default.dims)),
            helper.make_node("Concat", ["count", f"{name}/size"], [f"{name}/shape"], axis=0),
            helper.make_node("ConstantOfShape", [f"{name}/shape"], [f"{name}/zeros"]),
        )
        nodes.append(helper.make_node("OptionalHasElement", [name], [f"{name}/is_given"]))
        nodes.append(
            helper.make_node("If", [f"{name}/is_given"], [f"{name}/all"], then_branch=given, else_branch=zeros)
        )
    results = list(map(with_first_axis, body.output))
    each = onnx.compose.add_prefix_graph(body, "each/")
    nodes.append(
        helper.make_node("Scan", [f"{name}/all" for name in names], outputs, body=each, num_scan_inputs=len(names))
    )
    model.graph.CopyFrom(helper.make_graph(nodes, body.name, inputs, results, doc_string=body.doc_string))
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())
