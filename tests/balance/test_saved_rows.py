"""`--csv` and `--from`: each row reaches its own picture, with every edit."""

import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import write_dng
from support import load, output_of, save

import greycard

VERSION_1 = "file,r,g,b,space,temperature,tint,radius,status,method".split(",")  # noqa: SIM905


def saved_rows(run, *arguments):
    return list(csv.DictReader(io.StringIO(run("estimate", *arguments, "--csv").stdout)))


def write_table(rows, columns=None, path="lights.csv"):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def apply(run, *paths, status=0):
    return run("correct", *paths, "-o", "out", "--from", "lights.csv", "--format", "png", "--overwrite", status=status)


@pytest.mark.parametrize("place", ["tuesday", "monday"])
def test_a_row_is_not_given_to_a_later_picture_of_the_same_name(run, photo, place):
    save("monday/IMG_0001.jpg", photo)
    write_table(saved_rows(run, "monday"))
    shutil.rmtree("monday")
    save(f"{place}/IMG_0001.jpg", greycard.correct(photo))
    assert "another picture of that name" in apply(run, place, status=1).stderr
    assert not Path("out/IMG_0001.png").exists()


@pytest.mark.parametrize("kind", ["jpg", "dng"])
def test_rows_follow_their_pictures_through_renaming_and_rating(run, photo, linear, kind):
    for name, part in (("a", np.s_[:, :200]), ("b", np.s_[:, 100:])):
        save(f"{name}.jpg", photo[part]) if kind == "jpg" else write_dng(f"{name}.dng", linear[part])
    first, second = saved_rows(run, ".")
    write_table([first | {"temperature": 3000}, second | {"temperature": 8000}])
    Path("moved").mkdir()
    for old, new in ("ab", "ba"):
        Path(f"{old}.{kind}").rename(f"moved/{new}.{kind}")
    output_of("exiftool", "-overwrite_original", "-XMP:Rating=5", "-Artist=A", "moved")
    apply(run, "moved")
    assert np.array_equal(
        load("out/b.png"), greycard.correct(f"moved/b.{kind}", temperature=3000, tint=float(first["tint"]))
    )


def test_an_old_table_beside_its_shoot_is_not_about_the_working_folder(run, photo):
    for name in ("monday/a.png", "a.png"):
        save(name, photo)
    write_table([{"file": "a.png", "temperature": 3000}], path="monday/lights.csv")
    assert "no row" in run("correct", "a.png", "-o", "out", "--from", "monday/lights.csv", status=1).stderr
    run("correct", "monday", "-o", "out", "--from", "monday/lights.csv")


@pytest.mark.parametrize("columns", [None, VERSION_1])
def test_a_tint_is_applied_when_the_temperature_is_cleared(run, photo, columns):
    (row,) = saved_rows(run, save("a.png", photo))
    write_table([row | {"temperature": "", "tint": 40}], columns)
    apply(run, "a.png")
    expected = greycard.correct(photo, temperature=float(row["temperature"]), tint=40)
    assert np.abs(load("out/a.png").astype(int) - expected).max() <= 1


@pytest.mark.parametrize("columns", [None, VERSION_1])
@pytest.mark.parametrize("edit", [{"temperature": 5000}, {"tint": 12}])
def test_a_temperature_on_a_camera_blind_row_is_refused(run, linear, columns, edit):
    save("a.png", (linear * 65535).astype(np.uint16))
    (row,) = saved_rows(run, "a.png", "--encoding", "linear")
    write_table([row], columns)
    apply(run, "a.png", "--encoding", "linear")
    write_table([row | edit], columns)
    assert "colour matrix" in apply(run, "a.png", "--encoding", "linear", status=1).stderr


def test_edits_to_both_sides_that_disagree_are_refused(run, photo):
    write_table([saved_rows(run, save("a.png", photo))[0] | {"r": 1.1, "temperature": 9000}])
    assert "clear whichever" in apply(run, "a.png", status=1).stderr


def test_an_unreadable_file_says_why(run, photo):
    whole = save("cut.png", photo).read_bytes()
    Path("cut.png").write_bytes(whole[:2000])
    write_table([{"file": "other.png", "temperature": 4000}])
    message = apply(run, "cut.png", status=1).stderr
    assert "truncated" in message
    assert "no row" not in message


def test_names_that_are_not_utf8_make_the_round_trip(run, photo):
    names = [os.fsdecode(name) for name in (b"caf\xe9.png", b"caf\xe8.png")]
    for name, pixels in zip(names, (photo, photo[::-1]), strict=True):
        save("plain.png", pixels).rename(name)
    table = run("estimate", ".", "--csv").stdout_bytes
    without_pictures = b"\n".join(line.rsplit(b",", 2)[0] for line in table.splitlines())
    through_a_spreadsheet = table.decode(errors="replace").encode()
    for data in (table, without_pictures, through_a_spreadsheet):
        Path("lights.csv").write_bytes(data)
        apply(run, ".")
        assert np.abs(load(Path("out", names[0])).astype(int) - greycard.correct(photo)).max() <= 1


@pytest.mark.parametrize(("name", "legacy"), [("Лето.png", "cp1251"), ("写真.png", "shift_jis"), ("Zoë.png", "cp1252")])
def test_a_table_in_a_legacy_encoding_is_never_guessed_at(run, photo, name, legacy):
    save(name, photo)
    Path("lights.csv").write_text(f"file,temperature\n{name},4000\n", legacy)
    assert "save the file as UTF-8" in apply(run, name, status=1).stderr
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
        Path("lights.csv").write_text(f"file,temperature\n{name},4000 K\n", encoding)
        apply(run, name)
