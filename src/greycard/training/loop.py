"""The optimisation loop of the image models, with checkpoints."""

import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from greycard.errors import ModelError
from greycard.estimators.model_file import Model
from greycard.training.torch_ops import Parameters, best_device, frozen, trainable
from greycard.types import Array, Progress, quiet

Loss = Callable[[Parameters, np.random.Generator, float], torch.Tensor]
"""One batch's loss, from the parameters, that step's random numbers, and the share of training done."""
_CHECKPOINT_EVERY = 250


@dataclass(frozen=True)
class Schedule:
    """`checkpoint` is resumed only by a run with the same `identity`: the same data, method and settings."""

    steps: int
    seed: int = 0
    rate: float = 1.0
    decay: float = 0.05
    checkpoint: Path | None = None
    identity: str = ""


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again costs a third of every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**30)
        mallopt(mmap_max, 0)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The nearest matrix with all singular values about 1, by the Newton-Schulz iteration of Jordan et al.'s Muon."""
    tall = matrix.shape[0] > matrix.shape[1]
    x: torch.Tensor = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


def _update(name: str, value: torch.Tensor, state: Parameters, step: int, rate: float, decay: float) -> None:
    """Muon for the matrices, which reaches Adam's error in under half the steps; Adam for the rest."""
    gradient, momentum, squares = value.grad, state[f"momentum:{name}"], state[f"squares:{name}"]
    if gradient is None:
        return
    if name.endswith(".w") and min(value.shape) >= 8:
        momentum.lerp_(gradient, 0.05)
        direction = _orthogonalised(gradient.lerp(momentum, 0.95))
        value.mul_(1 - 0.01 * rate * decay).add_(direction, alpha=-1e-3 * rate * max(value.shape) ** 0.5)
    else:
        momentum.lerp_(gradient, 0.1)
        squares.lerp_(gradient * gradient, 0.02)
        spread = (squares / (1 - 0.98**step)).sqrt_().add_(1e-8)
        value.addcdiv_(momentum, spread, value=-4e-3 * rate / (1 - 0.9**step))


def _resumed(schedule: Schedule) -> Model | None:
    if schedule.checkpoint is None or not schedule.checkpoint.exists():
        return None
    saved = Model.load(schedule.checkpoint)
    if saved.settings.get("identity") != schedule.identity:
        raise ModelError(f"{schedule.checkpoint} is from a run with other data or settings; delete it to start afresh")
    return saved


def optimise(start: dict[str, Array], loss: Loss, schedule: Schedule, progress: Progress = quiet) -> dict[str, Array]:
    """Each step draws from its own seed, so a resumed run ends where an unbroken one would."""
    _keep_freed_memory()
    saved, device = _resumed(schedule), best_device()
    zeros = {f"{kind}:{name}": np.zeros_like(start[name]) for kind in ("momentum", "squares") for name in start}
    everything = trainable(saved.weights if saved else start | zeros, device)
    parameters = {name: everything[name] for name in start}
    for step in range(saved.settings["step"] + 1 if saved else 1, schedule.steps + 1):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        done = (step - 1) / schedule.steps
        for value in parameters.values():
            value.grad = None
        torch.set_flush_denormal(True)
        try:
            torch.autograd.backward(loss(parameters, rng, done))
            torch.nn.utils.clip_grad_norm_(parameters.values(), 5.0, foreach=True)
            rate = schedule.rate * min(step / min(50, schedule.steps / 10), 1, (1 - done) / 0.7)
            with torch.no_grad():
                for name, value in parameters.items():
                    _update(name, value, everything, step, rate, schedule.decay)
        finally:
            torch.set_flush_denormal(False)
        if schedule.checkpoint and (step % _CHECKPOINT_EVERY == 0 or step == schedule.steps):
            state = Model("checkpoint", frozen(everything), {"step": step, "identity": schedule.identity})
            state.save(schedule.checkpoint, overwrite=True)
        progress("training", step, schedule.steps)
    return frozen(parameters)
