"""RawTherapee's white balance: a temperature, a green factor and a blue/red equaliser, on scales of its own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from greycard.colour import temperature
from greycard.colour.spaces import SRGB
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate, as_light
from greycard.errors import InputError
from greycard.files import exif
from greycard.files.raw.dng_colour import last_matrix_not_for_tungsten
from greycard.files.raw.reader import Raw
from greycard.files.sidecar import ini
from greycard.files.sidecar.rawtherapee_matrices import MATRICES
from greycard.types import Array

_SECTION = "White Balance"
_FRESH = b"[Exposure]\nHistogramMatching=true\n"
"""A raw that has a sidecar gets no default profile, so a new one asks for that profile's tone curve."""
_UNCHOSEN = ("Camera", "Auto", "autold", "autitcgreen")
_D65_KELVIN = 6504
_LAST_BLACK_BODY = 4000
_VERSION_OF_5_8 = 346
_SOFTWARE = 305

# Kelvin, then green and blue over red in linear sRGB: a black body up to 4000 K and CIE daylight above, as
# RawTherapee 5.9 sums them. Its 10-degree observer lacks the row for 560 nm, which shifts the later rows.
_KELVIN, _GREEN, _BLUE = np.array([
    (1500, .1289, -.0189), (1600, .1517, -.0155), (1700, .1745, -.0108), (1800, .1971, -.0048), (1900, .2195, .0025),
    (2000, .2417, .0111), (2150, .2745, .0264), (2300, .3066, .0445), (2450, .3381, .0652), (2600, .3688, .0883),
    (2800, .4086, .1227), (3000, .4469, .1605), (3250, .4928, .2121), (3500, .5365, .2675), (3750, .5781, .3259),
    (4000, .6175, .3866), (4001, .6445, .3637), (4250, .6848, .4247), (4500, .7234, .4881), (4750, .7600, .5530),
    (5000, .7948, .6186), (5500, .8591, .7504), (6000, .9172, .8804), (6500, .9697, 1.0065), (7000, 1.0173, 1.1276),
    (7500, 1.0608, 1.2433), (8000, 1.1004, 1.3530), (9000, 1.1701, 1.5543), (10000, 1.2292, 1.7331),
    (11000, 1.2799, 1.8918), (12500, 1.3436, 2.0973), (14000, 1.3957, 2.2704), (16000, 1.4520, 2.4614),
    (18000, 1.4971, 2.6171), (21000, 1.5497, 2.8020), (25000, 1.6012, 2.9857), (30000, 1.7470, 3.5187),
    (35000, 1.9078, 4.1245), (40000, 2.0943, 4.8448), (45000, 2.3201, 5.7351), (50000, 2.6051, 6.8795),
    (55000, 2.9826, 8.4185), (60000, 3.5136, 10.6112),
]).T  # fmt: skip
_STEPS = 1000
"""The sliders for green and for the equaliser move in thousandths, and saving rounds to those."""
_LEAST_GREEN = 20
_MOST_GREEN = 10_000
_KELVIN_REACH = 125
_GREEN_REACH = 2
_EQUALISER_REACH = 20
_CHECK_MODULUS = 251
"""About 200 of the settings within reach are signed. One chance in this many lets a user's change go unseen."""


def _is_signed(kelvin: Array, green: Array, equaliser: Array) -> Array:
    """Whether these settings, in sliders' steps, are greycard's.

    RawTherapee drops keys that it does not know when it saves, so the mark lies in the numbers: the equaliser is a
    little off 1, where users leave it, and a checksum of the three is zero, which moving a slider spoils.
    """
    is_nudged = (equaliser != _STEPS) & (abs(equaliser - _STEPS) <= _EQUALISER_REACH)
    return np.asarray(is_nudged & ((kelvin + 16 * green + 97 * equaliser) % _CHECK_MODULUS == 0))


def _has_two_degree_observer(pp3: bytes) -> bool:
    """Only 5.9 has no such setting and takes ten degrees."""
    if observer := ini.read(pp3, _SECTION).get("StandardObserver"):
        return observer == "TWO_DEGREES"
    version = ini.read(pp3, "Version").get("Version", "")
    return version.isdecimal() and int(version) <= _VERSION_OF_5_8


def _two_degree_white(kelvin: float) -> Array:
    xyz = temperature.from_temperature(kelvin, 0) if kelvin <= _LAST_BLACK_BODY else temperature.cie_daylight(kelvin)
    white: Array = SRGB.from_xyz @ xyz
    return white


def _light_of(kelvin: Array, green: Array, equaliser: Array, *, two_degrees: bool = False) -> Array:
    """N x 3: the lights, in linear sRGB, that these settings remove."""
    ones = np.ones(len(kelvin))
    whites = np.stack([ones, np.interp(kelvin, _KELVIN, _GREEN), np.interp(kelvin, _KELVIN, _BLUE)], -1)
    whites = np.array([*map(_two_degree_white, kelvin)]) if two_degrees else whites
    tilt = 1 - (equaliser / _STEPS - 1) / 2
    red, _, blue = SRGB.from_xyz @ (SRGB.to_xyz @ whites.T * [tilt, ones, 1 / tilt])  # The equaliser spares green.
    return np.stack([red, whites[:, 1] * _STEPS / green, blue], -1)


