"""From whatever a user gives, to a `Picture`."""

import pickle
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache
from os import PathLike, devnull
from pathlib import Path
from typing import Any

import numpy as np

from greycard.colour.spaces import named
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.mosaic import PREVIEW
from greycard.core.shading import Shading
from greycard.errors import EncodingError, InputError
from greycard.files.capture_tags import capture_of
from greycard.files.formats import is_clip, is_raw, photo_format, read_file
from greycard.files.identity import some_rows
from greycard.files.raw.directories import holds_raw
from greycard.files.raw.reader import Raw
from greycard.pictures import mosaic
from greycard.pictures.packed import ChannelsFirst, ChannelsLast, Greyscale
from greycard.pictures.picture import InMemory, Picture
from greycard.pictures.picture_file import PictureFile
from greycard.pictures.pil import PilPicture, is_pil
from greycard.pictures.raw_file import RawFile
from greycard.pictures.read_options import ReadOptions
from greycard.pictures.sensor_file import LinearFile
from greycard.pictures.tensors import to_array
from greycard.pictures.ycbcr import PACKINGS, YCbCrArray
from greycard.render.correction import Correction

_NO_FOLDER = Path(devnull, "bytes")
"""The path of a raw that came as bytes. No companion file can be found beside it."""


def _with_scaled_levels(image: Image, scale: float) -> Image:
    """Levels that a user gives for a 12-bit file count in 12 bits, but its pixels were scaled up to 16."""
    if scale == 1:
        return image
    return image.replace(black=image.black * scale, white=np.minimum(image.white * scale, np.iinfo(image.dtype).max))


def _evened(picture: InMemory, stored_shape: tuple[int, ...], flat: Shading) -> Any:
    flat.check_suits(stored_shape, is_sensor_data=picture.image.encoding is None)
    return picture.applied(Correction.for_shading(flat, picture.image))


def _decoded_photo(data: bytes, options: ReadOptions) -> PictureFile:
    from greycard.files.photo.contents import upright  # libvips is slow to load, and a raw's light does not need it.
    from greycard.files.photo.reader import read_photo
    from greycard.pictures.photo_file import PhotoFile

    photo = read_photo(data)
    pixels, capture, rows = upright(photo.pixels, photo.orientation), capture_of(photo.tags), some_rows(photo.pixels)
    options = replace(options, mask=options.mask_for(pixels), channels="rgb")
    if photo.is_grey:
        return PhotoFile(Image(pixels[..., :1], encoding="srgb", capture=capture), photo, rows)
    is_described = options.encoding is not None or options.camera is not None
    stated = None if is_described else photo.named_encoding(sensor_data=options.sensor_data)
    image = _with_scaled_levels(options.image(pixels, encoding=stated).replace(capture=capture), photo.level_scale)
    if options.flat:
        stored = ChannelsLast(image.replace(pixels=photo.pixels))
        photo = replace(photo, pixels=_evened(stored, stored.shape, options.flat))
        image = image.replace(pixels=upright(photo.pixels, photo.orientation))
    return (LinearFile if image.encoding is None else PhotoFile)(image, photo, rows, is_evened=bool(options.flat))


def _decoded_raw(data: bytes, path: Path, options: ReadOptions) -> RawFile:
    if options.encoding is not None and named(options.encoding) is not None:
        raise EncodingError(f"a raw file is linear sensor data, not {options.encoding}")
    levels = {"black_level": options.black_level, "white_level": options.white_level}
    given = {name: level for name, level in levels.items() if level is not None}
    raw = Raw(data, path, camera=replace(options.camera or Camera(), **given) if given else options.camera)
    if options.flat:
        options.flat.check_suits(raw.cells.values.shape, is_sensor_data=True)
        raw.cells.even(options.flat)
    image = raw.preview(PREVIEW)
    return RawFile(options.with_evidence(image).replace(mask=options.mask_for(image.pixels)), raw, raw.stored_rows)


def decoded(data: bytes, path: Path, options: ReadOptions) -> PictureFile:
    """The picture in a file's bytes."""
    if options.layout != "hwc":
        raise InputError(
            "layout is for arrays, and a file knows its own; "
            "for a frame's bare bytes, use np.frombuffer(data, dtype).reshape(rows, -1)"
        )
    is_a_raw = (is_raw(path) or path is _NO_FOLDER) and photo_format(data) in (None, "tiff")
    picture = _decoded_raw(data, path, options) if is_a_raw else _decoded_photo(data, options)
    picture.path = path
    return picture


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Faults of the input that arise within this name the file."""
    try:
        yield
    except InputError as error:
        hint = "; for a clip, use greycard video" if is_clip(path) else ""
        raise type(error)(f"{path}: {error}{hint}") from None


@contextmanager
def open_file(path: Path, options: ReadOptions) -> Iterator[PictureFile]:
    with naming(path), decoded(read_file(path), path, options) as picture:
        yield picture


def is_encoded(value: object) -> bool:
    """Whether this is a file's bytes, or an open file."""
    is_flat_view = isinstance(value, memoryview) and value.ndim == 1
    return is_flat_view or isinstance(value, bytes | bytearray) or hasattr(value, "read")


