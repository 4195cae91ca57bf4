"""From a method's name, or a model file, to an estimator."""

from functools import lru_cache
from pathlib import Path

from greycard.core.image import Image
from greycard.errors import ModelError
from greycard.estimators import baselines, cocoa, grey_edge, multi_hypothesis
from greycard.estimators.base import Estimator
from greycard.estimators.dense import SENSOR, Dense
from greycard.estimators.dense_rendered import RENDERED, DenseRendered
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import SHIPPED, Model
from greycard.types import METHODS, FilePath

TRAINED = (SENSOR, RENDERED, multi_hypothesis.NAME, *cocoa.STILLS, *cocoa.VIDEO)


def check_name(method: str) -> str:
    name = str(method).strip().lower().replace("_", "-").replace("gray", "grey").replace("greyness", "grayness")
    if name.startswith("grey-edge:"):
        grey_edge.Cue.parse(name)
    elif name not in METHODS:
        raise ModelError(f"unknown method {method!r}; choose from {', '.join(METHODS)}, or grey-edge:N,P,SIGMA")
    return name


def from_model(model: Model) -> Estimator:
    try:
        if model.method in (SENSOR, RENDERED):
            return Dense(model) if model.method == SENSOR else DenseRendered(model)
        if model.method == multi_hypothesis.NAME:
            return multi_hypothesis.MultiHypothesis(model)
        if model.method in (*cocoa.STILLS, *cocoa.VIDEO):
            return (cocoa.CocoaVideo if model.method in cocoa.VIDEO else cocoa.Cocoa)(model, shipped)
    except ModelError:
        raise
    except (TypeError, ValueError, AttributeError):
        raise ModelError(f"this {model.method} model is damaged: its settings do not fit its method") from None
    except KeyError as missing:
        raise ModelError(f"this {model.method} model is damaged: it lacks {missing}") from None
    raise ModelError(f"this model is for the method {model.method!r}, which needs a newer greycard")


def shipped_path(method: str) -> Path:
    return SHIPPED / f"{method}.safetensors"


@lru_cache(64)
def shipped(method: str) -> Estimator:
    name = check_name(method)
    name = SENSOR if name == "auto" else name
    if name in TRAINED:
        return from_model(load_model(shipped_path(name)))
    return baselines.Baseline(name) if name in baselines.NAMED else grey_edge.GreyEdge(name)


@lru_cache(8)
def _from_file(path: Path, version: object) -> Estimator:
    return from_model(load_model(path))


def load(method: str = "auto", model: FilePath | None = None, *, rendered: bool = False) -> Estimator:
    """With a model file, `auto` is whatever method the file holds."""
    name = check_name(method)
    if model is None:
        return shipped((RENDERED if rendered else SENSOR) if name == "auto" else name)
    path = Path(model).absolute()
    if not path.is_file():
        raise ModelError(f"cannot read the model {model}: no such file")
    status = path.stat()
    estimator = _from_file(path, (status.st_mtime_ns, status.st_size, status.st_ino))
    if name not in ("auto", estimator.name):
        raise ModelError(f"{model} holds a {estimator.name} model, not {name}")
    return estimator


def for_image(image: Image, method: str = "auto", model: FilePath | None = None) -> Estimator:
    return load(method, model, rendered=image.encoding is not None)
