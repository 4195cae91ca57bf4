"""The CSV of a clip's track."""

from pathlib import Path

import numpy as np

from greycard.core.light import describe
from greycard.files import estimates_table as estimates
from greycard.storage.output import Inputs, atomic
from greycard.storage.text import csv_line
from greycard.video.track import Track

_OF_THE_LIGHT = ("r", "g", "b", "space", "temperature", "tint")


def write_track(track: Track, path: Path, *, overwrite: bool, inputs: Inputs = ()) -> None:
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(csv_line(["frame", "time", "shot", *_OF_THE_LIGHT, "status"]))
        for frame, light in enumerate(track.lights):
            status = "no-evidence" if np.isnan(track.single_frame_lights[frame]).any() else "ok"
            cells = estimates.cells("", describe(light, track.findings[0]))
            time, shot = f"{track.times[frame]:.4f}", track.shots[frame]
            file.write(csv_line([frame, time, shot, *map(cells.get, _OF_THE_LIGHT), status]))
