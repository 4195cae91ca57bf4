"""A camera's path from sensor data to an 8-bit photo, with every choice that makers differ on left open."""

from dataclasses import dataclass, field

import numpy as np

from greycard.colour import spaces
from greycard.colour.sensors import AVERAGE_SENSOR, white_preserving
from greycard.types import Array

TO_SRGB = np.linalg.inv(white_preserving(AVERAGE_SENSOR @ spaces.SRGB.to_xyz))
_LUMA = spaces.SRGB.to_xyz[1]


def saturation_matrix(saturation: float) -> Array:
    return np.asarray(saturation * np.eye(3) + (1 - saturation) * _LUMA)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """`matrix` takes balanced sensor RGB to linear sRGB. The exposure puts the `quantile` of brightness at `level`.

    The tone curve acts on each channel: a power `contrast` about middle grey, then a `shoulder` up to white.
    """

    matrix: Array = field(default_factory=lambda: TO_SRGB)
    quantile: float = 0.97
    level: float = 0.8
    contrast: float = 1.0
    shoulder: float = 0.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Pipeline":
        """From a flat rendering with hardly any matrix, to a vivid one with a strong curve."""
        matrix = np.eye(3) + (TO_SRGB - np.eye(3)) * np.clip(rng.normal(0.95, 0.25), 0, 1.4)
        plain = rng.random() < 0.25
        return cls(
            saturation_matrix(rng.uniform(0.85, 1.25)) @ matrix,
            rng.uniform(0.9, 0.995),
            rng.uniform(0.4, 1.2),
            1.0 if plain else rng.uniform(0.9, 1.5),
            0.0 if plain else rng.uniform(0, 1.5),
        )

    def tone(self, linear: Array) -> Array:
        x = 0.18 * (np.maximum(linear, 1e-8) / 0.18) ** self.contrast
        return np.asarray(np.minimum(x * (1 + 0.7 * self.shoulder) / (1 + self.shoulder * x), 1))

    def render(self, balanced: Array, cast: Array) -> tuple[Array, Array]:
        """From 3 x N sensor values whose true neutral is `cast`: N x 3 sRGB bytes, and that neutral in linear sRGB.

        The neutral is a grey card as bright as the middle of the picture.
        """
        matrix = self.matrix.astype(np.float32)
        lit = np.sort(balanced[1][balanced[1] > 0]) if balanced[1].any() else np.ones(1)
        gain = self.level / float(lit[int(self.quantile * len(lit))])
        signal = spaces.SRGB.curve.encode(self.tone(matrix @ (balanced * gain)))
        neutral = np.maximum(matrix @ cast, 1e-3)
        return (signal.T * 255 + 0.5).astype(np.uint8), self.tone(neutral * 0.18 / (_LUMA @ neutral))
