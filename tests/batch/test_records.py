"""What users set, keep private or link to stays theirs."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import output_of, save, tags

import greycard
from greycard.balance.light_sources import Temperature
from greycard.batch.planning import find_inputs
from greycard.batch.running import Pool
from greycard.batch.shoot import Shoot
from greycard.pictures.read_options import ReadOptions
from greycard.storage import output


@pytest.fixture
def raw(run, data):
    return Path(shutil.copyfile(data / "cases" / "raw" / "sony-bayer.ARW", "a.ARW"))


def edit(sidecar, **fields):
    output_of("exiftool", "-overwrite_original", *(f"-XMP-crs:{key}={value}" for key, value in fields.items()), sidecar)


@pytest.mark.parametrize("where", [[], ["-o", "out"]])
@pytest.mark.parametrize(
    ("fields", "is_users"),
    [
        ({"WhiteBalance": "Custom", "ColorTemperature": 6100, "Tint": 4}, True),
        ({"WhiteBalance": "Cloudy"}, True),
        ({"WhiteBalance": "Auto", "ColorTemperature": 6100}, False),
        ({"WhiteBalance": "As Shot", "ColorTemperature": 6100}, False),
        ({"Exposure2012": 1}, False),
    ],
)
def test_only_a_balance_that_nobody_chose_is_replaced(run, raw, fields, is_users, where):
    edit("a.xmp", **fields)
    before, written = Path("a.xmp").read_bytes(), Path(*where[1:], "a.xmp")
    result = run("correct", raw, "--format", "xmp", "--temperature", 4000, *where)
    assert (written.read_bytes() == before, "--overwrite" in result.stderr) == (is_users, is_users)
    run("correct", raw, "--format", "xmp", "--temperature", 4000, *where, *["--overwrite"] * is_users)
    assert tags(written)["ColorTemperature"] == 4000


@pytest.mark.parametrize("where", [[], ["-o", "out"]])
@pytest.mark.parametrize("change", [{"ColorTemperature": 5100}, {"Tint": -9}])
def test_a_second_run_updates_its_own_balance_and_never_an_edit_to_it(run, raw, where, change):
    command, sidecar = ("correct", raw, "--format", "xmp", *where, "--temperature"), Path(*where[1:], "a.xmp")
    run(*command, 4000)
    edit(sidecar, Exposure2012=1)
    run(*command, 4500)
    assert (tags(sidecar)["ColorTemperature"], float(tags(sidecar)["Exposure2012"])) == (4500, 1)
    edit(sidecar, **change)
    edited = sidecar.read_bytes()
    run(*command, 4500)
    assert sidecar.read_bytes() == edited


def test_a_balance_set_inside_a_dng_is_kept_in_its_copy(run, dng):
    edit(dng, WhiteBalance="Custom", ColorTemperature=6100)
    assert "--overwrite" in run("correct", dng, "-o", "out", "--format", "dng").stderr
    assert Path("out/still.dng").read_bytes() == dng.read_bytes()


def test_a_linked_sidecar_is_written_through(run, raw):
    edit("elsewhere.xmp", Exposure2012=1)
    Path("a.xmp").symlink_to("elsewhere.xmp")
    run("correct", raw, "--format", "xmp", "--temperature", 4000)
    assert Path("a.xmp").is_symlink()
    assert tags("elsewhere.xmp")["ColorTemperature"] == 4000


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_no_output_has_more_readers_than_its_input(run, raw, mode):
    raw.chmod(mode)
    run("correct", raw, "-o", "out")
    run("correct", raw, "--format", "xmp")
    run("report", raw, "-o", "page.html")
    run("estimate", raw, "--plot", "plot.png")
    Path("old.jpg").touch(0o666)
    greycard.correct(raw, output="old.jpg", overwrite=True)
    for name in ("out/a.jpg", "a.xmp", "page.html", "plot.png", "old.jpg"):
        assert Path(name).stat().st_mode & 0o444 == mode & 0o444


def test_records_hold_no_path_and_outlive_a_move(run, photo, tmp_path):
    save("shoot/black.png", 0 * photo)
    assert "no evidence" in run("correct", tmp_path / "shoot", "-o", tmp_path / "out").stderr
    (record,) = Path("out/.greycard").iterdir()
    assert "/" not in record.read_text()
    Path("out").rename("moved")
    assert "1 already done" in run("correct", "shoot", "-o", "moved").stderr


@pytest.mark.parametrize("has_links", [True, False])
def test_of_two_runs_at_one_new_output_one_wins_and_its_record_stands(tmp_path, photo, monkeypatch, has_links):
    inputs = find_inputs([save(tmp_path / "a.png", photo)]).files
    both_ready, claim = threading.Barrier(2, timeout=60), output._claim

    def claim_together(draft, path):
        both_ready.wait()
        claim(draft, path)

    def refuse(*arguments):
        raise PermissionError

    def correct(kelvin):
        with ThreadPoolExecutor(1) as executor:
            shoot = Shoot(tmp_path / "out", None, ReadOptions(), Temperature(kelvin))
            return next(shoot.correct(inputs, Pool(executor, 1)))

    monkeypatch.setattr(output, "_claim", claim_together)
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(2) as runs:
        first = list(runs.map(correct, (3000, 9000)))
    assert {done.outcome for done in first} == {"written", "made with other settings"}
    winner = 3000 if first[0].outcome == "written" else 9000
    assert correct(winner).outcome == "already done"
    assert correct(12000 - winner).outcome == "made with other settings"
