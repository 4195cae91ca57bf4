"""Angles between lights, and the planes in which lights are drawn. The last axis is RGB throughout."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from greycard.types import Array, is_traced

CHROMA_AXES = np.array([[1, 0, -1], [1, -2, 1]]) / np.sqrt([[2], [6]])
"""Orthonormal axes of log RGB: x runs from blue to amber along the locus, y from green to magenta across it."""

DEGREES_PER_CHROMA = float(np.degrees(1 / np.sqrt(3)))
"""The angle that one unit of chroma spans near grey."""
_ONES = np.ones(3)  # Summing three channels as a product is several times quicker than as a reduction.


def _floats(values: ArrayLike) -> Any:
    """float64. An array that an export is tracing passes through."""
    return values if is_traced(values) else np.asarray(values, np.float64)


def unit(rgb: ArrayLike) -> Array:
    """Scale to unit length."""
    lights = _floats(rgb)
    scaled: Array = lights / np.sqrt((lights * lights) @ _ONES)[..., None]
    return scaled


def green_normalised(rgb: ArrayLike) -> Array:
    """Scale to (r, 1, b)."""
    lights = _floats(rgb)
    scaled: Array = lights / lights[..., 1:2]
    return scaled


def recovery_error(estimate: ArrayLike, truth: ArrayLike) -> Array:
    """The angle in degrees between two lights. The chord keeps precision near zero, where arccos loses it."""
    chord = unit(estimate) - unit(truth)
    degrees: Array = np.degrees(2 * np.arcsin(np.minimum(np.sqrt((chord * chord) @ _ONES) / 2, 1)))
    return degrees


def reproduction_error(estimate: ArrayLike, truth: ArrayLike) -> Array:
    """The angle in degrees from grey of a white surface after correction by `estimate`."""
    return recovery_error(np.divide(truth, estimate), np.ones(3))


def to_chroma(rgb: ArrayLike) -> Array:
    """Log-chroma (x, y). Multiplying by a light adds its chroma, and exposure drops out."""
    chroma: Array = np.log(rgb) @ CHROMA_AXES.T
    return chroma


def from_chroma(chroma: ArrayLike) -> Array:
    """The green-normalised light with this chroma."""
    return green_normalised(np.exp(_floats(chroma) @ CHROMA_AXES))


def to_arc(rgb: ArrayLike) -> Array:
    """Angle-retaining chromaticity in degrees: the distance from the origin is the angle to grey."""
    r, g, b = np.moveaxis(np.asarray(rgb, np.float64), -1, 0)
    direction = np.arctan2(np.sqrt(3) * (g - b), 2 * r - g - b)
    radius = recovery_error(rgb, np.ones(3))
    return np.stack([radius * np.cos(direction), radius * np.sin(direction)], -1)


def from_arc(arc: ArrayLike) -> Array:
    """The unit-length light at this point of ARC space."""
    arc = np.radians(arc)
    radius = np.linalg.norm(arc, axis=-1, keepdims=True)
    axes = unit([[2, -1, -1], [0, 1, -1]])
    light: Array = np.cos(radius) / np.sqrt(3) + np.sinc(radius / np.pi) * (arc @ axes)
    return light
