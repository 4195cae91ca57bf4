"""Raw files, through LibRaw."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from greycard.core.camera import Camera
from greycard.core.image import Image, is_near_neutral, is_plausible
from greycard.core.levels import CLIPPED, check_white_above_black
from greycard.core.mosaic import STILL_VIEWS, Bayer, Cells
from greycard.errors import InputError
from greycard.files import exif
from greycard.files.identity import some_rows
from greycard.files.raw import camera_tags, clues, directories, dng_colour, libraw, maker_notes, opcodes
from greycard.types import Array

if TYPE_CHECKING:
    from greycard.files.raw.dng import Dng

_DNG_VERSION = 50706
_CLUE_SIDE = 128
_CHANNELS = np.array([0, 1, 2, 1])  # LibRaw counts the second green as a fourth colour.
_BALANCE_MERGED_EXPOSURES = (b"NIKON", b"PENTAX", b"RICOH")  # Canon does too, but then reports equal gains.
_DEMOSAIC_REACH = 4
_PLAIN_SENSORS = (b"CANON", b"NIKON", b"SONY", b"OLYMPUS", b"OM DIGITAL", b"PENTAX", b"RICOH")
"""Makers whose mosaics need none of LibRaw's repairs, such as filling in dead sites or turning a diagonal grid."""
_NO_MATRIX = (
    "no colour matrix is known for this camera, so its colours are a guess; "
    "give one with --camera, or convert the file to DNG"
)


