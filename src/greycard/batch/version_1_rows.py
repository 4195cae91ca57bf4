"""A row's light is in the RGB that its picture was read in. Version 1 tables were made under another reading."""

from dataclasses import replace
from pathlib import Path

from greycard.files.formats import photo_format, read_file
from greycard.files.photo import png
from greycard.pictures.read_options import ReadOptions

_NAME_A_SPACE = {b"cICP", b"iCCP", b"sRGB", b"cHRM"}
_BIT_DEPTH = 8
"""Its place in a PNG's header."""


def as_first_read(path: Path, options: ReadOptions) -> ReadOptions:
    """An 8-bit PNG with a gamma and no other colour tag was sRGB, whatever the gamma."""
    if options.encoding or options.camera or photo_format(data := read_file(path)) != "png":
        return options
    chunks = png.chunks(data)
    has_gamma_alone = b"gAMA" in chunks and not _NAME_A_SPACE & set(chunks)
    return replace(options, encoding="srgb") if has_gamma_alone and chunks[b"IHDR"][_BIT_DEPTH] <= 8 else options
