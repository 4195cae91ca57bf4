import json
from pathlib import Path

import charts
import numpy as np
import pytest
from make_synthetic_raw import MATRIX
from support import SENSOR

import greycard
from greycard.colour.angles import recovery_error

colour = charts.colour


@pytest.fixture
def algorithms(run):
    Path("shots").mkdir()
    charts.shoot(Path("shots"), SENSOR, np.random.default_rng(0))
    run("adapt", "--chart", "shots", "-o", "camera.json")
    run("export", "--format", "libcamera", "--camera", "camera.json", "-o", "tuning.json")
    tuning = json.loads(Path("tuning.json").read_text())
    assert (tuning["version"], tuning["target"]) == (2.0, "bcm2835")
    return {name: settings for algorithm in tuning["algorithms"] for name, settings in algorithm.items()}


def test_it_has_what_libcameras_readers_ask_for(algorithms):
    awb, ccms = algorithms["rpi.awb"], algorithms["rpi.ccm"]["ccms"]
    kelvin, red, blue = np.reshape(awb["ct_curve"], (-1, 3)).T
    assert (np.diff([kelvin, -red, blue]) > 0).all()
    assert kelvin[0] <= awb["modes"]["auto"]["lo"] < awb["modes"]["auto"]["hi"] <= kelvin[-1]
    assert awb["bayes"] == 1 and len(awb["priors"][0]["prior"]) == 4
    assert (np.diff([entry["ct"] for entry in ccms]) > 0).all()
    assert np.reshape([entry["ccm"] for entry in ccms], (-1, 3)).sum(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("light", "kelvin"), [("A", 2856), ("D55", 5503), ("D75", 7504)])
def test_applied_as_libcamera_does_it_gives_the_charts_srgb(algorithms, light, kelvin):
    def at_kelvin(table):
        return np.array([np.interp(kelvin, table[:, 0], column) for column in table[:, 1:].T])

    red, blue = at_kelvin(np.reshape(algorithms["rpi.awb"]["ct_curve"], (-1, 3)))
    ccm = at_kelvin(np.array([[entry["ct"], *entry["ccm"]] for entry in algorithms["rpi.ccm"]["ccms"]]))
    patches, white = charts.responses(SENSOR, light)
    assert recovery_error((red, 1, blue), white) < 0.5
    found_xyz = colour.sRGB_to_XYZ(patches / (red, 1, blue) @ ccm.reshape(3, 3).T, apply_cctf_decoding=False)
    d65 = charts.responses(charts.OBSERVER, "D65")[1]
    true_xyz = colour.chromatic_adaptation(*charts.responses(charts.OBSERVER, light), d65, transform="Bradford")
    assert colour.delta_E(colour.XYZ_to_Lab(found_xyz), colour.XYZ_to_Lab(true_xyz)).mean() < 1.5


def test_it_refuses_what_gives_no_tuning(run):
    export = "export", "--format", "libcamera", "-o", "tuning.json"
    assert "--camera" in run(*export, status=2).stderr
    for matrix, cause in ((None, "no colour matrix"), (MATRIX[::-1], "no usable curve"), (np.eye(3), "equal sums")):
        greycard.Camera(xyz_to_camera=matrix).save("camera.json", overwrite=True)
        assert cause in run(*export, "--camera", "camera.json", status=1).stderr
    run(*export, "--camera", "camera.json", "--method", "dense", status=2)
    assert not Path("tuning.json").exists()
