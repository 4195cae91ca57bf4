"""`video`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options
from greycard.cli.display import progress_bar, say
from greycard.errors import require

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions


@click.command()
@click.argument("source", type=options.PATH, metavar="IN")
@click.option(
    "-o", "--output", type=options.PATH, metavar="OUT", help="The clip to write: .mp4, .mov, .mkv, .webm or .avi."
)
@click.option("--lock", is_flag=True, help="One balance for each shot.")
@click.option("--csv", "table", type=options.PATH, help="Write each frame's light to this file.")
@click.option("--plot", type=options.PATH, help="Draw the track to this file.")
@click.option(
    "--lut", type=options.PATH, metavar="FILE.cube", help="Write each shot's correction as a LUT. It implies --lock."
)
@options.light
@options.chart
@options.measuring
@click.option("--like", type=options.FILE, help="Remove the light of this picture, or of this clip's first shot.")
@options.strength
@options.mood
@click.option(
    "--crf", type=click.IntRange(0, 51), default=18, show_default=True, help="Quality; lower is better and larger."
)
@click.option(
    "--fps", type=options.Between(0.01, 10_000), default=30, show_default=True, help="For a folder of frames."
)
@click.option(
    "--range", type=click.Choice(["full", "limited"]), help="The clip's range, where it is not flagged or is wrong."
)
@options.group(options.estimation, options.read_options, options.overwrite)
def video(
    source: Path, output: Path | None, table: Path | None, plot: Path | None, read_options: "ReadOptions", **given: Any
) -> None:
    """Balance a clip, or a folder of frames, steadily within each shot."""
    require("video", "av")
    from greycard.files.clip.writer import Output, container_of
    from greycard.render.amount import Amount
    from greycard.video.job import VideoJob, open_footage
    from greycard.video.track_table import write_track

    lut, like, overwrite = given["lut"], given["like"], given["overwrite"]
    if not (output or table or plot or lut):
        raise click.UsageError("give a clip to write, with -o OUT; or only --lut, --csv or --plot")
    if lut is not None and lut.suffix.lower() != ".cube":
        raise click.UsageError(f"end the name of a LUT in .cube, not {lut.name}")
    options.at_most_one(like=like, match=given["match"], temperature=given["temperature"])
    options.at_most_one(patch=given["patch"], temperature=given["temperature"])
    if plot is not None:
        require("report", "matplotlib")
        from greycard.report import figures
    with options.wrong_call():
        if output is not None:
            container_of(output)
        if plot is not None:
            figures.format_of(plot)
    estimated, amount = options.light_source(given), Amount(given["strength"], given["mood"])
    ways = [name for name in ("patch", "chart", "background", "match", "temperature") if given[name]]
    fixed = options.light_source(given, *ways, options=read_options) if ways else None
    inputs = list(source.iterdir()) if source.is_dir() else [source]
    options.check_outputs(output, table, plot, lut, overwrite=overwrite, inputs=inputs)
    footage = open_footage(source, read_options, given["fps"], given["range"])
    with progress_bar() as progress:
        job = VideoJob(footage, read_options, estimated, fixed, like, given["tint"], amount, progress)
        track = job.track(lock=given["lock"] or bool(lut))
        for notice in track.notices:
            say(f"{source}: {notice}")
        for written in (luts := job.write_luts(track, lut, overwrite=overwrite) if lut else []):
            print(written.path)
            if len(luts) > 1:
                say(f"{written.path} is for {written.span}")
        if output is not None:
            if dropped := job.write_clip(track, Output(output, given["crf"], overwrite, footage.paths)):
                say(f"{source}: the output could not keep {', '.join(dict.fromkeys(dropped))}")
            print(output)
    if table is not None:
        write_track(track, table, overwrite=overwrite, inputs=inputs)
    if plot is not None:
        figures.save(figures.track_plot(track), plot, overwrite=overwrite, inputs=inputs)


COMMANDS = (video,)
