"""The options that mean the same in every command."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from greycard.cli.display import say
from greycard.errors import Error
from greycard.types import METHODS, EncodingName

if TYPE_CHECKING:
    from greycard.balance.light_sources import LightSource
    from greycard.pictures.read_options import ReadOptions
    from greycard.render.amount import Way

Command = Callable[..., Any]
PATH = click.Path(path_type=Path, readable=False)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


@contextmanager
def wrong_call() -> Iterator[None]:
    """A fault in an option is a wrong call, with status 2, and not the failure of an input."""
    try:
        yield
    except Error as error:
        raise click.UsageError(str(error)) from None


class Between(click.FloatRange):
    """A range that NaN is not in."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail("nan is not a number", param, ctx)
        return number


def _numbers(kind: type, counts: tuple[int, ...], wanted: str) -> Callable[[Any, Any, str | None], Any]:
    def parse(ctx: Any, param: Any, text: str | None) -> Any:
        if text is None:
            return None
        try:
            values = tuple(kind(part) for part in text.split(","))
        except ValueError:
            values = ()
        if len(values) not in counts or not all(map(math.isfinite, values)):
            raise click.BadParameter(f"expected {wanted}")
        return values[0] if len(values) == 1 else values

    return parse


def _method(ctx: Any, param: Any, value: Any) -> Any:
    from greycard.estimators.registry import check_name

    with wrong_call():
        return check_name(value)


def group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_level = _numbers(float, (1, 3), "one number, or R,G,B")
method = click.option(
    "--method", default="auto", metavar="NAME", callback=_method, help=f"{', '.join(METHODS)} or grey-edge:N,P,SIGMA."
)
model = click.option("--model", type=FILE, help="Weights that you trained.")
caution = click.option(
    "--caution",
    type=Between(0, 1),
    default=0.5,
    help="For photos: at 0 any cast goes in full, and at 1 only a nearly certain one.  [default: 0.5]",
)
taste = click.option("--taste", type=FILE, help="Balance as you would, by a file from greycard learn.")
estimation = group(method, model, caution, taste)
patch = click.option(
    "--patch", metavar="X,Y,W,H", callback=_numbers(int, (4,), "X,Y,W,H in pixels"), help="Measure a grey card here."
)


def _with_detector(ctx: Any, param: Any, wanted: bool) -> bool:
    """A missing extra is said once, and not for each file."""
    if wanted:
        from greycard.balance.chart import opencv

        opencv()
    return wanted


chart = click.option(
    "--chart", is_flag=True, callback=_with_detector, help="Measure the light on a ColorChecker or SpyderCheckr 24."
)
measuring = group(
    click.option("--background", is_flag=True, help="The plain ground, such as paper or a backdrop, is neutral."),
    click.option("--match", type=FILE, help="Give the colour of this picture or clip of the same view."),
)
strength = click.option(
    "--strength", type=Between(0, 1), default=1.0, help="How much of the cast to remove.  [default: 1]"
)
mood = click.option(
    "--mood", type=Between(0, 1), default=0.0, help="How much of the light's warmth or coolness to leave.  [default: 0]"
)
even_exposure = click.option(
    "--even-exposure", is_flag=True, help="Give shots or frames of one view a smooth brightness."
)
flat = click.option("--flat", type=FILE, help="Divide out the shading that this picture of a plain surface shows.")
beyond_the_light = group(
    click.option("--restore", is_flag=True, help="Mend faded prints, slides and film, and pictures under water."),
    click.option("--true-colours", is_flag=True, help="With --chart: fit all of a ColorChecker's colours."),
    flat,
)


def way(given: Mapping[str, Any]) -> "Way | None":
    """What `beyond_the_light` asks for."""
    from greycard.render.amount import way_of

    for other in ("true_colours", "together", "match", "even_exposure"):
        at_most_one(restore=given["restore"], **{other: given.get(other)})
    at_most_one(true_colours=given["true_colours"], together=given.get("together"))
    if given["true_colours"] and not (given["chart"] or given.get("saved")):
        raise click.UsageError("--true-colours needs --chart")
    return way_of(restore=given["restore"], true_colours=given["true_colours"])


