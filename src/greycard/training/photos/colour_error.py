"""What a photo model is taught by: how far its corrected picture is from the right one. Colours are B x N x 3."""

import numpy as np
import torch
from torch import Tensor, nn

from greycard.colour.angles import CHROMA_AXES
from greycard.colour.spaces import SRGB
from greycard.core.arrays import Ramp
from greycard.core.light import FAINTEST
from greycard.estimators.common_space import from_sensor_like
from greycard.models.layers import constant
from greycard.render import tone_curved

_TINY = 1e-6
_LAB_TOE = (6 / 29) ** 3
_GREY_STRETCH = 1.3
_LIGHTNESS_SCALE = 1.25
_PER_CHROMA = 0.045
_HUE_PER_CHROMA = 0.015
"""CIE94's weights, with CIEDE2000's stretch of a* near grey and its usual weight for lightness."""


def _at(ramp: Ramp | Tensor, values: Tensor) -> Tensor:
    return ((values - ramp[0]) / (ramp[1] - ramp[0])).clamp(0, 1)


class ColourError(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.power = tone_curved.flattened(SRGB.curve)[1]
        self.to_sensor, self.mixing, self.compression = (constant(np.array(part)) for part in tone_curved.FITTED)
        self.stretches = constant(tone_curved.STRETCHES)
        self.axes, self.to_srgb = constant(CHROMA_AXES), constant(from_sensor_like(SRGB))
        self.to_xyz = constant(SRGB.to_xyz / SRGB.to_xyz.sum(1, keepdims=True))
        self.to_lab = constant(
            np.array([[0, 116, 0], [500 * _GREY_STRETCH, -500 * _GREY_STRETCH, 0], [0, 200, -200.0]])
        )

    def corrected(self, linear: Tensor, chroma: Tensor) -> Tensor:
        """`Correction.of_signal` for sRGB, in linear light and with gradients. A test holds the two together."""
        light = (chroma @ self.axes).exp() @ self.to_srgb.T
        light = torch.maximum(light, FAINTEST * light.amax(1, keepdim=True))
        seen = (light / (light @ self.to_xyz[1])[:, None]) ** self.power @ self.to_sensor.T
        before = linear.clamp(min=_TINY) ** self.power
        reached = _at(self.stretches.T, (seen[:, :1] / seen[:, 2:]).log())
        mixing = torch.eye(3, device=seen.device) + torch.tensordot(reached, self.mixing, 1)
        after = before @ (self.to_sensor.inverse() @ (mixing / seen[:, None]) @ self.to_sensor).mT
        (rising, falling), green = self.compression, after[..., 1:2]
        after = after - _at(rising, green) * (after - torch.maximum(green, before)).relu()
        after = after + _at(falling, before) * (green - (before[..., 1:2] - before).relu() - after).relu()
        rise, lowest = after - before, before.amin(2, keepdim=True)
        after = after + _at(tone_curved.SHOULDER, lowest) * (
            torch.minimum(rise.amax(2, keepdim=True), 1 - lowest) - rise
        )
        corrected: Tensor = after.clamp(_TINY, 1) ** (1 / self.power)
        return corrected

    def _lab(self, linear: Tensor) -> Tensor:
        xyz = linear @ self.to_xyz.T
        return (
            torch.where(xyz > _LAB_TOE, xyz.clamp(min=_TINY) ** (1 / 3), xyz * (29 / 6) ** 2 / 3 + 4 / 29)
            @ self.to_lab.T
        )

    def forward(self, wrong: Tensor, right: Tensor, chroma: Tensor) -> Tensor:
        """Once the light of this chroma is removed. Black pixels do not count."""
        return self.between(self.corrected(wrong, chroma), right, (wrong.amax(2) > 0).float())

    def between(self, corrected: Tensor, right: Tensor, is_lit: Tensor) -> Tensor:
        """For each picture, about its mean CIEDE2000 at equal mean luminance."""
        levels = [((one @ self.to_xyz[1]) * is_lit).sum(1) + _TINY for one in (right, corrected)]
        ours, wanted = self._lab((corrected * (levels[0] / levels[1])[:, None, None]).clamp(max=1)), self._lab(right)
        our_chroma, its_chroma = ((one[..., 1:].square().sum(2) + 1e-4).sqrt() for one in (ours, wanted))
        mean, in_chroma = (our_chroma + its_chroma) / 2, (our_chroma - its_chroma).square()
        in_hue = ((ours - wanted)[..., 1:].square().sum(2) - in_chroma).relu()
        squares = ((ours - wanted)[..., 0] / _LIGHTNESS_SCALE).square() + in_chroma / (1 + _PER_CHROMA * mean) ** 2
        differences = (squares + in_hue / (1 + _HUE_PER_CHROMA * mean) ** 2 + 1e-3).sqrt()
        return (differences * is_lit).sum(1) / is_lit.sum(1).clamp(min=1)
