"""A `Capture` from EXIF tags. A tag that makes no sense counts as absent."""

import re
from datetime import datetime

from greycard.core.capture import BalanceMode, Capture
from greycard.files import exif
from greycard.files import exif_fields as fields

_FLASH, _SUB_SECONDS, _BALANCE_MODE, _EXPOSURE_INDEX = 37385, 37521, 41987, 34866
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
    iso, flash = _positive(shot, fields.ISO), _number(shot, _FLASH)
    return Capture(
        time=_time(shot),
        make=_text(tags, exif.MAKE),
        model=_text(tags, exif.MODEL),
        serial=_text(shot, fields.SERIAL),
        exposure_time=_positive(shot, fields.EXPOSURE_TIME),
        aperture=_positive(shot, fields.F_NUMBER),
        iso=_positive(shot, _EXPOSURE_INDEX) if iso in (None, _ISO_OVERFLOW) else iso,
        flash_fired=None if flash is None else bool(int(flash) & _FLASH_FIRED_BIT),
        balance_mode=_MODES.get(_number(shot, _BALANCE_MODE), "unknown"),
    )
