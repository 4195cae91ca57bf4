"""The one path, which the library, batches and video all take."""

from dataclasses import dataclass, replace
from math import log
from typing import Any

from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource
from greycard.balance.recolouring import recoloured
from greycard.core.light import Estimate
from greycard.pictures.picture import Picture
from greycard.render.amount import FULL, Amount


@dataclass(frozen=True, eq=False)
class Result:
    """The corrected picture, how its light was found, and all that the user should hear about both."""

    output: Any
    finding: Finding
    notices: tuple[str, ...]

    @property
    def estimate(self) -> Estimate:
        return self.finding.estimate


def balance(picture: Picture, light_source: LightSource, amount: Amount = FULL) -> Result:
    """Find the picture's light, and remove `amount` of it."""
    finding = recoloured(light_source, amount).find(picture)
    if finding.series.flicker or finding.recolouring:
        amount = replace(amount, flicker=finding.series.flicker, recolouring=finding.recolouring)
    if amount.evens_exposure and finding.series.brightness_flicker:
        amount = replace(amount, delivery=amount.delivery.darkened(finding.series.brightness_flicker / log(2)))
    corrected = picture.corrected(finding.light if finding.has_light else None, amount)
    return Result(corrected.output, finding, (*finding.notices, *corrected.notices))
