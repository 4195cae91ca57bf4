"""Reading JPEG, PNG, TIFF, WebP and HEIC."""

import io
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyvips

from greycard.colour import spaces
from greycard.errors import InputError, require
from greycard.files import exif, icc, iptc, jpeg, png
from greycard.files.formats import photo_format
from greycard.image import check_size
from greycard.types import Array

pyvips.cache_set_max(0)
_LOADERS = {"jpg": "jpegload_buffer", "png": "pngload_buffer", "tiff": "tiffload_buffer", "webp": "webpload_buffer"}
_KEPT = ("exif-data", "xmp-data", "iptc-data", "icc-profile-data")


@dataclass(frozen=True, eq=False)
class Photo:
    """Pixels as stored, not turned upright, and what must travel with them.

    `metadata` uses libvips's field names. `original` is the file that the pixels came from, in `format`.
    """

    pixels: Array
    format: str = ""
    original: bytes = b""
    metadata: dict[str, Any] = field(default_factory=dict)
    tags: exif.Tags = field(default_factory=dict)
    orientation: int = 1
    pixels_per_mm: tuple[float, float] = (72 / 25.4, 72 / 25.4)
    gain_map: bool = False
    spare_channel: bool = False
    """True when the last channel is not alpha but, for instance, a saved selection."""

    @property
    def is_grey(self) -> bool:
        return bool(self.pixels.shape[2] < 3)

    def without_spare_channel(self) -> "Photo":
        return replace(self, pixels=self.pixels[..., :-1], spare_channel=False) if self.spare_channel else self

    def named_encoding(self) -> spaces.Encoding | None:
        """The colour space that the file names, if it names one."""
        if self.format == "png" and (tagged := png.encoding(self.original)):
            return tagged
        if "icc-profile-data" in self.metadata:
            return icc.read(self.metadata["icc-profile-data"])
        if coded := self.metadata.get("nclx"):
            transfer = coded["transfer_characteristics"]
            return spaces.from_code_points(coded["color_primaries"], 13 if transfer == 2 else transfer)
        if exif.find(self.tags, exif.EXIF, exif.INTEROP, exif.INTEROP_INDEX) == b"R03":
            return spaces.ENCODINGS["adobe-rgb"]
        named = {b"\1": spaces.SRGB, b"\2": spaces.ENCODINGS["adobe-rgb"]}
        return named.get(exif.find(self.tags, exif.EXIF, exif.COLOUR_SPACE))


def upright(pixels: Array, orientation: int) -> Array:
    """A view of stored pixels as they are shown, for an EXIF orientation."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _is_sequence(data: bytes, kind: str, image: Any) -> bool:
    if kind == "png":
        return b"acTL" in png.chunks(data)
    if not image.get_typeof("n-pages") or image.get("n-pages") == 1:
        return False
    if kind != "tiff":
        return True
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        return sum(not page.aspage().is_reduced for page in tiff.pages) > 1


def _read_with_vips(data: bytes, kind: str) -> Photo:
    try:
        image = getattr(pyvips.Image, _LOADERS[kind])(data, access="sequential", fail_on="error")
        check_size(image.width, image.height)
        if _is_sequence(data, kind, image):
            raise InputError("animated and multi-page files are not supported; export the frames one to a file")
        if image.interpretation in ("cmyk", "lab", "labs", "labq") or image.bands > 4:
            name = f"{image.bands}-channel" if image.interpretation == "multiband" else image.interpretation.upper()
            raise InputError(f"{name} pictures are not supported; convert it to RGB")
        pixels = image.numpy().reshape(image.height, image.width, image.bands)
    except pyvips.Error as error:
        cause = (error.detail or error.message).strip().splitlines()[0]
        raise InputError(f"the {kind.upper()} file is damaged or truncated ({cause})") from None
    metadata = {name: image.get(name) for name in image.get_fields() if name in _KEPT}
    if kind != "jpg":  # libvips gives each container's own form, and only a quarter of a TIFF's.
        metadata["iptc-data"] = iptc.from_tiff(data) if kind == "tiff" else b""
    extra = exif.read(data, {exif.EXTRA_SAMPLES}) if kind == "tiff" else {}
    return Photo(
        pixels,
        kind,
        data,
        metadata,
        exif.read(data if kind == "tiff" else metadata.get("exif-data", b"")),
        image.get("orientation") if image.get_typeof("orientation") else 1,
        (image.xres, image.yres),
        kind == "jpg" and jpeg.has_gain_map(data),
        extra == {exif.EXTRA_SAMPLES: exif.Value.short(0)},
    )


def _read_heic(data: bytes) -> Photo:
    """libheif turns the pixels upright, so the orientation is spent."""
    require("heif", "pillow_heif")
    import pillow_heif

    try:
        heif = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
        check_size(*heif.size)
        if len(heif) > 1 or data[8:12] in (b"msf1", b"hevc", b"hevx"):
            raise InputError("HEIC sequences and bursts are not supported; export the frames one to a file")
        width, height = heif.size
        pixels = np.array(np.asarray(heif)[:, :width]).reshape(height, width, -1)
    except InputError:
        raise
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        raise InputError(f"the HEIC file is damaged or truncated ({str(error).strip()})") from None
    pillow_heif.set_orientation(heif.info)
    names = {"exif": "exif-data", "xmp": "xmp-data", "icc_profile": "icc-profile-data", "nclx_profile": "nclx"}
    names |= {"bit_depth": "bit-depth", "chroma": "chroma"}
    metadata = {ours: heif.info[theirs] for theirs, ours in names.items() if heif.info.get(theirs)}
    gain_map = any("gainmap" in kind for kind in heif.info.get("aux", {})) or b"tmap" in data[:256]
    return Photo(pixels, "heic", data, metadata, exif.read(metadata.get("exif-data", b"")), gain_map=gain_map)


def read_photo(data: bytes) -> Photo:
    kind = photo_format(data)
    if kind is None:
        if data[:4] == b"GIF8":
            raise InputError("GIF is not supported, animated or not; convert it to PNG")
        raise InputError("not a raw file or a JPEG, PNG, TIFF, WebP or HEIC picture")
    return _read_heic(data) if kind == "heic" else _read_with_vips(data, kind)
