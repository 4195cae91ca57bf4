"""Tone curves, as tables of the sRGB signal for evenly spaced linear levels from 0 to 1.

Curves are shaped in log odds, log(level / (1 - level)). There black and white are at infinity, so they stay black and
white; a shift is a change of exposure, and the slope is the contrast.
"""

import numpy as np

from greycard.colour import curves
from greycard.types import Array

LEVELS = np.linspace(0, 1, 2**16)
MID_GREY = 0.18
_CONTRAST = 1.3
_MOST_LIFT = 32.0
_BRIGHT_PERCENTILE = 99
_BRIGHTEST_LIFTED = 1.3
_SHOULDER = 0.55

_KNOTS = np.arange(-14, 14.1, 0.25)
"""Log odds of the linear level."""
_PERCENTILES = np.array([1, 3, 10, 20, 35, 50, 65, 80, 90, 97, 99])
_LEAST_CONTRAST = 0.4
_MOST_CONTRAST = 3.0
_STIFFNESS = 0.06
_PULL_TO_DEFAULT = 0.006
_NEAR_END = 1.5 / 255
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def luma(signal: Array) -> Array:
    return np.asarray(signal @ _LUMA)


def _log_odds(level: Array | float) -> Array:
    inside = np.clip(np.asarray(level, np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(inside / (1 - inside)))


def _signal(log_odds: Array) -> Array:
    return curves.SRGB.encode(1 / (1 + np.exp(-log_odds)))


def _table(shown_at_knots: Array) -> Array:
    signal = np.interp(_log_odds(LEVELS), _KNOTS, _signal(shown_at_knots))
    signal[0], signal[-1] = 0, 1
    return np.asarray(signal)


def brightened(linear: Array, gain: float) -> Array:
    """Levels from 0 to 1 times `gain`. Above a shoulder they roll off, so that nothing more is clipped."""
    if gain <= 1:
        return linear * gain
    over, most = np.maximum(linear * gain - _SHOULDER, 0) / (1 - _SHOULDER), (gain - _SHOULDER) / (1 - _SHOULDER)
    return np.asarray(np.minimum(linear * gain, _SHOULDER) + (1 - _SHOULDER) * over / (1 + over * (1 - 1 / most)))


def looked_up(table: Array, linear: Array) -> Array:
    return np.asarray(np.interp(linear, LEVELS, table))


def _lift(linear: Array) -> float:
    """The gain that brings the picture's middle to mid-grey, unless that would wash out its brightest parts."""
    levels = linear.mean(-1)
    if not (levels := levels[levels > 0]).size:
        return 1.0
    middle, bright = np.percentile(levels, [50, _BRIGHT_PERCENTILE])
    return float(np.clip(min(MID_GREY / middle, _BRIGHTEST_LIFTED / bright), 1, _MOST_LIFT))


def default_table(linear: Array, least_lift: float) -> Array:
    """An S-curve like a camera's, exposed for this small picture in linear sRGB."""
    metered = MID_GREY / max(_lift(linear), least_lift)
    return _table(_log_odds(MID_GREY) + _CONTRAST * (_KNOTS - _log_odds(metered)))


def _smooth_curve(sensed: Array, wanted_signal: Array) -> Array:
    """At each knot, the log odds of a stiff, rising curve that shows the log odds `sensed` as about `wanted_signal`."""
    wanted = _log_odds(curves.SRGB.decode(wanted_signal.clip(_NEAR_END, 1 - _NEAR_END)))
    signal_per_log_odds = _signal(wanted + 0.5) - _signal(wanted - 0.5)
    step, each_knot = _KNOTS[1] - _KNOTS[0], np.eye(len(_KNOTS))
    between_knots = (1 - np.abs(sensed.clip(_KNOTS[0], _KNOTS[-1])[:, None] - _KNOTS) / step).clip(0)
    terms = [
        (signal_per_log_odds[:, None] * between_knots, signal_per_log_odds * wanted),
        (_STIFFNESS * np.diff(each_knot, 2, 0) / step, np.zeros(len(_KNOTS) - 2)),
        (_PULL_TO_DEFAULT * np.diff(each_knot, 1, 0) / step, np.full(len(_KNOTS) - 1, _PULL_TO_DEFAULT * _CONTRAST)),
    ]
    rows, targets = (np.concatenate(side) for side in zip(*terms, strict=True))
    free = np.linalg.solve(rows.T @ rows, rows.T @ targets)
    rising = np.cumsum(np.diff(free, prepend=free[0]).clip(_LEAST_CONTRAST * step, _MOST_CONTRAST * step))
    return np.asarray(rising + np.average(wanted - between_knots @ rising, weights=signal_per_log_odds**2))


def matching_table(linear: Array, rendering: Array) -> Array:
    """The curve that gives a small picture in linear sRGB the spread of luma that `rendering`, an sRGB signal, has."""
    wanted = np.percentile(luma(rendering), _PERCENTILES)
    sensed = _log_odds(curves.SRGB.decode(np.percentile(luma(curves.SRGB.encode(linear)), _PERCENTILES)))
    first_try = _signal(_smooth_curve(sensed, wanted))
    # The curve acts on each channel, so a colour's luma does not move quite as a grey's does.
    of_colours = np.percentile(luma(np.interp(_log_odds(linear), _KNOTS, first_try)), _PERCENTILES)
    of_greys = np.interp(sensed, _KNOTS, first_try)
    return _table(_smooth_curve(sensed, wanted + of_greys - of_colours))
