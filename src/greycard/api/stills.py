"""Finding and removing the light of single pictures, batches and series."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from greycard.api.batches import for_each
from greycard.api.options import (
    AnyPicture,
    CorrectOptions,
    Encoded,
    EstimateOptions,
    Kind,
    Light,
    Lights,
    PilImage,
    Tensor,
    reading_and_light,
    warn,
    with_estimate_options,
)
from greycard.balance.balancing import Result, balance
from greycard.balance.finding import Finding
from greycard.balance.light_sources import Given, LightSource
from greycard.balance.series import ForSeries, in_series
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.errors import InputError, UnmeasurableError
from greycard.files.formats import format_of_output
from greycard.pictures import batches, tensors
from greycard.pictures.opening import in_memory, is_encoded, is_file, open_picture
from greycard.pictures.picture import InMemory
from greycard.pictures.read_options import ReadOptions
from greycard.pictures.ycbcr import is_in_planes
from greycard.render.amount import Amount, way_of
from greycard.render.correction import TABLE_SIDE, Correction
from greycard.render.delivery import Delivery
from greycard.storage.output import check_target, write_bytes
from greycard.types import Array, EncodingName, FilePath

_BGRA = [2, 1, 0, 3]
_LARGEST_TABLE = 256
_ONE_MOMENT = datetime.min
"""The time that every array is given, so that a series of them keeps its order and has no pause."""


def _found(source: Any, options: ReadOptions, chosen: LightSource) -> Finding:
    with open_picture(source, options) as picture:
        return chosen.find(picture)


def _named(source: Any, notices: Iterable[str]) -> list[str]:
    """With the path in front, where there is one."""
    path = getattr(source, "name", None) if is_encoded(source) else source
    return [f"{path}: {notice}" if isinstance(path, str | PathLike) else notice for notice in notices]


@overload
def estimate(source: FilePath | Encoded | Image | PilImage, **options: Unpack[EstimateOptions]) -> Estimate: ...
@overload
def estimate(
    source: Sequence[Array | Tensor | PilImage | Image | Encoded], **options: Unpack[EstimateOptions]
) -> list[Estimate]: ...
@overload
def estimate(source: ArrayLike | Tensor, **options: Unpack[EstimateOptions]) -> Estimate | Any: ...
@with_estimate_options
def estimate(source: Any, **given: Unpack[EstimateOptions]) -> Any:
    """Find the colour of the light in a raw file or a photo, by its path or its bytes, or in a picture in memory.

    An array or tensor is H x W x 3 unless `layout` says otherwise. A batch gives a list, with each picture seen alone.
    `mask` is true where a pixel may be used. `patch` (x, y, width, height) measures a grey card instead,
    and `chart` finds a ColorChecker and measures that. With `background` the plain ground is the card, and with
    `match` the light is whatever gives the colour of that picture of the same view. `as_shot` (the light that a
    sensor's automatic balance chose) and `lux` are further evidence. `caution`, from 0 to 1, is how sure a photo's
    cast must be to go in full. `flat` is a picture of an evenly lit plain surface, whose shading is divided out first.

    >>> import greycard
    >>> light = greycard.estimate("examples/synthetic.dng")
    >>> light.status, 2700 < light.temperature < 3700
    ('ok', True)
    """
    options, chosen = reading_and_light(given)
    if (pictures := batches.pictures_of(source, options.layout)) is None:
        light = _found(source, options, chosen).estimate
        warn(_named(source, light.notices))
        return light
    lights = for_each(pictures, options, [chosen] * len(pictures), lambda _, picture, its: its.find(picture).estimate)
    warn(notice for light in lights for notice in light.notices)
    return lights


@with_estimate_options
def estimate_series(sources: Iterable[AnyPicture], **given: Unpack[EstimateOptions]) -> list[Estimate]:
    """Find the lights of a shoot, in the order given. Shots that seem to share a light get one, and one `scene`.

    Files are linked by camera and capture time, and arrays count as consecutive shots. The options are `estimate`'s.

    >>> import greycard
    >>> warm = greycard.correct("examples/synthetic.dng", strength=0)
    >>> first, second = greycard.estimate_series([warm, warm[:, 10:]])
    >>> first.scene, second.scene, first.illuminant == second.illuminant
    (1, 1, True)
    """
    options, chosen = reading_and_light(given)
    is_pixels = tensors.is_tensor(sources) or (isinstance(sources, np.ndarray) and sources.dtype.kind in "uif")
    is_one_array = is_pixels and batches.pictures_of(sources, options.layout) is None
    if is_one_array or is_file(sources) or not isinstance(sources, Iterable):
        raise InputError("a series is a list of paths or of arrays; for one picture, use estimate")
    findings, paths = [], []
    for source in sources:
        finding = _found(source, options, ForSeries(chosen))
        if not is_file(source):
            capture = replace(finding.subject.capture, time=_ONE_MOMENT)
            finding = replace(finding, subject=finding.subject._replace(sensor=finding.space, capture=capture))
        findings.append(finding)
        paths.append(source if isinstance(source, str | PathLike) else None)
    findings = in_series(findings)
    for path, finding in zip(paths, findings, strict=True):
        if finding.series.failure:
            raise UnmeasurableError(*_named(path, [finding.series.failure]))
    lights = [replace(finding.estimate, posterior=None) for finding in findings]
    warn(notice for path, light in zip(paths, lights, strict=True) for notice in _named(path, light.notices))
    return lights


def _balanced_file(source: Any, picture: Any, chosen: LightSource, amount: Amount, kind: str | None = None) -> Result:
    """Bytes and open files are encoded even if no `kind` is asked for: in a photo's own format, or else as JPEG."""
    kind = kind or (picture.usual_format if is_encoded(source) else None)
    return balance(picture, chosen, replace(amount, delivery=replace(amount.delivery, format=kind)))


def _returned_for(source: Any, result: Result, options: ReadOptions) -> Result:
    """Pixels for a path, and bytes for bytes or an open file."""
    if is_encoded(source):
        return replace(result, output=bytes(result.output.data))
    pixels = result.output.pixels
    is_reversed = options.channels.lower().startswith("bgr") and pixels.ndim == 3
    return replace(result, output=pixels[..., _BGRA[: pixels.shape[2]]] if is_reversed else pixels)


def _corrected_file(
    source: Any,
    options: ReadOptions,
    chosen: LightSource,
    amount: Amount,
    output: Any,
    overwrite: bool,
    others: Iterable[Any],
) -> Result:
    if not isinstance(output, str | PathLike | None):
        raise InputError(f"output must be a path, got {output!r}")
    named = (getattr(source, "name", None) if is_encoded(source) else source, *others)
    inputs, kind = [path for path in named if isinstance(path, str | PathLike)], None
    if output is not None:
        kind = format_of_output(Path(output))
        check_target(Path(output), overwrite=overwrite, inputs=inputs)
    with open_picture(source, options) as picture:
        result = _balanced_file(source, picture, chosen, amount, kind)
    if output is not None:
        write_bytes(Path(output), result.output.data, overwrite=overwrite, inputs=inputs)
    return _returned_for(source, result, options)


def _corrected_in_memory(picture: InMemory, chosen: LightSource, amount: Amount, out: Any) -> Result:
    picture.out = out
    return balance(picture, chosen, amount)


def _corrected_batch(
    sources: Sequence[Any], light: Lights, options: ReadOptions, chosen: LightSource, amount: Amount, out: Array | None
) -> tuple[Any, list[str]]:
    """A list, or `out` filled; and the notices."""

    def corrected(index: int, picture: Any, its_source: LightSource) -> Result:
        if is_file(source := sources[index]):
            return _returned_for(source, _balanced_file(source, picture, its_source, amount), options)
        result = _corrected_in_memory(picture, its_source, amount, None if out is None else out[index])
        output = tensors.like(source, result.output) if out is None else tensors.filled(out[index], result.output)
        return replace(result, output=output)

    light_sources = [chosen if its is None else Given(its) for its in batches.lights_for(len(sources), light)]
    results = for_each(sources, options, light_sources, corrected)
    outputs = [result.output for result in results] if out is None else out
    return outputs, [notice for result in results for notice in result.notices]


@overload
def correct(
    source: Kind, light: Lights = None, *, out: Kind | None = None, **options: Unpack[CorrectOptions]
) -> Kind: ...
@overload
def correct(source: Encoded, light: Lights = None, **options: Unpack[CorrectOptions]) -> bytes: ...
@overload
def correct(source: list[Kind], light: Lights = None, **options: Unpack[CorrectOptions]) -> list[Kind]: ...
@overload
def correct(source: FilePath | Image, light: Lights = None, **options: Unpack[CorrectOptions]) -> Array: ...
@overload
def correct(source: Sequence[Any], light: Lights = None, **options: Unpack[CorrectOptions]) -> Any: ...
@with_estimate_options
def correct(
    source: Any,
    light: Lights = None,
    *,
    out: Any = None,
    strength: float = 1.0,
    mood: float = 0.0,
    exposure: float | None = None,
    quality: int | None = None,
    size: int | None = None,
    output: FilePath | None = None,
    overwrite: bool = False,
    temperature: float | None = None,
    tint: float | None = None,
    restore: bool = False,
    true_colours: bool = False,
    **given: Unpack[EstimateOptions],
) -> Any:
    """Remove `light`, or the light that `estimate` finds, and return a new picture of the kind that came.

    An array or tensor keeps its layout, dtype, encoding and levels; `out`, which may be `source`, is filled instead
    if it is given. A batch takes one light, or one for each picture. Bytes and open files give bytes. A path gives the
    upright picture, developed to sRGB if it is sensor data, and saves it to `output` if that is given. `mood`, from 0
    to 1, is how much of a warm or cool light's colour to leave. For a file, `exposure` is in stops, `quality` is that
    of a JPEG, WebP or HEIC, from 1 to 100, and `size` is the most pixels on the longest side.
    `restore` mends a faded or underwater picture, and `true_colours` fits all 24 colours of the `chart`.

    >>> import greycard, numpy as np
    >>> card = np.full((4, 4, 3), (150, 120, 90), np.uint8)
    >>> greycard.correct(card, patch=(0, 0, 4, 4))[0, 0].tolist()
    [125, 125, 125]
    """
    amount = Amount(
        strength, mood, Delivery(exposure, quality, size), way=way_of(restore=restore, true_colours=true_colours)
    )
    is_measured = given.get("chart") or given.get("background")
    if light is not None and (
        is_measured or any(way is not None for way in (given.get("patch"), given.get("match"), temperature, tint))
    ):
        raise InputError("give a light, or a patch, chart, background, match, temperature or tint, not both")
    if true_colours and not given.get("chart"):
        raise InputError("true_colours needs chart=True")
    options, chosen = reading_and_light(given, temperature=temperature, tint=tint)
    pictures = batches.pictures_of(source, options.layout)
    if out is not None:
        tensors.check_out(out, source, in_planes=is_in_planes(source, options.layout))
    if output is not None and not is_file(source):
        raise InputError("output is for files: an array is returned for you to save")

    room = None if out is None else tensors.memory_of(out, source)
    if pictures is not None:
        if room is None and not isinstance(source, list | tuple):
            room = np.empty_like(tensors.to_array(source), order="C")
        balanced, notices = _corrected_batch(pictures, light, options, chosen, amount, room)
    else:
        chosen = chosen if light is None else Given(light)
        if is_file(source):
            others = map(given.get, ("mask", "match", "flat"))
            result = _corrected_file(source, options, chosen, amount, output, overwrite, others)
        else:
            result = _corrected_in_memory(in_memory(source, options), chosen, amount, room)
        balanced, notices = result.output, _named(source, result.notices)
    warn(notices)
    return tensors.like(source, balanced) if out is None else tensors.filled(out, balanced)


def lut(
    light: Light, encoding: EncodingName = "srgb", size: int = TABLE_SIDE, *, strength: float = 1.0, mood: float = 0.0
) -> Array:
    """What `correct` does with `light`, as size x size x size x 3 floats from 0 to 1, indexed by red, green and blue.

    >>> import greycard
    >>> table = greycard.lut((1.3, 1, 0.7), size=17)
    >>> table.shape, table[-1, -1, -1].round(3).tolist()  # White stays white.
    ((17, 17, 17, 3), [1.0, 1.0, 1.0])
    """
    if isinstance(size, bool) or not isinstance(size, int | np.integer) or not 2 <= size <= _LARGEST_TABLE:
        raise InputError(f"size must be a whole number from 2 to {_LARGEST_TABLE}, got {size!r}")
    white = in_memory(np.ones((1, 1, 3), np.float32), ReadOptions(encoding=encoding, white_level=1))
    return Correction.for_image(white.image, Given(light).find(white).light, Amount(strength, mood)).table(int(size))
