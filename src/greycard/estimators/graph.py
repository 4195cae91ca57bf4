"""The one runner for every network: its saved graph and one member's weights, in onnxruntime."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from greycard.errors import ModelError
from greycard.types import Array

OPSET = 18

# Field numbers in onnx.proto.
_MODEL_GRAPH = 7
_GRAPH_INITIALIZER = 5
_TENSOR_DIMS = 1
_TENSOR_TYPE = 2
_TENSOR_NAME = 8
_TENSOR_BYTES = 9
_FLOAT32 = 1
_FATAL_ONLY = 4


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def with_weights(graph: bytes, weights: Mapping[str, Array]) -> bytes:
    """A whole ONNX model, from a graph that only names its weights.

    Protocol buffers merge when they are joined, so the weights are appended. Importing `onnx` to do it takes a second.
    """
    tensors = []
    for name, values in weights.items():
        fields = [_field(_TENSOR_DIMS, size) for size in values.shape]
        fields += [_field(_TENSOR_TYPE, _FLOAT32), _field(_TENSOR_NAME, name.encode())]
        fields += [_field(_TENSOR_BYTES, values.astype("<f4").tobytes())]
        tensors.append(_field(_GRAPH_INITIALIZER, b"".join(fields)))
    return graph + _field(_MODEL_GRAPH, b"".join(tensors))


class Network:
    """It runs on the caller's thread and starts none, so pools and forked data loaders work.

    One that `is_foreign` is vetted before it runs on inputs of each new shape, as one of so many `members`.
    """

    def __init__(
        self, graph: bytes, weights: Mapping[str, Array], *, is_foreign: bool = False, members: int = 1
    ) -> None:
        self.onnx = with_weights(graph, weights)
        self._is_foreign, self._members, self._vetted = is_foreign, members, set[object]()

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled, and is made again when it is needed."""
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"], enable_fallback=False)

    def __call__(self, **inputs: Array) -> list[Array]:
        """The module's outputs, for the arguments of its `forward` by name."""
        floats = {name: np.ascontiguousarray(values, np.float32) for name, values in inputs.items()}
        if self._is_foreign and (shapes := tuple((name, x.shape) for name, x in floats.items())) not in self._vetted:
            from greycard.estimators.vetting import vet  # onnx is slow to import, and shipped models do without it.

            vet(self.onnx, dict(shapes), self._members, OPSET)
            self._vetted.add(shapes)
        try:
            outputs: list[Array] = self._session.run(None, floats)
        except ImportError:
            raise
        except Exception as error:  # onnxruntime's errors share no base.
            raise ModelError(f"this model is damaged: its graph and weights do not run ({error})") from None
        return outputs
