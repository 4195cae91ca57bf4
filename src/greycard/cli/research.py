"""`evaluate` and `reproduce`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import models, options
from greycard.cli.display import number, print_table, progress_bar, say
from greycard.papers import STUDIES

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions

_STATISTICS = ("count", "mean", "median", "trimean", "best25", "worst25", "p95", "max")
_as_json = click.option("--json", "as_json", is_flag=True, help="JSON instead of a table.")


def _interval(bounds: Sequence[float]) -> str:
    return f"{bounds[0]:z.2f} to {bounds[1]:z.2f}"


def _print_reports(reports: Sequence[dict[str, Any]]) -> None:
    rows = []
    for report in reports:
        parts = [report["sets"], report["cameras"]]
        groups = {f"  {name}": figures for part in parts if len(part) > 1 for name, figures in part.items()}
        for label, figures in ({report["method"]: report} | dict(sorted(groups.items()))).items():
            covered = f"{figures['within_radius']:.0%}" if "within_radius" in figures else "-"
            rows.append(
                [label, *(number(figures[name]) for name in _STATISTICS), _interval(figures["mean_interval"]), covered]
            )
    print_table(["method", *_STATISTICS, "mean, 95%", "in radius"], rows)
    for rival in reports[1:]:
        change = f"{rival['difference']:+.2f} degrees (95%: {_interval(rival['difference_interval'])})"
        print(f"{rival['method']} against {rival['against']}: {change}, Wilcoxon p = {rival['wilcoxon_p']:.2g}")


@click.command()
@models.datasets
@click.option(
    "--protocol", type=click.Choice(["folds", "unseen"]), help="Train afresh, and test on each fold or set in turn."
)
@click.option("--hold-out", multiple=True, metavar="NAME", help="With a protocol, only this fold or set.")
@click.option("--seed", "seeds", type=click.IntRange(0), multiple=True, help="With a protocol; repeat it to average.")
@click.option("--keep", type=options.PATH, metavar="DIR", help="Keep the protocol's models here, and use them again.")
@click.option(
    "--photos",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="With a protocol, a folder of good photos for dense to learn from as well.",
)
@models.casts
@click.option("--errors", type=options.PATH, metavar="FILE.csv", help="Write each image's estimate and errors.")
@click.option(
    "--model", "files", type=options.FILE, multiple=True, help="Weights that you trained; repeat it to compare."
)
@click.option(
    "--method",
    "names",
    multiple=True,
    metavar="NAME",
    help="Any method that `estimate` takes, your own MODULE:FUNCTION, or a table's column; repeat it to compare.",
)
@options.group(_as_json, models.training, options.read_options, options.overwrite)
def evaluate(
    paths: Sequence[Path], names: Sequence[str], files: Sequence[Path], read_options: "ReadOptions", **given: Any
) -> None:
    """Score methods on labelled data, in degrees. Each after the first is compared with the first."""
    from greycard.datasets.good_photos import read_good_photos
    from greycard.estimators.migration import load_model
    from greycard.evaluation import comparison, protocols
    from greycard.evaluation.contest import contest_of, methods_named
    from greycard.training.job import read_labelled

    protocol = given["protocol"]
    if protocol and files:
        raise click.UsageError("a protocol trains its own models; to start them from yours, use --init")
    if not protocol and any(
        given[name] for name in ("hold_out", "seeds", "keep", "init", "steps", "members", "inputs", "photos")
    ):
        raise click.UsageError("the options for training need --protocol folds or --protocol unseen")
    with options.wrong_call():
        loaded = {str(file): load_model(file) for file in files}
    data, used = read_labelled(paths, read_options, say)
    with options.wrong_call():
        methods = methods_named(list(dict.fromkeys(names)) or ["auto"], data)
    if files:
        methods.pop("auto", None)  # With a file, auto is the method that it holds.
    contest = contest_of(methods, data)
    data = contest.data
    for notice in contest.notices:
        say(notice)
    options.check_outputs(given["errors"], overwrite=given["overwrite"], inputs=[*used, given["init"]])
    splits = protocols.splits_of(protocol, data, given["hold_out"]) if protocol else []
    photos = [read_good_photos(given["photos"], given["casts"])] if given["photos"] else []
    with progress_bar() as progress:

        def trained(name: str) -> list[Any]:
            settings = [models.training_options([], name, seed, given) for seed in given["seeds"] or [0]]
            return [protocols.cross_validate(splits, its, given["keep"], progress, photos) for its in settings]

        runs = contest.runs(splits, trained, progress)
        if splits and "auto" in runs:
            method = models.training_options([], "auto", 0, given).method
            runs = {method if name == "auto" else name: scores for name, scores in runs.items()}
        runs |= {name: [comparison.score_all(model, data, progress)] for name, model in loaded.items()}
    reports = comparison.reports(runs)
    for report in reports:
        if report["trained_on"]:
            advice = "use other data, or --protocol" if not protocol else "use a starting model that has not seen them"
            say(f"{comparison.flattery(report)}; {advice}")
    if given["errors"]:
        comparison.write_errors(runs, given["errors"], overwrite=given["overwrite"])
    if given["as_json"]:
        print(*map(json.dumps, reports), sep="\n")
    else:
        _print_reports(reports)


def _cell(row: dict[str, Any], name: str) -> str:
    theirs = row.get("published", {}).get(name)
    return number(row.get(name)) + ("" if theirs is None else f" ({number(theirs)})")


@click.command()
@click.argument("study", type=click.Choice(list(STUDIES)), metavar="STUDY")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="Holds estimates/ and thumbnails/.",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="plots",
    show_default=True,
    metavar="DIR",
    help="Where plots are drawn.",
)
@click.option(
    "--effort", type=options.Between(0, 100, min_open=True), default=1.0, help="Scale every training run's steps."
)
@options.group(_as_json, options.overwrite)
def reproduce(study: str, data: Path, output: Path, effort: float, as_json: bool, overwrite: bool) -> None:
    """Run one of the papers' studies, and print our figures with the published ones in brackets."""
    from greycard.papers.context import Context

    with progress_bar() as progress:
        context = Context(data, output, effort, progress, overwrite)
        rows = context.run(study)
    if as_json:
        print(json.dumps(rows))
    else:
        hidden = ("published", "count", "runs", "best25", "against", "unseen_lights_count")
        names = list(
            dict.fromkeys(
                n for row in rows.values() for n, v in row.items() if n not in hidden and not isinstance(v, list)
            )
        )
        print_table(
            ["ours (published)", *names],
            [[label, *(_cell(row, name) for name in names)] for label, row in rows.items()],
        )
    for note in context.notes:
        say(note)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
def data(folder: Path) -> None:
    """Download and pack the public data that reproduce, the protocols and the shipped weights need. It resumes."""
    from greycard.datasets.public.packing import TERMS, download

    print(f"The data has its owners' terms:\n{TERMS}", file=sys.stderr)
    with progress_bar() as progress:
        for part in download(folder, progress):
            print(part, flush=True)


reproduce.epilog = f"STUDY is one of: {', '.join(STUDIES)}."
COMMANDS = (evaluate, reproduce, data)
