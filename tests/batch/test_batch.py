"""Whole shoots: names, re-runs, shared lights, and what is left after things go wrong."""

import os
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import light_of, write_dng
from support import COMMAND, angle, load, records, save

import greycard
from greycard.balance.light_sources import Estimated
from greycard.batch.correcting import Done
from greycard.batch.planning import find_inputs
from greycard.batch.running import Pool
from greycard.batch.shoot import Shoot
from greycard.estimators import registry
from greycard.pictures.read_options import ReadOptions


def outputs(folder="out"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*") if ".greycard" not in str(path))


def test_names_never_collide(run, photo, dng):
    for name in ("one/a.JPG", "one/é b.jpeg", "one/deep/c.png", "one/x.jpg", "two/x.jpg"):
        save(name, photo)
    shutil.copy(dng, "one/a.dng")
    Path("one/notes.txt").write_text("not a picture")
    run("correct", "one", "two", "one/a.JPG", "-o", "out")
    assert outputs() == ["a.JPG.JPG", "a.dng.jpg", "deep/c.png", "one/x.jpg", "two/x.jpg", "é b.jpeg"]


def test_a_rerun_skips_what_is_done_and_names_what_differs(run, photo):
    save("a.jpg", photo)
    run("correct", ".", "-o", "out")
    first = Path("out/a.jpg").read_bytes()
    save("b.jpg", photo)
    assert run("correct", ".", "-o", "out").stdout == "out/b.jpg\n"
    for options in (
        ["--strength", 0.5],
        ["--method", "grey-world"],
        ["--model", registry.shipped_path("dense-rendered")],
    ):
        assert "2 outputs made from another" in run("correct", ".", "-o", "out", *options, status=1).stderr
    assert Path("out/a.jpg").read_bytes() == first
    run("correct", ".", "-o", "out", "--strength", 0.5, "--overwrite")
    assert Path("out/a.jpg").read_bytes() != first
    assert outputs() == ["a.jpg", "b.jpg"]


def test_other_files_and_inputs_are_not_replaced(run, photo):
    before = save("in/a.jpg", photo).read_bytes()
    save("out/a.jpg", photo)
    assert "--overwrite" in run("correct", "in", "-o", "out", status=1).stderr
    assert "is an input" in run("correct", "in/a.jpg", "-o", "in", "--overwrite", status=1).stderr
    assert "output folder" in run("correct", "in", "-o", "in", "--overwrite", status=2).stderr
    for command in (
        ["report", "in", "-o"],
        ["estimate", "in", "--plot"],
        ["export", "--mask", "in/a.jpg", "-o"],
        ["adapt", "in", "-o"],
    ):
        run(*command, "in/a.jpg", "--overwrite", status=2 if command[0] == "export" else 1)
    assert Path("in/a.jpg").read_bytes() == Path("out/a.jpg").read_bytes() == before


@pytest.mark.parametrize(
    "options",
    [
        "--strength 2",
        "--strength nan",
        "--method magic",
        "--patch 1,2",
        "--together --temperature 5000",
        "--encoding x",
        "--format bmp",
    ],
)
def test_a_wrong_call_has_status_two(run, dng, options):
    run("correct", dng, "-o", "out", *options.split(), status=2)
    assert not Path("out").exists()


def test_one_grey_card_sets_a_whole_batch(run, linear):
    light = light_of(4400)
    card = linear.copy()
    card[40:80, 100:160] = light / 2
    write_dng("card.dng", card)
    write_dng("wall.dng", np.full((100, 100, 3), light / 5))
    run("correct", "wall.dng", "-o", "out", "--like", "card.dng", "--patch", "104,44,50,30", "--format", "png")
    assert np.ptp(load("out/wall.png")[50, 50]) <= 1


def test_together_gives_one_surer_light_for_each_camera(run, linear, photo, warm):
    write_dng("a.dng", linear)
    write_dng("b.dng", linear[:, 100:])
    write_dng("c.dng", np.full((100, 100, 3), (0.5, 0.2, 0.05)))
    save("d.jpg", photo)
    alone, (*raws, jpeg) = (records(run("estimate", ".", "--json", *options)) for options in ([], ["--together"]))
    assert len({tuple(light["illuminant"]) for light in raws}) == 1
    assert angle(raws[2]["illuminant"], warm) < 3 < angle(alone[2]["illuminant"], warm)
    assert raws[0]["temperature"] == pytest.approx(3200, abs=300)
    assert jpeg == alone[3]
    run("correct", ".", "-o", "out", "--together", "--format", "png")
    assert np.abs(load("out/c.png").astype(int) - greycard.correct("c.dng", raws[0]["illuminant"])).max() <= 1


def test_saved_estimates_are_applied_as_saved_or_as_edited(run, photo):
    save("=a, b.png", photo)
    table = run("estimate", "=a, b.png", "--csv").stdout
    header = "file,r,g,b,space,temperature,tint,radius,status,method,picture,check,scene"
    assert table.startswith(f'{header}\n"./=a, b.png",')
    *_, kelvin, tint, _, _, _, _, _, _ = table.split(",")
    edits = {
        table: greycard.correct(photo),
        table.replace(f",{kelvin},", ",5000,"): greycard.correct(photo, temperature=5000, tint=float(tint)),
        "My shoot\n\nB;File;G;R\n0,5;=a, b.png;1;1,2\n": greycard.correct(photo, (1.2, 1, 0.5)),
    }
    for text, expected in edits.items():
        Path("lights.csv").write_text(text)
        run("correct", ".", "-o", "out", "--from", "lights.csv", "--overwrite")
        assert np.abs(load("out/=a, b.png").astype(int) - expected).max() <= 1
    save("other.png", photo)
    assert "no row" in run("correct", ".", "-o", "out", "--from", "lights.csv", status=1).stderr


@pytest.mark.parametrize("options", [[], ["--together"], ["--patch", "10,10,20,20"]])
def test_whichever_field_was_edited_is_applied(run, photo, options):
    save("in/a.png", photo)
    save("in/b.png", photo[:, 100:])
    header, row, _ = run("estimate", "in", "--csv", *options).stdout.splitlines()
    saved = dict(zip(header.split(","), row.split(","), strict=True))

    def corrected(status=0, **edits):
        Path("lights.csv").write_text(f"{header}\n{','.join((saved | edits).values())}")
        result = run("correct", "in/a.png", "-o", "out", "--from", "lights.csv", "--overwrite", status=status)
        return result.stderr if status else load("out/a.png").astype(int)

    for edits in ({"temperature": "5000"}, {"tint": "0"}):
        wanted = {name: float((saved | edits)[name]) for name in ("temperature", "tint")}
        assert np.array_equal(corrected(**edits), greycard.correct(photo, **wanted))
    assert np.array_equal(corrected(r="1.1", b="0.9"), greycard.correct(photo, (1.1, 1, 0.9)))
    if options:  # Without its check, nothing shows which side of this row was edited.
        assert "clear whichever" in corrected(1, r="1.1", b="0.9", check="")
    else:
        assert np.array_equal(corrected(r="1.1", b="0.9", check=""), greycard.correct(photo, (1.1, 1, 0.9)))


@pytest.mark.parametrize(("name", "written"), [("day1/a.png", 1), ("moved/day1/a.png", 1), ("a.png", 0)])
def test_a_row_is_never_applied_to_another_photo_of_the_same_name(run, photo, name, written):
    for day in ("day1", "day2"):
        save(f"shoot/{day}/a.png", photo)
    Path("shoot/lights.csv").write_text(f"file,temperature\n{name},4000\n")
    run("correct", "shoot", "-o", "out", "--from", "shoot/lights.csv", status=1)
    assert outputs() == ["day1/a.png"][:written]


def test_together_leaves_a_black_and_white_photo_alone(run, photo):
    for name, pixels in (("a", photo), ("b", photo[::-1]), ("grey", photo[..., [1, 1, 1]])):
        save(f"in/{name}.png", pixels)
    assert "no evidence" in run("correct", "in", "-o", "out", "--together").stderr
    assert np.array_equal(load("out/grey.png"), load("in/grey.png"))


@pytest.fixture
def shoot(tmp_path, photo):
    first = save(tmp_path / "in" / "0.png", photo.repeat(3, 0).repeat(3, 1))
    for index in range(1, 40):
        shutil.copy(first, first.with_stem(str(index)))
    original, expected = first.read_bytes(), greycard.correct(first)

    def whole_outputs():
        assert all(path.read_bytes() == original for path in first.parent.iterdir())
        written = list((tmp_path / "out").glob("*.png"))
        assert all(np.array_equal(load(path), expected) for path in written)
        return len(written)

    return [*COMMAND, "correct", str(first.parent), "-o", str(tmp_path / "out")], whole_outputs


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_whole_files_and_can_be_finished(shoot, stop):
    command, whole_outputs = shoot
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdout.readline()
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert 0 < whole_outputs() < 40
    subprocess.run(command, check=True, **pipes)
    assert whole_outputs() == 40


def test_a_full_disk_leaves_no_part_files(shoot, tmp_path):
    command, whole_outputs = shoot
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2),
    )
    assert (result.returncode, result.stderr.count("cannot write"), whole_outputs()) == (1, 40, 0)
    assert not list((tmp_path / "out").rglob("*.part"))


