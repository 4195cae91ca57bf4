"""What a photo model is taught by: how far its corrected picture is from the right one. Colours are B x N x 3."""

import numpy as np
import torch
from torch import Tensor, nn

from greycard.colour.angles import CHROMA_AXES
from greycard.colour.spaces import SRGB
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


class ColourError(nn.Module):
    def __init__(self, learned: tone_curved.Learned | None = None) -> None:
        """By default it corrects as the product does."""
        super().__init__()
        learned = learned or tone_curved.learned()
        self.power = tone_curved.flattened(SRGB.curve)[1]
        self.learned = nn.Module()
        for name, part in learned._asdict().items():
            setattr(self.learned, name, constant(part))
        self.strongest_cast = constant(tone_curved.STRONGEST_CAST)
        self.axes, self.to_srgb = constant(CHROMA_AXES), constant(from_sensor_like(SRGB))
        self.to_xyz = constant(SRGB.to_xyz / SRGB.to_xyz.sum(1, keepdims=True))
        self.to_lab = constant(
            np.array([[0, 116, 0], [500 * _GREY_STRETCH, -500 * _GREY_STRETCH, 0], [0, 200, -200.0]])
        )

    def light_of(self, chroma: Tensor) -> Tensor:
        """In linear sRGB, with a luminance of one."""
        light = (chroma @ self.axes).exp() @ self.to_srgb.T
        light = torch.maximum(light, FAINTEST * light.amax(1, keepdim=True))
        return light / (light @ self.to_xyz[1])[:, None]

    def balanced(self, before: Tensor, chroma: Tensor) -> tuple[Tensor, Tensor]:
        """`tone_curved.balancing` for flattened sRGB: what its matrix gives, and what its bends add."""
        sensor, hidden, hidden_bias, answer, answer_bias = self.learned.buffers()
        sensor = sensor / sensor.sum(1, keepdim=True)
        seen = self.light_of(chroma) ** self.power @ sensor.T
        cast = seen.log() @ self.axes.T
        features = (cast.clamp(-self.strongest_cast, self.strongest_cast) @ hidden.T + hidden_bias).relu()
        numbers, size = features @ answer.T + answer_bias, (cast.square().sum(1) + _TINY**2).sqrt()[:, None, None]
        share, mixing = size / (size + tone_curved.HALF_SHAPED), numbers[:, -6:].view(-1, 3, 2)
        sides, limits, offsets, pushes = torch.split(numbers[:, :-6].view(-1, tone_curved.BENDS, 9), [2, 3, 1, 3], 2)
        relative, outwards = before @ sensor.T / seen[:, None], sensor.inverse().T
        tints = relative @ self.axes.T
        most = share * ((before - tone_curved.MIDDLE) @ limits.mT + offsets.mT)
        amounts = torch.minimum(tints @ sides.mT, most).relu()
        return (relative + share * tints @ mixing.mT) @ outwards, amounts @ pushes @ outwards

    def corrected(self, linear: Tensor, chroma: Tensor) -> Tensor:
        """`Correction.of_signal` for sRGB, in linear light and with gradients. A test holds the two together."""
        before = linear.clamp(min=_TINY) ** self.power
        after = torch.add(*self.balanced(before, chroma))
        rise, lowest = after - before, before.amin(2, keepdim=True)
        start, end = tone_curved.SHOULDER
        whiteness = ((lowest - start) / (end - start)).clamp(0, 1)
        after = after + whiteness * (torch.minimum(rise.amax(2, keepdim=True).relu(), 1 - lowest) - rise)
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
