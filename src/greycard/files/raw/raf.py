"""The records that Fujifilm's RAF keeps outside EXIF."""

import struct
from contextlib import suppress

_DIRECTORY_AT, _RAW_EXPOSURE_BIAS = 92, 0x9650
_MOST_RECORDS, _MOST_STOPS = 256, 8


def exposure_bias(data: bytes) -> float:
    """The stops by which the raw is darker (negative) than its ISO says, to save highlights. 0 if it is not told."""
    if not data.startswith(b"FUJIFILM"):
        return 0.0
    with suppress(struct.error, ZeroDivisionError):
        (at,) = struct.unpack_from(">I", data, _DIRECTORY_AT)
        (count,) = struct.unpack_from(">I", data, at)
        at += 4
        for _ in range(min(count, _MOST_RECORDS)):
            tag, size, numerator, denominator = struct.unpack_from(">2H2h", data, at)
            if tag == _RAW_EXPOSURE_BIAS and abs(stops := float(numerator / denominator)) <= _MOST_STOPS:
                return stops
            at += 4 + size
    return 0.0
