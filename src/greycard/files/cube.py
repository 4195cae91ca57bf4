"""A 3-D lookup table in the .cube format, which video editors read."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from greycard.storage.output import Inputs, atomic
from greycard.types import Array

_POINTS = 65


def write_cube(
    path: Path, transform: Callable[[Array], Array], title: str, *, overwrite: bool, inputs: Inputs = ()
) -> None:
    """`transform` takes N x 3 signals from 0 to 1. In the file, red runs fastest."""
    blue_green_red = np.indices((_POINTS,) * 3).reshape(3, -1).T / (_POINTS - 1)
    table = transform(np.ascontiguousarray(blue_green_red[:, ::-1])).clip(0, 1)
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft:
        np.savetxt(draft, table, "%.5f", header=f'TITLE "{title}"\nLUT_3D_SIZE {_POINTS}', comments="")
