"""`estimators.dense.evidence.gather`, compiled. That function is the definition."""

import numpy as np

from greycard.kernels.arithmetic import high, log, low, product
from greycard.kernels.jit import kernel
from greycard.types import Array

f32 = np.float32


@kernel
def _neighbourhoods(pixels: Array) -> Array:
    """From 3 x S x S to 10 x (S S): the pixel, its 3 x 3 mean and deviation, and the usable share."""
    side = pixels.shape[1]
    out, share = np.empty((10, side, side), f32), np.empty((side, side), f32)
    padded, real = np.zeros((side + 2, side + 2), f32), np.zeros((side + 2, side + 2), f32)
    for y in range(side):
        for x in range(side):
            real[y + 1, x + 1] = pixels[1, y, x] > 0
    for y in range(side):
        for x in range(side):
            count = f32(0)
            for dy in range(3):
                for dx in range(3):
                    count += real[y + dy, x + dx]
            share[y, x], out[9, y, x] = f32(1) / high(count, f32(1)), count / f32(9)
    for channel in range(3):
        for y in range(side):
            for x in range(side):
                padded[y + 1, x + 1] = out[channel, y, x] = pixels[channel, y, x]
        for y in range(side):
            means, deviations = out[3 + channel, y], out[6 + channel, y]
            for x in range(side):
                total, deviation = f32(0), f32(0)
                for dy in range(3):
                    for dx in range(3):
                        other = padded[y + dy, x + dx]
                        total += other
                        deviation += abs(other - padded[y + 1, x + 1]) * real[y + dy, x + dx]
                means[x], deviations[x] = total * share[y, x], deviation * share[y, x]
    return out.reshape(10, side * side)


@kernel
def _to_logs(planes: Array, floor: np.float32) -> None:
    """In place, for the pixel, mean and deviation. Deviations go first, since they need the means as they were."""
    for row in range(8, -1, -1):
        own, mean, flat = planes[row], planes[row % 3 + 3], f32(1e-3 if row >= 6 else 0)
        for n in range(len(own)):
            own[n] = log(own[n] + flat * mean[n] + floor)


@kernel
def gather(pixels: Array, kept: Array, cells: Array, position: Array, mix: Array) -> Array:
    """For one sample, the rows of `Evidence`: 20 features, 2 levels, 4 places, and whether the pixel is usable.

    Most are linear in the logs of a pixel's surroundings, near (10 rows) and far (6). `mix` is that matrix.
    """
    side, count = pixels.shape[1], len(kept)
    fine, sparse = _neighbourhoods(pixels), np.empty((3, side // 4, side // 4), f32)
    for channel in range(3):
        for y in range(side // 4):
            for x in range(side // 4):
                sparse[channel, y, x] = fine[3 + channel, (4 * y + 1) * side + 4 * x + 1]
    coarse, logs, brightness = _neighbourhoods(sparse), np.empty((16, count), f32), np.empty(count, f32)
    for row in range(10):
        for n in range(count):
            logs[row, n] = fine[row, np.uint64(kept[n])]
    usable, total, brightest = f32(0), f32(0), f32(0)
    for n in range(count):
        brightness[n] = value = logs[0, n] + logs[1, n] + logs[2, n]
        real = f32(logs[1, n] > 0)
        usable, total, brightest = usable + real, total + real * value, high(brightest, value)
    usable = high(usable, f32(1))
    floor = f32(3e-5) * total / usable + f32(1e-12)
    _to_logs(logs, floor)
    _to_logs(coarse, floor)
    for row in range(6):
        for n in range(count):
            logs[10 + row, n] = coarse[3 + row, np.uint64(cells[n])]
    out = product(mix, logs)
    for n in range(count):
        out[26, n] = real = f32(fine[1, np.uint64(kept[n])] > 0)
        out[8, n] = np.sqrt(out[6, n] * out[6, n] + out[7, n] * out[7, n])
        out[10, n] = brightness[n] / (brightest + floor)
        out[18, n], out[19, n] = position[0, n] * real, position[1, n] * real
    for row in (0, 1, 2, 20, 21):
        total, limit = f32(0), f32(10 if row >= 20 else np.inf)
        for n in range(count):
            total += out[row, n] * out[26, n]
        for n in range(count):
            out[row, n] = low(high(out[row, n] - total / usable, -limit), limit)
    return out
