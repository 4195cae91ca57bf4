"""Folders of good photos, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from greycard.colour.spaces import SRGB
from greycard.core.arrays import evenly_spaced
from greycard.datasets.good_photos import GoodPhotos
from greycard.errors import InputError
from greycard.estimators.sampling import SIDE, sample
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions
from greycard.render.tone_map import to_srgb
from greycard.training.photos.canvas import TO_SENSOR, mixed, tensor, warped
from greycard.training.samples import Samples
from greycard.types import RGB, Array, Progress, quiet

FACES = "faces"
"""Photos in a folder of this name are close-ups, which are also pasted into other scenes."""
_STORED = 2 * SIDE
_POINTS = 3 * _STORED
_LEAFIEST = 8
"""One in so many scenes counts as foliage."""
_OUTDOOR_SHARE = 0.2
"""A scene is out of doors if this share of it is leaves, or twice that share of its top is sky."""
_DARKEST_SKY = 0.2
_CONTRAST = 0.8
"""The power that roughly undoes a camera's tone curve."""
_SHOULDER = 0.55
"""How far the highlights are stretched again."""
_ONE_FACE_IN = 6


@dataclass(frozen=True, eq=False)
class Album:
    """N x 3 x 128 x 128 linear sRGB; the rows of the right ones, by their kind; and the casts of the rest."""

    pixels: Tensor
    scenes: Array
    faces: Array
    foliage: Array
    outdoors: Array
    casts: dict[int, RGB]

    def crops(self, rows: Array, rng: np.random.Generator) -> Tensor:
        """Most are wide. A tight one shows a sky, a field or a wall alone, whose colour is no cast."""
        scale = 1 - np.where(np.isin(rows, self.faces), 0.3, 0.7) * rng.random(len(rows)) ** 2
        return warped(self.pixels[rows], scale, rng.uniform(-1, 1, (len(rows), 2)) * (1 - scale[:, None]), rng)


def album_of(folders: Sequence[GoodPhotos], progress: Progress = quiet) -> Album:
    """Black-and-white photos are left out: with a cast they would be easy, and teach that a tint is always wrong."""
    paths = [path for folder in folders for path in folder.files]
    pixels, is_face = torch.empty(len(paths), 3, _STORED, _STORED, dtype=torch.float16), list[bool]()
    known, casts = {path: cast for folder in folders for path, cast in folder.casts.items()}, dict[int, RGB]()
    for count, path in enumerate(paths, 1):
        with open_file(path, ReadOptions()) as picture:
            image = picture.image
        if image.encoding is not None and sample(image) is not None:
            rows, columns = (evenly_spaced(side, min(side, _POINTS)) for side in image.shape)
            signal = np.nan_to_num(image.scaled(image.at(rows, columns))).clip(0, 1)
            srgb = signal if image.encoding == SRGB else to_srgb(signal, image.encoding)
            linear = tensor(SRGB.curve.decode(srgb)).permute(2, 0, 1)
            pixels[len(is_face)] = functional.interpolate(linear[None], _STORED, mode="bilinear", antialias=True)[0]
            if path in known:
                casts[len(is_face)] = known[path]
            is_face.append(path.parent.name.lower() == FACES)
        progress("reading photos", count, len(paths))
    if len(is_face) == len(casts):
        raise InputError("there is no photo to learn from: each is black, clipped or grey")

    is_right = ~np.isin(np.arange(len(is_face)), list(casts))
    faces, scenes = np.flatnonzero(is_right & is_face), np.flatnonzero(is_right & np.logical_not(is_face))
    scenes = scenes if len(scenes) else faces
    # Dim faces are the harder ones, so the darker half is drawn twice as often.
    by_lightness = faces[np.argsort([float(pixels[row].float().median()) for row in faces])]
    red, green, blue = pixels[..., ::8, ::8][scenes].float().unbind(1)
    leaves = ((green > 1.3 * blue) & (green > 0.9 * red)).float().mean((1, 2)).numpy()
    sky = ((blue > 1.3 * red) & (green > red) & (blue > _DARKEST_SKY))[:, :4].float().mean((1, 2)).numpy()
    foliage = scenes[np.argsort(leaves, kind="stable")][-len(scenes) // _LEAFIEST :]
    outdoors = np.union1d(foliage, scenes[np.maximum(leaves, sky / 2) > _OUTDOOR_SHARE])
    faces = np.concatenate([faces, by_lightness[: len(faces) // 2]])
    return Album(pixels, scenes, faces, foliage, outdoors, casts)


def as_sensor_data(album: Album) -> Samples:
    """Each is taken to be under white light."""
    rows = np.concatenate([album.scenes, np.unique(album.faces)[::_ONE_FACE_IN]])
    flat = album.pixels[..., ::2, ::2][rows].float().clamp(0, 1) ** _CONTRAST
    pixels = mixed(TO_SENSOR, flat / (1 - _SHOULDER * flat.amax(1, keepdim=True))).numpy()
    pixels *= pixels.min(1, keepdims=True) > 0
    return Samples(
        "photos", pixels / pixels.max((1, 2, 3), keepdims=True), np.ones((len(rows), 3)), np.ones(3), "photos"
    )
