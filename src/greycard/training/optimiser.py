"""The optimisation loop of the image models, with checkpoints."""

import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from greycard.errors import ModelError
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import Model
from greycard.models.saving import load_weights, weights_of
from greycard.types import Progress, quiet

Loss = Callable[[np.random.Generator, float], Tensor]
"""One batch's loss, from that step's random numbers and the share of training done."""
Optimisers = Callable[[nn.Module], list[torch.optim.Optimizer]]
CHECKPOINT_EVERY = 250
_MUON_RATE = 5e-3
_ADAM_RATE = 4e-3
_DECAY = 0.1
_PRETRAINED_RATE = 2.5e-4
_HEAD_RATE = 1.5e-3
_FROZEN_HEAD_RATE = 8e-4
_PHOTO_MUON_RATE = 3e-3
_NARROWEST_MATRIX = 8
"""Muon gains nothing on a matrix with fewer rows or columns than this."""
_WARM_UP_STEPS = 50
_COOLING_SHARE = 0.7
_LARGEST_GRADIENT = 5.0


@dataclass(frozen=True)
class Schedule:
    """`checkpoint` is resumed only by a run with the same `identity`: the same data, method and settings."""

    steps: int
    seed: int = 0
    rate: float = 1.0
    checkpoint: Path | None = None
    identity: str = ""

    def rate_at(self, step: int) -> float:
        warming = step / min(_WARM_UP_STEPS, self.steps / 10)
        cooling = (1 - (step - 1) / self.steps) / _COOLING_SHARE
        return self.rate * min(warming, 1, cooling)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quick_precision(device: torch.device) -> torch.autocast:
    """bfloat16 products where the hardware has them natively, which is about three times as quick."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def angle(a: Tensor, b: Tensor) -> Tensor:
    """The recovery error in degrees, with a finite gradient at zero."""
    chord = nn.functional.normalize(a, dim=-1) - nn.functional.normalize(b, dim=-1)
    return torch.rad2deg(2 * torch.asin(((chord * chord).sum(-1) + 1e-8).sqrt() / 2))


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again costs a third of every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**30)
        mallopt(mmap_max, 0)


def _muon(module: nn.Module, rate: float) -> tuple[torch.optim.Optimizer, list[nn.Parameter]]:
    """For the layers' matrices, where it reaches Adam's error in half the steps; and the parameters that are left.

    A backbone's are in neither, and a layer that gives the `answer` is left.
    """
    matrices, rest = list[nn.Parameter](), list[nn.Parameter]()
    for name, values in module.named_parameters():
        is_matrix = (
            name.endswith(("weight", "original")) and values.ndim == 2 and min(values.shape) >= _NARROWEST_MATRIX
        )
        if "backbone." not in name:
            (matrices if is_matrix and "answer." not in name else rest).append(values)
    return torch.optim.Muon(matrices, rate, weight_decay=_DECAY, ns_steps=4, adjust_lr_fn="match_rms_adamw"), rest


def muon_and_adam(module: nn.Module) -> list[torch.optim.Optimizer]:
    muon, rest = _muon(module, _MUON_RATE)
    return [muon, torch.optim.Adam(rest, _ADAM_RATE, betas=(0.9, 0.98), fused=True)]


def adamw_for_pretrained(module: nn.Module) -> list[torch.optim.Optimizer]:
    """The pretrained layers move slowly, so that they keep what they know."""
    pretrained = [values for name, values in module.named_parameters() if "mobilenet." in name]
    fresh = [values for name, values in module.named_parameters() if "mobilenet." not in name]
    return [
        torch.optim.AdamW(group, rate, betas=(0.9, 0.98), weight_decay=_DECAY / 2, fused=True)
        for group, rate in ((pretrained, _PRETRAINED_RATE), (fresh, _HEAD_RATE))
    ]


def for_photo_network(module: nn.Module) -> list[torch.optim.Optimizer]:
    muon, rest = _muon(module, _PHOTO_MUON_RATE)
    return [muon, torch.optim.AdamW(rest, _HEAD_RATE, (0.9, 0.98), weight_decay=_DECAY / 2, fused=True)]


def for_guided_experts(module: nn.Module) -> list[torch.optim.Optimizer]:
    """With Muon, a frozen backbone's head learns the scenes by heart."""
    head = [
        values for name, values in module.named_parameters() if name.startswith("backbone.") and values.requires_grad
    ]
    of_head = [torch.optim.AdamW(head, _FROZEN_HEAD_RATE, (0.9, 0.98), weight_decay=_DECAY, fused=True)] if head else []
    return [*muon_and_adam(module), *of_head]


def _save(
    module: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, schedule: Schedule, path: Path
) -> None:
    tensors = {f"0.{name}": values for name, values in weights_of(module).items()}
    for which, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"state.{which}.{index}.{name}": values.cpu().numpy() for name, values in state.items()}
    Model("checkpoint", tensors, {"step": step, "identity": schedule.identity}).save(path, overwrite=True)


def _resume(module: nn.Module, optimisers: list[torch.optim.Optimizer], schedule: Schedule) -> int:
    """The steps that are done already."""
    if schedule.checkpoint is None or not schedule.checkpoint.exists():
        return 0
    saved = load_model(schedule.checkpoint)
    if saved.settings.get("identity") != schedule.identity or not any(n.startswith("state.") for n in saved.weights):
        raise ModelError(f"{schedule.checkpoint} is from a run with other data or settings; delete it to start afresh")
    load_weights(module, saved.members[0])
    for which, optimiser in enumerate(optimisers):
        states: dict[int, dict[str, Tensor]] = {}
        for key, values in saved.weights.items():
            if key.startswith(f"state.{which}."):
                _, _, index, name = key.split(".")
                states.setdefault(int(index), {})[name] = torch.tensor(values)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
    return int(saved.settings["step"])


def optimise(
    module: nn.Module,
    loss: Loss,
    schedule: Schedule,
    progress: Progress = quiet,
    optimisers_for: Optimisers = muon_and_adam,
) -> None:
    """Train `module` in place. Each step draws from its own seed, so a resumed run ends where an unbroken one would."""
    _keep_freed_memory()
    optimisers = optimisers_for(module.train())
    for step in range(_resume(module, optimisers, schedule) + 1, schedule.steps + 1):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        module.zero_grad()
        torch.set_flush_denormal(True)
        try:
            torch.autograd.backward(loss(rng, (step - 1) / schedule.steps))
            if not nn.utils.clip_grad_norm_(module.parameters(), _LARGEST_GRADIENT, foreach=True).isfinite():
                raise ModelError(f"training diverged at step {step}; try another seed")
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * schedule.rate_at(step)
                optimiser.step()
        finally:
            torch.set_flush_denormal(False)
        if schedule.checkpoint and (step % CHECKPOINT_EVERY == 0 or step == schedule.steps):
            _save(module, optimisers, step, schedule, schedule.checkpoint)
        progress("training", step, schedule.steps)
    module.eval()
