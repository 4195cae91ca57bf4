"""Reading video through PyAV, and seeing its frames as planes."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias

import av
import numpy as np

from greycard.colour import log_curves, spaces
from greycard.core.image import check_size
from greycard.core.ycbcr import BT601, BT709, BT2020, Coding, Plane, YCbCr
from greycard.errors import InputError
from greycard.files.clip import boxes, log_tags, mp4, tags, truncation
from greycard.files.clip.codecs import Form
from greycard.files.isobmff import Box
from greycard.types import Array

Range: TypeAlias = Literal["full", "limited"]
_RANGES = {"limited": 1, "full": 2}
_BT709_MATRIX = 1
_LONGEST_GAP = 10.0
"""Seconds. A broadcast or a joined recording whose clock jumps by more has been spliced."""
_NO_RANGE_FLAG = ("prores", "dnxhd")
"""FFmpeg says that these codecs have the limited range, whatever they hold."""
_PREDICTED = ("h264", "hevc", "mpeg2video", "mpeg4", "vp8", "vp9", "av1")
"""The codecs whose key frames FFmpeg finds for itself. Others may have none marked."""
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
_LIBVPX = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_LUMA_SHARES = {1: BT709, 4: (0.30, 0.11), 5: BT601, 6: BT601, 7: (0.212, 0.087), 9: BT2020}
"""Of red and of blue, by the matrix's code point."""


def open_container(path: Path) -> Any:
    """Only local files are opened, whatever a name or a playlist asks for."""
    return av.open(f"file:{path}", options={"protocol_whitelist": "file"})


@contextmanager
def open_clip(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its video stream."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with open_container(path) as container:
            streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not streams or streams[0].codec_context is None:
                raise InputError("it has no video stream that can be decoded")
            check_size(streams[0].codec_context.width, streams[0].codec_context.height)
            yield container, streams[0]
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a damaged or truncated one ({error.strerror})") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def file_of(container: Any) -> Path:
    return Path(container.name.removeprefix("file:"))


def movie_of(container: Any) -> Box:
    """The boxes that describe an MP4 or QuickTime file. Any other kind has none."""
    return boxes.read(file_of(container)) if "mp4" in container.format.name else Box(b"file")


def tagged_encoding(container: Any, stream: Any) -> spaces.Encoding | None:
    """The log encoding that the clip names. Code points, which `encoding_of` reads, cannot name one."""
    movie, path = movie_of(container), file_of(container)
    track = mp4.tracks(movie).get(stream.id, Box(b"trak"))
    sidecar = b""
    with suppress(OSError):
        sidecar = path.with_name(f"{path.stem}M01.XML").read_bytes()
    return log_tags.tagged(movie, track, tags.of(container), sidecar)


def assumed_range(stream: Any, encoding: spaces.Encoding | None) -> Range | None:
    """Log footage that does not flag its range has its camera's, which a recorder passes on. None leaves the flag."""
    is_flagged = stream.codec_context.color_range and stream.codec_context.name not in _NO_RANGE_FLAG
    return "full" if encoding and encoding.curve in log_curves.FULL_RANGE and not is_flagged else None


def retag(frame: Any, signal_range: Range | None, *, is_log: bool) -> Any:
    """The frame, with its values as they are, flagged with this range. Log footage of any size has HD's matrix."""
    if signal_range and _is_planar_yuv(frame.format):
        if frame.format.name.startswith("yuvj"):  # The name of this format would overrule the flag.
            frame.color_range = _RANGES["full"]
            frame = frame.reformat(format=frame.format.name.replace("yuvj", "yuv"))
        frame.color_range = _RANGES[signal_range]
    if is_log and int(frame.colorspace) in spaces.UNSPECIFIED and not frame.format.is_rgb:
        frame.colorspace = _BT709_MATRIX
    return frame


def _decoder(stream: Any) -> Any:
    """One that reports damage instead of hiding it. Only libvpx reads the transparency of VP8 and VP9."""
    decoder = usual = stream.codec_context
    if usual.name in _LIBVPX and any(key.lower() == "alpha_mode" for key in stream.metadata):
        decoder = av.CodecContext.create(_LIBVPX[usual.name], "r")
        for tag in COLOUR_TAGS:
            setattr(decoder, tag, getattr(usual, tag))
    # A broadcast starts anywhere, so its first packets are partial. H.264 marks its damaged frames, and if strict
    # would also stop at a harmless reference to a frame from before a cut.
    if stream.container.format.name != "mpegts":
        decoder.options = {"err_detect": "crccheck" if usual.name == "h264" else "crccheck+explode"}
    decoder.thread_type = "AUTO"
    return decoder


def _check_header(container: Any) -> None:
    if any(map(mp4.needs_dolby_vision, mp4.tracks(movie_of(container)).values())):
        raise InputError("Dolby Vision profile 5 is not supported; convert the clip to HDR10 or HLG first")
    truncation.check_index(container, file_of(container))


def _planar(frame: Any) -> Any:
    """Packed and semi-planar YCbCr, which capture cards write, as planes of the same values."""
    present = frame.format
    if (
        present.is_rgb
        or present.is_bayer
        or len(present.components) < 3
        or present.name.startswith("xyz")
        or _is_planar_yuv(present)
    ):
        return frame
    form = Form.of(present)
    chroma = "444" if form.across == 64 else "422" if form.down == 64 else "420"
    return frame.reformat(format=f"yuv{'a' * form.alpha}{chroma}p" + (f"{form.bits}le" if form.bits > 8 else ""))


def _from_zero(container: Any) -> Iterator[Any]:
    """The packets, on a clock that starts at 0 and runs on over a splice. Only MP4's late start is meant."""
    may_jump = container.format.flags & av.format.Flags.ts_discont.value
    offset = 0.0 if "mp4" in container.format.name else -max(container.start_time or 0, 0) / av.time_base
    offsets, due = dict[int, float](), dict[int, float]()
    for packet in container.demux():
        index, stamp = packet.stream.index, packet.pts if packet.dts is None else packet.dts
        if stamp is not None:
            time, length = float(stamp * packet.time_base), float((packet.duration or 0) * packet.time_base)
            late = time + offsets.setdefault(index, offset) - due.get(index, time + offsets[index])
            if may_jump and packet.stream.type in ("video", "audio") and not -4 * length - 0.1 < late < _LONGEST_GAP:
                # The first stream to meet a splice says how far all of them move.
                offset = offsets[index] = offset - late if offsets[index] == offset else offset
            due[index], ticks = time + offsets[index] + length, round(offsets[index] / packet.time_base)
            packet.pts, packet.dts = (None if own is None else own + ticks for own in (packet.pts, packet.dts))
        yield packet


def packets_and_frames(container: Any, stream: Any) -> Iterator[Any]:
    """The video's decoded frames, and every other stream's packets, in the file's order.

    Packets before the first key frame are passed over, since they refer to frames that the clip does not hold.
    """
    _check_header(container)
    decoder = _decoder(stream)
    count, frames, size, end = 0, 0, None, 0.0
    has_started = stream.codec_context.name not in _PREDICTED
    slots: deque[int] | None = deque() if container.format.name == "avi" else None
    for packet in _from_zero(container):
        if packet.is_corrupt and packet.stream.type in ("video", "audio") and container.format.name != "mpegts":
            raise InputError(f"it is truncated or damaged after frame {frames}")
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            if packet.size:
                yield packet
            continue
        count += packet.size > 0
        has_started = has_started or packet.is_keyframe
        if not has_started or (not packet.size and packet.dts is not None):  # That repeats the last frame.
            continue
        if slots is not None and packet.size:
            slots.append(packet.dts)
        for frame in decoder.decode(packet):
            if frame.is_corrupt:
                raise InputError(f"it is damaged at frame {frames}")
            if slots:  # AVI has no timestamps: its frames are shown in the slots that its packets fill.
                frame.pts = slots.popleft()
            its_size = frame.width, frame.height, frame.format.name
            if (size := size or its_size) != its_size:
                raise InputError(f"its frames change size or format at frame {frames}; split the clip there")
            frames += 1
            yield _planar(frame)
    if stream.frames and "mp4" in container.format.name and count < sum(one.size > 0 for one in stream.index_entries):
        raise InputError(f"it is truncated: it ends after {frames} frames")
    truncation.check_end(container, file_of(container), frames, end)
    if not frames:
        raise InputError("it has no frames")


def encoding_of(frame: Any) -> spaces.Encoding:
    """Untagged video is taken as BT.709, as players take it."""
    return spaces.from_code_points(int(frame.color_primaries), int(frame.color_trc))


def _is_planar_yuv(pixel_format: Any) -> bool:
    return bool(pixel_format.name.startswith("yuv") and pixel_format.is_planar and not pixel_format.is_big_endian)


def _rows(plane: Any, dtype: Any) -> Array:
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)


