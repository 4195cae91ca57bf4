"""What a camera recorded about taking a picture."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

BalanceMode = Literal["automatic", "manual", "unknown"]


@dataclass(frozen=True)
class Capture:
    """Whatever the file does not say is None, or an empty text.

    `time` is by the camera's own clock, in no time zone. `exposure_time` is in seconds and `aperture` is an f-number.
    A "manual" `balance_mode` covers presets, such as daylight, too.
    """

    time: datetime | None = None
    make: str = ""
    model: str = ""
    serial: str = ""
    exposure_time: float | None = None
    aperture: float | None = None
    iso: float | None = None
    flash_fired: bool | None = None
    balance_mode: BalanceMode = "unknown"
