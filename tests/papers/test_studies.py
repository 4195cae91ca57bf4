"""The papers' studies. Those that train run here on a slice of the data, for a few steps."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import load, records

from greycard.papers import STUDIES

PLOTS = {
    "cocoa-training-size": 1,
    "cocoa-sensitivity": 2,
    "cocoa-cardinality": 1,
    "cocoa-cases": 4,
    "cocoa-cost": 1,
    "multi-hypothesis": 1,
}
MEAN_ERRORS = {
    "cocoa-inputs": (3, 8),
    "cocoa-combiners": (3, 7),
    "cocoa-stills": (3, 8.5),
    "cocoa-video": (3, 12),
    "cocoa-training-size": (3, 12),
    "cocoa-sensitivity": (3, 8.5),
    "cocoa-cardinality": (3, 8.5),
    "cocoa-cases": (0, 30),
    "cocoa-cost": (3, 12),
    "multi-hypothesis": (2, 6.4),
    "multi-hypothesis-adaptation": (1, 4),
}
"""On the slice, after so few steps. A COCOA perceptron that has learned next to nothing scores 13 to 19, and
an untrained multi-hypothesis network 6.6 to 9."""


@pytest.fixture(scope="module")
def sliced(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("sliced")
    (root / "estimates").mkdir()
    for path in (data / "estimates").iterdir():
        header, *rows = path.read_text().splitlines()
        kept = [row for row in rows if row.split(",")[1].endswith("7")] if "burst" in path.name else rows[::16]
        (root / "estimates" / path.name).write_text("\n".join([header, *kept]))
    names = (root / "estimates" / "gehler.csv").read_text()
    for folder in [*data.glob("thumbnails/[gc]*"), *sorted(data.glob("thumbnails/[nt]*"))[::4]]:
        header, *rows = (folder / "labels.csv").read_text().splitlines()
        named = [index for index, row in enumerate(rows) if f"\n{row.partition(',')[0]}," in names]
        picks = named or list(range(0, len(rows), len(rows) // 11))
        (target := root / "thumbnails" / folder.name).mkdir(parents=True)
        (target / "labels.csv").write_text("\n".join([header, *(rows[index] for index in picks)]))
        np.savez(target / "images.npz", images=np.load(folder / "images.npz")["images"][picks])
        shutil.copyfile(folder / "camera.json", target / "camera.json")
    return root


def test_the_input_rows_are_the_papers(run, data):
    rows = json.loads(run("reproduce", "cocoa-inputs", "--data", data, "--json").stdout)
    assert len(rows) == 8
    for row in rows.values():
        assert (row["mean"], row["median"]) == pytest.approx(
            (row["published"]["mean"], row["published"]["median"]), abs=0.01
        )
    assert "4.58 (4.58)" in run("reproduce", "cocoa-inputs", "--data", data).stdout


def test_the_per_image_combiners_are_the_papers(run, data, monkeypatch):
    monkeypatch.setattr("greycard.papers.cocoa_tables._SUPERVISED", {})
    rows = json.loads(run("reproduce", "cocoa-combiners", "--data", data, "--json").stdout)
    gaps = [
        abs(row["mean"] - row["published"]["mean"])
        for name, row in rows.items()
        if not re.search("global|quoted", name)
    ]
    assert rows["multi-cue (quoted)"] == {"published": {"mean": 3.25, "median": 2.2, "trimean": 2.55}}
    assert len(gaps) == 7
    assert max(gaps) < 0.05


def test_cocoa_reaches_the_papers_figure_on_gehler(run, data):
    (report,) = records(
        run("evaluate", data / "estimates" / "gehler.csv", "--method", "cocoa", "--protocol", "folds", "--json")
    )
    assert report["mean"] < 2.66 + 0.15


@pytest.mark.parametrize("study", STUDIES)
def test_every_study_gives_its_rows_and_plots(run, sliced, study):
    effort = 0.01 if study.startswith("cocoa") else 0.03
    rows = json.loads(run("reproduce", study, "--data", sliced, "--effort", effort, "--json").stdout)
    rows = {name: row for name, row in rows.items() if "quoted" not in name}
    least, most = MEAN_ERRORS[study]
    assert {name: row["mean"] for name, row in rows.items() if not least < row["mean"] < most} == {}
    if study == "cocoa-cases":
        assert max(rows["stills-best"]["mean"], rows["bursts-best"]["mean"]) < 3
        assert min(rows["stills-worst"]["mean"], rows["bursts-worst"]["mean"]) > 10
    assert any(row.get("published") for row in rows.values())
    assert [load(path).std() > 10 for path in Path().glob("plots/*.png")] == [True] * PLOTS.get(study, 0)
