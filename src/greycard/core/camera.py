"""What is known about a sensor."""

import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from greycard.colour import temperature
from greycard.colour.sensors import AVERAGE_SENSOR, white_preserving
from greycard.core.arrays import ramp
from greycard.core.levels import check_white_above_black
from greycard.errors import InputError
from greycard.storage.json_file import read_fields, write_fields
from greycard.types import Array, FilePath

FORMAT_VERSION = 1
_ALWAYS_WRITTEN = ("make", "model", "xyz_to_camera")
ILLUMINANTS = {"A": 2856.0, "D50": 5003.0, "D55": 5503.0, "D65": 6504.0, "D75": 7504.0}
_WORST_CONDITION = 1e4
_LEAST_KELVIN = 1000
_FIRST_GUESS_KELVIN = 5000
_ITERATIONS = 6


def _numbers(name: str, value: Any, shape: tuple[int, ...], wanted: str) -> Array:
    try:
        array = np.array(value, np.float64).reshape(shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {wanted}") from None
    if not np.isfinite(array).all() or not array.size:
        raise InputError(f"{name} must be {wanted}, all finite")
    return array


def _frozen(array: Array) -> Any:
    return tuple(_frozen(row) for row in array) if array.ndim else float(array)


@dataclass(frozen=True)
class Camera:
    """A sensor. Every field is optional: with neither a matrix nor `daylight`, estimates are camera-blind.

    `xyz_to_camera` is for `illuminant` (D65 unless stated) and `xyz_to_camera_2` for `illuminant_2`.
    `greycard adapt` fills in `daylight`, the sensor's response to D55; `doubt`, how far that may be off, from
    0 (measured) to 1 (a guess); and `candidates`, the lights that `multi-hypothesis` chooses among.
    """

    make: str = ""
    model: str = ""
    xyz_to_camera: Any = None
    black_level: Any = None
    white_level: Any = None
    illuminant: Any = 6504.0
    xyz_to_camera_2: Any = None
    illuminant_2: Any = 2856.0
    daylight: Any = None
    doubt: float = 0.0
    candidates: Any = None

    def __post_init__(self) -> None:
        clean: dict[str, Any] = {"make": str(self.make or "").strip(), "model": str(self.model or "").strip()}
        for name in ("xyz_to_camera", "xyz_to_camera_2"):
            if (value := getattr(self, name)) is not None:
                matrix = _numbers(name, value, (3, 3), "3 x 3 numbers")
                if np.linalg.cond(matrix) > _WORST_CONDITION or (matrix @ temperature.D55 <= 0).any():
                    raise InputError(f"{name} is no camera matrix: it must be invertible and make daylight positive")
                clean[name] = _frozen(matrix)
        for name, shape in (("daylight", (3,)), ("candidates", (-1, 3))):
            if (value := getattr(self, name)) is not None:
                lights = _numbers(name, value, shape, "positive r, g, b")
                if (lights <= 0).any():
                    raise InputError(f"{name} must be positive r, g, b")
                clean[name] = _frozen(lights)
        for name in ("black_level", "white_level"):
            if (value := getattr(self, name)) is not None:
                clean[name] = _frozen(_numbers(name, value, () if np.isscalar(value) else (3,), "one number or three"))
        for name in ("illuminant", "illuminant_2"):
            value = getattr(self, name)
            wanted = f"Kelvin or one of {', '.join(ILLUMINANTS)}"
            clean[name] = float(_numbers(name, ILLUMINANTS.get(str(value).upper(), value), (), wanted))
            if clean[name] < _LEAST_KELVIN:
                raise InputError(f"{name} must be {wanted}")
        clean["doubt"] = float(np.clip(_numbers("doubt", self.doubt, (), "a number"), 0, 1))
        check_white_above_black(clean.get("white_level", np.inf), clean.get("black_level", 0))
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    @classmethod
    def load(cls, path: FilePath) -> "Camera":
        """Read a camera file (docs/formats.md)."""
        record = read_fields(path, "camera", FORMAT_VERSION)
        if "xyz_to_camera" not in record and "daylight" not in record:
            raise InputError(f"{path}: no xyz_to_camera; write null there for a camera without a matrix")
        try:
            return cls(
                **{field.name: record[field.name] for field in fields(cls) if record.get(field.name) is not None}
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a camera file that `load` reads back whole."""
        record = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name in _ALWAYS_WRITTEN or getattr(self, field.name) != field.default
        }
        write_fields(path, FORMAT_VERSION, record, overwrite=overwrite)

    @cached_property
    def name(self) -> str:
        """Make and model, without the repeated make that many files carry."""
        brand = self.make.partition(" ")[0].lower()
        return self.model if brand and self.model.lower().startswith(brand) else f"{self.make} {self.model}".strip()

    @cached_property
    def space(self) -> str:
        """As `Estimate.space` gives it. A nameless camera is told apart by its matrix, or else its daylight."""
        colours = self.xyz_to_camera or self.daylight
        if self.name or colours is None:
            return f"camera:{self.name}".rstrip(":")
        return f"camera:{zlib.crc32(np.round(colours, 3).astype('<f4').tobytes()):08x}"

    def matrix_at(self, kelvin: float) -> Array:
        """XYZ to camera RGB under this light: as in DNG, linear in mired between the two matrices."""
        first = np.array(self.xyz_to_camera)
        if self.xyz_to_camera_2 is None or self.illuminant == self.illuminant_2:
            return first
        share = ramp(1 / kelvin, 1 / self.illuminant, 1 / self.illuminant_2)
        blended: Array = first + share * (np.array(self.xyz_to_camera_2) - first)
        return blended

    def light_to_xyz(self, light: Array) -> Array:
        """A light's XYZ. The matrix depends on the temperature that it helps to find, so iterate."""
        xyz = np.linalg.solve(self.matrix_at(_FIRST_GUESS_KELVIN), light)
        for _ in range(0 if self.xyz_to_camera_2 is None else _ITERATIONS):
            xyz = np.linalg.solve(self.matrix_at(1e6 / temperature.mired_and_tint(xyz)[0]), light)
        return xyz

    def light_from_xyz(self, xyz: Array) -> Array:
        return np.asarray(self.matrix_at(temperature.to_temperature(xyz)[0]) @ xyz)

    @cached_property
    def matrix_daylight(self) -> Array | None:
        """The response to D55 that the matrix predicts."""
        if self.xyz_to_camera is None:
            return None
        response = self.matrix_at(ILLUMINANTS["D55"]) @ temperature.D55
        return np.asarray(response / response[1])

    @cached_property
    def to_average_sensor(self) -> Array:
        """From this sensor's RGB to the average one's, each divided by its daylight. It needs a matrix."""
        matrix = self.matrix_at(ILLUMINANTS["D55"])
        mix = AVERAGE_SENSOR @ np.linalg.inv(matrix) * (matrix @ temperature.D55)
        return white_preserving(mix)
