"""What earlier releases wrote still opens, and means what it meant."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import angle, load
from version_1 import STORED

import greycard

ANSWERS = json.loads((STORED / "answers-2.json").read_text())


def test_a_version_2_photo_model_keeps_its_posterior():
    light = greycard.estimate(STORED / "shoot-2" / "in" / "warm.png", model=STORED / "dense-rendered-2.safetensors")
    assert angle(light.posterior.mean(), ANSWERS["photo"]["mean"]) < 0.01
    assert light.posterior.probabilities.max() == pytest.approx(ANSWERS["photo"]["greatest"], abs=1e-3)


@pytest.mark.parametrize("then", ANSWERS["sensor"])
def test_a_version_2_sensor_model_keeps_its_answers(linear, camera, then):
    light = greycard.estimate(linear, camera=camera, model=STORED / "dense-2.safetensors", **then["options"])
    assert angle(light, then["illuminant"]) < 0.05
    assert light.radius == pytest.approx(then["radius"], abs=0.05)


def test_a_stored_table_gives_the_lights_that_it_gave(run):
    shoot = STORED / "shoot-2"
    run("correct", shoot / "in", "-o", "out", "--from", shoot / "lights.csv")
    lights = {"warm.png": {"light": (1.766037, 1, 0.419428)}, "edited.png": {"temperature": 4000, "tint": 3.7}}
    for name, light in lights.items():
        came, now, then = (
            load(folder / name).astype(int) for folder in (shoot / "in", Path("out"), shoot / "corrected")
        )
        assert np.abs(now - greycard.correct(shoot / "in" / name, **light)).max() <= 1
        assert np.abs(now - then).mean() < np.abs(came - then).mean() / 5


def test_stored_records_still_tell_outputs_from_inputs(run):
    shutil.copytree(STORED / "shoot-2", "shoot")
    result = run("estimate", "shoot")
    assert "left out 2 pictures that greycard wrote" in result.stderr
    assert "corrected" not in result.stdout


def test_version_3_models_keep_their_answers(linear, camera):
    then = json.loads((STORED / "answers-3.json").read_text())
    photo = load(STORED / "shoot-2" / "in" / "warm.png")
    lights = [
        *(greycard.estimate(photo, model=STORED / "dense-rendered-3.safetensors", lux=lux) for lux in (None, 80_000)),
        *(
            greycard.estimate(linear, camera=camera, model=STORED / "dense-3.safetensors", as_shot=its)
            for its in (None, (1, 2, 1))
        ),
    ]
    assert np.array([[*light.illuminant, light.radius] for light in lights]) == pytest.approx(np.array(then), abs=2e-3)
