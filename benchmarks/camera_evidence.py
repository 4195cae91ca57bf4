"""What `as_shot` and `lux` are worth on Raspberry Pi's scenes, in mired.

python benchmarks/camera_evidence.py

Each photographer is scored with a form and weights that were chosen on the others alone.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import DATA

import greycard
from greycard.colour.angles import recovery_error
from greycard.core.light import at_temperature
from greycard.estimators import registry

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from fit_camera_evidence import evidence_of, fit, read_scenes

FOLDER = DATA / "raspberry-pi"
GIVEN = {"picture alone": (), "lux": ("lux",), "as_shot": ("as_shot",), "as_shot and lux": ("as_shot", "lux")}


def mired_error(kelvin, scene):
    return abs(1e6 / kelvin - 1e6 / scene.kelvin)


def outcome(scene, camera, given):
    """The error, and whether the radius holds the label. Labels have no tint, so they take the estimate's."""
    light = greycard.estimate(scene.pixels, camera=camera, **{name: getattr(scene, name) for name in given})
    truth = at_temperature(scene.kelvin, np.clip(light.tint, -150, 150), greycard.Image(scene.pixels, camera=camera))
    return mired_error(light.temperature, scene), recovery_error(light.illuminant, truth.illuminant) <= light.radius


def main():
    scenes, camera = read_scenes(FOLDER), greycard.Camera.load(FOLDER / "camera.json")
    evidence, groups = evidence_of(scenes, camera), np.array([scene.group for scene in scenes])
    own = np.array([mired_error(scene.camera_kelvin, scene) for scene in scenes])
    outcomes = np.empty((len(scenes), len(GIVEN), 2))
    for group in np.unique(groups):
        left_out = groups == group
        weights = fit(evidence.subset(~left_out))
        with patch.object(registry.shipped("dense"), "evidence", weights):
            for index in np.flatnonzero(left_out):
                outcomes[index] = [outcome(scenes[index], camera, given) for given in GIVEN.values()]
        print(
            f"photographer {group}, {left_out.sum()} scenes: camera {own[left_out].mean():.1f}, "
            f"with both {outcomes[left_out, -1, 0].mean():.1f}; {weights}",
            flush=True,
        )
    print(f"camera: {own.mean():.1f} mired")
    for name, (error, covered) in zip(GIVEN, outcomes.mean(0), strict=True):
        print(f"{name}: {error:.1f} mired, {error / own.mean() - 1:+.0%} on the camera; radius holds {covered:.0%}")


if __name__ == "__main__":
    main()
