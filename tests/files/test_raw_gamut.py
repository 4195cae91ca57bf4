"""Colours beyond sRGB, as stage lamps give."""

import numpy as np
import pytest
from make_synthetic_raw import light_of, write_dng
from raw_files import write_nef

import greycard
from greycard.render import gamut, tone

WRITERS = {
    "a.dng": lambda path, pixels: write_dng(path, pixels, as_shot=light_of(4000)),
    "a.nef": lambda path, pixels: write_nef(path, pixels, light_of(4000), multiple_exposure=0),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("lamp", [(0.03, 0.2, 1), (0.05, 0.1, 1)])
def test_a_subject_under_a_blue_lamp_keeps_its_shading(tmp_path, name, lamp):
    shades = np.repeat([0.15, 0.3, 0.45, 0.6], 80)
    WRITERS[name](tmp_path / name, np.tile(shades[:, None] * lamp, (200, 1, 1)))
    colours = greycard.correct(tmp_path / name, strength=0)[100, 40::80]
    assert np.diff(tone.luma(colours)).min() > 12
    assert (colours[:, 2] > 1.5 * colours[:, :2].max(1)).all()


def test_ordinary_colours_are_left_alone():
    """White, grey, red, green, yellow, cyan, magenta, and a ColorChecker's blue."""
    colours = [(1, 1, 1), (0.2, 0.2, 0.2), (1, 0, 0), (0, 1, 0), (1, 1, 0), (0, 1, 1), (1, 0, 1), (0.04, 0.047, 0.305)]
    assert np.array_equal(gamut.compressed(np.array(colours).T), np.array(colours).T)
