"""Colour matrices from shots of a ColorChecker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from greycard.balance.chart import Chart
from greycard.balance.chart_colours import least_difference
from greycard.colour import colorchecker
from greycard.colour.adaptation import adaptation
from greycard.colour.angles import to_chroma
from greycard.colour.difference import ciede2000, to_lab
from greycard.colour.sensors import AVERAGE_SENSOR, TYPICAL_DAYLIGHT
from greycard.colour.temperature import D65, daylight_tint, from_temperature, to_temperature
from greycard.core.camera import ILLUMINANTS, Camera
from greycard.errors import InputError
from greycard.types import Array

_SAME_LIGHT = 0.08
"""In log chroma: shots this near are under one light."""
_TWO_LIGHTS = 0.3
"""Lights this far apart each get a matrix."""
_WARM_KELVIN = 4000
_FAR_MIRED = 80
_TYPICAL_SENSOR = TYPICAL_DAYLIGHT[:, None] * AVERAGE_SENSOR


@dataclass(frozen=True)
class ChartFit:
    """`differences` holds each shot's 24 CIEDE2000s, NaN where clipped. `assumed` lists guessed temperatures."""

    camera: Camera
    differences: Array
    assumed: tuple[float, ...] = ()


def _balanced(chart: Chart) -> Array:
    """The patches with the light divided out, exposed so that a perfect white would be 1."""
    patches = chart.patches / chart.light.illuminant
    greys = patches[colorchecker.GREYS, 1]
    return np.asarray(patches * colorchecker.UNDER_D65[colorchecker.GREYS, 1][greys >= 0].sum() / np.nansum(greys))


def _to_appearance(balanced: Array, wanted_xyz: Array) -> Array:
    """The matrix from balanced RGB to XYZ that leaves the least mean CIEDE2000, and takes grey to D65 exactly."""

    def matrix(free: Array) -> Array:
        red, blue = free.reshape(2, 3)
        return np.stack([red, D65 - red - blue, blue], 1)

    green = balanced[:, 1:2]
    free = np.linalg.lstsq(balanced[:, ::2] - green, wanted_xyz - green * D65)[0].ravel()
    return matrix(least_difference(lambda tried: balanced @ matrix(tried).T, free, wanted_xyz))


def _light_of(charts: Sequence[Chart]) -> Array:
    return np.asarray(np.mean([chart.light.illuminant for chart in charts], 0))


def _xyz_to_camera(charts: Sequence[Chart], white: Array) -> Array:
    """From shots under one light, whose XYZ is `white`."""
    balanced = np.concatenate([_balanced(chart) for chart in charts])
    wanted = np.tile(colorchecker.appearance(to_temperature(white)[0]), (len(charts), 1))
    usable = np.isfinite(balanced).all(1)
    to_appearance = _to_appearance(balanced[usable], wanted[usable])
    return np.asarray(np.diag(_light_of(charts)) @ np.linalg.inv(to_appearance) @ adaptation(white, D65)).round(5)


def differences(camera: Camera, chart: Chart) -> Array:
    """The CIEDE2000 that `camera` leaves on each patch."""
    light = np.array(chart.light.illuminant)
    white = camera.light_to_xyz(light)
    kelvin = to_temperature(white)[0]
    to_appearance = adaptation(white, D65) @ np.linalg.inv(camera.matrix_at(kelvin)) * light / white[1]
    return ciede2000(to_lab(colorchecker.appearance(kelvin), D65), to_lab(_balanced(chart) @ to_appearance.T, D65))


def _by_light(charts: Sequence[Chart]) -> list[list[Chart]]:
    """The shots under the coolest light and, if it is far enough from that, those under the warmest."""
    warmth = to_chroma([chart.light.illuminant for chart in charts])[:, 0]
    ends = [warmth.min(), warmth.max()] if np.ptp(warmth) > _TWO_LIGHTS else [warmth.min()]
    return [[charts[index] for index in np.flatnonzero(abs(warmth - end) < _SAME_LIGHT).tolist()] for end in ends]


def _usual_temperatures(groups: Sequence[Sequence[Chart]]) -> list[float]:
    """A chart does not tell its light's temperature, so take the standard lights that cameras are calibrated under."""
    if len(groups) == 2:
        return [ILLUMINANTS["D65"], ILLUMINANTS["A"]]
    kelvin, _ = to_temperature(np.linalg.solve(_TYPICAL_SENSOR, _light_of(groups[0])))
    return [ILLUMINANTS["A" if kelvin < _WARM_KELVIN else "D65"]]


def _kept_matrix(camera: Camera, fitted_kelvin: float) -> list[tuple[int, Array]]:
    """A fit under a lamp says little of daylight, so a matrix that the camera has for a far light stays."""
    stated = [camera.illuminant] if camera.xyz_to_camera_2 is None else [camera.illuminant, camera.illuminant_2]
    gap, kelvin = max((abs(1e6 / kelvin - 1e6 / fitted_kelvin), kelvin) for kelvin in stated)
    matrix = camera.matrix_at(kelvin)
    green = (matrix @ from_temperature(kelvin, daylight_tint(kelvin)))[1]
    return [(round(kelvin), (matrix / green).round(5))] if gap > _FAR_MIRED else []


def from_charts(charts: Sequence[Chart], camera: Camera, temperatures: Sequence[float] = ()) -> ChartFit:
    """`camera` with new matrices. The lights' temperatures are those given, or else those that its old matrix gives."""
    groups, assumed = _by_light(charts), list[float]()
    if temperatures and len(temperatures) != len(groups):
        seen = "one light, so give one temperature" if len(groups) == 1 else "a warm and a cool light, so give both"
        raise InputError(f"the charts are under {seen}; got {', '.join(f'{kelvin:g} K' for kelvin in temperatures)}")
    if not temperatures and all(chart.light.xyz for chart in charts):
        whites = [camera.light_to_xyz(_light_of(group)) for group in groups]
    else:
        assumed = [] if temperatures else _usual_temperatures(groups)
        coolest_first = sorted(temperatures or assumed, reverse=True)
        whites = [from_temperature(kelvin, daylight_tint(kelvin)) for kelvin in coolest_first]
    matrices = [
        (round(to_temperature(white)[0]), _xyz_to_camera(group, white / white[1]))
        for group, white in zip(groups, whites, strict=True)
    ]
    if len(matrices) == 1 and all(chart.light.xyz for chart in charts):
        matrices += _kept_matrix(camera, matrices[0][0])
    (kelvin, matrix), *warmer = sorted(matrices, key=lambda pair: -pair[0])
    fitted = replace(camera, xyz_to_camera=matrix, illuminant=kelvin, xyz_to_camera_2=None)
    for kelvin, matrix in warmer:
        fitted = replace(fitted, xyz_to_camera_2=matrix, illuminant_2=kelvin)
    return ChartFit(fitted, np.array([differences(fitted, chart) for chart in charts]), tuple(assumed))
