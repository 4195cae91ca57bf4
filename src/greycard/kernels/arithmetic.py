"""Logarithms, exponentials and matrix products for other kernels, in forms that the compiler can vectorise."""

import numpy as np

from greycard.kernels.jit import kernel
from greycard.types import Array

f32, i32 = np.float32, np.int32
_LN2 = f32(np.log(2))
_ROOT_HALF = f32(0.5**0.5).view(i32)


@kernel
def low(a: np.float32, b: np.float32) -> np.float32:
    return a if a < b else b


@kernel
def high(a: np.float32, b: np.float32) -> np.float32:
    return a if a > b else b


@kernel
def log(x: np.float32) -> np.float32:
    """Of a positive number, to float32's precision: its exponent, and a series in what is left."""
    bits = f32(x).view(i32)
    exponent = i32(i32(bits - _ROOT_HALF) >> 23)
    rest = i32(bits - i32(exponent << 23)).view(f32)
    z = (rest - f32(1)) / (rest + f32(1))
    square = z * z
    return f32(f32(exponent) * _LN2 + z * (f32(2) + square * (f32(2 / 3) + square * (f32(0.4) + square * f32(2 / 7)))))


@kernel
def exp(x: np.float32) -> np.float32:
    """To five parts in a million, with `x` held within 60 of zero."""
    x = low(high(x, f32(-60)), f32(60))
    twos = np.floor(x / _LN2 + f32(0.5))
    z = x - twos * _LN2
    rest = f32(1) + z * (f32(1) + z * (f32(1 / 2) + z * (f32(1 / 6) + z * (f32(1 / 24) + z * f32(1 / 120)))))
    return f32(rest * i32(i32(i32(twos) + 127) << 23).view(f32))


@kernel
def product(matrix: Array, columns: Array) -> Array:
    """M x K times K x N, for M a multiple of 2 and K of 4. It is as quick as BLAS when N is long."""
    depth, count = columns.shape
    out = np.zeros((len(matrix), count), f32)
    for m in range(0, len(matrix), 2):
        upper, lower, a, b = out[m], out[m + 1], matrix[m], matrix[m + 1]
        for k in range(0, depth, 4):
            a0, a1, a2, a3, b0, b1, b2, b3 = a[k], a[k + 1], a[k + 2], a[k + 3], b[k], b[k + 1], b[k + 2], b[k + 3]
            for n in range(count):
                u, v, w, z = columns[k, n], columns[k + 1, n], columns[k + 2, n], columns[k + 3, n]
                upper[n] += a0 * u + a1 * v + a2 * w + a3 * z
                lower[n] += b0 * u + b1 * v + b2 * w + b3 * z
    return out
