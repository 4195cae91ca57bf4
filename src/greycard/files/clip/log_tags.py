"""The tags by which cameras say that a clip is log footage."""

import re
import struct

from greycard.colour import log_curves, spaces
from greycard.errors import EncodingError
from greycard.files import exif
from greycard.files.clip import boxes
from greycard.files.isobmff import Box

TAG = "greycard_encoding"
"""Names the encoding in a container that has no room for the camera's own tag."""
BOX = b"gcen"
"""Holds the same among the tags of a copied movie, where a second list of tags would confuse readers."""
_APPLE_LOG = "com.apple.rec2020.apple-log"
_PANASONIC_XML = "com.panasonic.semi-pro.metadata.xml"
_SONY_GAMUTS = {"sgamut3cine": "s-gamut3-cine", "sgamut3": "s-gamut3", "rec709": "srgb", "rec2020": "bt2020"}
_CANON_NOTE = re.compile(rb"(CMT3|Exif\0\0)(?=II\*\0|MM\0\*)")
"""Starts a box that holds the maker note alone, or the EXIF of the clip's thumbnail."""
_CANON_LOG_INFO = 0x4026
_CANON_GAMUT_AND_VERSION = struct.Struct("<36xi4xi")
_CANON_CURVES = {1: log_curves.C_LOG, 2: log_curves.C_LOG2, 3: log_curves.C_LOG3}
_CANON_GAMUTS = {0: "srgb", 1: "bt2020"}
_CANON_NO_LOG = (0, -1, 2**31 - 1)
_FUJIFILM_NOTE = b"FUJIFILM\x0c\0\0\0"
_FUJIFILM_RECORDING_MODE = 0x3803
_FUJIFILM_LOGS = {0x10: "f-log", 0x30: "f-log2"}
_FUJIFILM_NO_LOG = (0, 0x20)
"""Ordinary footage, and HLG, which code points name."""


def _unknown(name: str) -> EncodingError:
    return EncodingError(f"it is tagged as {name[:60]!r}, which is not supported; give an encoding: {spaces.CHOICES}")


def _sony_item(xml: bytes, name: bytes) -> str:
    found = re.search(rb'name="%s"\s+value="([^"]*)"' % name, xml)
    return re.sub(r"\W", "", found[1].decode("latin-1").lower()) if found else ""


def _sony(xml: bytes) -> spaces.Encoding | None:
    gamma, gamut = _sony_item(xml, b"CaptureGammaEquation"), _sony_item(xml, b"CaptureColorPrimaries")
    if not gamma.startswith("slog"):
        return None
    if not gamma.startswith("slog3"):
        raise _unknown(gamma)
    usual = "s-gamut3-cine" if gamma.endswith("cine") else "s-gamut3"
    return spaces.Encoding(spaces.PRIMARIES[_SONY_GAMUTS.get(gamut, usual)], log_curves.S_LOG3)


def _panasonic(xml: str) -> spaces.Encoding | None:
    return spaces.ENCODINGS["v-log"] if re.search(r"<CaptureGamma>\s*V-Log", xml) else None


def _canon_log_info(notes: bytes) -> bytes:
    first_of_each = {found[1]: found.end() for found in reversed(list(_CANON_NOTE.finditer(notes)))}
    for marker, start in first_of_each.items():
        tiff, tags = notes[start:], {}
        if marker == b"CMT3":
            tags = exif.read(tiff, {_CANON_LOG_INFO})
        elif exif.find(exif.read(tiff), exif.MAKE).startswith(b"Canon") and (note := exif.maker_note_entry(tiff)):
            tags = exif.read_at(tiff, note.start, {_CANON_LOG_INFO})
        if isinstance(info := tags.get(_CANON_LOG_INFO), exif.Value):
            return info.data
    return b""


def _canon(notes: bytes) -> spaces.Encoding | None:
    """From `CanonLogVersion` and the colour space beside it."""
    gamut, version = _CANON_GAMUT_AND_VERSION.unpack_from(_canon_log_info(notes) + bytes(_CANON_GAMUT_AND_VERSION.size))
    if version in _CANON_NO_LOG:
        return None
    if version not in _CANON_CURVES:
        raise _unknown(f"Canon Log {version}")
    return spaces.Encoding(spaces.PRIMARIES[_CANON_GAMUTS.get(gamut, "cinema-gamut")], _CANON_CURVES[version])


def _fujifilm(notes: bytes) -> spaces.Encoding | None:
    """From `VideoRecordingMode`. The note is a TIFF structure, with the maker's name for a header."""
    _, header, rest = notes.partition(_FUJIFILM_NOTE)
    tags = exif.read_at(b"II" + header[2:] + rest, len(header), {_FUJIFILM_RECORDING_MODE})
    value = tags.get(_FUJIFILM_RECORDING_MODE)
    mode = int(value.number() or 0) if isinstance(value, exif.Value) else 0
    if mode in _FUJIFILM_NO_LOG:
        return None
    if mode not in _FUJIFILM_LOGS:
        raise _unknown(f"Fujifilm's recording mode {mode:#x}")
    return spaces.ENCODINGS[_FUJIFILM_LOGS[mode]]


def tagged(movie: Box, track: Box, tags: dict[str, str], sidecar: bytes) -> spaces.Encoding | None:
    """From our own tag, Apple's `logs` atom, ARRI's tag, XML in the clip or beside it, or a maker note."""
    described, tags = boxes.description(track), {key.lower(): value for key, value in tags.items()}
    user_data = Box(b"udta", b"", boxes.split(movie.find(b"moov", b"udta").data))
    curve, _, gamut = (user_data.find(BOX).data.decode("latin-1") or tags.get(TAG, "")).partition(" ")
    if curve in spaces.ENCODINGS and gamut in spaces.PRIMARIES:
        return spaces.Encoding(spaces.PRIMARIES[gamut], spaces.ENCODINGS[curve].curve)
    if apple := described.find(b"logs").data.rstrip(b"\0").decode("latin-1"):
        if apple != _APPLE_LOG:
            raise _unknown(apple)
        return spaces.ENCODINGS["apple-log"]
    if (arri := tags.get("com.arri.camera.colorgammasxs", "").upper()).startswith("LOG"):
        if arri != "LOG-C":
            raise _unknown(arri)
        return spaces.ENCODINGS["log-c3"]
    xml = b"".join(box.data for box in movie.all(b"meta") + movie.find(b"moov").all(b"meta"))
    notes = b"".join(box.data for box in movie.all(b"uuid") + movie.find(b"moov").all(b"uuid", b"udta"))
    in_xml = _sony(xml + sidecar) or _panasonic(xml.decode("latin-1") + tags.get(_PANASONIC_XML, ""))
    return in_xml or _canon(notes) or _fujifilm(notes)


def name_of(encoding: spaces.Encoding) -> str | None:
    """The value of `TAG` for a log encoding: its curve and its gamut."""
    if not isinstance(encoding.curve, log_curves.Log):
        return None
    curve = next(name for name, known in spaces.ENCODINGS.items() if known.curve == encoding.curve)
    return f"{curve} {encoding.space}"
