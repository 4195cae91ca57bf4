"""The light to balance a picture for, when not all of its colour is to go."""

import numpy as np

from greycard.colour.sensors import AVERAGE_SENSOR
from greycard.colour.temperature import D55, D65
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import as_it_came, as_light
from greycard.render.amount import Amount
from greycard.types import Array


def camera_with_matrix(image: Image) -> Camera:
    """The image's own, or else an average sensor that sees daylight as this one is thought to."""
    if isinstance(image.colours, Camera):
        return image.colours
    daylight = np.asarray(image.camera.daylight or as_it_came(image))
    return Camera(xyz_to_camera=daylight[:, None] * AVERAGE_SENSOR)


def less_mood(image: Image, light: Array, amount: Amount) -> Array:
    """`light` without the part of its colour that is to stay, which is measured from daylight, or a photo's white."""
    if not amount.mood:
        return light
    if image.encoding is not None:
        left = image.encoding.from_xyz @ amount.colour_left(image.encoding.to_xyz @ light, D65)
        return np.array(as_light(light / as_light(left)))
    camera = camera_with_matrix(image)
    left = amount.colour_left(camera.light_to_xyz(light), D55)
    return np.array(as_light(light * camera.light_from_xyz(D55) / as_light(camera.light_from_xyz(left))))


def partway(image: Image, light: Array, amount: Amount) -> Array:
    """The light that lies `amount.strength` of the way from the camera's own balance to `less_mood`."""
    start, end = as_it_came(image), less_mood(image, light, amount)
    return np.asarray((start / start[1]) ** (1 - amount.strength) * (end / end[1]) ** amount.strength)
