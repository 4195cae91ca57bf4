"""Version 1 of the COCOA models, whose weights were stacked along a first axis of members."""

from dataclasses import replace

from greycard.estimators.model_file import SHIPPED, Model, numbered

_STILLS = "cocoa", {"frames": 1, "widths": [256, 128, 64]}
_VIDEO = "cocoa-video", {"frames": 17, "widths": [256, 128, 64]}
_PLUS = "cocoa-video-plus", {"frames": 17, "widths": [128, 64]}
NETWORKS = {
    "cocoa": _STILLS,
    "cocoa-fast": _STILLS,
    "cocoa-video": _VIDEO,
    "cocoa-video-fast": _VIDEO,
    "cocoa-video-plus": _PLUS,
}
"""Each method's graph file, which takes any number of inputs, and the shapes that version 1 left unsaid."""
_LAYERS = {"gates": "lstm.gates", "recurrent": "lstm.recurrent"}
_PARTS = {"w": "weight", "b": "bias"}


def _renamed(name: str) -> str:
    layer, part = name.split(".")
    return f"network.{_LAYERS.get(layer, layer)}.{_PARTS[part]}"


def from_1(model: Model) -> Model:
    name, shapes = NETWORKS[model.method]
    members = [
        {_renamed(old): values[index][None] for old, values in model.weights.items()}
        for index in range(model.settings["members"])
    ]
    graph = (SHIPPED / "version-1" / f"{name}.onnx").read_bytes()
    return replace(model, weights=numbered(members), settings=model.settings | shapes, graph=graph)
