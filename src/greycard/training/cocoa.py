"""Training COCOA. Many networks train side by side as one batched model, each on its own images."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch

from greycard.colour.angles import CHROMA_AXES
from greycard.datasets.inputs import InputsTable
from greycard.estimators import cocoa
from greycard.models.cocoa import CocoaNetwork, Linear
from greycard.training.optimiser import angle
from greycard.types import Array, Progress, quiet

BATCH = 32
_PAPERS_EPOCHS = 3000
_VALIDATE_EVERY = 50
_MOST_VALIDATION_ROWS = 1024
_WHITENED_SPREAD = 0.3


@dataclass(frozen=True)
class Recipe:
    """`shift` moves a burst and its label together along and across the locus; `noise` moves each input alone.

    `trim` is the share of bursts that lose frames from the front, so that short sequences are learned too; `gaps`
    is the share of single frames lost. `blend` mixes each burst with another, labels and all, by up to that much.
    With `whiten`, the first layer is learned over decorrelated inputs, with that floor on their spread.
    The rate falls along a cosine if it `anneals`.
    """

    steps: int = 4000
    rate: float = 3e-3
    decay: float = 1e-5
    shift: tuple[float, float] = (0.0, 0.0)
    noise: float = 0.0
    trim: float = 0.0
    gaps: float = 0.0
    blend: float = 0.0
    whiten: float = 0.0
    members: int = 1
    anneals: bool = True


def recipe_for(method: str, *, common_space: bool = False) -> Recipe:
    """Chosen by cross-validation on the bursts outside the test split. For other cameras, lights move further."""
    recipe = Recipe(steps=3000, rate=5e-3, shift=(0.02, 0.004), noise=0.01, blend=0.3, whiten=0.15)
    if method == cocoa.PLUS:
        recipe = Recipe(
            steps=2000, decay=5e-3, shift=(0.015, 0.003), noise=0.01, trim=0.1, gaps=0.3, blend=0.7, members=5
        )
    elif method in cocoa.VIDEO:
        recipe = replace(recipe, steps=1000)
    if not common_space:
        return recipe
    return replace(recipe, steps=recipe.steps * (4 if method in cocoa.STILLS else 1), shift=(0.06, 0.025), trim=0.3)


def papers_recipe(method: str, training_rows: int) -> Recipe:
    """It states no batch size and no schedule, so these are the usual batches at a constant rate."""
    rate = 3e-3 if method in cocoa.STILLS else 1e-4
    return Recipe(steps=_PAPERS_EPOCHS * -(-training_rows // BATCH), rate=rate, decay=1e-5, anneals=False)


@dataclass(frozen=True)
class Run:
    """One network's training and validation rows."""

    train: Array
    validation: Array

    @classmethod
    def holding_out(cls, rows: Array, rng: np.random.Generator) -> "Run":
        """The paper's split: a random fifth of the training rows is for validation."""
        shuffled = rng.permutation(rows)
        held = max(len(rows) // 5, 1)
        return cls(shuffled[held:] if len(rows) > 1 else shuffled, shuffled[:held])


def _batch(table: InputsTable, rows: Array, recipe: Recipe, rng: np.random.Generator) -> list[torch.Tensor]:
    x, present, lights = table.estimates[rows], table.present[rows], table.lights[rows]
    if recipe.blend:
        share = rng.uniform(0, recipe.blend, rows.shape)[..., None]
        x = x * (np.roll(x, 1, 1) / x) ** share[..., None, None]
        lights = lights * (np.roll(lights, 1, 1) / lights) ** share
    if recipe.noise or any(recipe.shift):
        gain = np.exp((rng.normal(size=(*rows.shape, 2)) * recipe.shift) @ CHROMA_AXES)
        x = x * gain[:, :, None, None] * np.exp(recipe.noise * rng.standard_normal((*rows.shape, 1, *x.shape[3:])))
        x, lights = x / x[..., 1:2], lights * gain
    if recipe.trim:
        length = present.shape[-1]
        first = rng.integers(length, size=rows.shape) * (rng.random(rows.shape) < recipe.trim)
        present = present & (np.arange(length) >= first[..., None])
    if recipe.gaps:
        kept = present & (rng.random(present.shape) >= recipe.gaps)
        present = np.where(kept.any(-1, keepdims=True), kept, present)
    return [torch.from_numpy(values.astype(np.float32)) for values in (x, present, lights)]


@contextmanager
def _whitened(first: Linear, estimates: Array, floor: float) -> Iterator[None]:
    """`first` learns over decorrelated inputs, and then absorbs the transform. The inputs' small differences matter."""
    x = estimates.reshape(len(estimates), -1)
    variances, axes = np.linalg.eigh(np.cov(x.T, bias=True))
    middle = torch.tensor(x.mean(0, keepdims=True)).float()
    matrix = torch.tensor(_WHITENED_SPREAD * axes / np.sqrt(variances + floor**2)).float()
    with first.register_forward_pre_hook(lambda _, arguments: (arguments[0] - middle) @ matrix):
        yield
    with torch.no_grad():
        first.weight.copy_(matrix @ first.weight)
        first.bias.sub_(middle @ first.weight)


@torch.no_grad()
def _keep(best: dict[str, torch.Tensor], network: CocoaNetwork, better: torch.Tensor) -> None:
    """Copy the weights of the members that are `better` into `best`."""
    for name, values in network.named_parameters():
        best[name].view(network.members, -1)[better] = values.view(network.members, -1)[better]


def fit(
    network: CocoaNetwork,
    table: InputsTable,
    runs: Sequence[Run],
    recipe: Recipe,
    seed: int,
    progress: Progress = quiet,
) -> None:
    """Adam on the angular error, a member to a run. Each keeps the weights that did best on its validation rows."""
    rng = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), recipe.rate, weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.steps, 0 if recipe.anneals else recipe.rate)
    most = min(max(len(run.validation) for run in runs), _MOST_VALIDATION_ROWS)
    *held, held_lights = _batch(table, np.array([np.resize(run.validation, most) for run in runs]), Recipe(), rng)
    best = {name: values.clone() for name, values in network.state_dict().items()}
    lowest = torch.full([len(runs)], torch.inf)
    trained_on = table.subset(np.unique(np.concatenate([run.train for run in runs])))
    frames = trained_on.estimates[trained_on.present]
    with _whitened(network.first, frames, recipe.whiten) if recipe.whiten else nullcontext():
        torch.set_flush_denormal(True)
        try:
            for step in range(1, recipe.steps + 1):
                rows = np.array([run.train[rng.integers(len(run.train), size=BATCH)] for run in runs])
                estimates, present, lights = _batch(table, rows, recipe, rng)
                optimiser.zero_grad()
                torch.autograd.backward(angle(network(estimates, present), lights).mean(1).sum())
                optimiser.step()
                schedule.step()
                if step % _VALIDATE_EVERY == 0 or step == recipe.steps:
                    with torch.no_grad():
                        errors = angle(network(*held), held_lights).mean(1)
                    _keep(best, network, errors < lowest)
                    lowest = lowest.fmin(errors)
                    progress("training", step, recipe.steps)
        finally:
            torch.set_flush_denormal(False)
        network.load_state_dict(best)


@torch.no_grad()
def predict(network: CocoaNetwork, estimates: Array, present: Array) -> Array:
    """Members x N x 3 lights, from each member's own N bursts."""
    lights = network(torch.tensor(estimates, dtype=torch.float32), torch.tensor(present, dtype=torch.float32))
    return np.asarray(lights.numpy(), np.float64)
