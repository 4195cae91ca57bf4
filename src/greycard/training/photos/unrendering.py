"""Good photos as a sensor might have recorded them. The labels are rough, but the scenes are of many kinds."""

import numpy as np

from greycard.training.photos.album import Album
from greycard.training.photos.canvas import TO_SENSOR, mixed
from greycard.training.samples import Samples

_CONTRAST, _SHOULDER = 0.8, 0.55
"""Roughly, what undoes a camera's tone curve: a power, and how far the highlights are stretched again."""
_ONE_FACE_IN = 6


def as_sensor_data(album: Album) -> Samples:
    """Each is taken to be under white light."""
    rows = np.concatenate([album.scenes, np.unique(album.faces)[::_ONE_FACE_IN]])
    flat = album.pixels[..., ::2, ::2][rows].float().clamp(0, 1) ** _CONTRAST
    pixels = mixed(TO_SENSOR, flat / (1 - _SHOULDER * flat.amax(1, keepdim=True))).numpy()
    pixels *= pixels.min(1, keepdims=True) > 0
    return Samples(
        "photos", pixels / pixels.max((1, 2, 3), keepdims=True), np.ones((len(rows), 3)), np.ones(3), "photos"
    )
