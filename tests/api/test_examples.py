"""The examples in the public docstrings run as they are written."""

import doctest

import numpy as np
import pytest
from conftest import ROOT
from support import write_dataset, write_edits

import greycard

CALLED = [name for name in greycard.__all__ if name.islower()] + ["Tracker"]


@pytest.mark.parametrize("name", CALLED)
def test_each_public_function_has_an_example_that_runs(name, tmp_path, monkeypatch, photo, camera, run):
    folder = tmp_path / "labelled"
    write_dataset(folder, 6, camera=camera)
    given = {"np": np, "warm_photo": photo, "labelled_folder": folder}
    if name == "learn":
        given["edited_folder"] = write_edits(tmp_path / "edited", photo, (0.9, 1, 1.1), 6)
    if name == "fuse":
        rows = [f"{red},{red},1,0.5,{red},1,0.5,0.5,1,0.5" for red in np.linspace(0.4, 0.9, 40)]
        (tmp_path / "table.csv").write_text("\n".join(["name,r,g,b,a_r,a_g,a_b,b_r,b_g,b_b", *rows]))
        run("train", "table.csv", "--method", "cocoa", "--steps", 200, "-o", "model")
        given["table_model"] = tmp_path / "model"
    monkeypatch.chdir(ROOT)
    public = {other: getattr(greycard, other) for other in greycard.__all__}
    example = doctest.DocTestParser().get_doctest(public[name].__doc__, public | given, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert failed == 0 < attempted