def test_a_cluster_finishes_after_losing_a_worker(shoot):
    from distributed import Client, LocalCluster

    command, whole_outputs = shoot
    settings = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        workers = list(client.run(os.getpid).values())
        with subprocess.Popen(
            [*command, "--scheduler", cluster.scheduler_address], stdout=subprocess.PIPE, bufsize=0
        ) as process:
            process.stdout.readline()
            time.sleep(0.05)
            os.kill(workers[0], signal.SIGKILL)
            assert len(process.communicate(timeout=120)[0].splitlines()) == 39
    assert (process.returncode, whole_outputs()) == (0, 40)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_job_repeated_after_its_report_was_lost_still_counts_as_written(tmp_path, photo, overwrite):
    class Forgetful(ThreadPoolExecutor):
        def submit(self, job):
            job()
            return super().submit(job)

    black = save(tmp_path / "in" / "black.png", photo * 0)
    inputs, shoot = (
        find_inputs([black]).files,
        Shoot(tmp_path / "out", None, ReadOptions(), Estimated(), overwrite=overwrite),
    )
    with Forgetful(1) as executor:
        (first,), (second,) = (list(shoot.correct(inputs, Pool(executor, 4))) for _ in range(2))
    assert first.outcome == "written"
    assert "no evidence" in first.notices[0]
    assert second == (first if overwrite else Done(first.target, "already done"))


