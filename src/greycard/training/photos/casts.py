"""Giving a photo a cast, as a wrong balance would have."""

import numpy as np
import torch
from torch import Tensor

from greycard.colour.angles import from_chroma
from greycard.colour.sensors import LOCUS_SLOPE
from greycard.colour.spaces import SRGB
from greycard.estimators.sampling import to_sensor_like
from greycard.training.photos.canvas import each, mixed, oval
from greycard.types import Array

SPREADS, SPREAD_SHARES = (0.1, 0.3, 0.6), (0.4, 0.35, 0.25)
"""Of casts along the locus, in log chroma. No photo is exactly right, or the networks would learn to spot editing."""
STRONGEST = 1.2
OFF_LOCUS, AS_A_CAMERA = 0.15, 0.7
"""The shares of casts that are of any hue, and that go through a camera's matrix and curve instead of plain gains."""
TWO_LIGHTS = 0.3
"""The share of casts that spare part of the picture, as a window or a second lamp does."""
TO_SENSOR = to_sensor_like(SRGB)
_MID_GREY = 0.18


def random_casts(count: int, rng: np.random.Generator) -> Array:
    """Chroma in an average sensor's RGB. Most are a wrong temperature, and weak ones are the commonest."""
    along = (rng.normal(0.08, 1, count) * rng.choice(SPREADS, count, p=SPREAD_SHARES)).clip(-STRONGEST, STRONGEST)
    across = rng.normal(-LOCUS_SLOPE * along * rng.random(count), 0.028 + 0.035 * abs(along))
    hue = rng.uniform(0, 2 * np.pi, count)
    any_hue = np.column_stack([np.cos(hue), 0.5 * np.sin(hue)]) * rng.triangular(0.05, 0.15, 0.7, (count, 1))
    return np.where(rng.random((count, 1)) < OFF_LOCUS, any_hue, np.column_stack([along, across]))


def with_casts(pixels: Tensor, chroma: Array, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """The scenes wrongly balanced, and what became of mid-grey.

    A camera's tone curve is undone, the gains go on in its sensor's RGB, and what was burnt out stays white.
    """
    count = len(pixels)
    as_a_camera = rng.random(count) < AS_A_CAMERA
    contrast, shoulder = (
        each(np.where(as_a_camera, rng.uniform(low, high, count), low)) for low, high in ((1, 1.5), (0, 3))
    )
    cast = from_chroma(chroma) ** (1 / contrast.numpy().reshape(-1, 1))  # The curve will strengthen it again.
    in_sensor = np.linalg.inv(TO_SENSOR) * cast[:, None] @ TO_SENSOR
    plain = np.eye(3) * np.maximum(in_sensor.sum(2), 0.03)[:, None]
    matrices = np.where(as_a_camera[:, None, None], in_sensor, plain)
    grey = matrices.sum(2)
    # A camera's exposure keeps the luminance, at 1. Plain gains may instead keep the brightest channel, at 0.
    kept = np.where(as_a_camera, 1, rng.random(count))
    matrices /= (grey.max(1) ** (1 - kept) * np.maximum(grey @ SRGB.to_xyz[1], 0.1) ** kept)[:, None, None]

    def through(shown: Tensor) -> Tensor:
        scene = (shown / (1 + shoulder * (1 - shown))) ** (1 / contrast)
        toned = mixed(matrices, scene).clamp(min=1e-6) ** contrast
        return toned * (1 + shoulder) / (1 + shoulder * toned)

    # A camera fades its highlights to white, whatever its balance. So white ones are no proof that a photo is right.
    fade_from = each(rng.uniform(0.35, 0.9, count))
    whiteness = ((pixels.amin(1, keepdim=True) - fade_from) / (0.95 - fade_from)).clamp(0, 1) * each(as_a_camera)
    spared = oval(rng.uniform(-1.2, 1.2, (count, 2)), rng.uniform(0.2, 0.7, count))
    spared *= each(rng.uniform(0.3, 1, count) * (rng.random(count) < TWO_LIGHTS))
    wrong = torch.lerp(through(pixels.clamp(max=1)), pixels.clamp(max=1), torch.maximum(spared, whiteness))
    return wrong, through(torch.full((count, 3, 1, 1), _MID_GREY)).flatten(1).numpy()
