"""One light for a run of overlapping views: each view's own is that, plus the change that was measured up to it.

So there is a single unknown, on which every view has a say, and a single decision.
"""

from typing import NamedTuple

import numpy as np

from greycard.balance.finding import Finding
from greycard.change.thumbnail import Thumbnail
from greycard.estimators.base import Doubt
from greycard.estimators.common_space import chroma_of, light_at
from greycard.types import Array

_SIMPLE_RADIUS = 10.0
"""Degrees, for methods that give none: about what grey world's would be."""


class Opinion(NamedTuple):
    """What a view says of the run's first light: its chroma, its `Doubt`, and its radius. Opinions are averaged."""

    x: float = 0.0
    y: float = 0.0
    chance_right: float = 0.0
    variance: float = 0.0
    radius: float = 0.0

    @classmethod
    def of(cls, finding: Finding, change: Array) -> "Opinion":
        prediction = finding.prediction
        x, y = (chroma_of(prediction.light, finding.encoding) - change).tolist()
        chance_right, variance = map(float, prediction.doubt or (0, 0))
        radius = prediction.radius(prediction.light)
        return cls(x, y, chance_right, variance, _SIMPLE_RADIUS if radius is None else float(radius))

    @classmethod
    def pooled(cls, opinions: Array, weights: Array) -> "Opinion":
        return cls(*np.average(opinions, 0, weights).tolist())

    @property
    def chroma(self) -> Array:
        return np.array(self[:2])

    def weight(self, view: Thumbnail) -> float:
        """A sure opinion counts more, and so does a view of many colours: one wall or one box misleads any method."""
        return view.clarity * view.variety**2 / (self.radius**2 + 1)

    def anchor(self, changes: Array) -> Array:
        """Of N x 2 changes, the one at which the light is nearest to white.

        A photo's cast is decided there, so that if the camera was ever right, the run takes the colour of that moment.
        """
        anchor: Array = changes[np.hypot(*(changes + self.chroma).T).argmin()]
        return anchor

    def at(self, change: Array, finding: Finding) -> Finding:
        """`finding` with this opinion, for a view whose light has moved by `change`. It is ready to be decided."""
        doubt = finding.prediction.doubt and Doubt(self.chance_right, self.variance)
        return finding.pooled(light=light_at(self.chroma + change, finding.encoding), doubt=doubt)
