"""What the public functions take, spelt out for a type checker, and how they speak to their caller."""

import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, TypedDict, TypeVar

from numpy.typing import ArrayLike

from greycard.balance.taste import Taste
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import InputError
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
    method: Method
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
