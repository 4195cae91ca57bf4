"""`train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options
from greycard.cli.display import printable, progress_bar, say
from greycard.errors import require

if TYPE_CHECKING:
    from greycard.estimators.model_file import Model
    from greycard.evaluation.protocols import Data
    from greycard.pictures.read_options import ReadOptions
    from greycard.training.options import Options

datasets = click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="DATASET...")
training = options.group(
    click.option("--init", metavar="FILE", help="Fine-tune this model file, or the shipped model of this name."),
    click.option("--steps", type=options.COUNT, help="Batches to train on.  [default: by method and size of data]"),
    click.option("--members", type=click.IntRange(1, 32), help="Networks in the ensemble, for dense and cocoa."),
    click.option(
        "--input", "inputs", multiple=True, metavar="NAME", help="A method or column for cocoa to fuse; repeat it."
    ),
    click.option("--select", type=options.COUNT, metavar="N", help="Choose cocoa's N inputs on validation data."),
    click.option(
        "--candidates",
        type=click.Choice(["k-means", "uniform", "mixture"]),
        default="k-means",
        help="For multi-hypothesis.",
    ),
    click.option("--portable", is_flag=True, help="Keep nothing that is particular to the training cameras."),
)


def read_data(paths: Sequence[Path], read_options: "ReadOptions") -> tuple[list["Data"], list[Path]]:
    """Data sets and tables of estimates, and every file that they were read from."""
    from greycard.balance.checks import dataset_notices
    from greycard.datasets.dataset import read_datasets
    from greycard.datasets.inputs import read_inputs_table

    files = [path for path in paths if path.is_file()]
    found = read_datasets([path for path in paths if not path.is_file()], read_options)
    for dataset in found:
        for notice in dataset_notices(dataset):
            say(notice)
    return [*found, *map(read_inputs_table, files)], [*files, *(file for dataset in found for file in dataset.files)]


def training_options(method: str, seed: int, given: dict[str, Any]) -> "Options":
    require("train", "torch")
    from greycard.estimators import registry
    from greycard.estimators.migration import load_model
    from greycard.training.options import Options

    name = given["init"]
    with options.wrong_call():
        init = None if name is None else load_model(registry.shipped_path(name) if name in registry.TRAINED else name)
    method = (init.method if init else "dense") if method == "auto" else method
    if method not in registry.TRAINED:
        raise click.UsageError(f"{method} has nothing to train; choose from {', '.join(registry.TRAINED)}")
    names = ("steps", "members", "inputs", "candidates", "portable", "select")
    return Options(method, seed, init=init, **{name: given[name] for name in names})


def _say_selection(model: "Model") -> None:
    from greycard.training.selection import milliseconds

    names = model.settings["inputs"]
    print("inputs  validation error  milliseconds  added")
    for count, error in enumerate(model.settings["selection"], 1):
        cost = milliseconds(model.method, names[:count])
        shown_cost = "unknown" if cost is None else f"{cost:.2f}"
        print(f"{count:6}  {error:16.2f}  {shown_cost:>12}  {printable(names[count - 1])}")


@click.command()
@datasets
@click.option("-o", "--output", type=options.PATH, required=True, metavar="FILE", help="The model to write.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--casts", type=options.FILE, help="A table of those among the good photos that have a cast.")
@options.group(training, options.method, options.read_options, options.overwrite)
def train(
    paths: Sequence[Path], output: Path, method: str, seed: int, read_options: "ReadOptions", **given: Any
) -> None:
    """Train or fine-tune a model on data sets; dense-rendered on folders of good photos too; or cocoa on tables.

    If it is stopped, the same command resumes dense and multi-hypothesis from the checkpoint beside the output.
    """
    from greycard.datasets.dataset import holds_datasets
    from greycard.datasets.good_photos import read_good_photos

    plain = [path for path in paths if path.is_dir() and not holds_datasets(path)]
    if plain and len(plain) == len(paths) and method in ("auto", "dense-rendered") and given["init"] is None:
        given["init"] = "dense-rendered"  # A user's own photos are too few to start from nothing.
    settings = training_options(method, seed, given)
    from greycard.training import recipes

    labelled, files = read_data([path for path in paths if path not in plain], read_options)
    folders = [read_good_photos(path, given["casts"]) for path in plain]
    data, files = [*labelled, *folders], [*files, *(file for folder in folders for file in folder.files)]
    options.check_outputs(output, overwrite=given["overwrite"], inputs=[*files, given["init"]])
    checkpoint = output.with_name(output.name + ".checkpoint")
    with progress_bar() as progress:
        model = recipes.train(data, settings, checkpoint, progress)
    model.save(output, overwrite=given["overwrite"])
    checkpoint.unlink(missing_ok=True)
    if settings.select:
        _say_selection(model)
    print(output)


COMMANDS = (train,)
