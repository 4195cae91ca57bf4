"""DNGs whose values LibRaw cannot read, or reads wrongly, made into plain 16-bit ones that it can demosaic.

These are JPEG XL, lossy and floating-point files, and those with unusual levels or with opcodes for the stored values.
"""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from greycard.core.camera import Camera
from greycard.core.levels import check_white_above_black
from greycard.errors import InputError
from greycard.files.raw import opcodes
from greycard.files.raw.directories import COMPRESSION
from greycard.files.raw.dng import Dng
from greycard.types import Array

_BITS = 258
_ORIENTATION = 274
_SAMPLES = 277
_SAMPLE_FORMAT = 339
_FLOAT = 3
_PATTERN_SHAPE = 33421
_PATTERN = 33422
_VERSION = 50706
_DEFAULT_SCALE = 50718
_LINEARISATION = 50712
_BLACK_SHAPE = 50713
_BLACK = 50714
_BLACK_ACROSS = 50715
_BLACK_DOWN = 50716
_WHITE = 50717
_INTERLEAVING = (50975, 52547)  # Of rows, and of columns.
_LOSSY_JPEG = 34892
_JPEG_XL = 52546
_TOP = 65535
_HEADROOM = 8
"""How far above the developed picture's white a float is kept. The tone curve is all but flat by then."""
_MIDDLE_TO_WHITE = 6


def _is_float(dng: Dng) -> bool:
    return dng.main.number(_SAMPLE_FORMAT) == _FLOAT


def _is_ours_to_decode(dng: Dng) -> bool:
    return _is_float(dng) or dng.main.number(COMPRESSION) in (_LOSSY_JPEG, _JPEG_XL)


def is_needed(dng: Dng) -> bool:
    main = dng.main
    if _is_float(dng):
        return main.number(_BITS) != 24  # Only LibRaw decodes 24-bit floats.
    blacks = main.numbers(_BLACK)
    black_is_unusual = blacks.any() if main.number(_SAMPLES, 1) > 1 else blacks.size > 4 and np.ptp(blacks) > 0
    black_slopes = main.numbers(_BLACK_ACROSS).any() or main.numbers(_BLACK_DOWN).any()
    whites_differ = len(set(main.numbers(_WHITE))) > 1
    return bool(_is_ours_to_decode(dng) or dng.opcodes[0] or black_is_unusual or black_slopes or whites_differ)


def _decoded(dng: Dng) -> Array:
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(dng.main.data)) as tiff:
            tiff.filehandle.seek(dng.main.offset)
            page = tifffile.TiffPage(tiff, index=0)
            if page.shaped[2:4] != dng.shape or page.size > 3 * np.prod(dng.shape) or not all(page.databytecounts):
                raise ValueError("the directory does not describe one whole picture")
            values = page.asarray(squeeze=False)[:, 0]
    except Exception as error:  # Each codec has errors of its own, and tifffile adds bare ones for odd tags.
        raise InputError(f"the raw file is damaged or truncated ({error})") from None
    values = np.moveaxis(values, 0, -1).reshape(*dng.shape, -1)
    for axis, tag in enumerate(_INTERLEAVING):
        if (fields := int(dng.main.number(tag, 1))) > 1:
            stored_order = np.argsort(np.arange(dng.shape[axis]) % fields, kind="stable")
            values = values.take(np.argsort(stored_order), axis)
    return values


def _black(dng: Dng, shape: tuple[int, ...], plane: int, planes: int) -> Array:
    """The black level of each pixel in one plane of the active area."""
    rows, columns = dng.main.shaped(_BLACK_SHAPE, np.ones(2)).clip(1, 64).astype(int)
    levels = dng.main.numbers(_BLACK)
    if levels.size == rows * columns * planes:
        pattern = levels.reshape(rows, columns, planes)[..., plane]
    else:  # Some writers give one level for all planes, or one for each plane whatever the pattern.
        pattern = np.full((rows, columns), levels[plane] if levels.size == planes else dng.main.number(_BLACK))
    black = pattern.astype(np.float32)[:, np.arange(shape[1]) % columns][np.arange(shape[0]) % rows]
    black += dng.main.shaped(_BLACK_DOWN, np.zeros(shape[0]))[:, None]
    black += dng.main.shaped(_BLACK_ACROSS, np.zeros(shape[1]))
    return np.asarray(black)


