"""A trained model as one safetensors file."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from greycard.errors import ModelError
from greycard.estimators.graph import Network
from greycard.storage.output import write_bytes
from greycard.types import Array, FilePath

FORMAT_VERSION = 4
MAX_MODEL_BYTES = 256 * 2**20
SHIPPED = Path(__file__).parent.parent / "weights"
_SEEN = "trained_on.fingerprints"
_GRAPH = "graph.onnx"
_Group = TypeVar("_Group")


@dataclass(frozen=True, eq=False)
class Model:
    """One `graph`, and `weights` for it named `0.…` for the first member of the ensemble, `1.…` for the next.

    Other `weights` are tables that the estimator reads itself. `trained_on` counts the images of each data set, and
    `seen` holds their fingerprints, for `evaluate`. A model `is_foreign` when its file is not a shipped one.
    """

    method: str
    weights: dict[str, Array]
    settings: dict[str, Any] = field(default_factory=dict)
    trained_on: dict[str, int] = field(default_factory=dict)
    seen: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    graph: bytes = b""
    is_foreign: bool = False

    @property
    def members(self) -> list[dict[str, Array]]:
        found: dict[int, dict[str, Array]] = {}
        for full_name, values in self.weights.items():
            member, _, name = full_name.partition(".")
            if member.isdecimal():
                found.setdefault(int(member), {})[name] = values
        if not found:
            raise ModelError(f"this {self.method} model is damaged: it has no weights")
        return [found[member] for member in sorted(found)]

    def networks(self) -> list[Network]:
        members = self.members
        return [Network(self.graph, weights, is_foreign=self.is_foreign, members=len(members)) for weights in members]

    def setting(self, name: str, kind: Callable[..., _Group]) -> _Group:
        """A group of settings, as the dataclass whose fields they are."""
        try:
            return kind(**self.settings[name])
        except TypeError:
            raise ModelError(f"this {self.method} model needs a newer greycard") from None

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        tensors = {name: np.ascontiguousarray(values) for name, values in self.weights.items()}
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "method": self.method,
            "settings": json.dumps(self.settings),
            "trained_on": json.dumps(self.trained_on),
        }
        tensors |= {_SEEN: np.unique(self.seen), _GRAPH: np.frombuffer(self.graph, np.uint8)}
        write_bytes(Path(path), safetensors.numpy.save(tensors, metadata), overwrite=overwrite)


def read_model(path: FilePath) -> tuple[Model, int]:
    """The model as the file holds it, and its format's version. `migration.load_model` brings it up to date."""
    if Path(path).stat().st_size > MAX_MODEL_BYTES:
        raise ModelError(f"{path} is past the limit of {MAX_MODEL_BYTES >> 20} MB for a model")
    with safetensors.safe_open(path, "numpy") as file:
        metadata, names = file.metadata() or {}, file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    if (version := int(metadata["format_version"])) not in range(1, FORMAT_VERSION + 1):
        raise ModelError(f"{path}: model format {version} needs a newer greycard")
    seen, graph = tensors.pop(_SEEN), tensors.pop(_GRAPH, np.zeros(0)).tobytes()
    if not all(np.isfinite(values).all() for values in tensors.values()):
        raise ModelError(f"{path} holds weights that are not finite")
    settings, trained_on = json.loads(metadata["settings"]), json.loads(metadata["trained_on"])
    is_foreign = Path(path).absolute().parent != SHIPPED
    return Model(metadata["method"], tensors, settings, trained_on, seen, graph, is_foreign), version


def numbered(members: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
    """An ensemble's weights, named as `Model.weights` names them."""
    return {f"{index}.{name}": values for index, weights in enumerate(members) for name, values in weights.items()}
