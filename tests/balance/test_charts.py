import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import charts
import numpy as np
import pytest
from conftest import ROOT
from make_synthetic_raw import MATRIX, write_dng
from support import SENSOR, load

import greycard
from greycard.colour import colorchecker
from greycard.colour.angles import recovery_error
from greycard.colour.difference import ciede2000, to_lab
from greycard.colour.spaces import SRGB
from greycard.colour.temperature import D65
from greycard.files.sensor_data_sheet import read_spectra

colour = charts.colour
WARM, COOL = (charts.responses(SENSOR, light) for light in ("A", "D65"))


def rendered(light=WARM, **how):
    return charts.render(*light, np.random.default_rng(0), **how)


def mired(kelvin):
    return 1e6 / kelvin


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    charts.shoot(folder, SENSOR, np.random.default_rng(0))
    return folder


def test_lab_and_ciede2000_are_colour_sciences():
    rng = np.random.default_rng(0)
    xyz = rng.uniform(0, 1, (2, 2000, 3)) ** 2
    lab = to_lab(xyz, D65)
    assert lab == pytest.approx(colour.XYZ_to_Lab(xyz), abs=1e-6)
    lab[0, :20, 1:] = 0
    for other in (lab[1], lab[0] + rng.normal(0, 2, (2000, 3))):
        assert ciede2000(lab[0], other) == pytest.approx(colour.delta_E(lab[0], other, method="CIE 2000"), abs=1e-6)


@pytest.mark.parametrize(("light", "kelvin"), [("A", 2856), ("D50", 5003), ("D65", 6504)])
def test_the_reference_colours_agree_with_another_measured_chart(light, kelvin):
    xyz, white = charts.responses(charts.OBSERVER, light)
    adapted = colour.chromatic_adaptation(xyz, white, D65, transform="Bradford")
    assert ciede2000(to_lab(adapted, D65), to_lab(colorchecker.appearance(kelvin), D65)).mean() < 1


@pytest.mark.parametrize(
    "how",
    [
        *({"degrees": degrees} for degrees in (0, 40, 90, 180, 270)),
        {"wall": (0.6, 0.05, 0.03)},
        {"exposure": 2.2},
        {"exposure": 0.1},
    ],
    ids=str,
)
def test_the_planted_light_is_measured(how):
    light = greycard.estimate(rendered(**how)[0], encoding="linear", white_level=1, chart=True)
    assert (light.method, light.status) == ("chart", "ok")
    assert recovery_error(light.illuminant, WARM[1]) < 0.5


def test_a_photos_chart_is_made_neutral():
    cast = np.array([1.25, 1, 0.7])
    linear, _ = rendered(((colorchecker.UNDER_D65 @ SRGB.from_xyz.T).clip(0) * cast, cast))
    bgr = np.round(255 * SRGB.curve.encode(linear)).astype(np.uint8)[..., ::-1]
    assert recovery_error(greycard.estimate(bgr, channels="bgr", chart=True).illuminant, cast) < 0.6
    balanced = greycard.correct(bgr, channels="bgr", chart=True)
    assert recovery_error(greycard.estimate(balanced, channels="bgr", chart=True).illuminant, (1, 1, 1)) < 0.3


def test_the_real_chart_agrees_with_its_grey_patch(data):
    path = data / "raw" / "canon-550d-chart.dng"
    on_chart, on_patch = greycard.estimate(path, chart=True), greycard.estimate(path, patch=(780, 900, 64, 60))
    assert recovery_error(on_chart.illuminant, on_patch.illuminant) < 1


