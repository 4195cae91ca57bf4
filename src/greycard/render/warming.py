"""Correcting small pictures in memory while the loop for their kind is still being compiled.

Loading the compiler takes a third of a second, and compiling a second more. NumPy corrects such a picture in a few
hundredths, to within one level. A program that corrects only one never loads the compiler at all.
"""

import os
import sys
from collections.abc import Hashable
from threading import Lock, Thread

import numpy as np

from greycard.core.image import Image
from greycard.render.correction import Correction
from greycard.render.pixels import by_definition, corrected_pixels
from greycard.types import Array

_MOST_PIXELS = 1280 * 720
_ANY_CAST = np.array([1.2, 1, 0.8])
_SWITCH_SECONDS = 1e-4
"""The compiler is mostly Python. While it works, it must hand back the interpreter this soon to the program's loop."""

_compiling = Lock()
_compilers: dict[Hashable, Thread | None] = {}
"""For each kind of picture that has been met. The second of its kind starts one."""


def _compile(image: Image, out: Array) -> None:
    with _compiling:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            corrected_pixels(image, Correction.for_image(image, _ANY_CAST), out)
        finally:
            sys.setswitchinterval(usual)


def finish() -> None:
    """Wait for every compiler. A child that was forked beside one would inherit its locks, and hang."""
    for compiler in list(_compilers.values()):
        if compiler and compiler.is_alive():
            compiler.join()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=finish)


def _is_ready(image: Image, out: Array) -> bool:
    pixels, is_in_place = image.pixels, np.may_share_memory(image.pixels, out)
    layout = pixels.dtype, pixels.shape[2], pixels.flags.c_contiguous, out.flags.c_contiguous, is_in_place
    if not _compilers and "greycard.render.compiled" in sys.modules:  # The program has waited for a loop already.
        return True
    if (kind := (*layout, image.encoding, image.full_range)) not in _compilers:
        _compilers[kind] = None
        return False
    if (compiler := _compilers[kind]) is None:
        copy = image.replace(pixels=pixels.copy("K"))
        room = copy.pixels if is_in_place else np.empty_like(out)
        (compiler := Thread(target=_compile, args=(copy, room))).start()
        _compilers[kind] = compiler
    return not compiler.is_alive()


def corrected_without_waiting(image: Image, correction: Correction | None, out: Array) -> Array:
    """As `corrected_pixels`. A picture that needs no correction counts too, so the loop is ready for the first cast."""
    is_small = image.shape[0] * image.shape[1] <= _MOST_PIXELS and image.pixels.shape[2] > 1
    if is_small and not _is_ready(image, out) and correction and not correction.has_a_stage:
        return by_definition(image, correction, out)
    return corrected_pixels(image, correction, out)
