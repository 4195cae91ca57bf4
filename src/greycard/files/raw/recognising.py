"""Telling a raw file by its bytes."""

from greycard.files.formats import photo_format
from greycard.files.raw import directories

_PHOTOMETRIC = 262
_RAW_TAGS = (50706, 29456)
"""DNG's version and Sony's black level."""
_SENSOR_PHOTOMETRICS = (32803, 34892)
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_RAW_STARTS = (b"FUJIFILM", b"IIU\0", b"IIRO", b"IIRS", b"MMOR", b"\0MRM", b"FOVb", b"ARRI")
_RAW_MARKS = (b"CR\2", b"IIII", b"MMMM")
"""What Canon and Phase One put after a TIFF header."""


def holds_raw(data: bytes) -> bool:
    """With no name to go by, a TIFF is a raw if its tags say so. Other raws are known by how they start."""
    if photo_format(data) != "tiff":
        return data.startswith(_RAW_STARTS) or data.startswith((b"ftypcrx", b"\0\0HEAPCCDR"), 4)
    return data.startswith(_RAW_MARKS, 8) or any(
        any(tag in directory for tag in _RAW_TAGS)
        or directory.number(_PHOTOMETRIC) in _SENSOR_PHOTOMETRICS
        or directory.number(directories.COMPRESSION) in _MAKERS_COMPRESSIONS
        for directory in directories.read(data)
    )
