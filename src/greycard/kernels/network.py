"""`estimators.dense.network` for one image, compiled. Each step keeps its longest axis last."""

from typing import NamedTuple

import numpy as np

from greycard.kernels.arithmetic import exp, high, product
from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32
_CHANNELS = 8
"""As a constant, it lets the compiler unroll the sums over histograms."""


class Member(NamedTuple):
    """One network's weights. Matrices are outputs x inputs, padded with zeros to suit `product`."""

    pixel: Array
    pixel_bias: Array
    trust: Array
    trust_bias: Array
    powers: Array
    to_x: Array
    to_y: Array
    spectra: Array
    from_y: Array
    from_x: Array
    response_bias: Array
    context: Array
    first: Array
    places: Array
    second: Array
    second_bias: Array
    score: Array


@kernel
def pixel_weights(member: Member, features: Array, levels: Array) -> Array:
    hidden = product(member.pixel, features)
    for unit in range(len(hidden)):
        bias = member.pixel_bias[unit]
        for n in range(hidden.shape[1]):
            hidden[unit, n] = high(hidden[unit, n] + bias, f32(0))
    out = product(member.trust, hidden)
    for channel in range(_CHANNELS):
        bias, power, level = member.trust_bias[channel], member.powers[channel], levels[channel // 4]
        for n in range(len(level)):
            out[channel, n] = exp(out[channel, n] + bias + power * level[n])
    return out


@kernel
def _take_roots(counts: Array) -> None:
    """Turn each histogram of X x (Y channels) into the root of its shares."""
    width = counts.shape[1]
    scales = np.zeros((2, width), f32)
    for x in range(len(counts)):
        for n in range(width):
            scales[0, n] += counts[x, n]
    for channel in range(_CHANNELS):
        total = f32(1e-20)
        for n in range(channel, width, _CHANNELS):
            total += scales[0, n]
        for n in range(channel, width, _CHANNELS):
            scales[1, n] = f32(1) / total
    for x in range(len(counts)):
        for n in range(width):
            counts[x, n] = np.sqrt(counts[x, n] * scales[1, n] + f32(1e-5)) - f32(1e-5**0.5)


@kernel
def _transposed(values: Array) -> Array:
    out = np.zeros((values.shape[1], len(values)), f32)
    for row in range(len(out)):
        for n in range(len(values)):
            out[row, n] = values[n, row]
    return out


@kernel
def _filtered(waves: Array, spectra: Array, across: int, rows: int) -> Array:
    """Complex products at each frequency: from (fy 2) x (channels fx) to `rows` x (responses fx)."""
    responses, _, _, count = spectra.shape
    given, out = np.zeros((2 * _CHANNELS, count), f32), np.zeros((rows, responses * across), f32)
    for row in range(len(waves)):
        for c in range(_CHANNELS):
            _copy(waves, row, c * across, given, 2 * c + row % 2, row // 2 * across, across)
    for r in range(responses):
        sums = np.zeros((2, count), f32)
        for c in range(_CHANNELS):
            for n in range(count):
                a, b, u, v = given[2 * c, n], given[2 * c + 1, n], spectra[r, c, 0, n], spectra[r, c, 1, n]
                sums[0, n] += a * u - b * v
                sums[1, n] += a * v + b * u
        for row in range(len(waves)):
            _copy(sums, row % 2, row // 2 * across, out, row, r * across, across)
    return out


@kernel
def _copy(source: Array, row: int, start: int, target: Array, to_row: int, to_start: int, count: int) -> None:
    for n in range(count):
        target[to_row, np.uint64(to_start + n)] = source[row, np.uint64(start + n)]


@kernel
def responses(member: Member, counts: Array) -> Array:
    """Responses x candidates, before their bias. `counts`, X x (Y channels), is used up."""
    across, kinds = len(member.to_x) // 2, len(member.spectra)
    _take_roots(counts)
    x = product(member.to_x, counts)
    x = product(member.to_y, _transposed(x.reshape(across, -1)).reshape(member.to_y.shape[1], -1))
    x = product(member.from_y, _filtered(x, member.spectra, across, member.from_y.shape[1]))
    x = product(member.from_x, _transposed(x.reshape(-1, across)).reshape(2 * across, -1))
    return _transposed(x.reshape(-1, kinds)[: member.places.shape[1]])


@kernel
def posterior(member: Member, found: Array, context: Array, scores: Array) -> None:
    """`context` and `scores` start as all that does not depend on the picture. `scores` ends as the probabilities."""
    kinds, count = found.shape
    for r in range(kinds):
        total, most, bias = f32(0), np.int32(0), member.response_bias[r]
        for n in range(count):  # Floats that are not negative sort as their bits do, and that loop vectorises.
            found[r, n] = value = high(found[r, n] + bias, f32(0))
            total, most = total + value, max(most, f32(value).view(np.int32))
        mean, peak = total / f32(count), np.int32(most).view(f32)
        for unit in range(len(context)):
            context[unit] += member.context[unit, r] * mean + member.context[unit, kinds + r] * peak
    x, places = product(member.first, found), member.places
    for unit in range(len(x)):
        bias = context[unit]
        for n in range(count):
            x[unit, n] = high(x[unit, n] + places[unit, n] + bias, f32(0))
    x = product(member.second, x)
    for unit in range(len(x)):
        bias, weight = member.second_bias[unit], member.score[unit]
        for n in range(count):
            scores[n] += weight * high(x[unit, n] + bias, f32(0))
    best, total = scores[0], f32(0)
    for n in range(count):
        best = high(best, scores[n])
    for n in range(count):
        scores[n] = exp(scores[n] - best)
        total += scores[n]
    for n in range(count):
        scores[n] /= total


@kernel
def centre(lights: Array, mass: Array, softness: float) -> tuple[float, float, float]:
    """`estimators.dense.engine.Engine.centre`. Its first pass, in which nothing is far, finds the mean."""
    r = g = b = 0.0
    for step in range(6):
        red = green = blue = total = 0.0
        for n in range(len(mass)):
            square = (lights[n, 0] - r) ** 2 + (lights[n, 1] - g) ** 2 + (lights[n, 2] - b) ** 2
            pull = mass[n] / np.sqrt(square + softness**2) if step else mass[n]
            red, green, blue = red + pull * lights[n, 0], green + pull * lights[n, 1], blue + pull * lights[n, 2]
            total += pull
        r, g, b = red / total, green / total, blue / total
    return r, g, b
