"""Pairs of wrong and right renderings by darktable and RawTherapee, on which the photo model's choices are made.

    python benchmarks/developed.py FOLDER

Each scene is developed under its true light, as `STYLE/SCENE-right.png`, and at each of a camera's presets. The scenes
are the raws whose light is known, and Gehler's Canon 5D thumbnails, which the photo model does not learn from. The
Canon 30D's go to `test/`, and the rest to `validation/`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyvips
import rawpy
import tifffile
from common import DATA, read_photo

import greycard
from greycard.colour.angles import from_chroma, to_chroma
from greycard.colour.temperature import daylight_tint, from_temperature
from greycard.datasets.dataset import read_datasets

PRESETS = (2850, 3800, 5500, 6500, 7500)
RAWS = {"canon-30d.CR2": None, "nikon-d5000-clipped.dng": None, "canon-550d-chart.dng": (780, 900, 64, 60)}
"""Each one's grey patch, where its as-shot balance is wrong."""
TILES, TILE, MARGIN = 4, 64, 16
"""Thumbnails are developed as sheets: so many a side, of so many pixels, within a margin that the editors may crop."""
DIM_LAMP = 2300
"""The warmest sheets are also developed under so many kelvin, where a daylight balance leaves no blue at all."""
METERED = 0.13
"""A thumbnail is exposed so that its mean is here, as a share of the sensor's white."""
ADOBE_STANDARD = DATA / "raw" / "canon-6d-linear.dng"
"""It holds the tables of Adobe's own profile. RawTherapee reads them from it, and adds Adobe's tone curve."""
_PLAIN = "[White Balance]\nEnabled=true\nSetting=Camera\n[PostDemosaicSharpening]\nEnabled=false\n"
_CURVE = "[Exposure]\nCurveMode={}\nCurve=1;0;0;0.11;0.09;0.32;0.43;0.66;0.87;1;1;\n"
_PROFILE = "[Color Management]\nInputProfile=file:{}\nToneCurve=true\nApplyLookTable=true\nApplyHueSatMap=true\n"


def write_dng(path, sensor, camera, light):
    def rationals(values):
        return [part for value in np.ravel(values) for part in (round(value * 10_000), 10_000)]

    tags = [
        (271, "s", 0, "greycard"),
        (272, "s", 0, "Developed"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "greycard Developed"),
        (50717, "H", 3, [65535] * 3),
        (50721, "2i", 9, rationals(camera.matrix_at(6504))),
        (50728, "2I", 3, rationals(light / light[1])),
        (50778, "H", 1, 21),
    ]
    values = (np.pad(sensor, [(MARGIN, MARGIN)] * 2 + [(0, 0)], "edge").clip(0, 1) * 65535).astype(np.uint16)
    tifffile.imwrite(path, values, photometric="linear_raw", extratags=tags, metadata=None, subfiletype=0)


def rawtherapee(dng, settings):
    dng.with_suffix(".pp3").write_text(_PLAIN + settings)
    command = ["rawtherapee-cli", "-o", dng.with_suffix(".png"), "-Y", "-n", "-b8", "-q", "-p", dng.with_suffix(".pp3")]
    subprocess.run([*command, "-c", dng], check=True, capture_output=True)


def darktable(dng, workflow):
    dng.with_suffix(".png").unlink(missing_ok=True)
    settings = [f"plugins/darkroom/workflow={workflow}", "plugins/darkroom/chromatic-adaptation=legacy"]
    command = ["darktable-cli", dng, dng.with_suffix(".png"), "--core", "--configdir", dng.parent, "--disable-opencl"]
    subprocess.run([*command, *(part for one in settings for part in ("--conf", one))], check=True, capture_output=True)


