"""A `Correction` in the form that the kernels take. Importing this imports Numba."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from greycard.colour import curves
from greycard.core.arrays import in_type, strips
from greycard.core.image import Image, OnDemand
from greycard.core.levels import TOPS
from greycard.core.shading import interpolated
from greycard.core.ycbcr import YCbCr
from greycard.kernels import correction as kernels
from greycard.kernels import halves, stages
from greycard.kernels import mosaic as mosaic_kernels
from greycard.kernels import rgb as rgb_kernels
from greycard.kernels import ycbcr as ycbcr_kernels
from greycard.kernels.correction import CurveCode, Mending, Numbers
from greycard.kernels.jit import over_rows, read_only
from greycard.render.correction import Correction, floor_of
from greycard.render.tone_curved import BENDS
from greycard.types import Array

_TABLE_STEPS = 65535
"""So fine that nothing need be interpolated, and every 8- or 16-bit signal has an entry of its own."""
_BYTE_TOP = 255
_NO_BENDS = ((np.float32(0),) * 10,) * BENDS
_NO_CHANGE = Correction(curves.LINEAR, np.eye(3), None)


def _square(curve: curves.Power, top: float) -> tuple[Array, Array]:
    """The numbers of a SQUARE code, for a signal that runs to `top`."""
    span, knee, slope = top * (1 + curve.offset), top * curve.knee, top * curve.slope
    decode = [1 / span, curve.offset / (1 + curve.offset), knee, 1 / slope]
    encode = [span, -top * curve.offset, knee / slope, slope]
    return np.array(decode, np.float32), np.array(encode, np.float32)


@lru_cache(32)
def curve_code(curve: curves.Curve) -> CurveCode:
    if curve == curves.LINEAR:
        return CurveCode(kernels.STRAIGHT, np.empty(0, np.float32), np.empty(0, np.float32))
    if isinstance(curve, curves.Power) and curve.gamma == 2:
        return CurveCode(kernels.SQUARE, *_square(curve, 1))
    steps = np.linspace(0, 1, _TABLE_STEPS + 1)
    floor = np.float32(floor_of(curve))
    decode, encode = curve.decode(steps), curve.encode(floor + (1 - floor) * steps**4)
    return CurveCode(kernels.TABLE, decode.astype(np.float32), encode.astype(np.float32), floor)


@lru_cache(32)
def _settings(correction: Correction, *, bgr: bool) -> tuple[Numbers, Mending]:
    """The matrix and what follows it, for this order of channels."""
    order, shoulder, rows = slice(None, None, -1 if bgr else 1), np.zeros(2, np.float32), _NO_BENDS
    if correction.shoulder:
        start, end = correction.shoulder
        shoulder[:] = 1 / (end - start), -start / (end - start)
    if correction.bends:
        rows = tuple(map(tuple, np.concatenate([part[:, order] for part in correction.bends], 1, dtype=np.float32)))
    matrix = correction.matrix[order, order].astype(np.float32)
    return tuple(matrix.flat), (tuple(shoulder), bool(correction.bends), rows)


@lru_cache(32)
def _for_bytes(curve: curves.Curve) -> tuple[Numbers, Numbers]:
    """A SQUARE code's numbers for a signal that runs to 255."""
    assert isinstance(curve, curves.Power)
    decode, encode = _square(curve, _BYTE_TOP)
    return tuple(decode), tuple(encode)


def _flat(pixels: Array) -> Array:
    """A view of H x W x C pixels that are interleaved in memory, or planes."""
    return (pixels if pixels.flags.c_contiguous else pixels.transpose(2, 0, 1)).reshape(-1)


def _order_of(pixels: Array) -> str | None:
    """In memory, if it is one that the kernels take."""
    return "hwc" if pixels.flags.c_contiguous else "chw" if pixels.transpose(2, 0, 1).flags.c_contiguous else None


def _correct_as_stored(pixels: Array, out: Array, image: Image, correction: Correction) -> None:
    """Both have one order in memory, and a type that the kernels take."""
    (height, width, channels), is_interleaved = pixels.shape, pixels.flags.c_contiguous
    source, target = _flat(pixels), _flat(out)
    layout = read_only(source), target, (0,) * (channels if is_interleaved else 1), height * width
    code, order = curve_code(correction.curve), slice(None, None, -1 if image.bgr else 1)
    numbers: tuple[Any, ...] = (tuple(image.black[order]), tuple((image.white - image.black)[order])), code
    correct: Callable[..., None] = rgb_kernels.correct_rgb
    is_usual = code.kind == kernels.SQUARE and pixels.dtype == np.uint8 and image.full_range
    if is_usual and not np.may_share_memory(source, target):
        correct, numbers = rgb_kernels.correct_bytes, (_for_bytes(correction.curve),)
    settings = *numbers, *_settings(correction, bgr=image.bgr)
    over_rows(lambda at: correct(*layout, tuple(width * y for y in at.indices(height)[:2]), *settings), height, width)
    if not is_interleaved:
        out[..., 3:] = pixels[..., 3:]


def _corrected_copy(pixels: Array, order: str | None, image: Image, correction: Correction) -> Array:
    with np.errstate(over="ignore"):
        native = pixels.dtype.newbyteorder("=")
        dtype = native if native in (*TOPS, np.float16) else np.float32
        copy = np.array(pixels, dtype, order="K" if order else "C")
    if dtype != np.float16:
        _correct_as_stored(copy, copy, image, correction)
        return copy if dtype == native else in_type(copy, native)
    bits, singles = _flat(copy).view(np.uint16), np.empty_like(copy, np.float32)
    halves.widen(bits, _flat(singles))
    _correct_as_stored(singles, singles, image, correction)
    halves.narrow(_flat(singles), bits)
    return copy


