"""Training any method from data sets or tables: the one entry that the commands and protocols use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from greycard.datasets.dataset import Dataset
from greycard.datasets.good_photos import GoodPhotos
from greycard.datasets.inputs import TEST, InputsTable
from greycard.errors import InputError, ModelError
from greycard.estimators import cocoa, multi_hypothesis
from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import CENTRES
from greycard.training import dense as dense_training
from greycard.training import multi_hypothesis as hypothesis_training
from greycard.training.cocoa_model import train_cocoa
from greycard.training.optimiser import Schedule
from greycard.training.options import Data, Options
from greycard.training.photos.album import album_of
from greycard.training.photos.labelled import WITH_HIGHLIGHTS
from greycard.training.samples import sampled
from greycard.types import Progress, quiet

FINE_TUNING_RATE = 0.3


def _train_on_images(data: Sequence[Data], options: Options, checkpoint: Path | None, progress: Progress) -> Model:
    datasets, folders = [d for d in data if isinstance(d, Dataset)], [d for d in data if isinstance(d, GoodPhotos)]
    if len(datasets) + len(folders) < len(data):
        raise InputError(
            f"{options.method} learns from pictures; a table of estimates can train only the cocoa methods"
        )
    sampling = WITH_HIGHLIGHTS if options.method == RENDERED else CENTRES
    cameras, init = sampled(datasets, progress, sampling), options.init
    most = dense_training.STEPS if options.portable or options.method == RENDERED else dense_training.OWN_STEPS
    if options.method == multi_hypothesis.NAME:
        most = hypothesis_training.STEPS
    tuning = init is not None and init.method == options.method
    # At most 48 passes over the images, or 16 to fine-tune: more than that fits the accidents of a small set.
    steps = options.steps or int(np.clip(sum(map(len, data)) * (0.5 if tuning else 1.5), 50, most))
    rate = FINE_TUNING_RATE if tuning else 1.0
    schedule = Schedule(steps, options.seed, rate, checkpoint=checkpoint, identity=options.identity(data))
    if options.method == multi_hypothesis.NAME:
        return hypothesis_training.train(
            cameras, schedule, candidates=options.candidates, portable=options.portable, init=init, progress=progress
        )
    return dense_training.train(
        options.method,
        cameras,
        schedule,
        album=album_of(folders, progress) if folders else None,
        members=options.members,
        portable=options.portable,
        init=init,
        progress=progress,
    )


def train(data: Sequence[Data], options: Options, checkpoint: Path | None = None, progress: Progress = quiet) -> Model:
    init = options.init
    if init is not None and init.method != options.method and (init.method, options.method) != (SENSOR, RENDERED):
        raise ModelError(f"a {init.method} model cannot start the training of {options.method}")
    labelled = [part for part in data if not isinstance(part, GoodPhotos)]
    if len(labelled) < len(data) and options.method != RENDERED and not (options.method == SENSOR and labelled):
        raise InputError(
            f"a folder with no labels.csv can train only {RENDERED}, or {SENSOR} beside labelled data; "
            f"give --init {RENDERED}"
        )
    if options.select and (init is not None or options.method not in cocoa.STILLS):
        raise ModelError("--select chooses the inputs of a new cocoa model; give --method cocoa, and no --init")
    if options.method in (*cocoa.STILLS, *cocoa.VIDEO):
        model = train_cocoa(labelled, options, progress)
    else:
        model = _train_on_images(data, options, checkpoint, progress)
    used = [part.subset(part.splits != TEST) if isinstance(part, InputsTable) else part for part in data]
    counts = (init.trained_on if init else {}) | {Path(part.name).name: len(part) for part in used}
    seen = np.concatenate([part.fingerprints().ravel() for part in used] + ([init.seen] if init else []))
    settings = {"seed": options.seed, "identity": options.identity(data)}
    return replace(model, settings=model.settings | settings, trained_on=counts, seen=seen)