def planes_of(frame: Any) -> YCbCr | None:
    """Views of a planar YCbCr frame's samples. None for any other frame."""
    if not _is_planar_yuv(frame.format):
        return None
    bits, space = frame.format.components[0].bits, int(frame.colorspace)
    if space in spaces.UNSPECIFIED:
        space = _BT709_MATRIX if frame.height > 576 else 6
    if space not in _LUMA_SHARES:
        raise InputError(f"its YCbCr matrix (code {space}) is not supported; convert the clip to BT.709 or BT.2020")
    is_full = int(frame.color_range) == _RANGES["full"] or frame.format.name.startswith("yuvj")
    luma, cb, cr = (Plane(_rows(plane, np.uint8 if bits == 8 else np.uint16)) for plane in frame.planes[:3])
    subsampling = 64 // frame.format.chroma_height(64), 64 // frame.format.chroma_width(64)
    return YCbCr((luma, cb, cr), frame.width, subsampling, Coding.of(_LUMA_SHARES[space], bits, full_range=is_full))


def rgb_format(frame: Any) -> str:
    """The packed RGB format that holds all of a frame's depth and alpha."""
    alpha = any(component.is_alpha for component in frame.format.components)
    if frame.format.components[0].bits > 8:
        return "rgba64le" if alpha else "rgb48le"
    return "rgba" if alpha else "rgb24"


def packed_pixels(frame: Any) -> Array:
    """An H x W x 3 or 4 view of a frame in an `rgb_format`."""
    form = Form.of(frame.format)
    rows, channels = _rows(frame.planes[0], np.uint8 if form.bits == 8 else np.dtype("<u2")), 3 + form.alpha
    return rows[:, : frame.width * channels].reshape(frame.height, frame.width, channels)
