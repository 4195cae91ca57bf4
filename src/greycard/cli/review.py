"""`report`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options, stills
from greycard.cli.display import progress_bar

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions


def _reading_options() -> list[str | Path]:
    """Those that were given, as arguments for another command."""
    given, arguments = click.get_current_context().params, list[str | Path]()
    for name in ("camera", "encoding", "black_level", "white_level", "mask", "flat"):
        if (value := given[name]) is not None:
            text = ",".join(map(str, value if isinstance(value, tuple) else [value]))
            arguments += [f"--{name.replace('_', '-')}", value if isinstance(value, Path) else text]
    return arguments + [f"--{name.replace('_', '-')}" for name in ("restore", "true_colours") if given[name]]


@click.command()
@stills.paths
@click.option("-o", "--output", type=options.PATH, required=True, metavar="FILE.html", help="The page to write.")
@options.group(options.chart, options.measuring, options.beyond_the_light)
@options.group(stills.each, options.estimation, options.read_options, options.pool, options.overwrite)
def report(paths: Sequence[Path], output: Path, read_options: "ReadOptions", **given: Any) -> None:
    """Write one page for reviewing a shoot by scene, and setting any photo's or shot's light."""
    from greycard.balance import edits
    from greycard.balance.recolouring import summary_of
    from greycard.balance.series import in_series
    from greycard.batch import running
    from greycard.render.amount import Amount
    from greycard.report import review
    from greycard.storage.output import write_bytes

    light_source = options.light_source(given, "chart", "background", "match", options=read_options)
    amount = Amount(way=options.way(given))
    failures: list[str] = []
    passed_over: list[Path] = []
    pictures, clips = stills.pictures_and_clips(paths)
    stills_found = [found.path for found in stills.find(pictures, failures, passed_over=passed_over, clips=clips)]
    files, cards = [*stills_found, *clips], list[review.Card]()
    options.check_outputs(output, overwrite=given["overwrite"], inputs=files)
    jobs = (
        (file, partial(review.cards, file.absolute(), str(file), read_options, light_source, len(files), amount))
        for file in files
    )
    with running.open_pool(given["jobs"], given["scheduler"]) as pool, progress_bar() as progress:
        for count, outcome in enumerate(pool.run(jobs), 1):
            progress("reviewing", count, len(files))
            if isinstance(outcome, running.Failure):
                stills.fail(failures, outcome.message)
            else:
                cards += outcome
    findings = [card.examined.finding for card in cards]
    findings = list(map(edits.at_last, findings)) if given["each"] else in_series(findings)
    pairs = list(zip(cards, findings, strict=True))
    stills.fail(failures, *(f"{card.name}: {new.series.failure}" for card, new in pairs if new.series.failure))
    cards = [
        replace(card, examined=replace(card.examined, finding=new)) for card, new in pairs if not new.series.failure
    ]
    notices = stills.Notices(len(cards))
    for card in cards:
        notices.about(
            card.examined.label(card.name), (*(found := card.examined.finding).notices, *summary_of(found.recolouring))
        )
    notices.finish()
    if cards:
        page = review.page(cards, failures, paths, _reading_options(), output.parent, passed_over)
        write_bytes(output, page, overwrite=given["overwrite"], inputs=files)
        print(output)
    stills.finish(failures)


COMMANDS = (report,)
