"""Deciding like a photographer: a sure cast goes in full, and a doubtful one in part. This can be traced.

It is the last step, after any pooling over a series or a shot, and it is continuous in all that it is given.
"""

from typing import Any, NamedTuple

import numpy as np

from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.colour.spaces import Encoding
from greycard.core.arrays import ramp
from greycard.estimators.base import Prediction
from greycard.estimators.common_space import chroma_of, light_at
from greycard.types import Array

USUAL_CAUTION = 0.5
SHRINKAGE = 0.4
"""At the usual caution, how much the posterior's variance counts against the square of its mean."""
_CAUTION_POWER = 5
"""Doubt weighs as this power of the caution over the usual one: nothing at 0, and 32 times as much at 1."""
_INVISIBLE = 0.5
"""A smaller correction is none. Degrees in an average sensor's RGB, which are about 1.6 times as many in sRGB."""
_VISIBLE = 1.0
"""From here it is made in full."""
_SUSPECTED_CAST = 3.0
"""Such degrees from which a cast is worth naming."""
_SUSPECTED_CHANCE = 0.7
"""A photo with a higher chance of being right is not suspected."""
_TINY = 1e-12


class Decision(NamedTuple):
    """The light to remove. `left_alone` is true when a cast is suspected and under half of it is removed."""

    light: Array
    left_alone: Any = False


def decide(prediction: Prediction, encoding: Encoding | None, caution: float = USUAL_CAUTION) -> Decision:
    """The posterior's mean m, "right as it is" included, is scaled by m² / (m² + k variance).

    Past the usual caution that scale becomes more of a step, so that a nearly certain cast still goes in full.
    """
    if prediction.doubt is None:
        return Decision(prediction.light)
    chance_right, variance = prediction.doubt
    wariness = (caution / USUAL_CAUTION) ** _CAUTION_POWER
    cast = chroma_of(prediction.light, encoding)
    squared_cast = (cast * cast).sum()

    weight_of_right = min(wariness, 1) * chance_right
    chance_cast = 1 - weight_of_right / (weight_of_right + 1 - chance_right + _TINY)
    squared_mean = chance_cast * chance_cast * squared_cast
    whole_variance = chance_cast * (variance + (1 - chance_cast) * squared_cast)
    odds_against = SHRINKAGE * wariness * whole_variance / (squared_mean + _TINY)
    share = chance_cast / (1 + odds_against ** max(caution / USUAL_CAUTION, 1))

    degrees = np.sqrt(squared_cast) * DEGREES_PER_CHROMA
    share = share * ramp(share * degrees, _INVISIBLE, _VISIBLE)
    is_suspected = (degrees > _SUSPECTED_CAST) & (chance_right < _SUSPECTED_CHANCE)
    return Decision(np.where(share > 0, light_at(share * cast, encoding), 1.0), is_suspected & (share < 0.5))
