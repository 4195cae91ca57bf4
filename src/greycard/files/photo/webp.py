"""The WebP chunks that libvips passes over."""

from collections.abc import Iterator

from greycard.errors import InputError
from greycard.files import exif

SIGNATURE_CHUNK = b"C2PA"
_STANDARD = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP ", SIGNATURE_CHUNK)


def _each(webp: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's name, and the whole chunk with its padding."""
    position, total = 12, 8 + int.from_bytes(webp[4:8], "little")
    while position + 8 <= total:
        size = int.from_bytes(webp[position + 4 : position + 8], "little")
        end = position + 8 + size
        if end > len(webp):
            raise InputError("the WEBP file is damaged or truncated (a chunk runs past its end)")
        yield webp[position : position + 4], webp[position:end] + bytes(size % 2)
        position = end + size % 2


def has(webp: bytes, name: bytes) -> bool:
    return name in dict(_each(webp))


def foreign(webp: bytes) -> bytes:
    """The chunks that the standard does not define."""
    return b"".join(chunk for name, chunk in _each(webp) if name not in _STANDARD)


def finished(fresh: bytes, exif_block: bytes | None, foreign_chunks: bytes) -> bytes:
    """`fresh` with more chunks, and with this EXIF in place of libvips's. WebP's has no JPEG prefix."""
    body = bytearray(b"WEBP")
    for name, chunk in _each(fresh):
        if name == b"EXIF":
            tiff = (exif_block or chunk[8:]).removeprefix(exif.PREFIX)
            body += name + len(tiff).to_bytes(4, "little") + tiff + bytes(len(tiff) % 2)
        else:
            body += chunk
    body += foreign_chunks
    return b"RIFF" + len(body).to_bytes(4, "little") + body
