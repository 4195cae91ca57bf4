"""Several pictures given as one: an array with a first axis of N, or a list."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import InputError
from greycard.pictures import mosaic
from greycard.pictures.opening import is_encoded
from greycard.pictures.pil import is_pil
from greycard.pictures.read_options import ReadOptions
from greycard.pictures.tensors import is_tensor, to_array
from greycard.pictures.ycbcr import is_in_planes


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def _is_stack(shape: Sequence[int], layout: str) -> bool:
    if layout in ("hwc", "chw") or len(shape) != 3:
        return len(shape) == 4
    return shape[2] != (2 if layout in ("yuyv", "uyvy") else 1)


def pictures_of(source: Any, layout: str) -> Sequence[Any] | None:
    """The pictures of a batch. None if `source` is one picture. What only looks like a batch is refused."""
    if _is_array(source):
        if layout in mosaic.ORDERS and (shape := tuple(source.shape))[2:] in ((3,), (4,)):
            raise InputError(f"layout {layout} is H x W, and shape {shape} has its colours already; leave it out")
        return list(to_array(source)) if _is_stack(source.shape, layout) else None
    if not isinstance(source, list | tuple) or not source or is_in_planes(source, layout):
        return None
    first = source[0]
    if isinstance(first, str | os.PathLike):
        raise InputError("a batch holds pictures in memory; give paths one at a time, or to estimate_series")
    if _is_array(first):
        return source if _is_stack((len(source), *first.shape), layout) else None
    is_picture = isinstance(first, Image) or is_pil(first) or is_encoded(first) or is_in_planes(first, layout)
    return source if is_picture else None


def options_for(count: int, options: ReadOptions) -> list[ReadOptions]:
    """A mask of N x H x W or N x 1 x H x W, an `as_shot` of N x 3 and a `lux` of N have one for each picture."""
    each: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, axes_of_one in (("mask", 2), ("as_shot", 1), ("lux", 0)):
        given = getattr(options, name)
        if not (_is_array(given) or isinstance(given, list | tuple)) or (values := to_array(given)).ndim <= axes_of_one:
            continue
        if len(values) != count:
            raise InputError(f"a batch of {count} pictures takes one {name} or {count}, got {len(values)}")
        for changes, value in zip(each, values, strict=True):
            changes[name] = value[0] if name == "mask" and value.shape[:-2] == (1,) else value
    return [replace(options, **changes) if changes else options for changes in each]


def lights_for(count: int, light: Any) -> list[Any]:
    """One light serves every picture."""
    lights = to_array(light) if is_tensor(light) else light
    is_sequence = isinstance(lights, list | tuple) or (isinstance(lights, np.ndarray) and lights.ndim > 0)
    if not is_sequence or not all(isinstance(one, Estimate) or np.ndim(one) for one in lights):
        return [lights] * count
    if len(lights) not in (1, count):
        raise InputError(f"a batch of {count} pictures takes one light or {count}, got {len(lights)}")
    return list(lights) * (1 if len(lights) == count else count)
