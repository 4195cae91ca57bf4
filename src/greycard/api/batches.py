"""Sharing a batch among the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from greycard.balance.light_sources import Estimated, LightSource
from greycard.core.arrays import cores
from greycard.errors import InputError
from greycard.estimators.experts import AT_ONCE, Map
from greycard.pictures.batches import options_for
from greycard.pictures.opening import in_memory, is_file, open_picture
from greycard.pictures.read_options import ReadOptions

_Result = TypeVar("_Result")
_GROUP = 32 * AT_ONCE
"""So many pictures in memory are open at a time."""


def _threads() -> int:
    """As many as the kernels use, found without importing Numba."""
    return int(os.environ.get("NUMBA_NUM_THREADS", cores()))


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"picture {index} of the batch: {error}") from None


def for_each(
    sources: Sequence[Any],
    options: ReadOptions,
    light_sources: Sequence[LightSource],
    work: Callable[[int, Any, LightSource], _Result],
) -> list[_Result]:
    """`work` for each index, open picture and light source."""
    count, each = len(sources), options_for(len(sources), options)

    def alone(index: int) -> _Result:
        with _naming(index), open_picture(sources[index], each[index]) as picture:
            return work(index, picture, light_sources[index])

    def at_once(group: range, run: Map) -> list[_Result] | None:
        """Threads that all run short steps of NumPy lose a quarter of their time to the GIL, so only this one does."""
        shared, pictures, results = light_sources[0], [], []
        if len(group) < AT_ONCE or not isinstance(shared, Estimated):
            return None
        if any(is_file(sources[index]) or light_sources[index] is not shared for index in group):
            return None
        for index in group:
            with _naming(index):
                pictures.append(in_memory(sources[index], each[index]))
        if (findings := shared.find_at_once(pictures, run)) is None:
            return None
        for index, picture in zip(group, pictures, strict=True):
            with _naming(index):
                results.append(work(index, picture, next(findings)))
        return results

    results = [alone(0)] if count else []  # So that only one thread loads the model.
    with ThreadPoolExecutor(_threads()) as pool:
        run: Map = pool.map if _threads() > 1 else map
        for start in range(1, count, _GROUP):
            group = range(start, min(start + _GROUP, count))
            results += at_once(group, run) or run(alone, group)
    return results
