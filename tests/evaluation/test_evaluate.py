"""Scoring a user's own estimator beside ours: as a function, as module:function, and as a table's columns."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from scipy.stats import wilcoxon
from support import records, save, write_dataset

import greycard
from greycard.datasets.dataset import read_dataset


def degrees(a, b):
    cosine = np.sum(np.multiply(a, b), -1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.degrees(np.arccos(cosine))


def write_table(path, names, truths, estimates):
    rows = [",".join(map(str, [name, *a, *b])) for name, a, b in zip(names, truths, estimates, strict=True)]
    Path(path).write_text("\n".join(["name,r,g,b,My_Net_r,My_Net_g,My_Net_b", *rows]))


def test_angular_error_of_lights_and_arrays_of_them(photo):
    assert greycard.angular_error((1, 0, 0), [5, 5, 0]) == pytest.approx(45)
    assert type(greycard.angular_error((1, 2, 3), (2e200, 4e200, 6e200))) is float
    found, truth = np.random.default_rng(0).uniform(0.1, 1, (2, 20, 3))
    assert greycard.angular_error(found, truth) == pytest.approx(degrees(found, truth))
    light = greycard.estimate(photo, method="grey-world")
    assert greycard.angular_error([light, light], light) == pytest.approx([0, 0])


@pytest.mark.parametrize("light", [(0, 0, 0), (1, np.nan, 1), (1, 1), "red", None, np.ones((4, 3)), ["1", "1", "1"]])
def test_angular_error_refuses_what_is_no_light(light):
    with pytest.raises(greycard.InputError):
        greycard.angular_error(light, np.ones((2, 3)))


def test_a_function_gets_linear_masked_pixels(tmp_path):
    stored = np.full((20, 30, 3), (1500, 2500, 1000), np.uint16)
    stored[0, 0], stored[0, 1] = 400, 5000
    save(tmp_path / "deep" / "a.png", stored)
    save(tmp_path / "srgb" / "a.png", np.full((20, 30, 3), 188, np.uint8))
    seen = []
    for folder, levels in (("deep", {"black_level": 500, "white_level": 4500}), ("srgb", {})):
        (tmp_path / folder / "labels.csv").write_text("name,r,g,b,mask\na,1,1,1,10 5 4 3\n")
        greycard.evaluate(tmp_path / folder, lambda pixels: seen.append(pixels) or (1, 1, 1), **levels)
    expected = np.full((20, 30, 3), (0.25, 0.5, 0.125))
    expected[0, 0], expected[0, 1], expected[5:8, 10:14] = 0, 1, 0
    assert seen[0].dtype == np.float32
    assert seen[0] == pytest.approx(expected)
    assert seen[1][0, 0] == pytest.approx(0.503, abs=0.001)


def test_functions_and_names_get_the_same_statistics_and_test(tmp_path):
    truths = write_dataset(tmp_path)
    warm, cool = degrees(truths, (0.7, 1, 0.4)), degrees(truths, (0.4, 1, 0.8))
    first, second, ours = greycard.evaluate(tmp_path, [lambda _: (7, 10, 4), lambda _: [[0.4, 1, 0.8]], "grey-world"])
    assert [first[name] for name in ("count", "mean", "median")] == pytest.approx(
        [9, warm.mean(), np.median(warm)], abs=1e-3
    )
    assert second["difference"] == pytest.approx((cool - warm).mean(), abs=1e-3)
    assert second["wilcoxon_p"] == pytest.approx(wilcoxon(cool - warm).pvalue)
    wrapped = greycard.evaluate(tmp_path, lambda rgb: greycard.estimate(rgb, encoding="linear", method="grey-world"))
    assert wrapped["mean"] == pytest.approx(ours["mean"], abs=0.01)


@pytest.mark.parametrize("answer", [None, "warm", (1, 1), (1, np.nan, 1), (1, -1, 1), np.ones((5, 3)), KeyError("w")])
def test_a_faulty_function_is_named_with_the_image(tmp_path, answer):
    write_dataset(tmp_path, 2)
    answers = [answer, (1, 1, 1)]

    def mine(pixels):
        if isinstance(own := answers.pop(), Exception):
            raise own
        return own

    with pytest.raises(greycard.ModelError, match=r"mine .* shot1 "):
        greycard.evaluate(tmp_path, mine)


def test_module_and_function_from_the_working_folder(run, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    truths = write_dataset(Path("set"))
    Path("my_estimators.py").write_text("def grey(pixels):\n    return 1, 1, 1\n")
    _, mine = records(run("evaluate", "set", "--method", "grey-world", "--method", "my_estimators:grey", "--json"))
    assert (mine["method"], mine["against"]) == ("my_estimators:grey", "grey-world")
    assert mine["mean"] == pytest.approx(degrees(truths, (1, 1, 1)).mean(), abs=1e-3)
    for name, cause in (("my_estimators:no", "cannot import"), ("no:grey", "cannot import"), ("no", "unknown method")):
        assert cause in run("evaluate", "set", "--method", name, status=2).stderr


def test_a_column_is_joined_to_the_pictures_by_name(run):
    truths = write_dataset(Path("set"))
    estimates = truths * np.random.default_rng(0).uniform(0.8, 1.2, truths.shape)
    rows = [7, 2, 5, 0, 3]
    names = [f"images/SHOT{row}.png" for row in rows]
    write_table("mine.csv", names, truths[rows], estimates[rows])
    assert records(run("evaluate", "mine.csv", "--method", "my_net", "--json"))[0]["count"] == 5
    assert "my-net" in run("evaluate", "mine.csv", "--method", "fc4", status=2).stderr

    both = ("evaluate", "set", "mine.csv", "--method", "grey-world", "--method", "my-net")
    assert "5 of the 9" in run(*both, "--errors", "errors.csv").stderr
    written = list(csv.DictReader(Path("errors.csv").read_text().splitlines()))
    assert [row["name"] for row in written] == [f"shot{row}" for row in sorted(rows)] * 2
    errors = [float(row["error"]) for row in written[5:]]
    assert errors == pytest.approx(degrees(estimates, truths)[sorted(rows)], abs=1e-3)

    write_table("mine.csv", names, truths[rows] * (1.2, 1, 1), estimates[rows])
    assert "not the same images" in run(*both, status=1).stderr


def test_a_published_column_scores_the_same_alone_and_beside_ours(data):
    table = data / "estimates" / "gehler-learned.csv"
    with pytest.warns(UserWarning, match="dense was trained on"):
        fc4, dense = greycard.evaluate([table, data / "thumbnails" / "gehler-canon-1d"], ["fc4", "dense"])
    rows = np.genfromtxt(table, delimiter=",", skip_header=1)
    errors = degrees(rows[:, 3:6], rows[:, 6:9])
    assert greycard.evaluate(table, "fc4")["mean"] == pytest.approx(errors.mean(), abs=1e-3)
    assert (fc4["count"], dense["count"]) == (86, 86)
    assert fc4["mean"] == pytest.approx(errors[:86].mean(), abs=1e-3)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_table_that_estimate_wrote_serves_as_labels(run, absolute):
    write_dataset(Path("shots"), 2)
    write_dataset(Path("shots/shots"), 2, seed=1)
    given = Path("shots").absolute() if absolute else "shots"
    table = run("estimate", given, "--csv", "--encoding", "linear", "--method", "grey-world", "--each", "--jobs", 1)
    Path("shots/labels.csv").write_text(table.stdout)
    shutil.move("shots", "moved")
    scores = greycard.evaluate("moved", "grey-world")
    assert scores["count"] == 4
    assert scores["max"] < 0.001

    Path("moved/labels.csv").write_text(re.sub(r"(shot1.png.*),ok,", r"\1,no-evidence,", table.stdout))
    with pytest.raises(greycard.InputError, match=r"shot1\.png .*no-evidence"):
        read_dataset(Path("moved"))

    Path("moved/labels.csv").write_text(table.stdout)
    Path("moved/shots/shot1.png").unlink()
    with pytest.raises(greycard.InputError, match="no picture is named"):
        read_dataset(Path("moved"))


def test_the_example_runs_and_is_the_one_in_the_docs(tmp_path, camera):
    write_dataset(tmp_path, camera=camera)
    example = ROOT / "examples" / "research.py"
    printed = subprocess.run([sys.executable, example, tmp_path], check=True, capture_output=True, text=True).stdout
    assert "on 9 images" in printed
    assert printed.count("Wilcoxon p") == 2
    assert example.read_text().split('"""\n\n', 1)[1] in (ROOT / "docs" / "research.md").read_text()
