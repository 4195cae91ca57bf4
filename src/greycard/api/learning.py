"""`greycard.learn`."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from greycard.api.options import checked_path, listed, warn
from greycard.balance.light_sources import Estimated
from greycard.balance.taste import Taste
from greycard.batch.planning import find_inputs
from greycard.batch.running import open_pool
from greycard.core.camera import Camera
from greycard.fitting.edits import read_edits
from greycard.fitting.taste import notices_about, taste_of
from greycard.pictures.read_options import ReadOptions
from greycard.types import EncodingName, FilePath, quiet


def learn(
    pictures: FilePath | Iterable[FilePath],
    lights: FilePath | None = None,
    *,
    edited: FilePath | None = None,
    model: FilePath | None = None,
    camera: Camera | FilePath | None = None,
    encoding: EncodingName | None = None,
    black_level: ArrayLike | None = None,
    white_level: ArrayLike | None = None,
) -> Taste:
    """Learn a photographer's taste from files or folders that they have edited.

    Their balances come from the raws' sidecars, or from `lights`, a table such as `estimate --csv` and the review page
    write, or from the folder of finished pictures `edited`, paired by name.
    One that greycard wrote is no edit. A file that cannot be read is left out with a warning.

    >>> import greycard, pathlib, shutil
    >>> shots = [shutil.copy("examples/synthetic.dng", f"shot-{number}.dng") for number in range(6)]
    >>> _ = pathlib.Path("lights.csv").write_text("file,r,g,b\\n" + "".join(f"{shot},0.6,1,0.5\\n" for shot in shots))
    >>> taste = greycard.learn(shots, lights="lights.csv")
    >>> taste.edits, taste.errors["taste"] < taste.errors["default"]
    (6, True)
    """
    inputs = find_inputs(checked_path("pictures", path) for path in listed(pictures))
    table = None if lights is None else checked_path("lights", lights)
    finished = None if edited is None else checked_path("edited", edited)
    options = ReadOptions.given(camera, encoding, black_level, white_level)
    with open_pool() as pool:
        edits, failures = read_edits(inputs.files, table, finished, options, Estimated(model=model), pool, quiet)
    warn([*inputs.notices, *inputs.problems, *failures])
    taste = taste_of(edits)
    warn(notices_about(taste))
    return taste
