"""Type aliases shared by every room."""

from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | PathLike[str]
RGB: TypeAlias = tuple[float, float, float]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a task's name, the steps done, and the steps in all (0 when unknown)."""


def quiet(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
