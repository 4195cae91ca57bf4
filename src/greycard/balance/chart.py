"""Finding a 24-patch ColorChecker or SpyderCheckr in a picture, with OpenCV's detector, and reading its patches."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from greycard.colour import colorchecker
from greycard.colour.spaces import SRGB
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.core.light import Estimate, describe
from greycard.errors import MissingExtraError, UnmeasurableError, require
from greycard.pictures.picture import Picture
from greycard.types import Array

CHART_SIDE = 2000
"""Pixels a side with which a picture is searched, at most."""
_SHORTEST = 48
"""A picture with fewer pixels a side holds no chart."""
_MIDDLE_GREYS = (0.18, 0.6, 0.06)
"""The picture's mean is brought to each of these in turn, for a chart in even light, in shade and in a spotlight."""
_MOST_CLIPPED = 0.1
"""The share of a patch's pixels that may be clipped."""
_LEAST_LIKENESS = 0.85
"""The correlation that the patches must have with a chart's, so that tiles or a keyboard do not pass for one."""
_MARGIN = 0.15
"""The share of its size by which the detector's outline is widened, to take in the chart's frame."""
_ORDERS = [
    np.concatenate([np.arange(6 * row, 6 * row + 6)[:: -1 if row in backwards else 1] for row in range(4)])
    for backwards in ((), (1, 3), (0, 2))
]
"""A ColorChecker's, and then a SpyderCheckr's. Alternate rows of it run the other way, and the detector follows two."""
_STEPS = (np.arange(16) + 0.5) / 16


@dataclass(frozen=True, eq=False)
class Chart:
    """`patches` is 24 x 3 and linear, with NaN for a clipped one. `box` is x, y, width, height, upright.

    A SpyderCheckr's patches come in a ColorChecker's order, and are only roughly its colours.
    """

    patches: Array
    box: tuple[int, int, int, int]
    light: Estimate
    is_spyder: bool = False


def opencv() -> Any:
    """OpenCV, once it is known to have the chart detector."""
    require("chart", "cv2")
    cv2 = import_module("cv2")
    if not hasattr(getattr(cv2, "mcc", None), "DetectorParametersMCC"):
        raise MissingExtraError(
            "this needs OpenCV 5's chart detector: uninstall every opencv package, then pip install 'greycard[chart]'"
        )
    return cv2


def _views(linear: Array) -> Iterator[Array]:
    """8-bit BGR pictures. The detector matches colours, so each is roughly balanced: by its mean or its highlights."""
    some = linear[::4, ::4].reshape(-1, 3)
    mean, highlights = some.mean(0), np.percentile(some, 99.5, axis=0)
    if min(*mean, *highlights) <= 0:
        return
    first, *others = (mean / grey for grey in _MIDDLE_GREYS)
    for white in (first, highlights, *others):
        yield (255 * (linear[..., ::-1] / white[::-1]).clip(0, 1) ** (1 / 2.2)).astype(np.uint8, order="C")


def _detected(view: Array) -> tuple[Array, Array] | None:
    """The corners of the middle of each patch, 24 x 4 x 2, and the chart's own four, as x and y."""
    cv2 = opencv()
    detector = cv2.mcc.CCheckerDetector.create()
    try:
        if not detector.process(view, 1):
            return None
    except cv2.error:  # It asserts when shapes that it took for patches turn out to form no grid.
        return None
    found = detector.getBestColorChecker()
    return np.reshape(found.getColorCharts(), (24, 4, 2)), np.reshape(found.getBox(), (4, 2))


def _inside(corners: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The rows and columns of an even grid of points in each quadrilateral, 24 x points."""
    u, v = (steps.ravel() for steps in np.meshgrid(_STEPS, _STEPS))
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], 1)
    x, y = np.moveaxis((weights @ corners).round().astype(int), -1, 0)
    return y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)


def _middle_mean(samples: Array) -> Array:
    """Each patch's mean without its darkest and brightest quarters, where dust and glints are."""
    quarter = samples.shape[1] // 4
    return np.asarray(np.sort(samples, 1)[:, quarter:-quarter].mean(1, np.float64))


def _likeness(patches: Array) -> float:
    grey = patches[colorchecker.GREYS].mean(0)
    if grey.min() <= 0:
        return 0.0
    expected = (colorchecker.UNDER_D65 @ SRGB.from_xyz.T).clip(0)
    with np.errstate(invalid="ignore"):
        likeness = np.corrcoef(np.sqrt(patches / grey).ravel(), np.sqrt(expected).ravel())[0, 1]
    return float(np.nan_to_num(likeness))


def _box(outline: Array, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    widened = outline + _MARGIN * (outline - outline.mean(0))
    left, top = np.floor(widened.min(0)).clip(0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(widened.max(0)), (shape[1], shape[0])).astype(int).tolist()
    return left, top, right - left, bottom - top


def _light(patches: Array, image: Image) -> Estimate:
    greys = patches[colorchecker.GREYS]
    if np.isnan(greys).all():
        raise UnmeasurableError("the chart's greys are all clipped, so the light's colour is lost; expose it less")
    return describe(np.nansum(greys, 0), image, method="chart")


def find_chart(picture: Picture) -> Chart:
    """The chart, in any rotation. A mask is ignored, since masks are often there to hide the chart."""
    opencv()
    image, shape = picture.preview(CHART_SIDE), picture.shape
    signal = np.nan_to_num(image.scaled(image.rgb), posinf=0).clip(0)
    linear = signal if image.encoding is None else image.encoding.curve.decode(signal).clip(0)
    for view in _views(linear) if min(linear.shape[:2]) >= _SHORTEST else ():
        if (found := _detected(view)) is None:
            continue
        corners, outline = found
        rows, columns = _inside(corners, linear.shape)
        as_found = _middle_mean(linear[rows, columns])
        likenesses = [_likeness(as_found[order]) for order in _ORDERS]
        if likenesses[best := int(np.argmax(likenesses))] > _LEAST_LIKENESS:
            if not image.hdr:
                as_found[(signal[rows, columns].max(2) >= CLIPPED).mean(1) > _MOST_CLIPPED] = np.nan
            patches, box = as_found[_ORDERS[best]], _box(outline * shape[0] / len(linear), shape)
            return Chart(patches, box, _light(patches, image), is_spyder=best > 0)
    raise UnmeasurableError(
        "no 24-patch ColorChecker or SpyderCheckr was found; it must be whole, sharp and not too small in the picture"
    )
