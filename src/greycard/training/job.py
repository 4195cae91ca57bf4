"""From paths and a user's options to a saved model, for `greycard train` and `greycard.train`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from greycard.balance.checks import dataset_notices
from greycard.datasets.dataset import Dataset, holds_datasets, read_datasets
from greycard.datasets.good_photos import read_good_photos
from greycard.datasets.inputs import InputsTable, read_inputs_table
from greycard.errors import ModelError, require
from greycard.estimators import registry
from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.migration import load_model
from greycard.estimators.model_file import Model
from greycard.pictures.read_options import ReadOptions
from greycard.storage.output import check_target
from greycard.training.options import Options
from greycard.types import FilePath, Progress

Say = Callable[[str], None]


def read_labelled(
    paths: Sequence[Path], options: ReadOptions, say: Say
) -> tuple[list[Dataset | InputsTable], list[Path]]:
    """Data sets and tables of estimates, and every file that they were read from."""
    tables = [path for path in paths if path.is_file()]
    datasets = read_datasets([path for path in paths if not path.is_file()], options)
    for notice in (notice for dataset in datasets for notice in dataset_notices(dataset)):
        say(notice)
    files = [file for dataset in datasets for file in dataset.files]
    return [*datasets, *map(read_inputs_table, tables)], [*tables, *files]


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not holds_datasets(path)


def options_for(paths: Sequence[Path], method: str, init: FilePath | None, **others: Any) -> Options:
    """`init` is a model file, or the name of a shipped model."""
    require("train", "torch")
    if paths and all(map(_is_plain_folder, paths)) and method in ("auto", RENDERED) and init is None:
        init = RENDERED  # A user's own photos are too few to start from nothing.
    start = None if init is None else load_model(registry.shipped_path(str(init)) if init in registry.TRAINED else init)
    method = (start.method if start else SENSOR) if method == "auto" else method
    if method not in registry.TRAINED:
        raise ModelError(f"{method} has nothing to train; choose from {', '.join(registry.TRAINED)}")
    return Options(method, init=start, **others)


def train_and_save(
    paths: Sequence[Path],
    options: Options,
    read_options: ReadOptions,
    output: Path,
    *,
    casts: Path | None,
    overwrite: bool,
    say: Say,
    progress: Progress,
    more: Sequence[Dataset] = (),
) -> Model:
    from greycard.training import recipes

    labelled, files = read_labelled([path for path in paths if not _is_plain_folder(path)], read_options, say)
    folders = [read_good_photos(path, casts) for path in paths if _is_plain_folder(path)]
    inputs = [*files, *(file for folder in folders for file in folder.files), casts]
    check_target(output, overwrite=overwrite, inputs=inputs)
    checkpoint = output.with_name(output.name + ".checkpoint")
    model = recipes.train([*labelled, *more, *folders], options, checkpoint, progress)
    model.save(output, overwrite=overwrite)
    checkpoint.unlink(missing_ok=True)
    return model
