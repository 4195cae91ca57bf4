"""What would make a confident answer wrong: a mistake about the pixels, or a picture that one light cannot mend."""

import numpy as np

from greycard.colour.curves import LINEAR
from greycard.core.arrays import evenly_spaced
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.datasets.dataset import Dataset
from greycard.estimators.lost_channel import how_lost
from greycard.pictures.picture import Picture
from greycard.types import Array

_POINTS = 40
"""Pixels a side that are looked at."""
_LEAST_FLOOR = 0.2
"""A floor below this share of the median level hardly moves the estimate."""
_NEUTRAL, _COLOURED = 0.12, 0.25
"""The spread of log r, g and b below which the darkest values are grey, and above which the rest is not."""
_LEAST_CONTRAST = 0.15
"""The brightest values must exceed the darkest by this share, or the picture is too flat to tell."""
_LOOKED_AT = 9
"""A mistake about a whole data set shows in a third of this many of its pictures."""
_FADED_FLOORS, _FADED_TINT = (0.06, 0.35), 0.15
"""In the signal, a faded photo's lowest black is in this range, and its highest is at least so much above that."""
_UNTINTED, _MOST_UNTINTED = 0.04, 0.08
"""A pixel with less than the first of that tint is free of it, and at most this share of a faded photo is."""


def unsubtracted_black(image: Image) -> float | None:
    """About the stored value of a black level that is plainly still in this sensor data.

    A bare sensor sees shadows as green, like everything else. Only an offset makes them equal in all three channels.
    """
    if image.encoding is not None:
        return None
    values = image.subsample(_POINTS)
    r, g, b = values.T
    values = values[(g > 0) & (r > 0) & (b > 0) & (g < CLIPPED)]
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


def _is_faded(signal: Array) -> bool:
    """Dyes that faded unequally lift and tint the blacks, and spare the whites. A light does the opposite."""
    ordered = np.sort(signal, 0)
    blacks, whites = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    if not _FADED_FLOORS[0] < blacks.min() < _FADED_FLOORS[1] or np.ptp(blacks) < max(_FADED_TINT, 2 * np.ptp(whites)):
        return False
    return bool(np.mean(signal[:, blacks.argmax()] - signal[:, blacks.argmin()] < _UNTINTED) < _MOST_UNTINTED)


def _past_mending(image: Image) -> list[str]:
    if image.encoding is None or image.encoding.curve == LINEAR:
        return []
    signal = np.fmin(np.fmax(image.subsample(_POINTS // 2), 0), 1)
    mean = image.encoding.curve.decode(signal).mean(0)
    if mean.max() > 0 and how_lost(mean) == 1:
        return [f"it holds almost no {('red', 'green', 'blue')[mean.argmin()]}, which one light cannot mend"]
    if _is_faded(signal):
        return ["its shadows are pale and tinted; if it has faded, one light cannot mend that, but levels can"]
    return []


def notices_of(picture: Picture) -> tuple[str, ...]:
    """All that a user should hear about this picture before they trust its light."""
    return (*picture.notices, *_mistakes_in(picture.image), *_past_mending(picture.image))


def dataset_notices(dataset: Dataset) -> list[str]:
    rows = evenly_spaced(len(dataset), min(len(dataset), _LOOKED_AT))
    notices = [notice for row in rows for notice in _mistakes_in(dataset.image(row))]
    return [f"{dataset.name}: {notices[0]}"] if len(notices) >= len(rows) / 3 else []
