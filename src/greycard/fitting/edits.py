"""A photographer's edits: pictures, each with the light that they chose, from a sidecar, a table or its export."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from greycard.balance.light_sources import Estimated
from greycard.balance.matching import Reference, matching_light
from greycard.balance.saved_rows import SavedRow
from greycard.balance.taste import default_and_features, kind_of
from greycard.batch.planning import Found, find_inputs
from greycard.batch.running import Failure, Pool
from greycard.batch.shoot import for_each
from greycard.colour.spaces import Encoding
from greycard.core.light import as_it_came
from greycard.errors import InputError, UnmeasurableError
from greycard.estimators.sampling import sample
from greycard.files.estimates_table import SavedEstimates
from greycard.files.formats import is_raw
from greycard.files.identity import name_of
from greycard.pictures.opening import open_file
from greycard.pictures.picture_file import PictureFile
from greycard.pictures.raw_file import RawFile
from greycard.pictures.read_options import ReadOptions
from greycard.types import Array, Progress


@dataclass(frozen=True, eq=False)
class Edit:
    """`chosen` and `camera` are lights in the picture's RGB. `default` is the chroma of the one that greycard gives.

    Pictures of one `day` are alike, so they are held back together. Without a date, a folder stands for a day.
    """

    kind: str
    encoding: Encoding | None
    day: str
    features: Array
    default: Array
    chosen: Array
    camera: Array


def _from_table(picture: PictureFile, path: Path, table: SavedEstimates, estimated: Estimated) -> Array | None:
    try:
        row = table.find(path, name_of(picture.stored_rows))
    except InputError:
        return None
    return None if row.is_greycards else SavedRow(row, estimated).find(picture).light


def _from_delivered(picture: PictureFile, delivered: Path) -> Array:
    with open_file(delivered, ReadOptions()) as finished:
        is_coloured = sample(finished.image) is not None
        light = matching_light(picture.image, Reference.of(finished.image, np.ones(3))) if is_coloured else None
    if light is None:
        raise UnmeasurableError(f"{delivered} is black and white, or has too little in common with it")
    return light


def _paired(originals: Sequence[Found], folder: Path) -> dict[Path, Path]:
    """Each original's finished picture: the one of its name, or of that with a suffix such as -Edit.

    Where names repeat, the folders must agree too.
    """
    by_name: dict[str, list[Found]] = defaultdict(list)
    for found in find_inputs([folder]).files:
        if not is_raw(found.path):
            stem = found.path.stem.casefold()
            for name in {stem, *(stem[: mark.start()] for mark in re.finditer(r"[-_. ](?=[^\d])", stem))}:
                by_name[name].append(found)
    pairs, counts = (
        {},
        Counter(found.relative.with_suffix("").name.casefold() for found in originals if is_raw(found.path)),
    )
    for found in originals:
        name = found.path.stem.casefold()
        namesakes = [other for other in by_name[name] if not other.path.samefile(found.path)]
        if len(namesakes) > 1 or counts[name] > 1:
            beside = [other for other in namesakes if other.relative.parent == found.relative.parent]
            namesakes = beside or namesakes
        if namesakes and (is_raw(found.path) or not counts[name]):
            pairs[found.path.absolute()] = min(namesakes, key=lambda other: len(other.path.stem)).path.absolute()
    return pairs


def _edit_of(
    path: Path, options: ReadOptions, estimated: Estimated, edits: SavedEstimates | Mapping[Path, Path] | None
) -> Edit | None:
    """None for a picture that has no balance of the user's, or no evidence."""
    if (edits is None and not is_raw(path)) or (isinstance(edits, Mapping) and path not in edits):
        return None
    with open_file(path, options) as picture:
        image = picture.image
        if edits is None:
            chosen = picture.users_light() if isinstance(picture, RawFile) else None
        elif isinstance(edits, SavedEstimates):
            chosen = _from_table(picture, path, edits, estimated)
        else:
            chosen = _from_delivered(picture, edits[path])
        if chosen is None or (prediction := estimated.predict(image)) is None:
            return None
        default, features = default_and_features(prediction, image, estimated.caution)
        day = str(image.capture.time.date() if image.capture.time else path.parent)
        return Edit(kind_of(image), image.encoding, day, features, default, np.asarray(chosen), as_it_came(image))


def read_edits(
    inputs: Sequence[Found],
    lights: Path | None,
    edited: Path | None,
    options: ReadOptions,
    estimated: Estimated,
    pool: Pool,
    progress: Progress,
) -> tuple[list[Edit], list[str]]:
    """The edits, and a line for each file that could not be read.

    They come from a table of `lights`, from a folder of `edited` pictures, or else from sidecars.
    """
    if lights and edited:
        raise InputError("a table and a folder of edited pictures each give the edits, so give one, not both")
    table = None if lights is None else SavedEstimates(lights, (found.path for found in inputs))
    work = partial(_edit_of, options=options, estimated=estimated, edits=_paired(inputs, edited) if edited else table)
    results = [result for _, result in for_each(inputs, work, "reading", pool, progress)]
    failures = [result.message for result in results if isinstance(result, Failure)]
    return [result for result in results if isinstance(result, Edit)], failures
