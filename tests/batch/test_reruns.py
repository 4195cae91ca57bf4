"""Running again redoes what has changed, and nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, load, save, tags

RATED = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{}"/></rdf:RDF></x:xmpmeta>'
)


@pytest.fixture
def shoot(run, photo):
    return [save(f"in/{name}.png", photo[index * 9 :]) for index, name in enumerate("abc")]


def test_an_edited_row_is_redone_alone(run, shoot):
    Path("lights.csv").write_text("file,temperature\na.png,4000\nb.png,4000\nc.png,4000\n")
    run("correct", "in", "-o", "out", "--from", "lights.csv")
    Path("lights.csv").write_text("file,temperature\na.png,4000\nb.png,5000\nc.png,4000\n")
    assert run("correct", "in", "-o", "out", "--from", "lights.csv").stdout == "out/b.png\n"
    run("correct", "in/b.png", "-o", "fresh", "--temperature", 5000)
    assert np.array_equal(load("out/b.png"), load("fresh/b.png"))
    assert "--overwrite" in run("correct", "in", "-o", "out", "--from", "lights.csv", "--mood", 1, status=1).stderr


def test_a_changed_picture_is_redone_unless_its_output_was_touched(run, shoot, photo):
    run("correct", "in", "-o", "out")
    for path in shoot[:2]:
        save(path, photo[::-1])
    retouched = save("out/b.png", photo).read_bytes()
    result = run("correct", "in", "-o", "out", status=1)
    assert (result.stdout, Path("out/b.png").read_bytes()) == ("out/a.png\n", retouched)
    assert "not as greycard left it" in result.stderr


def test_a_namesake_from_another_folder_replaces_nothing(run, shoot, photo):
    run("correct", "in", "-o", "out")
    before = Path("out/a.png").read_bytes()
    assert "another input" in run("correct", save("other/a.png", photo[::-1]), "-o", "out", status=1).stderr
    assert Path("out/a.png").read_bytes() == before


@pytest.mark.parametrize("sidecar", ["still.xmp", "still.dng.xmp"])
def test_a_raw_is_redone_when_its_sidecar_changes(run, dng, sidecar):
    for rating in (1, 5):
        Path(sidecar).write_text(RATED.format(rating))
        run("correct", dng, "-o", "out")
        assert tags("out/still.jpg")["Rating"] == rating
    assert run("correct", dng, "-o", "out").stdout == ""


def test_a_sidecar_in_a_folder_follows_the_raws_until_the_user_edits_it(run, dng):
    raw, arguments = dng.rename("still.nef"), ("--format", "xmp", "-o", "out")
    for rating in (1, 5):
        Path("still.xmp").write_text(RATED.format(rating))
        run("correct", raw, *arguments)
        assert tags("out/still.xmp")["Rating"] == rating
    Path("out/still.xmp").write_text(RATED.format(3))
    for rating in (2, 4):
        Path("still.xmp").write_text(RATED.format(rating))
        run("correct", raw, *arguments)
        assert tags("out/still.xmp")["Rating"] == 3


def test_two_identical_runs_at_once_both_succeed(run, photo):
    for index in range(60):
        save(f"in/{index}.png", photo[index : index + 40, :60])
    runs = [subprocess.Popen([*COMMAND, "correct", "in", "-o", "out", "--temperature", "4000"]) for _ in range(2)]
    assert [process.wait() for process in runs] == [0, 0]
    assert "60 already done" in run("correct", "in", "-o", "out", "--temperature", 4000).stderr


def test_a_version_1_row_gives_the_colours_that_it_gave(run, data):
    shutil.copytree(data / "cases" / "reruns" / "old-table", "old")
    run("correct", "old/warm.png", "--from", "old/lights.csv", "-o", "out")
    assert np.ptp(load("out/warm.png")) <= 1


@pytest.mark.parametrize("command", [["estimate"], ["correct", "-o", "out"]])
def test_a_name_outside_the_code_page_is_printed(run, photo, command):
    save("in/写真.png", photo)
    on_windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert (
        "写真.png".encode()
        in subprocess.run([*COMMAND, *command, "in"], env=on_windows, capture_output=True, check=True).stdout
    )
