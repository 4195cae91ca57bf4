"""Training `dense` and `dense-rendered`: the experts, for each member of an ensemble."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from greycard.estimators import registry
from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.experts import Shape
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import Model, numbered
from greycard.models.backbone.mobilenet import MobileNet
from greycard.models.experts import ExpertNetworks
from greycard.models.photos import PhotoNetwork
from greycard.models.saving import load_weights, weights_of
from greycard.training import settings as chosen
from greycard.training.objectives import ForPhotos, ForSensors, TrainedParts
from greycard.training.optimiser import (
    Optimisers,
    Schedule,
    adamw_for_pretrained,
    best_device,
    for_guided_experts,
    for_photo_network,
    muon_and_adam,
    optimise,
)
from greycard.training.photos.album import Album
from greycard.training.photos.labelled import LabelledScenes
from greycard.training.samples import Samples
from greycard.types import Array, Progress, quiet

Networks = ExpertNetworks | PhotoNetwork
STEPS = 6000
"""Longer training helps on the training cameras, and not on others."""
OWN_STEPS = 8000
"""For a model that keeps its cameras."""
HISTOGRAM_RATE = 1.5
BACKBONE_STEPS = 0.5
"""Of the histogram network's, for one that is not frozen. It soon learns scenes by heart."""
STEADYING_STEPS = 0.18
"""Of the photo network's, for a last run that makes it steady. Asked for from the start, that leaves more of a cast."""
STEADYING_RATE = 0.25
MOBILENET = "backbone.mobilenet."
_SHARED_ROWS = 2
"""The rows of the `known_` weights that are not for a named camera."""


def pretrained_weights() -> dict[str, Array]:
    """MobileNet's. The shipped `dense` holds them unchanged, so nothing need be downloaded."""
    shipped = load_model(registry.shipped_path(SENSOR)).members[0]
    return {name.removeprefix(MOBILENET): values for name, values in shipped.items() if name.startswith(MOBILENET)}


def _start(shape: Shape, named: int, seed: int, old: dict[str, Array] | None) -> Networks:
    torch.manual_seed(seed)
    networks = ExpertNetworks(shape, named) if shape.has_histograms else PhotoNetwork(shape.grid)
    if old is None:
        for backbone in (module for module in networks.modules() if isinstance(module, MobileNet)):
            load_weights(backbone, pretrained_weights())
        return networks
    weights = weights_of(networks)
    for name, values in weights.items():
        start = old[name if name in old else name.partition(".")[2]]  # A lone expert's weights may have no prefix.
        if ".known_" in name:  # The old model's cameras are not these.
            values[:_SHARED_ROWS] = start[:_SHARED_ROWS]
        else:
            weights[name] = start
    load_weights(networks, weights)
    return networks


def _stored(networks: Networks) -> dict[str, Array]:
    """The backbone's matrices are most of the file, and lose nothing at half precision."""
    return {
        name: values.astype(np.float16) if name.startswith("backbone.") and values.ndim > 1 else values
        for name, values in weights_of(networks).items()
    }


def _runs(networks: Networks, schedule: Schedule) -> list[tuple[TrainedParts, Schedule, Optimisers]]:
    """Experts that share nothing learn each at its own pace."""
    if isinstance(networks, PhotoNetwork):
        steadying = replace(
            schedule, steps=max(round(STEADYING_STEPS * schedule.steps), 1), rate=STEADYING_RATE * schedule.rate
        )
        return [(TrainedParts(network=networks), run, for_photo_network) for run in (schedule, steadying)]
    quick = replace(schedule, rate=HISTOGRAM_RATE * schedule.rate)
    if networks.guide:
        return [(TrainedParts(networks.histograms, networks.backbone, networks.guide), quick, for_guided_experts)]
    short = replace(schedule, steps=max(round(BACKBONE_STEPS * schedule.steps), 1))
    of_backbone = [(TrainedParts(backbone=networks.backbone), short, adamw_for_pretrained)] if networks.backbone else []
    return [(TrainedParts(networks.histograms), quick, muon_and_adam), *of_backbone]


def train(
    method: str,
    cameras: Sequence[Samples],
    schedule: Schedule,
    *,
    album: Album | None = None,
    members: int | None = None,
    portable: bool = False,
    init: Model | None = None,
    progress: Progress = quiet,
) -> Model:
    """Member i has the seed `schedule.seed` + i. Each of its runs has a checkpoint."""
    spaces = [camera.space for camera in cameras]
    # Two data sets that claim one camera could not be told apart later.
    named = [] if portable or method == RENDERED or len(set(spaces)) < len(spaces) else cameras
    count = members or (init.settings["members"] if init and init.method == method else 1)
    shape = chosen.SHAPES[method]
    if init is not None:
        shape = replace(init.setting("shape", Shape), bluest=shape.bluest, near_locus=shape.near_locus)
    labelled = LabelledScenes.of(cameras) if cameras and method == RENDERED else None
    trained, checkpoints, steps_before = [], [], 0

    def overall(task: str, done: int, total: int) -> None:
        progress(task, steps_before + done, count * sum(run.steps for _, run, _ in runs))

    for member in range(count):
        seed, old = schedule.seed + member, init.members[member % len(init.members)] if init else None
        networks = _start(shape, len(named), seed, old)
        runs = _runs(networks, replace(schedule, seed=seed))
        for index, (learning, run, optimisers) in enumerate(runs):
            checkpoints.append(schedule.checkpoint and schedule.checkpoint.with_suffix(f".{member}-{index}.checkpoint"))
            objective = (
                ForSensors(learning, shape.grid, cameras, len(named), album)
                if method == SENSOR
                else ForPhotos(learning, shape.grid, labelled, album, steadying=index > 0 and not shape.has_histograms)
            )
            optimise(
                objective.to(best_device()), objective, replace(run, checkpoint=checkpoints[-1]), overall, optimisers
            )
            steps_before += run.steps
        trained.append(_stored(networks))
    graph = networks.graph()
    for checkpoint in filter(None, checkpoints):
        checkpoint.unlink(missing_ok=True)
    settings = chosen.settings_for(method, shape) | {
        "cameras": [camera.space for camera in named],
        "daylights": [camera.daylight.tolist() for camera in named],
        "members": count,
        "steps": schedule.steps,
        "shape": asdict(shape),
        "takes_batches": True,
    }
    return Model(method, numbered(trained), settings, graph=graph)
