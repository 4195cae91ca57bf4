"""The protocols that train a method afresh, and test it only on what it has not seen."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from greycard.datasets.dataset import Dataset
from greycard.datasets.good_photos import GoodPhotos
from greycard.datasets.inputs import InputsTable
from greycard.errors import InputError
from greycard.estimators import registry
from greycard.estimators.dense import SENSOR
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import Model
from greycard.evaluation.scoring import Scores, score, score_table
from greycard.types import Progress, quiet

if TYPE_CHECKING:
    from greycard.training.options import Options

Data = Dataset | InputsTable
Split = tuple[str, list[Data], list[Data]]
"""A name, what to train on, and what to test on."""


def folds(data: Sequence[Data], only: Sequence[str] = ()) -> Iterator[Split]:
    """Each fold of every camera in turn, trained on the other folds of them all."""
    numbers = np.unique(np.concatenate([part.folds for part in data]))
    if len(numbers) < 2:
        raise InputError("the folds protocol needs at least two folds; fill in the fold column, or remove it")
    for number in _chosen([str(number) for number in numbers], only):
        train, test = ([part.subset((part.folds == int(number)) == held) for part in data] for held in (False, True))
        yield f"fold-{number}", [part for part in train if len(part)], [part for part in test if len(part)]


def unseen(data: Sequence[Data], only: Sequence[str] = ()) -> Iterator[Split]:
    """Each set in turn, trained on the other sets. Of a test camera, only its camera.json is known."""
    datasets = [part for part in data if isinstance(part, Dataset)]
    families = sorted({dataset.family for dataset in datasets})
    if len(families) < 2 or len(datasets) < len(data):
        raise InputError("the unseen protocol needs pictures from two or more sets: folders such as gehler-* and nus-*")
    for family in _chosen(families, only):
        yield (
            f"unseen-{family}",
            [d for d in datasets if d.family != family],
            [d for d in datasets if d.family == family],
        )


def _chosen(names: Sequence[str], only: Sequence[str]) -> Sequence[str]:
    if unknown := sorted(set(only) - set(names)):
        raise InputError(f"there is no {unknown[0]} to hold out; choose from {', '.join(names)}")
    return only or names


def splits_of(protocol: str, data: Sequence[Data], only: Sequence[str] = ()) -> list[Split]:
    if protocol not in ("folds", "unseen"):
        raise InputError(f"the protocol is folds or unseen, got {protocol!r}")
    return list((folds if protocol == "folds" else unseen)(data, only))


def score_model(model: Model, data: Sequence[Data], progress: Progress = quiet) -> list[Scores]:
    return [
        score_table(model, part) if isinstance(part, InputsTable) else score(registry.from_model(model), part, progress)
        for part in data
    ]


def cross_validate(
    splits: Sequence[Split],
    options: "Options",
    keep: Path | None = None,
    progress: Progress = quiet,
    photos: Sequence[GoodPhotos] = (),
) -> Scores:
    """With `keep`, each split's model is saved there, and used again by a run with the same data and options.

    `dense` learns from the `photos` too.
    """
    from greycard.training.recipes import train

    scores = []
    for name, labelled, testing in splits:
        training = [*labelled, *(photos if options.method == SENSOR else ())]
        path = keep and keep / f"{options.method}-{name}-seed-{options.seed}.safetensors"
        model = load_model(path) if path and path.exists() else None
        if model is None or model.settings.get("identity") != options.identity(training):
            checkpoint = path and path.with_suffix(".checkpoint")
            model = train(training, options, checkpoint, _prefixed(name, progress))
            if path and checkpoint:
                model.save(path, overwrite=True)
                checkpoint.unlink(missing_ok=True)
        scores += score_model(model, testing, progress)
    return Scores.joined(scores)


def _prefixed(name: str, progress: Progress) -> Progress:
    return lambda task, done, total: progress(f"{name}: {task}", done, total)
