"""darktable's white balance: the gains of its `temperature` module, with no second balance in colour calibration."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from greycard.colour.adaptation import adaptation
from greycard.colour.angles import recovery_error
from greycard.colour.temperature import D50, D65
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate, as_light
from greycard.errors import InputError
from greycard.files.raw.reader import Raw
from greycard.files.sidecar.darktable_history import History, Step
from greycard.files.xmp import editing as xmp
from greycard.types import Array

_BALANCE = "temperature"
_CALIBRATION = "channelmixerrgb"
_HIGHLIGHTS = "highlights"
_LEFT = xmp.Field("greycard", xmp.GREYCARD, "Gains")
"""The gains as greycard left them, in hexadecimal. darktable keeps fields that it does not know."""
_GAINS = struct.Struct("<3f")
_INTEGER = struct.Struct("<i")
_PRESET_OFFSET = 16
_LATE_OFFSET = 20
_AS_SHOT_TO_REFERENCE = 4
_CALIBRATION_LIGHT = struct.Struct("<i8xi3f")
"""The kind of light, the kind of adaptation, x, y and Kelvin."""
_LIGHT_OFFSET = 120
_NO_LIGHT = 0
_DAYLIGHT = 2
_BLACK_BODY = 6
_CUSTOM = 7
_AS_SHOT = 10
_FROM_BALANCE = 11
"""The kind of light that is whatever the white balance module removes."""
_CAT16 = 1
_NO_ADAPTATION = 4
_IDLE_CALIBRATION = Step(
    _CALIBRATION,
    version=3,
    params=np.eye(3, 4, dtype="<f4").tobytes().ljust(_LIGHT_OFFSET, b"\0")
    + _CALIBRATION_LIGHT.pack(_NO_LIGHT, _CAT16, 0.3457, 0.3585, 5003)
    + struct.pack("<f2i", 1, 1, 2),  # Gamut compression, clipping and the saturation formula: darktable's defaults.
    enabled=False,
)
"""Where the history does not name this module, darktable adds it, and balances the picture a second time."""
_IN_LCH = 1
_INPAINT_OPPOSED = 5
_NEUTRAL_HIGHLIGHTS = Step(_HIGHLIGHTS, version=2, params=struct.pack("<i4f", _IN_LCH, 1, 0, 0, 1))
"""After the method come three unused numbers and the clipping threshold."""
_SAME_DEGREES = 0.1
_SAME_XY = 0.001
_BLUE_BEND = 0.04
_D65_KELVIN = 6504


def _read(layout: struct.Struct, step: Step, offset: int) -> tuple[float, ...]:
    if len(step.params) < offset + layout.size:
        raise InputError(f"its darktable history has a damaged {step.operation} step, so it was left alone")
    return layout.unpack_from(step.params, offset)


def _gains(balance: Step) -> tuple[float, ...]:
    return _read(_GAINS, balance, 4 if balance.version < 3 else 0)


def _corrects_late(balance: Step) -> bool:
    """From 4.8 the default is "as shot to reference": the input profile undoes the gains again, to those for D65."""
    if balance.version == 4:
        return _read(_INTEGER, balance, _PRESET_OFFSET) == (_AS_SHOT_TO_REFERENCE,)
    return balance.version > 4 and _read(_INTEGER, balance, _LATE_OFFSET) != (0,)


def _removes(balance: Step, light: Array | None) -> bool:
    gains = np.array(_gains(balance))
    if light is None or not (np.isfinite(gains) & (gains > 0)).all():
        return False
    return bool(recovery_error(1 / gains, light) < _SAME_DEGREES)


def _adapts(calibration: Step) -> bool:
    if not calibration.enabled:
        return False
    kind, adaptation, *_ = _read(_CALIBRATION_LIGHT, calibration, _LIGHT_OFFSET)
    return kind != _NO_LIGHT and adaptation != _NO_ADAPTATION


def _is_as_shot(calibration: Step, image: Image) -> bool:
    """darktable stores the as-shot light as the daylight, black body or custom light that has its colour.

    That colour is the one seen after a balance for D65, in a pipeline whose white is D50.
    """
    kind, _, x, y, _ = _read(_CALIBRATION_LIGHT, calibration, _LIGHT_OFFSET)
    if kind not in (_DAYLIGHT, _BLACK_BODY, _CUSTOM) or image.as_shot is None or image.camera.xyz_to_camera is None:
        return kind in (_AS_SHOT, _FROM_BALANCE)
    xyz = adaptation(D65, D50) @ np.linalg.solve(image.camera.matrix_at(_D65_KELVIN), image.as_shot)
    expected = xyz[:2] / xyz.sum()
    # darktable's Bradford transform also bends blue, by more the further the light is from D50.
    leeway = _SAME_XY + _BLUE_BEND * np.hypot(*(expected - D50[:2] / D50.sum()))
    return bool(np.hypot(*(expected - (x, y))) < leeway)


def _without_light(calibration: Step) -> Step:
    """Its channel mixing stays."""
    params = bytearray(calibration.params)
    struct.pack_into("<i", params, _LIGHT_OFFSET, _NO_LIGHT)
    return replace(calibration, params=bytes(params))


def _with_neutral_highlights(xml: bytes) -> bytes:
    """darktable's default method leaves a clipped lamp in the colour of the gains, violet. Any other is the user's."""
    history = History(xml)
    if not (steps := history.in_effect(_HIGHLIGHTS)):
        return history.with_step(_NEUTRAL_HIGHLIGHTS)
    if not steps[0].enabled or _read(_INTEGER, steps[0], 0) != (_INPAINT_OPPOSED,):
        return xml
    params = _INTEGER.pack(_IN_LCH) + steps[0].params[_INTEGER.size :]
    return history.with_step(replace(steps[0], params=params))


class Darktable:
    editor = "darktable"

    def path_for(self, raw: Path) -> Path:
        return raw.with_name(f"{raw.name}.xmp")

    def camera(self, raw: Raw) -> Camera:
        """Of a DNG it takes the ColorMatrix for daylight, uncalibrated."""
        own = raw.own_camera()
        if raw.dng is None or own.xyz_to_camera is None:
            return own
        return Camera(own.make, own.model, raw.dng.calibrations[0].xyz_to_reference)

    def holds_users_balance(self, existing: bytes, image: Image) -> bool:
        """darktable writes out its defaults as it does choices, so after any edit only values tell them apart."""
        history = History(existing or xmp.BLANK)
        if history.is_untouched:
            return False
        adapting = [step for step in history.in_effect(_CALIBRATION) if _adapts(step)]
        if not all(_is_as_shot(step, image) for step in adapting):
            return True
        if not (balances := history.in_effect(_BALANCE)):
            return False
        balance = balances[0]
        if not balance.enabled:
            return True
        if _GAINS.pack(*_gains(balance)).hex() == xmp.read(existing, [_LEFT]).get(_LEFT):
            return False
        defaults = [image.as_shot]
        if adapting and image.camera.xyz_to_camera is not None:  # Colour calibration starts from a balance for D65.
            defaults.append(image.camera.matrix_at(_D65_KELVIN) @ D65)
        return not any(_removes(balance, light) for light in defaults)

    def light(self, existing: bytes, image: Image) -> Array | None:
        """The white balance module's light, times any that colour calibration removes after it."""
        history = History(existing)
        balances = [step for step in history.in_effect(_BALANCE) if step.enabled]
        if not balances or not all(0 < gain < np.inf for gain in _gains(balances[0])):
            return None
        light, is_late = 1 / np.array(_gains(balances[0])), _corrects_late(balances[0])
        for step in filter(_adapts, history.in_effect(_CALIBRATION)):
            kind, _, x, y, _ = _read(_CALIBRATION_LIGHT, step, _LIGHT_OFFSET)
            if kind == _FROM_BALANCE:
                continue
            if image.camera.xyz_to_camera is None or not (x > 0 and y > 0 and x + y < 1):
                return None
            to_camera = image.camera.matrix_at(_D65_KELVIN)
            light, is_late = to_camera @ D65 if is_late else light, False
            light = light * (to_camera @ adaptation(D50, D65) @ (x, y, 1 - x - y)) / (to_camera @ D65)
        return np.array(as_light(light))

    def with_balance(self, existing: bytes, light: Estimate, image: Image) -> bytes:
        gains = _GAINS.pack(*light.gains)
        second_green = struct.pack("<f", 1)
        xml = History(existing or xmp.BLANK).with_step(Step(_BALANCE, version=3, params=gains + second_green))
        history = History(xml)
        if not (calibrations := history.in_effect(_CALIBRATION)):
            xml = history.with_step(_IDLE_CALIBRATION)
        elif _adapts(calibrations[0]):
            xml = history.with_step(_without_light(calibrations[0]))
        return xmp.with_values(_with_neutral_highlights(xml), {_LEFT: gains.hex()})
