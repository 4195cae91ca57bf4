"""How far the default, and a learned taste, end from a professional's own edits of event shoots.

    GREYCARD_EVENTS=FOLDER python benchmarks/events.py [default] [tints] [taste]

The folder is `dataset/Train` of github.com/jagadeesh-0/MachineLearning_aftershoot_project. It states no licence and
shows private people, so nothing is trained on it. Only shoots before July 2023 are read. Their days alternate between
`validation`, on which a few settings were chosen, and `test`.
"""

import csv
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvips
from common import MODEL, SPLIT, draw_sheet, read_photo, run_chosen
from photos import with_cast

import greycard
from greycard.colour.adaptation import adaptation
from greycard.colour.angles import recovery_error, to_chroma
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import from_temperature
from greycard.core.capture import Capture
from greycard.estimators.common_space import chroma_of, from_sensor_like

LAST_MONTH = "2023-06"
FEW_EDITS, TRIALS = 20, 10
TINTS = {"green": (0.84, 1, 0.82), "magenta": (1.16, 1, 1.2)}
"""Gains in a sensor's RGB."""


class Shot(NamedTuple):
    """`light` is what the photographer removed from the as-shot picture, in linear sRGB."""

    pixels: np.ndarray
    capture: Capture
    day: str
    light: np.ndarray


def _shot_of(folder, row):
    edited = from_temperature(float(row["Temperature"]), float(row["Tint"]))
    as_shot = from_temperature(float(row["currTemp"]), float(row["currTint"]))
    light = SRGB.from_xyz @ adaptation(as_shot, SRGB.to_xyz.sum(1)) @ edited
    capture = Capture(
        exposure_time=2 ** -float(row["shutterSpeed"] or 0),
        aperture=2 ** (float(row["aperture"] or 0) / 2),
        iso=float(row["isoSpeedRating"]),
        flash_fired=row["flashFired"] == "1",
    )
    pixels = read_photo(folder / "images" / f"{row['id_global']}.tif")
    return Shot(pixels, capture, row["captureTime"][:10], np.maximum(light / light[1], 0.02))


def read_shots(split):
    folder = Path(os.environ["GREYCARD_EVENTS"])
    with (folder / "sliders.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["captureTime"][:7] <= LAST_MONTH]
    days = sorted({row["captureTime"][:10] for row in rows})[split == "test" :: 2]
    return [_shot_of(folder, row) for row in rows if row["captureTime"][:10] in days]


def _as_png(shot):
    """With the shot's day and exposure in its EXIF."""
    capture, picture = shot.capture, pyvips.Image.new_from_array(shot.pixels, interpretation="srgb").copy()
    fields = {
        "DateTimeOriginal": f"{shot.day.replace('-', ':')} 12:00:00",
        "ExposureTime": f"{round(capture.exposure_time * 1e6)}/1000000",
        "FNumber": f"{round(capture.aperture * 100)}/100",
        "ISOSpeedRatings": f"{capture.iso:.0f}",
        "Flash": f"{capture.flash_fired:d}",
    }
    for name, value in fields.items():
        picture.set_type(pyvips.GValue.gstr_type, f"exif-ifd2-{name}", value)
    return picture.write_to_buffer(".png", compression=0)


def _errors(shots, *, with_exposure=True, **options):
    sources = (_as_png(shot) if with_exposure else shot.pixels for shot in shots)
    lights = [greycard.estimate(source, model=MODEL, **options) for source in sources]
    return lights, recovery_error([light.illuminant for light in lights], [shot.light for shot in shots])


def default():
    shots = read_shots(SPLIT)
    (lights, errors), (_, blind) = _errors(shots), _errors(shots, with_exposure=False)
    untouched = recovery_error([shot.light for shot in shots], np.ones(3))
    covered = np.mean(errors <= [light.radius for light in lights])
    print(f"{len(shots)} shots: {errors.mean():.2f} degrees from the edit (target 3.8), {blind.mean():.2f}", end=" ")
    print(f"without the exposure, {untouched.mean():.2f} untouched; the radius covers {covered:.0%}")
    draw_sheet("events", [shot.pixels for shot in shots], lights, errors - untouched)


def tints():
    edited = [greycard.correct(shot.pixels, shot.light) for shot in read_shots(SPLIT)]
    for name, gains in TINTS.items():
        added, cast = to_chroma(gains), from_sensor_like(SRGB) @ gains
        lights = greycard.estimate([with_cast(pixels, cast / cast[1], True) for pixels in edited], model=MODEL)
        removed = np.mean([chroma_of(np.array(light.illuminant), SRGB) for light in lights], 0)
        print(f"of a {name} tint on the edited shots, {1 - removed @ added / (added @ added):.2f} is left (limit 0.2)")


def _learned(shots):
    with tempfile.TemporaryDirectory() as folder:
        rows = ["file,r,g,b"]
        for index, shot in enumerate(shots):
            Path(folder, f"{index}.png").write_bytes(_as_png(shot))
            rows.append(",".join(map(str, (f"{index}.png", *shot.light))))
        Path(folder, "lights.csv").write_text("\n".join(rows))
        return greycard.learn(folder, Path(folder, "lights.csv"), model=MODEL)


def taste():
    """Learned on the other half of the days."""
    learning, shots = read_shots("validation" if SPLIT == "test" else "test"), read_shots(SPLIT)
    plain, rng = _errors(shots)[1].mean(), np.random.default_rng(0)

    def gain(edits):
        return 1 - _errors(shots, taste=_learned(edits))[1].mean() / plain

    print(f"a taste from {len(learning)} edits is {gain(learning):.1%} closer than the default (least 10%)")
    gains = [gain([learning[row] for row in rng.choice(len(learning), FEW_EDITS, False)]) for _ in range(TRIALS)]
    print(f"from {FEW_EDITS} edits: {np.mean(gains):.1%} closer (least 0); {TRIALS} draws give {np.round(gains, 3)}")


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (default, tints, taste)})
