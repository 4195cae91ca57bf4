"""A camera's colour-temperature curve and colour matrices, as a Raspberry Pi tuning file for libcamera holds them."""

import json
import re
from typing import Any

import numpy as np

from greycard.colour.adaptation import adaptation
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import D65, daylight_tint, from_temperature
from greycard.core.camera import Camera
from greycard.errors import InputError
from greycard.files.sensor_data_sheet import check_matrix
from greycard.types import Array

KELVINS = (2500, 2856, 3200, 3600, 4000, 4500, 5000, 5700, 6504, 7500, 8600)
"""libcamera interpolates in Kelvin and not in mired, so the points are close."""
_LARGEST_COEFFICIENT = 8
"""libcamera clamps a matrix's coefficients to this."""


def _at(camera: Camera, kelvin: float) -> tuple[Array, Array]:
    """The sensor's (r, 1, b) under this light, and the matrix from its balanced RGB to linear sRGB."""
    white, xyz_to_camera = from_temperature(kelvin, daylight_tint(kelvin)), camera.matrix_at(kelvin)
    light = xyz_to_camera @ white
    return light / light[1], SRGB.from_xyz @ adaptation(white, D65) @ np.linalg.inv(xyz_to_camera) * light


def tuning(camera: Camera) -> dict[str, Any]:
    """`rpi.awb` and `rpi.ccm`. libcamera follows the curve only with a mode and a prior, so both are given."""
    if camera.xyz_to_camera is None:
        raise InputError("the camera has no colour matrix; fit one with greycard adapt --chart or --spectra")
    check_matrix("the camera's matrix cannot be used", np.array(camera.xyz_to_camera))
    lights, matrices = map(np.array, zip(*(_at(camera, kelvin) for kelvin in KELVINS), strict=True))
    red, blue = lights[:, ::2].T.round(4)
    if lights.min() <= 0 or (np.diff(red) >= 0).any() or (np.diff(blue) <= 0).any():
        raise InputError("the camera's matrices give no usable curve: red must fall and blue rise with temperature")
    if abs(matrices).max() >= _LARGEST_COEFFICIENT:
        raise InputError(f"the camera needs colour matrices past libcamera's limit of {_LARGEST_COEFFICIENT}")
    warmest, coolest = KELVINS[0], KELVINS[-1]
    awb = {
        "bayes": 1,
        "priors": [{"lux": 0, "prior": [warmest, 1.0, coolest, 1.0]}],
        "modes": {"auto": {"lo": warmest, "hi": coolest}},
        "ct_curve": np.stack([KELVINS, red, blue], 1).ravel().tolist(),
    }
    ccms = [
        {"ct": kelvin, "ccm": matrix.round(5).ravel().tolist()}
        for kelvin, matrix in zip(KELVINS, matrices, strict=True)
    ]
    return {"version": 2.0, "target": "bcm2835", "algorithms": [{"rpi.awb": awb}, {"rpi.ccm": {"ccms": ccms}}]}


def tuning_file(camera: Camera) -> bytes:
    """With each list of numbers on one line."""
    text = json.dumps(tuning(camera), indent=4)
    return (re.sub(r"\[[^\[{]*?\]", lambda numbers: " ".join(numbers[0].split()), text) + "\n").encode()
