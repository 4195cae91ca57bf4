"""The stored values of black and of white."""

from typing import Any

import numpy as np

from greycard.errors import InputError
from greycard.types import Array

CLIPPED = 0.98
"""From this share of the white level upwards, a value counts as clipped."""
TOPS: dict[np.dtype[Any], int] = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
"""The integer types that the kernels read directly, and their greatest values."""
_FAR_BELOW_BLACK = -0.1
_FAR_ABOVE_WHITE = 16
_MOST_NEGATIVE_VALUES = 0.34
_MOST_NEGATIVE_PIXELS = 0.01
_MOST_ABOVE_WHITE = 0.01


def usual_white(dtype: np.dtype[Any]) -> float:
    """White when nobody states it: 1 for floats, and the top of an integer type."""
    if dtype.kind == "f":
        return 1.0
    if dtype.itemsize > 4:
        raise InputError(f"{dtype} pixels need a white_level, or convert them to uint8 or uint16")
    return TOPS.get(dtype) or np.iinfo(dtype).max


def checked_level(name: str, value: Any, colours: str = "rgb") -> Array:
    """One level for each letter of `colours`, from one number, three for r, g and b, or one for each letter."""
    try:
        given = np.array(value, np.float32).ravel().tolist()
    except (TypeError, ValueError):
        given = []
    if len(given) == 3:
        given = [given["rgb".index(colour)] for colour in colours]
    if len(given) not in (1, len(colours)):
        for_each_site = f", or four in the order {colours}" if len(colours) == 4 else ""
        raise InputError(f"{name} must be one number, or three for r, g and b{for_each_site}")
    if not abs(sum(given)) < np.inf:
        raise InputError(f"{name} must be finite")
    return np.array(given * (len(colours) // len(given)), np.float32)


def check_white_above_black(white: Any, black: Any) -> None:
    if np.less_equal(white, black).any():
        raise InputError(f"the white level ({np.min(white):g}) must be above the black ({np.max(black):g})")


def check_encoded(signal: Array, *, may_pass_white: bool) -> None:
    """Refuse N x 3 values that plainly do not run from 0 to 1. Resizing and wide gamuts go only a little past."""
    is_negative = (signal < _FAR_BELOW_BLACK) & (
        signal > np.fmin.reduce(signal, None)
    )  # One value may mark the missing.
    if is_negative.mean() > _MOST_NEGATIVE_VALUES or is_negative.all(1).mean() > _MOST_NEGATIVE_PIXELS:
        raise InputError(
            "much of this picture is below black, as in a normalised tensor; undo that, "
            "or if it runs from -1 to 1, give --black-level -1 (black_level=-1)"
        )
    if not may_pass_white and np.mean((signal > _FAR_ABOVE_WHITE) & (signal < np.inf)) > _MOST_ABOVE_WHITE:
        raise InputError(
            "its values go far past the white level, which for floats is 1; "
            "if they run to 255, say so with --white-level (white_level=)"
        )


def passes_one(floats: Array) -> bool:
    """Whether any is finite and over 1. Floats sort as their bits do, and NumPy finds the greatest integer quicker."""
    if floats.dtype.isnative and floats.itemsize <= 8:
        bits = np.dtype(f"i{floats.itemsize}")
        greatest = np.array(floats.view(bits).max()).view(floats.dtype)
        if np.isfinite(greatest):
            return bool(greatest > 1)
    return bool(((floats > 1) & (floats < np.inf)).any())
