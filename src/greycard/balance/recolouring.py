"""What goes beyond one light: restoring a faded or underwater picture, and giving a chart its true colours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from greycard.balance import notices
from greycard.balance.chart import CHART_SIDE, find_chart
from greycard.balance.chart_colours import ChartColours
from greycard.balance.finding import Finding, Subject
from greycard.balance.light_sources import Estimated, LightSource, OnChart
from greycard.balance.saved_rows import SavedRow
from greycard.colour.angles import recovery_error
from greycard.colour.curves import is_tone_curved
from greycard.colour.spaces import SRGB
from greycard.core.image import Image
from greycard.errors import EncodingError
from greycard.estimators.base import Prediction
from greycard.estimators.fading import Restoration, fading_of
from greycard.pictures.packed import ChannelsLast
from greycard.pictures.picture import Picture
from greycard.pictures.sensor_file import SensorFile
from greycard.render.amount import RESTORE, Amount, Recolouring, Way
from greycard.render.correction import Correction
from greycard.render.delivery import Delivery
from greycard.render.pixels import corrected_pixels
from greycard.types import Array

_POINTS = 64
"""Pixels a side that a restoration is found from."""
_SIDE_TO_RESTORE = 256
_LIKE_GREYS = 0.15
"""In the signal."""


def _as_shown(picture: Picture, light: Array, longest: int) -> Image:
    """The tone-curved picture that a colour table will be given."""
    if isinstance(picture, SensorFile):
        developed = picture.corrected(light, Amount(delivery=Delivery(size=longest))).output
        return Image(developed.pixels, encoding="srgb")
    if picture.image.encoding is None or not is_tone_curved(picture.image.encoding.curve):
        raise EncodingError(
            "restoring and true colours are for ordinary photos and video, and for files of sensor data; "
            "this is linear, log or HDR"
        )
    if (light == 1).all():
        return picture.image
    small = picture.preview(longest)
    return small.replace(pixels=corrected_pixels(small, Correction.for_image(small, light)))


def _recolouring(picture: Picture, light: Array, way: Way) -> Recolouring | None:
    if way == RESTORE:
        fading = fading_of(_as_shown(picture, light, _SIDE_TO_RESTORE), _POINTS)
        return fading.restoration if fading else None
    shown = _as_shown(picture, light, CHART_SIDE)
    assert shown.encoding is not None
    return ChartColours.of(find_chart(ChannelsLast(shown)), shown.encoding)


@dataclass(frozen=True)
class Recoloured:
    """A `LightSource` whose findings have a recolouring, for the picture once their light is removed.

    In a photo that does a light's work too, so none is estimated. A row that the review page wrote in the same `way`
    keeps the recolouring that the page showed, and its light adjusts the picture before that.
    """

    source: LightSource
    way: Way

    def find(self, picture: Picture) -> Finding:
        source, way = self.source, self.way
        if isinstance(source, SavedRow) and source.row.method == way:
            shown = Recoloured(source.usual, way).find(picture)
            return replace(source.find(picture), recolouring=shown.recolouring, method=way)
        source = OnChart() if way != RESTORE and isinstance(source, Estimated) else source
        if picture.image.encoding is not None and isinstance(source, Estimated if way == RESTORE else OnChart):
            finding = Finding(Prediction(np.ones(3)), Subject.of(picture), way, is_given=way != RESTORE)
        elif (finding := source.find(picture)).recolouring is not None:
            return finding
        kept = tuple(notice for notice in finding.subject.notices if notice != notices.FADED)
        recolouring = _recolouring(picture, finding.light, way)
        return replace(finding, method=way, recolouring=recolouring, subject=finding.subject._replace(notices=kept))


def recoloured(source: LightSource, amount: Amount) -> LightSource:
    return source if amount.way is None else Recoloured(source, amount.way)


def change_to_grey(recolouring: Recolouring | None) -> float:
    """The degrees by which it moves a middle grey, to compare with a light's."""
    if recolouring is None:
        return 0.0
    grey = SRGB.curve.decode(recolouring.of_signal(np.full((1, 3), 0.5))[0])
    return float(recovery_error(grey + 1e-6, np.ones(3)))


def summary_of(recolouring: Recolouring | None) -> tuple[str, ...]:
    """What a command says of it."""
    return (recolouring.summary,) if isinstance(recolouring, ChartColours) else ()


def _restoration_of(numbers: Array) -> Restoration:
    return Restoration(numbers[:9].reshape(3, 3), *np.split(numbers[9:], [3, 6, 9]))


def smoothed(
    recolourings: Sequence[Recolouring | None], spread: float, *, are_frames: bool
) -> list[Recolouring | None]:
    """Consecutive restorations, each averaged with its neighbours under a Gaussian of so many places.

    Among stills, one that does quite another thing to grey is for another print on the same stand, and does not count.
    """
    found = {at: one for at, one in enumerate(recolourings) if isinstance(one, Restoration)}
    if not found:
        return list(recolourings)
    places, numbers = np.array(list(found)), np.array([np.concatenate(one, None) for one in found.values()])
    greys = np.concatenate([one.of_signal(np.full((1, 3), 0.5)) for one in found.values()])
    greys /= np.inf if are_frames else _LIKE_GREYS

    def around(index: int) -> Restoration:
        near = slice(*places.searchsorted([places[index] - 3 * spread, places[index] + 3 * spread]))
        apart = ((places[near] - places[index]) / spread) ** 2 + ((greys[near] - greys[index]) ** 2).sum(1)
        return _restoration_of(np.average(numbers[near], 0, np.exp(-apart / 2)))

    means = map(around, range(len(found))) if spread < np.inf else [_restoration_of(numbers.mean(0))] * len(found)
    by_place = dict(zip(found, means, strict=True))
    return list(map(by_place.get, range(len(recolourings))))
