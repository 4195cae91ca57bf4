"""Shots that overlap, as a time-lapse's, a bracket's or a burst's do. They come out one colour."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from greycard.balance.finding import Finding
from greycard.balance.steady import Opinion
from greycard.change.meter import ChangeMeter, in_degrees
from greycard.core.light import describe
from greycard.types import Array

_SAME_LIGHT = 0.4
"""Degrees. When no shot's light is further than this from the others', the changes are noise."""
_TREND = 6
"""Shots: the deviation of the window in which the light's trend is a straight line."""


def _trend(values: Array) -> Array:
    trend = np.empty_like(values)
    for index in range(len(values)):
        near = np.arange(max(index - 3 * _TREND, 0), min(index + 3 * _TREND + 1, len(values)))
        trend[index] = np.polyfit(near - index, values[near], 1, w=np.exp(-(((near - index) / _TREND) ** 2) / 4))[1]
    return trend


def _with_one_light(shots: Sequence[Finding], changes: Array) -> list[Finding]:
    if len(shots) == 1:
        return list(shots)
    if is_one_light := max(map(in_degrees, changes - np.median(changes, 0))) < _SAME_LIGHT:
        changes = np.zeros_like(changes)
    opinions = list(map(Opinion.of, shots, changes))
    weights = [opinion.weight(shot.thumbnail) for opinion, shot in zip(opinions, shots, strict=True) if shot.thumbnail]
    whole = Opinion.pooled(np.array(opinions), np.array(weights))
    anchor = whole.anchor(changes)
    if is_one_light:
        return [whole.at(anchor, shot) for shot in shots]
    shots = [replace(whole.at(anchor, shot), change=to - anchor) for shot, to in zip(shots, changes, strict=True)]
    mireds = np.array([1e6 / (describe(shot.light, shot).temperature or np.nan) for shot in shots])
    flicker = mireds - _trend(mireds) if np.isfinite(mireds).all() else np.zeros(len(shots))
    return [replace(shot, flicker=off) for shot, off in zip(shots, flicker.tolist(), strict=True)]


def _changes_from(first: int, shots: Sequence[Finding]) -> Iterator[Array]:
    """The change of light in each shot from this one on, for as long as they overlap."""
    yield np.zeros(2)
    if (view := shots[first].thumbnail) is None:
        return
    meter, last = ChangeMeter(view, are_frames=False), Opinion.of(shots[first], np.zeros(2))
    for index in range(first + 1, len(shots)):
        if (view := shots[index].thumbnail) is None or meter.step_to(view, last.chroma) is None:
            return
        opinion = Opinion.of(shots[index], meter.change)
        # The estimator is vague, but must not rule the change out.
        if in_degrees(opinion.chroma - last.chroma) > np.hypot(opinion.radius, last.radius):
            return
        last = opinion
        yield meter.change


def of_one_view(shots: Sequence[Finding]) -> Iterator[tuple[slice, list[Finding]]]:
    """Consecutive shots, divided into those that overlap. They have a `change` only if their lights differ."""
    first = 0
    while first < len(shots):
        changes = np.array(list(_changes_from(first, shots)))
        members, first = slice(first, first + len(changes)), first + len(changes)
        yield members, _with_one_light(shots[members], changes)
