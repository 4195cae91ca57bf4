"""What the page says about files and folders."""

from pathlib import Path

import numpy as np
import pytest
from support import save

from greycard.report.private_paths import shortener


@pytest.mark.parametrize("given", [Path, Path.absolute])
@pytest.mark.parametrize("output", ["secret-client/page.html", "secret-client/shoot/page.html", "outbox/page.html"])
def test_the_page_does_not_say_where_the_shoot_is(run, photo, tmp_path, monkeypatch, given, output):
    save("secret-client/shoot/a.png", photo)
    save("secret-client/mask.png", np.full(photo.shape[:2], 255, np.uint8))
    Path("outbox").mkdir()
    monkeypatch.chdir("secret-client")
    for name in ("broken.jpg", "clip.mp4"):
        Path("shoot", name).write_text("nothing")
    paths = [given(Path(name)) for name in ("shoot", "shoot/missing.jpg")]
    run("report", *paths, "--mask", given(Path("mask.png")), "-o", tmp_path / output, status=1)
    text = (tmp_path / output).read_text()
    assert all(name in text for name in ("shoot/a.png", "shoot/broken.jpg", "shoot/clip.mp4", "missing.jpg"))
    assert "secret-client" not in text
    assert tmp_path.name not in text


def test_folders_of_one_name_keep_enough_to_tell_them_apart(tmp_path):
    cards = [tmp_path / name / "DCIM" for name in ("one", "two")]
    assert shortener(cards)(f"{cards[1]}/a.jpg: not as '{cards[0]}/a.jpg'") == "two/DCIM/a.jpg: not as 'one/DCIM/a.jpg'"


def test_the_command_follows_a_shoot_that_moves_with_its_page(run, page, photo):
    save("here/shoot/a.png", photo)
    run("report", "here/shoot", "-o", "here/page.html")
    moved = Path("here").rename("there #1, 100%")
    page.open(moved / "page.html")
    run(*page.save()[0])
    assert (moved / "shoot-corrected/a.png").exists()


def test_the_command_asks_for_a_folder_that_is_far_from_the_page(run, page, photo):
    save("far/away/shoot/a.png", photo)
    Path("outbox").mkdir()
    run("report", "far/away/shoot", "-o", "outbox/page.html")
    page.open("outbox/page.html")
    arguments, _ = page.save()
    assert not page["fill-in"].get_property("hidden")
    run(*(argument.replace("/path/to", "far/away") for argument in arguments))
    assert Path("outbox/shoot-corrected/a.png").exists()


def test_the_files_that_were_passed_over_are_listed(run, page, photo):
    run("correct", save("shoot/a.png", photo), "-o", "shoot/out")
    for name in ("<b>.mov", "drawing.psd", "notes.txt", ".hidden"):
        Path("shoot", name).touch()
    run("report", "shoot", "-o", "page.html")
    page.open()
    page["passed-over"].click()
    assert page["passed-over"].text.splitlines() == [
        "4 files passed over",
        "shoot/<b>.mov: a clip; name it in the command to put it on this page",
        "shoot/drawing.psd: a format that is not read; convert it to DNG, TIFF or PNG",
        "shoot/notes.txt: not a picture",
        "shoot/out/a.png: written by greycard",
    ]
