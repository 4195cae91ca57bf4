"""The one way in which loops are compiled."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Every fast-math liberty except those that assume there is no NaN or infinity: real pixels hold both.
_LIBERTIES = {"reassoc", "contract", "arcp", "afn", "nsz"}
THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: _Function) -> _Function:
    """Compile on first use and release the GIL. The cache lies beside the source or, if that is read-only, at home."""
    compiled = numba.njit(nogil=True, fastmath=_LIBERTIES, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # Nowhere is writable, as in a locked-down container, so it compiles on each run.
        compiled.enable_caching()
    return cast(_Function, compiled)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork. Numba's own would hang the child."""
    return ThreadPoolExecutor(THREADS, f"greycard-{process}")


def over_rows(work: Callable[[slice], None], height: int, width: int) -> None:
    """Share a picture's rows among up to NUMBA_NUM_THREADS threads, with half a megapixel or more for each.

    Each takes the next strip when it is free, so one that wakes late, or is busy with another picture, delays nothing.
    """
    count = min(THREADS, height * width // 500_000)
    if count < 2:
        return work(slice(height))
    step = -(-height // (8 * count))
    tops = iter(range(0, height, step))

    def drain() -> None:
        for top in tops:
            work(slice(top, top + step))

    helpers = []
    with suppress(RuntimeError):  # Once the main thread has ended, a pool takes no more work.
        helpers = [_helpers(os.getpid()).submit(drain) for _ in range(count - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return None
