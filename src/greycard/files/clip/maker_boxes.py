"""The boxes of an MP4 or QuickTime file that a camera or a program has added to the standard ones."""

from pathlib import Path

from greycard.files.clip import boxes
from greycard.files.isobmff import Box

_STANDARD = {
    *(b"ftyp", b"styp", b"pdin", b"moov", b"mdat", b"free", b"skip", b"wide", b"junk"),
    *(b"moof", b"mfra", b"sidx", b"ssix", b"prft", b"mvhd", b"iods", b"mvex", b"ctab", b"cmov"),
    *(b"trak", b"tkhd", b"tref", b"trgr", b"edts", b"mdia", b"tapt", b"load"),
}
"""FFmpeg writes its own, where it needs them."""
_NOTES = (b"uuid", b"udta", b"meta")
"""These hold tags, and have rules of their own."""
_UNTRUE = (b"gps ", b"pnot", b"PICT")
"""A dashboard camera's index into the old media, and QuickTime's poster."""
_READ_BY_FFMPEG = (b"meta", b"chpl", b"loci", b"name", b"hnti", b"hinf", b"gcen", b"free")
"""User data that reaches other containers as tags, or says nothing. So does all that starts with a copyright sign."""


def is_portable(kind: bytes) -> bool:
    """Whether it is a maker's box that can be copied as it is."""
    return kind not in (*_STANDARD, *_NOTES, *_UNTRUE)


def has_maker_notes(movie: Box) -> bool:
    """Whether the movie's user data holds more than tags."""
    user_data = boxes.split(movie.find(b"moov", b"udta").data)
    return any(box.kind not in _READ_BY_FFMPEG and not box.kind.startswith(b"\xa9") for box in user_data)


def left_behind(path: Path, movie: Box, track: Box, *, to_mp4: bool) -> list[str]:
    """Names for the makers' boxes that an output does not take."""
    kinds = [kind for kind, _ in boxes.spans(path)]
    kinds += [box.kind for box in movie.find(b"moov").children + track.children]
    lost = [kind for kind in kinds if kind in _UNTRUE or (is_portable(kind) and not to_mp4)]
    return [f"the box {kind.decode('latin-1')!r}" if kind else "the data appended to the clip" for kind in lost]
