"""Writing video like its source: the same timestamps, rotation, depth, range, colour tags and other streams."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from greycard.colour.spaces import Encoding
from greycard.errors import OutputError
from greycard.files.clip import log_tags
from greycard.files.clip.codecs import Form, choose, encoder_options, loses_hdr10
from greycard.files.clip.reader import COLOUR_TAGS, movie_of
from greycard.files.clip.stream_copier import StreamCopier
from greycard.storage.output import atomic

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".avi": "avi"}
CRF = 18


class Output(NamedTuple):
    """`inputs` are the files that the clip is made from. `when_whole` sees the draft before it is placed."""

    path: Path
    crf: int
    overwrite: bool
    inputs: list[Path]
    when_whole: Callable[[Path], object] = lambda draft: None


def container_of(path: Path) -> str:
    if path.suffix.lower() not in CONTAINERS:
        raise OutputError(f"cannot tell a video format from the name {path.name}; end it in {', '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]


class ClipWriter:
    """The streams are set up from the first frame. `source` is the input's video stream, if there is one."""

    def __init__(self, container: Any, first: Any, source: Any, rate: Fraction, crf: int) -> None:
        self._container = container
        encoder, pixel_format = choose(container, first, source and source.codec_context.codec.canonical_name)
        options = encoder_options(encoder, crf, first)
        if first.interlaced_frame and encoder in ("libx264", "prores_ks"):
            options["flags"] = "+ildct"
        if container.format.name == "avi":  # It has no timestamps, so frames must be stored in the order shown.
            options["bf"] = "0"
        self._stream = stream = container.add_stream(encoder, rate, options)
        self._codec = codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, pixel_format
        stream.time_base = codec.time_base = first.time_base
        codec.thread_type = "AUTO"
        self._from_rgb = not first.format.name.startswith("yuv") and pixel_format.startswith("yuv")
        for tag in COLOUR_TAGS:
            setattr(codec, tag, getattr(first, tag))
        if self._from_rgb:
            codec.colorspace = codec.color_range = 1
        if encoder == "libx265" and container.format.name in ("mp4", "mov"):
            codec.codec_tag = "hvc1"  # Apple's players refuse the other tag.
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            stream.set_display_matrix(memoryview(bytes(matrix)).cast("i").tolist())
        self._durations: dict[int, int] = {}
        self.stream_copier = StreamCopier(container, stream, source, first) if source else None
        before, after = Form.of(first.format), Form.of(av.VideoFormat(pixel_format))
        boxes_are_copied = source and container.format.name in ("mp4", "mov") and movie_of(source.container).children
        losses = {
            "transparency": before.alpha and not after.alpha,
            f"depth past {after.bits} bits": source and before.bits > after.bits,
            "some colour resolution": not self._from_rgb and before.across * before.down > after.across * after.down,
            "HDR10's static metadata": loses_hdr10(first, encoder) and not boxes_are_copied,
            "interlacing": first.interlaced_frame and "flags" not in options,
        }
        self._losses = [name for name, lost in losses.items() if lost]

    @property
    def dropped(self) -> list[str]:
        return self._losses + (self.stream_copier.dropped if self.stream_copier else [])

    def name_encoding(self, encoding: Encoding | None) -> None:
        """Say which log encoding the frames have, if any, so that the clip is read rightly next time."""
        if name := encoding and log_tags.name_of(encoding):
            self._container.metadata[log_tags.TAG] = name

    def write(self, frame: Any) -> None:
        """None ends the stream. Encoders forget how long each frame lasts, and the last one's sets the duration."""
        if frame is not None:
            self._durations[frame.pts] = frame.duration
            if self.stream_copier:
                self.stream_copier.inspect(frame)
            coding = {"dst_colorspace": "ITU709", "dst_color_range": "MPEG"} if self._from_rgb else {}
            frame = frame.reformat(format=self._codec.pix_fmt, **coding)
            frame.pict_type = av.video.frame.PictureType.NONE
        elif self.stream_copier:
            self.stream_copier.flush()
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0) or packet.duration
            self._container.mux(packet)


@contextmanager
def writing(output: Output, first: Any, source: Any, rate: Fraction) -> Iterator[ClipWriter]:
    """The source has been read once already, so a fault that FFmpeg reports now is the output's."""
    kind = container_of(output.path)
    options = {"movflags": "use_metadata_tags"} if kind in ("mp4", "mov") else {}
    with atomic(output.path, overwrite=output.overwrite, inputs=output.inputs) as draft:
        try:
            with av.open(f"file:{draft}", "w", format=kind, container_options=options) as container:
                writer = ClipWriter(container, first, source, rate, output.crf)
                yield writer
                writer.write(None)
            if writer.stream_copier:
                writer.stream_copier.finish(draft)
        except av.ArgumentError:
            other = ".mp4" if kind == "matroska" else ".mkv"
            raise OutputError(
                f"cannot write {output.path}: {kind} refuses one of the clip's streams, or its timing; try {other}"
            ) from None
        except (av.FFmpegError, OutputError) as error:
            raise OutputError(f"cannot write {output.path}: {getattr(error, 'strerror', error)}") from None
        output.when_whole(draft)
