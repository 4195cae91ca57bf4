"""From a sample to a posterior and its centre, in plain array operations: NumPy for files, a graph for export."""

from collections.abc import Sequence

import numpy as np

from greycard.estimators.dense import network
from greycard.estimators.dense.evidence import gather, splat
from greycard.estimators.ops import Ops, Tensor, Weights
from greycard.types import Array


class Engine:
    def __init__(self, ops: Ops, members: Sequence[Weights]) -> None:
        self.ops, self.members = ops, members

    def posterior(self, pixels: Tensor, known: Array, penalty: Array | float = 0.0) -> Tensor:
        """The mean of the members' posteriors, for one 3 x 64 x 64 sample in the common space."""
        ops, total = self.ops, 0
        evidence = gather(ops, pixels)
        for weights in self.members:
            counts = splat(ops, network.pixel_weights(ops, weights, evidence), evidence, network.CHANNELS)
            total = total + ops.softmax(network.scores(ops, weights, counts, known) - penalty)[0]
        return total / len(self.members)

    def centre(self, lights: Array, mass: Tensor, softness: float) -> Tensor:
        """The light of least expected error, by Weiszfeld's iteration. Within `softness` radians it acts as a mean."""
        light, columns = mass @ lights, self.ops.constant(np.ascontiguousarray(lights.T))
        for _ in range(5):
            offsets = columns - light[:, None]
            pull = mass / self.ops.sqrt((offsets * offsets).sum(0) + softness**2)
            light = pull @ lights / pull.sum(0)
        return light
