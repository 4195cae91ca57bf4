"""A balance that the photographer chose for one shot, and how it carries to the others of its scene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from greycard.balance.finding import Finding, Subject
from greycard.balance.steady import radius_of
from greycard.colour.angles import recovery_error
from greycard.core.light import within_gamut
from greycard.estimators.base import Prediction
from greycard.estimators.common_space import light_at
from greycard.pictures.picture import Picture
from greycard.pictures.raw_file import RawFile
from greycard.types import Array

EDIT = "edit"
"""The method of a light that the user set in an editor."""
CARRIED = "carried"
"""That of a light which came from another shot's edit."""


def as_edited(picture: Picture) -> Finding | None:
    """With the balance that the user set for a raw, in any editor."""
    light = picture.users_light() if isinstance(picture, RawFile) else None
    return None if light is None else Finding.given(Subject.of(picture), light, EDIT)


def _chosen(shot: Finding) -> Finding | None:
    return shot.series.clues.chosen if shot.series.clues else None


def _under(shot: Finding, chroma: Array, method: str) -> Finding:
    prediction = Prediction(light_at(chroma, shot.encoding))
    return replace(
        shot,
        prediction=prediction,
        method=method,
        status="ok",
        is_given=True,
        change=None,
        series=shot.series._replace(failure=""),
    )


def at_last(shot: Finding) -> Finding:
    """A match holds for a shot that is alone too. An editor's balance is taken only within a series."""
    chosen = _chosen(shot)
    return (
        _under(shot, chosen.chroma, chosen.method)
        if chosen and shot.series.clues and shot.series.clues.is_matched
        else shot
    )


def _along_a_view(shots: Sequence[Finding]) -> list[Finding]:
    """Each keeps its measured change, and is moved as the chosen ones before and after it were."""
    choices = {index: chosen for index, shot in enumerate(shots) if (chosen := _chosen(shot))}
    if not choices:
        return list(shots)
    moves = np.array([chosen.chroma - shots[index].chroma for index, chosen in choices.items()])
    between = np.column_stack([np.interp(range(len(shots)), list(choices), axis) for axis in moves.T])
    return [
        _under(shot, shot.chroma + move, choices[index].method if index in choices else CARRIED)
        for index, (shot, move) in enumerate(zip(shots, between, strict=True))
    ]


def _may_share_a_light(one: Finding, other: Finding) -> bool:
    """A choice is better evidence than an estimate, so it carries unless their estimates rule each other out."""
    apart = recovery_error(within_gamut(one.prediction.light), within_gamut(other.prediction.light))
    return bool(apart < np.hypot(radius_of(one), radius_of(other)))


def carried(views: Sequence[Sequence[Finding]]) -> list[Finding]:
    """The shots of consecutive views. Each without a choice takes the nearest that no other light parts it from."""
    estimated = [shot for view in views for shot in view]
    shots = [shot for view in views for shot in _along_a_view(view)]
    sources: dict[int, int] = {}
    for order in (range(len(shots)), reversed(range(len(shots)))):
        source = None
        for index in order:
            if shots[index].is_given:
                source = index
            elif source is None or not _may_share_a_light(estimated[source], estimated[index]):
                source = None
            elif index not in sources or abs(source - index) < abs(sources[index] - index):
                sources[index] = source
    return [
        _under(shot, shots[sources[index]].chroma, CARRIED) if index in sources else shot
        for index, shot in enumerate(shots)
    ]