class Raw:
    """An unpacked raw file. `camera` replaces what the file says, field by field.

    `least_lift` is how much brighter than its values the file asks to be shown.
    """

    def __init__(self, data: bytes, path: Path, *, camera: Camera | None = None) -> None:
        self.data = data
        self.path = path
        self.notices: list[str] = []
        self.tags = camera_tags.stated(data)
        self.dng: Dng | None = None
        self.least_lift = max(2 ** -maker_notes.fujifilm_exposure_bias(data), 1)
        self._stored_balance = np.ones(3)
        given = camera or Camera()
        self._unpack(given)
        self.capture = camera_tags.capture(data, self.tags, self._raw)

        self.has_own_matrix = given.xyz_to_camera is None
        self.camera = self.own_camera() if camera is None else self._adopted(camera)
        self.as_shot = self._as_shot()
        self._read_clues(find_white=given.white_level is None)
        if self.dng and any(self.dng.opcodes[1:]):
            self._apply_opcodes(self.dng)
        if self.camera.xyz_to_camera is None and self.camera.daylight is None and self.makers_matrix is None:
            self.notices.append(_NO_MATRIX)

    def _unpack(self, given: Camera) -> None:
        found = directories.read(self.data)
        directories.check_whole(self.data, found)
        if found and _DNG_VERSION in found[0]:
            self._unpack_dng(found, given)
            return
        self._open(self.data, found, given)
        self._crop = tuple(slice(0, size) for size in self._visible.shape[:2])

    def _unpack_dng(self, found: list[directories.Directory], given: Camera) -> None:
        from greycard.files.raw import dng, plain_dng

        self.dng = stated = dng.read(found)
        data, ceiling, self._active = self.data, 1.0, stated.active
        if plain_dng.is_needed(stated):
            data, ceiling = plain_dng.rewritten(
                stated, given, lambda: libraw.unpacked(data, self.path, found).raw_image
            )
            self._active = slice(0, None), slice(0, None)
            given = Camera()  # Its levels are applied already.
        self._open(data, found, given)
        self.least_lift = max(stated.baseline_lift * ceiling, 1)
        margins = self._raw.sizes.top_margin, self._raw.sizes.left_margin
        shifts = (active.start - margin for active, margin in zip(self._active, margins, strict=True))
        self._crop = tuple(
            slice(*np.clip([crop.start + shift, crop.stop + shift], 0, size).tolist())
            for crop, shift, size in zip(stated.crop, shifts, self._visible.shape, strict=False)
        )

    def _open(self, data: bytes, found: list[directories.Directory], given: Camera) -> None:
        """Note the layout and the levels now: LibRaw changes what it reports once it has processed the picture."""
        self._raw = raw = libraw.unpacked(data, self.path, found)
        self._visible: Array = raw.raw_image_visible
        self.stored_rows = some_rows(self._visible)  # Before opcodes and demosaicing change them.
        self._flip, self._pixel_aspect = raw.sizes.flip, raw.sizes.pixel_aspect
        self._pattern = libraw.visible_pattern(raw)
        self.black = self._own_black = np.array(raw.black_level_per_channel, np.float32)
        # Some makers state a lower level at which the sensor stops being linear. Others put nonsense there.
        stated = [level for level in raw.camera_white_level_per_channel or () if level > raw.white_level / 2]
        self.white = float(min([raw.white_level, *stated]))
        if given.black_level is not None:
            self.black = np.broadcast_to(np.float32(given.black_level), 3)[_CHANNELS]
        if given.white_level is not None:
            self.white = float(np.min(given.white_level))
        check_white_above_black(self.white, self.black)

    def own_camera(self) -> Camera:
        """As the file and LibRaw describe it, whatever camera was given."""
        make, model = (exif.find(self.tags, tag).decode(errors="replace") for tag in (exif.MAKE, exif.MODEL))
        fields = dng_colour.camera_fields(self.dng.calibrations) if self.dng else {}
        try:
            return Camera(make, model, **fields or {"xyz_to_camera": self._raw.rgb_xyz_matrix[:3]})
        except InputError:  # LibRaw gives zeros for a camera that it has no matrix for.
            return Camera(make, model)

    def _adopted(self, given: Camera) -> Camera:
        stated = self.own_camera()
        base = replace(stated, daylight=given.daylight, doubt=given.doubt, candidates=given.candidates)
        named = given if given.name else stated
        return replace(
            base if self.has_own_matrix else given,
            make=named.make,
            model=named.model,
            black_level=None,
            white_level=None,
        )

    def _as_shot(self) -> Array | None:
        if self.dng and self.dng.neutral is not None:
            return self.dng.neutral
        if self.dng and (xyz := self.dng.white_xyz) is not None and self.camera.xyz_to_camera is not None:
            light = self.camera.light_from_xyz(xyz)
            return light / light[1] if light.min() > 0 else None
        gains = np.array(self._raw.camera_whitebalance[:3])
        return gains[1] / gains if (np.isfinite(gains) & (gains > 0)).all() else None

    def _read_clues(self, *, find_white: bool) -> None:
        """Put right the three things that tags misstate: the white level, UniWB, and data that is stored balanced."""
        cells = self.cells.picture(_CLUE_SIDE).whole().reshape(-1, 3)
        if find_white and (level := clues.early_clip(cells)):
            self.white = float(self.black.max() + level * (self.white - self.black.max()))
            cells = cells / level
        if self.as_shot is None:
            return
        daylight = self.camera.matrix_daylight
        if daylight is not None and is_near_neutral(self.as_shot) and not is_plausible(self.as_shot / daylight):
            if clues.magenta(cells, daylight, 0.75) < clues.BALANCED_MAGENTA:
                self.as_shot = None  # UniWB: equal gains on a bare sensor, which say nothing of the light.
        elif self.dng is None:
            # Asking LibRaw takes two passes over the picture, so a mosaic must first look as if it may be balanced.
            may_be = not self.is_mosaic or (
                exif.find(self.tags, exif.MAKE).upper().startswith(_BALANCE_MERGED_EXPOSURES)
                and clues.magenta(cells, self.as_shot, 0.98) > clues.BALANCED_MAGENTA
            )
            if may_be and libraw.is_stored_balanced(self._raw):
                self._stored_balance = self.as_shot / self.as_shot.max()

    def _apply_opcodes(self, dng: "Dng") -> None:
        """In LibRaw's own buffer. On a mosaic, a step for demosaiced planes goes to the sites of each colour."""
        _, linear_steps, demosaiced_steps = dng.opcodes
        stored = np.atleast_3d(self._raw.raw_image[self._active])
        for plane in range(1 if self.is_mosaic else 3):
            colours = self._raw.raw_colors[self._active] if self.is_mosaic else plane
            black = self.black[colours]
            values = (stored[..., plane] - black) / (self.white - black)
            opcodes.apply(linear_steps, values, plane)
            if not self.is_mosaic:
                opcodes.apply(demosaiced_steps, values, plane)
            elif demosaiced_steps:
                for channel in range(3):
                    opcodes.apply(demosaiced_steps, values, channel, where=np.equal(_CHANNELS, channel)[colours])
            stored[..., plane] = values * (self.white - black) + black + 0.5

    def __enter__(self) -> "Raw":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        del self._visible  # It is a view of the memory that closing frees.
        self._raw.close()

    def upright(self, pixels: Array) -> Array:
        flip = self._flip
        pixels = pixels[:: -1 if flip & 2 else 1, :: -1 if flip & 1 else 1]
        return pixels.swapaxes(0, 1) if flip & 4 else pixels

    @property
    def is_mosaic(self) -> bool:
        return self._visible.ndim == 2

    @property
    def makers_matrix(self) -> Array | None:
        """From balanced values to linear sRGB, which a few makers give in a tag of their own."""
        matrix: Array = self._raw.color_matrix[:, :3]
        return matrix if self.dng is None and matrix.any() else None

    @property
    def shape(self) -> tuple[int, ...]:
        """Height and width of the upright picture."""
        return self.upright(self._visible[self._crop]).shape[:2]

    @property
    def cells(self) -> Cells:
        """As the sensor lies, in LibRaw's own buffer."""
        colours = np.arange(3).reshape(1, 1, 3)
        if self.is_mosaic:
            colours = np.roll(self._pattern, [-part.start for part in self._crop], (0, 1))
        levels = self.black[colours], np.full(colours.shape, self.white)
        return Cells(self._visible[self._crop], _CHANNELS[colours], *levels, tuple(self._stored_balance.tolist()))

    def preview(self, longest: int) -> Image:
        """The upright picture in the bare sensor's RGB, at most `longest` pixels a side, without demosaicing."""
        pixels = self.upright(self.cells.picture(longest).whole())
        return Image(
            pixels,
            camera=self.camera,
            white_level=1,
            as_shot=self.as_shot,
            least_lift=self.least_lift,
            views=STILL_VIEWS,
            capture=self.capture,
        )

    def makers_records(self) -> exif.Tags | None:
        """None for a DNG, which LibRaw may have been given without them."""
        return None if self.dng else camera_tags.recorded(self._raw)

    def embedded_preview(self) -> bytes | Array | None:
        return libraw.embedded_preview(self.data)

    @cached_property
    def developed_white(self) -> float:
        """The level in `preview` that `demosaic` makes white."""
        # Highlights too small to show in a sample also turn pink when the sensor clips below its stated level.
        brightest, black = float(self._visible[self._crop].max(initial=0)), float(self.black.max())
        white = min(self.white, brightest if brightest > max(0.75 * self.white, black) else np.inf)
        return CLIPPED * (white - black) / (self.white - black)

    def first_to_clip(self, gains: Array) -> float:
        """What white becomes in its dimmest channel, when no gain is below 1. Less than 1 for data stored balanced."""
        return float((self._stored_balance * gains / gains.min()).min())

    def plain_mosaic(self) -> Bayer | None:
        """None for a picture that only LibRaw can demosaic."""
        is_plain = self.dng is None and exif.find(self.tags, exif.MAKE).upper().startswith(_PLAIN_SENSORS)
        if not is_plain or self._pattern.shape != (2, 2) or self._pixel_aspect != 1 or self._stored_balance.min() < 1:
            return None
        top, left = np.argwhere(self._pattern == 0)[0].tolist()
        cell = np.roll(self._pattern, (top, left), (0, 1)).ravel()
        if _CHANNELS[cell].tolist() != [0, 1, 1, 2]:
            return None
        span = self.developed_white * (self.white - float(self.black.max()))
        return Bayer(self._visible, (top, left), self.black[cell], span)

    def _pad_crop(self) -> None:
        """Repeat the picture's edges over what lies outside its crop, which demosaicing would smear inwards."""
        period = len(self._pattern)
        for lines, part in zip((self._visible, self._visible.swapaxes(0, 1)), self._crop, strict=True):
            if part.stop - part.start < period:
                continue
            for line in reversed(range(max(part.start - _DEMOSAIC_REACH, 0), part.start)):
                lines[line] = lines[line + period]
            for line in range(part.stop, min(part.stop + _DEMOSAIC_REACH, len(lines))):
                lines[line] = lines[line - period]

    def demosaic(self, gains: Array, *, half_size: bool = False) -> Array:
        """Upright linear uint16, balanced and clipped so that highlights stay white, in the sensor's RGB.

        `gains` are for the bare sensor. LibRaw itself allows for data that is stored balanced.
        """
        visible = self._visible
        self._pad_crop()
        is_own_black = (self._own_black == self.black).all()
        levels = {} if is_own_black else {"user_black": 0, "user_cblack": self.black.astype(int).tolist()}
        white_above_black = self.developed_white * (self.white - self.black.max())
        pixels = libraw.processed(
            self._raw,
            half_size=half_size,
            user_wb=[*gains, 0],  # Zero makes the second green follow the first.
            user_sat=max(int(white_above_black), 1),  # LibRaw counts this from black.
            **levels,
        )
        if visible[self._crop].shape == visible.shape:
            return pixels
        # LibRaw has turned the picture and stretched oblong pixels, so the crop is turned and stretched too.
        inside: Array = np.zeros(visible.shape[:2], bool)
        inside[self._crop] = True
        inside = self.upright(inside)
        rows, columns = (np.flatnonzero(inside.any(1 - axis)) for axis in (0, 1))
        top, bottom = (round(edge * len(pixels) / len(inside)) for edge in (rows[0], rows[-1] + 1))
        left, right = (round(edge * pixels.shape[1] / inside.shape[1]) for edge in (columns[0], columns[-1] + 1))
        return pixels[top:bottom, left:right]
