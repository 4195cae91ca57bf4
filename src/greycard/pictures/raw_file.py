"""A camera's raw file, as a picture."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from greycard.colour import temperature
from greycard.colour.adaptation import adaptation
from greycard.colour.sensors import AVERAGE_SENSOR, white_preserving
from greycard.colour.spaces import SRGB
from greycard.core.image import Image
from greycard.files.raw.dng_colour import forward_matrix
from greycard.files.raw.reader import Raw
from greycard.pictures.picture import with_pixels
from greycard.pictures.sensor_file import SensorFile
from greycard.render import develop, false_colour, tone
from greycard.render.amount import Amount
from greycard.render.camera_look import camera_table
from greycard.types import Array

if TYPE_CHECKING:
    from greycard.files.photo.contents import Photo
    from greycard.files.sidecar.editors import Sidecar

_HALVED_FROM = 3
"""A raw that is to be shrunk this many times or more needs no demosaicing."""
_RISE_TO_WHITE = 16


def _to_srgb(raw: Raw, light: Array) -> Array:
    """For a raw that is balanced for `light`."""
    if raw.camera.xyz_to_camera is None:
        if raw.makers_matrix is not None:
            return raw.makers_matrix
        return develop.undoing(AVERAGE_SENSOR) if raw.is_mosaic else np.eye(3)
    if raw.has_own_matrix and raw.dng:
        to_xyz = forward_matrix(raw.dng.calibrations, light, develop.trusted_temperature(raw.camera, light)[0])
        if to_xyz is not None:
            return white_preserving(SRGB.from_xyz @ adaptation(temperature.D50, temperature.D65) @ to_xyz)
    return develop.camera_to_srgb(raw.camera, light)


def _preview_levels(raw: Raw, light: Array) -> Array:
    """For each demosaiced level, the level in the raw's preview, except that the very brightest rise to white."""
    share = raw.first_to_clip(1 / light)
    return np.asarray(raw.developed_white * tone.LEVELS * (share + (1 - share) * tone.LEVELS**_RISE_TO_WHITE))


def develop_raw(raw: Raw, light: Array, table: Array, *, deep: bool = False, half_size: bool = False) -> Array:
    """Upright sRGB. `table` is the tone curve, for levels on the scale of the raw's preview."""
    codes = develop.codes_of(tone.looked_up(table, _preview_levels(raw, light)), deep=deep)
    matrix = _to_srgb(raw, light)
    if not half_size and raw.camera.xyz_to_camera is not None and (mosaic := raw.plain_mosaic()):
        pixels = develop.develop_mosaic(mosaic, light, matrix, codes)
        return raw.upright(false_colour.cleaned(pixels))
    pixels = develop.toned(raw.demosaic(1 / light, half_size=half_size), matrix, codes)
    return false_colour.cleaned(pixels) if raw.is_mosaic and not half_size else pixels


@dataclass(eq=False)
class RawFile(SensorFile):
    """It is developed with 16 bits for TIFF, and 8 otherwise."""

    file: Raw

    def __post_init__(self) -> None:
        self.notices = tuple(self.file.notices)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.file.shape

    @property
    def developed_white(self) -> float:
        return self.file.developed_white

    def preview(self, longest: int) -> Image:
        return with_pixels(self.image, self.file.preview(longest).pixels)

    @cached_property
    def tone_table(self) -> Array:
        """With the brightness and contrast of the embedded preview, if that is usable."""
        from greycard.files.raw import embedded

        linear = develop.metered(self.file.preview(develop.METERED_SIDE), self.developed_white)
        rendering = embedded.camera_rendering(self.file, develop.METERED_SIDE)
        table = None if rendering is None else camera_table(linear, rendering)
        if table is None:
            table = tone.default_table(linear, self.image.least_lift)
        return tone.looked_up(table, tone.LEVELS / self.developed_white)

    def as_seen_by(self, sidecar: "Sidecar") -> Image:
        """With the editor's own matrices. A camera that the user gives stands in only where the file has none."""
        camera = sidecar.camera(self.file)
        return self.image.replace(camera=camera) if camera.xyz_to_camera else self.image

    def users_light(self) -> Array | None:
        """That of a balance that the user set in any editor. Of several, the one that was saved last."""
        from greycard.files.sidecar import dng_copy
        from greycard.files.sidecar.editors import SIDECARS

        beside = [
            (editor, path)
            for editor in SIDECARS.values()
            if os.access(path := editor.path_for(self.file.path), os.R_OK)
        ]
        saved = [
            (editor, path.read_bytes()) for editor, path in sorted(beside, key=lambda pair: -pair[1].stat().st_mtime)
        ]
        saved += [(SIDECARS["xmp"], dng_copy.edits_in(self.file.data))] if self.file.dng else []
        seen = ((editor, data, self.as_seen_by(editor)) for editor, data in saved if data)
        lights = (editor.light(data, image) for editor, data, image in seen if editor.holds_users_balance(data, image))
        return next((light for light in lights if light is not None), None)

    def to_srgb(self, light: Array) -> Array:
        return _to_srgb(self.file, light)

    def developed(self, light: Array, table: Array, amount: Amount) -> "Photo":
        from greycard.files.photo.contents import Photo
        from greycard.files.raw import metadata

        raw, delivery = self.file, amount.delivery
        half_size = _HALVED_FROM * (delivery.size or np.inf) <= max(raw.shape)
        pixels = develop_raw(raw, light, table, deep=delivery.format == "tiff", half_size=half_size)
        carried = metadata.of_raw(raw.data, raw.path, raw.makers_records())
        return Photo(pixels, metadata=carried.blocks, tags=carried.tags, lost=carried.unread)

    def close(self) -> None:
        self.file.close()
