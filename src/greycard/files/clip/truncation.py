"""Telling a whole clip from one that was cut short, which FFmpeg reads to its end without a word."""

from pathlib import Path
from typing import Any

import av

from greycard.errors import InputError
from greycard.files.clip import boxes, geometry

_SLACK_SECONDS = 0.2
_LOOKED_AT = 4096
"""Bytes at each end of a file. A copy that stopped half way may have left zeros in all of the last."""
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
"""Then come this object's size, an identifier, and the file's size."""


def check_index(container: Any, path: Path) -> None:
    length = path.stat().st_size
    if any(entry.pos + entry.size > length for stream in container.streams for entry in stream.index_entries):
        raise InputError("it is truncated: its index points past the end")


def _has_all_its_bytes(container: Any, path: Path) -> bool:
    """False too for a container that does not say how many it has."""
    kind, length = container.format.name, path.stat().st_size
    if "mp4" in kind:  # Its index lists every sample, unless it comes in fragments.
        return not boxes.read(path).find(b"moov").all(b"mvex")
    with path.open("rb") as file:
        head = file.read(_LOOKED_AT)
        file.seek(max(length - _LOOKED_AT, 0))
        if not any(file.read()):
            return False
    if kind == "avi":  # Past a gigabyte, further parts follow the one that is declared.
        return 0 <= length - (8 + int.from_bytes(head[4:8], "little")) < _LOOKED_AT
    if kind == "asf":
        _, found, properties = head.partition(_ASF_PROPERTIES)
        return bool(found) and 0 < int.from_bytes(properties[24:32], "little") <= length
    return "matroska" in kind and geometry.matroska_length(head) <= length


def check_end(container: Any, path: Path, frames: int, end: float) -> None:
    """`end` is when the last packet ends. A whole clip may state a longer duration, so its bytes have the last word."""
    if container.format.flags & av.format.Flags.ts_discont.value:  # Its duration is only a guess from its clock.
        return
    promised = (container.duration or 0) / av.time_base
    last_frame = end / max(frames - 1, 1)  # Its packet may not say how long it lasts.
    if end + last_frame < promised - _SLACK_SECONDS and not _has_all_its_bytes(container, path):
        raise InputError(f"it is truncated: it ends after {frames} frames, at {end:.1f} s of {promised:.1f} s")
