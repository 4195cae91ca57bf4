"""Training `dense` and `dense-rendered`: an ensemble whose members differ only in their seeds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.dense import compiled, network
from greycard.estimators.dense.estimator import BLUEST, RENDERED, SENSOR
from greycard.estimators.dense.evidence import EVERY, Evidence
from greycard.estimators.dense.grid import grid
from greycard.estimators.model_file import Model
from greycard.kernels.histograms import splat_gradient
from greycard.training import augment, renderings
from greycard.training.loop import Loss, Schedule, optimise
from greycard.training.samples import Samples
from greycard.training.torch_ops import Parameters, TorchOps, angle, best_device, fastest_type, initial
from greycard.types import Array, Progress, quiet

STEPS, OWN_STEPS = 4000, 8000
"""Longer training helps on the training cameras, and not on others."""
BATCH = 32
RATE = 1.5
LABEL_WIDTH = 0.03
OFFSET_RATE = {SENSOR: 0.1, RENDERED: 0.0}
"""A rendering counts as rightly balanced by its own label, so there the label stands."""
THIN, THIN_UNTIL = 3, 0.8
"""For most of training, only one pixel in three is counted, which is quicker."""
SETTINGS: dict[str, dict[str, Any]] = {
    SENSOR: {"members": 1, "softness": 0.1, "widening": 0.95},
    RENDERED: {"members": 1, "softness": 0.01, "widening": 1.0},
}
"""For sensor data, softness and widening were chosen on the IMX135, with a model that had not seen INTEL-TAU."""


class _Splat(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: torch.Tensor, evidence: Evidence) -> torch.Tensor:
        context.evidence = evidence
        counts = compiled.splat(weights.detach().float().cpu().numpy(), evidence)
        return torch.from_numpy(counts).to(weights)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        counts = gradients[0].float().contiguous().cpu().numpy()
        return torch.from_numpy(splat_gradient(counts, context.evidence.places, context.evidence.usable)).to(
            gradients[0]
        ), None


def forward(
    ops: TorchOps, parameters: Parameters, method: str, pixels: Array, known: Array, every: int = EVERY
) -> torch.Tensor:
    """B x CANDIDATES scores. The evidence is gathered by the very code that inference runs."""
    weights = network.expanded(
        ops, {name: value.to(ops.dtype) for name, value in parameters.items()}, grid(BLUEST[method])
    )
    evidence = compiled.gather(pixels, every)
    features, levels = (torch.from_numpy(part).to(ops.device, ops.dtype) for part in evidence[:2])
    counted = network.pixel_weights(ops, weights, evidence._replace(features=features, levels=levels))
    counts = _Splat.apply(counted, evidence)  # type: ignore[no-untyped-call]
    scores: torch.Tensor = network.scores(ops, weights, counts, ops.constant(known), len(known))
    return scores


def _sets(cameras: Sequence[Samples]) -> Array:
    """Cameras x sets: true where the camera belongs to the set."""
    families = np.array([camera.family for camera in cameras])
    return np.asarray(families[:, None] == np.unique(families))


def _loss(method: str, cameras: Sequence[Samples], named: int) -> Loss:
    """The angular error of the posterior's mean, and half the cross-entropy with a narrow Gaussian at the label.

    Sets differ in how they measure the light: NUS's labels are over a degree warmer than the others' for the same
    evidence. So each set's offset from the median set is learned, and taken off wherever the camera is not named.
    """
    device, candidates = best_device(), grid(BLUEST[method])
    ops, exact = TorchOps(device, fastest_type(device)), TorchOps(device)
    lights, places, axes = map(exact.constant, (candidates.lights, candidates.chroma, CHROMA_AXES))
    sets = _sets(cameras)

    def loss(parameters: Parameters, rng: np.random.Generator, done: float) -> torch.Tensor:
        drawn = (
            renderings.batch(cameras, BATCH, rng)
            if method == RENDERED
            else augment.batch(cameras, BATCH, rng, own=named > 0)
        )
        known = np.column_stack(
            [np.ones(BATCH), drawn.doubts, np.eye(len(cameras))[drawn.cameras, :named] * drawn.named[:, None]]
        )
        every = THIN if done < THIN_UNTIL else EVERY
        logs = forward(ops, parameters, method, drawn.pixels, known, every).log_softmax(1)
        offsets = OFFSET_RATE[method] * (parameters["offsets"] - parameters["offsets"].quantile(0.5, 0))
        labels = exact.constant(drawn.chroma) + exact.constant(sets[drawn.cameras] * ~drawn.named[:, None]) @ offsets
        squares = ((places - labels[:, None]) ** 2).sum(2)
        entropy: torch.Tensor = -((-squares / (2 * LABEL_WIDTH**2)).softmax(1) * logs).sum(1)
        return (angle(logs.exp() @ lights, (labels @ axes).exp()) + 0.5 * entropy).mean()

    return loss


def _start(named: int, seed: int, init: Model | None, member: int) -> dict[str, Array]:
    shapes = network.shapes(named)
    layers = {name: shape for name, shape in shapes.items() if name.endswith((".w", ".b"))}
    start = {name: np.zeros(shape) for name, shape in shapes.items()} | initial(layers, np.random.default_rng(seed))
    if init is not None:
        for name in shapes:
            old = init.weights[f"{member % init.settings['members']}.{name}"]
            rows = slice(2 if name.startswith("known.") else None)  # The old model's cameras are not these.
            start[name][rows] = old[rows]
    return start


def train(
    method: str,
    cameras: Sequence[Samples],
    schedule: Schedule,
    *,
    members: int | None = None,
    portable: bool = False,
    init: Model | None = None,
    progress: Progress = quiet,
) -> Model:
    """Member i has the seed `schedule.seed` + i, and a checkpoint of its own."""
    spaces = [camera.space for camera in cameras]
    # Two data sets that claim one camera could not be told apart later.
    named = [] if portable or method == RENDERED or len(set(spaces)) < len(spaces) else cameras
    count = members or (init.settings["members"] if init and init.method == method else SETTINGS[method]["members"])
    loss, weights = _loss(method, cameras, len(named)), dict[str, Array]()
    checkpoints = [
        schedule.checkpoint and schedule.checkpoint.with_suffix(f".{member}.checkpoint") for member in range(count)
    ]
    for member, checkpoint in enumerate(checkpoints):

        def overall(task: str, done: int, total: int, member: int = member) -> None:
            progress(task, member * total + done, count * total)

        own = replace(schedule, seed=schedule.seed + member, rate=RATE * schedule.rate, checkpoint=checkpoint)
        start = _start(len(named), own.seed, init, member)
        trained = optimise(start | {"offsets": np.zeros((_sets(cameras).shape[1], 2))}, loss, own, overall)
        weights |= {f"{member}.{name}": trained[name] for name in start}
    for checkpoint in filter(None, checkpoints):
        checkpoint.unlink(missing_ok=True)
    own_cameras = {
        "cameras": [camera.space for camera in named],
        "daylights": [camera.daylight.tolist() for camera in named],
    }
    return Model(method, weights, SETTINGS[method] | own_cameras | {"members": count, "steps": schedule.steps})
