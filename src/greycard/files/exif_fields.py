"""EXIF tags for the facts that a raw file states in some other way."""

import struct
from fractions import Fraction

from greycard.files import exif

CAPTION = 270
ARTIST = 315
RATING = 18246
RATING_PERCENT = 18249
COPYRIGHT = 33432
EXPOSURE_TIME = 33434
F_NUMBER = 33437
ISO = 34855
VERSION = 36864
TAKEN = 36867
DIGITISED = 36868
EXPOSURE_BIAS = 37380
FOCAL_LENGTH = 37386
OWNER = 42032
LENS_RANGE = 42034
LENS_MAKE = 42035
LENS_MODEL = 42036
SERIAL = 42033
_RATIONAL = 5
BYTES = 7
_SIGNED_RATIONAL = 10
_LARGEST = 100_000  # Of numbers and of denominators. No exposure or lens comes near it.


def _fraction(number: float) -> tuple[int, int]:
    return Fraction(f"{number:.4g}").limit_denominator(_LARGEST).as_integer_ratio()


def texts(by_tag: dict[int, bytes]) -> exif.Tags:
    """A tag for each text that is not empty. A text ends at its first zero."""
    trimmed = {tag: words.partition(b"\0")[0].strip() for tag, words in by_tag.items()}
    return {tag: exif.Value.text(words) for tag, words in trimmed.items() if words}


def exposure(seconds: float, f_number: float, iso: float, focal_length: float, bias: float = 0) -> exif.Tags:
    """A tag for each number that is known. Zero means unknown."""
    numbers = {EXPOSURE_TIME: seconds, F_NUMBER: round(f_number, 1), FOCAL_LENGTH: focal_length}
    tags: exif.Tags = {
        tag: exif.Value(_RATIONAL, 1, struct.pack("<II", *_fraction(number)))
        for tag, number in numbers.items()
        if 0 < number < _LARGEST
    }
    if 0 < iso < 2**16 - 1:
        tags[ISO] = exif.Value.short(round(iso))
    if 0 < abs(bias) < _LARGEST:
        tags[EXPOSURE_BIAS] = exif.Value(_SIGNED_RATIONAL, 1, struct.pack("<ii", *_fraction(bias)))
    return tags


def lens_range(shortest: float, longest: float) -> exif.Tags:
    """The lens's focal lengths in mm. EXIF writes its unknown apertures as 0/0."""
    if not 0 < shortest <= longest < _LARGEST:
        return {}
    numbers = struct.pack("<8I", *_fraction(shortest), *_fraction(longest), 0, 0, 0, 0)
    return {LENS_RANGE: exif.Value(_RATIONAL, 4, numbers)}
