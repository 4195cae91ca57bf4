"""Writing video like its source: the same timestamps, rotation, depth, range, colour tags and other streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from greycard.errors import OutputError
from greycard.files.output import atomic

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".avi": "avi"}
CRF = 18
_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
    "ffv1": "ffv1",
}
_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")


def container_of(path: Path) -> str:
    if path.suffix.lower() not in CONTAINERS:
        raise OutputError(f"cannot tell a video format from the name {path.name}; end it in {', '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]


def encoder_options(encoder: str, crf: int) -> dict[str, str]:
    return {
        "libx264": {"crf": str(crf)},
        "libx264rgb": {"crf": str(crf)},
        "libx265": {"crf": str(crf), "x265-params": "log-level=none"},
        "libvpx-vp9": {"crf": str(crf + 6), "b": "0", "cpu-used": "4", "row-mt": "1"},
        "libsvtav1": {"crf": str(crf + 6)},
    }.get(encoder, {})


def _formats(encoder: str) -> list[str]:
    return [known.name for known in av.Codec(encoder, "w").video_formats or ()]


class ClipWriter:
    """The streams are set up from the first frame. `source` is the input's video stream, if there is one."""

    def __init__(self, container: Any, first: Any, source: Any, rate: Fraction, crf: int) -> None:
        self._container, self.dropped = container, list[str]()
        own = _ENCODERS.get(source.codec_context.codec.canonical_name, "libx264") if source else "libx264"
        choices = [name for name in (own, "libx264", "libvpx-vp9", "ffv1") if name in container.supported_codecs]
        even = not (first.width % 2 or first.height % 2)
        pixel_format = first.format.name
        if not (fitting := [name for name in choices if pixel_format in _formats(name)]):
            pixel_format = ("yuv420p" if even else "yuv444p") + ("10le" if first.format.components[0].bits > 8 else "")
        encoder = next(name for name in fitting or choices if pixel_format in _formats(name))
        if not even and encoder in ("libx264", "libx265"):
            pixel_format = pixel_format.replace("420", "444").replace("422", "444")
        self._stream = stream = container.add_stream(encoder, rate, encoder_options(encoder, crf))
        stream.width, stream.height, stream.pix_fmt = first.width, first.height, pixel_format
        stream.time_base = stream.codec_context.time_base = first.time_base
        stream.codec_context.thread_type = "AUTO"
        self._from_rgb = first.format.is_rgb and pixel_format.startswith("yuv")
        for tag in _TAGS:
            setattr(stream.codec_context, tag, getattr(first, tag))
        if self._from_rgb:
            stream.codec_context.colorspace = stream.codec_context.color_range = 1
        if encoder == "libx265" and container.format.name in ("mp4", "mov"):
            stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the other tag.
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            stream.set_display_matrix(memoryview(bytes(matrix)).cast("i").tolist())
        self._durations: dict[int, int] = {}
        self._copies: dict[int, Any] = {}
        if source:
            self._take_after(source)

    def _take_after(self, source: Any) -> None:
        self._container.metadata.update(source.container.metadata)
        self._stream.metadata.update({key: value for key, value in source.metadata.items() if key != "encoder"})
        if source.sample_aspect_ratio:
            self._stream.codec_context.sample_aspect_ratio = source.sample_aspect_ratio
        for other in source.container.streams:
            if other.type not in ("audio", "subtitle"):
                self.dropped += [] if other is source else [other.type]
                continue
            try:
                self._copies[other.index] = copy = self._container.add_stream_from_template(other, opaque=True)
            except ValueError:
                raise OutputError(
                    f"{self._container.format.name} cannot hold the clip's {other.type}; keep its format"
                ) from None
            copy.metadata.update(other.metadata)
            copy.disposition = other.disposition.value

    def copy(self, packet: Any) -> None:
        if packet.stream.index in self._copies:
            packet.stream = self._copies[packet.stream.index]
            self._container.mux(packet)

    def write(self, frame: Any) -> None:
        """None ends the stream. Encoders forget how long each frame lasts, and the last one's sets the duration."""
        if frame is not None:
            self._durations[frame.pts] = frame.duration
            if self._from_rgb:
                frame = frame.reformat(format=self._stream.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG")
            frame.pict_type = av.video.frame.PictureType.NONE
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0) or packet.duration
            self._container.mux(packet)


@contextmanager
def open_output(path: Path, *, overwrite: bool) -> Iterator[Any]:
    kind = container_of(path)
    options = {"movflags": "use_metadata_tags"} if kind in ("mp4", "mov") else {}
    with atomic(path, overwrite=overwrite) as draft:
        try:
            with av.open(f"file:{draft}", "w", format=kind, container_options=options) as container:
                yield container
        except (av.FFmpegError, OutputError) as error:
            raise OutputError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None


@contextmanager
def writing(container: Any, first: Any, source: Any, rate: Fraction, crf: int) -> Iterator[ClipWriter]:
    """The source has been read once already, so a fault that FFmpeg reports now is the output's."""
    try:
        writer = ClipWriter(container, first, source, rate, crf)
        yield writer
        writer.write(None)
    except av.FFmpegError as error:
        raise OutputError(str(error.strerror)) from None
