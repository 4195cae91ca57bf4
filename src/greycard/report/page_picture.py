"""One small picture for each photo, and the numbers with which the review page's script corrects it for any light.

A `profile` is what a camera's or a colour space's photos share. A `storage` belongs to one picture of sensor data.
"""

import base64
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
import pyvips

from greycard.colour import curves, temperature
from greycard.colour.adaptation import BRADFORD
from greycard.colour.angles import CHROMA_AXES
from greycard.colour.log_curves import Log
from greycard.colour.spaces import SRGB, Encoding
from greycard.core.arrays import shrunk_shape
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import FAINTEST, as_light
from greycard.pictures.picture import Picture
from greycard.pictures.raw_file import RawFile
from greycard.pictures.sensor_file import SensorFile
from greycard.render import false_colour, gamut, tone_curved, tone_map
from greycard.render.amount import Amount, Recolouring
from greycard.render.correction import Correction
from greycard.render.sensor_light import camera_with_matrix
from greycard.types import Array

_LONGEST = 512
_LONGEST_IN_BIG_SHOOTS = 352
_SMALL_SHOOT = 120
"""With more photos than this, the pictures shrink to keep the page's size down."""
_SAMPLED_SIDE = 4 * _LONGEST
_LEAST_SIDE_TO_SAMPLE = 6 * _LONGEST
"""A smaller mosaic is demosaiced: the shift between its colours would show, and it takes little time."""
_QUALITIES = (70, 80, 86, 91, 94, 97)
_MOST_PHOTO_LOSS = 1.5
_MOST_SENSOR_LOSS = 1.2
"""How far compression may move a stored level, of 255, on average."""
_CURVE_STEPS = 2**17
_TONE_SHARE = 0.75
_STRAIGHT_BELOW = 0.02
_TABLE_SIDE = 25
_LINEAR_GAMMA = 2.2
_GREY_SPREAD = 1
"""A photo is monochrome when hardly any pixel's channels are further apart than this, of 255."""
_MIREDS = (50, 150, 200, 250, 300, 350, 450, 600)
_TINTS = (-30, 0, 30)
"""The lights at which a two-matrix camera's way to sRGB is given."""
_TONE_INPUTS = np.linspace(0, 1, 97) ** 3

CONSTANTS = {
    "locus": {
        "mired": temperature.LOCUS_MIRED,
        "u": temperature.LOCUS_U,
        "v": temperature.LOCUS_V,
        "du": temperature.LOCUS_DU,
        "dv": temperature.LOCUS_DV,
    },
    "tintPerUv": temperature.TINT_PER_UV,
    "coolest": temperature.COOLEST,
    "warmest": temperature.WARMEST,
    "faintest": FAINTEST,
    "bradford": BRADFORD,
    "toneInputs": _TONE_INPUTS,
    "chromaAxes": CHROMA_AXES,
    "strongestCast": tone_curved.STRONGEST_CAST,
    "halfShaped": tone_curved.HALF_SHAPED,
    "middle": tone_curved.MIDDLE,
    **{name: part.round(5) for name, part in tone_curved.learned()._asdict().items() if name != "sensor"},
}


@dataclass(frozen=True)
class PagePicture:
    url: str
    profile: dict[str, Any]
    storage: dict[str, Any] | None = None
    monochrome: bool = False


def side_for(count: int) -> int:
    """The longer side of each picture, in a page of `count` photos."""
    return max(round(_LONGEST * (_SMALL_SHOOT / max(count, _SMALL_SHOOT)) ** 0.5), _LONGEST_IN_BIG_SHOOTS)


def table_for_page(recolouring: Recolouring) -> str:
    """Its table's 8-bit levels, in base 64."""
    table = Correction.for_encoding(SRGB, np.ones(3), Amount(recolouring=recolouring)).table(_TABLE_SIDE)
    return base64.b64encode(np.round(255 * table).astype(np.uint8).tobytes()).decode()


