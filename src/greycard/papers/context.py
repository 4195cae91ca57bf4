"""What every study is given, and the training runs that COCOA's studies share."""

import itertools
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from greycard.colour.angles import recovery_error
from greycard.datasets.dataset import Dataset, read_datasets
from greycard.datasets.inputs import InputsTable, read_inputs_table
from greycard.errors import InputError, require
from greycard.papers import STUDIES
from greycard.types import Array, Progress, quiet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from greycard.models.cocoa import CocoaNetwork

Rows = dict[str, dict[str, Any]]
SEEDS = 3
_STILLS_STEPS = 3000
_LEAST_SHARE_OF_STEPS = 0.25


def published(*values: float | None, names: str = "mean median trimean p95 max") -> dict[str, Any]:
    return {"published": {name: value for name, value in zip(names.split(), values, strict=False) if value is not None}}


def quoted(methods: dict[str, Any], names: str = "mean median trimean p95 max") -> Rows:
    """Rows for other people's methods, which have the paper's figures and none of ours."""
    return {f"{method} (quoted)": published(*figures, names=names) for method, figures in methods.items()}


@dataclass(frozen=True)
class Context:
    """`effort` scales every training run's steps. `notes` collects what the reader should know of the result."""

    data: Path
    plots: Path
    effort: float = 1.0
    progress: Progress = quiet
    overwrite: bool = False
    notes: list[str] = field(default_factory=list)

    def run(self, study: str) -> Rows:
        module, _, function = STUDIES[study].partition(":")
        rows: Rows = getattr(import_module(f"greycard.papers.{module}"), function)(self)
        return rows

    def table(self, name: str) -> InputsTable:
        folder = self.data / "estimates" if (self.data / "estimates").is_dir() else self.data
        return read_inputs_table(folder / f"{name}.csv")

    def thumbnails(self, *families: str) -> list[Dataset]:
        root = self.data / "thumbnails" if (self.data / "thumbnails").is_dir() else self.data
        if missing := [family for family in families if not any(root.glob(f"{family}-*"))]:
            raise InputError(f"{root} has no {missing[0]}-* data sets, which this study needs")
        return read_datasets(folder for family in families for folder in sorted(root.glob(f"{family}-*")))

    def steps(self, full: int) -> int:
        require("train", "torch", "sklearn")
        return max(round(full * self.effort), 2)

    def draw(self, name: str, figure: "Figure") -> None:
        """An earlier run's plot is kept, and this one numbered, unless `overwrite` is set."""
        from greycard.report.figures import save

        names = (self.plots / f"{name}{f'-{count}' if count > 1 else ''}.png" for count in itertools.count(1))
        path = next(path for path in names if self.overwrite or not path.exists())
        save(figure, path, overwrite=self.overwrite)
        self.notes.append(f"drew {path}")


@dataclass(frozen=True, eq=False)
class CrossValidated:
    """COCOA's image model on each fold for each seed. Member `seed * folds + k` never saw fold k."""

    network: "CocoaNetwork"
    table: InputsTable
    fold_of_row: Array

    @classmethod
    def train(
        cls, context: Context, table: InputsTable, folds: Array, *, seeds: int = SEEDS, share: float = 1.0
    ) -> "CrossValidated":
        """`share` is the part of each training side that is used."""
        steps = context.steps(round(_STILLS_STEPS * max(share**0.5, _LEAST_SHARE_OF_STEPS)))
        import torch

        from greycard.models.cocoa import Stills
        from greycard.training import cocoa as training

        index, runs = np.unique(folds, return_inverse=True)[1], []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            for fold in range(index.max() + 1):
                rows = rng.permutation(np.flatnonzero(index != fold))
                runs.append(training.Run.holding_out(rows[: max(round(len(rows) * share), 2)], rng))
        recipe = replace(training.recipe_for("cocoa"), steps=steps)
        torch.manual_seed(0)
        network = Stills(len(runs), len(table.inputs))
        training.fit(network, table, runs, recipe, 0, context.progress)
        return cls(network, table, index)

    def lights(self, estimates: Array | None = None) -> Array:
        """Seeds x N x 3, each from the member that held its row out. `estimates` replace the table's."""
        from greycard.training.cocoa import predict

        estimates = self.table.stills if estimates is None else estimates
        sizes = np.bincount(self.fold_of_row)
        rows = np.array([np.resize(np.flatnonzero(self.fold_of_row == k), sizes.max()) for k in range(len(sizes))])
        seeds = self.network.members // len(rows)
        bursts = estimates[np.tile(rows, (seeds, 1)), None]  # Members x rows x 1 frame x inputs x 3
        lights = np.empty((seeds, len(estimates), 3))
        lights[:, rows.ravel()] = predict(self.network, bursts, np.ones(bursts.shape[:3])).reshape(seeds, -1, 3)
        return lights

    def errors(self, estimates: Array | None = None) -> Array:
        return recovery_error(self.lights(estimates), self.table.lights)
