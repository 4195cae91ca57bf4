"""The change of light between two aligned views. A light shifts every surface's colour, and a thing only its own."""

from typing import NamedTuple

import numpy as np

from greycard.change.alignment import Alignment, blurred, warped
from greycard.change.thumbnail import Thumbnail
from greycard.change.tuning import TUNING, in_degrees
from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.core.arrays import Ramp, ramp
from greycard.types import Array

_GREYISH = 0.1
"""In chroma. A photo's greys change as the light does, and its strong colours only roughly, so greys count most."""
_STRONG_COLOUR = 0.55
_PURE_COLOUR = 1.4
_DARK = -2.0
"""In log brightness from the mean. A darker cell follows a change of light less."""
_BLACK = -3.5
"""A darker cell does not follow it at all."""
_ONE_COLOUR = 0.05
"""In chroma: cells that are nearer have one colour."""
_SMALL_EXPOSURE = 0.25
"""In log brightness: a change that leaves colours as they are."""
_NEAR_WHITE = Ramp(-0.6, -0.2)
"""In log brightness. A photo's highlights follow it less, too."""
_SAME_DETAIL = 0.25
"""The mean squared difference in detail at which a cell counts half as showing the same thing."""
_COLOUR_EDGE = 0.03
"""In chroma. A cell that differs so much from its neighbours is a mixture, which any motion changes."""
_PLAIN_CELL = 0.25
"""What a cell without detail counts, beside one with it."""
_HAS_DETAIL = Ramp(0.08, 0.22)
"""Of the detail that two views share."""
_UNSEEN_MOTION = 100
"""Cells by which a view without detail may have moved. A tilt over a sky would pass for a new light."""
_DRAWN = 1e-4
"""A cell with less energy of detail is part of a bar or a caption's ground, and not of the scene."""
_CELL_NOISE = 0.012
"""In chroma."""
_OTHER_THING = np.array([0.4, 0.12, 0.12], np.float32)[:, None]
"""In log brightness and chroma: a cell that differs by more shows something else."""
_CLIMBING_STEPS = 3
_FEWEST_CELLS = 24


class Shift(NamedTuple):
    """The changes in log brightness, and in the light's chroma. `others` is the share that shows other things.

    `disputed` is a further change in chroma that most of the view shows, but which may be a thing's.
    """

    level: float = 0.0
    change: Array = np.zeros(2)
    disputed: Array = np.zeros(2)
    others: float = 0.0

    @property
    def apparent(self) -> Array:
        """The whole change that the view shows, disputed or not."""
        return np.asarray(self.change + self.disputed)

    def beyond_noise(self) -> "Shift":
        share = TUNING.noise.at(in_degrees(self.apparent))
        return self._replace(change=share * self.change, disputed=share * self.disputed)

    def then(self, later: "Shift") -> "Shift":
        return Shift(self.level + later.level, self.change + later.change, self.disputed + later.disputed, later.others)


def weighted_medians(values: Array, weights: Array) -> Array:
    """Of each row."""
    order = values.argsort(1)
    middles = (weights[order].cumsum(1) < weights.sum() / 2).sum(1)
    rows = np.arange(len(values))
    medians: Array = values[rows, order[rows, middles]]
    return medians


def _distances(changes: Array, centre: Array) -> Array:
    distances: Array = np.hypot(changes[0] - centre[0], changes[1] - centre[1])
    return distances


def _mode(changes: Array, weights: Array, centre: Array) -> Array:
    """Of 2 x N changes, by mean shift from `centre`."""
    reach = max(0.5 * float(np.hypot(*centre)), 3 * _CELL_NOISE)
    for _ in range(_CLIMBING_STEPS):
        pull = weights * np.maximum(1 - (_distances(changes, centre) / reach) ** 2, 0) + 1e-9 * weights
        centre = changes @ pull / pull.sum()
    return centre


