"""What a camera maker can say of a sensor: a colour matrix, or spectral sensitivities."""

import re
from pathlib import Path

import numpy as np

from greycard.colour.sensors import AVERAGE_SENSOR
from greycard.colour.spectra import WAVELENGTHS
from greycard.colour.temperature import D50, D55
from greycard.core.camera import Camera
from greycard.errors import InputError
from greycard.storage.text import parse_number, read_json, read_table, read_text
from greycard.types import Array

_EQUAL_SUMS = 0.025
"""Rounding to two places can part three sums by this share."""
_DNG_SCALE_ROUNDING = 3e-4
_MOST_ODDNESS_RATIO = 4.5
"""No matrix of Adobe's is this many times further from the average sensor's than its own transpose is."""
_NUMBER = r"[-+\N{MINUS SIGN}]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _numbers_on(line: str) -> list[float]:
    """The numbers of a line that holds nothing else, but perhaps a label before a colon or in its first cell."""
    line = re.sub(r"[\[\]\"']", " ", line.rpartition(":")[2]).strip(" \t,;|")
    spaced = [cell for cell in re.split(r"[\s;|]+", line) if cell]
    decimal_commas = len(spaced) > 1 and not any(
        "." in cell or cell.endswith(",") or cell.count(",") > 1 for cell in spaced
    )
    cells = [cell.replace(",", ".") for cell in spaced] if decimal_commas else re.findall(r"[^\s,;|]+", line)
    cells = cells[1:] if cells and cells[0].lower() in ("r", "g", "b", "red", "green", "blue") else cells
    return [parse_number(cell) for cell in cells] if all(re.fullmatch(_NUMBER, cell) for cell in cells) else []


_CORRECTION_MATRIX = (
    "its rows have equal sums, so it looks like an ISP's colour-correction matrix, from balanced camera RGB to sRGB. "
    "greycard needs the XYZ-to-camera matrix (a DNG's ColorMatrix); without one, adapt from shots or spectra"
)
_FORWARD_MATRIX = (
    "it looks like a matrix from camera RGB to XYZ. greycard needs the other direction, from XYZ to unbalanced "
    "camera RGB (a DNG's ColorMatrix, not its ForwardMatrix)"
)
_TRANSPOSED = "it looks transposed. greycard needs a row for each of red, green and blue, and columns for X, Y and Z"


def _is_correction_matrix(matrix: Array) -> bool:
    """Whether its rows, or its columns if it was written that way, each sum to one, in floats or in fixed point."""
    return any(np.ptp(sums) < _EQUAL_SUMS * abs(sums).max() for sums in (matrix.sum(1), matrix.sum(0)))


def _is_forward_matrix(matrix: Array) -> bool:
    """Towards XYZ, red adds to Y. Towards a sensor, X is taken from green, unless its bands are as wide as Foveon's."""
    return bool(matrix[1, 0] > 0 and (matrix[0, 1] > 0 or matrix[1, 2] < 0))


def _has_dng_scale(matrix: Array) -> bool:
    """A DNG's matrix is scaled so that its strongest response to D50 is 1."""
    return bool(abs((matrix @ D50).max() - 1) < _DNG_SCALE_ROUNDING)


def _oddness(matrix: Array) -> float:
    daylight = (matrix @ D55)[:, None]
    return float(np.linalg.norm(matrix / daylight - AVERAGE_SENSOR)) if daylight.min() > 0 else np.inf


def _is_transposed(matrix: Array) -> bool:
    """Many matrices are nearly symmetric, so their scale decides unless one way round is far more like a sensor."""
    ratio = 1 / _MOST_ODDNESS_RATIO if _has_dng_scale(matrix.T) else _MOST_ODDNESS_RATIO
    return not _has_dng_scale(matrix) and _oddness(matrix) > ratio * _oddness(matrix.T)


def matrix_fault(matrix: Array) -> str | None:
    """Why this seems to be one of the other matrices that a camera comes with, if it does."""
    if _is_correction_matrix(matrix):
        return _CORRECTION_MATRIX
    if _is_forward_matrix(matrix):
        return _FORWARD_MATRIX
    return _TRANSPOSED if _is_transposed(matrix) else None


def check_matrix(name: Path | str, matrix: Array) -> None:
    if fault := matrix_fault(matrix):
        raise InputError(f"{name}: {fault}")


def read_matrix(path: Path) -> Camera:
    """A camera file, or nine numbers row by row. LibRaw's whole numbers, scaled by 10,000, are read as well."""
    text = read_text(path)
    if text.lstrip().startswith("{"):
        if (camera := Camera.load(path)).xyz_to_camera is None:
            raise InputError(f"{path}: its xyz_to_camera is null, so it holds no matrix")
        check_matrix(path, np.array(camera.xyz_to_camera))
        return camera
    numbers = np.array([number for line in text.splitlines() for number in _numbers_on(line)])
    if len(numbers) != 9:
        raise InputError(f"{path}: expected the nine numbers of the XYZ-to-camera matrix, found {len(numbers)}")
    matrix = numbers.reshape(3, 3) / (10_000 if abs(numbers).max() > 1000 else 1)
    check_matrix(path, matrix)
    try:
        return Camera(xyz_to_camera=matrix)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_json(path: Path) -> tuple[Array, Camera]:
    record = read_json(path)
    try:
        spectral, header = record["spectral_data"], record.get("header", {})
        order = [[name.upper() for name in spectral["index"]["main"]].index(channel) for channel in "RGB"]
        rows = [[float(at), *(values[i] for i in order)] for at, values in spectral["data"]["main"].items()]
        return np.array(rows, np.float64).reshape(-1, 4), Camera(header.get("manufacturer"), header.get("model"))
    except (KeyError, TypeError, ValueError, IndexError, AttributeError):
        raise InputError(f"{path}: expected rawtoaces's layout, with R, G and B in spectral_data") from None


def read_spectra(path: Path) -> tuple[Array, Camera]:
    """Sensitivities at `WAVELENGTHS`, and the camera's name if the file gives it."""
    if read_text(path).lstrip().startswith("{"):
        table, camera = _from_json(path)
    else:
        columns = ("wavelength", "r", "g", "b")
        table, camera = (
            np.array([[row.number(name) for name in columns] for row in read_table(path, columns)]),
            Camera(),
        )
    table = table[np.argsort(table[:, 0])]
    if len(table) < 10 or not np.isfinite(table).all() or table[0, 0] > 430 or table[-1, 0] < 670:
        raise InputError(f"{path}: needs finite values at ten or more wavelengths, from 430 to 670 nanometres at least")
    if len(repeated := table[1:, 0][np.diff(table[:, 0]) == 0]):
        raise InputError(f"{path}: the wavelength {repeated[0]:g} is repeated")
    values = np.stack([np.interp(WAVELENGTHS, table[:, 0], column, 0, 0) for column in table[:, 1:].T], 1)
    if (values.sum(0) <= 0).any() or (np.diff(WAVELENGTHS @ values / values.sum(0)) >= 0).any():
        raise InputError(f"{path}: r, g and b must respond to long, middle and short wavelengths, in that order")
    return values, camera
