"""`adapt` and `export`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from greycard.cli import options
from greycard.cli.display import number, print_table, progress_bar, say
from greycard.errors import require

if TYPE_CHECKING:
    from greycard.pictures.read_options import ReadOptions
    from greycard.types import Array


def _print_differences(by_shot: Mapping[Path, "Array"]) -> None:
    import numpy as np

    from greycard.colour.colorchecker import NAMES

    patches = np.array(list(by_shot.values())).T
    rows = [*zip(NAMES, patches, strict=True), ("mean", np.nanmean(patches, 0)), ("max", np.nanmax(patches, 0))]
    cells = [[name, *("clipped" if np.isnan(value) else number(value, 2) for value in row)] for name, row in rows]
    print_table(["CIEDE2000", *map(str, by_shot)], cells)


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH...]")
@click.option("--chart", is_flag=True, help="Fit colour matrices from the ColorChecker in the shots.")
@click.option(
    "--temperature",
    "temperatures",
    type=options.Between(1667, 100_000),
    multiple=True,
    metavar="K",
    help="That of the chart's light. Repeat it for a warm and a cool one.",
)
@click.option("--matrix", type=options.FILE, help="The XYZ-to-camera matrix for D65: nine numbers, or a camera file.")
@click.option("--spectra", type=options.FILE, help="Sensitivities: a CSV of wavelength,r,g,b, or rawtoaces JSON.")
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="camera.json", help="The camera file to write."
)
@options.group(options.model, options.read_options, options.overwrite)
def adapt(
    paths: Sequence[Path],
    matrix: Path | None,
    spectra: Path | None,
    output: Path,
    read_options: "ReadOptions",
    **given: Any,
) -> None:
    """Fit a new camera without training: from a chart, a matrix, spectra, a data set, or unlabelled shots."""
    from greycard.datasets.dataset import is_dataset
    from greycard.files.sensor_data_sheet import read_matrix
    from greycard.fitting.shots import from_spectra
    from greycard.fitting.sources import Fitting

    chart, temperatures = given["chart"], given["temperatures"]
    if not paths and (chart or not (matrix or spectra)):
        raise click.UsageError("give shots of the chart" if chart else "give shots, --matrix or --spectra")
    if temperatures and not chart:
        raise click.UsageError("--temperature is that of a chart's light, so it needs --chart")
    if not chart and len(paths) > 1 and any(map(is_dataset, paths)):
        raise click.UsageError("give one data set, or unlabelled shots, but not several or both")
    inside = [file for path in paths for file in (path.rglob("*") if path.is_dir() and output.exists() else [path])]
    options.check_outputs(output, overwrite=given["overwrite"], inputs=inside)
    fitting = Fitting(read_options, options.check_model("dense", given["model"]))
    known = [read(path) for read, path in ((from_spectra, spectra), (read_matrix, matrix)) if path]
    try:
        with progress_bar() as fitting.progress:
            camera = fitting.camera(paths, known, chart=chart, temperatures=temperatures)
    finally:
        for line in (*fitting.notices, *fitting.problems):
            say(line)
    camera.save(output, overwrite=given["overwrite"])
    if fitting.differences:
        _print_differences(fitting.differences)
    print(output)
    click.get_current_context().exit(1 if fitting.problems else 0)


def _graph(
    method: str, model: Path | None, read_options: "ReadOptions", caution: float, corrects: bool, batch: bool
) -> bytes:
    require("onnx", "onnx", "onnxscript")
    import numpy as np

    from greycard.estimators import registry
    from greycard.export.building import batched
    from greycard.export.models import to_onnx

    with options.wrong_call():
        usual = (
            "srgb" if registry.load(method, model).name == "dense-rendered" and not read_options.camera else "linear"
        )
        like = replace(read_options, encoding=read_options.encoding or usual).image(np.zeros((1, 1, 3), np.float32))
        graph = to_onnx(registry.for_image(like, method, model), like, caution=caution, corrects=corrects)
    return batched(graph) if batch else graph


def _tuning_file(method: str, model: Path | None, read_options: "ReadOptions") -> bytes:
    from greycard.export.libcamera import tuning_file

    if read_options.camera is None:
        raise click.UsageError("a tuning file describes a camera; give one with --camera FILE")
    if method != "auto" or model or read_options != type(read_options)(read_options.camera):
        raise click.UsageError("a tuning file holds the camera's colours alone, so it takes only --camera")
    return tuning_file(read_options.camera)


@click.command()
@click.option("-o", "--output", type=options.PATH, required=True, metavar="FILE", help="The file to write.")
@click.option("--format", "kind", type=click.Choice(["onnx", "libcamera"], False), default="onnx", show_default=True)
@click.option("--correct", "corrects", is_flag=True, help="Add the corrected picture to the graph's outputs.")
@click.option("--batch", is_flag=True, help="Give the graph's inputs and outputs a first axis.")
@options.group(options.method, options.model, options.caution, options.read_options, options.overwrite)
def export(output: Path, kind: str, method: str, model: Path | None, read_options: "ReadOptions", **given: Any) -> None:
    """Write a model as ONNX, or a camera's part of a Raspberry Pi tuning file for libcamera.

    The graph goes from pixels to illuminant, with the camera, encoding and levels built in.
    """
    from greycard.storage.output import write_bytes

    if kind == "onnx" and read_options.mask is not None:
        raise click.UsageError("a graph takes no mask; set the pixels that it should ignore to NaN")
    if kind == "onnx" and output.suffix.lower() == ".json":
        raise click.UsageError(f"{output} would hold an ONNX graph; for a tuning file, add --format libcamera")
    options.check_outputs(output, overwrite=given["overwrite"])
    if kind == "onnx":
        data = _graph(method, model, read_options, given["caution"], given["corrects"], given["batch"])
    else:
        data = _tuning_file(method, model, read_options)
    write_bytes(output, data, overwrite=given["overwrite"])
    print(output)


COMMANDS = (adapt, export)
