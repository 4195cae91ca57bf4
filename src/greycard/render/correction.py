"""What removing a light does to a colour, as one value. Arrays, photos, clips and previews all apply it.

`Correction.of_signal` is the definition, and `of_rows` can be traced. The loops in `kernels/` are quicker forms of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from greycard.colour import curves, log_curves
from greycard.colour.adaptation import adaptation
from greycard.colour.spaces import Encoding
from greycard.colour.temperature import D65
from greycard.core.arrays import Ramp, possibly
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.core.shading import Shading
from greycard.render import highlights, tone_curved
from greycard.render.amount import FULL, Amount, Recolouring
from greycard.render.sensor_light import less_mood
from greycard.render.tone_curved import Bends
from greycard.types import Array

SENSOR_SHOULDER = Ramp(0.96, CLIPPED)
RENDERED_SHOULDER = Ramp(0.82, 0.96)
"""Wider than a sensor's, because rendering and compression blur the point of clipping."""
TABLE_SIDE = 33
_CEILING_POINTS = 320
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Correction:
    """Decode with `curve`, multiply by `matrix`, keep the highlights white, and encode again.

    `shoulder` is where a decoded channel comes to count as clipped. Without one the picture has no clipping point,
    so nothing is reconstructed or limited. Only a tone-curved picture has `bends`.

    There are two optional stages. One that has a `shading` divides that out, and comes before a picture's light is
    found. A `recolouring` follows the light, `strength` of the way, and the whole is then applied as a `table`.
    """

    curve: curves.Curve
    matrix: Array
    shoulder: Ramp | None
    bends: Bends | None = None
    shading: Shading | None = None
    recolouring: Recolouring | None = None
    strength: float = 1.0

    @classmethod
    def for_encoding(
        cls, encoding: Encoding, light: Array, amount: Amount = FULL, ceiling: float = 1.0
    ) -> "Correction":
        """For a rendered picture. Log footage has no tone curve, and is true right up to the signal `ceiling`."""
        if curves.is_tone_curved(encoding.curve):
            return cls._for_tone_curve(encoding, light, amount)
        shoulder = RENDERED_SHOULDER
        if isinstance(encoding.curve, log_curves.Log):
            ramp = ceiling - log_curves.CLIP_RIPPLE * np.array([2, 1])
            shoulder = Ramp(*encoding.curve.decode(ramp).tolist())
        return cls(encoding.curve, _adaptation_matrix(encoding, light, amount), shoulder)

    @classmethod
    def _for_tone_curve(cls, encoding: Encoding, light: Array, amount: Amount) -> "Correction":
        target = encoding.from_xyz @ amount.colour_left(encoding.to_xyz @ light, D65)
        matrix, bends = tone_curved.balancing(encoding, light, target, amount.strength)
        curve, recolouring = tone_curved.flattened(encoding.curve)[0], amount.recolouring if amount.strength else None
        return cls(curve, matrix, tone_curved.SHOULDER, bends, None, recolouring, amount.strength)

    @classmethod
    def for_shading(cls, shading: Shading, image: Image) -> "Correction":
        plain = cls.for_image(image, np.ones(3))
        power = tone_curved.flattened(image.encoding.curve)[1] if image.encoding and plain.bends else 1
        return replace(plain, shading=replace(shading, gains=shading.gains**power))

    @classmethod
    def for_image(cls, image: Image, light: Array, amount: Amount = FULL) -> "Correction":
        """What makes `light` white in this image. Sensor data is scaled channel by channel, keeping green."""
        if image.encoding is None:
            removed = less_mood(image, light, amount)
            bounded = cls(curves.LINEAR, np.eye(3) * (removed[1] / removed) ** amount.strength, SENSOR_SHOULDER)
            return replace(bounded, shoulder=None) if image.hdr else bounded
        if image.hdr:
            return cls(image.encoding.curve, _adaptation_matrix(image.encoding, light, amount), None)
        return cls.for_encoding(image.encoding, light, amount, _ceiling_of(image))

    def brightened(self, gain: float, encoding: Encoding) -> "Correction":
        if self.bends is None:
            return replace(self, matrix=self.matrix * gain)
        gain **= tone_curved.flattened(encoding.curve)[1]
        return replace(self, matrix=self.matrix * gain, bends=self.bends._replace(pushes=self.bends.pushes * gain))

    @cached_property
    def changes_nothing(self) -> bool:
        return not self.has_a_stage and self._keeps_the_light

    @property
    def has_a_stage(self) -> bool:
        return self.shading is not None or self.recolouring is not None

    @property
    def _keeps_the_light(self) -> bool:
        return bool(np.abs(self.matrix - np.eye(3)).max() < _NEGLIGIBLE)

    def table(self, side: int = TABLE_SIDE) -> Array:
        """`of_signal` on an even lattice, as side x side x side x 3, indexed by red, green and blue."""
        lattice = np.indices((side,) * 3, np.float32).reshape(3, -1).T / np.float32(side - 1)
        return self.of_signal(lattice).clip(0, 1).astype(np.float32, order="C").reshape(side, side, side, 3)

    def of_signal(self, signal: Array) -> Array:
        """Float r, g, b along the last axis, with black at 0 and white at 1, corrected."""
        if self.recolouring is None:
            return self._without_the_light(signal)
        signal = signal if self._keeps_the_light else self._without_the_light(signal)
        return np.asarray(signal + self.strength * (self.recolouring.of_signal(signal) - signal))

    def _without_the_light(self, signal: Array) -> Array:
        return self.of_rows(np.atleast_2d(signal).swapaxes(-1, -2).copy()).swapaxes(-1, -2).reshape(signal.shape)

    def of_rows(self, signal: Array) -> Array:
        """The light's part of `of_signal`, for ... x 3 x N. Work along an axis of three is several times slower."""
        if self.curve == curves.LINEAR:
            return self._of_decoded(signal)
        if self.bends is not None:  # A resize may overshoot, but such a picture holds nothing past white.
            signal = signal.clip(0, 1)
        return self.curve.encode(self._of_decoded(self.curve.decode(signal).astype(signal.dtype, copy=False)))

    def _of_decoded(self, before: Array) -> Array:
        after: Array = self.matrix.astype(before.dtype) @ before
        if self.shoulder is None:
            return after
        if self.bends is not None:
            after = after + self.bends.of_rows(before)
            return highlights.keep_white(before, after, self.shoulder).clip(0, 1)
        after = after.clip(floor_of(self.curve), 1)
        if possibly((before > self.shoulder.start).any()):
            after = highlights.reconstruct_clipped(before, after, self.shoulder)
        return after


def _adaptation_matrix(encoding: Encoding, light: Array, amount: Amount) -> Array:
    """In the picture's linear RGB, the adaptation that takes out `amount` of `light`."""
    xyz = encoding.to_xyz @ light
    in_xyz = adaptation(xyz, amount.colour_left(xyz, D65), amount.strength)
    in_rgb: Array = encoding.from_xyz @ in_xyz @ encoding.to_xyz
    return in_rgb


def floor_of(curve: curves.Curve) -> float:
    """The light of signal 0. It is negative for log curves."""
    return min(float(curve.decode(np.array(0.0))), 0.0)


def _ceiling_of(image: Image) -> float:
    """The signal at which a rendered picture is clipped."""
    if image.encoding is None or not isinstance(image.encoding.curve, log_curves.Log):
        return 1.0
    return log_curves.ceiling(image.encoding.curve, image.subsample(_CEILING_POINTS))
