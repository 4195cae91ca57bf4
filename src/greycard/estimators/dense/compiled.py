"""`Counter` on compiled kernels, for any number of images at once."""

import numpy as np

from greycard.estimators.dense.evidence import BINS, Counter, Evidence
from greycard.estimators.ops import NUMPY, Tensor
from greycard.kernels import evidence as kernels


class CompiledCounter(Counter):
    def __init__(self) -> None:
        super().__init__(NUMPY)

    def neighbourhoods(self, pixels: Tensor, side: int) -> Tensor:
        return kernels.neighbourhoods(np.ascontiguousarray(pixels)).reshape(10, pixels.shape[1], -1)

    def splat(self, weights: Tensor, evidence: Evidence, channels: int) -> Tensor:
        return kernels.splat(np.ascontiguousarray(weights), evidence.places, evidence.usable, *BINS)