def _offsets(reach: int) -> Array:
    return np.arange(-reach, reach + 1)


def _settings(light: Array, srgb_to_camera: Array) -> tuple[int, int, int]:
    """The signed settings that come closest to a light in the camera's RGB."""
    red, green, blue = np.linalg.solve(srgb_to_camera, light)
    red, green = np.maximum([red, green], 1e-6)  # A light may lie outside sRGB.
    kelvins = np.arange(_KELVIN[0], _KELVIN[-1])
    kelvin = kelvins[np.argmin(abs(np.interp(kelvins, _KELVIN, _BLUE) - blue / red))]
    middle = round(np.clip(kelvin, _KELVIN[0] + _KELVIN_REACH, _KELVIN[-1] - _KELVIN_REACH))
    grid = np.meshgrid(middle + _offsets(_KELVIN_REACH), _STEPS + _offsets(_EQUALISER_REACH), _offsets(_GREEN_REACH))
    kelvins, equalisers, green_offsets = (axis.ravel() for axis in grid)
    whites = _light_of(kelvins, np.full(len(kelvins), _STEPS), equalisers)
    greens = np.round(_STEPS * (whites[:, 1] / whites[:, 0]) / (green / red))
    greens = greens.clip(_LEAST_GREEN + _GREEN_REACH, _MOST_GREEN - _GREEN_REACH) + green_offsets
    signed = np.stack([kelvins, greens, equalisers], -1)[_is_signed(kelvins, greens, equalisers)]
    greys = light / (_light_of(*signed.T) @ srgb_to_camera.T)
    best = signed[np.argmin(greys.std(1) / abs(greys.mean(1)))]
    return int(best[0]), int(best[1]), int(best[2])


def _steps(found: Mapping[str, str]) -> Array | None:
    """Temperature, green and the equaliser, in sliders' steps."""
    try:
        numbers = float(found["Temperature"]), float(found["Green"]) * _STEPS, float(found.get("Equal", 1)) * _STEPS
        return np.array(list(map(round, numbers)), float)
    except (KeyError, ValueError, OverflowError):
        return None


class RawTherapee:
    editor = "RawTherapee"

    def path_for(self, raw: Path) -> Path:
        return raw.with_name(f"{raw.name}.pp3")

    def camera(self, raw: Raw) -> Camera:
        """Of a DNG it takes one ColorMatrix, uncalibrated. For one of Adobe's converter it prefers its own table."""
        own = raw.own_camera()
        uses_table = raw.dng is None or exif.find(raw.tags, _SOFTWARE).startswith(b"Adobe DNG Converter")
        if uses_table and (matrix := MATRICES.get(own.model.upper())):
            return Camera(own.make, own.model, matrix)
        if raw.dng is None or own.xyz_to_camera is None:
            return own
        return Camera(own.make, own.model, last_matrix_not_for_tungsten(raw.dng.first))

    def holds_users_balance(self, existing: bytes, image: Image) -> bool:
        found = ini.read(existing, _SECTION)
        if found.get("Enabled") == "false":
            return True
        if found.get("Setting", "Camera") in _UNCHOSEN:
            return False
        steps = _steps(found)
        return steps is None or found["Setting"] != "Custom" or not _is_signed(*steps)

    def light(self, existing: bytes, image: Image) -> Array | None:
        found = ini.read(existing, _SECTION)
        steps = _steps(found)
        if found.get("Enabled") == "false" or steps is None or steps.min() <= 0 or image.camera.xyz_to_camera is None:
            return None
        (in_srgb,) = _light_of(*steps[:, None], two_degrees=_has_two_degree_observer(existing))
        return np.array(as_light(image.camera.matrix_at(_D65_KELVIN) @ SRGB.to_xyz @ in_srgb))

    def with_balance(self, existing: bytes, light: Estimate, image: Image) -> bytes:
        if image.camera.xyz_to_camera is None:
            raise InputError("a sidecar needs a temperature, and this camera has no colour matrix that fits its data")
        srgb_to_camera = image.camera.matrix_at(_D65_KELVIN) @ SRGB.to_xyz
        kelvin, green, equaliser = _settings(np.array(light.illuminant), srgb_to_camera)
        values = {
            "Enabled": "true",
            "Setting": "Custom",
            "Temperature": f"{kelvin}",
            "Green": f"{green / _STEPS}",
            "Equal": f"{equaliser / _STEPS}",
            "StandardObserver": "TEN_DEGREES",  # Versions after 5.9 offer two.
        }
        return ini.with_values(existing or _FRESH, _SECTION, values)