light = group(
    click.option("--temperature", type=Between(1667, 100_000), metavar="K", help="Remove a light of this temperature."),
    click.option("--tint", type=Between(-150, 150), metavar="N", help="The light's tint, on Adobe's scale."),
    patch,
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace existing outputs. Inputs are never replaced.")
pool = group(
    click.option("--jobs", type=COUNT, help="Files at a time.  [default: one for each core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths."),
)


def read_options(command: Command) -> Command:
    """Five options, which the command receives as one `read_options`."""

    @wraps(command)
    def with_reading(
        camera: Path | None, encoding: str | None, black_level: Any, white_level: Any, mask: Path | None, **rest: Any
    ) -> Any:
        from greycard.colour.spaces import named
        from greycard.core.camera import Camera
        from greycard.files.sensor_data_sheet import matrix_fault
        from greycard.pictures.read_options import ReadOptions

        with wrong_call():
            if encoding is not None:
                named(encoding)
            given = ReadOptions(
                Camera.load(camera) if camera else None, encoding, black_level, white_level, mask and mask.absolute()
            )
            if flat := rest.get("flat"):
                from greycard.pictures.opening import with_flat

                given = with_flat(given, flat)
        if given.camera and given.camera.xyz_to_camera and (fault := matrix_fault(given.camera.matrix_at(6504))):
            say(f"{camera}: {fault}")
        return command(read_options=given, **rest)

    encodings = f"{', '.join(get_args(EncodingName))}. The first is a sensor's own RGB."
    return group(
        click.option("--camera", type=FILE, help="A camera file; the pixels are then sensor data."),
        click.option("--encoding", metavar="NAME", help=encodings),
        click.option("--black-level", metavar="N", callback=_level, help="The stored value of black."),
        click.option("--white-level", metavar="N", callback=_level, help="The stored value at which the sensor clips."),
        click.option("--mask", type=FILE, help="A picture that is white where pixels may be used."),
    )(with_reading)


def named_files() -> list[Path]:
    """Those that the command's options name."""
    ctx = click.get_current_context()
    values = (ctx.params.get(param.name or "") for param in ctx.command.params if param.type is FILE)
    return [path for value in values for path in (value if isinstance(value, tuple) else (value,)) if path]


def check_outputs(*outputs: Path | None, overwrite: bool, inputs: Any = ()) -> None:
    """Before any work: no output may be another, an existing file, or a file that any argument names."""
    from greycard.storage.output import check_target

    written = [path for path in outputs if path is not None]
    if len({path.resolve() for path in written}) < len(written):
        raise click.UsageError("two outputs have the same name")
    for path in written:
        check_target(path, overwrite=overwrite, inputs=[*named_files(), *inputs])


def check_model(method: str, model: Path | None) -> Path | None:
    """The model's absolute path, once it is known to load and to suit the method."""
    from greycard.estimators import registry

    if model is not None:
        with wrong_call():
            registry.load(method, model)
    return model and model.absolute()


def light_source(given: Mapping[str, Any], *wanted: str, options: "ReadOptions | None" = None) -> "LightSource":
    """From the `estimation` options, and those other options of `light_sources.light_source` that are `wanted`."""
    from greycard.balance import light_sources

    chosen = {name: given[name] for name in ("caution", "taste", *wanted)}
    model = check_model(given["method"], given["model"])
    with wrong_call():
        return light_sources.light_source(given["method"], model, options=options, **chosen)


def at_most_one(**given: Any) -> None:
    used = [
        f"--{name.rstrip('_').replace('_', '-')}"
        for name, value in given.items()
        if value is not None and value is not False
    ]
    if len(used) > 1:
        raise click.UsageError(f"{used[0]} and {used[1]} cannot be used together")
