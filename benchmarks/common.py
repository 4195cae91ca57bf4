"""What the benchmarks share: where the data is, sheets of pictures, and how two things are timed against each other.

GREYCARD_SPLIT is `test`, or `validation` for choosing settings. GREYCARD_MODEL names a photo model to use in place of
the shipped one. With GREYCARD_SHEETS, a folder, the benchmarks of photos draw their worst cases there.
"""

import os
import sys
import timeit
import warnings
from pathlib import Path

import numpy as np
import pyvips

import greycard
from greycard.colour.difference import ciede2000, to_lab
from greycard.colour.spaces import SRGB

DATA = Path(os.environ.get("GREYCARD_DATA", Path(__file__).parents[2] / "shared" / "data"))
COMMAND = [sys.executable, "-m", "greycard"]
SPLIT = os.environ.get("GREYCARD_SPLIT", "test")
MODEL, SHEETS = os.environ.get("GREYCARD_MODEL"), os.environ.get("GREYCARD_SHEETS")


def read_photo(path):
    return np.ascontiguousarray(
        pyvips.Image.new_from_buffer(Path(path).read_bytes(), "").colourspace("srgb").numpy()[..., :3]
    )


def mean_difference(pixels, right):
    """The mean CIEDE2000 of two 8-bit sRGB pictures at equal mean luminance, without what is black in the right one."""
    ours, wanted = (SRGB.curve.decode(np.arange(256) / 255)[one[right.any(2)]] for one in (pixels, right))
    ours = np.minimum(ours * (wanted @ SRGB.to_xyz[1]).mean() / (ours @ SRGB.to_xyz[1]).mean(), 1)
    return ciede2000(*(to_lab(one @ SRGB.to_xyz.T, SRGB.to_xyz.sum(1)) for one in (ours, wanted))).mean()


def draw_sheet(name, pictures, lights, badness, most=24):
    """The worst pictures, each before and after."""
    if SHEETS:
        tiles = []
        for index in np.argsort(badness)[::-1][:most]:
            pair = pictures[index], greycard.correct(pictures[index], lights[index])
            tiles += [pyvips.Image.new_from_array(one, interpretation="srgb").thumbnail_image(200) for one in pair]
        pyvips.Image.arrayjoin(tiles, across=8, shim=4).write_to_file(str(Path(SHEETS, f"{name}.png")))


def median_times(ours, peer, repeats, seconds=np.inf):
    """In milliseconds, warm, taking turns so that both meet the same load. Slow jobs stop early, after two turns."""
    times = []
    while len(times) <= repeats and (len(times) <= 2 or np.sum(times[1:]) < seconds):
        times.append([timeit.timeit(side, number=1) for side in (ours, peer)])
    return np.median(times[1:], 0) * 1000


def race(label, ours, peer, limit, repeats):
    mine, theirs = median_times(ours, peer, repeats)
    verdict = "met" if mine <= limit * theirs else "MISSED"
    print(
        f"{label}: {mine:.1f} ms against {theirs:.1f} ms, ratio {mine / theirs:.2f} (limit {limit}, {verdict})",
        flush=True,
    )


def run_chosen(parts):
    """Run the parts named on the command line, or all of them."""
    warnings.simplefilter("ignore", UserWarning)  # Notices about single pictures.
    for name in sys.argv[1:] or parts:
        parts[name]()
