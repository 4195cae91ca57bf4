"""What a Canon CRW says about its picture. The format, CIFF, is older than EXIF in raws: a heap of nested records."""

import struct
from datetime import datetime, timedelta

import numpy as np

from greycard.files import exif
from greycard.files import exif_fields as fields

_MAKE_AND_MODEL = 0x080A
_OWNER = 0x0810
_FOCAL_LENGTH = 0x1029
_SHOT = 0x102A
_SETTINGS = 0x102D
_TIME = 0x180E
_IN_ENTRY = 0x4000
_TYPE_BITS = 0x3800
_HEAP_TYPES = (0x2800, 0x3000)
_MOST_RECORDS = 1000  # Cameras write about 40. The limit ends heaps that contain themselves.
# Positions among the 16-bit numbers of the shot's record, and of the settings' record.
_AUTO_ISO = 1
_BASE_ISO = 2
_WANTED_APERTURE = 4
_WANTED_TIME = 5
_BIAS = 6
_APERTURE = 21
_EXPOSURE_TIME = 22
_LONGEST_FOCAL = 23
_SHORTEST_FOCAL = 24
_UNITS_PER_MM = 25
_MOST_STOPS = 64


def is_ciff(data: bytes) -> bool:
    return data[:2] == b"II" and data[6:14] == b"HEAPCCDR"


def _records(data: bytes) -> dict[int, memoryview]:
    """A heap ends with the offset of its table. Whatever comes before a damaged table is still returned."""
    records: dict[int, memoryview] = {}
    heaps = [memoryview(data)[int.from_bytes(data[2:6], "little") :]]
    allowance = _MOST_RECORDS
    while heaps:
        heap = heaps.pop()
        table = heap[int.from_bytes(heap[-4:], "little") :]
        count = min(int.from_bytes(table[:2], "little"), (len(table) - 2) // 10, allowance)
        for entry in range(2, 2 + 10 * count, 10):
            allowance -= 1
            tag, size, offset = struct.unpack_from("<HII", table, entry)
            if tag & _IN_ENTRY:
                records[tag - _IN_ENTRY] = table[entry + 2 : entry + 10]
            elif tag & _TYPE_BITS in _HEAP_TYPES:
                heaps.append(heap[offset : offset + size])
            else:
                records[tag] = heap[offset : offset + size]
    return records


def _numbers(record: bytes | memoryview) -> list[int]:
    """The first 32 numbers of a record, with zeros for those that it lacks."""
    numbers: list[int] = np.frombuffer(bytes(record[:64]).ljust(64, b"\0"), "<i2").tolist()
    return numbers


def _stops(code: int) -> float:
    """Canon counts in 32nds of a stop, but writes one third as 12 and two thirds as 20."""
    whole, part = divmod(abs(code), 32)
    size = min(whole, _MOST_STOPS) + {12: 1 / 3, 20: 2 / 3}.get(part, part / 32)
    return -size if code < 0 else size


def lens_range(settings: bytes | memoryview) -> exif.Tags:
    """The lens's focal lengths, from the record of settings that Canon's later maker notes hold too."""
    numbers = _numbers(settings)
    units = numbers[_UNITS_PER_MM] or 1
    return fields.lens_range(numbers[_SHORTEST_FOCAL] / units, numbers[_LONGEST_FOCAL] / units)


def _exposure(records: dict[int, memoryview]) -> exif.Tags:
    units = _numbers(records.get(_SETTINGS, b""))[_UNITS_PER_MM] or 1
    focal_length = _numbers(records.get(_FOCAL_LENGTH, b""))[1] / units
    if _SHOT not in records:
        return fields.exposure(0, 0, 0, focal_length)
    shot = _numbers(records[_SHOT])
    seconds = 2 ** -_stops(shot[_EXPOSURE_TIME] or shot[_WANTED_TIME])
    aperture = shot[_APERTURE] or shot[_WANTED_APERTURE]
    f_number = 2 ** (_stops(aperture) / 2) if aperture > 0 else 0
    iso = 100 / 32 * 2 ** _stops(shot[_BASE_ISO] + shot[_AUTO_ISO]) if shot[_BASE_ISO] else 0
    return fields.exposure(seconds, f_number, iso, focal_length, _stops(shot[_BIAS]))


def read(data: bytes) -> exif.Tags:
    """The camera, date, exposure and lens of a CRW, as EXIF tags."""
    records = _records(data)
    make, _, model = bytes(records.get(_MAKE_AND_MODEL, b"")[:256]).partition(b"\0")
    inner = _exposure(records) | lens_range(records.get(_SETTINGS, b""))
    inner |= fields.texts({fields.OWNER: bytes(records.get(_OWNER, b"")[:256])})
    if seconds := int.from_bytes(records.get(_TIME, b"")[:4], "little"):  # By the camera's clock, in no time zone.
        taken = f"{datetime(1970, 1, 1) + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}".encode()
        inner |= fields.texts({fields.TAKEN: taken, fields.DIGITISED: taken})
    tags = fields.texts({exif.MAKE: make, exif.MODEL: model})
    return tags | {exif.EXIF: inner} if inner else tags
