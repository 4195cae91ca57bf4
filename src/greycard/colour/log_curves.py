"""The log curves of cinema cameras, with the constants of their makers' white papers.

A signal is the maker's own figure from 0 to 1, which for Sony's, Panasonic's, Canon's and Fujifilm's curves is the
10-bit code over 1023. Black lies above signal 0, and the noise below it decodes to negative light.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from greycard.types import Array


@dataclass(frozen=True)
class Log(ABC):
    """Makers give light as reflectance, with mid-grey at 0.18. Like every curve, this one decodes signal 1 to 1."""

    @abstractmethod
    def to_reflectance(self, signal: Array) -> Array: ...

    @abstractmethod
    def from_reflectance(self, reflectance: Array) -> Array: ...

    @property
    def diffuse_white(self) -> float:
        """The linear level of a perfectly white card."""
        return 1 / float(self.to_reflectance(np.array(1.0)))

    def decode(self, signal: Array) -> Array:
        return np.asarray(self.to_reflectance(signal) * self.diffuse_white)

    def encode(self, linear: Array) -> Array:
        return self.from_reflectance(linear / self.diffuse_white)


@dataclass(frozen=True)
class StraightToe(Log):
    """c log10(a x + b) + d, and e x + f below the reflectance `cut`."""

    cut: float
    a: float
    b: float
    c: float
    d: float
    e: float
    f: float

    def to_reflectance(self, signal: Array) -> Array:
        curved = (10 ** ((signal - self.d) / self.c) - self.b) / self.a
        return np.where(signal < self.e * self.cut + self.f, (signal - self.f) / self.e, curved)

    def from_reflectance(self, reflectance: Array) -> Array:
        curved = self.c * np.log10(self.a * np.maximum(reflectance, self.cut) + self.b) + self.d
        return np.where(reflectance < self.cut, self.e * reflectance + self.f, curved)


@dataclass(frozen=True)
class CanonLog(Log):
    """The same logarithm on either side of black, and straight up to `cut`. Canon counts from a 90% white card."""

    black: float
    gain: float
    decade: float
    cut: float = 0.0
    slope: float = 1.0
    offset: float = 0.0
    card: float = 0.9

    def to_reflectance(self, signal: Array) -> Array:
        above = signal - self.black
        curved = np.sign(above) * (10 ** ((np.abs(above) - self.offset) / self.decade) - 1) / self.gain
        return np.asarray(self.card * np.where(np.abs(above) <= self.cut * self.slope, above / self.slope, curved))

    def from_reflectance(self, reflectance: Array) -> Array:
        light = reflectance / self.card
        curved = np.sign(light) * (self.decade * np.log10(np.abs(light) * self.gain + 1) + self.offset)
        return np.asarray(self.black + np.where(np.abs(light) <= self.cut, light * self.slope, curved))


@dataclass(frozen=True)
class AppleLog(Log):
    """A logarithm, with a parabola from the reflectance `floor` up to `cut`."""

    floor: float = -0.05641088
    cut: float = 0.01
    c: float = 47.28711236
    beta: float = 0.00964052
    gamma: float = 0.08550479
    delta: float = 0.69336945

    def to_reflectance(self, signal: Array) -> Array:
        toe = np.sqrt(np.maximum(signal, 0) / self.c) + self.floor
        return np.where(toe < self.cut, toe, 2 ** ((signal - self.delta) / self.gamma) - self.beta)

    def from_reflectance(self, reflectance: Array) -> Array:
        curved = self.gamma * np.log2(np.maximum(reflectance, self.cut) + self.beta) + self.delta
        return np.where(reflectance < self.cut, self.c * np.maximum(reflectance - self.floor, 0) ** 2, curved)


S_LOG3 = StraightToe(0.01125, 1 / 0.19, 0.01 / 0.19, 261.5 / 1023, 420 / 1023, 76.2102946929 / 11.50875, 95 / 1023)
V_LOG = StraightToe(0.01, 1, 0.00873, 0.241514, 0.598206, 5.6, 0.125)
F_LOG = StraightToe(0.00089, 0.555556, 0.009468, 0.344676, 0.790453, 8.735631, 0.092864)
F_LOG2 = StraightToe(0.000889, 5.555556, 0.064829, 0.245281, 0.384316, 8.799461, 0.092864)
LOG_C3 = StraightToe(0.010591, 5.555556, 0.052272, 0.247190, 0.385537, 5.367655, 0.092809)
"""At exposure index 800."""
C_LOG = CanonLog(0.12512248, 10.1596, 0.45310179)
C_LOG2 = CanonLog(0.092864125, 87.09937546, 0.24136077)
C_LOG3 = CanonLog(0.12512219, 14.98325, 0.36726845, cut=0.014, slope=1.9754798, offset=0.12240537 - 0.12512219)
APPLE_LOG = AppleLog()
FULL_RANGE = (S_LOG3, V_LOG, C_LOG, C_LOG2, C_LOG3, F_LOG, F_LOG2)
"""The curves that cameras record at data levels. ARRI's and Apple's use video's limited range."""

HIGHLIGHT = 4.0
"""The reflectance from which log footage shows lamps, glints and clipping. It allows two stops of overexposure."""
CLIP_RIPPLE = 0.015
"""How far compression scatters the signal of a clipped area."""


def ceiling(curve: Log, signal: Array) -> float:
    """The signal at which the sensor clipped in these RGB pixels, or 1 if they do not show it.

    That depends on the camera and its ISO. It shows as a highlight that is the brightest in all three channels.
    """
    finite = np.where(np.isfinite(signal), signal, 0)
    top, whitest = float(finite.max()), float(np.minimum.reduce(finite.T.copy()).max())
    is_highlight = whitest > curve.from_reflectance(np.array(HIGHLIGHT))
    return min(whitest, 1.0) if is_highlight and top - whitest < 2 * CLIP_RIPPLE else 1.0
