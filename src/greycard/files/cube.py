"""A 3-D lookup table in the .cube format, which video editors read."""

from pathlib import Path

import numpy as np

from greycard.storage.output import Inputs, atomic
from greycard.types import Array

CUBE_SIDE = 65


def write_cube(path: Path, table: Array, title: str, *, overwrite: bool, inputs: Inputs = ()) -> None:
    """`table` is indexed by red, green and blue. In the file, red runs fastest."""
    rows = table.transpose(2, 1, 0, 3).reshape(-1, 3)
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft:
        np.savetxt(draft, rows, "%.5f", header=f'TITLE "{title}"\nLUT_3D_SIZE {len(table)}', comments="")
