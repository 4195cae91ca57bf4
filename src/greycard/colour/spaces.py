"""The colour spaces of rendered pictures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from greycard.colour import curves, log_curves
from greycard.colour.adaptation import adaptation
from greycard.colour.temperature import D65
from greycard.errors import EncodingError
from greycard.types import Array

Primaries = tuple[float, ...]
"""x and y of red, green and blue. White is D65: profiles with another white are adapted to it."""

PRIMARIES: dict[str, Primaries] = {
    "srgb": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    "display-p3": (0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    "adobe-rgb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06),
    "bt2020": (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    "bt601-625": (0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    "bt601-525": (0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    "s-gamut3-cine": (0.766, 0.275, 0.225, 0.8, 0.089, -0.087),
    "s-gamut3": (0.73, 0.28, 0.14, 0.855, 0.1, -0.05),
    "v-gamut": (0.73, 0.28, 0.165, 0.84, 0.1, -0.03),
    "cinema-gamut": (0.74, 0.27, 0.17, 1.14, 0.08, -0.1),
    "arri-wide-gamut-3": (0.684, 0.313, 0.221, 0.848, 0.0861, -0.102),
}


def rgb_to_xyz(primaries: Primaries, white: Array = D65) -> Array:
    """The matrix that takes (1, 1, 1) to `white`."""
    x, y = np.reshape(primaries, (3, 2)).T
    columns = np.array([x, y, 1 - x - y])
    return np.asarray(columns * np.linalg.solve(columns, white))


@dataclass(frozen=True)
class Encoding:
    """Primaries and a transfer curve."""

    primaries: Primaries
    curve: curves.Curve

    @classmethod
    def from_matrix(cls, to_xyz: Array, curve: curves.Curve) -> "Encoding":
        """From a D65 matrix. Profiles round the standard primaries in many ways, so near ones are taken as equal."""
        found = (to_xyz[:2] / to_xyz.sum(0)).T.ravel()
        for primaries in PRIMARIES.values():
            if np.allclose(found, primaries, atol=2e-3):
                return cls(primaries, curve)
        return cls(tuple(found.round(5).tolist()), curve)

    @cached_property
    def space(self) -> str:
        """The name of the primaries, as `Estimate.space` gives it."""
        names = {primaries: name for name, primaries in PRIMARIES.items()}
        return names.get(self.primaries) or "primaries:" + " ".join(f"{value:g}" for value in self.primaries)

    @cached_property
    def to_xyz(self) -> Array:
        return rgb_to_xyz(self.primaries)

    @cached_property
    def from_xyz(self) -> Array:
        return np.linalg.inv(self.to_xyz)


ENCODINGS = {
    "srgb": Encoding(PRIMARIES["srgb"], curves.SRGB),
    "linear-srgb": Encoding(PRIMARIES["srgb"], curves.LINEAR),
    "display-p3": Encoding(PRIMARIES["display-p3"], curves.SRGB),
    "adobe-rgb": Encoding(PRIMARIES["adobe-rgb"], curves.ADOBE),
    "bt709": Encoding(PRIMARIES["srgb"], curves.BT709),
    "hlg": Encoding(PRIMARIES["bt2020"], curves.HLG),
    "pq": Encoding(PRIMARIES["bt2020"], curves.PQ),
    "s-log3": Encoding(PRIMARIES["s-gamut3-cine"], log_curves.S_LOG3),
    "v-log": Encoding(PRIMARIES["v-gamut"], log_curves.V_LOG),
    "c-log": Encoding(PRIMARIES["cinema-gamut"], log_curves.C_LOG),
    "c-log2": Encoding(PRIMARIES["cinema-gamut"], log_curves.C_LOG2),
    "c-log3": Encoding(PRIMARIES["cinema-gamut"], log_curves.C_LOG3),
    "f-log": Encoding(PRIMARIES["bt2020"], log_curves.F_LOG),
    "f-log2": Encoding(PRIMARIES["bt2020"], log_curves.F_LOG2),
    "log-c3": Encoding(PRIMARIES["arri-wide-gamut-3"], log_curves.LOG_C3),
    "apple-log": Encoding(PRIMARIES["bt2020"], log_curves.APPLE_LOG),
}
SRGB = ENCODINGS["srgb"]
CHOICES = ", ".join(["linear", *ENCODINGS])


def _adapted(primaries: Primaries, x: float, y: float) -> Primaries:
    """Those that stand for these primaries once their white, at x and y, is adapted to D65."""
    white = np.array([x, y, 1 - x - y]) / y
    return Encoding.from_matrix(adaptation(white, D65) @ rgb_to_xyz(primaries, white), curves.LINEAR).primaries


def _logarithmic(decades: float) -> curves.Table:
    return curves.Table(tuple(np.logspace(-decades, 0, 1024).tolist()))


# ITU-T H.273 code points, which video, HEIC and PNG share. Of equal ones, the first is written.
UNSPECIFIED = (2, 0, 3)
"""The last two are reserved, and players take them for the first."""
_CODED_PRIMARIES = {
    **dict.fromkeys((1, *UNSPECIFIED), PRIMARIES["srgb"]),
    4: _adapted((0.67, 0.33, 0.21, 0.71, 0.14, 0.08), 0.310, 0.316),  # NTSC of 1953
    5: PRIMARIES["bt601-625"],
    **dict.fromkeys((6, 7), PRIMARIES["bt601-525"]),
    8: _adapted((0.681, 0.319, 0.243, 0.692, 0.145, 0.049), 0.310, 0.316),  # Film
    9: PRIMARIES["bt2020"],
    10: _adapted((1, 0, 0, 1, 0, 0), 1 / 3, 1 / 3),  # XYZ
    11: _adapted(PRIMARIES["display-p3"], 0.314, 0.351),  # DCI-P3
    12: PRIMARIES["display-p3"],
    22: (0.63, 0.34, 0.295, 0.605, 0.155, 0.077),  # EBU 3213
}
_CODED_CURVES: dict[int, curves.Curve] = {
    **dict.fromkeys((1, *UNSPECIFIED, 6, 14, 15), curves.BT709),
    **dict.fromkeys((11, 12), curves.BT709),  # xvYCC and BT.1361 differ from it only past black and white.
    4: curves.Power(2.2),
    5: curves.Power(2.8),
    7: curves.Power(1 / 0.45, 0.1115, 4.0, 0.0913),  # SMPTE 240M
    8: curves.LINEAR,
    9: _logarithmic(2),
    10: _logarithmic(2.5),
    13: curves.SRGB,
    16: curves.PQ,
    17: curves.Power(2.6),  # Digital cinema
    18: curves.HLG,
}


def from_code_points(primaries: int, transfer: int) -> Encoding:
    if primaries not in _CODED_PRIMARIES or transfer not in _CODED_CURVES:
        raise EncodingError(
            f"its colour tags (primaries {primaries}, transfer {transfer}) are unknown; give an encoding: {CHOICES}"
        )
    return Encoding(_CODED_PRIMARIES[primaries], _CODED_CURVES[transfer])


def to_code_points(encoding: Encoding) -> tuple[int, int]:
    """The primaries and transfer codes, or 2 where there is none."""
    primaries = next((code for code, its in _CODED_PRIMARIES.items() if its == encoding.primaries), 2)
    return primaries, next((code for code, curve in _CODED_CURVES.items() if curve == encoding.curve), 2)


def named(encoding: str | Encoding) -> Encoding | None:
    """The encoding with this name; None for `linear`, a sensor's own RGB."""
    if isinstance(encoding, Encoding):
        return encoding
    name = str(encoding).lower()
    if name != "linear" and name not in ENCODINGS:
        raise EncodingError(f"unknown encoding {encoding!r}; choose from {CHOICES}")
    return ENCODINGS.get(name)
