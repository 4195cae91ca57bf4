"""Adobe's white balance, in a sidecar or in a DNG's own XMP."""

from pathlib import Path

import numpy as np

from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate, at_temperature
from greycard.errors import InputError
from greycard.files.raw.reader import Raw
from greycard.files.sidecar.adobe_tungsten import with_tungsten_matrix
from greycard.files.xmp import editing as xmp
from greycard.types import Array

_MODE, _KELVIN, _TINT = (xmp.Field("crs", xmp.CRS, name) for name in ("WhiteBalance", "Temperature", "Tint"))
_LEFT = xmp.Field("greycard", xmp.GREYCARD, "Balance")
"""The temperature and tint as greycard left them, which tells its balance from a user's."""
_KELVINS = (2000, 50000)
_TINTS = (-150, 150)
"""The ranges that Adobe accepts."""


def _numbers(*texts: str) -> list[float] | None:
    try:
        return [float(text) for text in texts]
    except ValueError:
        return None


class Adobe:
    editor = "Adobe"

    def path_for(self, raw: Path) -> Path:
        spellings = [raw.with_suffix(suffix) for suffix in (".xmp", ".XMP")]
        return next((path for path in spellings if path.exists()), spellings[0])

    def camera(self, raw: Raw) -> Camera:
        own = raw.own_camera()
        return own if raw.dng or own.xyz_to_camera is None else with_tungsten_matrix(own)

    def holds_users_balance(self, existing: bytes, image: Image | None = None) -> bool:
        found = xmp.read(existing, [_MODE, _KELVIN, _TINT, _LEFT])
        mode, kelvin, tint = found.get(_MODE, "").lower(), found.get(_KELVIN, ""), found.get(_TINT, "")
        if mode in ("as shot", "auto"):
            return False
        if mode not in ("", "custom"):
            return True  # A preset, such as Cloudy.
        left = _numbers(*found.get(_LEFT, "").split())
        return bool(kelvin or tint) and not (left and left == _numbers(kelvin, tint or "0"))

    def light(self, existing: bytes, image: Image) -> Array | None:
        found = xmp.read(existing, [_KELVIN, _TINT])
        numbers = _numbers(found.get(_KELVIN, ""), found.get(_TINT) or "0")
        return None if numbers is None else np.array(at_temperature(numbers[0], numbers[1], image).illuminant)

    def with_balance(self, existing: bytes, light: Estimate, image: Image) -> bytes:
        if light.temperature is None and light.colours is None:
            raise InputError("a sidecar needs a temperature, and this camera has no colour matrix that fits its data")
        if light.temperature is None or light.tint is None:
            raise InputError(
                "Adobe cannot hold this balance, since its light has no temperature; use --format darktable"
            )
        kelvin = round(min(max(light.temperature, _KELVINS[0]), _KELVINS[1]))
        tint = round(min(max(light.tint, _TINTS[0]), _TINTS[1]))
        values = {_MODE: "Custom", _KELVIN: f"{kelvin}", _TINT: f"{tint:+}" if tint else "0", _LEFT: f"{kelvin} {tint}"}
        return xmp.with_values(existing or xmp.EMPTY, values)
