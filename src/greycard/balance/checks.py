"""What would make a confident answer wrong: a mistake about the pixels, or a picture that one light cannot mend."""

import numpy as np

from greycard.balance.notices import FADED
from greycard.colour.curves import is_tone_curved
from greycard.core.arrays import evenly_spaced
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.datasets.dataset import Dataset
from greycard.estimators.fading import fading_of
from greycard.pictures.picture import Picture

_POINTS = 40
"""Pixels a side that are looked at."""
_LEAST_FLOOR = 0.2
"""A floor below this share of the median level hardly moves the estimate."""
_NEUTRAL = 0.12
"""The spread of log r, g and b below which the darkest values are grey."""
_COLOURED = 0.25
"""The spread above which the rest are not."""
_LEAST_CONTRAST = 0.15
"""The brightest values must exceed the darkest by this share, or the picture is too flat to tell."""
_LOOKED_AT = 9
"""A mistake about a whole data set shows in a third of this many of its pictures."""
_POINTS_FOR_FADING = 32
_SURELY_FADED = 0.85
_ALMOST_NONE = 0.1
"""In the signal: the weakest channel's brightest values, over the strongest's."""


def unsubtracted_black(image: Image) -> float | None:
    """About the stored value of a black level that is plainly still in this sensor data.

    A bare sensor sees shadows as green, like everything else. Only an offset makes them equal in all three channels.
    """
    if image.encoding is not None:
        return None
    values = image.subsample(_POINTS)
    r, g, b = values.T
    values = values.compress((g > 0) & (r > 0) & (b > 0) & (g < CLIPPED), 0)
    if len(values) < _POINTS or values[:, 1].min() < _LEAST_FLOOR / 4 * values[:, 1].mean():
        return None
    ordered = np.sort(values, 0)
    darkest, middle, bright = (ordered[int(share * len(values))] for share in (0.005, 0.5, 0.9))
    floor = darkest.min()
    if floor < _LEAST_FLOOR * middle[1] or bright[1] < (1 + _LEAST_CONTRAST) * floor or (bright <= floor).any():
        return None
    signal = bright - floor
    is_green = signal[1] ** 2 > np.exp(2 * _COLOURED) * signal[0] * signal[2]
    # The darkest things have some light on them too, so a little of the signal's colour is allowed for.
    allowed = _NEUTRAL + min(_NEUTRAL * np.ptp(signal) / floor, _NEUTRAL)
    if not is_green or np.ptp(np.log(darkest)) > min(allowed, 0.5 * np.ptp(np.log(bright))):
        return None
    return float(image.black[1] + floor * (image.white[1] - image.black[1]))


def _mistakes_in(image: Image) -> list[str]:
    notices = []
    if (level := unsubtracted_black(image)) is not None:
        where = f"near {level:.3g}" if level < 100 else f"near {level:.0f}"
        notices.append(
            f"its darkest values are level in r, g and b ({where}), so a black level seems not to be subtracted; "
            "give it with --black-level (black_level=)"
        )
    return notices


def _past_mending(image: Image) -> list[str]:
    is_photo = image.encoding is not None and is_tone_curved(image.encoding.curve)
    if not is_photo or (fading := fading_of(image, _POINTS_FOR_FADING)) is None:
        return []
    if fading.chance > _SURELY_FADED:
        return [FADED]
    if (brightest := fading.signal.max(1)).min() < _ALMOST_NONE * brightest.max():
        return [f"it holds almost no {('red', 'green', 'blue')[brightest.argmin()]}, which one light cannot mend"]
    return []


def notices_of(picture: Picture, *, in_full: bool = True) -> tuple[str, ...]:
    """All that a user should hear about this picture before they trust its light.

    Looking for a fade takes as long as a simple method does, and those are chosen for their speed.
    """
    return (*picture.notices, *_mistakes_in(picture.image), *(_past_mending(picture.image) if in_full else ()))


def dataset_notices(dataset: Dataset) -> list[str]:
    rows = evenly_spaced(len(dataset), min(len(dataset), _LOOKED_AT))
    notices = [notice for row in rows for notice in _mistakes_in(dataset.image(row))]
    return [f"{dataset.name}: {notices[0]}"] if len(notices) >= len(rows) / 3 else []
