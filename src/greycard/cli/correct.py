"""`correct`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options, stills
from greycard.cli.display import progress_bar, say
from greycard.errors import counted
from greycard.render.delivery import BEST_QUALITY, MOST_STOPS, Delivery

if TYPE_CHECKING:
    from greycard.batch.reruns import Done
    from greycard.pictures.read_options import ReadOptions

_PICTURES = ("jpg", "png", "tiff", "webp", "heic")
_BALANCES = ("xmp", "darktable", "rawtherapee", "dng")


def _check_new_folder(output: Path, paths: Sequence[Path]) -> None:
    from greycard.files.formats import is_picture

    if output.exists():
        raise click.UsageError(f"-o names a folder, and {output} is a file")
    if len(paths) == 1 and paths[0].is_file() and is_picture(output):
        raise click.UsageError(
            f"-o names a folder, and {output} looks like a picture; the output takes its input's name, "
            "and --format sets its kind"
        )


def _summary_of(written: Mapping[Path, "Done"]) -> str:
    changes = {path: done.change for path, done in written.items() if done.change}
    changed = sorted(changes, key=changes.__getitem__, reverse=True)
    largest = ", ".join(f"{path} ({changes[path]:.1f} degrees)" for path in changed[: stills.NAMED])
    developed = sum(done.is_developed and not done.change for done in written.values())
    counts = f"{len(changed)} changed, {len(written) - len(changed) - developed} unchanged"
    counts += f", {developed} developed as shot" if developed else ""
    return f"{counts}; the most: {largest}" if changed else counts


@click.command()
@stills.paths
@click.option(
    "-o", "--output", type=options.PATH, metavar="DIR", help="The folder to write to. Only sidecars can do without."
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(_PICTURES + _BALANCES, case_sensitive=False),
    help="By default raws become JPEG and photos keep their format. The last four hold the balance alone.",
)
@options.strength
@options.mood
@options.even_exposure
@options.light
@options.chart
@options.measuring
@options.beyond_the_light
@click.option("--like", type=options.FILE, help="Remove this picture's light from all of them.")
@stills.together
@stills.each
@click.option("--from", "saved", type=options.FILE, help="Apply the lights in this CSV.")
@click.option(
    "--exposure",
    type=options.Between(-MOST_STOPS, MOST_STOPS),
    metavar="STOPS",
    help="Make the pictures brighter, or darker if negative.",
)
@click.option("--quality", type=click.IntRange(1, BEST_QUALITY), metavar="N", help="For JPEG, WebP and HEIC.")
@click.option("--size", type=click.IntRange(1), metavar="PIXELS", help="Shrink the longest side to at most this.")
@options.group(options.estimation, options.read_options, options.pool, options.overwrite)
def correct(
    paths: Sequence[Path], output: Path | None, kind: str | None, read_options: "ReadOptions", **given: Any
) -> None:
    """Write balanced pictures, named after their inputs. A second run skips what is done."""
    from greycard.balance import edits
    from greycard.batch import editor_output, planning, running, shoot
    from greycard.render.amount import Amount

    if output is None and kind not in editor_output.SIDECARS:
        raise click.UsageError("give a folder to write to, with -o DIR")
    if output is not None and not output.is_dir():
        _check_new_folder(output, paths)
    like, saved, together = given["like"], given["saved"], given["together"]
    options.at_most_one(like=like, together=together, from_=saved, temperature=given["temperature"])
    options.at_most_one(from_=saved, patch=given["patch"], chart=given["chart"], temperature=given["temperature"])
    options.at_most_one(from_=saved, background=given["background"], match=given["match"])
    options.at_most_one(like=like, match=given["match"])
    options.at_most_one(from_=saved, tint=given["tint"])
    options.at_most_one(each=given["each"], together=together)
    for other in ("each", "together", "like", "saved", "patch", "chart", "background", "temperature"):
        options.at_most_one(even_exposure=given["even_exposure"], **{other.replace("saved", "from"): given[other]})
    delivery = Delivery(given["exposure"], given["quality"], given["size"])
    if (delivery.is_given or given["even_exposure"]) and kind in _BALANCES:
        raise click.UsageError(
            f"the exposure, --quality and --size are for pictures, and {kind} holds the balance alone"
        )
    if ((way := options.way(given)) or given["flat"]) and kind in _BALANCES:
        raise click.UsageError(f"{kind} holds the balance alone, so not --{way or 'flat'}; write pictures")
    light_source = options.light_source(
        given, "patch", "chart", "background", "match", "temperature", "tint", options=read_options
    )
    failures: list[str] = []
    chosen = planning.for_editor(stills.find(paths, failures, output), kind, output)
    for notice in chosen.notices:
        say(notice)
    inputs = chosen.files
    amount = Amount(given["strength"], given["mood"], delivery, given["even_exposure"], way)
    work = shoot.Shoot(
        output,
        kind,
        read_options,
        light_source,
        amount,
        given["overwrite"],
        like,
        together,
        saved,
        given["each"],
        options.named_files(),
    )
    counts, notices = Counter({"written": 0, "already done": 0}), stills.Notices(len(inputs))
    written: dict[Path, Done] = {}
    with running.open_pool(given["jobs"], given["scheduler"]) as pool, progress_bar() as progress:
        for found, done in zip(inputs, work.correct(inputs, pool, progress), strict=True):
            if isinstance(done, running.Failure):
                stills.fail(failures, done.message)
                continue
            counts[done.outcome] += 1
            notices.about(found.path, done.notices)
            if done.outcome == "written":
                written[found.path] = done
                print(output / done.target.relative_to(output.absolute()) if output else done.target, flush=True)
    notices.finish()
    if written:
        say(_summary_of(written))
    methods = Counter(done.method for done in written.values())
    if methods[edits.EDIT]:
        say(f"{counted(methods[edits.EDIT], 'shot')} took the balance that you set in an editor")
    if methods[edits.CARRIED]:
        source = "a matched shot" if given["match"] else "your edit"
        say(f"the balance of {source} was carried to {counted(methods[edits.CARRIED], 'shot')}; --each turns that off")
    stills.finish_writing(counts, failures, says_counts=bool(counts["already done"]) or len(inputs) > 1)


COMMANDS = (correct,)
