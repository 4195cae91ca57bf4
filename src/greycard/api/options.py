"""What the public functions take, spelt out for a type checker, and how they speak to their caller."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, TypedDict, TypeVar

from numpy.typing import ArrayLike

from greycard.balance.light_sources import LightSource, light_source
from greycard.balance.taste import Taste
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import InputError
from greycard.estimators.own_function import Function
from greycard.pictures.opening import with_flat
from greycard.pictures.read_options import ReadOptions
from greycard.types import Array, EncodingName, FilePath, Layout, Method


class Tensor(Protocol):
    def new_tensor(self, data: Any, /) -> Any: ...


class PilImage(Protocol):
    def getbands(self) -> Any: ...


Encoded: TypeAlias = bytes | bytearray | memoryview | IO[bytes]
AnyPicture: TypeAlias = FilePath | Encoded | ArrayLike | Image | Tensor | PilImage
Light: TypeAlias = Estimate | Sequence[float] | Array
Lights: TypeAlias = Light | Sequence[Light] | None
Kind = TypeVar("Kind", bound=Array | Tensor | PilImage)
"""What `correct` gives back as it came."""


class EstimateOptions(TypedDict, total=False):
    method: Method | Function
    model: FilePath | None
    caution: float
    taste: Taste | FilePath | None
    camera: Camera | FilePath | None
    encoding: EncodingName | None
    layout: Layout
    channels: str
    mask: ArrayLike | FilePath | None
    black_level: ArrayLike | None
    white_level: ArrayLike | None
    patch: Sequence[int] | None
    chart: bool
    background: bool
    match: AnyPicture | None
    as_shot: ArrayLike | None
    lux: float | None
    flat: AnyPicture | None


class CorrectOptions(EstimateOptions, total=False):
    strength: float
    mood: float
    exposure: float | None
    quality: int | None
    size: int | None
    output: FilePath | None
    overwrite: bool
    temperature: float | None
    tint: float | None
    restore: bool
    true_colours: bool


_Function = TypeVar("_Function", bound=Callable[..., Any])
_OF_READING = inspect.signature(ReadOptions).parameters
_OF_THE_LIGHT = inspect.signature(light_source).parameters


def with_estimate_options(function: _Function) -> _Function:
    """For a function that takes them as `**options`: have `help` and `inspect` list each, with its default."""
    own, defaults = inspect.signature(function), {**_OF_READING, **_OF_THE_LIGHT}
    listed = [
        defaults[name].replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=annotation)
        for name, annotation in EstimateOptions.__annotations__.items()
    ]
    function.__signature__ = own.replace(parameters=[*list(own.parameters.values())[:-1], *listed])  # type: ignore[attr-defined]
    return function


def reading_and_light(given: Mapping[str, Any], **more: Any) -> tuple[ReadOptions, LightSource]:
    """From `EstimateOptions`, and `more` of `light_source`'s."""
    if unknown := given.keys() - EstimateOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    of_reading = {name: value for name, value in given.items() if name in _OF_READING}
    flat, camera = of_reading.pop("flat", None), of_reading.pop("camera", None)
    options = with_flat(ReadOptions.given(camera, **of_reading), flat)
    of_the_light = {name: value for name, value in given.items() if name in _OF_THE_LIGHT}
    return options, light_source(options=options, **of_the_light, **more)


def warn(notices: Iterable[str], stacklevel: int = 2) -> None:
    """Each notice once, from the line that called the public function."""
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, stacklevel=stacklevel + 1)


def checked_path(name: str, value: object) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{name} must be given by path, got {type(value).__name__}")
    return Path(value)


def listed(value: object) -> list[object]:
    """Several things, one thing, or none."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]
