"""Writing test files, and reading outputs with tools other than greycard."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvips
from make_synthetic_raw import light_of, sensor_data

from greycard import Estimate, estimate
from greycard.colour.angles import recovery_error
from greycard.colour.spectra import WAVELENGTHS

COMMAND = [sys.executable, "-m", "greycard"]
SENSOR = np.exp(-0.5 * ((WAVELENGTHS[:, None] - (600, 535, 460)) / (32, 42, 30)) ** 2) * (0.6, 1, 0.8)
"""The spectral sensitivities of a made-up camera."""


def angle(a, b):
    return float(recovery_error(*(x.illuminant if isinstance(x, Estimate) else x for x in (a, b))))


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("GREYCARD_REQUIRE_ALL") else pytest.skip)(f"{name} is not installed")
    return path


def output_of(name, *arguments):
    return subprocess.run([program(name), *map(str, arguments)], check=True, capture_output=True).stdout


def tags(path, *options):
    return json.loads(output_of("exiftool", "-j", "-n", *options, path))[0]


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    kinds = ("b-w", "grey16") if pixels.ndim == 2 else ("srgb", "rgb16")
    image = pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation=kinds[pixels.dtype == np.uint16])
    image.write_to_file(str(path), **options)
    return Path(path)


def load(path):
    return pyvips.Image.new_from_buffer(Path(path).read_bytes(), "", fail_on="warning").numpy()


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def write_dataset(folder, count=9, seed=0, scale=(1, 1, 1), camera=None):
    """Crops of the still life under lights along the locus, as 16-bit PNG files. Returns the labels."""
    rng, white = np.random.default_rng(seed), sensor_data(np.ones(3), 96, 144)
    lights = np.array([light_of(kelvin) * scale for kelvin in 1e6 / rng.uniform(140, 340, count)])
    for index, light in enumerate(lights):
        top, left = rng.integers(24, size=2)
        pixels = white[top : top + 72, left : left + 120] * light / light.max()
        save(folder / f"shot{index}.png", (pixels.clip(0, 1) * 60000).astype(np.uint16))
    rows = [f"shot{index},{r:.6f},{g:.6f},{b:.6f}\n" for index, (r, g, b) in enumerate(lights)]
    (folder / "labels.csv").write_text("name,r,g,b\n" + "".join(rows))
    if camera is not None:
        camera.save(folder / "camera.json")
    return lights


def write_edits(folder, photo, preference, count):
    """Crops of a photo, and `lights.csv`, in which each one's estimate is multiplied by `preference`."""
    rows = ["file,r,g,b"]
    for index in range(count):
        path = save(folder / f"{index}.png", photo[2 * index :, 3 * index :])
        rows.append(",".join(map(str, (path.name, *(estimate(path).illuminant * np.asarray(preference))))))
    (folder / "lights.csv").write_text("\n".join(rows))
    return folder