def test_a_picture_with_no_chart_says_so(run, dng):
    assert "still.dng: no 24-patch ColorChecker" in run("estimate", "--chart", dng, status=1).stderr
    assert "no 24-patch ColorChecker" in run("correct", "--chart", dng, "-o", "out", status=1).stderr
    assert "no 24-patch ColorChecker" in run("adapt", "--chart", dng, "-o", "camera.json", status=1).stderr
    assert not list(Path().rglob("*.j*"))
    tiles, _ = rendered((np.random.default_rng(1).permutation(WARM[0]), WARM[1]))
    for pixels in (tiles, np.zeros((99, 99, 3)), np.ones((99, 99, 3)), np.full((99, 99, 3), np.nan), tiles[:1]):
        with pytest.raises(greycard.InputError, match="no 24-patch"):
            greycard.estimate(pixels, encoding="linear", chart=True)


def test_wrong_calls(run, dng):
    run("estimate", dng, "--chart", "--patch", "0,0,4,4", status=2)
    run("correct", dng, "--chart", "--temperature", 3000, "-o", "out", status=2)
    run("adapt", dng, "--temperature", 3000, "-o", "camera.json", status=2)
    run("adapt", "--chart", "-o", "camera.json", status=2)
    with pytest.raises(greycard.InputError, match="not both"):
        greycard.correct(dng, (1, 1, 1), chart=True)
    for options in ({}, {"chart": True}, {"shots": 3}, {"matrix": np.eye(3)}, {"shots": dng, "temperature": "warm"}):
        with pytest.raises(greycard.InputError):
            greycard.adapt(**options)


