"""Correcting pixels that have a red, a green and a blue value each, whatever their type and order.

The pixels are flattened, and a kernel does a `span` of them. `lanes` has an item for each channel that is interleaved,
or just one if the channels are planes. Its length is part of its type, so each layout is compiled with constant steps.
"""

from typing import Any

import numpy as np

from greycard.kernels.correction import CurveCode, Mending, Numbers, _bent, _correct, _mixed, _rooted, _squared, _unit
from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32
_BLOCK = 1024


@kernel
def _stored(value: np.float32, like: Any) -> Any:
    return value if isinstance(like, f32) else np.int32(value + f32(0.5))  # type: ignore[misc]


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
    mending: Mending,
) -> None:
    """`levels` are each channel's black, and its distance to white. `out` may be `pixels`."""
    step, gap, buffer = len(lanes), int(len(lanes) > 1), np.empty(4 * _BLOCK, f32)
    ((k0, k1, k2), (s0, s1, s2)), like, alpha = levels, pixels[0], buffer[3 * _BLOCK :]
    for first in range(span[0], span[1], _BLOCK):
        n, total = min(_BLOCK, span[1] - first), f32(0)
        values, red, green, blue = buffer[: 3 * n], buffer[:n], buffer[n : 2 * n], buffer[2 * n : 3 * n]
        (r, g, b), (new_r, new_g, new_b) = _channels(pixels, lanes, plane, first), _channels(out, lanes, plane, first)
        for x in range(n):
            r0, g0, b0 = f32(r[step * x]), f32(g[step * x + gap]), f32(b[step * x + 2 * gap])
            red[x], green[x], blue[x] = (r0 - k0) * (f32(1) / s0), (g0 - k1) * (f32(1) / s1), (b0 - k2) * (f32(1) / s2)
            total += r0 + g0 + b0
            if step == 4:
                alpha[x] = r[step * x + 3]
        if mending[1]:  # A tone-curved picture holds nothing past black or white.
            for i in range(len(values)):
                values[i] = _unit(values[i])
        _correct(values, curve, matrix, mending)
        for x in range(n):
            red[x], green[x], blue[x] = red[x] * s0 + k0, green[x] * s1 + k1, blue[x] * s2 + k2
        for x in range(0 if abs(total) < np.inf else n):  # A pixel that is not finite stays as it was.
            r0, g0, b0 = f32(r[step * x]), f32(g[step * x + gap]), f32(b[step * x + 2 * gap])
            if not (abs(r0) < np.inf and abs(g0) < np.inf and abs(b0) < np.inf):
                red[x], green[x], blue[x] = r0, g0, b0
        for x in range(n):  # Reading `pixels` here too would keep it from being vectorised where they are `out`.
            new_r[step * x] = _stored(red[x], like)
            new_g[step * x + gap] = _stored(green[x], like)
            new_b[step * x + 2 * gap] = _stored(blue[x], like)
            if step == 4:
                new_r[step * x + 3] = _stored(alpha[x], like)


@kernel
def correct_bytes(
    pixels: Array,
    out: Array,
    lanes: tuple[int, ...],
    plane: int,
    span: tuple[int, int],
    code: tuple[Numbers, Numbers],
    matrix: Numbers,
    mending: Mending,
) -> None:
    """`correct_rgb` in one pass, for full-range, tone-curved 8-bit pixels, with a SQUARE code that runs to 255.

    This is what most programs wait for at their first call, so it is kept quick to compile: it allocates nothing.
    """
    step, gap, (decode, encode), rounding = len(lanes), int(len(lanes) > 1), code, f32(0.5)
    (r, g, b), (new_r, new_g, new_b) = _channels(pixels, lanes, plane, span[0]), _channels(out, lanes, plane, span[0])
    for x in range(span[1] - span[0]):
        red, green, blue = step * x, step * x + gap, step * x + 2 * gap
        before = _squared(f32(r[red]), decode), _squared(f32(g[green]), decode), _squared(f32(b[blue]), decode)
        after = _bent(before, _mixed(before, matrix), mending)
        new_r[red] = np.int32(_rooted(after[0], encode) + rounding)
        new_g[green] = np.int32(_rooted(after[1], encode) + rounding)
        new_b[blue] = np.int32(_rooted(after[2], encode) + rounding)
        if step == 4:
            new_r[red + 3] = r[red + 3]
