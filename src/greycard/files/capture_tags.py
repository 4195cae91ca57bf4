"""A `Capture` from EXIF tags. A tag that makes no sense counts as absent."""

import re
from datetime import datetime

from greycard.core.capture import BalanceMode, Capture
from greycard.files import exif
from greycard.files import exif_fields as fields

_FLASH = 37385
_SUB_SECONDS = 37521
_BALANCE_MODE = 41987
_SENSITIVITIES = (34866, 34865, 34867)
"""The recommended exposure index, the standard output sensitivity and the ISO speed."""
_APEX_TIME = 37377
_APEX_APERTURE = 37378
_MOST_STOPS = 32
_FLASH_FIRED_BIT = 1
_ISO_OVERFLOW = 2**16 - 1
_MODES: dict[float | None, BalanceMode] = {0: "automatic", 1: "manual"}
_DATE_AND_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_MICROSECOND_DIGITS = 6


def _text(tags: exif.Tags, tag: int) -> str:
    return exif.find(tags, tag).partition(b"\0")[0].decode(errors="replace").strip()


def _number(tags: exif.Tags, tag: int) -> float | None:
    value = tags.get(tag)
    return value.number() if isinstance(value, exif.Value) else None


def _positive(tags: exif.Tags, tag: int) -> float | None:
    number = _number(tags, tag)
    return number if number is not None and number > 0 else None


def _from_apex(tags: exif.Tags, tag: int, power: float) -> float | None:
    """Cameras that do not know a value write 0."""
    stops = _number(tags, tag)
    return 2 ** (power * stops) if stops and abs(stops) < _MOST_STOPS else None


def _time(tags: exif.Tags) -> datetime | None:
    if not (found := _DATE_AND_TIME.match(_text(tags, fields.TAKEN))):
        return None
    year, month, day, hour, minute, second = map(int, found.groups())
    decimals = _text(tags, _SUB_SECONDS)[:_MICROSECOND_DIGITS]
    microsecond = int(decimals.ljust(_MICROSECOND_DIGITS, "0")) if decimals.isdecimal() else 0
    try:
        return datetime(year, month, day, hour, minute, second, microsecond)
    except ValueError:  # A clock that was never set writes zeros.
        return None


def capture_of(tags: exif.Tags) -> Capture:
    inner = tags.get(exif.EXIF)
    shot = inner if isinstance(inner, dict) else {}
    isos, flash = (_positive(shot, tag) for tag in (fields.ISO, *_SENSITIVITIES)), _number(shot, _FLASH)
    return Capture(
        time=_time(shot),
        make=_text(tags, exif.MAKE),
        model=_text(tags, exif.MODEL),
        serial=_text(shot, fields.SERIAL),
        exposure_time=_positive(shot, fields.EXPOSURE_TIME) or _from_apex(shot, _APEX_TIME, -1),
        aperture=_positive(shot, fields.F_NUMBER) or _from_apex(shot, _APEX_APERTURE, 0.5),
        iso=next((iso for iso in isos if iso and iso != _ISO_OVERFLOW), None),
        flash_fired=None if flash is None else bool(int(flash) & _FLASH_FIRED_BIT),
        balance_mode=_MODES.get(_number(shot, _BALANCE_MODE), "unknown"),
    )
