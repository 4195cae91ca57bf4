"""Bringing a still picture into a colour space that video's tags can name."""

import numpy as np

from greycard.colour import curves, log_curves, spaces
from greycard.colour.spaces import Encoding
from greycard.core.levels import TOPS
from greycard.render.tone_map import is_hdr, to_srgb
from greycard.types import Array

_UNSPECIFIED = 2
_GAMUTS = ("srgb", "display-p3", "bt2020")
"""From the narrowest, which the most players show rightly."""
_ROUNDING = 2e-3
_PQ_WHITE = 0.0203
"""Where a float's 1 lies in the linear light of PQ."""


def _target(encoding: Encoding) -> Encoding:
    """Log footage is left for grading. Linear light is not kept, because it would band in video's few bits."""
    primaries, transfer = spaces.to_code_points(encoding)
    if isinstance(encoding.curve, log_curves.Log):
        return encoding
    curve = curves.SRGB if transfer == _UNSPECIFIED or encoding.curve == curves.LINEAR else encoding.curve
    if primaries != _UNSPECIFIED:
        return Encoding(encoding.primaries, curve)
    choices = [Encoding(spaces.PRIMARIES[name], curve) for name in _GAMUTS]
    return next((one for one in choices if (one.from_xyz @ encoding.to_xyz).min() > -_ROUNDING), choices[-1])


def for_video(rgb: Array, encoding: Encoding, *, passes_white: bool = False) -> tuple[Array, Encoding]:
    """8- or 16-bit pixels of the same colours, and their encoding. If the clip `passes_white` it is tone-mapped."""
    target = _target(encoding)
    if target == encoding and rgb.dtype in TOPS:
        return np.ascontiguousarray(rgb), target
    signal = np.nan_to_num(rgb.astype(np.float32), posinf=1, neginf=0) / TOPS.get(rgb.dtype, 1)
    if passes_white and not isinstance(encoding.curve, log_curves.Log) and not is_hdr(encoding):
        as_pq = curves.PQ.encode(encoding.curve.decode(signal) * _PQ_WHITE)
        signal, target = to_srgb(as_pq, Encoding(encoding.primaries, curves.PQ)), spaces.SRGB
    elif target != encoding:
        linear = encoding.curve.decode(signal) @ (target.from_xyz @ encoding.to_xyz).T.astype(np.float32)
        signal = target.curve.encode(np.maximum(linear, 0))
    return np.ascontiguousarray(np.round(signal.clip(0, 1) * 65535), np.uint16), target