def _small_levels(levels: Array, longest: int) -> Array:
    """8-bit r, g, b, at most `longest` a side."""
    down, across = np.divide(shrunk_shape(levels.shape, longest), levels.shape[:2]).tolist()
    picture = pyvips.Image.new_from_array(np.ascontiguousarray(levels), interpretation="srgb")
    return np.asarray(picture.resize(across, vscale=down, gap=0).numpy())


def _data_url(levels: Array, most_loss: float) -> str:
    """The smallest JPEG that is still true to `levels`."""
    picture = pyvips.Image.new_from_array(levels, interpretation="srgb")
    for quality in _QUALITIES:
        data = picture.jpegsave_buffer(Q=quality, subsample_mode="off", optimize_coding=True, keep="none")
        if (pyvips.Image.new_from_buffer(data, "") - picture).abs().avg() <= most_loss:
            break
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


def _sensor(camera: Camera, *, guessed: bool) -> dict[str, Any]:
    kelvins = sorted({camera.illuminant, camera.illuminant_2}, reverse=True)
    return {"mireds": [1e6 / k for k in kelvins], "fromXyz": [camera.matrix_at(k) for k in kelvins], "guessed": guessed}


def _sensor_profile(picture: SensorFile) -> dict[str, Any]:
    """Where the camera's colours are unknown, an average sensor gives the temperature and tint controls a meaning."""
    image, camera = picture.image, camera_with_matrix(picture.image)
    mireds, tints = (_MIREDS, _TINTS) if image.camera.xyz_to_camera_2 else (_MIREDS[:1], _TINTS[:1])
    whites = [[temperature.from_temperature(1e6 / mired, tint) for tint in tints] for mired in mireds]
    matrices = [[picture.to_srgb(np.array(as_light(camera.light_from_xyz(xyz)))) for xyz in row] for row in whites]
    return {
        "sensor": _sensor(camera, guessed=image.colours is None),
        "toSrgb": {"mireds": mireds, "tints": tints, "matrices": np.round(matrices, 4)},
        "gamut": {
            "luminance": gamut.LUMINANCE,
            "deepBlue": gamut.DEEP_BLUE,
            "paling": gamut.PALING,
            "spill": gamut.SPILL,
        },
    }


def _storing_curve(levels: Array, table: Array) -> Array:
    """From 0 to 1: the tone curve, made to rise at every level so that what it would clip can be recovered."""
    toned = np.interp(levels, np.linspace(0, 1, len(table)), table)
    rising = np.arcsinh(levels / _STRAIGHT_BELOW)
    curve = _TONE_SHARE * toned + (1 - _TONE_SHARE) * rising / np.ptp(rising)
    return np.asarray((curve - curve[0]) / np.ptp(curve))


def _of_sensor_data(picture: SensorFile, light: Array, longest: int) -> PagePicture:
    """Stored much as it looks under `light`, so that developing does not magnify what compression loses.

    Nothing is clipped, so the script can go back to the sensor's values: `levels`, and then `toSensor`.
    """
    image, table, values = picture.image, picture.tone_table, _values(picture)
    values = values / values.max() if image.hdr else values.clip(0, 1)
    to_srgb = picture.to_srgb(light) * (light.min() if image.hdr else light.max()) / light
    linear = values.reshape(-1, 3) @ to_srgb.T.astype(np.float32)
    lowest, highest = min(float(linear.min()), 0), max(float(linear.max()), 1)
    levels = np.linspace(lowest, highest, _CURVE_STEPS + 1)
    curve = _storing_curve(levels, table)
    steps = ((linear - lowest) * (_CURVE_STEPS / (highest - lowest)) + 0.5).astype(np.int32)
    stored = np.round(255 * curve).astype(np.uint8).take(steps, mode="clip").reshape(values.shape)
    if _is_demosaiced(picture):
        stored = false_colour.cleaned(stored)
    storage = {
        "levels": np.interp(np.linspace(0, 1, 256), curve, levels).round(6),
        "toSensor": np.linalg.inv(to_srgb),
        "clip": picture.developed_white,
        "unbounded": image.hdr,
        "tone": np.round(255 * np.interp(_TONE_INPUTS, np.linspace(0, 1, len(table)), table), 1),
    }
    return PagePicture(_data_url(_small_levels(stored, longest), _MOST_SENSOR_LOSS), _sensor_profile(picture), storage)