@np.errstate(all="ignore")
def shift_between(before: Thumbnail, after: Thumbnail, alignment: Alignment) -> Shift:
    then, now = warped(before.planes, alignment.warp, after.detail.shape).reshape(3, -1), after.planes.reshape(3, -1)
    known = np.flatnonzero(~np.isnan(then[0] + now[0]))
    if len(known) < _FEWEST_CELLS:
        return Shift(others=1.0)
    earlier = np.where(np.isnan(alignment.earlier), after.detail, alignment.earlier)
    products = np.array([(after.detail - earlier) ** 2, after.detail * earlier, after.detail**2])
    mismatch, shared_detail, energy = blurred(products, 1.0).reshape(3, -1)[:, known]
    edges = np.fmin(np.hypot(*(after.planes[1:] - blurred(np.nan_to_num(after.planes[1:]), 0.8))), 1).ravel()
    then, now = then[:, known], now[:, known]
    changes, middle = now - then, (now + then) / 2  # Weights from either view alone would favour its noise.
    level, saturation = middle[0] - middle[0].mean(), np.hypot(middle[1], middle[2]) * after.is_rendered
    responds = 1 - after.is_rendered * _NEAR_WHITE.at(np.maximum(then[0], now[0]))
    weights = np.exp(np.minimum(level, 0)) * (responds + 0.05) / (1 + (saturation / _GREYISH) ** 2)
    weights *= (_PLAIN_CELL + shared_detail.clip(0, 0.5)) / (1 + (mismatch / _SAME_DETAIL) ** 2)
    weights /= 1 + (edges[known] / _COLOUR_EDGE) ** 2
    weights /= weights.sum()

    medians = weighted_medians(changes, weights)
    most = _mode(changes[1:], weights, medians[1:])
    others = float((abs(changes - medians[:, None]) > _OTHER_THING).any(0).mean())
    degrees = in_degrees(most)
    if after.is_rendered:
        stops = max(abs(medians[0]) - _SMALL_EXPOSURE, 0)
        most = most * ramp(np.hypot(*most) / (TUNING.by_exposure * stops * (weights @ saturation) + 1e-9), 1, 2)
    if degrees < TUNING.noise.start:
        return Shift(float(medians[0]), most.astype(np.float64), others=others)

    size, distances = degrees / DEGREES_PER_CHROMA, _distances(changes[1:], most)
    is_sluggish = (level < _DARK) | (saturation > _STRONG_COLOUR) | (responds < 0.5)
    tolerance = np.where(is_sluggish, size / 10, size / 4) * (
        (level > _BLACK) & (energy > _DRAWN) & (saturation < _PURE_COLOUR)
    )
    has_stayed = (np.hypot(changes[1], changes[2]) < tolerance) & (mismatch < 2 * _SAME_DETAIL)
    stayed = has_stayed.mean() - np.mean(_distances(changes[1:], 2 * most) < tolerance)  # Noise is as likely there.
    alike = weights * (distances < size / 4 + _CELL_NOISE) + 1e-12
    other_colours = alike @ (_distances(middle[1:], weighted_medians(middle[1:], alike)) > _ONE_COLOUR) / alike.sum()
    is_colourful = TUNING.colourful.at(other_colours)
    slope = np.hypot(*(np.nanmean(np.diff(after.planes[1], axis=axis)) for axis in (0, 1)))
    by_motion = slope * _UNSEEN_MOTION * (1 - _HAS_DETAIL.at(shared_detail.mean()))
    belief = (
        (1 - TUNING.stayed.at(stayed * (2.5 - 1.5 * is_colourful)))
        * max(TUNING.several_colours.at(other_colours), 1 - TUNING.on_one_colour.at(degrees))
        * (1 - TUNING.replaced.at(others))
        * TUNING.agreeing.at(weights @ (distances < size / 2 + 2 * _CELL_NOISE))
        * ramp(size / (np.nan_to_num(by_motion) + 1e-9), 1, 2)
    )
    return Shift(float(medians[0]), belief * most.astype(np.float64), (1 - belief) * most.astype(np.float64), others)


def distance(one: Shift, other: Shift) -> float:
    """At 1, the difference is worth asking the estimator about."""
    return max(
        in_degrees(one.apparent - other.apparent) / TUNING.news_degrees,
        abs(one.level - other.level) / TUNING.news_level,
        abs(one.others - other.others) / TUNING.news_share,
    )
