"""The colour spaces of rendered pictures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from greycard.colour import curves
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
}
SRGB = ENCODINGS["srgb"]
CHOICES = ", ".join(["linear", *ENCODINGS])

# ITU-T H.273 code points, which video, HEIC and PNG share. 2 means unspecified.
_CODED_PRIMARIES = {1: "srgb", 2: "srgb", 5: "bt601-625", 6: "bt601-525", 7: "bt601-525", 9: "bt2020", 12: "display-p3"}
_CODED_CURVES: dict[int, curves.Curve] = {
    **dict.fromkeys((1, 2, 6, 14, 15), curves.BT709),
    4: curves.Power(2.2),
    5: curves.Power(2.8),
    8: curves.LINEAR,
    13: curves.SRGB,
    16: curves.PQ,
    18: curves.HLG,
}


def from_code_points(primaries: int, transfer: int) -> Encoding:
    if primaries not in _CODED_PRIMARIES or transfer not in _CODED_CURVES:
        raise EncodingError(
            f"its colour tags (primaries {primaries}, transfer {transfer}) are unknown; give an encoding: {CHOICES}"
        )
    return Encoding(PRIMARIES[_CODED_PRIMARIES[primaries]], _CODED_CURVES[transfer])


def to_code_points(encoding: Encoding) -> tuple[int, int]:
    """The primaries and transfer codes, or 2 where there is none."""
    primaries = next((code for code, name in _CODED_PRIMARIES.items() if name == encoding.space), 2)
    return primaries, next((code for code, curve in _CODED_CURVES.items() if curve == encoding.curve), 2)


def named(encoding: str | Encoding) -> Encoding | None:
    """The encoding with this name; None for `linear`, a sensor's own RGB."""
    if isinstance(encoding, Encoding):
        return encoding
    name = str(encoding).lower()
    if name != "linear" and name not in ENCODINGS:
        raise EncodingError(f"unknown encoding {encoding!r}; choose from {CHOICES}")
    return ENCODINGS.get(name)
