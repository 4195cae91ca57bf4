"""From a sensor's spectral sensitivities to its colour matrix and its response to daylight."""

import numpy as np

from greycard.types import Array

WAVELENGTHS = np.arange(380, 731, 5.0)
# The CIE's daylight illuminants, from 380 to 730 nm in steps of 10.
_D55 = (
    32.6, 38.1, 60.9, 68.6, 71.6, 67.9, 85.6, 98.0, 100.5, 99.9, 102.7, 98.1, 100.7, 100.7, 100.0, 104.2, 102.1, 103.0,
    100.0, 97.2, 97.7, 91.4, 94.4, 95.1, 94.2, 90.4, 92.3, 88.9, 90.3, 94.0, 90.0, 79.7, 82.8, 84.8, 70.2, 79.3,
)  # fmt: skip
_D65 = (
    50.0, 54.6, 82.8, 91.5, 93.4, 86.7, 104.9, 117.0, 117.8, 114.9, 115.9, 108.8, 109.4, 107.8, 104.8, 107.7, 104.4,
    104.0, 100.0, 96.3, 95.8, 88.7, 90.0, 89.6, 87.7, 83.3, 83.7, 80.0, 80.2, 82.3, 78.3, 69.7, 71.6, 74.3, 61.6, 69.9,
)  # fmt: skip
# The CIE 1931 observer as sums of two-sided Gaussians (Wyman, Sloan and Shirley, 2013): height, peak, two widths.
_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)


def _light(table: tuple[float, ...]) -> Array:
    return np.asarray(np.interp(WAVELENGTHS, WAVELENGTHS[::2], table))


def _observer() -> Array:
    def lobe(height: float, peak: float, below: float, above: float) -> Array:
        offsets = WAVELENGTHS - peak
        return np.asarray(height * np.exp(-0.5 * (offsets / np.where(offsets < 0, below, above)) ** 2))

    return np.stack([np.sum([lobe(*values) for values in lobes], 0) for lobes in _LOBES], 1)


def daylight_response(sensitivities: Array) -> Array:
    """The response to D55 of `sensitivities`, which are len(WAVELENGTHS) x 3."""
    response = _light(_D55) @ sensitivities
    return np.asarray(response / response[1])


def colour_matrix(sensitivities: Array) -> Array:
    """XYZ to camera RGB under D65: least squares over smooth reflectances, with white weighted to be all but exact."""
    gaps = WAVELENGTHS[:, None] - WAVELENGTHS
    moments = (np.exp(-0.5 * (gaps / 50) ** 2) + 1000) * np.outer(_light(_D65), _light(_D65))
    observer = _observer()
    matrix = np.linalg.solve(observer.T @ moments @ observer, observer.T @ moments @ sensitivities).T
    white = _light(_D65) @ observer
    return np.asarray(matrix / (matrix @ white / white[1]).max())
