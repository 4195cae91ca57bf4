"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Every fast-math liberty except those that assume there is no NaN or infinity: real pixels hold both.
_LIBERTIES = {"reassoc", "contract", "arcp", "afn", "nsz"}


def kernel(function: _Function) -> _Function:
    """Compile on first use and release the GIL. The cache lies beside the source or, if that is read-only, at home."""
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=_LIBERTIES, error_model="numpy")(function))
