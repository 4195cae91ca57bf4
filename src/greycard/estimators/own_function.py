"""A user's own estimator, as a function from pixels to a light."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from greycard.colour.angles import green_normalised
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import ModelError
from greycard.estimators.base import Prediction
from greycard.types import Array

Function = Callable[..., ArrayLike | Estimate]
"""It takes H x W x 3 float32 pixels and, if it has a parameter of that name, the `camera`."""
ALLOWED = "GREYCARD_FUNCTIONS"
"""The environment variable that lists the functions which a model file may call."""
_NAMED: dict[str, Function] = {}
"""Those that the user has named in this process."""


def names_a_function(name: str) -> bool:
    """As `module:function` does, and `grey-edge:1,6,2` does not."""
    module, colon, _ = name.partition(":")
    return bool(colon) and "-" not in module and not module.lower().endswith(("grey_edge", "gray_edge"))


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
    _NAMED[name] = function
    return _NAMED[name]


def trust(name: str) -> Function:
    """The user has named it themselves."""
    return _NAMED.get(name) or import_function(name)


def full_name_of(function: Function) -> str:
    """As `import_function` takes it. In this process the name serves even for one that cannot be imported."""
    name = f"{function.__module__}:{getattr(function, '__qualname__', name_of(function))}"
    if _NAMED.get(name, function) is not function and "<lambda>" in name:
        raise ModelError("a model knows its inputs by name, so define each function with def")
    _NAMED[name] = function
    return name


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


def _takes_the_camera(function: Function) -> bool:
    with suppress(TypeError, ValueError):  # A compiled function may have no signature.
        return "camera" in signature(function).parameters
    return False


def light_of(function: Function, image: Image, where: str) -> Array:
    pixels = linear_pixels(image)
    try:
        answer = function(pixels, camera=image.camera) if _takes_the_camera(function) else function(pixels)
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


class OwnFunction:
    """An `Estimator`."""

    has_posterior = False

    def __init__(self, name: str, function: Function) -> None:
        self.name, self._function = name, function

    @classmethod
    def named_by_a_model(cls, name: str) -> "OwnFunction":
        """A COCOA model may come from anyone, so only a function that the user has named too is run."""
        if name not in _NAMED and name not in os.environ.get(ALLOWED, "").replace(",", " ").split():
            raise ModelError(f"this model calls the function {name}; if you trust that, set {ALLOWED}={name}")
        return cls(name, trust(name))

    def predict(self, image: Image) -> Prediction:
        return Prediction(light_of(self._function, image, "a picture"))
