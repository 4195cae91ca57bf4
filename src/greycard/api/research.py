"""The functions that researchers call."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from greycard.api.options import checked_path, warn
from greycard.colour.angles import green_normalised, recovery_error
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.datasets.dataset import Dataset, of_pictures
from greycard.errors import InputError, ModelError
from greycard.estimators import cocoa, registry
from greycard.estimators.migration import load_model
from greycard.estimators.own_function import Function, as_numbers
from greycard.evaluation import comparison
from greycard.evaluation.contest import contest_of, methods_named
from greycard.evaluation.protocols import Data, cross_validate, splits_of
from greycard.pictures import batches
from greycard.pictures.read_options import ReadOptions
from greycard.training.job import options_for, read_labelled
from greycard.types import Array, FilePath, Layout

_Labelled = FilePath | Sequence[FilePath] | ArrayLike | Sequence[Image]


def _lights(name: str, given: ArrayLike | Estimate | Sequence[Estimate]) -> Array:
    try:
        lights = (
            np.array([as_numbers(light) for light in given]) if isinstance(given, list | tuple) else as_numbers(given)
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a light's r, g, b, or an array of lights; got {given!r:.60}") from None
    if lights.shape[-1:] != (3,):
        raise InputError(f"{name} must have r, g, b along its last axis; its shape is {lights.shape}")
    if not (np.isfinite(lights).all() and lights.any(-1).all()):
        raise InputError(f"{name} must be finite, and not zero in all of r, g and b")
    return np.asarray(lights / abs(lights).max(-1, keepdims=True))


def angular_error(
    found: ArrayLike | Estimate | Sequence[Estimate], truth: ArrayLike | Estimate | Sequence[Estimate]
) -> Any:
    """The angle in degrees between two lights at any scale: a float, or for arrays of lights an array.

    >>> import greycard
    >>> round(greycard.angular_error((0.5, 1, 0.6), (0.7, 1, 0.6)), 3)
    7.767
    """
    ours, theirs = _lights("found", found), _lights("truth", truth)
    try:
        degrees = recovery_error(ours, theirs)
    except ValueError:
        raise InputError(f"lights of shapes {ours.shape} and {theirs.shape} do not pair up") from None
    return degrees if degrees.ndim else float(degrees)


def labelled_in_memory(data: Any, lights: Any, read_options: ReadOptions) -> Dataset:
    pictures, truths = batches.pictures_of(data, read_options.layout), _lights("lights", lights)
    if pictures is None or not len(pictures):
        raise InputError("with lights, data must be pictures in memory: a list, or an array with a first axis of N")
    if truths.shape != (len(pictures), 3) or truths.min() <= 0:
        raise InputError(f"lights must be {len(pictures)} x 3 and positive, one for each picture; got {truths.shape}")
    return of_pictures(pictures, green_normalised(truths), batches.options_for(len(pictures), read_options))


def _read(data: Any, read_options: ReadOptions) -> list[Data]:
    given = data if isinstance(data, list | tuple) else [data]
    paths = [Path(path) for path in given if isinstance(path, str | PathLike)]
    if not paths or len(paths) < len(given):
        raise InputError("data must be the path of a data set or a table, or a list of them; arrays need lights")
    notices: list[str] = []
    parts, _ = read_labelled(paths, read_options, notices.append)
    warn(notices, stacklevel=3)
    return parts


class _EvaluateOptions(TypedDict, total=False):
    lights: ArrayLike | None
    model: FilePath | None
    protocol: Literal["folds", "unseen"] | None
    steps: int | None
    camera: Camera | FilePath | None
    encoding: str | None
    layout: Layout
    channels: str
    mask: ArrayLike | FilePath | None
    black_level: ArrayLike | None
    white_level: ArrayLike | None


_Methods = list[Any] | tuple[str | Function, ...]


@overload
def evaluate(data: _Labelled, method: str | Function = ..., **options: Unpack[_EvaluateOptions]) -> dict[str, Any]: ...
@overload
def evaluate(data: _Labelled, method: _Methods, **options: Unpack[_EvaluateOptions]) -> list[dict[str, Any]]: ...
def evaluate(
    data: _Labelled,
    method: str | Function | _Methods = "auto",
    *,
    lights: ArrayLike | None = None,
    model: FilePath | None = None,
    protocol: Literal["folds", "unseen"] | None = None,
    steps: int | None = None,
    camera: Camera | FilePath | None = None,
    encoding: str | None = None,
    layout: Layout = "hwc",
    channels: str = "rgb",
    mask: ArrayLike | FilePath | None = None,
    black_level: ArrayLike | None = None,
    white_level: ArrayLike | None = None,
) -> dict[str, Any] | list[dict[str, Any]]:
    """Score a method on data sets or tables of estimates: `count`, `mean` and the other statistics, in degrees.

    With `lights`, their N x 3 labels, `data` is N pictures in memory.
    `method` is a method's name, a table's column, or a function that returns the light of one H x W x 3 float32 array:
    linear, with black at 0, white at 1, and masked pixels 0. A list of methods gives a list of results, in which each
    after the first has its `difference` from the first, with `difference_interval` and `wilcoxon_p`. `errors` holds
    each picture's, in the order of `names`. A `model` file takes the place of `auto`, or is scored after the others.
    With a `protocol`, a method that learns is trained afresh for each fold or set, for `steps` batches.

    >>> import greycard, numpy as np
    >>> lights = np.linspace((0.4, 1, 0.8), (0.8, 1, 0.4), 6)
    >>> scenes = np.random.default_rng(0).uniform(0.1, 0.9, (6, 64, 64, 3)) * lights[:, None, None]
    >>> scores = greycard.evaluate(scenes, "grey-world", lights=lights)
    >>> scores["count"], scores["mean"] < 10
    (6, True)
    """
    if (protocol and model) or (steps and not protocol):
        raise InputError("a protocol trains its own models, so it takes steps and no model")
    loaded = None if model is None else load_model(checked_path("model", model))
    if loaded is not None and not isinstance(method, list | tuple):
        if not isinstance(method, str) or registry.check_name(method) not in ("auto", loaded.method):
            raise ModelError(f"{model} holds another method; to compare them, give a list of methods")
        method = "auto"
    given = list(method) if isinstance(method, list | tuple) else [method]
    if not given:
        raise ModelError("the list of methods is empty")
    read_options = ReadOptions.given(camera, encoding, black_level, white_level, mask, layout=layout, channels=channels)
    parts: list[Data] = (
        _read(data, read_options) if lights is None else [labelled_in_memory(data, lights, read_options)]
    )
    contest = contest_of(methods_named(given, parts), parts)
    if loaded is not None:
        contest.methods.pop("auto", None)
    splits = splits_of(protocol, contest.data) if protocol else []
    runs = contest.runs(splits, lambda name: [cross_validate(splits, options_for([], name, None, steps=steps))])
    runs |= {str(model): [comparison.score_all(loaded, contest.data)]} if loaded else {}
    reports = [
        report | {"names": scores.names.tolist(), "errors": scores.errors.tolist()}
        for report, (scores,) in zip(comparison.reports(runs), runs.values(), strict=True)
    ]
    flattered = [f"{comparison.flattery(report)}; use other data" for report in reports if report["trained_on"]]
    warn([*contest.notices, *flattered])
    return reports if isinstance(method, list | tuple) else reports[-1]


def fuse(estimates: ArrayLike, model: FilePath) -> Array:
    """Fuse other methods' estimates with a COCOA model that was trained on a table of them.

    `estimates` is N x inputs x 3, or N x frames x inputs x 3 for a video model, with the inputs in the model's
    order. The result is N x 3, green-normalised.

    >>> import greycard, numpy as np
    >>> rows = [(row, *[red, 1, 0.5] * 3) for row, red in enumerate(np.linspace(0.4, 0.9, 40))]
    >>> np.savetxt("table.csv", rows, "%g", ",", header="name,r,g,b,a_r,a_g,a_b,b_r,b_g,b_b", comments="")
    >>> model = greycard.train("table.csv", "cocoa", steps=200, output="fusing.safetensors")
    >>> greycard.fuse(np.full((4, 2, 3), (0.5, 1, 0.6)), model).shape
    (4, 3)
    """
    loaded = load_model(model)
    if loaded.method not in (*cocoa.STILLS, *cocoa.VIDEO) or loaded.settings["common_space"]:
        raise ModelError(f"{model} is not a COCOA model trained on a table of estimates")
    values, inputs = np.asarray(estimates, np.float64), loaded.settings["inputs"]
    if values.ndim not in (3, 4) or values.shape[-2:] != (len(inputs), 3) or not values.size:
        raise InputError(f"expected N x {len(inputs)} x 3 estimates, from {', '.join(inputs)}; got {values.shape}")
    if not (np.isfinite(values) & (values > 0)).all():
        raise InputError("every estimate must be positive and finite")
    return cocoa.fuse(loaded, values[:, None] if values.ndim == 3 else values[:, -cocoa.WINDOW :])
