"""The one way in which loops are compiled."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Every fast-math liberty except those that assume there is no NaN or infinity: real pixels hold both.
_LIBERTIES = {"reassoc", "contract", "arcp", "afn", "nsz"}
THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: _Function) -> _Function:
    """Compile on first use and release the GIL. The cache lies beside the source or, if that is read-only, at home."""
    compiled = numba.njit(nogil=True, fastmath=_LIBERTIES, error_model="numpy")(function)
    with suppress(RuntimeError):  # Nowhere is writable, as in a locked-down container, so it compiles on each run.
        compiled.enable_caching()
    return cast(_Function, compiled)


def over_rows(work: Callable[[slice], None], height: int, width: int) -> None:
    """Share a picture's rows among up to NUMBA_NUM_THREADS threads, with half a megapixel or more for each.

    The threads last for this call alone. Numba's own would outlive it, and hang a process that later forks.
    """
    count = max(min(THREADS, height * width // 500_000), 1)
    first, *rest = (slice(height * part // count, height * (part + 1) // count) for part in range(count))
    with ThreadPoolExecutor(count) as pool:
        others = pool.map(work, rest)
        work(first)
        list(others)
