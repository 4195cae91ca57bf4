"""Clips and series that steady colour could spoil, each made from a photo that is right.

Each function gives 8-bit frames, and for each whether its light is white. The tests use them too.
"""

import cv2
import numpy as np

from greycard.colour.spaces import SRGB

FPS, SIZE = 12, (192, 144)
_DECODED = SRGB.curve.decode(np.arange(256) / 255).astype(np.float32)
_ENCODED = 255 * SRGB.curve.encode(np.linspace(0, 1, 4096) ** 2).astype(np.float32)
_GRAIN = np.random.default_rng(0).normal(0.5, 1.2, (7, *SIZE[::-1], 3)).astype(np.float32)


def linear_of(photo):
    return _DECODED[cv2.resize(photo, SIZE, interpolation=cv2.INTER_AREA)]


def stored(linear, index=0):
    signal = _ENCODED[(np.sqrt(linear.clip(0, 1)) * 4095).astype(np.int16)]
    return (signal + _GRAIN[index % len(_GRAIN)]).clip(0, 255).astype(np.uint8)


def _under(photo, lights):
    scene = linear_of(photo)
    return [stored(scene * np.float32(light), at) for at, light in enumerate(lights)], np.ptp(lights, axis=1) < 1e-3


def _between(stops, seconds):
    """From each of these values to the next, in so many seconds."""
    stops = np.array(stops, float).reshape(len(stops), -1)
    places = np.arange(0, len(stops) - 1 + 1e-9, 1 / round(seconds * FPS))
    return np.column_stack([np.interp(places, range(len(stops)), axis) for axis in stops.T])


def lamp(photo, rng, rounds=4):
    """A warm lamp beside dim daylight is turned up slowly and down quickly."""
    warm, off = np.array([1, 0.6, 0.25]) * rng.uniform(0.4, 1), np.zeros(3)
    return _under(photo, 0.55 + _between([off, *[off, warm / 3, warm * 2 / 3, warm, warm, off] * rounds, off], 0.75))


def stage(photo, rng, rounds=2):
    white, red, blue = np.ones(3), (1, *rng.uniform(0.1, 0.3, 2)), (*rng.uniform(0.15, 0.3, 2), 1)
    return _under(photo, _between([white, *[white, red, red, blue, blue, white] * rounds, white], 0.75))


def _with_panel(photo, colours, rng):
    """It covers half to three quarters of the view."""
    scene, side = linear_of(photo), rng.uniform(0.72, 0.87)
    top, left = (rng.uniform(0, 1 - side, 2) * SIZE[::-1]).astype(int)
    panel = np.s_[top : top + int(side * SIZE[1]), left : left + int(side * SIZE[0])]
    texture = 0.7 + 0.5 * np.sqrt(scene[panel][::-1].mean(2, keepdims=True))
    frames = []
    for index, colour in enumerate(colours):
        scene[panel] = texture * colour
        frames.append(stored(scene, index))
    return frames, np.ones(len(frames), bool)


def screen(photo, rng, rounds=1):
    grey, blue = (0.35, 0.35, 0.35), (0.14, 0.24, 0.55)
    return _with_panel(photo, _between([grey, *[grey, blue, blue] * rounds], rng.uniform(1, 4)), rng)


def swatches(photo, rng):
    colours = [(0.45, 0.45, 0.45), (0.55, 0.48, 0.33), (0.33, 0.42, 0.58), (0.36, 0.5, 0.35), (0.56, 0.38, 0.42)]
    return _with_panel(photo, rng.permutation(colours), rng)


def dissolve(photo, rng, other, rounds=1):
    shares = _between([0, *[0, 1, 1, 1, 0, 0][: 6 if rounds > 1 else 4] * rounds], rng.uniform(1.5, 4))[:, 0]
    one, two = linear_of(photo), linear_of(other)
    return [stored(one + np.float32(share) * (two - one), at) for at, share in enumerate(shares)], shares % 1 == 0


def bracket(photo, rng):
    return _under(photo, np.outer([1, 0.25, 4], np.ones(3)))


def bad_start(photo, fault):
    """Half a second of a fault, which clears in another half; then three seconds. And the same without it."""
    scene, frames = linear_of(photo), []
    for index, share in enumerate(_between([1, 1, *[0] * 7], 0.5)[:, 0]):
        gains = {"overexposed": np.full(3, 5), "green": np.array([0.6, 1, 0.55]), "out of focus": np.ones(3)}[fault]
        blurred = cv2.GaussianBlur(scene, (0, 0), 5 * share) if share and fault == "out of focus" else scene
        frames.append(stored(blurred * np.float32(gains**share), index))
    return frames, [stored(scene, index) for index in range(len(frames))]
