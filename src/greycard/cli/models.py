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
    from greycard.pictures.read_options import ReadOptions
    from greycard.training.options import Options

datasets = click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="DATASET...")
casts = click.option("--casts", type=options.FILE, help="A table of those among the good photos that have a cast.")
training = options.group(
    click.option("--init", metavar="FILE", help="Fine-tune this model file, or the shipped model of this name."),
    click.option("--steps", type=options.COUNT, help="Batches to train on.  [default: by method and size of data]"),
    click.option("--members", type=click.IntRange(1, 32), help="Networks in the ensemble, for dense and cocoa."),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME",
        help="A method, column or MODULE:FUNCTION to fuse; repeat it.",
    ),
    click.option("--select", type=options.COUNT, metavar="N", help="Choose cocoa's N inputs on validation data."),
    click.option(
        "--candidates",
        type=click.Choice(["k-means", "uniform", "mixture"]),
        default="k-means",
        help="For multi-hypothesis.",
    ),
    click.option(
        "--recipe", type=click.Choice(["ours", "paper"]), default="ours", help="For cocoa: whose way to train."
    ),
    click.option("--portable", is_flag=True, help="Keep nothing that is particular to the training cameras."),
)


def training_options(paths: Sequence[Path], method: str, seed: int, given: dict[str, Any]) -> "Options":
    from greycard.training.job import options_for

    require("train", "torch")
    names = ("steps", "members", "inputs", "candidates", "portable", "select", "recipe")
    with options.wrong_call():
        return options_for(paths, method, given["init"], seed=seed, **{name: given[name] for name in names})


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
@casts
@options.group(training, options.method, options.read_options, options.overwrite)
def train(
    paths: Sequence[Path], output: Path, method: str, seed: int, read_options: "ReadOptions", **given: Any
) -> None:
    """Train or fine-tune a model on data sets; dense-rendered on folders of good photos too; or cocoa on tables.

    If it is stopped, the same command resumes dense and multi-hypothesis from the checkpoint beside the output.
    """
    from greycard.training.job import train_and_save

    settings = training_options(paths, method, seed, given)
    options.check_outputs(output, overwrite=given["overwrite"], inputs=[given["init"]])
    with progress_bar() as progress:
        details = {"casts": given["casts"], "overwrite": given["overwrite"], "say": say, "progress": progress}
        model = train_and_save(paths, settings, read_options, output, **details)
    if settings.select:
        _say_selection(model)
    print(output)


COMMANDS = (train,)
