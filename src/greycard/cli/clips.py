"""`video`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options, stills
from greycard.cli.display import progress_bar, say
from greycard.errors import require
from greycard.types import Progress

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions
    from greycard.video.job import VideoJob

    _JobFor = Callable[[Path, Progress], VideoJob]


def _one(source: Path, output: Path | None, job_for: "_JobFor", given: Mapping[str, Any]) -> None:
    from greycard.files.clip.writer import Output, container_of
    from greycard.video.track import write_track

    table, plot, lut, overwrite = given["table"], given["plot"], given["lut"], given["overwrite"]
    if not (output or table or plot or lut):
        raise click.UsageError("give a clip to write, with -o OUT; or only --lut, --csv or --plot")
    if lut is not None and lut.suffix.lower() != ".cube":
        raise click.UsageError(f"end the name of a LUT in .cube, not {lut.name}")
    if plot is not None:
        require("report", "matplotlib")
        from greycard.report import figures
    with options.wrong_call():
        if output is not None:
            container_of(output)
        if plot is not None:
            figures.format_of(plot)
    inputs = list(source.iterdir()) if source.is_dir() else [source]
    options.check_outputs(output, table, plot, lut, overwrite=overwrite, inputs=inputs)
    with progress_bar() as progress:
        job = job_for(source, progress)
        track = job.track(lock=given["lock"] or bool(lut))
        for notice in track.notices:
            say(f"{source}: {notice}")
        for written in (luts := job.write_luts(track, lut, overwrite=overwrite) if lut else []):
            print(written.path)
            if len(luts) > 1:
                say(f"{written.path} is for {written.shot.span}")
        if output is not None:
            for notice in job.write_clip(track, Output(output, given["crf"], overwrite, job.footage.paths)):
                say(f"{source}: {notice}")
            print(output)
    if table is not None:
        write_track(track, table, overwrite=overwrite, inputs=inputs)
    if plot is not None:
        figures.save(figures.track_plot(track), plot, overwrite=overwrite, inputs=inputs)


def _into_folder(clips: Sequence[Path], folder: Path | None, job_for: "_JobFor", given: Mapping[str, Any]) -> None:
    from greycard.batch import running
    from greycard.files.formats import is_clip
    from greycard.video.clip_folder import ClipFolder, names_of_outputs

    if given["table"] or given["plot"] or given["lut"]:
        raise click.UsageError("--csv, --plot and --lut are for one clip, with -o naming a clip or left out")
    if folder is None or (not folder.is_dir() and (folder.exists() or is_clip(folder))):
        raise click.UsageError("give a folder to write the clips to, with -o DIR")
    if frames := next((clip for clip in clips if clip.is_dir()), None):
        raise click.UsageError(f"{frames} is a folder; name its clips, or give a folder of frames a run of its own")
    names, inputs = names_of_outputs(clips), [*clips, *options.named_files()]
    target = ClipFolder(folder, given["crf"], given["lock"], given["overwrite"], inputs, given["range"])
    counts, failures = Counter({"written": 0, "already done": 0}), list[str]()
    with progress_bar() as progress:
        for clip, name in zip(clips, names, strict=True):
            done = running.outcome(clip, lambda: target.write(job_for(clip, progress), name))  # noqa: B023
            if isinstance(done, running.Failure):
                stills.fail(failures, done.message)
                continue
            counts[done.outcome] += 1
            for notice in done.notices:
                say(f"{clip}: {notice}")
            if done.outcome == "written":
                print(done.target, flush=True)
    stills.finish_writing(counts, failures)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=options.PATH, metavar="IN...")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="OUT",
    help="The clip to write: .mp4, .mov, .mkv, .webm or .avi. Or a folder, where a second run skips what is done.",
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
@options.beyond_the_light
@click.option("--like", type=options.FILE, help="Remove the light of this picture, or of this clip's first shot.")
@click.option("--from", "saved", type=options.FILE, help="Apply each shot's light in this CSV.")
@options.strength
@options.mood
@options.even_exposure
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
def video(sources: Sequence[Path], output: Path | None, read_options: "ReadOptions", **given: Any) -> None:
    """Balance clips, or a folder of frames, steadily within each shot."""
    require("video", "av")
    from greycard.files.estimates_table import SavedEstimates
    from greycard.render.amount import Amount
    from greycard.video.job import VideoJob, open_footage

    ways = {name: given[name] for name in ("patch", "chart", "background", "match", "temperature")}
    options.at_most_one(like=given["like"], match=given["match"], temperature=given["temperature"])
    options.at_most_one(from_=given["saved"], **ways)
    for other in ("like", "tint"):
        options.at_most_one(from_=given["saved"], **{other: given[other]})
    for other in (*ways, "tint"):
        options.at_most_one(restore=given["restore"], **{other: given[other]})
    if given["flat"] and given["lut"]:
        raise click.UsageError("a LUT cannot hold --flat, which differs from place to place; write a clip")
    light_source = options.light_source(given, *ways, options=read_options)
    if given["saved"] and any(source.is_dir() for source in sources):
        raise click.UsageError("--from is for clips; for a folder of pictures, use greycard correct --from")
    saved = SavedEstimates(given["saved"], sources) if given["saved"] else None
    amount = Amount(given["strength"], given["mood"], evens_exposure=given["even_exposure"], way=options.way(given))

    def job_for(source: Path, progress: Progress) -> VideoJob:
        footage = open_footage(source, read_options, given["fps"], given["range"])
        return VideoJob(footage, read_options, light_source, given["like"], saved, given["tint"], amount, progress)

    if len(sources) > 1 or (output and (output.is_dir() or not output.suffix) and not sources[0].is_dir()):
        _into_folder(list({source.resolve(): source for source in sources}.values()), output, job_for, given)
    else:
        _one(sources[0], output, job_for, given)


COMMANDS = (video,)
