"""Training the multi-hypothesis likelihood, on one camera or many."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from greycard.colour.angles import CHROMA_AXES, from_chroma, unit
from greycard.estimators import candidates as selection
from greycard.estimators.model_file import Model, numbered
from greycard.estimators.multi_hypothesis import NAME
from greycard.estimators.sampling import SIDE
from greycard.models.multi_hypothesis import Likelihood, log_windows
from greycard.models.saving import load_weights, weights_of
from greycard.training.optimiser import Schedule, angle, best_device, optimise, quick_precision
from greycard.training.samples import Samples, pooled_chroma, shares
from greycard.types import Array, Progress, quiet

STEPS = 3000
BATCH = 32
_CANDIDATES_PER_STEP = 30
_EARLY_PIXELS = 64
"""How many of each image's pixels are scored at first."""
_LATE_PIXELS = 128
_LATE_FROM = 0.8
"""The share of training from which more are scored."""
_PIXELS_IN_CACHE = 512
_JITTER = (0.05, 0.01)
"""The spread of random changes of light, in chroma along and across the locus."""
_SMALLEST_CROP = SIDE * 2 // 3
_POOLED_LIGHTS = 4000


class _Preconditioner(nn.Module):
    """The first layer is learned over the centre and its neighbours' differences from it, as brightness and chroma.

    That spans the same filters, but chroma, which is faint beside brightness, is not left to be found last.
    """

    basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        colour = np.stack([np.full(3, 1 / 3), 4 * CHROMA_AXES[0], 8 * CHROMA_AXES[1]])
        centre, centre_gain, difference_gain = 4, 2.0, 0.7
        space = difference_gain * np.eye(9)
        space[:, centre] = -difference_gain
        space[centre, centre] = centre_gain
        self.register_buffer("basis", torch.tensor(np.kron(space, colour), dtype=torch.float32), persistent=False)

    def forward(self, learned: Tensor) -> Tensor:
        return learned @ self.basis


def _starting_network(seed: int, init: Model | None) -> Likelihood:
    torch.manual_seed(seed)
    network, preconditioner = Likelihood(), _Preconditioner()
    if init is not None:
        weights = init.members[0]
        weights["conv1.weight"] = weights["conv1.weight"] @ np.linalg.inv(preconditioner.basis.numpy())
        load_weights(network, weights)
    parametrize.register_parametrization(network.conv1, "weight", preconditioner)
    return network


def _random_windows(sample: Array, count: int, rng: np.random.Generator) -> Tensor:
    """`count` x 27, from a random crop of the sample, turned and flipped at random."""
    turned = np.rot90(sample[:, :: rng.choice([-1, 1])], int(rng.integers(4)), (1, 2)).copy()
    usable = turned[1] > 0
    side = rng.integers(_SMALLEST_CROP, SIDE + 1)
    top, left = rng.integers(SIDE + 1 - side, size=2)
    in_crop = np.zeros_like(usable)
    in_crop[top : top + side, left : left + side] = True
    choices = np.flatnonzero(usable & in_crop if usable[in_crop].any() else usable)
    one_from_each_run = (np.arange(count) + rng.random(count)) * len(choices) / count
    rows, columns = np.divmod(choices[one_from_each_run.astype(int)], SIDE)
    return log_windows(*map(torch.from_numpy, (turned, rows, columns)))


def _some_candidates(count: int, rng: np.random.Generator) -> Array:
    """The index of one from each equal run of them."""
    stride = -(-count // _CANDIDATES_PER_STEP)
    starts = np.arange(0, count, stride)
    return np.asarray(np.minimum(starts + rng.integers(stride, size=len(starts)), count - 1))


def _batch_scores(network: Likelihood, windows: Tensor, lights: Tensor) -> Tensor:
    """images x candidates, from images x pixels x 27 and candidates x 3."""
    convolved, offsets = network.conv1(windows), network.offsets(lights)
    # Both terms hold the whole colour of the light, so centre them before their precision is cut.
    centre, device = offsets.mean(0).detach(), windows.device.type
    with quick_precision(windows.device):
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        convolved, offsets = (convolved - centre).to(precision), (offsets - centre).to(precision)
        parts = convolved.split(_PIXELS_IN_CACHE // windows.shape[1])
        pooled = torch.cat([network.pooled(part, offsets) for part in parts])
    return network.scores(pooled.float())


def train(
    cameras: Sequence[Samples],
    schedule: Schedule,
    *,
    candidates: str = "k-means",
    portable: bool = False,
    init: Model | None = None,
    progress: Progress = quiet,
) -> Model:
    """Each batch is from one camera. A model for just one camera also learns a prior over its candidates."""
    device = best_device()
    on_device = partial(torch.tensor, dtype=torch.float32, device=device)
    candidates_of = [selection.select(camera.lights, candidates, schedule.seed) for camera in cameras]
    network, prior = _starting_network(schedule.seed, init), nn.ParameterDict()
    if len(cameras) == 1 and not portable:
        prior.update({"gain": torch.ones(len(candidates_of[0])), "bias": torch.zeros(len(candidates_of[0]))})

    def loss(rng: np.random.Generator, done: float) -> Tensor:
        which = rng.choice(len(cameras), p=shares(cameras))
        camera, chosen = cameras[which], _some_candidates(len(candidates_of[which]), rng)
        rows = rng.integers(len(camera), size=BATCH)
        gains = np.exp((rng.normal(size=(BATCH, 2)) * _JITTER) @ CHROMA_AXES).astype(np.float32)
        relit = camera.pixels[rows] * gains[:, :, None, None]
        pixels = _EARLY_PIXELS if done < _LATE_FROM else _LATE_PIXELS
        windows = torch.stack([_random_windows(sample, pixels, rng) for sample in relit]).to(device)
        lights = on_device(unit(candidates_of[which][chosen]))
        scores = _batch_scores(network, windows, lights)
        if prior:
            scores = scores * prior["gain"][chosen] + prior["bias"][chosen]
        return angle(scores.softmax(1) @ lights, on_device(camera.lights[rows] * gains)).mean()

    optimise(nn.ModuleList([network, prior]).to(device), loss, schedule, progress)
    parametrize.remove_parametrizations(network.conv1, "weight")

    common_lights = from_chroma(pooled_chroma(cameras, _POOLED_LIGHTS, np.random.default_rng(schedule.seed)))
    spaces = [] if portable else [camera.space for camera in cameras]
    tables = weights_of(prior) | {"candidates": selection.select(common_lights, candidates, schedule.seed)}
    tables |= {f"candidates.{index}": candidates_of[index] for index in range(len(spaces))}
    weights = numbered([weights_of(network)]) | {name: table.astype(np.float32) for name, table in tables.items()}
    return Model(NAME, weights, {"cameras": spaces, "candidates": candidates}, graph=network.graph())
