"""Working through a batch, a few pictures to a thread at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from greycard.balance.light_sources import Estimated, LightSource
from greycard.core.arrays import cores
from greycard.errors import InputError
from greycard.estimators.experts import AT_ONCE
from greycard.pictures.batches import options_for
from greycard.pictures.opening import is_file, open_picture
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions

_Result = TypeVar("_Result")
_GROUPS_TO_A_THREAD = 4
"""At least, so that the threads end at about the same time."""


def _threads() -> int:
    """As many as the kernels use, found without importing Numba."""
    return int(os.environ.get("NUMBA_NUM_THREADS", cores()))


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"picture {index} of the batch: {error}") from None


def _found_at_once(pictures: Sequence[Picture], light_sources: Sequence[LightSource]) -> Sequence[LightSource]:
    """Findings in place of the light sources, where that saves time."""
    shared = light_sources[0]
    if isinstance(shared, Estimated) and all(other is shared for other in light_sources):
        with suppress(InputError):  # It is met again with each picture alone, and can then name its own.
            return shared.find_at_once(pictures) or light_sources
    return light_sources


def for_each(
    sources: Sequence[Any],
    options: ReadOptions,
    light_sources: Sequence[LightSource],
    work: Callable[[int, Any, LightSource], _Result],
) -> list[_Result]:
    """`work` for each index, open picture and light source. Files take room, so a thread opens one at a time."""
    count, each = len(sources), options_for(len(sources), options)
    size = 1 if any(map(is_file, sources)) else min(count // (_GROUPS_TO_A_THREAD * _threads()) or 1, AT_ONCE)

    def of_group(group: range) -> list[_Result]:
        pictures, results = [], []
        with ExitStack() as opened:
            for index in group:
                with _naming(index):
                    pictures.append(opened.enter_context(open_picture(sources[index], each[index])))
            found = _found_at_once(pictures, light_sources[group.start : group.stop])
            for index, picture, light_source in zip(group, pictures, found, strict=True):
                with _naming(index):
                    results.append(work(index, picture, light_source))
        return results

    first = of_group(range(1)) if count else []  # Alone, so that only one thread loads the model.
    with ThreadPoolExecutor(_threads()) as pool:
        groups = pool.map(of_group, (range(count)[start : start + size] for start in range(1, count, size)))
        return first + [result for results in groups for result in results]
