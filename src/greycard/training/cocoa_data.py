"""One table for COCOA to train on, from data sets, tables of estimates, or both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import TEST, TRAIN, InputsTable, padded
from greycard.errors import InputError
from greycard.estimators import cocoa, registry
from greycard.estimators.base import require_sensor_data
from greycard.estimators.common_space import daylight_of_labels
from greycard.training.samples import daylight_of
from greycard.types import Array, Progress, quiet


def measured(dataset: Dataset, method: str, names: Sequence[str], progress: Progress = quiet) -> InputsTable:
    """Run the input estimators over a data set. Images without evidence are left out."""
    inputs, lights = cocoa.InputEstimators(method, names, registry.shipped), []
    for count, image in enumerate(dataset.images(), 1):
        require_sensor_data(f"{dataset.name}: training", image)
        lights.append(inputs.measure(image))
        progress(f"reading {dataset.name}", count, len(dataset))
    dataset = dataset.subset(np.array([light is not None for light in lights]))
    if not len(dataset):
        raise InputError(f"{dataset.name}: every image is black, clipped or grey")
    values = np.array([light for light in lights if light is not None])
    bursts = dataset.bursts() if method in cocoa.VIDEO else list(np.arange(len(dataset))[:, None])
    last = dataset.subset(np.array([burst[-1] for burst in bursts]))
    estimates, present = padded([values[burst] for burst in bursts], cocoa.WINDOW)
    splits = np.full(len(last), TRAIN)
    return InputsTable(
        dataset.name, tuple(names), last.names, estimates, present, last.lights, last.folds, last.folds, splits
    )


def _divided(table: InputsTable, daylights: Array) -> InputsTable:
    daylights = np.broadcast_to(daylights / daylights[..., 1:2], (len(table), 3))
    return replace(table, estimates=table.estimates / daylights[:, None, None], lights=table.lights / daylights)


def _daylights(table: InputsTable, known: dict[str, Array]) -> Array:
    """Rows join the data sets' cameras by name. A table that joins none is one camera, placed by its labels."""
    missing = [name for name in table.names if name not in known]
    if len(missing) == len(table):
        return daylight_of_labels(table.lights)
    if missing:
        raise InputError(f"{table.name}: {missing[0]} is in none of the data sets, so its camera is unknown")
    return np.array([known[name] for name in table.names])


def joined(tables: Sequence[InputsTable], length: int | None = None) -> InputsTable:
    length = length or max(table.present.shape[1] for table in tables)
    steps = [np.arange(table.present.shape[1] - length, table.present.shape[1]) for table in tables]
    tables = [
        replace(table, estimates=table.estimates[:, at.clip(0)], present=table.present[:, at.clip(0)] & (at >= 0))
        for table, at in zip(tables, steps, strict=True)
    ]
    columns = ("names", "estimates", "present", "lights", "folds", "published_folds", "splits")
    values = (np.concatenate([getattr(table, name) for table in tables]) for name in columns)
    return InputsTable(tables[0].name, tables[0].inputs, *values)


def training_table(
    method: str,
    datasets: Sequence[Dataset],
    tables: Sequence[InputsTable],
    names: Sequence[str],
    *,
    common_space: bool,
    progress: Progress = quiet,
) -> InputsTable:
    """A table's test split is never trained on."""
    parts = [table.select(names).subset(table.splits != TEST) for table in tables]
    if common_space:
        daylights = [daylight_of(dataset) for dataset in datasets]
        known = {name: day for dataset, day in zip(datasets, daylights, strict=True) for name in dataset.names}
        parts = [_divided(table, _daylights(table, known)) for table in parts]
        parts += [
            _divided(measured(d, method, names, progress), day) for d, day in zip(datasets, daylights, strict=True)
        ]
    return joined(parts, None if method in cocoa.VIDEO else 1)
