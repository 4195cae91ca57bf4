"""Running again redoes what has changed, and nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, load, output_of, save, tags
from version_1 import STORED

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


def taken(path, pixels, time):
    save(path, pixels)
    if time:
        output_of("exiftool", "-overwrite_original", f"-DateTimeOriginal={time}", path)


def test_a_retouched_shot_is_redone_unless_its_output_was_touched(run, photo):
    for pixels in (photo, photo[::-1]):
        taken("in/a.jpg", pixels, "2024:05:06 10:00:00")
        taken("in/b.jpg", pixels, "2024:05:06 14:00:00")
        result = run("correct", "in", "-o", "out", status=int(pixels is not photo))
        if pixels is photo:
            retouched = save("out/b.jpg", photo).read_bytes()
    assert (result.stdout, Path("out/b.jpg").read_bytes()) == ("out/a.jpg\n", retouched)
    assert "not as greycard left it" in result.stderr


def test_a_picture_with_no_time_is_known_by_its_pixels(run, shoot):
    run("correct", "in", "-o", "out")
    output_of("exiftool", "-overwrite_original", "-Rating=4", shoot[0])
    assert run("correct", "in", "-o", "out").stdout == "out/a.png\n"
    assert tags("out/a.png")["Rating"] == 4


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
@pytest.mark.parametrize(
    "times", [(None,) * 3, ("2000:01:01 00:00:00",) * 3, [f"2024:05:0{day} 10:00:00" for day in (1, 2, 3)]]
)
def test_a_reused_card_replaces_nothing(run, photo, times, overwrite):
    kept = {}
    for name, pixels, time in zip(("", "-2", "-3"), (photo, photo[::-1], photo[:, ::-1]), times, strict=True):
        taken("card/IMG_1.JPG", pixels, time)
        assert run("correct", "card", "-o", "library", *overwrite).stdout == f"library/IMG_1{name}.JPG\n"
        assert "1 already done" in run("correct", "card", "-o", "library").stderr
        assert all(path.read_bytes() == data for path, data in kept.items())
        kept = {path: path.read_bytes() for path in Path("library").glob("*.JPG")}
    Path("library/IMG_1.JPG").unlink()
    assert run("correct", "card", "-o", "library", "--mood", 1, "--overwrite").stdout == "library/IMG_1-3.JPG\n"


def test_another_shot_spares_a_retouched_output_and_a_strangers_file(run, shoot, photo):
    run("correct", "in", "-o", "out")
    kept = [save(name, photo[::2]).read_bytes() for name in ("out/a.png", "out/a-2.png")]
    other = save("other/a.png", photo[::-1])
    assert run("correct", other, "-o", "out", "--overwrite").stdout == "out/a-3.png\n"
    assert [Path(name).read_bytes() for name in ("out/a.png", "out/a-2.png")] == kept


def test_a_free_name_that_another_input_wants_loses_neither(run, photo):
    run("correct", save("card/a.png", photo), "-o", "out", "--strength", 0)
    pictures = [photo, load(save("card/a.png", photo[::-1])), load(save("card/a-2.png", photo[:, ::-1]))]
    run("correct", "card", "-o", "out", "--strength", 0, "--overwrite")
    assert {load(path).tobytes() for path in Path("out").glob("*.png")} == {pixels.tobytes() for pixels in pictures}
    assert "2 already done" in run("correct", "card", "-o", "out", "--strength", 0).stderr


def test_an_old_record_is_trusted_only_with_a_capture_time(run):
    shutil.copytree(STORED / "shoot-3", ".", dirs_exist_ok=True)
    before = Path("corrected/warm.png").read_bytes()
    assert run("correct", "in", "-o", "corrected", "--mood", 0.1, "--overwrite").stdout.split() == [
        "corrected/timed.jpg",
        "corrected/warm-2.png",
    ]
    assert Path("corrected/warm.png").read_bytes() == before


def test_a_changed_option_is_one_line_for_a_whole_folder(run, shoot):
    run("correct", "in", "-o", "out")
    remedy, counts = run("correct", "in", "-o", "out", "--mood", 1, status=1).stderr.splitlines()
    assert "3 outputs" in remedy and "--overwrite" in remedy
    assert counts.endswith("0 written, 0 already done, 3 failed")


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
