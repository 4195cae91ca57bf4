"""Correlated colour temperature, and tint on Adobe's scale, by Robertson's (1968) isotemperature lines."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from greycard.types import Array

# Mired, the locus's u and v in CIE 1960, and the slope of the line through that point.
LOCUS_MIRED, LOCUS_U, LOCUS_V, _SLOPE = np.array([
    (0, .18006, .26352, -.24341), (10, .18066, .26589, -.25479), (20, .18133, .26846, -.26876),
    (30, .18208, .27119, -.28539), (40, .18293, .27407, -.30470), (50, .18388, .27709, -.32675),
    (60, .18494, .28021, -.35156), (70, .18611, .28342, -.37915), (80, .18740, .28668, -.40955),
    (90, .18880, .28997, -.44278), (100, .19032, .29326, -.47888), (125, .19462, .30141, -.58204),
    (150, .19962, .30921, -.70471), (175, .20525, .31647, -.84901), (200, .21142, .32312, -1.0182),
    (225, .21807, .32909, -1.2168), (250, .22511, .33439, -1.4512), (275, .23247, .33904, -1.7298),
    (300, .24010, .34308, -2.0637), (325, .24792, .34655, -2.4681), (350, .25591, .34951, -2.9641),
    (375, .26400, .35200, -3.5814), (400, .27218, .35407, -4.3633), (425, .28039, .35577, -5.3762),
    (450, .28863, .35714, -6.7262), (475, .29685, .35823, -8.5955), (500, .30505, .35907, -11.324),
    (525, .31320, .35968, -15.628), (550, .32129, .36011, -23.325), (575, .32931, .36038, -40.770),
    (600, .33724, .36051, -116.45),
]).T  # fmt: skip
LOCUS_DU, LOCUS_DV = np.array([np.ones_like(_SLOPE), _SLOPE]) / np.hypot(1, _SLOPE)
TINT_PER_UV = -3000.0
_MIRED_STEPS = np.diff(LOCUS_MIRED)
_UV_SCALE = np.array([1.0, 15, 3])

COOLEST = 100_000.0
"""Kelvin. A light beyond either end of the scale is reported at that end."""
WARMEST = 1e6 / 600

D65 = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
D55 = np.array([0.95682, 1.0, 0.92149])
D50 = np.array([0.9642, 1.0, 0.8249])


def _line(mired: Any) -> tuple[Any, Any, Any, Any]:
    """The point of the locus at `mired`, and the unit direction of its isotemperature line."""
    u, v, du, dv = (np.interp(mired, LOCUS_MIRED, column) for column in (LOCUS_U, LOCUS_V, LOCUS_DU, LOCUS_DV))
    length = np.hypot(du, dv)
    return u, v, du / length, dv / length


def is_real_colour(xyz: Array) -> Any:
    """Whether this has a place in the chromaticity diagram, and so a temperature."""
    return np.minimum(xyz[1], xyz @ _UV_SCALE) > 0


def mired_and_tint(xyz: Array) -> tuple[Any, Any]:
    """The light lies between the first two isotemperature lines that have it on opposite sides. This can be traced."""
    scale = xyz @ _UV_SCALE
    u, v = 4 * xyz[0] / scale, 6 * xyz[1] / scale
    beyond = (v - LOCUS_V) * LOCUS_DU - (u - LOCUS_U) * LOCUS_DV
    before, after = beyond[:-1], beyond[1:]
    crossed = 1.0 * (after <= 0)
    passed = np.where(after > 0, 1, np.maximum(before, 0) / np.maximum(abs(before) - after, 1e-12))
    mired = np.maximum(((crossed.cumsum() - crossed < 1) * passed) @ _MIRED_STEPS, 1e6 / COOLEST)
    locus_u, locus_v, du, dv = _line(mired)
    return mired, TINT_PER_UV * ((u - locus_u) * du + (v - locus_v) * dv)


def to_temperature(xyz: ArrayLike) -> tuple[float, float]:
    """Kelvin and tint of a light. D65 is about (6504, +10)."""
    mired, tint = mired_and_tint(np.asarray(xyz, np.float64))
    return float(1e6 / mired), float(tint)


def from_temperature(kelvin: float, tint: float = 0.0) -> Array:
    """The light's XYZ, with Y = 1."""
    u, v, du, dv = _line(1e6 / kelvin)
    u, v = u + du * tint / TINT_PER_UV, v + dv * tint / TINT_PER_UV
    return np.array([1.5 * u / v, 1.0, (4 - u - 10 * v) / (2 * v)])


def cie_daylight(kelvin: float) -> Array:
    """The XYZ of the CIE's D series, with Y = 1. It is defined from 4000 to 25000 K."""
    cubic = (-4.6070e9, 2.9678e6, 99.11, 0.244063) if kelvin <= 7000 else (-2.0064e9, 1.9018e6, 247.48, 0.237040)
    x = np.polyval(cubic, 1 / kelvin)
    y = np.polyval((-3, 2.87, -0.275), x)
    return np.array([x / y, 1, (1 - x - y) / y])


def daylight_tint(kelvin: float) -> float:
    """The tint of ordinary light at this temperature: a black body up to 4000 K, daylight from 5000 K."""
    return float(np.interp(kelvin, [4000, 5000], [0, to_temperature(D65)[1]]))
