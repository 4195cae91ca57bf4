"""A table's estimates, joined by name to the data sets that hold the same images."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from greycard.colour.angles import recovery_error
from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import InputsTable
from greycard.datasets.picture_names import bare_name
from greycard.errors import InputError
from greycard.types import Array

_SAME_LABEL = 0.25
"""Degrees by which rounding may set two copies of one label apart."""


@dataclass(frozen=True, eq=False)
class Column:
    """One method's lights, by the name of the data set and of the image."""

    lights: Mapping[tuple[str, str], Array]

    def covers(self, dataset: Dataset) -> Array:
        return np.array([(dataset.name, name) in self.lights for name in dataset.names], bool)

    def lights_of(self, dataset: Dataset) -> Array:
        return np.array([self.lights[dataset.name, name] for name in dataset.names])


def joined_column(method: str, tables: Sequence[InputsTable], datasets: Sequence[Dataset]) -> Column:
    """Folders and extensions are ignored. Where images share a name, their labels tell them apart."""
    rows: dict[str, list[tuple[Array, Array]]] = defaultdict(list)
    holders = [table.tested.select([method]) for table in tables if method in table.inputs]
    for table in holders:
        for name, label, light in zip(table.names, table.lights, table.stills[:, 0], strict=True):
            rows[bare_name(name)].append((label, light))
    lights, where = {}, " and ".join(table.name for table in holders)
    for dataset in datasets:
        for name, label in zip(dataset.names, dataset.lights, strict=True):
            if not (namesakes := rows.get(bare_name(name))):
                continue
            apart = recovery_error([own_label for own_label, _ in namesakes], label)
            if apart.min() > _SAME_LABEL:
                raise InputError(
                    f"the true light of {name} differs by {apart.min():.1f} degrees between {where} and "
                    f"{dataset.name}, so they are not the same images, or not the same labels"
                )
            lights[dataset.name, name] = namesakes[apart.argmin()][1]
    if not lights:
        raise InputError(f"no image in {where} has the name of one in the data sets, so {method} cannot be compared")
    return Column(lights)
