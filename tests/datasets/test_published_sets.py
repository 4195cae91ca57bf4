"""Small copies of the public data sets, in their published layouts.

Each picture is a grey card under a planted light, with a clipped patch and a magenta chart. Grey world finds the light
only if the black level, the clipping level and the mask are all right.
"""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from support import records, save

import greycard
from greycard.datasets.dataset import holds_datasets, read_dataset, read_datasets
from greycard.datasets.published.listing import ChartMask

LIGHTS = np.array([(0.45, 1, 0.7), (0.6, 1, 0.5), (0.75, 1, 0.35)])
HEIGHT, WIDTH = 72, 108
CHART = np.s_[10:30, 40:70]


def write_picture(path, light, black, white, chart=CHART):
    scene = np.linspace(0.2, 0.4, WIDTH)[None, :, None] * np.full((HEIGHT, 1, 3), light)
    scene[50:, :30] = 1
    if chart:
        scene[chart] = (0.8, 0.05, 0.8)
    save(path, (black + scene * (white - black)).round().astype(np.uint16))


def cells(values):
    array = np.empty((len(values), 1), object)
    for index, value in enumerate(values):
        array[index, 0] = value
    return array


def write_cube(folder, columns="image,r,g,b"):
    rows = []
    for index, (light, white) in enumerate(zip(LIGHTS, (13584, 15306, 16383), strict=True)):
        write_picture(folder / "PNG" / f"00_000{index}.png", light, 2048, white, np.s_[31:, 79:])
        rows.append(",".join(map(str, [f"00_000{index}", *light / light.sum()])))
    (folder / "gt.csv").write_text("\n".join([columns, *rows]))


def write_simple_cube(folder):
    write_cube(folder / "train")
    write_cube(folder / "test")


def write_full_cube(folder):
    write_cube(folder, "image,mean_r,mean_g,mean_b,left_r,left_g,left_b")
    with (folder / "gt.csv").open("a") as table:
        table.write("\n00_0009,,,,0.2,0.5,0.3\n")


def write_nus(folder):
    for camera, black, white in (("Canon600D", 2048, 15303), ("SonyA57", 128, 4093)):
        names = [f"{camera}_000{number}" for number in (3, 1, 2)]
        for name, light in zip(names, LIGHTS, strict=True):
            write_picture(folder / camera / "PNG" / f"{name}.PNG", light, black, white)
        variables = {
            "all_image_names": cells(names),
            "groundtruth_illuminants": LIGHTS / 2,
            "CC_coords": np.array([(11, 30, 41, 70)] * 3, np.uint16),
            "darkness_level": black,
            "saturation_level": white,
        }
        savemat(folder / camera / f"{camera}_gt.mat", variables)


def write_gehler(folder):
    coordinates = folder / "groundtruth_568" / "coordinates"
    coordinates.mkdir(parents=True)
    shots = (("5d", "IMG_0281", 129, 3692), ("5d", "IMG_0282", 129, 3692), ("z1d", "8D5U5524", 0, 3616))
    for (part, name, black, white), light in zip(shots, LIGHTS[[1, 2, 0]], strict=True):
        write_picture(folder / part / "png" / f"{name}.png", light, black, white)
        (coordinates / f"{name}_macbeth.txt").write_text("54 36\n20 5\n35 5\n20 15\n35 15\n1 1\n2 2\n")
    savemat(folder / "groundtruth_568" / "real_illum_568..mat", {"real_rgb": LIGHTS * 2000})
    savemat(folder / "threefoldCVsplit.mat", {"te_split": cells([np.array([[2]]), np.array([[3, 1]])]).T})


def write_intel_tau(folder):
    for camera, start in (("Canon_5DSR", "C_5DSR"), ("Sony_IMX135_BLCCSC", "S_IMX135_BLCCSC")):
        for number, part in enumerate(("field_1_cameras", "field_3_cameras", "lab_printouts")):
            picture = folder / camera / part / f"{start}_field_00{number}.tiff"
            write_picture(picture, LIGHTS[number], 0, 65535, None)
            picture.with_suffix(".wp").write_text("\t".join(map(str, LIGHTS[number] / 2)) + "\r\n")


