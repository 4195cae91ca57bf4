"""The grey-edge family as graph operations, for a picture of any size. `estimators.grey_edge` is the definition."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from greycard.estimators.grey_edge import FLAT, LONGEST, Cue, derivative_taps
from greycard.estimators.ops import Tensor
from greycard.export.tracing import Graph, integers
from greycard.image import CLIPPED
from greycard.light import FAINTEST
from greycard.types import Array


class GreyEdges:
    """From 3 x H x W `values`, which are 0 where they are not `seen`."""

    def __init__(self, graph: Graph, values: Tensor, seen: Tensor) -> None:
        self.graph = graph
        sizes = graph.to_float(graph.node("Shape", seen))
        self._longest = graph.amax(sizes, 0)
        self._sides = graph.clip(graph.floor(sizes * LONGEST / self._longest + 0.5), 1)
        clipped = graph.to_float(graph.amax(values, 0) >= CLIPPED)
        planes = graph.concat([graph.relu(values), seen[None], clipped[None]], 0)
        sums = (
            self._resizing(sizes[0], self._sides[0])
            @ planes
            @ graph.permute(self._resizing(sizes[1], self._sides[1]), 1, 0)
        )
        self.values = sums[:3] / graph.clip(sums[3], 1e-6)
        self.hidden = 1 - graph.to_float(sums[3] > 0)
        self.usable = graph.to_float(self.values.sum(0) > 0) * (1 - self._dilated(graph.to_float(sums[4] > 0), 1))

    def _range(self, size: Tensor) -> Tensor:
        return self.graph.node("Range", 0, size, 1)

    def _resizing(self, source: Tensor, target: Tensor) -> Tensor:
        graph, old, new = self.graph, self._range(source), self._range(target)[:, None]
        centres = graph.node("Min", graph.relu((new + 0.5) * source / target - 0.5), source - 1)
        cells = graph.node(
            "Cast", graph.to_index(old) * graph.to_index(target) / graph.to_index(source), to=TensorProto.FLOAT
        )
        return graph.relu(1 - abs(graph.where(self._longest < LONGEST, centres - old, new - cells)))

    def _dilated(self, flags: Tensor, radius: int) -> Tensor:
        wide = flags[None, None]
        for shape, pads in (((1, 2 * radius + 1), (0, radius) * 2), ((2 * radius + 1, 1), (radius, 0) * 2)):
            wide = self.graph.node("MaxPool", wide, kernel_shape=shape, pads=pads)
        return wide[0, 0]

    def _or_else(self, flags: Tensor, other: Tensor) -> Tensor:
        return self.graph.where(self.graph.total(flags) > 0, flags, other)

    def _usable_for(self, sigma: float, reach: int) -> Tensor:
        border = int(sigma + 1)
        rows, columns = (
            self.graph.to_float(self._range(side) >= border) * self.graph.to_float(self._range(side) < side - border)
            for side in (self._sides[0], self._sides[1])
        )
        inner = self.usable * rows[:, None] * columns
        clear = inner * (1 - self._dilated(self.hidden, reach)) if reach else inner
        return self._or_else(clear, self._or_else(inner, self.usable))

    def _filtered(self, down: Array, across: Array) -> Tensor:
        reach = len(down) // 2
        padded = self.graph.node("Pad", self.values[:, None], integers(*(0, 0, reach, reach) * 2), mode="edge")
        return self.graph.node(
            "Conv", self.graph.node("Conv", padded, down[None, None, :, None]), across[None, None, None]
        )[:, 0]

    def _minkowski(self, planes: Tensor, usable: Tensor, p: float) -> Tensor:
        values = abs(planes * usable).reshape(3, -1)
        top = self.graph.amax(values, 1) + 1e-30
        if p == np.inf:
            return top
        return top * (((values / top[:, None]) ** p).sum(1) / self.graph.clip(self.graph.total(usable), 1)) ** (1 / p)

    def _light(self, cue: Cue) -> Tensor:
        graph, taps, planes, reach = self.graph, derivative_taps(cue.sigma), self.values, 0
        if cue.sigma or cue.n:
            parts = [self._filtered(taps[down], taps[cue.n - down]) for down in range(cue.n + 1)]
            weights = (1, 4, 1) if cue.n == 2 else (1, 1)
            planes = graph.sqrt(sum(w * part * part for w, part in zip(weights, parts, strict=False)))
            reach = taps.shape[1] // 2
        light = self._minkowski(planes, self._usable_for(cue.sigma, reach), cue.p)
        edged = graph.amax(light, 0) > FLAT * self.values[1].reshape(-1).mean(0)
        light = graph.where(edged, light, self._minkowski(self.values, self.usable, 1)) + 1e-30
        light = graph.node("Max", light, FAINTEST * graph.amax(light, 0))
        return light / light[1]

    def lights(self, cues: Sequence[Cue]) -> Tensor:
        return self.graph.concat([self._light(cue)[None] for cue in cues], 0)
