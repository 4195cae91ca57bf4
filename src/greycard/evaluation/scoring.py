"""Scoring an estimator on labelled data, by the same path that users' pictures take."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from greycard.balance.light_sources import Estimated
from greycard.colour.angles import recovery_error, reproduction_error
from greycard.core.light import Estimate
from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import TEST, InputsTable
from greycard.errors import ModelError
from greycard.estimators import cocoa
from greycard.estimators.base import Estimator, SequenceEstimator
from greycard.estimators.common_space import daylight_of_labels
from greycard.estimators.model_file import Model
from greycard.evaluation import metrics
from greycard.pictures.packed import ChannelsLast
from greycard.types import Array, Progress, quiet


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry for each image. `radii` is NaN without a posterior; `seen` marks images that the model trained on."""

    cameras: Array
    names: Array
    truths: Array
    lights: Array
    radii: Array
    seen: Array

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        """In one order whatever the protocol's, so that two methods' scores pair up."""
        columns = [np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)]
        order = np.lexsort((columns[1], columns[0]))
        return cls(*(column[order] for column in columns))

    @property
    def errors(self) -> Array:
        return recovery_error(self.lights, self.truths)

    def _summary(self, keep: Array) -> dict[str, Any]:
        errors, radii = self.errors[keep], self.radii[keep]
        summary = metrics.summarise(errors) | {"mean_interval": metrics.mean_interval(errors)}
        summary["reproduction_mean"] = float(reproduction_error(self.lights[keep], self.truths[keep]).mean())
        return summary | (metrics.calibration(errors, radii) if np.isfinite(radii).all() else {})

    def report(self) -> dict[str, Any]:
        """The pooled statistics, then those of each set and each camera."""
        families = np.array([name.partition("-")[0] for name in self.cameras])
        cameras = {str(name): self._summary(self.cameras == name) for name in np.unique(self.cameras)}
        sets = {str(name): self._summary(families == name) for name in np.unique(families)}
        for name, summary in sets.items():
            means = [camera["mean"] for camera_name, camera in cameras.items() if camera_name.partition("-")[0] == name]
            summary["geometric_mean_of_cameras"] = float(np.prod(means) ** (1 / len(means)))
        whole = self._summary(np.ones(len(self.names), bool))
        return whole | {"trained_on": int(self.seen.sum()), "sets": sets, "cameras": cameras}


def _seen(model: Model | None, data: Dataset | InputsTable) -> Array:
    """A few shots share a name or a label by chance, so one fingerprint alone counts only when most images match."""
    matches = np.isin(data.fingerprints(), model.seen if model else np.zeros(0, np.uint64))
    return np.asarray(matches.all(1) | (matches & (matches.mean(0) > 0.5)).any(1))


def estimates_of(estimator: Estimator, dataset: Dataset, progress: Progress = quiet) -> list[Estimate]:
    """A sequence model sees each burst's frames in order."""
    found: list[Estimate] = []
    for burst in dataset.bursts():
        running = estimator.stream() if isinstance(estimator, SequenceEstimator) else estimator
        for index in burst:
            found.append(Estimated(estimator=running).find(ChannelsLast(dataset.image(index))).estimate)
            progress(f"scoring {dataset.name}", len(found), len(dataset))
    return found


def score(estimator: Estimator, dataset: Dataset, progress: Progress = quiet) -> Scores:
    found = estimates_of(estimator, dataset, progress)
    lights, radii = np.array([e.illuminant for e in found]), np.array([e.radius for e in found], float)
    seen = _seen(getattr(estimator, "model", None), dataset)
    return Scores(np.full(len(dataset), dataset.name), dataset.names, dataset.lights, lights, radii, seen)


def score_lights(lights: Array, dataset: Dataset) -> Scores:
    """Lights from outside greycard, which come with no radius and no record of their training."""
    count = len(dataset)
    no_radii, unseen = np.full(count, np.nan), np.zeros(count, bool)
    return Scores(np.full(count, dataset.name), dataset.names, dataset.lights, lights, no_radii, unseen)


def score_table(method: Model | str, table: InputsTable) -> Scores:
    """A COCOA model, or one of the table's own columns, on its test split if it has one."""
    tested = table.tested
    if isinstance(method, str):
        lights = tested.select([method]).stills[:, 0]
    elif method.method in (*cocoa.STILLS, *cocoa.VIDEO):
        daylight = np.ones(3)
        if method.settings["common_space"]:
            if tested is table:
                raise ModelError(f"{table.name} does not say what camera it is from, which this model needs to know")
            daylight = daylight_of_labels(table.lights[table.splits != TEST])
        lights = (
            cocoa.fuse(method, tested.select(method.settings["inputs"]).estimates / daylight, tested.present) * daylight
        )
    else:
        raise ModelError(f"{method.method} needs pictures, and {table.name} holds only estimates")
    seen = _seen(None if isinstance(method, str) else method, tested)
    name = table.name.replace("\\", "/").rpartition("/")[2]
    return Scores(np.full(len(tested), name), tested.names, tested.lights, lights, np.full(len(tested), np.nan), seen)