def test_an_opencv_without_the_detector_is_one_line(run, dng, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", SimpleNamespace(__spec__=object()))
    assert run("estimate", "--chart", dng, dng, status=1).stderr.count("pip install 'greycard[chart]'") == 1


def test_like_takes_the_light_from_the_chart_shot(run, dng):
    write_dng("chart.dng", rendered()[0])
    run("correct", dng, "--like", "chart.dng", "--chart", "--format", "png", "-o", "out")
    greycard.correct(dng, greycard.estimate("chart.dng", chart=True), output="wanted.png")
    assert Path("out/still.png").read_bytes() == Path("wanted.png").read_bytes()


def test_the_table_serves_as_labels_with_the_chart_masked(run):
    Path("set").mkdir()
    near = np.array([1.03, 1, 0.97])
    planted = {"a": WARM, "b": (WARM[0] * near, WARM[1] * near)}
    for second, (name, light) in enumerate(planted.items()):
        pixels, corners = rendered(light, degrees=10)
        taken = (36867, "s", 0, f"2020:01:01 12:00:0{second}")
        write_dng(f"set/{name}.dng", np.pad(pixels, ((0, 200), (400, 0), (0, 0)), "edge"), tags=[taken])
    table = run("estimate", "set", "--chart", "--csv", "--jobs", 1).stdout
    for row, (_, white) in zip(csv.DictReader(io.StringIO(table)), planted.values(), strict=True):
        assert recovery_error([float(row[channel]) for channel in "rgb"], white) < 0.3
        x, y, width, height = map(int, row["mask"].split())
        assert (corners > (x - 400, y)).all() and (corners < (x - 400 + width, y + height)).all()
        assert width * height < 1.6 * np.ptp(corners, axis=0).prod()
    Path("set/labels.csv").write_text(table)
    assert json.loads(run("evaluate", "set", "--method", "grey-world", "--json").stdout)["count"] == 2
    run("correct", "set", "--from", "set/labels.csv", "-o", "out", "--jobs", 1)


@pytest.mark.parametrize("name", ["Nikon_D5100", "Fujifilm_X-T4"])
def test_real_sensors_are_fitted(data, tmp_path, name):
    sensitivities, _ = read_spectra(data / "spectra" / "cameras" / f"{name}_380_780_5.json")
    charts.shoot(tmp_path, sensitivities, np.random.default_rng(1))
    with pytest.warns(UserWarning, match="taken to be 6504 K and 2856 K"):
        camera = greycard.adapt(tmp_path, chart=True)
    for light, kelvin in charts.LIGHTS.items():
        assert charts.true_differences(camera, sensitivities, light, kelvin).mean() < 2.5
    card = np.full((8, 8, 3), 0.2 * charts.responses(sensitivities, "D50")[1])
    found = greycard.estimate(card, camera=camera, patch=(0, 0, 8, 8))
    assert mired(found.temperature) == pytest.approx(mired(5003), abs=5)


def test_the_command_reports_each_patch(run, shots):
    charts.save("bright.tif", rendered(COOL, exposure=1.3)[0])
    lines = run("adapt", "--chart", shots, "bright.tif", "-o", "camera.json").stdout.splitlines()
    cells = {name.strip(): rest for name, *rest in (line.rsplit(maxsplit=3) for line in lines[1:-1])}
    assert list(cells) == [*colorchecker.NAMES, "mean", "max"]
    assert cells["white"].count("clipped") == 1
    camera = greycard.Camera.load("camera.json")
    true_mean = charts.true_differences(camera, SENSOR, "A", 2856).mean()
    assert all(abs(float(mean) - true_mean) < 1 for mean in cells["mean"])


def test_one_light_gives_one_matrix_at_its_temperature(shots):
    with pytest.warns(UserWarning, match="taken to be 2856 K;"):
        assert greycard.adapt(shots / "A.tif", chart=True).illuminant == 2856
    camera = greycard.adapt([shots / "A.tif"], chart=True, temperature=3000)
    assert camera.xyz_to_camera_2 is None
    assert greycard.estimate(shots / "A.tif", camera=camera, chart=True).temperature == pytest.approx(3000, abs=2)
    with pytest.raises(greycard.InputError, match="give both"):
        greycard.adapt(shots, chart=True, temperature=3000)


def test_a_warm_shot_leaves_the_cameras_daylight_matrix(shots):
    camera = greycard.adapt(shots / "A.tif", chart=True, matrix=MATRIX)
    kept = np.array(camera.xyz_to_camera)
    assert kept / kept[1, 1] == pytest.approx(MATRIX / MATRIX[1, 1], abs=1e-4)
    assert (camera.illuminant, camera.illuminant_2 < 4000) == (6504, True)


def test_adapt_takes_the_commands_other_sources(run, dng):
    table = np.column_stack([charts.WAVELENGTHS, SENSOR])
    np.savetxt("spectra.csv", table, delimiter=",", header="wavelength,r,g,b", comments="")
    assert recovery_error(greycard.adapt(spectra="spectra.csv").daylight, charts.responses(SENSOR, "D55")[1]) < 0.2
    assert greycard.adapt(matrix=MATRIX, black_level=64) == greycard.Camera(xyz_to_camera=MATRIX, black_level=64)
    run("adapt", dng, "-o", "camera.json")
    assert greycard.adapt(shots=dng) == greycard.Camera.load("camera.json")


def test_the_example_runs_and_is_the_one_in_the_docs(shots, tmp_path):
    script = ROOT / "examples" / "new_camera.py"
    command = [sys.executable, script, shots, tmp_path / "camera.json"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert [int(line.split()[1]) for line in printed.splitlines()] == pytest.approx([2856, 6504], abs=5)
    assert script.read_text().partition("sys.argv[1:])\n")[2] in (ROOT / "docs" / "cameras.md").read_text()


@pytest.mark.parametrize("turn", [lambda pixels: pixels, np.rot90, np.flipud])
def test_a_spydercheckr_gives_the_light_that_a_colorchecker_does(data, turn):
    spyder, control = (load(data / "cases/subjects" / name) for name in ("spyder.jpg", "spyder-control.jpg"))
    lights = [greycard.estimate(pixels, chart=True).illuminant for pixels in (turn(spyder), control)]
    assert recovery_error(*lights) < 0.5 < 10 < recovery_error(lights[0], np.ones(3))


def test_a_spydercheckr_gives_no_matrix(data):
    with pytest.warns(UserWarning, match="SpyderCheckr"), pytest.raises(greycard.InputError, match="no chart to fit"):
        greycard.adapt([data / "cases/subjects/spyder.jpg"], chart=True, encoding="linear")
