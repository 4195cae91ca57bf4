"""Which files of a shoot need estimating before any is corrected, judged from their headers alone."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from greycard.balance.series import LONGEST_INTERVAL, runs, sequence_of
from greycard.core.capture import Capture
from greycard.files import exif
from greycard.files.capture_tags import capture_of
from greycard.files.formats import is_raw, photo_format, read_file
from greycard.files.raw import camera_tags


class Header(NamedTuple):
    """`is_done` is true when an earlier run has corrected the file."""

    capture: Capture
    path: Path | None = None
    is_done: bool = False


def _exif_block(data: bytes, kind: str) -> bytes:
    if kind == "tiff":
        return data
    if kind == "heic":
        import pillow_heif

        return pillow_heif.open_heif(io.BytesIO(data)).info.get("exif") or b""
    import pyvips

    image = pyvips.Image.new_from_buffer(data, "")
    return bytes(image.get("exif-data")) if image.get_typeof("exif-data") else b""


def capture_in(data: bytes, path: Path) -> Capture:
    """When a picture was taken and by what, without decoding it."""
    kind = photo_format(data)
    if is_raw(path) and kind in (None, "tiff"):
        stated = capture_of(camera_tags.stated(data))
        return stated if stated.time else capture_of(camera_tags.completed(data))  # LibRaw must unpack it to tell.
    return Capture() if kind is None else capture_of(exif.read(_exif_block(data, kind)))


def read_header(path: Path, is_done: Callable[[bytes], bool]) -> Header:
    """A file that is in no sequence is not worth asking whether it `is_done`."""
    data = read_file(path)
    capture = capture_in(data, path)
    return Header(capture, path, sequence_of(capture, path)[1] is not None and is_done(data))


def worth_estimating(headers: Sequence[Header]) -> list[int]:
    """The indices of the files that may share a light with another, unless all that may share it are done."""
    sequences = [sequence_of(header.capture, header.path) for header in headers]
    cameras = [(one.capture.make, one.capture.model, name) for one, (name, _) in zip(headers, sequences, strict=True)]
    times = [time for _, time in sequences]
    linked = (run for run in runs(cameras, times, LONGEST_INTERVAL) if len(run) > 1)
    return sorted(index for run in linked if not all(headers[member].is_done for member in run) for index in run)
