"""Fitting a picture's colours to a ColorChecker's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from greycard.balance.chart import Chart
from greycard.colour import colorchecker
from greycard.colour.difference import ciede2000, ciede2000_parts, to_lab
from greycard.colour.spaces import Encoding
from greycard.colour.temperature import D65
from greycard.core.arrays import Ramp
from greycard.errors import UnmeasurableError
from greycard.types import Array

LEAST_PATCHES = 18
_TURNS = 25
"""Of Gauss and Newton's method."""
_NUDGE = 1e-5
"""The step by which slopes are measured."""
_SOFTNESS = 0.5
"""In CIEDE2000. A smaller difference counts as its square."""
_DAMPING = 1.0
_BURNT = Ramp(0.92, 0.99)
"""In the signal of the lowest channel: a highlight that is to stay white."""
_SHOULDER_LIMIT = 0.95


def least_difference(xyz_for: Callable[[Array], Array], start: Array, wanted_xyz: Array) -> Array:
    """The numbers, near `start`, for which N x 3 colours have the least mean CIEDE2000 from those wanted."""
    wanted_lab, numbers = to_lab(wanted_xyz, D65), start

    def parts(tried: Array) -> Array:
        return ciede2000_parts(wanted_lab, to_lab(xyz_for(tried), D65))

    for _ in range(_TURNS):
        errors = parts(numbers)
        weights = np.hypot(np.linalg.norm(errors, axis=1), _SOFTNESS)[:, None] ** -0.5
        nudges = _NUDGE * np.eye(len(start))
        slopes = np.stack([((parts(numbers + nudge) - errors) * weights).ravel() / _NUDGE for nudge in nudges], 1)
        step = np.linalg.solve(slopes.T @ slopes + _DAMPING * np.eye(len(start)), slopes.T @ (errors * weights).ravel())
        shares = (1, 0.5, 0.2, 0.05, 0)
        numbers = min(
            (numbers - share * step for share in shares), key=lambda one: np.linalg.norm(parts(one), axis=1).sum()
        )
    return numbers


def _untoned(linear: Array, numbers: Array) -> Array:
    """A camera's work undone: a flare, a shoulder and a contrast, the same for each channel, and then its matrix.

    So few numbers keep it smooth far from the chart's colours.
    """
    flare, shoulder, contrast = numbers[9] / 10, _SHOULDER_LIMIT * np.tanh(numbers[10]), np.exp(numbers[11])
    lifted = np.maximum(linear + flare * (1 - linear), 0)
    return np.asarray((lifted * (1 - shoulder) / (1 - shoulder * lifted)) ** contrast @ numbers[:9].reshape(3, 3))


@dataclass(frozen=True, eq=False)
class ChartColours:
    """A `Recolouring`. `differences` holds the patches' CIEDE2000s before it and after it."""

    encoding: Encoding
    numbers: Array
    differences: Array

    @classmethod
    def of(cls, chart: Chart, encoding: Encoding) -> "ChartColours":
        is_usable = np.isfinite(chart.patches).all(1)
        if chart.is_spyder:
            raise UnmeasurableError("true colours need a ColorChecker; a SpyderCheckr serves only for the light")
        if is_usable.sum() < LEAST_PATCHES:
            raise UnmeasurableError(f"only {is_usable.sum()} of the chart's patches are not clipped; expose it less")
        patches, wanted = chart.patches[is_usable], colorchecker.UNDER_D65[is_usable]

        def xyz_for(numbers: Array) -> Array:
            return np.asarray(_untoned(patches, numbers) @ encoding.to_xyz.T)

        start = np.append(np.linalg.lstsq(patches, wanted @ encoding.from_xyz.T)[0], np.zeros(3))
        numbers = least_difference(xyz_for, start, wanted)
        both = patches, _untoned(patches, numbers).clip(0, 1)
        return cls(encoding, numbers, ciede2000(to_lab(wanted, D65), to_lab(np.array(both) @ encoding.to_xyz.T, D65)))

    def of_signal(self, signal: Array) -> Array:
        curve = self.encoding.curve
        fitted = curve.encode(_untoned(curve.decode(signal), self.numbers).clip(0, 1))
        burnt = _BURNT.at(signal.min(1, keepdims=True))
        return np.asarray(fitted + burnt * (fitted.max(1, keepdims=True) - fitted))

    @property
    def summary(self) -> str:
        before, after = (f"a mean of {row.mean():.1f} and a worst of {row.max():.1f}" for row in self.differences)
        return f"the chart's CIEDE2000 had {before}, and now has {after}"
