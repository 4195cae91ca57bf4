"""A DNG's calibration, after the chapter "Mapping Camera Color Space to CIE XYZ Space" of its specification."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from greycard.colour import temperature
from greycard.files.raw.directories import Directory
from greycard.types import Array

_ANALOG_BALANCE = 50727
_CAMERA_SIGNATURE = 50931
_PROFILE_SIGNATURE = 50932
# ColorMatrix, CameraCalibration, ForwardMatrix, CalibrationIlluminant and IlluminantData, for up to three lights.
_TAGS = ((50721, 50723, 50964, 50778, 52533), (50722, 50724, 50965, 50779, 52534), (52531, 52530, 52532, 52529, 52535))
_KELVIN = {1: 5503, 2: 4150, 3: 2856, 4: 5503, 9: 5503, 10: 6504, 11: 7504, 12: 6400, 13: 5050, 14: 4150, 15: 3525}
_KELVIN |= {16: 2925, 17: 2856, 18: 4874, 19: 6774, 20: 5503, 21: 6504, 22: 7504, 23: 5003, 24: 3200}
_WORST_CONDITION = 1e4
_LIGHT_A = 17


@dataclass(frozen=True, eq=False)
class Calibration:
    """The matrices for one light. `unit` takes the model's reference camera to this very one."""

    kelvin: float
    xyz_to_reference: Array
    unit: Array
    forward: Array | None


def xyz_of(x: float, y: float) -> Array | None:
    """None when this is no colour's chromaticity."""
    return np.array([x, y, 1 - x - y]) / y if min(x, y, 1 - x - y) > 1e-4 else None


def _kelvin(tags: Directory, illuminant: int, described: int) -> float:
    description = tags.blob(described)
    if len(description) == 18 and description.startswith(b"\0\0"):  # A chromaticity, as two fractions.
        x, x_scale, y, y_scale = struct.unpack_from(tags.order + "4I", description, 2)
        if (xyz := xyz_of(x / (x_scale or 1), y / (y_scale or 1))) is not None:
            return temperature.to_temperature(xyz)[0]
    return _KELVIN.get(int(tags.number(illuminant)), 6504)


def _is_usable(matrix: Array) -> bool:
    return bool(np.linalg.cond(matrix) < _WORST_CONDITION and (matrix.sum(1) > 0).all())


def read(tags: Directory) -> list[Calibration]:
    """Those for the coolest and the warmest light, in that order; or one, or none."""
    analog = np.diag(tags.shaped(_ANALOG_BALANCE, np.ones(3)))
    same_reference = tags.blob(_CAMERA_SIGNATURE).rstrip(b"\0") == tags.blob(_PROFILE_SIGNATURE).rstrip(b"\0")
    found = []
    for matrix, calibration_tag, forward, illuminant, described in _TAGS:
        if matrix in tags:
            unit = analog @ (tags.shaped(calibration_tag, np.eye(3)) if same_reference else np.eye(3))
            to_xyz = tags.shaped(forward, np.zeros((3, 3)))
            usable = to_xyz if _is_usable(to_xyz) and _is_usable(unit) else None
            kelvin = _kelvin(tags, illuminant, described)
            found.append(Calibration(kelvin, tags.shaped(matrix, np.zeros((3, 3))), unit, usable))
    found.sort(key=lambda calibration: -calibration.kelvin)
    return found[:1] + found[1:][-1:]


def camera_fields(calibrations: list[Calibration]) -> dict[str, Any]:
    """Keyword arguments for `Camera`."""
    fields: dict[str, Any] = {}
    for suffix, each in zip(("", "_2"), calibrations, strict=False):
        fields |= {f"illuminant{suffix}": each.kelvin, f"xyz_to_camera{suffix}": each.unit @ each.xyz_to_reference}
    return fields


def last_matrix_not_for_tungsten(tags: Directory) -> Array:
    """ColorMatrix2 if its light is named and is not A, and otherwise ColorMatrix1."""
    (first, *_), (second, _, _, illuminant, _) = _TAGS[:2]
    is_second = first not in tags or (second in tags and tags.number(illuminant, _LIGHT_A) != _LIGHT_A)
    return tags.shaped(second if is_second else first, np.zeros((3, 3)))


def forward_matrix(calibrations: list[Calibration], light: Array, kelvin: float) -> Array | None:
    """From camera RGB that is balanced for `light` to XYZ under D50. None without a ForwardMatrix."""
    having = [(each.kelvin, each.unit, each.forward) for each in calibrations if each.forward is not None]
    if not having:
        return None
    (cool, cool_unit, cool_forward), (warm, warm_unit, warm_forward) = having[0], having[-1]
    warmth = np.interp(1 / kelvin, [1 / cool, 1 / warm], [0, 1])
    forward = cool_forward + warmth * (warm_forward - cool_forward)
    to_reference = np.linalg.pinv(cool_unit + warmth * (warm_unit - cool_unit)) * light
    if (neutral := to_reference.sum(1, keepdims=True)).min() <= 0:
        return None
    return np.asarray(forward * (temperature.D50 / forward.sum(1))[:, None] @ (to_reference / neutral))
