"""From sensor data to an sRGB picture: balance, colour matrix, gamut, exposure and a tone curve."""

from functools import partial

import numpy as np

from greycard.colour import temperature
from greycard.colour.adaptation import adaptation
from greycard.colour.sensors import white_preserving
from greycard.colour.spaces import SRGB
from greycard.core.arrays import strips
from greycard.core.camera import ILLUMINANTS, Camera
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.core.mosaic import Bayer
from greycard.render import bayer, gamut, tone
from greycard.types import Array

_MOST_TINT = 30
_WHITE = 65535
"""The top of the 16-bit linear values that developing works on."""
METERED_SIDE = 256


def undoing(xyz_to_camera: Array) -> Array:
    """From a sensor's balanced values to linear sRGB."""
    return np.linalg.inv(white_preserving(xyz_to_camera @ SRGB.to_xyz))


def trusted_temperature(camera: Camera, light: Array) -> tuple[float, float]:
    """Kelvin and tint, with the tint held to where chromatic adaptation can be trusted."""
    kelvin, tint = temperature.to_temperature(camera.light_to_xyz(light).clip(1e-6))
    return kelvin, float(np.clip(tint, -_MOST_TINT, _MOST_TINT))


def camera_to_srgb(camera: Camera, light: Array) -> Array:
    """For data that is balanced for `light`. Without a matrix the sensor's RGB is taken as sRGB's.

    With two matrices, colours are found under the light itself and then adapted to sRGB's white, as in DNG.
    """
    if camera.xyz_to_camera is None:
        return np.eye(3)
    if camera.xyz_to_camera_2 is None:
        return undoing(camera.matrix_at(ILLUMINANTS["D65"]))
    kelvin, tint = trusted_temperature(camera, light)
    white = temperature.from_temperature(kelvin, tint)
    return undoing(camera.matrix_at(kelvin) @ adaptation(temperature.D65, white))


def codes_of(table: Array, *, deep: bool) -> Array:
    """A tone table as 16-bit values if `deep`, and otherwise as 8-bit ones."""
    dtype = np.uint16 if deep else np.uint8
    return np.asarray(np.round(table * np.iinfo(dtype).max).astype(dtype))


def _coded(linear: Array, to_levels: Array, codes: Array) -> Array:
    """3 x N sensor values, through a matrix to 16-bit linear sRGB, into its gamut, and through a table of `codes`."""
    levels = gamut.compressed(to_levels.astype(np.float32) @ linear, _WHITE)
    return np.asarray(codes.take(levels.astype(np.intp), mode="clip"))


def toned(linear: Array, matrix: Array, codes: Array) -> Array:
    """16-bit linear values, through a colour matrix and a table of `codes`."""
    out = np.empty(linear.shape, codes.dtype)
    for rows in strips(out):
        coded = _coded(linear[rows].reshape(-1, 3).T.astype(np.float32), matrix, codes)
        np.stack(tuple(coded), -1, out=out[rows].reshape(-1, 3))
    return out


def develop_mosaic(mosaic: Bayer, light: Array, matrix: Array, codes: Array) -> Array:
    finish = partial(_coded, to_levels=_WHITE * matrix, codes=codes)
    return bayer.developed(mosaic, light.max() / light, finish, codes.dtype.type)


def balanced_linear(image: Image, light: Array) -> Array:
    """Sensor RGB as uint16. No gain is below 1, so a pixel that is clipped in all channels stays white."""
    gains = (_WHITE * light.max() / light).astype(np.float32)
    out: Array = np.empty(image.rgb.shape, np.uint16)
    if image.hdr:
        gains /= np.max(image.rgb, where=np.isfinite(image.rgb), initial=1) * gains.max() / _WHITE
    for rows in strips(out):
        out[rows] = np.nan_to_num(image.scaled(image.rgb[rows]) * gains).clip(0, _WHITE) + 0.49
    return out


def metered(image: Image, white: float = 1.0) -> Array:
    """A small copy in linear sRGB with the balance that it came with, scaled so that the level `white` is 1."""
    step = max(max(image.pixels.shape[:2]) // METERED_SIDE, 1)
    light = as_it_came(image)
    balanced = balanced_linear(image.replace(pixels=image.pixels[::step, ::step], mask=None), light) / _WHITE
    return np.asarray((np.minimum(balanced / white, 1) @ camera_to_srgb(image.camera, light).T).clip(0, 1))


def develop_image(image: Image, light: Array, table: Array | None = None, *, deep: bool = False) -> Array:
    """Develop sensor data that needs no demosaicing, by default with the default tone curve."""
    if table is None:
        table = tone.default_table(metered(image), image.least_lift)
    return toned(balanced_linear(image, light), camera_to_srgb(image.camera, light), codes_of(table, deep=deep))
