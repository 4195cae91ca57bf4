"""Batches from labelled scenes, balanced by a camera's preset or its guess, and rendered by a random camera."""

from collections.abc import Sequence

import numpy as np

from greycard.colour.angles import from_chroma, to_chroma
from greycard.colour.spaces import SRGB
from greycard.estimators.sampling import SIDE
from greycard.training import augment
from greycard.training.photos.camera_pipeline import Pipeline
from greycard.training.photos.casts import TO_SENSOR
from greycard.training.samples import Samples
from greycard.types import Array

AUTOMATIC = 0.55
"""The share of renderings whose balance is a guess, which leaves some of the light's own colour."""
_DECODED = SRGB.curve.decode(np.arange(256) / 255).astype(np.float32)


def _cast(light: Array, rng: np.random.Generator) -> Array:
    """The chroma that remains of a light when the camera balances for another."""
    if rng.random() < AUTOMATIC:
        return np.asarray(rng.normal(size=2) * (0.1, 0.022) + light * rng.uniform(0, 0.45))
    preset = rng.uniform(-0.3, 0.85) if rng.random() < 0.6 else rng.normal(0, 0.12)
    return np.asarray(light - (preset, rng.normal(-0.04 * max(preset, 0), 0.035)))


def batch(cameras: Sequence[Samples], size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """B x 3 x 64 x 64 samples, and their casts' chroma."""
    scenes = augment.batch(cameras, size, rng, names_cameras=False)
    pixels, chroma = np.empty((size, 3, SIDE * SIDE), np.float32), np.empty((size, 2))
    for index, light in enumerate(scenes.chroma):
        cast = from_chroma(_cast(light, rng))
        gains = (cast / from_chroma(light)).astype(np.float32)
        stored, grey = Pipeline.random(rng).render(scenes.pixels[index].reshape(3, -1) * gains[:, None], cast)
        pixels[index] = TO_SENSOR.astype(np.float32) @ _DECODED.take(np.ascontiguousarray(stored.T))
        chroma[index] = to_chroma(TO_SENSOR @ grey)
    return pixels.reshape(size, 3, SIDE, SIDE), chroma
