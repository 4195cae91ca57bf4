"""Fit the numbers in `render/tone_curved.py` on simulated pairs, and print them.

    python scripts/fit_correction.py THUMBNAILS/*

Each labelled scene is rendered twice by one random pipeline: rightly balanced, and wrongly. The numbers are those
that bring the wrong renderings nearest to the right ones in CIEDE2000. Every third camera is kept for validation.
"""

import sys
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from greycard.colour.adaptation import BRADFORD
from greycard.colour.sensors import AVERAGE_SENSOR, white_preserving
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import daylight_tint, from_temperature
from greycard.core.arrays import Ramp
from greycard.core.light import as_light
from greycard.datasets.dataset import read_datasets
from greycard.render.amount import FULL
from greycard.render.correction import Correction
from greycard.render.develop import camera_to_srgb
from greycard.render.highlights import Compression
from greycard.render.tone_curved import Fit

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

SEED, SCENES_PER_CAMERA, PIXELS_PER_SCENE = 0, 60, 96
MID_GREY, LUMA = 0.18, SRGB.to_xyz[1]
MIREDS, MIRED_SPREAD, TINT_SPREAD = (110, 400), 90, 12
FALLING = Ramp(0.55, 0.9)
"""Set by eye. The scenes have few bright yellows, and a fitted ramp starts too late to keep them from mint."""
OFF_DIAGONAL = ~np.eye(3, dtype=bool)
TO_SRGB = np.linalg.inv(white_preserving(AVERAGE_SENSOR @ SRGB.to_xyz))


def saturation_matrix(saturation: float) -> np.ndarray:
    return np.asarray(saturation * np.eye(3) + (1 - saturation) * LUMA)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """`matrix` takes balanced sensor RGB to linear sRGB. The exposure puts the `quantile` of brightness at `level`.

    The tone curve acts on each channel: a power `contrast` about middle grey, then a `shoulder` up to white.
    """

    matrix: np.ndarray = field(default_factory=lambda: TO_SRGB)
    quantile: float = 0.97
    level: float = 0.8
    contrast: float = 1.0
    shoulder: float = 0.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Pipeline":
        """From a flat rendering with hardly any matrix, to a vivid one with a strong curve."""
        matrix = np.eye(3) + (TO_SRGB - np.eye(3)) * np.clip(rng.normal(0.95, 0.25), 0, 1.4)
        plain = rng.random() < 0.25
        return cls(
            saturation_matrix(rng.uniform(0.85, 1.25)) @ matrix,
            rng.uniform(0.9, 0.995),
            rng.uniform(0.4, 1.2),
            1.0 if plain else rng.uniform(0.9, 1.5),
            0.0 if plain else rng.uniform(0, 1.5),
        )

    def tone(self, linear: np.ndarray) -> np.ndarray:
        x = 0.18 * (np.maximum(linear, 1e-8) / 0.18) ** self.contrast
        return np.asarray(np.minimum(x * (1 + 0.7 * self.shoulder) / (1 + self.shoulder * x), 1))


class Pair(NamedTuple):
    """N x 3 sRGB signals under each balance, and the linear colour of a mid-grey card under the wrong one."""

    wrong: np.ndarray
    right: np.ndarray
    light: np.ndarray


def on_each_channel(pipeline, linear):
    return pipeline.tone(linear)


def keeping_hue(pipeline, linear):
    """The curve moves the highest and lowest channels, and the third keeps its place between them."""
    linear = linear.clip(0)
    low, high = linear.min(-1, keepdims=True), linear.max(-1, keepdims=True)
    return pipeline.tone(low) + (pipeline.tone(high) - pipeline.tone(low)) * (linear - low) / (high - low + 1e-9)


def on_luminance(pipeline, linear):
    luminance = (linear.clip(0) @ LUMA)[..., None] + 1e-9
    return (linear * pipeline.tone(luminance) / luminance).clip(0, 1)


