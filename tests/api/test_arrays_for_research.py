"""Pictures in memory for `adapt` and `evaluate`, and a user's own function among COCOA's inputs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import light_of, sensor_data
from support import angle

import greycard

KELVINS = (3000, 4000, 5000, 5500, 6500, 7000)
LIGHTS = np.array([light_of(kelvin) for kelvin in KELVINS])
SHOTS = np.stack([(0.8 * sensor_data(light, 96, 128)).clip(0, 0.95) for light in LIGHTS]).astype(np.float32)


def mosaic_of(shot):
    rows, columns = np.indices((2 * len(shot), 2 * shot.shape[1]))
    return (64.5 + 959 * shot[rows // 2, columns // 2, rows % 2 + columns % 2]).astype(np.uint16)


def test_adapt_takes_arrays_and_mosaics():
    of_arrays = greycard.adapt(SHOTS)
    of_mosaics = greycard.adapt(list(map(mosaic_of, SHOTS)), layout="rggb", black_level=[64] * 4, white_level=1023)
    assert angle(of_arrays.daylight, of_mosaics.daylight) < 1
    assert angle(of_arrays.daylight, light_of(5500)) < 5
    assert greycard.estimate(mosaic_of(SHOTS[0]), layout="rggb", camera=of_mosaics).status == "ok"


def test_a_shot_that_is_no_picture_is_named():
    with pytest.warns(UserWarning, match="shot 1: expected an H x W x 3"):
        greycard.adapt([SHOTS[0], np.zeros((2, 2, 7)), *SHOTS[1:]])


def test_evaluate_gives_each_arrays_error(camera):
    errors = [
        greycard.angular_error(*pair) for pair in zip(greycard.estimate(SHOTS, camera=camera), LIGHTS, strict=True)
    ]
    scores = greycard.evaluate(SHOTS, lights=3 * LIGHTS, camera=camera)
    assert scores["errors"] == pytest.approx(errors, abs=1e-3)
    planes = greycard.evaluate(list(SHOTS.transpose(0, 3, 1, 2)), lights=LIGHTS, camera=camera, layout="chw")
    assert planes["errors"] == pytest.approx(scores["errors"])
    for data, lights, cause in ((SHOTS, LIGHTS[1:], "6 x 3"), (SHOTS, None, "lights"), ("folder", LIGHTS, "in memory")):
        with pytest.raises(greycard.InputError, match=cause):
            greycard.evaluate(data, lights=lights)


OWN = """
from pathlib import Path
Path("imported").touch()
def Corner(pixels):
    return pixels[:4, :4].mean((0, 1))
"""


def test_cocoa_fuses_a_users_function_which_a_model_cannot_call_unasked(run, monkeypatch):
    rng = np.random.default_rng(0)
    lights = np.array([light_of(kelvin) for kelvin in rng.uniform(3000, 7000, 80)])
    scenes = rng.uniform(0.2, 0.8, (80, 1, 1, 3)) * rng.uniform(0.5, 1, (80, 16, 16, 1))
    scenes[:, :4, :4] = 0.5
    Path("set").mkdir()
    np.savez("set/images.npz", images=(images := np.float32(scenes * lights[:, None, None])))
    Path("set/labels.csv").write_text(
        "name,r,g,b\n" + "".join(f"{n},{r},{g},{b}\n" for n, (r, g, b) in enumerate(lights))
    )
    Path("my_own.py").write_text(OWN)
    inputs = "--input", "grey-world", "--input", "my_own:Corner"
    run("train", "set", "--method", "cocoa", *inputs, "--steps", 300, "--members", 1, "-o", "m.safetensors")
    with pytest.warns(UserWarning, match="flatters"):
        alone, fused = greycard.evaluate(images, ["grey-world"], lights=lights, model="m.safetensors")
    assert fused["mean"] < 0.3 * alone["mean"]

    Path("imported").unlink()
    command = [sys.executable, "-m", "greycard", "evaluate", "set", "--model", "m.safetensors"]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "GREYCARD_FUNCTIONS=my_own:Corner" in refused.stderr
    assert not Path("imported").exists()
    monkeypatch.setenv("GREYCARD_FUNCTIONS", "my_own:Corner")
    subprocess.run(command, check=True)


def test_adapt_and_train_take_arrays_with_their_lights(tmp_path, camera):
    assert angle(greycard.adapt(SHOTS, lights=LIGHTS).daylight, light_of(5500)) < 3
    model = greycard.train(SHOTS, "cocoa-fast", lights=LIGHTS, camera=camera, steps=300, output=tmp_path / "model")
    assert greycard.angular_error(greycard.estimate(SHOTS, camera=camera, model=model), LIGHTS).mean() < 5


def test_evaluate_takes_channels_masks_and_a_protocol(camera):
    options, mask = {"lights": LIGHTS, "camera": camera}, np.indices((96, 128))[1] < 60
    wanted = greycard.evaluate(SHOTS[:, :, :60], "grey-world", **options)
    found = greycard.evaluate(SHOTS[..., ::-1], "grey-world", channels="bgr", mask=[mask] * 6, **options)
    assert found["errors"] == pytest.approx(wanted["errors"], abs=0.05)
    folded = greycard.evaluate(SHOTS, "cocoa-fast", protocol="folds", steps=20, **options)
    assert (folded["count"], folded["trained_on"]) == (6, 0)


def test_a_function_is_given_the_camera_and_serves_as_any_method(camera):
    def daylight(pixels, camera):
        return camera.matrix_daylight

    light = greycard.estimate(SHOTS[0], camera=camera, method=daylight)
    assert (light.method, light.temperature) == ("daylight", pytest.approx(5500, abs=50))
    assert angle(greycard.Tracker(camera=camera, method=daylight).update(SHOTS[0]), light) < 0.01
    assert greycard.evaluate(SHOTS, daylight, lights=LIGHTS, camera=camera)["errors"][3] < 1
