"""The grey-edge family, for a picture of any size. `estimators.grey_edge` is the definition."""

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike

from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.core.light import FAINTEST
from greycard.estimators.grey_edge import FLAT, LONGEST, Cue, derivative_taps
from greycard.export.building import Node, Op
from greycard.types import Array

_TINY = 1e-30


def constant(op: Op, values: ArrayLike) -> Node:
    return op.Constant(value=ir.tensor(np.array(values, np.float32)))


def flag(op: Op, condition: Node) -> Node:
    """1.0 where it holds, and 0.0 elsewhere."""
    return op.Cast(condition, to=ir.DataType.FLOAT)


def total(op: Op, x: Node, axis: int | None = None) -> Node:
    """The sum along an axis, which stays with length 1. Without one, of everything, as a vector of length 1."""
    return op.ReduceSum(op.Reshape(x, [-1]), [0]) if axis is None else op.ReduceSum(x, [axis])


def largest(op: Op, x: Node, axis: int | None = None) -> Node:
    """As `total`, for the maximum."""
    return op.ReduceMax(op.Reshape(x, [-1]), [0]) if axis is None else op.ReduceMax(x, [axis])


def part(op: Op, x: Node, start: int, stop: int) -> Node:
    """`x[start:stop]`."""
    return op.Slice(x, [start], [stop], [0])


def scaled(op: Op, stored: Node, like: Image) -> tuple[Node, Node]:
    """3 x H x W with black at 0 and white at 1, and flags for finite pixels that are not negative. Others become 0."""
    finite = op.Less(op.Abs(total(op, stored, 0)), np.inf)
    valid = flag(op, finite) * (1 - largest(op, flag(op, op.Less(stored, 0)), 0))
    black, span = constant(op, like.black[:, None, None]), constant(op, (like.white - like.black)[:, None, None])
    return op.Where(op.Greater(valid, 0), (stored - black) / span, 0), valid


class GreyEdges:
    """The picture at the working size, as `estimators.grey_edge.Planes` holds it."""

    def __init__(self, op: Op, pixels: Node, sides: list[Node], like: Image) -> None:
        self.op, self._longest = op, op.Max(*sides)
        self._sides = [op.Max(op.Floor(side * LONGEST / self._longest + 0.5), 1) for side in sides]
        values, valid = scaled(op, op.Transpose(pixels, perm=[2, 0, 1]), like)
        clipped = flag(op, op.GreaterOrEqual(largest(op, values, 0), CLIPPED))
        down, across = map(self._resizing, sides, self._sides)
        planes = op.Concat(op.Relu(values), valid, clipped, axis=0)
        sums = op.MatMul(op.MatMul(down, planes), op.Transpose(across, perm=[1, 0]))
        counts, clipped = part(op, sums, 3, 4), flag(op, op.Greater(part(op, sums, 4, 5), 0))
        self.values = part(op, sums, 0, 3) / op.Max(counts, 1e-6)
        self.hidden = 1 - flag(op, op.Greater(counts, 0))
        self.usable = flag(op, op.Greater(total(op, self.values, 0), 0)) * (1 - self._dilated(clipped, 1))

    def _places(self, side: Node) -> Node:
        return self.op.Range(0, self.op.Squeeze(side), 1)

    def _resizing(self, source: Node, target: Node) -> Node:
        """A target x source matrix, which interpolates a small picture and sums the cells of a large one."""
        op = self.op
        old, new = self._places(source), op.Unsqueeze(self._places(target), [1])
        centres = op.Min(op.Relu((new + 0.5) * source / target - 0.5), source - 1)
        cells = op.Floor((old * target + 0.5) / source)
        return op.Relu(1 - op.Abs(op.Where(op.Less(self._longest, LONGEST), centres - old, new - cells)))

    def _dilated(self, flags: Node, radius: int) -> Node:
        box = np.ones(2 * radius + 1)
        return flag(self.op, self.op.Greater(self._filtered(flags, box, box), 0.5))

    def _usable_for(self, sigma: float, reach: int) -> Node:
        op, border = self.op, int(sigma + 1)
        margins = (op.Min(self._places(side), side - 1 - self._places(side)) for side in self._sides)
        rows, columns = (flag(op, op.GreaterOrEqual(margin, border)) for margin in margins)
        inner = self.usable * op.Unsqueeze(rows, [1]) * columns
        clear = inner * (1 - self._dilated(self.hidden, reach)) if reach else inner
        usable = op.Where(op.Greater(total(op, inner), 0), inner, self.usable)
        return op.Where(op.Greater(total(op, clear), 0), clear, usable)

    def _filtered(self, planes: Node, down: Array, across: Array) -> Node:
        op, reach = self.op, len(down) // 2
        planes = op.Pad(op.Unsqueeze(planes, [1]), [0, 0, reach, reach] * 2, mode="edge")
        for taps in (down[:, None], across[None]):
            planes = op.Conv(planes, constant(op, taps[None, None]), kernel_shape=list(taps.shape))
        return op.Squeeze(planes, [1])

    def _minkowski(self, planes: Node, usable: Node, p: float) -> Node:
        op = self.op
        values = op.Reshape(op.Abs(planes * usable), [3, -1])
        top = largest(op, values, 1) + _TINY
        if p == np.inf:
            return top
        return top * op.Pow(total(op, op.Pow(values / top, float(p)), 1) / op.Max(total(op, usable), 1), 1 / p)

    def light(self, cue: Cue) -> Node:
        """(r, 1, b)."""
        op, taps, planes, reach = self.op, derivative_taps(cue.sigma), self.values, 0
        if cue.sigma or cue.n:
            slopes = [self._filtered(self.values, taps[down], taps[cue.n - down]) for down in range(cue.n + 1)]
            weights = (1, 4, 1) if cue.n == 2 else (1, 1)
            planes = op.Sqrt(op.Sum(*(weight * slope * slope for weight, slope in zip(weights, slopes, strict=False))))
            reach = taps.shape[1] // 2
        light = self._minkowski(planes, self._usable_for(cue.sigma, reach), cue.p)
        edged = op.Greater(largest(op, light), FLAT * op.ReduceMean(op.Reshape(part(op, self.values, 1, 2), [-1]), [0]))
        light = op.Reshape(op.Where(edged, light, self._minkowski(self.values, self.usable, 1)), [3]) + _TINY
        light = op.Max(light, FAINTEST * largest(op, light))
        return light / part(op, light, 1, 2)
