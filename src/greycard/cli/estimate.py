"""`estimate`."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options, stills
from greycard.cli.display import number, print_as_utf8, print_table, progress_bar
from greycard.errors import require

if TYPE_CHECKING:
    from greycard.balance.light_sources import LightSource
    from greycard.batch.examining import Examined
    from greycard.batch.running import Failure, Pool
    from greycard.core.light import Alternative, Estimate
    from greycard.pictures.read_options import ReadOptions


def _kelvin(light: "Estimate") -> str:
    from greycard.core.light import is_on_scale

    if light.temperature is None or light.tint is None:
        return "-"
    return number(light.temperature, 0) if is_on_scale(light.temperature, light.tint) else "off scale"


def _alternative(other: "Alternative", light: "Estimate") -> str:
    from greycard.core.light import describe

    kelvin, (r, _, b) = _kelvin(describe(other.illuminant, light)), other.illuminant
    return f"{f'{kelvin} K' if kelvin.isdecimal() else f'r {r:.2f} b {b:.2f}'} ({other.probability:.0%})"


def _row(name: str, light: "Estimate") -> list[str]:
    r, _, b = light.illuminant
    numbers = number(r, 3), number(b, 3), _kelvin(light), number(light.tint, 0), number(light.radius, 1)
    others = ", ".join(_alternative(other, light) for other in light.alternatives)
    status = "left alone" if light.left_alone else light.status
    return [name, *numbers, others or "-", status, light.method, number(light.scene, 0)]


def _plot(path: Path, plot: Path, read_options: "ReadOptions", light_source: "LightSource", overwrite: bool) -> None:
    from greycard.pictures.opening import open_file
    from greycard.report import figures

    with open_file(path, read_options) as picture:
        figure = figures.estimate_plot(path.name, picture.image, light_source.find(picture).estimate)
    figures.save(figure, plot, overwrite=overwrite, inputs=[path])


def _shots(
    clips: Sequence[Path], read_options: "ReadOptions", light_source: "LightSource", pool: "Pool"
) -> Iterator[tuple[Path, "Examined | Failure"]]:
    for clip in clips:
        from greycard.video.job import shots_of

        (shots,) = pool.run([(clip, partial(shots_of, clip.absolute(), read_options, light_source))])
        yield from ((clip, shot) for shot in (shots if isinstance(shots, list) else [shots]))


@click.command()
@stills.paths
@click.option("--json", "as_json", is_flag=True, help="One JSON object on a line for each file.")
@click.option("--csv", "as_csv", is_flag=True, help="The CSV that `correct --from` reads.")
@click.option(
    "--plot", type=options.PATH, help="Draw one picture before and after, its posterior and its alternatives."
)
@options.group(options.patch, options.chart, options.measuring, options.flat, stills.together, stills.each)
@options.group(options.estimation, options.read_options, options.pool, options.overwrite)
def estimate(
    paths: Sequence[Path], as_json: bool, as_csv: bool, plot: Path | None, read_options: "ReadOptions", **given: Any
) -> None:
    """Find the colour of the light in raw files and photos, or folders of them, and in each shot of a clip."""
    from greycard.balance import series
    from greycard.batch import running, shoot
    from greycard.batch.examining import Files
    from greycard.files import estimates_table as estimates
    from greycard.storage.text import csv_line

    options.at_most_one(json=as_json, csv=as_csv)
    options.at_most_one(plot=plot, together=given["together"])
    options.at_most_one(each=given["each"], together=given["together"])
    options.at_most_one(chart=given["chart"], patch=given["patch"])
    light_source = options.light_source(given, "patch", "chart", "background", "match", options=read_options)
    failures: list[str] = []
    pictures, clips = stills.pictures_and_clips(paths)
    if clips and given["together"]:
        raise click.UsageError("--together is for pictures; each shot of a clip has its own light")
    inputs = stills.find(pictures, failures, clips=clips)
    if plot is not None:
        require("report", "matplotlib")
        from greycard.report.figures import format_of

        with options.wrong_call():
            format_of(plot)
        if clips:
            raise click.UsageError("for the plot of a clip, use greycard video --plot")
        if len(inputs) != 1:
            raise click.UsageError(f"--plot draws one picture, not {len(inputs)}; for many, use greycard report")
        options.check_outputs(plot, overwrite=given["overwrite"], inputs=[inputs[0].path])
    rows: list[list[str]] = []
    columns = [*estimates.COLUMNS, *[estimates.MASK] * given["chart"], *[estimates.SHOT] * bool(clips)]
    if as_csv:
        print_as_utf8(csv_line(columns))
    is_series = not (given["each"] or given["together"]) and len(inputs) > 1
    for_stills = series.ForSeries(light_source) if is_series else light_source
    pooling = series.together if given["together"] else series.in_series if is_series else None
    notices = stills.Notices(len(inputs) + len(clips))
    with running.open_pool(given["jobs"], given["scheduler"]) as pool, progress_bar() as progress:
        results = shoot.estimate_all(inputs, Files(read_options), for_stills, pooling, pool, progress)
        of_pictures = ((found.path, examined) for found, examined in results)
        for path, examined in chain(of_pictures, _shots(clips, read_options, light_source, pool)):
            if isinstance(examined, running.Failure):
                stills.fail(failures, examined.message)
                continue
            name, light, shot = str(path), examined.finding.estimate, examined.shot
            notices.about(examined.label(name), light.notices)
            if as_json:
                place = {"shot": shot.number, "start": shot.start, "end": shot.end} if shot else {}
                print(json.dumps({"file": name, **place, **light.to_dict()}), flush=True)
            elif as_csv:
                print_as_utf8(csv_line(map(examined.cells(name).get, columns)))
            else:
                rows.append(_row(examined.label(name), light))
    if rows:
        print_table(["file", "r", "b", "kelvin", "tint", "radius", "alternatives", "status", "method", "scene"], rows)
    notices.finish()
    if plot is not None and not failures:
        _plot(inputs[0].path, plot, read_options, light_source, given["overwrite"])
    stills.finish(failures)


COMMANDS = (estimate,)
