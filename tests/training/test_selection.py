"""`train --select`."""

import numpy as np
import pytest
from support import write_dataset

import greycard
from greycard.estimators.migration import load_model

COLUMNS = ("noise", "knows_red", "copy_of_red", "knows_blue", "only_on_test")


@pytest.fixture
def table(tmp_path):
    """Two columns tell the light between them. Another is the truth, but only in the rows that are for testing."""
    rng = np.random.default_rng(0)
    lines = ["name,split,r,g,b," + ",".join(f"{column}_{channel}" for column in COLUMNS for channel in "rgb")]
    for row in range(400):
        light, noise, red, blue, other = np.exp(rng.normal(0, 0.2, (5, 3)) * (1, 0, 1))
        red[0], blue[2], is_test = light[0], light[2], row >= 100
        cells = np.concatenate([light, noise, red, red, blue, light if is_test else other])
        lines.append(f"image{row},{'test' if is_test else 'train'}," + ",".join(map(str, cells)))
    (tmp_path / "table.csv").write_text("\n".join(lines))
    return "table.csv"


def test_the_inputs_that_tell_most_together_are_chosen_without_the_test_rows(run, table):
    result = run("train", table, "--method", "cocoa", "--select", "2", "--steps", "5", "-o", "m.safetensors")
    settings = load_model("m.safetensors").settings
    assert sorted(settings["inputs"]) == ["knows-blue", "knows-red"]
    alone, together = settings["selection"]
    assert together < alone / 5
    assert result.stdout.splitlines()[2].split() == ["2", f"{together:.2f}", "unknown", settings["inputs"][1]]


def test_a_model_selected_on_pictures_prints_its_cost_and_estimates(run, tmp_path, linear, camera):
    write_dataset(tmp_path / "set")
    result = run("train", "set", "--method", "cocoa", "--select", "3", "--steps", "5", "-o", "m.safetensors")
    assert [float(line.split()[2]) > 0 for line in result.stdout.splitlines()[1:4]] == [True] * 3
    assert greycard.estimate(linear, model="m.safetensors", camera=camera).method == "cocoa"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--method", "cocoa", "--select", "9"), "a pool of 5"), (("--select", "2"), "--method cocoa")],
)
def test_what_cannot_be_selected_is_explained(run, table, options, cause):
    result = run("train", table, *options, "-o", "m.safetensors", status=1)
    assert cause in result.stderr
