"""Type aliases shared by every room."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:  # So that `--help` does not wait for NumPy.
    Array = Any

FilePath: TypeAlias = str | PathLike[str]
RGB: TypeAlias = tuple[float, float, float]
Method: TypeAlias = Literal[
    "auto",
    "dense",
    "dense-rendered",
    "multi-hypothesis",
    "cocoa",
    "cocoa-fast",
    "cocoa-video",
    "cocoa-video-fast",
    "cocoa-video-plus",
    "shades-of-grey",
    "grey-edge-1",
    "grey-edge-2",
    "general-grey-world",
    "grey-world",
    "white-patch",
    "pca",
    "grayness-index",
]
METHODS: tuple[str, ...] = get_args(Method)
EncodingName: TypeAlias = Literal[
    "linear",
    "srgb",
    "linear-srgb",
    "display-p3",
    "adobe-rgb",
    "bt709",
    "hlg",
    "pq",
    "s-log3",
    "v-log",
    "c-log",
    "c-log2",
    "c-log3",
    "f-log",
    "f-log2",
    "log-c3",
    "apple-log",
]
Layout: TypeAlias = Literal[
    "hwc", "chw", "nv12", "nv21", "p010", "i420", "yv12", "yuyv", "uyvy", "rggb", "bggr", "grbg", "gbrg"
]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a task's name, the steps done, and the steps in all (0 when unknown)."""


def quiet(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def is_traced(value: object) -> bool:
    """Whether this stands for an array in a graph that is being exported, and so has no values yet."""
    return hasattr(value, "graph_value")
