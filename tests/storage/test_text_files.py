"""Labels, tables, cameras, matrices and models, as people bring them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import MATRIX, write_dng
from support import angle, records, save, write_dataset
from version_1 import STORED

import greycard
from greycard.datasets.dataset import read_dataset
from greycard.datasets.inputs import read_inputs_table
from greycard.estimators.migration import load_model
from greycard.files.estimates_table import SavedEstimates
from greycard.files.sensor_data_sheet import read_matrix

REWRITES = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "capitals": lambda text: text.upper().encode(),
    "a title and empty rows": lambda text: ("Labels, café\n\n" + text.replace("\n", "\n,,,\n\n")).encode("cp1252"),
    "another order": lambda text: "\n".join(", ".join(line.split(",")[::-1]) for line in text.splitlines()).encode(),
    "extensions": lambda text: text.replace("shot1,", "shot1.png,").encode(),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_labels_as_people_save_them(tmp_path, rewrite):
    lights = write_dataset(tmp_path, 3)
    pixels = read_dataset(tmp_path).image(1).pixels
    (tmp_path / "labels.csv").write_bytes(REWRITES[rewrite]((tmp_path / "labels.csv").read_text()))
    dataset = read_dataset(tmp_path)
    assert dataset.lights == pytest.approx(lights, abs=1e-6)
    assert np.array_equal(dataset.image(1).pixels, pixels)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,r,g,x_r,x_g,x_b\na,1,1,1,1,1", "row 1: missing column b"),
        ("name,r,g,b,x_r,x_g\na,1,1,1,1,1", "header row: missing column x_b"),
        ("name,r,g,b,x_r,x_g,x_b\na,1,1,1,1,0,1", "row 2: .* zero"),
        ("name,r,g,b,x_r,x_g,x_b\n\na,nan,1,1,1,1,1", "row 3: column r: .* not finite"),
        ("name,r,g,b,x_r,x_g,x_b\na,1,1,1,1,1,1\na,1,1,1,1,1,1", "row 3: .* repeated from row 2"),
        ("name,r,g,b,x_r,x_g,x_b\na,1,1,1,1,1,1\nTotal,1,1,1,1,1,1", "row 3: .* summary"),
        ("name,r,g,b,x_r,x_g,x_b\na,0,5,1,1,1,1,1", "row 2: 8 cells"),
    ],
)
def test_a_faulty_table_names_its_file_row_and_cause(tmp_path, text, cause):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(greycard.InputError, match=f"table.csv, {cause}"):
        read_inputs_table(tmp_path / "table.csv")


def test_raw_and_tiff_data_sets_with_levels_and_chart_masks(run, warm):
    pixels = np.full((100, 150, 3), warm / 4)
    pixels[20:60, 30:90] = (0.9, 0.1, 0.9)
    save("tiff/a.tif", (pixels * 4000 + 500).astype(np.uint16))
    save("tiff/chart.png", np.uint8(255) * (pixels[..., 0] < 0.8))
    Path("raw").mkdir()
    write_dng("raw/a.dng", pixels)
    for folder, mask, options in (
        ("tiff", "chart.png", ["--black-level", 500, "--white-level", 4500]),
        ("raw", "30 20 60 40", []),
    ):
        Path(folder, "labels.csv").write_text(f"name,r,g,b,mask\na,{warm[0]},1,{warm[2]},{mask}\n")
        assert records(run("evaluate", folder, "--method", "grey-world", "--json", *options))[0]["mean"] < 0.1


@pytest.mark.parametrize("separator", [" ", ",", ", ", "\t", ";"])
def test_a_matrix_as_people_type_it(tmp_path, separator):
    rows = "\n".join(separator.join(f"{value:.4f}" for value in row) for row in MATRIX)
    forms = [
        rows,
        f"XYZ to camera, D65\n\n{rows}\n",
        json.dumps(MATRIX.tolist()),
        " ".join(map(str, (MATRIX * 1e4).round().ravel())),
    ]
    for text in forms + ([] if "," in separator else [rows.replace(".", ",")]):
        (tmp_path / "matrix.txt").write_text(text)
        assert np.array(read_matrix(tmp_path / "matrix.txt").xyz_to_camera) == pytest.approx(MATRIX, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "JSON"),
        ("[]", "object"),
        ('{"make": "x"}', "xyz_to_camera"),
        ('{"xyz_to_camera": [1]}', "3 x 3"),
        ('{"format_version": 2}', "newer"),
    ],
)
def test_a_faulty_camera_file(tmp_path, text, cause):
    (tmp_path / "camera.json").write_text(text)
    with pytest.raises(greycard.InputError, match=cause):
        greycard.Camera.load(tmp_path / "camera.json")


def test_a_version_1_camera_file_opens_whole(tmp_path):
    greycard.Camera.load(STORED / "camera-1.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((STORED / "camera-1.json").read_text())


def test_version_1_models_give_the_answers_that_they_were_saved_with(linear, camera):
    for name, expected in json.loads((STORED / "answers.json").read_text()).items():
        assert angle(greycard.estimate(linear, camera=camera, model=STORED / name), expected) < 0.05


def test_a_damaged_or_mismatched_model_is_named(tmp_path, linear, camera):
    path = shutil.copy(STORED / "dense-1.safetensors", tmp_path / "model")
    with pytest.raises(greycard.ModelError, match="holds a dense model"):
        greycard.estimate(linear, camera=camera, model=path, method="cocoa")
    model = load_model(path)
    del model.weights["0.prior"]
    model.save(path, overwrite=True)
    with pytest.raises(greycard.ModelError, match="damaged"):
        greycard.estimate(linear, camera=camera, model=path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(greycard.ModelError, match="damaged"):
        greycard.estimate(linear, camera=camera, model=path)


@pytest.mark.parametrize("kelvin", ["5857", '"5,857"', "5.857", "5\N{NO-BREAK SPACE}857", "5857.0"])
@pytest.mark.parametrize(("encoding", "minus"), [("utf-8", "\N{MINUS SIGN}"), ("utf-8", "-"), ("utf-16", "-")])
def test_estimates_as_spreadsheets_save_them(tmp_path, kelvin, encoding, minus):
    (tmp_path / "a.csv").write_text(f"file,temperature,tint\nZoë.jpg,{kelvin},{minus}12\n", encoding)
    row = SavedEstimates(tmp_path / "a.csv", [Path("shoot/Zoë.jpg")]).find(Path("shoot/Zoë.jpg"), "p0")
    assert (row.temperature, row.tint) == (5857, -12)