SETS = {
    write_simple_cube: {"cube-simple-train": 3, "cube-simple-test": 3},
    write_full_cube: {"cube-canon-550d": 3},
    write_nus: {"nus-canon-600d": 3, "nus-sony-a57": 3},
    write_gehler: {"gehler-canon-1d": 1, "gehler-canon-5d": 2},
    write_intel_tau: {"tau-canon-5dsr": 3, "tau-sony-imx135": 3},
}


def mean_of_unclipped(pixels):
    assert pixels[60, 10] == pytest.approx(1)
    assert pixels[0, 0, 1] == pytest.approx(0.2, abs=0.001)
    return pixels[pixels.max(-1) < 0.98].mean(0)


@pytest.mark.parametrize("write", SETS)
def test_the_planted_lights_are_found(tmp_path, write):
    write(tmp_path / "download")
    assert holds_datasets(tmp_path / "download")
    for scores in greycard.evaluate(tmp_path / "download", [mean_of_unclipped, "grey-world"]):
        assert {name: own["count"] for name, own in scores["cameras"].items()} == SETS[write]
        assert scores["max"] < 0.05


def test_a_folder_of_downloads_on_the_command_line(run):
    for write in SETS:
        write(Path("sets", write.__name__))
    (scores,) = records(run("evaluate", "sets", "--method", "grey-world", "--json"))
    assert {name: own["count"] for name, own in scores["sets"].items()} == {"cube": 9, "gehler": 3, "nus": 6, "tau": 6}


def test_gehler_has_its_folds_and_two_cameras(tmp_path):
    write_gehler(tmp_path)
    one, five = read_datasets([tmp_path])
    assert (one.folds.tolist(), five.folds.tolist()) == ([1], [0, 1])
    assert (one.camera.model, five.camera.model) == ("EOS-1D", "EOS 5D")
    with pytest.raises(greycard.InputError, match="gehler-canon-1d and gehler-canon-5d"):
        read_dataset(tmp_path)


def test_adapt_fits_one_camera_and_refuses_several(run):
    write_nus(Path("nus"))
    assert "nus-canon-600d and nus-sony-a57" in run("adapt", "nus", "-o", "camera.json", status=1).stderr
    run("adapt", "nus/SonyA57", "-o", "camera.json")
    camera = greycard.Camera.load("camera.json")
    assert (camera.model, camera.black_level, camera.white_level) == ("SLT-A57", 128, 4093)


def test_a_users_camera_keeps_the_published_levels(tmp_path, camera):
    write_nus(tmp_path)
    assert greycard.evaluate(tmp_path / "SonyA57", mean_of_unclipped, camera=camera)["max"] < 0.05


@pytest.mark.parametrize(
    ("write", "file", "contents", "cause"),
    [
        (write_gehler, "5d/png/IMG_0281.png", None, "3 lights, but .* 2 PNG"),
        (write_gehler, "groundtruth_568/coordinates/IMG_0282_macbeth.txt", None, "cannot be masked"),
        (write_gehler, "groundtruth_568/coordinates/IMG_0282_macbeth.txt", "54 36\nx", "four corners"),
        (write_nus, "SonyA57/PNG/SonyA57_0002.PNG", None, "no SonyA57_0002"),
        (write_nus, "SonyA57/SonyA57_gt.mat", "damaged", "not a readable MATLAB"),
        (write_full_cube, "PNG/00_0001.png", None, "row 3: no picture"),
        (write_intel_tau, "Canon_5DSR/lab_printouts/C_5DSR_field_002.wp", "0.3 0.5", "002.wp: a light must"),
    ],
)
def test_a_damaged_download_is_refused(tmp_path, write, file, contents, cause):
    write(tmp_path)
    if contents is None:
        (tmp_path / file).unlink()
    else:
        (tmp_path / file).write_text(contents)
    with pytest.raises(greycard.InputError, match=cause):
        read_datasets([tmp_path])


def test_a_tilted_chart_is_hidden_whatever_the_order_of_its_corners():
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:60, :80] + 0.5
    distance = abs(columns - 40) + abs(rows - 30)
    for _ in range(6):
        free = ChartMask(rng.permutation([(40, 10), (60, 30), (40, 50), (20, 30)])).outside(60, 80)
        assert not free[distance <= 20].any()
        assert free[distance > 22].all()
