"""From a module to what its model file holds, and back."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from greycard.errors import ModelError
from greycard.estimators.graph import OPSET
from greycard.types import Array

_GRAPHS: dict[str, bytes] = {}
"""Exporting takes seconds, and a protocol trains one kind of network many times."""


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: values.detach().cpu().numpy().copy() for name, values in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise ModelError(f"this model's weights do not fit its settings: {error}") from None


class _WeightsAsInputs(nn.Module):
    """So that the exporter leaves the weights out of the graph."""

    def __init__(self, module: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, weights: list[Tensor], inputs: list[Tensor]) -> Any:
        return torch.func.functional_call(self.module, dict(zip(self.names, weights, strict=True)), tuple(inputs))


def _exported(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], free: Mapping[str, Sequence[int]]
) -> bytes:
    weights = {name: values.detach().clone() for name, values in module.state_dict().items()}
    free_axes = tuple(
        [dict.fromkeys(free.get(name, ()), torch.export.Dim.DYNAMIC) for name in group] for group in (weights, inputs)
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _WeightsAsInputs(module, list(weights)).eval(),
            (list(weights.values()), list(inputs.values())),
            input_names=[*weights, *inputs],
            output_names=outputs,
            dynamic_shapes=free_axes if free else None,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.input[: len(weights)]
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # These name the source files that were traced.
    return bytes(model.SerializeToString())


def graph_of(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    free: Mapping[str, Sequence[int]] | None = None,
) -> bytes:
    """The module's `forward` on the CPU as ONNX, without its weights, for `estimators.graph.Network`.

    `inputs` are examples of its arguments, in order. `free` gives the axes of inputs and weights that may have any
    size; each must be at least 2 in the example. A module's `repr` must show every setting that its graph depends on.
    """
    shapes = {name: values.shape for name, values in (*inputs.items(), *module.state_dict().items())}
    key = repr((module, shapes, outputs, free))
    if key not in _GRAPHS:
        _GRAPHS[key] = _exported(module.cpu(), inputs, outputs, free or {})
    return _GRAPHS[key]
