"""Sound that a container will not take as it is, in a lossless form that it does take."""

import io
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

_LOSSLESS = {"mp4": ("flac", "flac"), "matroska": ("flac", "flac")} | dict.fromkeys(
    ("mov", "avi"), ("pcm_s16le", "pcm_s24le")
)
"""Each container's encoder for 16 bits, and for more."""
_USUAL_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
"""By the number of channels, for sound that does not name them."""


def _is_unnamed(layout: Any) -> bool:
    return "channels" in layout.name


def can_copy(container: Any, stream: Any) -> bool:
    """FFmpeg says so only once it writes a file, so an empty one is written."""
    name = stream.codec_context.name
    is_unnamed_pcm = name.startswith("pcm") and _is_unnamed(stream.codec_context.layout)
    if name.startswith("adpcm") or (is_unnamed_pcm and container.format.name == "mp4"):  # These fail only later.
        return False
    with suppress(ValueError, av.FFmpegError):
        with av.open(io.BytesIO(), "w", format=container.format.name) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
        return True
    return False


def can_convert(container: Any, stream: Any) -> bool:
    return container.format.name in _LOSSLESS and 0 < stream.codec_context.layout.nb_channels <= len(_USUAL_LAYOUTS)


class Converter:
    """Decodes the packets of `source` into a new `stream` of `container`."""

    def __init__(self, container: Any, source: Any) -> None:
        self._container, self._decoder = container, source.codec_context
        layout, is_deep = self._decoder.layout, self._decoder.format.bits > 16
        name = _USUAL_LAYOUTS[layout.nb_channels - 1] if _is_unnamed(layout) else layout.name
        self.stream = container.add_stream(_LOSSLESS[container.format.name][is_deep], self._decoder.rate, layout=name)
        self.stream.codec_context.format = "s32" if is_deep else "s16"
        self._samples: int | None = None

    def write(self, packet: Any) -> None:
        """None ends the stream. The samples follow on from the first one's time, since clocks round and jitter."""
        with suppress(av.InvalidDataError):  # A broadcast starts in the middle of a packet.
            for frame in self._decoder.decode(packet):
                frame.pts = round((frame.time or 0) * frame.rate) if self._samples is None else self._samples
                frame.time_base, self._samples = Fraction(1, frame.rate), frame.pts + frame.samples
                self._container.mux(self.stream.encode(frame))
        if packet is None:
            self._container.mux(self.stream.encode(None))