def random_light(rng, camera, mired):
    kelvin = 1e6 / np.clip(mired, *MIREDS)
    return camera.light_from_xyz(from_temperature(kelvin, daylight_tint(kelvin) + rng.normal(0, TINT_SPREAD)))


def random_pair(rng, scene, camera):
    """`scene` is N x 3 balanced sensor values. Half of the pipelines have the camera's own matrix."""
    pipeline = Pipeline.random(rng)
    mired = rng.uniform(150, 350)
    true, chosen = random_light(rng, camera, mired), random_light(rng, camera, rng.normal(mired, MIRED_SPREAD))
    if rng.random() < 0.5:
        pipeline = replace(pipeline, matrix=saturation_matrix(rng.uniform(0.9, 1.2)) @ camera_to_srgb(camera, true))
    tone = rng.choice([on_each_channel, keeping_hue, on_luminance], p=[0.5, 0.35, 0.15])
    cast = true / chosen
    cast /= LUMA @ pipeline.matrix @ cast
    exposed = scene * pipeline.level / np.quantile(scene[:, 1], pipeline.quantile)
    exposed = exposed[rng.integers(len(exposed), size=PIXELS_PER_SCENE)]
    light = tone(pipeline, pipeline.matrix @ cast * MID_GREY)
    greys = MID_GREY * np.geomspace(0.5, 2, 65)
    same_luminance = np.interp(LUMA @ light, pipeline.tone(greys), greys) / MID_GREY
    wrong, right = (tone(pipeline, (exposed * gains) @ pipeline.matrix.T) for gains in (cast, same_luminance))
    return Pair(SRGB.curve.encode(wrong), SRGB.curve.encode(right), np.array(as_light(light)))


def pairs_of(dataset, rng):
    chosen = set(rng.permutation(len(dataset.lights))[:SCENES_PER_CAMERA])
    for index, (image, truth) in enumerate(zip(dataset.images(), dataset.lights, strict=True)):
        if index in chosen:
            pixels = image.scaled(image.rgb).reshape(-1, 3)
            yield random_pair(rng, pixels[pixels.min(1) > 0] / truth, dataset.camera)


def as_fit(percentages):
    """From the six shares that the sensor's channels take of the others, and where the rising ramp starts."""
    numbers, sensor = percentages / 100, np.zeros((3, 3))
    sensor[OFF_DIAGONAL] = numbers[:6]
    sensor += np.diag(1 - sensor.sum(1))
    return Fit(tuple(map(tuple, sensor.round(12).tolist())), Compression(Ramp(float(numbers[6]), 1.0), FALLING))


def lab(signals):
    return colour.XYZ_to_Lab(SRGB.curve.decode(np.concatenate(signals)) @ SRGB.to_xyz.T)


def difference(percentages, pairs):
    fit = as_fit(percentages)
    corrected = [Correction.for_tone_curve(SRGB, pair.light, FULL, fit).of_signal(pair.wrong) for pair in pairs]
    return colour.delta_E(lab(corrected), lab([pair.right for pair in pairs])).mean()


def main(folders):
    rng, training, validation = np.random.default_rng(SEED), [], []
    for index, dataset in enumerate(read_datasets(folders)):
        if dataset.camera.xyz_to_camera is not None:
            (validation if index % 3 == 2 else training).extend(pairs_of(dataset, rng))
    start = 100 * np.append(white_preserving(BRADFORD @ SRGB.to_xyz)[OFF_DIAGONAL], 0.5)
    bounds = [(0, 45)] * 6 + [(10, 90)]
    best = minimize(difference, start, (training,), "L-BFGS-B", bounds=bounds, tol=1e-5).x.round(1)
    print(as_fit(best))
    for name, pairs in (("training", training), ("validation", validation)):
        print(f"{name}: {len(pairs)} pairs, CIEDE2000 {difference(best, pairs):.2f}")


if __name__ == "__main__":
    main(sorted(map(Path, sys.argv[1:])))
