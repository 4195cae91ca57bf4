"""Raw files built to order, for the kinds that `write_dng` does not write."""

import struct

import imagecodecs
import numpy as np
import tifffile
from make_synthetic_raw import MATRIX

BAYER_TAGS = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]


def fractions(tag, values):
    parts = [part for value in np.ravel(values) for part in (round(value * 10_000), 10_000)]
    return tag, "2i", len(parts) // 2, parts


def mosaic(pixels):
    y, x = np.indices(pixels.shape[:2])
    return pixels[y, x, y % 2 + x % 2]


def write_stored(path, values, tags=(), **options):
    """A DNG of exactly these values: a mosaic when they are H x W."""
    tags = [(271, "s", 0, "Test"), (272, "s", 0, "Made up"), (50706, "B", 4, (1, 4, 0, 0)), *tags]
    tags += [fractions(50721, MATRIX), (50778, "H", 1, 21), *(BAYER_TAGS if values.ndim == 2 else ())]
    kind = "cfa" if values.ndim == 2 else "linear_raw"
    tifffile.imwrite(path, values, photometric=kind, extratags=tags, metadata=None, subfiletype=0, **options)


def write_lossy(path, values, tags):
    """As Adobe writes them: an 8-bit JPEG of demosaiced values."""
    jpeg = imagecodecs.jpeg8_encode(values, level=100, subsampling="444")
    write_stored(path, values, tags)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag, value in ((259, 34892), (273, path.stat().st_size), (279, len(jpeg))):
            tiff.pages.first.tags[tag].overwrite(value)
    path.write_bytes(path.read_bytes() + jpeg)


def opcode(stage, code, body, *, area=(0, 0, 0, 0), planes=(0, 3), pitch=(1, 1)):
    """The tag for a list of one step. FixVignetteRadial, code 3, has no area."""
    body = body if code == 3 else struct.pack(">8I", *area, *planes, *pitch) + body
    data = struct.pack(">5I", 1, code, 0x01030000, 0, len(body)) + body
    return (51008, 51009, 51022)[stage - 1], 7, len(data), data


def gain_map(gains):
    rows, columns, depth = np.shape(gains)
    spacing = 1 / max(rows - 1, 1), 1 / max(columns - 1, 1)
    return struct.pack(">2I4dI", rows, columns, *spacing, 0, 0, depth) + np.array(gains, ">f4").tobytes()


def directory(entries, offset):
    """Entries are a tag, a TIFF type, a count and bytes."""
    table, heap = struct.pack("<H", len(entries)), b""
    for tag, kind, count, data in entries:
        if len(data) > 4:
            data, heap = struct.pack("<I", offset + 6 + 12 * len(entries) + len(heap)), heap + data
        table += struct.pack("<HHI4s", tag, kind, count, data)
    return table + bytes(4) + heap


def write_nef(path, pixels, light, *, multiple_exposure):
    """An uncompressed NEF whose maker note gives the balance, and says whether the camera merged exposures."""
    gains = struct.pack("<8I", *fractions(0, [1 / light[0], 1 / light[2], 1, 1])[3])
    merged = b"0100" + struct.pack("<3I", multiple_exposure, 2, 0)
    note = b"Nikon\0\2\x10\0\0II*\0\x08\0\0\0" + directory([(12, 5, 4, gains), (0xB0, 7, 16, merged)], 8)
    values = np.round(mosaic(pixels) * 15000).astype("<u2")
    numbers = {254: 0, 256: values.shape[1], 257: len(values), 258: 14, 259: 1, 262: 32803, 273: 1024, 277: 1}
    numbers |= {279: values.nbytes, 34665: 512}
    entries = [(tag, 4, 1, struct.pack("<I", number)) for tag, number in numbers.items()]
    entries += [(271, 2, 18, b"NIKON CORPORATION\0"), (272, 2, 12, b"NIKON D700\0\0")]
    entries += [(33421, 3, 2, b"\2\0\2\0"), (33422, 1, 4, b"\0\1\1\2")]
    first = b"II*\0\x08\0\0\0" + directory(sorted(entries), 8)
    inner = directory([(37500, 7, len(note), note)], 512)
    path.write_bytes(first.ljust(512, b"\0") + inner.ljust(512, b"\0") + values.tobytes())