def _levels(dng: Dng, given: Camera, shape: tuple[int, ...], plane: int, planes: int) -> tuple[Array, float]:
    """One plane's black and white: the user's, or else the file's."""
    black = _black(dng, shape, plane, planes)
    if given.black_level is not None:
        colours = np.array([[plane]]) if planes == 3 else _pattern(dng)
        rows, columns = (np.arange(size) % period for size, period in zip(shape, colours.shape, strict=True))
        black = np.broadcast_to(np.float32(given.black_level), 3)[colours][:, columns][rows]
    usual_white = 1 if _is_float(dng) else 2 ** np.clip(dng.main.number(_BITS), 1, 32) - 1
    white = dng.main.shaped(_WHITE, np.full(planes, dng.main.number(_WHITE, usual_white)))[plane]
    white = float(white if given.white_level is None else np.min(given.white_level))
    check_white_above_black(white, black.max())
    return black, white


def _linear_plane(dng: Dng, stored: Array, plane: int, given: Camera) -> Array:
    """One plane of the active area as float32, with black at 0 and white at 1."""
    values = np.nan_to_num(stored[..., plane].astype(np.float32), copy=False, posinf=1, neginf=0)
    table = dng.main.numbers(_LINEARISATION).astype(np.float32)
    if table.size and not _is_ours_to_decode(dng):  # LibRaw has applied it, but the opcodes come first.
        values = np.searchsorted(table, values).astype(np.float32)
    opcodes.apply(dng.opcodes[0], values, plane, top=1 if _is_float(dng) else _TOP)
    values = values[dng.active]
    if table.size:
        values = table.take(np.rint(values).astype(np.intp), mode="clip")
    black, white = _levels(dng, given, values.shape, plane, stored.shape[2])
    return np.asarray((values - black) / (white - black.max()))


def _ceiling(dng: Dng, planes: list[Array]) -> float:
    """The level that fills 16 bits. Floats can lie far below their peak, and shadows need the precision."""
    if not _is_float(dng) or not all(step.is_gain for steps in dng.opcodes[1:] for step in steps):
        return 1.0
    some = np.array([plane[::7, ::7] for plane in planes])
    if not (some := some[some > 0]).size:
        return 1.0
    middle, bright = np.percentile(some, [50, 99])
    shown_as_white = min(1 / dng.baseline_lift, max(_MIDDLE_TO_WHITE * middle, bright))
    peak = max(1.0, *(plane.max() for plane in planes))
    return float(min(peak, _HEADROOM * shown_as_white))


def _pattern(dng: Dng) -> Array:
    """The colour of each site in one repeat of the mosaic."""
    rows, columns = dng.main.shaped(_PATTERN_SHAPE, np.zeros(2)).clip(1, 16).astype(int)
    pattern = dng.main.shaped(_PATTERN, np.zeros((rows, columns)))
    if set(pattern.flat) != {0, 1, 2}:
        raise InputError("only sensors with red, green and blue filters are supported")
    return pattern.astype(int)


def _written(dng: Dng, values: Array) -> bytes:
    import tifffile

    scales = np.rint(dng.main.shaped(_DEFAULT_SCALE, np.ones(2)).clip(0.1, 10) * 1000).astype(int)
    tags: list[Any] = [
        (271, "s", 0, "Any"),
        (272, "s", 0, "Camera"),
        (_ORIENTATION, "H", 1, int(np.clip(dng.first.number(_ORIENTATION, 1), 1, 8))),
        (_VERSION, "B", 4, (1, 4, 0, 0)),
        (_DEFAULT_SCALE, "2I", 2, (scales[0], 1000, scales[1], 1000)),
    ]
    if is_mosaic := values.shape[2] == 1:
        pattern = _pattern(dng)
        tags += [(_PATTERN_SHAPE, "H", 2, pattern.shape), (_PATTERN, "B", pattern.size, pattern.ravel().tolist())]
    file = io.BytesIO()
    pixels, kind = (values[..., 0], "cfa") if is_mosaic else (values, "linear_raw")
    tifffile.imwrite(file, pixels, photometric=kind, extratags=tags, metadata=None, subfiletype=0)
    return file.getvalue()


def rewritten(dng: Dng, given: Camera, unpacked_by_libraw: Callable[[], Array]) -> tuple[bytes, float]:
    """A DNG of the active area that runs from 0 to 65535, and the share of the file's white that 65535 stands for."""
    stored = _decoded(dng) if _is_ours_to_decode(dng) else np.atleast_3d(unpacked_by_libraw())[..., :3]
    if stored.shape not in ((*dng.shape, 1), (*dng.shape, 3)):
        raise InputError("this layout of DNG pixels is not supported")
    with np.errstate(all="ignore"):
        planes = [_linear_plane(dng, stored, plane, given) for plane in range(stored.shape[2])]
        ceiling = _ceiling(dng, planes)
        values = np.dstack([(plane * (_TOP / ceiling) + 0.5).clip(0, _TOP).astype(np.uint16) for plane in planes])
    return _written(dng, values), ceiling
