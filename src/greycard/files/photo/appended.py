"""What follows a JPEG's first picture: those that its index lists, those that nothing lists, and other data."""

import re
from itertools import islice

import pyvips

from greycard.errors import InputError
from greycard.files.photo import mpf
from greycard.files.photo.jpeg_segments import START, Segment, frame, segments

UNLISTED = -1
"""The type code of a picture that is not in the index, such as the preview that a maker note points to."""
_JPEG_START = re.compile(rb".\xd8\xff[\xc4\xdb\xe0-\xef]", re.DOTALL)
"""Minolta and Sony overwrite a preview's first byte."""
_MOST_CANDIDATES = 64


def whole(jpeg: bytes, picture: mpf.ListedImage) -> bytes:
    """The picture as a file of its own."""
    return START + jpeg[picture.start + len(START) : picture.end]


def _unlisted(jpeg: bytes, gap: range) -> list[mpf.ListedImage]:
    found: list[mpf.ListedImage] = []
    for candidate in islice(_JPEG_START.finditer(jpeg, gap.start, gap.stop), _MOST_CANDIDATES):
        if found and candidate.start() < found[-1].end:
            continue
        try:
            parts = list(segments(jpeg, candidate.start()))
            picture = mpf.ListedImage(UNLISTED, candidate.start(), parts[-1].start + 2)
            frame(parts)
            pyvips.Image.jpegload_buffer(whole(jpeg, picture))
        except (InputError, pyvips.Error):
            continue
        if picture.end <= gap.stop:
            found.append(picture)
    return found


def gaps(jpeg: bytes, parts: list[Segment], pictures: list[mpf.ListedImage]) -> list[range]:
    """The bytes before, between and after these further pictures."""
    starts, stops = [parts[-1].start + 2, *(one.end for one in pictures)], [*(one.start for one in pictures), len(jpeg)]
    return list(map(range, starts, stops))


def pictures(jpeg: bytes, parts: list[Segment]) -> list[mpf.ListedImage]:
    """All the further pictures, in the file's order."""
    listed = mpf.pictures(jpeg, parts)
    unlisted = [picture for gap in gaps(jpeg, parts, listed) for picture in _unlisted(jpeg, gap)]
    return sorted(listed + unlisted, key=lambda picture: picture.start)
