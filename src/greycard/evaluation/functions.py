"""A user's own estimator, as a function from pixels to a light."""

import sys
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from greycard.colour.angles import green_normalised
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.datasets.dataset import Dataset
from greycard.errors import ModelError
from greycard.types import Array, Progress, quiet

Function = Callable[[NDArray[np.float32]], ArrayLike | Estimate]


def name_of(function: Function) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def import_function(name: str) -> Function:
    """`module:function`, where the module may be in the working folder."""
    module, _, attributes = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        function: Any = reduce(getattr, attributes.split("."), import_module(module.removesuffix(".py")))
    except Exception as error:  # Importing runs the user's code.
        raise ModelError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise ModelError(f"{name} is not a function")
    return function  # type: ignore[no-any-return]


def linear_pixels(image: Image) -> NDArray[np.float32]:
    """A new H x W x 3 array, with black at 0 and white at 1. What is masked or missing is 0."""
    pixels = image.scaled(image.rgb)
    pixels[~np.isfinite(pixels).all(-1)] = 0
    pixels = pixels.clip(0, None if image.hdr else 1)
    if image.encoding is not None:
        pixels = image.encoding.curve.decode(pixels)
    if image.mask is not None:
        pixels[~image.mask] = 0
    return np.ascontiguousarray(pixels, np.float32)


def as_numbers(light: Any) -> Array:
    """An `Estimate`, a sequence, an array or a tensor, as float64. Raises TypeError or ValueError for all else."""
    if isinstance(light, Estimate):
        light = light.illuminant
    if hasattr(light, "tolist"):  # Unlike NumPy's own conversion, this takes a tensor with gradients or on a GPU.
        light = light.tolist()
    return np.asarray(light).astype(np.float64, casting="same_kind")


def _light_of(function: Function, image: Image, where: str) -> Array:
    pixels = linear_pixels(image)
    try:
        answer = function(pixels)
    except Exception as error:
        raise ModelError(f"{name_of(function)} failed on {where}: {type(error).__name__}: {error}") from error
    try:
        light = as_numbers(answer).reshape(3)
    except (TypeError, ValueError):
        got = f"an array of shape {tuple(answer.shape)}" if hasattr(answer, "shape") else f"{answer!r:.60}"
        raise ModelError(f"{name_of(function)} returned {got} for {where}; a light is three numbers, r, g, b") from None
    if not (np.isfinite(light).all() and light.min() > 0):
        raise ModelError(f"{name_of(function)} returned {light.tolist()} for {where}; a light is positive and finite")
    return green_normalised(light)


def lights_of(function: Function, dataset: Dataset, progress: Progress = quiet) -> Array:
    lights = []
    for name, image in zip(dataset.names, dataset.images(), strict=True):
        lights.append(_light_of(function, image, f"{name} of {dataset.name}"))
        progress(f"scoring {dataset.name}", len(lights), len(dataset))
    return np.array(lights)
