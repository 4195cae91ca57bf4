"""Version 1 held each layer as `NAME.w`, inputs x outputs, and `NAME.b`. Its tables are as they are now."""

from dataclasses import replace

from greycard.estimators.model_file import SHIPPED, Model, numbered

GRAPH = SHIPPED / "version-1" / "multi-hypothesis.onnx"
_LAYERS = ("conv1", "conv2", "conv3", "fc1", "fc2", "fc3")


def from_1(model: Model) -> Model:
    tables, network = dict(model.weights), {}
    for layer in _LAYERS:
        network[f"{layer}.weight"] = tables.pop(f"{layer}.w").T
        network[f"{layer}.bias"] = tables.pop(f"{layer}.b")
    return replace(model, weights=numbered([network]) | tables, graph=GRAPH.read_bytes())
