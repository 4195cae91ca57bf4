"""Choosing the encoder, pixel format and settings that lose the least of a clip."""

import os
import struct
from typing import Any, NamedTuple

import av

os.environ.setdefault("SVT_LOG", "1")  # The AV1 encoder prints its settings unless it is told to keep to errors.

_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
    "ffv1": "ffv1",
    "png": "png",
}
_TRANSPARENT = {"mov": "prores_ks", "matroska": "ffv1", "webm": "libvpx-vp9"}
_HDR10_PARAMETERS = {
    **dict.fromkeys(("libx264", "libx264rgb"), ("mastering-display", "cll", 5e4, 1e4, 0)),
    "libx265": ("master-display", "max-cll", 5e4, 1e4, 0),
    "libsvtav1": ("mastering-display", "content-light", 1, 1, 5),
}
"""Each encoder's names for the display and the light level, its units to a chromaticity and a nit, and its decimals."""


class Form(NamedTuple):
    """What a pixel format holds. `across` and `down` are the chroma samples to 64 pixels."""

    alpha: bool
    bits: int
    across: int
    down: int

    @classmethod
    def of(cls, pixel_format: Any) -> "Form":
        parts = pixel_format.components
        alpha = len(parts) in (2, 4)
        return cls(alpha, max(parts[0].bits, 8), pixel_format.chroma_width(64), pixel_format.chroma_height(64))


def _nearest(encoder: str, present: Any, wanted: Form, *, even: bool) -> str:
    """The encoder's format that loses the least (alpha first, then depth, then chroma), and then adds the least."""

    def distance(other: Any) -> tuple[Any, ...]:
        pairs = list(zip(wanted, Form.of(other), strict=True))
        lost, added = [max(a - b, 0) for a, b in pairs], [max(b - a, 0) for a, b in pairs]
        return lost, added, other.name != present.name, other.is_rgb != present.is_rgb, other.name.startswith("yuvj")

    formats = [
        other
        for other in av.Codec(encoder, "w").video_formats or ()
        if (other.name.startswith(("yuv", "gbr", "rgb", "bgr")) or other.name == present.name)
        and (even or encoder not in ("libx264", "libx265") or Form.of(other)[2:] == (64, 64))
    ]
    return min(formats, key=distance).name


def _goes_past_8_bits(encoder: str) -> bool:
    """PyAV's build of VP9 does not."""
    return any(Form.of(other).bits > 8 for other in av.Codec(encoder, "w").video_formats or ())


def choose(container: Any, first: Any, codec: str | None) -> tuple[str, str]:
    """The source's `codec` where the container allows it; otherwise H.264, or what will keep transparency or depth."""
    wanted, even = Form.of(first.format), not (first.width % 2 or first.height % 2)
    same_codec = "libx264rgb" if codec == "h264" and first.format.is_rgb else _ENCODERS.get(codec or "")
    if not same_codec and (first.format.is_rgb or first.format.has_palette):  # Few players show H.264 with full chroma.
        wanted = wanted._replace(bits=min(wanted.bits, 10), across=32, down=32)
    transparent = _TRANSPARENT.get(container.format.name) if wanted.alpha and codec else None
    if (
        wanted.alpha and same_codec == "libvpx-vp9" and transparent == "prores_ks"
    ):  # Only Matroska holds VP9's transparency.
        same_codec = None
    choices = same_codec, transparent, "libx264", "libvpx-vp9", "libsvtav1"
    allowed = [name for name in choices if name and name in container.supported_codecs]
    deep = [name for name in allowed if _goes_past_8_bits(name)] if wanted.bits > 8 and not transparent else []
    encoder = (deep or allowed)[0]
    if encoder == "libvpx-vp9" and container.format.name not in ("matroska", "webm"):
        wanted = wanted._replace(alpha=False)
    return encoder, _nearest(encoder, first.format, wanted, even=even)


def _mastering(first: Any, encoder: str) -> str:
    """HDR10's static metadata, as parameters of this encoder."""
    if encoder not in _HDR10_PARAMETERS:
        return ""
    display_name, level_name, to_chromaticity, to_luminance, decimals = _HDR10_PARAMETERS[encoder]
    found = []
    if display := first.side_data.get("MASTERING_DISPLAY_METADATA"):
        *numbers, has_primaries, has_luminance = struct.unpack_from("22i", bytes(display))
        values = [top / (bottom or 1) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)]
        points = [f"{value * to_chromaticity:.{decimals}f}" for value in values[:8]]
        darkest, brightest = (f"{value * to_luminance:.{decimals}f}" for value in values[8:])
        red, green, blue, white = (f"({x},{y})" for x, y in zip(points[::2], points[1::2], strict=True))
        if has_primaries and has_luminance:
            found.append(f"{display_name}=G{green}B{blue}R{red}WP{white}L({brightest},{darkest})")
    if level := first.side_data.get("CONTENT_LIGHT_LEVEL"):
        found.append("{}={},{}".format(level_name, *struct.unpack_from("2I", bytes(level))))
    return ":".join(found)


def loses_hdr10(first: Any, encoder: str) -> bool:
    kinds = "MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"
    return encoder not in _HDR10_PARAMETERS and any(map(first.side_data.get, kinds))


def encoder_options(encoder: str, crf: int, first: Any = None) -> dict[str, str]:
    hdr = _mastering(first, encoder) if first is not None else ""
    if encoder.startswith("libx264"):
        # Past 8 bits x264's scale runs below zero, so only a quantiser of 0 is lossless at every depth.
        quality = {"crf": str(crf)} if crf else {"qp": "0"}
        return quality | ({"x264-params": hdr} if hdr else {})
    for_x265 = ":".join(filter(None, ["log-level=none", hdr, "" if crf else "lossless=1"]))
    return {
        "libx265": {"crf": str(crf), "x265-params": for_x265, "a53cc": "1", "dolbyvision": "0"},
        "libvpx-vp9": {"crf": str(crf + 6 if crf else 0), "b": "0", "cpu-used": "4", "row-mt": "1"},
        "libsvtav1": {"crf": str(crf + 6), "dolbyvision": "0"} | ({"svtav1-params": hdr} if hdr else {}),
    }.get(encoder, {})
