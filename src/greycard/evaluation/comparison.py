"""Several methods on the same images: their reports, how they differ, and each image's errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from greycard.colour.angles import reproduction_error
from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import InputsTable
from greycard.errors import ModelError
from greycard.estimators import registry
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import Model
from greycard.estimators.own_function import Function, light_of
from greycard.evaluation import metrics
from greycard.evaluation.columns import Column
from greycard.evaluation.protocols import Data
from greycard.evaluation.scoring import Scores, score, score_lights, score_table
from greycard.storage.output import write_bytes
from greycard.storage.text import as_cell, csv_line
from greycard.types import Array, Progress, quiet

Method = str | Function | Column
"""A name is one of greycard's methods or, on a table, one of its columns."""
Runs = Mapping[str, Sequence[Scores]]
"""Each method's scores, once for each seed."""


def _lights_of(function: Function, dataset: Dataset, progress: Progress) -> Array:
    lights = []
    for name, image in zip(dataset.names, dataset.images(), strict=True):
        lights.append(light_of(function, image, f"{name} of {dataset.name}"))
        progress(f"scoring {dataset.name}", len(lights), len(dataset))
    return np.array(lights)


def _score_pictures(method: Method | Model, dataset: Dataset, progress: Progress) -> Scores:
    if isinstance(method, str):
        return score(registry.for_image(dataset.image(0), method), dataset, progress)
    if isinstance(method, Model):
        return score(registry.from_model(method), dataset, progress)
    if isinstance(method, Column):
        return score_lights(method.lights_of(dataset), dataset)
    return score_lights(_lights_of(method, dataset, progress), dataset)


def _score_estimates(method: Method | Model, table: InputsTable) -> Scores:
    if not isinstance(method, str | Model):
        raise ModelError(f"a function needs pictures, and {table.name} holds only estimates")
    if method == "auto":
        raise ModelError(
            f"{table.name} holds only estimates; give --method with one of its columns or cocoa, or --model"
        )
    if isinstance(method, str) and method in registry.TRAINED and method not in table.inputs:
        method = load_model(registry.shipped_path(method))
    return score_table(method, table)


def score_all(method: Method | Model, data: Sequence[Data], progress: Progress = quiet) -> Scores:
    """A method by its name, as shipped; a user's function or column; or a model."""
    return Scores.joined(
        [
            _score_pictures(method, part, progress) if isinstance(part, Dataset) else _score_estimates(method, part)
            for part in data
        ]
    )


def _averaged(values: Sequence[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: _averaged([value[key] for value in values]) for key in values[0]}
    return values[0] if isinstance(values[0], int) else np.mean(values, 0).tolist()


def reports(runs: Runs) -> list[dict[str, Any]]:
    """Statistics are averaged over seeds. Each method after the first is tested against the first."""
    found = [{"method": name, **_averaged([scores.report() for scores in its_runs])} for name, its_runs in runs.items()]
    errors = [np.mean([scores.errors for scores in its_runs], 0) for its_runs in runs.values()]
    for report, its_errors in zip(found[1:], errors[1:], strict=True):
        report |= {"against": found[0]["method"], **metrics.compare(its_errors, errors[0])}
    return found


def flattery(report: Mapping[str, Any]) -> str:
    """What to say of a method that was scored on its own training images."""
    seen = f"{report['trained_on']} of these {report['count']} images"
    return f"{report['method']} was trained on {seen}, so its score flatters it"


def write_errors(runs: Runs, path: Path, *, overwrite: bool) -> None:
    lines = [
        csv_line(
            ["method", "run", "dataset", "name", "r", "g", "b", "error", "reproduction_error", "radius", "trained_on"]
        )
    ]
    for method, its_runs in runs.items():
        for run, scores in enumerate(its_runs):
            table = np.column_stack(
                [scores.lights, scores.errors, reproduction_error(scores.lights, scores.truths), scores.radii]
            )
            for camera, name, values, seen in zip(scores.cameras, scores.names, table, scores.seen, strict=True):
                numbers = ["" if np.isnan(value) else f"{value:.6f}" for value in values]
                lines.append(csv_line([as_cell(method), run, as_cell(camera), as_cell(name), *numbers, int(seen)]))
    write_bytes(path, "".join(lines).encode(errors="replace"), overwrite=overwrite)
