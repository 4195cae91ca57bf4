"""Training the multi-hypothesis likelihood, on one camera or many."""

from collections.abc import Sequence

import numpy as np
import torch

from greycard.colour.angles import CHROMA_AXES, from_chroma, unit
from greycard.estimators import candidates as selection
from greycard.estimators import multi_hypothesis as network
from greycard.estimators.model_file import Model
from greycard.estimators.ops import NUMPY
from greycard.estimators.sampling import SIDE
from greycard.training.loop import Schedule, optimise
from greycard.training.samples import Samples, pooled_chroma, shares
from greycard.training.torch_ops import Parameters, TorchOps, angle, best_device, fastest_type, initial
from greycard.types import Array, Progress, quiet

STEPS = 3000
BATCH = 32


def _preconditioner() -> Array:
    """The first layer is learned over the centre and its neighbours' differences from it, as brightness and chroma.

    That spans the same filters, but chroma, which is faint beside brightness, is not left to be found last.
    """
    colour = np.stack([np.full(3, 1 / 3), 4 * CHROMA_AXES[0], 8 * CHROMA_AXES[1]], 1)
    space = 0.7 * np.eye(9)
    space[4] = -0.7
    space[4, 4] = 2
    return np.kron(space, colour)


def _windows(pixels: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` windows from a random crop of the sample, turned and flipped at random."""
    logs, usable = network.log_planes(NUMPY, np.rot90(pixels[:, :: rng.choice([-1, 1])], int(rng.integers(4)), (1, 2)))
    side = rng.integers(SIDE * 2 // 3, SIDE + 1)
    top, left = rng.integers(1, SIDE + 2 - side, size=2)
    inside = (np.arange(top, top + side)[:, None] * (SIDE + 2) + np.arange(left, left + side)).ravel()
    choices = inside[usable[inside] > 0] if usable[inside].any() else np.flatnonzero(usable)
    centres = choices[((np.arange(count) + rng.random(count)) * len(choices) / count).astype(int)]
    return np.asarray(network.windows(NUMPY, logs, usable, centres))


def train(
    cameras: Sequence[Samples],
    schedule: Schedule,
    *,
    candidates: str = "k-means",
    portable: bool = False,
    init: Model | None = None,
    progress: Progress = quiet,
) -> Model:
    """Each batch is from one camera. It scores every fourth candidate on 64 pixels; the last fifth, on 128."""
    rng, device = np.random.default_rng(schedule.seed), best_device()
    ops, exact = TorchOps(device, fastest_type(device)), TorchOps(device)
    own = [selection.select(camera.lights, candidates, schedule.seed) for camera in cameras]
    basis = _preconditioner()
    start = initial(network.SHAPES, rng)
    if init is not None:
        start = {name: init.weights[name] for name in network.SHAPES}
        start["conv1.w"] = np.linalg.solve(basis, start["conv1.w"])
    learn_prior = len(cameras) == 1 and not portable
    if learn_prior:
        start |= {"gain": np.ones(len(own[0])), "bias": np.zeros(len(own[0]))}
    to_filters = exact.constant(basis)

    def loss(parameters: Parameters, rng: np.random.Generator, done: float) -> torch.Tensor:
        which = rng.choice(len(cameras), p=shares(cameras))
        camera, stride, count = cameras[which], -(-len(own[which]) // 30), 64 if done < 0.8 else 128
        chosen = np.arange(0, len(own[which]), stride)
        chosen = np.minimum(chosen + rng.integers(stride, size=len(chosen)), len(own[which]) - 1)
        rows = rng.integers(len(camera), size=BATCH)
        jitter = np.exp((rng.normal(size=(BATCH, 2)) * (0.05, 0.01)) @ CHROMA_AXES).astype(np.float32)
        windows = [
            _windows(camera.pixels[row] * gain[:, None, None], count, rng)
            for row, gain in zip(rows, jitter, strict=True)
        ]
        lights = exact.constant(unit(own[which][chosen]))
        full = parameters | {"conv1.w": to_filters @ parameters["conv1.w"]}
        low = {name: value.to(ops.dtype) for name, value in full.items()}
        # Both terms hold the whole colour of the light, so centre them before their precision is cut.
        convolved, shifts = (
            exact.linear(exact.constant(np.array(windows)), full, "conv1"),
            network.offsets(exact, full, lights),
        )
        centre = shifts.mean(0).detach()
        convolved, shifts = (convolved - centre).to(ops.dtype), (shifts - centre).to(ops.dtype)
        features = torch.cat([network.pooled(ops, low, part, shifts, count) for part in convolved.split(512 // count)])
        scores = network.score(exact, full, features.float()).view(BATCH, -1)
        if learn_prior:
            scores = scores * full["gain"][chosen] + full["bias"][chosen]
        return angle(scores.softmax(1) @ lights, exact.constant(camera.lights[rows] * jitter)).mean()

    weights = optimise(start, loss, schedule, progress)
    weights["conv1.w"] = basis @ weights["conv1.w"]
    weights["candidates"] = selection.select(from_chroma(pooled_chroma(cameras, 4000, rng)), candidates, schedule.seed)
    spaces = [] if portable else [camera.space for camera in cameras]
    weights |= {f"candidates.{index}": own[index] for index in range(len(spaces))}
    stored = {name: values.astype(np.float32) for name, values in weights.items()}
    return Model(network.NAME, stored, {"cameras": spaces, "candidates": candidates})
