"""Between float16 and float32. Numba has no float16, so it comes as its bits. NumPy takes over ten times as long."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32, u32 = np.float32, np.uint32
_SIGN = u32(0x8000)
_INFINITY = u32(0x7C00)
_NAN = u32(0x7E00)
_EXTRA_BITS = u32(13)
"""Of the fraction, in float32."""
_BETWEEN_BIASES = 112
_SINGLE_INFINITY = u32(0x7F80_0000)
_LEAST_NORMAL = f32(2.0**-14)
_STEPS_IN_ONE = f32(2.0**24)
_TOO_LARGE = f32(65520)


@kernel
def widen(halves: Array, singles: Array) -> None:
    """Both are flat. `halves` is uint16."""
    bits = singles.view(u32)
    for i in range(len(halves)):
        size = u32(halves[i] & ~_SIGN)
        not_finite = _SINGLE_INFINITY if size >= _INFINITY else u32(0)
        bits[i] = u32(halves[i] & _SIGN) << u32(16) | size << _EXTRA_BITS | not_finite
    for i in range(len(halves)):
        singles[i] *= f32(2.0**_BETWEEN_BIASES)


@kernel
def narrow(singles: Array, halves: Array) -> None:
    bits, rebias_and_round = singles.view(u32), u32((_BETWEEN_BIASES << 23) - (1 << 12))
    for i in range(len(halves)):
        size, sign = f32(abs(singles[i])), u32(bits[i] >> u32(16) & _SIGN)
        normal = u32(u32(u32(bits[i] & u32(0x7FFF_FFFF)) - rebias_and_round) >> _EXTRA_BITS)
        finite = u32(np.int32(size * _STEPS_IN_ONE + f32(0.5))) if size < _LEAST_NORMAL else normal
        halves[i] = sign | (finite if size < _TOO_LARGE else _INFINITY if size >= _TOO_LARGE else _NAN)
