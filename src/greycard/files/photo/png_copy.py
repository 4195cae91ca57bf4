"""New pixels among an old PNG's chunks."""

from greycard.files.photo import dimensions, png, thumbnail
from greycard.files.photo.contents import SIGNATURE, Encoded, Photo
from greycard.files.photo.png import Chunk
from greycard.files.xmp import pointers


def _refreshed(chunk: Chunk, photo: Photo) -> Chunk:
    if chunk.name == b"eXIf":
        return chunk._replace(data=thumbnail.refreshed(dimensions.in_exif(chunk.data, photo.new_sides), photo.pixels))
    if chunk.name == b"cICP":  # A narrow range was widened when it was read.
        return chunk._replace(data=chunk.data[:3] + b"\1")
    return chunk


def _is_xmp(chunk: Chunk) -> bool:
    return chunk.name in png.TEXT and chunk.data.startswith(png.XMP_KEYWORD + b"\0")


def with_pixels_of(photo: Photo, fresh: bytes, new_gain_map: bytes | None) -> Encoded:
    """The pixels of `fresh` with every chunk of the photo's that is still true, each on its own side of the pixels."""
    original = photo.original
    depth_and_colour_type = slice(24, 26)
    same_coding = original[depth_and_colour_type] == fresh[depth_and_colour_type]
    xmp = pointers.without(photo.metadata.get("xmp-data", b""), "signature", "thumbnail")
    before = [png.international_chunk(png.XMP_KEYWORD, xmp)] if xmp else []
    after: list[Chunk] = []
    side, dropped = before, []
    for chunk in png.each(original):
        if chunk.name == b"IDAT":
            side = after
        elif chunk.name == png.SIGNATURE_CHUNK:
            dropped.append(SIGNATURE)
        elif chunk.name == png.GAIN_MAP and new_gain_map:
            side.append(chunk._replace(data=new_gain_map))
        elif chunk.can_be_copied and (same_coding or chunk.name != b"bKGD") and not (xmp and _is_xmp(chunk)):
            side.append(_refreshed(chunk, photo))
    unsafe = (chunk.name for chunk in png.foreign(original) if not chunk.can_be_copied)
    dropped += [f"the PNG chunk {name.decode('latin-1')!r}" for name in unsafe]
    return Encoded(png.assembled(fresh, before, after), tuple(dropped))
