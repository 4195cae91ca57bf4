"""Transfer curves. `decode` goes from signal to linear light and `encode` back; both map 0..1 onto 0..1."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from greycard.types import Array


class Curve(Protocol):
    def decode(self, signal: Array) -> Array: ...
    def encode(self, linear: Array) -> Array: ...
    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class Power:
    """((signal + offset) / (1 + offset)) ** gamma, with a straight toe below the signal level `knee`."""

    gamma: float
    offset: float = 0.0
    slope: float = 1.0
    knee: float = 0.0

    def decode(self, signal: Array) -> Array:
        curved = ((np.maximum(signal, 0) + self.offset) / (1 + self.offset)) ** self.gamma
        return np.where(signal < self.knee, signal / self.slope, curved)

    def encode(self, linear: Array) -> Array:
        curved = (1 + self.offset) * np.maximum(linear, 0) ** (1 / self.gamma) - self.offset
        return np.where(linear < self.knee / self.slope, linear * self.slope, curved)


@dataclass(frozen=True)
class Table:
    """A rising curve given by its linear values at evenly spaced signals, as ICC profiles give it."""

    values: tuple[float, ...]

    def decode(self, signal: Array) -> Array:
        return np.asarray(np.interp(signal, np.linspace(0, 1, len(self.values)), self.values))

    def encode(self, linear: Array) -> Array:
        values, first = np.unique(self.values, return_index=True)
        return np.asarray(np.interp(linear, values, first / (len(self.values) - 1)))


@dataclass(frozen=True)
class HybridLogGamma:
    """ITU-R BT.2100 HLG, to scene light."""

    a: float = 0.17883277
    b: float = 0.28466892
    c: float = 0.55991073

    def decode(self, signal: Array) -> Array:
        return np.where(signal <= 0.5, signal * signal / 3, (np.exp((signal - self.c) / self.a) + self.b) / 12)

    def encode(self, linear: Array) -> Array:
        upper = self.a * np.log(np.maximum(12 * linear, 1) - self.b) + self.c
        return np.asarray(np.where(linear <= 1 / 12, np.sqrt(3 * np.maximum(linear, 0)), upper))


@dataclass(frozen=True)
class PerceptualQuantiser:
    """SMPTE ST 2084, where 1 is 10,000 cd/m²."""

    m1: float = 2610 / 16384
    m2: float = 2523 / 32
    c1: float = 107 / 128
    c2: float = 2413 / 128
    c3: float = 2392 / 128

    def decode(self, signal: Array) -> Array:
        root = np.clip(signal, 0, 1).astype(np.float64) ** (1 / self.m2)
        return np.asarray((np.maximum(root - self.c1, 0) / (self.c2 - self.c3 * root)) ** (1 / self.m1))

    def encode(self, linear: Array) -> Array:
        power = np.maximum(linear, 0).astype(np.float64) ** self.m1
        return np.asarray(((self.c1 + self.c2 * power) / (1 + self.c3 * power)) ** self.m2)


LINEAR = Power(1.0)
SRGB = Power(2.4, 0.055, 12.92, 0.04045)
BT709 = Power(1 / 0.45, 0.0992968, 4.5, 0.0812429)
ADOBE = Power(563 / 256)
HLG = HybridLogGamma()
PQ = PerceptualQuantiser()


def is_tone_curved(curve: Curve) -> bool:
    """True for the curves of ordinary photos and video, and false for linear light, HDR and log."""
    return isinstance(curve, Power | Table) and curve != LINEAR