def test_linked_folders_are_followed_without_looping(run, photo):
    for name in ("shoot/day/a.png", "card/b.png", "unrelated.png"):
        save(name, photo)
    for link, target in (
        ("shoot/card", "card"),
        ("shoot/again", "shoot/day"),
        ("card/back", "shoot"),
        ("shoot/up", "."),
    ):
        Path(link).symlink_to(Path(target).absolute())
    Path("card/self").symlink_to(".")
    run("correct", "shoot", "-o", "out")
    assert outputs() == ["card/b.png", "day/a.png"]


def test_what_was_passed_over_is_counted(run, photo):
    save("in/a.png", photo)
    for name in ("b.MOV", "c.mp4", "d.jxl", "e.ARQ", "f.arq", "notes.txt", "._g.mov"):
        Path("in", name).write_text("?")
    said = run("estimate", "in").stderr
    assert "2 clips (.mov, .mp4)" in said
    assert "3 other pictures (.arq, .jxl)" in said


def test_earlier_outputs_are_left_out_unless_their_folder_is_named(run, photo):
    save("shoot/day/a.png", photo)
    run("correct", "shoot", "-o", "shoot/first")
    run("correct", "shoot/day/a.png", "-o", "shoot/day", "--format", "jpg")
    assert "left out 2 pictures" in run("correct", "shoot", "-o", "out").stderr
    assert outputs() == ["day/a.png"]
    assert len(records(run("estimate", "shoot/first", "--json"))) == 1


def test_a_cluster_without_workers_says_so(run, photo, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("greycard.batch.running.PATIENCE", 1)
    with LocalCluster(host="127.0.0.1", dashboard_address=None, n_workers=0) as cluster:
        result = run("estimate", save("a.png", photo), "--scheduler", cluster.scheduler_address, status=1)
    assert "no workers" in result.stderr
