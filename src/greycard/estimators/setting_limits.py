"""What the settings in a model file may be. They size arrays and loops, so a file from outside could ask for any."""

from typing import Any

from greycard.errors import ModelError
from greycard.estimators.model_file import Model

MOST_MEMBERS = 64
_WHOLE_NUMBERS = {
    "members": (1, MOST_MEMBERS),
    "frames": (1, 256),
    "widths": (1, 4096),
    "shape.width": (1, 1024),
    "shape.responses": (1, 1024),
    "shape.every": (1, 64),
    "shape.along": (3, 100),
    "sampling.side": (8, 256),
    "sampling.spread": (0, 8),
    "sampling.views": (1, 4),
}
_NAMES = ("cameras", "inputs")
_NUMBERS = (
    "softness",
    "widening",
    "daylights",
    "shape",
    "sampling",
    "fusion",
    "cast_prior",
    "camera_evidence",
    "unusual_light",
)
_LARGEST = 100
_LONGEST = 256
_MOST_CANDIDATES = 4096


def _leaves(value: Any, name: str) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [leaf for key, part in value.items() for leaf in _leaves(part, f"{name}.{key}".lstrip("."))]
    if isinstance(value, list) and len(value) <= _LONGEST:
        return [leaf for part in value for leaf in _leaves(part, name)]
    return [(name, value)]


def _is_allowed(name: str, value: Any) -> bool:
    if name in _WHOLE_NUMBERS:
        return isinstance(value, int) and _WHOLE_NUMBERS[name][0] <= value <= _WHOLE_NUMBERS[name][1]
    if name.partition(".")[0] in _NUMBERS:
        return isinstance(value, int | float) and abs(value) <= _LARGEST
    return isinstance(value, str) or name not in _NAMES


def check_settings(model: Model) -> None:
    for name, value in _leaves(model.settings, ""):
        if not _is_allowed(name, value):
            raise ModelError(f"this model is refused: its setting {name} is out of range")
    members = {name.partition(".")[0] for name in model.weights if name[:1].isdecimal()}
    tables = [values for name, values in model.weights.items() if name.startswith("candidates")]
    if len(members) > MOST_MEMBERS or any(values.size > 3 * _MOST_CANDIDATES for values in tables):
        raise ModelError(f"this model is refused: it has over {MOST_MEMBERS} members or {_MOST_CANDIDATES} candidates")
