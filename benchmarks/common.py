"""What the benchmarks share: where the data is, and how two things are timed against each other."""

import os
import sys
import time
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("GREYCARD_DATA", Path(__file__).parents[2] / "shared" / "data"))
COMMAND = [sys.executable, "-m", "greycard"]


def race(label, ours, peer, limit, repeats):
    """Median times, warm, taking turns so that both meet the same load."""
    times = np.empty((repeats + 1, 2))
    for turn, side in np.ndindex(times.shape):
        start = time.perf_counter()
        (ours, peer)[side]()
        times[turn, side] = time.perf_counter() - start
    mine, theirs = np.median(times[1:], 0) * 1000
    verdict = "met" if mine <= limit * theirs else "MISSED"
    print(
        f"{label}: {mine:.1f} ms against {theirs:.1f} ms, ratio {mine / theirs:.2f} (limit {limit}, {verdict})",
        flush=True,
    )


def run_chosen(parts):
    """Run the parts named on the command line, or all of them."""
    for name in sys.argv[1:] or parts:
        parts[name]()