STYLES = {
    "rt-adobe": lambda dng: rawtherapee(dng, _PROFILE.format(shutil.copy(ADOBE_STANDARD, dng.with_suffix(".dcp")))),
    "rt-film-like": lambda dng: rawtherapee(dng, _CURVE.format("FilmLike")),
    "rt-standard": lambda dng: rawtherapee(dng, _CURVE.format("Standard")),
    "dt-filmic": lambda dng: darktable(dng, "scene-referred"),
    "dt-base-curve": lambda dng: darktable(dng, "display-referred"),
}
"""RawTherapee's three bend the channels, as cameras do. darktable's two keep each colour's ratios, which is gentler."""


def developed(sensor, camera, light, style):
    """Each balance's name, and the picture under it."""
    presets = {kelvin: camera.light_from_xyz(from_temperature(kelvin, daylight_tint(kelvin))) for kelvin in PRESETS}
    with tempfile.TemporaryDirectory() as folder:
        for name, balance in {"right": light, **presets}.items():
            write_dng(dng := Path(folder, "scene.dng"), sensor, camera, balance)
            STYLES[style](dng)
            pixels = read_photo(dng.with_suffix(".png"))
            top, left = np.subtract(pixels.shape, sensor.shape)[:2] // 2
            yield name, pixels[top : top + len(sensor), left : left + sensor.shape[1]]


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation="srgb").write_to_file(str(path))


def develop_raws(folder):
    for name, patch in RAWS.items():
        path = DATA / "raw" / name
        with rawpy.imread(str(path)) as raw:
            options = {"output_color": rawpy.ColorSpace.raw, "gamma": (1, 1), "no_auto_bright": True, "output_bps": 16}
            sensor = raw.postprocess(half_size=True, user_wb=[1] * 4, **options)[::4, ::4] / 65535
            light = 1 / np.array(raw.camera_whitebalance[:3])
        estimate = greycard.estimate(path, patch=patch)
        for style in STYLES:
            for balance, pixels in developed(
                sensor, estimate.colours, np.array(estimate.illuminant) if patch else light, style
            ):
                split = "test" if name == "canon-30d.CR2" else "validation"
                save(folder / split / style / f"{path.stem}-{balance}.png", pixels)


def develop_thumbnails(folder):
    """A sheet's scenes have neighbouring lights, and are moved under their mean. Each sheet has one style."""
    (dataset,) = read_datasets([DATA / "thumbnails" / "gehler-canon-5d"])
    by_warmth = np.argsort(to_chroma(dataset.lights)[:, 0])
    sheets = by_warmth[: len(by_warmth) // TILES**2 * TILES**2].reshape(-1, TILES**2)
    lamp = dataset.camera.light_from_xyz(from_temperature(DIM_LAMP, 0))
    lit = [("gehler", rows, from_chroma(to_chroma(dataset.lights[rows]).mean(0))) for rows in sheets]
    for sheet, (kind, rows, light) in enumerate(lit + [("lamp", rows, lamp) for rows in sheets[-len(STYLES) :]]):
        tiles = []
        for row in rows:
            scene = dataset.image(row).pixels.astype(float)
            exposure = METERED / scene[scene.all(2), 1].mean()
            is_burnt = scene.max(2, keepdims=True) > 0.97
            tiles.append(np.where(is_burnt, 1, scene * exposure * light / dataset.lights[row]))
        sensor = np.vstack([np.hstack(line) for line in np.reshape(tiles, (TILES, TILES, TILE, TILE, 3))])
        style = list(STYLES)[sheet % len(STYLES)]
        for balance, pixels in developed(sensor, dataset.camera, light, style):
            pixels = pixels * sensor.all(2, keepdims=True)
            for index, row in enumerate(rows):
                top, left = TILE * np.array(divmod(index, TILES))
                save(
                    folder / "validation" / style / f"{kind}{row}-{balance}.png",
                    pixels[top : top + TILE, left : left + TILE],
                )


if __name__ == "__main__":
    develop_raws(Path(sys.argv[1]))
    develop_thumbnails(Path(sys.argv[1]))
