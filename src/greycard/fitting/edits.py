"""A photographer's edits: pictures, each with the light that they chose, from a sidecar or a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from greycard.balance.light_sources import Estimated
from greycard.balance.saved_rows import SavedRow
from greycard.balance.taste import default_and_features, kind_of
from greycard.batch import editor_output
from greycard.batch.planning import Found
from greycard.batch.running import Failure, Pool
from greycard.batch.shoot import for_each
from greycard.colour.spaces import Encoding
from greycard.core.light import as_it_came
from greycard.errors import InputError
from greycard.files.estimates_table import SavedEstimates
from greycard.files.formats import is_raw
from greycard.files.identity import name_of
from greycard.pictures.opening import open_file
from greycard.pictures.picture_file import PictureFile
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


def _edit_of(path: Path, options: ReadOptions, estimated: Estimated, table: SavedEstimates | None) -> Edit | None:
    """None for a picture that has no balance of the user's, or no evidence."""
    if table is None and not is_raw(path):
        return None
    with open_file(path, options) as picture:
        image = picture.image
        chosen = (
            editor_output.users_light(path, picture) if table is None else _from_table(picture, path, table, estimated)
        )
        if chosen is None or (prediction := estimated.predict(image)) is None:
            return None
        default, features = default_and_features(prediction, image, estimated.caution)
        day = str(image.capture.time.date() if image.capture.time else path.parent)
        return Edit(kind_of(image), image.encoding, day, features, default, np.asarray(chosen), as_it_came(image))


def read_edits(
    inputs: Sequence[Found],
    lights: Path | None,
    options: ReadOptions,
    estimated: Estimated,
    pool: Pool,
    progress: Progress,
) -> tuple[list[Edit], list[str]]:
    """The edits, and a line for each file that could not be read. Without a table of `lights`, sidecars give them."""
    table = None if lights is None else SavedEstimates(lights, (found.path for found in inputs))
    work = partial(_edit_of, options=options, estimated=estimated, table=table)
    results = [result for _, result in for_each(inputs, work, "reading", pool, progress)]
    failures = [result.message for result in results if isinstance(result, Failure)]
    return [result for result in results if isinstance(result, Edit)], failures
