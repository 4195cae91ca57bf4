"""MobileNetV3-Small (Howard et al., 2019) without its classifier. Layers are named as its pretrained weights are."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

PRETRAINED = "timm/mobilenetv3_small_100.lamb_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
"""Of encoded sRGB. The pretrained weights expect a picture that is standardised by these."""


class BlockShape(NamedTuple):
    """Channel counts, but for `kernel` and `stride`. A block with no `squeezed` channels has no gate."""

    inputs: int
    expanded: int
    squeezed: int
    outputs: int
    kernel: int
    stride: int


_STAGES = (
    [BlockShape(16, 72, 0, 24, 3, 2), BlockShape(24, 88, 0, 24, 3, 1)],
    [BlockShape(24, 96, 24, 40, 5, 2), BlockShape(40, 240, 64, 40, 5, 1), BlockShape(40, 240, 64, 40, 5, 1)],
    [BlockShape(40, 120, 32, 48, 5, 1), BlockShape(48, 144, 40, 48, 5, 1)],
    [BlockShape(48, 288, 72, 96, 5, 2), BlockShape(96, 576, 144, 96, 5, 1), BlockShape(96, 576, 144, 96, 5, 1)],
)
_STEM = 16
_STEM_SQUEEZED = 8
FINE_CHANNELS = 24
COARSE_CHANNELS = 576
FINE_STRIDE = 8


def _convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(channels, squeezed, 1), nn.Conv2d(squeezed, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        squeezed = self.conv_reduce(functional.avg_pool2d(features, features.shape[2:])).relu()
        # A hard sigmoid, folded into the layer before it: OpenCV takes any product with one for a hard swish.
        assert self.conv_expand.bias is not None
        gates = functional.conv2d(squeezed, self.conv_expand.weight / 6, self.conv_expand.bias / 6 + 0.5)
        return features * gates.clamp(0, 1)


class FirstBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _convolution(_STEM, _STEM, 3, 2, groups=_STEM), nn.BatchNorm2d(_STEM)
        self.se = SqueezeExcite(_STEM, _STEM_SQUEEZED)
        self.conv_pw, self.bn2 = _convolution(_STEM, _STEM), nn.BatchNorm2d(_STEM)

    def forward(self, features: Tensor) -> Tensor:
        projected: Tensor = self.bn2(self.conv_pw(self.se(self.bn1(self.conv_dw(features)).relu_())))
        return projected


class InvertedResidual(nn.Module):
    def __init__(self, shape: BlockShape) -> None:
        super().__init__()
        inputs, expanded, squeezed, outputs, kernel, stride = shape
        self.conv_pw, self.bn1 = _convolution(inputs, expanded), nn.BatchNorm2d(expanded)
        self.conv_dw, self.bn2 = _convolution(expanded, expanded, kernel, stride, expanded), nn.BatchNorm2d(expanded)
        self.se = SqueezeExcite(expanded, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _convolution(expanded, outputs), nn.BatchNorm2d(outputs)
        self.activation = nn.Hardswish() if squeezed else nn.ReLU(inplace=True)
        self.has_shortcut = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        expanded = self.activation(self.bn1(self.conv_pw(features)))
        filtered = self.se(self.activation(self.bn2(self.conv_dw(expanded))))
        projected: Tensor = self.bn3(self.conv_pwl(filtered))
        return features + projected if self.has_shortcut else projected


class LastBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.bn1 = _convolution(_STAGES[-1][-1].outputs, COARSE_CHANNELS), nn.BatchNorm2d(COARSE_CHANNELS)

    def forward(self, features: Tensor) -> Tensor:
        return functional.hardswish(self.bn1(self.conv(features)))


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _convolution(3, _STEM, 3, 2), nn.BatchNorm2d(_STEM)
        stages = [[FirstBlock()], *(map(InvertedResidual, stage) for stage in _STAGES), [LastBlock()]]
        self.blocks = nn.Sequential(*(nn.Sequential(*stage) for stage in stages))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The fine and the coarse feature maps of B x 3 x H x W standardised pictures."""
        features = functional.hardswish(self.bn1(self.conv_stem(pictures)))
        first, second, *later = self.blocks
        coarse = fine = second(first(features))
        for stage in later:
            coarse = stage(coarse)
        return fine, coarse