def is_file(source: object) -> bool:
    return isinstance(source, str | PathLike) or is_encoded(source)


def _from_encoded(encoded: Any, options: ReadOptions) -> PictureFile:
    try:
        data = bytes(encoded.read() if hasattr(encoded, "read") else encoded)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"the file must be open for reading in binary mode, 'rb' ({error})") from None
    if not data:
        raise InputError("there are no bytes to read: the file is empty, or has been read to its end")
    is_named_raw = is_raw(Path(str(getattr(encoded, "name", ""))))
    return decoded(data, _NO_FOLDER if is_named_raw or holds_raw(data) else Path(), options)


def in_memory(source: Any, options: ReadOptions) -> InMemory:
    """An array or a tensor in any layout, an `Image`, or a PIL image."""
    picture = _in_its_layout(source, options)
    if options.flat is None or isinstance(picture, mosaic.Mosaic | Greyscale):
        return picture
    evened = _evened(picture, source.size[::-1] if is_pil(source) else picture.shape, options.flat)
    return _in_its_layout(source.replace(pixels=evened) if isinstance(source, Image) else evened, options)


def _in_its_layout(source: Any, options: ReadOptions) -> InMemory:
    layout, has_channels = options.layout, options.channels != "rgb"
    if isinstance(source, Image) or is_pil(source):
        if layout != "hwc" or (is_pil(source) and has_channels):
            raise InputError("an image object knows its own layout and channels; those options are for arrays")
        if is_pil(source):
            return PilPicture(source, options)
        described = options.camera, options.encoding, options.black_level, options.white_level, options.mask
        if has_channels or any(value is not None for value in described):
            raise InputError("an Image has its own camera, encoding, channels, levels and mask; give them to Image()")
        return ChannelsLast(options.with_evidence(source))
    if layout in PACKINGS and not has_channels:
        return YCbCrArray(source, options)
    array = to_array(source)
    if layout == "hwc":
        if array.ndim == 2:
            return Greyscale(array, options)
        return ChannelsLast(options.image(array if array.ndim else source))
    if layout == "chw":
        return ChannelsFirst(array, options)
    if has_channels:
        raise InputError(f"layout {layout} has its own order of colours, so it takes no channels")
    return mosaic.Mosaic(array, options)


def open_picture(source: Any, options: ReadOptions) -> AbstractContextManager[Picture]:
    """A path, a file's bytes, what is left to read of an open binary file, or a picture in memory."""
    if isinstance(source, str | PathLike):
        return open_file(Path(source), options)
    return _from_encoded(source, options) if is_encoded(source) else nullcontext(in_memory(source, options))


@contextmanager
def open_reference(source: Any, options: ReadOptions) -> Iterator[Picture]:
    """A picture that others are corrected by. A file is read as it says, and by `options` only if it does not."""
    options, is_a_file = replace(options, mask=None, as_shot=None, lux=None, flat=None), is_file(source)
    source = source.read() if hasattr(source, "read") else source
    with ExitStack() as stack:
        try:
            picture = stack.enter_context(
                open_picture(
                    source, ReadOptions() if is_a_file or isinstance(source, Image) or is_pil(source) else options
                )
            )
        except EncodingError:
            picture = stack.enter_context(
                open_picture(source, replace(options, layout="hwc") if is_a_file else options)
            )
        yield picture


def _shading_in(flat: Any, options: ReadOptions) -> Shading:
    with open_reference(flat, options) as picture:
        image = picture.image
        if isinstance(picture, RawFile):
            image = Image(picture.file.cells.picture(PREVIEW), encoding="linear", white_level=1)
        elif isinstance(picture, PictureFile):
            is_described = options.layout == "hwc" and (options.encoding or options.camera)
            image = options.image(picture.file.pixels) if is_described else image.replace(pixels=picture.file.pixels)
        return Shading.of_flat(image)


@lru_cache(4)
def _shading_in_file(path: Path, version: object, options: bytes) -> Shading:
    return _shading_in(path, pickle.loads(options))


def with_flat(options: ReadOptions, flat: Any) -> ReadOptions:
    """With the shading that a picture of a plain surface shows. A file's is kept, since a loop names it every time."""
    if flat is None:
        return options
    bare = replace(options, mask=None, as_shot=None, lux=None)
    try:
        if isinstance(flat, str | PathLike) and Path(flat).is_file():
            version = (status := Path(flat).stat()).st_mtime_ns, status.st_size, status.st_ino
            return replace(
                options, flat=_shading_in_file(Path(flat), version, pickle.dumps(replace(bare, channels="rgb")))
            )
        return replace(options, flat=_shading_in(flat, bare))
    except InputError as error:
        raise type(error)(f"the flat: {error}") from None
