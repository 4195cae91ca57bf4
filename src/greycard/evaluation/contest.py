"""From what a user names to the methods to score, and the images that all of them are scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from greycard.datasets.dataset import Dataset
from greycard.datasets.inputs import InputsTable, input_name
from greycard.errors import InputError, ModelError
from greycard.estimators import registry
from greycard.estimators.own_function import Function, import_function, name_of, names_a_function
from greycard.evaluation.columns import joined_column
from greycard.evaluation.comparison import Method, score_all
from greycard.evaluation.protocols import Data, Split
from greycard.evaluation.scoring import Scores
from greycard.types import Progress, quiet


@dataclass(frozen=True, eq=False)
class Contest:
    methods: dict[str, Method]
    data: list[Data]
    notices: list[str]

    def runs(
        self, splits: Sequence[Split], trained: Callable[[str], list[Scores]], progress: Progress = quiet
    ) -> dict[str, list[Scores]]:
        """Each method's scores. With a protocol's `splits`, one that learns is `trained` afresh, by its name."""
        tested, runs = [part for _, _, parts in splits for part in parts] or self.data, {}
        for name, method in self.methods.items():
            if splits and (name == "auto" or name in registry.TRAINED):
                runs[name] = trained(name)
            else:
                runs[name] = [score_all(method, tested, progress)]
        return runs


def _is_ours(name: str) -> bool:
    try:
        registry.check_name(name)
    except ModelError:
        return False
    return True


def _named(given: str | Function, columns: Sequence[str], *, has_pictures: bool) -> tuple[str, Method]:
    """A name that is both a column and one of our methods means the method, if there are pictures to run it on."""
    if callable(given):
        return name_of(given), given
    if not isinstance(given, str):
        raise ModelError(f"a method is a function or a name, got {given!r:.60}")
    if input_name(given) in columns and not (has_pictures and _is_ours(given)):
        return input_name(given), input_name(given)
    try:
        name = registry.check_name(given)
    except ModelError as error:
        if names_a_function(given):
            return given, import_function(given)
        choices = f"one of the columns {', '.join(columns)}" if columns else "module:function"
        raise ModelError(f"{error}; or give {choices}") from None
    return name, name


def methods_named(given: Sequence[str | Function], data: Sequence[Data]) -> dict[str, Method]:
    """By the names that their reports carry. Two functions of one name, such as two lambdas, are numbered."""
    columns = list(dict.fromkeys(name for part in data if isinstance(part, InputsTable) for name in part.inputs))
    has_pictures = any(isinstance(part, Dataset) for part in data)
    methods: dict[str, Method] = {}
    for place, contestant in enumerate(given, 1):
        name, method = _named(contestant, columns, has_pictures=has_pictures)
        methods[f"{name}#{place}" if name in methods else name] = method
    return methods


def contest_of(methods: dict[str, Method], data: Sequence[Data]) -> Contest:
    """A column that is given with data sets is joined to them, and images that it lacks are left out for all."""
    datasets = [part for part in data if isinstance(part, Dataset)]
    tables = [part for part in data if isinstance(part, InputsTable)]
    columns = {
        name: joined_column(method, tables, datasets)
        for name, method in methods.items()
        if datasets and isinstance(method, str) and not _is_ours(method)
    }
    if not columns:
        return Contest(methods, list(data), [])
    total = sum(map(len, datasets))
    for column in columns.values():
        datasets = [dataset.subset(column.covers(dataset)) for dataset in datasets]
    if not (kept := sum(map(len, datasets))):
        raise InputError(f"no image has an estimate from each of {', '.join(columns)}")
    notices = (
        [f"only {kept} of the {total} images are in the table, so all are scored on those"] if kept < total else []
    )
    notices += [
        f"{name} is run on the pictures; to score the table's column of that name, rename it"
        for name in methods
        if name not in columns and any(name in table.inputs for table in tables)
    ]
    return Contest(methods | columns, [dataset for dataset in datasets if len(dataset)], notices)