def _stored_gamma(encoding: Encoding) -> float:
    """Eight bits are too few for linear light."""
    return _LINEAR_GAMMA if encoding.curve == curves.LINEAR else 1.0


def _screen(encoding: Encoding) -> dict[str, Any]:
    """What `tone_map.to_srgb` uses."""
    curve = encoding.curve
    return {
        "matrix": SRGB.from_xyz @ encoding.to_xyz,
        "white": curve.diffuse_white if isinstance(curve, Log) else tone_map.REFERENCE_WHITE.get(curve, 1),
        "gamma": tone_map.HLG_SYSTEM_GAMMA if curve == curves.HLG else 1,
        "knee": tone_map.KNEE,
    }


@lru_cache(32)
def _encoding_profile(encoding: Encoding, curve: curves.Curve) -> dict[str, Any]:
    """`curve` is the one that the correction decodes with."""
    signals = np.linspace(0, 1, 256) ** _stored_gamma(encoding)
    return {
        "sensor": {"mireds": [0], "fromXyz": [encoding.from_xyz], "guessed": False},
        "toXyz": encoding.to_xyz,
        "target": encoding.from_xyz @ temperature.D65,
        "decoded": curve.decode(signals),
        "linear": encoding.curve.decode(signals),
        "toSensor": tone_curved.sensor_matrices(encoding)[0],
        "power": tone_curved.flattened(encoding.curve)[1],
        "screen": _screen(encoding),
    }


def _of_photo(image: Image, encoding: Encoding, signal: Array, longest: int) -> PagePicture:
    correction = Correction.for_image(image, np.ones(3))
    highlights = {"shoulder": correction.shoulder, "isToneCurved": bool(correction.bends)}
    levels = _small_levels((255 * signal.clip(0, 1) ** (1 / _stored_gamma(encoding)) + 0.5).astype(np.uint8), longest)
    monochrome = bool(np.percentile(np.ptp(levels[::4, ::4], axis=-1), 99.9) <= _GREY_SPREAD)
    profile = _encoding_profile(encoding, correction.curve) | highlights
    return PagePicture(_data_url(levels, _MOST_PHOTO_LOSS), profile, None, monochrome)


def _is_demosaiced(picture: Picture) -> TypeGuard[RawFile]:
    """Whether `_values` does so. It would clip a raw that is stored balanced."""
    is_bare_mosaic = (
        isinstance(picture, RawFile) and picture.file.is_mosaic and picture.file.first_to_clip(np.ones(3)) == 1
    )
    return is_bare_mosaic and max(picture.shape) < _LEAST_SIDE_TO_SAMPLE


def _values(picture: Picture) -> Array:
    """Upright r, g, b with black at 0 and white at 1, at a size from which the small picture can be averaged."""
    if _is_demosaiced(picture):
        demosaiced = picture.file.demosaic(np.ones(3))
        return demosaiced * np.float32(picture.developed_white / np.iinfo(np.uint16).max)
    image = picture.preview(_SAMPLED_SIDE)
    return np.nan_to_num(image.scaled(image.rgb), copy=False, posinf=1, neginf=0).clip(0)


def page_picture(picture: Picture, light: Array, longest: int) -> PagePicture:
    """It serves for any light, and is truest near `light`."""
    if isinstance(picture, SensorFile):
        return _of_sensor_data(picture, light, longest)
    assert picture.image.encoding is not None
    return _of_photo(picture.image, picture.image.encoding, _values(picture), longest)
