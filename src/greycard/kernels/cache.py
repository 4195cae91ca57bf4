"""Where compiled loops are kept between runs.

Numba's own cache ignores a folder that it cannot write to, and loads the whole compiler before it looks in any.
The classes below are private to Numba, so pyproject.toml bounds its version.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from numba import config
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys

_CHOSEN_FOLDER, *_USUAL_FOLDERS = CompileResultCacheImpl._locator_classes[:3]
"""NUMBA_CACHE_DIR; and the folder beside the source and the user's own, which are for when that is not set."""


def _reader_of(place: Any) -> Any:
    """A kind of cache that looks only in `place`, and does not try to write there first."""

    class Unchecked(place):  # type: ignore[misc]
        def ensure_cache_path(self) -> None:
            pass

    class Finder(CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Unchecked,)

    class Reader(FunctionCache):  # type: ignore[misc]
        _impl_class = Finder

    return Reader


_READERS = [_reader_of(place) for place in ([_CHOSEN_FOLDER] if config.CACHE_DIR else _USUAL_FOLDERS)]


class KernelCache(NullCache):  # type: ignore[misc]
    """Loads from Numba's folders, writable or not, and saves to the first that is writable, if one is."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _found(self, signature: Any, context: Any) -> Iterator[Any]:
        for reader in _READERS:
            with suppress(Exception):  # The place is not set, or what it holds is damaged: unpickling raises anything.
                yield reader(self._function)._load_overload(signature, context)
        with suppress(Exception):  # Where it is saved if NUMBA_CACHE_DIR is read-only.
            yield FunctionCache(self._function)._load_overload(signature, context)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Compiled code needs only this, Numba's allocator.
        return next((compiled for compiled in self._found(signature, context) if compiled is not None), None)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(RuntimeError, OSError):  # Nowhere is writable, or the disk is full.
            cache = FunctionCache(self._function)
            try:
                cache.save_overload(signature, compiled)
            except Exception:  # Its index is damaged.
                cache.flush()
                cache.save_overload(signature, compiled)
