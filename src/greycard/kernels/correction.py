"""Quick forms of `Correction.of_signal`: decode, one 3 x 3 matrix, mend the highlights, encode.

Each step is a plain loop that the compiler vectorises.
"""

from typing import NamedTuple

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32
STRAIGHT = 0
SQUARE = 1
TABLE = 2
Numbers = tuple[np.float32, ...]
Colour = tuple[np.float32, np.float32, np.float32]
Mending = tuple[Numbers, bool, tuple[Numbers, ...]]
"""The slope and intercept of a correction's shoulder, whether it has bends, and each one's numbers. What it lacks is
zeros, so that one compiled loop serves them all."""


class CurveCode(NamedTuple):
    """For TABLE, `decode` is sampled evenly in signal, and `encode` evenly in the fourth root of linear light.

    For SQUARE each holds the scale and offset between the signal and the root of its decoded value, then where the
    straight toe ends, and its slope.

    `floor` is the light of signal 0, from which a table's `encode` runs to 1. It is negative for log curves.
    """

    kind: int
    decode: Array
    encode: Array
    floor: np.float32 = f32(0)


@kernel
def _low(a: np.float32, b: np.float32) -> np.float32:
    """Unlike `min`, this vectorises."""
    return a if a < b else b


@kernel
def _high(a: np.float32, b: np.float32) -> np.float32:
    return a if a > b else b


@kernel
def _look_up(values: Array, table: Array) -> None:
    """The nearest entries, in place, for values from 0 to 1. Fetching cannot be vectorised, so it has its own loop."""
    steps, places = f32(len(table) - 1), values.view(np.uint32)
    for i in range(len(values)):
        places[i] = np.int32(_unit(values[i]) * steps + f32(0.5))
    for i in range(len(values)):
        values[i] = table[places[i]]


@kernel
def _squared(signal: np.float32, decode: Numbers) -> np.float32:
    scale, offset, knee, slope = decode
    root = signal * scale + offset
    return signal * slope if signal < knee else root * root


@kernel
def _rooted(value: np.float32, encode: Numbers) -> np.float32:
    scale, offset, knee, slope = encode
    curved: np.float32 = np.sqrt(value) * scale + offset
    return value * slope if value < knee else curved


@kernel
def _decode(values: Array, curve: CurveCode) -> None:
    if curve.kind == SQUARE:
        scale, offset, knee, slope = curve.decode
        for i in range(len(values)):
            values[i] = _squared(values[i], (scale, offset, knee, slope))
    elif curve.kind == TABLE:
        _look_up(values, curve.decode)


@kernel
def _encode(values: Array, curve: CurveCode) -> None:
    if curve.kind == SQUARE:
        scale, offset, knee, slope = curve.encode
        for i in range(len(values)):
            values[i] = _rooted(values[i], (scale, offset, knee, slope))
    elif curve.kind == TABLE:
        per_span = f32(1) / (f32(1) - curve.floor)
        for i in range(len(values)):
            values[i] = np.sqrt(np.sqrt(abs(values[i] - curve.floor) * per_span))
        _look_up(values, curve.encode)


@kernel
def _unit(value: np.float32) -> np.float32:
    return _low(_high(value, f32(0)), f32(1))


@kernel
def _mixed(colour: Colour, matrix: Numbers) -> Colour:
    """`matrix`, row after row, times `colour`."""
    r, g, b = colour
    return (
        matrix[0] * r + matrix[1] * g + matrix[2] * b,
        matrix[3] * r + matrix[4] * g + matrix[5] * b,
        matrix[6] * r + matrix[7] * g + matrix[8] * b,
    )


@kernel
def _reconstruct_clipped(before: Colour, after: Colour, shoulder: Numbers, floor: np.float32) -> Colour:
    """`after` is held between `floor` and 1, and then `highlights.reconstruct_clipped`."""
    (r0, g0, b0), (r, g, b), (slope, intercept) = before, after, shoulder
    r, g, b = _low(_high(r, floor), f32(1)), _low(_high(g, floor), f32(1)), _low(_high(b, floor), f32(1))
    r_clipped = _unit(r0 * slope + intercept)
    g_clipped = _unit(g0 * slope + intercept)
    b_clipped = _unit(b0 * slope + intercept)
    middle = _high(_low(r, g), _low(_high(r, g), b))
    r += r_clipped * _high(_low(middle, r0) - r, f32(0))
    g += g_clipped * _high(_low(middle, g0) - g, f32(0))
    b += b_clipped * _high(_low(middle, b0) - b, f32(0))
    all_clipped = _low(r_clipped, _low(g_clipped, b_clipped))
    return r + all_clipped * (r0 - r), g + all_clipped * (g0 - g), b + all_clipped * (b0 - b)


@kernel
def _bent(before: Colour, after: Colour, mending: Mending) -> Colour:
    """`Bends.of_rows` and `highlights.keep_white`, and then held between 0 and 1."""
    (r0, g0, b0), (r, g, b), ((slope, intercept), _, bends) = before, after, mending
    for r_side, g_side, b_side, r_limit, g_limit, b_limit, offset, r_push, g_push, b_push in bends:
        side, limit = r_side * r0 + g_side * g0 + b_side * b0, r_limit * r0 + g_limit * g0 + b_limit * b0 + offset
        amount = _high(_low(side, limit), f32(0))
        r, g, b = r + amount * r_push, g + amount * g_push, b + amount * b_push

    r_rise, g_rise, b_rise = r - r0, g - g0, b - b0
    lowest = _low(r0, _low(g0, b0))
    lift = _low(_high(_high(r_rise, g_rise), _high(b_rise, f32(0))), f32(1) - lowest)
    white = _unit(lowest * slope + intercept)
    return _unit(r + white * (lift - r_rise)), _unit(g + white * (lift - g_rise)), _unit(b + white * (lift - b_rise))


@kernel
def _adapt(values: Array, matrix: Numbers, mending: Mending, floor: np.float32) -> None:
    """Correct decoded values in place, on three planes that lie one after another."""
    count = len(values) // 3
    red, green, blue = values[:count], values[count : 2 * count], values[2 * count :]
    shoulder, is_tone_curved, _ = mending
    if shoulder[0] == 0:
        for x in range(count):
            red[x], green[x], blue[x] = _mixed((red[x], green[x], blue[x]), matrix)
    elif is_tone_curved:
        for x in range(count):
            before = red[x], green[x], blue[x]
            red[x], green[x], blue[x] = _bent(before, _mixed(before, matrix), mending)
    else:
        for x in range(count):
            before = red[x], green[x], blue[x]
            red[x], green[x], blue[x] = _reconstruct_clipped(before, _mixed(before, matrix), shoulder, floor)


@kernel
def _correct(values: Array, curve: CurveCode, matrix: Numbers, mending: Mending) -> None:
    _decode(values, curve)
    _adapt(values, matrix, mending, curve.floor)
    _encode(values, curve)
