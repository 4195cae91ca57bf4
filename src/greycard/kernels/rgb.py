"""Correcting pixels that have a red, a green and a blue value each, whatever their type and order.

The pixels are flattened, and a kernel does a `span` of them. `lanes` has an item for each channel that is interleaved,
or just one if the channels are planes. Its length is part of its type, so each layout is compiled with constant steps.
"""

from typing import Any

import numpy as np

from greycard.kernels.correction import CurveCode, Numbers, _compressed, _correct, _mixed, _rooted, _squared, _unit
from greycard.kernels.jit import kernel
from greycard.types import Array

f32, u32 = np.float32, np.uint32
HALF_BITS = np.int16
"""Numba has no float16, so such pixels come as their bits, in a type that no other picture is given in."""
_BLOCK = 1024
_HALF_TO_SINGLE, _HALF_INFINITY = f32(2.0**112), 0x7C00
_LEAST_NORMAL_HALF, _PAST_HALF = f32(2.0**-14), f32(65520)


@kernel
def _from_half(bits: np.int16) -> np.float32:
    """What is not finite comes out as a large number."""
    size = u32(u32(bits) & u32(0x7FFF))
    value = u32(size << u32(13)).view(f32) * _HALF_TO_SINGLE
    return f32(-value if bits < 0 else value)


@kernel
def _to_half(value: np.float32) -> np.int16:
    size = f32(abs(value))
    normal = u32(u32(size.view(u32) - u32((112 << 23) - 0x1000)) >> u32(13))
    small = u32(np.int32(size * f32(2.0**24) + f32(0.5)))
    bits = u32(small if size < _LEAST_NORMAL_HALF else u32(normal if size < _PAST_HALF else _HALF_INFINITY))
    return np.int16(bits | u32(0x8000 if value < 0 else 0))


@kernel
def _read(stored: Any) -> np.float32:
    return _from_half(stored) if isinstance(stored, np.int16) else f32(stored)


@kernel
def _is_finite(stored: Any) -> Any:
    if isinstance(stored, np.int16):
        return np.int16(stored & _HALF_INFINITY) != _HALF_INFINITY
    return abs(f32(stored)) < f32(np.inf)


@kernel
def _stored(value: np.float32, old: Any, is_finite: bool) -> Any:
    """`value` in the type of `old`. A pixel that is not finite stays as it was."""
    if isinstance(old, np.int16):
        return _to_half(value) if is_finite else old
    if isinstance(old, f32):
        return value if is_finite else old
    return np.int32(value + f32(0.5))


@kernel
def _channels(pixels: Array, lanes: tuple[int, ...], plane: int, first: int) -> tuple[Array, Array, Array]:
    """From pixel `first` on: the values in which red, green and blue are found, at the offsets 0, 1 and 2 or at 0."""
    rest = pixels[len(lanes) * first :]
    return (rest, rest[plane:], rest[2 * plane :]) if len(lanes) == 1 else (rest, rest, rest)


@kernel
def correct_rgb(
    pixels: Array,
    out: Array,
    lanes: tuple[int, ...],
    plane: int,
    span: tuple[int, int],
    levels: tuple[Numbers, Numbers],
    curve: CurveCode,
    matrix: Numbers,
    ramps: Numbers,
) -> None:
    """`levels` are each channel's black, and its distance to white. `out` may be `pixels`."""
    step, gap, buffer = len(lanes), int(len(lanes) > 1), np.empty(3 * _BLOCK, f32)
    (k0, k1, k2), (s0, s1, s2) = levels
    for first in range(span[0], span[1], _BLOCK):
        n = min(_BLOCK, span[1] - first)
        values, red, green, blue = buffer[: 3 * n], buffer[:n], buffer[n : 2 * n], buffer[2 * n : 3 * n]
        (r, g, b), (new_r, new_g, new_b) = _channels(pixels, lanes, plane, first), _channels(out, lanes, plane, first)
        for x in range(n):
            red[x] = (_read(r[step * x]) - k0) * (f32(1) / s0)
            green[x] = (_read(g[step * x + gap]) - k1) * (f32(1) / s1)
            blue[x] = (_read(b[step * x + 2 * gap]) - k2) * (f32(1) / s2)
        if ramps[2] > 0:  # A tone-curved picture holds nothing past black or white.
            for i in range(len(values)):
                values[i] = _unit(values[i])
        _correct(values, curve, matrix, ramps)
        for x in range(n):
            r0, g0, b0 = r[step * x], g[step * x + gap], b[step * x + 2 * gap]
            is_finite = _is_finite(r0) & _is_finite(g0) & _is_finite(b0)
            new_r[step * x] = _stored(red[x] * s0 + k0, r0, is_finite)
            new_g[step * x + gap] = _stored(green[x] * s1 + k1, g0, is_finite)
            new_b[step * x + 2 * gap] = _stored(blue[x] * s2 + k2, b0, is_finite)
            if step == 4:
                new_r[step * x + 3] = r[step * x + 3]


@kernel
def correct_bytes(
    pixels: Array,
    out: Array,
    lanes: tuple[int, ...],
    plane: int,
    span: tuple[int, int],
    code: tuple[Numbers, Numbers],
    matrix: Numbers,
    ramps: Numbers,
) -> None:
    """`correct_rgb` in one pass, for full-range, tone-curved 8-bit pixels, with a SQUARE code that runs to 255.

    This is what most programs wait for at their first call, so it is kept quick to compile: it allocates nothing.
    """
    step, gap, (decode, encode), rounding = len(lanes), int(len(lanes) > 1), code, f32(0.5)
    (r, g, b), (new_r, new_g, new_b) = _channels(pixels, lanes, plane, span[0]), _channels(out, lanes, plane, span[0])
    for x in range(span[1] - span[0]):
        red, green, blue = step * x, step * x + gap, step * x + 2 * gap
        before = _squared(f32(r[red]), decode), _squared(f32(g[green]), decode), _squared(f32(b[blue]), decode)
        after = _compressed(before, _mixed(before, matrix), ramps)
        new_r[red] = np.int32(_rooted(after[0], encode) + rounding)
        new_g[green] = np.int32(_rooted(after[1], encode) + rounding)
        new_b[blue] = np.int32(_rooted(after[2], encode) + rounding)
        if step == 4:
            new_r[red + 3] = r[red + 3]