def correct_by_kernel(image: Image, correction: Correction, out: Array) -> None:
    """Pixels of another type or order than the kernels take are converted a strip at a time."""
    pixels, order = image.pixels, _order_of(image.pixels)
    if pixels.dtype in (*TOPS, np.float32) and order and order == _order_of(out):
        return _correct_as_stored(pixels, out, image, correction)

    def correct_strips(at: slice) -> None:
        for rows in strips(out[at]):
            out[at][rows] = _corrected_copy(pixels[at][rows], order, image, correction)

    return over_rows(correct_strips, *image.shape)


def _stage_kernel(image: Image, correction: Correction) -> Callable[[Array, Array, slice], None]:
    """It takes some of the picture's rows, room for them, and their place."""
    (height, width, channels), order = image.pixels.shape, slice(None, None, -1 if image.bgr else 1)
    black, span = image.black[order], (image.white - image.black)[order]
    if (shading := correction.shading) is None:
        table = correction.table() * span[order] + black[order]
        table = np.ascontiguousarray(table.transpose(2, 1, 0, 3)[..., ::-1]) if image.bgr else table
        return lambda rows, out, _: stages.look_up(rows, out, (0,) * channels, (tuple(black), tuple(span)), table)

    knots, across = np.arange(shading.gains.shape[1]), shading.knots_along(width)
    gains = np.ones((len(knots), width, channels), np.float32)
    gains[..., :3] = np.dstack([interpolated(grid, knots, across) for grid in shading.gains[order]])
    levels = np.tile([[*black, 0][:channels], [*span, TOPS.get(image.dtype, 1)][:channels]], width).astype(np.float32)
    settings = (
        levels,
        curve_code(correction.curve),
        1.0 if correction.shoulder else np.inf,
        gains.reshape(len(knots), -1),
    )
    return lambda rows, out, at: stages.even(rows, out, *settings, shading.knots_along(height)[at])


def apply_stage(image: Image, correction: Correction, out: Array) -> None:
    pixels, stage = image.pixels, _stage_kernel(image, correction)
    dtype = pixels.dtype if pixels.dtype in TOPS else np.float32

    def apply_to(at: slice) -> None:
        rows, is_direct = np.ascontiguousarray(pixels[at], dtype), out.dtype == dtype and out.flags.c_contiguous
        result = out[at] if is_direct else np.empty_like(rows)
        stage(read_only(rows).reshape(len(rows), -1), result.reshape(len(rows), -1), at)
        if not is_direct:
            out[at] = in_type(result, out.dtype) if dtype == np.float32 else result

    over_rows(apply_to, *image.shape)


def rgb_of(frame: YCbCr) -> OnDemand:
    """The frame's encoded RGB, over the full range of 8 bits, or of 16 if it is deeper."""
    planes = tuple((read_only(rows), shift) for rows, shift in frame.planes)
    dtype = np.dtype(np.uint8 if frame.coding.top == _BYTE_TOP else np.uint16)

    def at(rows: Array, columns: Array) -> Array:
        rgb = np.empty((len(rows), len(columns), 3), dtype)
        ycbcr_kernels.rgb_at(planes, frame.subsampling, tuple(frame.coding), rows, columns, rgb)
        return rgb

    return OnDemand((frame.height, frame.width, 3), dtype, at)


def correct_planes(frame: YCbCr, correction: Correction | None) -> None:
    """Correct a frame in place. Without a correction the loop is only compiled, so that a first cast stalls nothing."""
    planes = tuple((rows, shift) for rows, shift in frame.planes)
    lines = 0 if correction is None else len(frame.planes[1].rows)
    correction = correction or _NO_CHANGE
    if correction.has_a_stage:  # A table changes the contrast within a cell too.
        before = rgb_of(frame).whole()
        apply_stage(Image(before, encoding="srgb"), correction, after := np.empty_like(before))
        return ycbcr_kernels.add_change(planes, frame.subsampling, tuple(frame.coding), before, after)
    layout = planes, frame.width, frame.subsampling, tuple(frame.coding)
    settings = curve_code(correction.curve), *_settings(correction, bgr=False)
    pixels_in_a_line = frame.subsampling[0] * frame.width
    return over_rows(
        lambda at: ycbcr_kernels.correct_ycbcr(*layout, at.indices(lines)[:2], *settings), lines, pixels_in_a_line
    )


def correct_mosaic(
    mosaic: Array,
    sites: mosaic_kernels.Sites,
    black: Array,
    span: Array,
    limits: tuple[float, float],
    correction: Correction,
    out: Array,
) -> None:
    """A contiguous mosaic of whole cells, into another. `limits` are the least and greatest values to store."""
    shoulder = _settings(correction, bgr=False)[1][0]
    gains = np.float32(correction.matrix[0, 0]), np.float32(correction.matrix[2, 2])
    settings = sites, black, span, tuple(map(np.float32, limits)), gains, shoulder
    width = mosaic.shape[1]
    source, target = read_only(mosaic).reshape(-1, 2, width), out.reshape(-1, 2, width)

    def correct_bands(at: slice) -> None:
        mosaic_kernels.correct_cells(source[at].reshape(-1, width), target[at].reshape(-1, width), *settings)

    over_rows(correct_bands, len(source), 2 * width)
