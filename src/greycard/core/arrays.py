"""Going over a picture's pixels, and what lets the same NumPy code be traced into an exported graph."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from greycard.types import Array, is_traced

STRIP_PIXELS = 2**17
"""So many pixels' intermediate values stay in the processor's cache."""


def evenly_spaced(size: Any, count: int) -> Array:
    """The indices at the middles of `count` equal parts of `size`."""
    indices: Array = (2 * np.arange(count) + 1) * size // (2 * count)
    return indices


def shrunk_shape(shape: Sequence[int], longest: int) -> tuple[int, int]:
    """A height and width in the proportions of `shape`, with neither above `longest`. It never enlarges."""
    scale = min(longest / max(shape[:2]), 1)
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def picked(values: Array, shape: Sequence[int]) -> Array:
    """Evenly spaced rows and columns of `values`, as many as `shape` has."""
    return values[evenly_spaced(len(values), shape[0])].take(evenly_spaced(values.shape[1], shape[1]), 1)


def strips(pixels: Array) -> Iterator[slice]:
    """A picture's rows, a few at a time."""
    step = -(-STRIP_PIXELS // pixels.shape[1])
    return (slice(top, top + step) for top in range(0, len(pixels), step))


def in_type(values: Array, dtype: np.dtype[Any]) -> Array:
    """Floats, rounded and held within this type. They may be changed."""
    if dtype.kind != "f":
        values = values.astype(np.float64) if dtype.itemsize > 2 else values  # float32 cannot hold its ends.
        values = np.rint(values, out=values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=values)
    return values.astype(dtype, copy=False)


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def possibly(condition: Any) -> bool:
    """For skipping work that would change nothing. A graph has no branches, so while one is traced this is true."""
    return is_traced(condition) or bool(condition)


def ramp(value: Any, start: float, end: float) -> Array:
    """0 at `start` and before it, 1 at `end` and beyond it, and a straight line between."""
    share: Array = np.minimum(np.maximum((value - start) / (end - start), 0), 1)
    return share


class Ramp(NamedTuple):
    """A weight that rises from 0 at `start` to 1 at `end`."""

    start: float
    end: float

    def at(self, values: Any) -> Any:
        return ramp(values, self.start, self.end)
