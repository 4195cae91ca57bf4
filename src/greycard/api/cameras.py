"""`greycard.adapt`."""

from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from greycard.api.options import AnyPicture, checked_path, listed, warn
from greycard.api.research import labelled_in_memory
from greycard.colour.temperature import COOLEST, WARMEST
from greycard.core.camera import Camera
from greycard.errors import InputError
from greycard.files.sensor_data_sheet import check_matrix, read_matrix
from greycard.fitting.shots import from_spectra
from greycard.fitting.sources import Fitting
from greycard.pictures import batches
from greycard.pictures.read_options import ReadOptions
from greycard.types import FilePath, Layout


def _kelvin(value: object) -> float:
    if not (isinstance(value, Real) and WARMEST <= float(value) <= COOLEST):
        raise InputError(f"temperature must be 1667 to 100000 K, got {value!r}")
    return float(value)


def _from_matrix(matrix: FilePath | ArrayLike) -> Camera:
    if isinstance(matrix, str | PathLike):
        return read_matrix(Path(matrix))
    camera = Camera(xyz_to_camera=matrix)
    check_matrix("matrix", np.array(camera.xyz_to_camera))
    return camera


def _listed_shots(shots: Any, layout: str) -> list[Any]:
    if hasattr(shots, "shape"):
        return list(batches.pictures_of(shots, layout) or [shots])
    return [shot if hasattr(shot, "shape") else checked_path("shots", shot) for shot in listed(shots)]


def adapt(
    shots: AnyPicture | Iterable[AnyPicture] | None = None,
    *,
    lights: ArrayLike | None = None,
    chart: bool = False,
    temperature: float | Sequence[float] | None = None,
    matrix: FilePath | ArrayLike | None = None,
    spectra: FilePath | None = None,
    model: FilePath | None = None,
    camera: Camera | FilePath | None = None,
    encoding: str | None = None,
    layout: Layout = "hwc",
    channels: str = "rgb",
    mask: ArrayLike | FilePath | None = None,
    black_level: ArrayLike | None = None,
    white_level: ArrayLike | None = None,
) -> Camera:
    """Fit a new camera without training, from an XYZ-to-camera `matrix`, its `spectra`, its `shots`, or several.

    `shots` are sensor data: files, folders, arrays or mosaics, or one data set. Arrays may have N x 3 `lights`.
    With `chart` they show a ColorChecker, and `temperature` is that of their light, or those of their warm and cool
    lights. A shot that cannot be used is left out with a warning.

    >>> import greycard
    >>> camera = greycard.adapt(matrix=[[0.94, -0.32, -0.08], [-0.45, 1.24, 0.23], [-0.09, 0.18, 0.69]])
    >>> camera.matrix_daylight.round(2).tolist()
    [0.5, 1.0, 0.71]
    """
    temperatures = [_kelvin(value) for value in listed(temperature)]
    if camera is not None and not isinstance(camera, Camera):
        camera = Camera.load(checked_path("camera", camera))
    options = ReadOptions.given(camera, encoding, black_level, white_level, mask, layout=layout, channels=channels)
    pictures = _listed_shots(shots, options.layout)
    if not pictures and (chart or (matrix is None and spectra is None)):
        raise InputError("give shots of the chart" if chart else "give shots, a matrix or spectra")
    if temperatures and not chart:
        raise InputError("a temperature is that of a chart's light, so it needs chart=True")
    known = [] if spectra is None else [from_spectra(checked_path("spectra", spectra))]
    known += [] if matrix is None else [_from_matrix(matrix)]
    if lights is not None and chart:
        raise InputError("lights and a chart each say what the light was, so give one, not both")
    fitting = Fitting(options, model)
    try:
        if lights is not None:
            return fitting.camera([], known, labelled=partial(labelled_in_memory, pictures, lights))
        return fitting.camera(pictures, known, chart=chart, temperatures=temperatures)
    finally:
        warn([*fitting.notices, *fitting.problems])
