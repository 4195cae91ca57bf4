"""`learn`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options, stills
from greycard.cli.display import number, print_table, progress_bar, say
from greycard.errors import counted

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions


@click.command()
@stills.paths
@click.option("--from", "lights", type=options.FILE, help="Take the edits from this CSV, and not from sidecars.")
@click.option(
    "--edited",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Take the edits from these finished pictures, paired by name.",
)
@click.option("-o", "--output", type=options.PATH, required=True, metavar="taste.json", help="The taste to write.")
@options.group(options.model, options.read_options, options.pool, options.overwrite)
def learn(paths: Sequence[Path], lights: Path | None, output: Path, read_options: "ReadOptions", **given: Any) -> None:
    """Learn your taste from pictures whose balance you have set. Use it with --taste."""
    from greycard.balance.light_sources import Estimated
    from greycard.batch.running import open_pool
    from greycard.fitting.edits import read_edits
    from greycard.fitting.taste import notices_about, taste_of

    options.at_most_one(from_=lights, edited=given["edited"])
    failures: list[str] = []
    inputs, estimated = stills.find(paths, failures), Estimated(model=options.check_model("auto", given["model"]))
    options.check_outputs(output, overwrite=given["overwrite"], inputs=[found.path for found in inputs])
    with open_pool(given["jobs"], given["scheduler"]) as pool, progress_bar() as progress:
        edits, unread = read_edits(inputs, lights, given["edited"], read_options, estimated, pool, progress)
    stills.fail(failures, *unread)
    if unedited := len(inputs) - len(edits) - len(unread):
        say(f"passed over {counted(unedited, 'picture')} without a balance that you set")
    taste = taste_of(edits)
    taste.save(output, overwrite=given["overwrite"])
    days = len({edit.day for edit in edits})
    held_back = "on days that were held back" if days > 1 else "on held-back runs of that day, which flatters it"
    say(f"learned from {counted(taste.edits, 'edit')} of {counted(days, 'day')}; the errors are {held_back}")
    print_table(["balance", "degrees from your edits"], [[name, number(error)] for name, error in taste.errors.items()])
    for notice in notices_about(taste):
        say(notice)
    print(output)
    stills.finish(failures)


COMMANDS = (learn,)
