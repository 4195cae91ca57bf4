"""Learning a taste from planted edits, and using it."""

import json
import shutil
from pathlib import Path

import pytest
from make_synthetic_raw import light_of, sensor_data, write_dng
from support import angle, output_of, records, write_edits
from version_1 import STORED

import greycard
from greycard.batch.editor_output import SIDECARS
from greycard.colour.angles import from_chroma
from greycard.core.light import describe
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

WARMER = from_chroma((-0.15, 0))
"""A photographer who takes the light to be this much bluer than it is likes warm pictures."""


def write_raws(kelvins):
    Path("raws").mkdir()
    paths = [Path(f"raws/{kelvin}.dng") for kelvin in kelvins]
    for day, (path, kelvin) in enumerate(zip(paths, kelvins, strict=True), 1):
        write_dng(path, (0.9 * sensor_data(light_of(kelvin), 80, 120)).clip(0, 0.95))
        output_of("exiftool", "-overwrite_original", f"-DateTimeOriginal=2024:05:{day:02} 12:00:00", path)
    return paths


def test_a_planted_taste_is_learned_from_a_table_and_used_everywhere(run, photo):
    write_edits(Path("edited"), photo, WARMER, 12)
    said = run("learn", "edited", "--from", "edited/lights.csv", "-o", "taste.json")
    assert all(word in said.stdout + said.stderr for word in ("taste", "default", "camera"))
    taste, plain = greycard.Taste.load("taste.json"), greycard.estimate(photo)
    assert taste == greycard.learn("edited", lights="edited/lights.csv")
    assert taste.errors["taste"] < 0.3 * taste.errors["default"]
    light = greycard.estimate(photo, taste="taste.json")
    assert angle(light, plain.illuminant * WARMER) < 1 < 3 < angle(light, plain)
    assert angle(greycard.Tracker(taste=taste).update(photo), light) < 0.01
    (row,) = records(run("estimate", "edited/0.png", "--taste", "taste.json", "--json"))
    assert angle(row["illuminant"], greycard.estimate("edited/0.png", taste=taste)) < 0.01


def set_by_hand(path, kind):
    """Nudge the temperature by a few kelvin, as a user would in their editor."""
    sidecar = SIDECARS[kind].path_for(path)
    text = sidecar.read_text()
    at = text.index("Temperature=") + len("Temperature=") + (kind == "xmp")
    sidecar.write_text(f"{text[:at]}{int(text[at : at + 4]) + 5}{text[at + 4 :]}")


@pytest.mark.parametrize("kind", ["xmp", "rawtherapee"])
def test_sidecars_are_edits_unless_greycard_wrote_them(run, kind):
    kelvins = (2900, 3200, 3600, 4100, 4700, 5400, 6200, 7000)
    paths = [path.rename(path.with_suffix(".nef")) for path in write_raws(kelvins)]  # Adobe gives a DNG no sidecar.
    for path, kelvin in zip(paths, kelvins, strict=True):
        run("correct", path, "--format", kind, "--temperature", 1e6 / (1e6 / kelvin - 30))
    assert "that greycard or the camera wrote is none" in run("learn", "raws", "-o", "taste.json", status=1).stderr
    for path in paths:
        set_by_hand(path, kind)
    taste = greycard.learn("raws")
    assert (taste.edits, taste.photos) == (8, None)
    shift = 1e6 / greycard.estimate(paths[3]).temperature - 1e6 / greycard.estimate(paths[3], taste=taste).temperature
    assert shift == pytest.approx(30, abs=8)


def test_an_unedited_table_teaches_nothing(run, photo):
    write_edits(Path("edited"), photo, WARMER, 6)
    Path("ours.csv").write_text(run("estimate", "edited", "--csv").stdout)
    assert "there are 0" in run("learn", "edited", "--from", "ours.csv", "-o", "taste.json", status=1).stderr
    assert not Path("taste.json").exists()


def test_a_taste_for_photos_leaves_raws_to_the_default(tmp_path, photo, dng):
    write_edits(tmp_path / "edited", photo, WARMER, 6)
    taste = greycard.learn(tmp_path / "edited", tmp_path / "edited" / "lights.csv")
    assert greycard.estimate(dng, taste=taste) == greycard.estimate(dng)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"format_version": 2}, "newer"),
        ({"photos": None}, "neither raws nor photos"),
        ({"photos": {"always": [0, 0]}}, "lacks the weights"),
        ({"photos": "warm"}, "damaged"),
    ],
)
def test_a_bad_taste_file_is_named(tmp_path, photo, change, reason):
    path = tmp_path / "taste.json"
    path.write_text(json.dumps(json.loads((STORED / "taste-1.json").read_text()) | change))
    with pytest.raises(greycard.Error, match=reason):
        greycard.estimate(photo, taste=path)


def test_a_version_1_taste_opens_whole(tmp_path):
    greycard.Taste.load(STORED / "taste-1.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((STORED / "taste-1.json").read_text())


def test_accepted_rows_count_and_a_taste_that_gains_nothing_says_so(run, photo):
    write_edits(Path("edited"), photo, WARMER, 8)
    header, *rows = run("estimate", "edited", "--csv", "--each").stdout.splitlines()
    Path("page.csv").write_text("\n".join([f"{header},Accepted", *(f"{row},Yes" for row in rows[:6]), *rows[6:]]))
    said = run("learn", "edited", "--from", "page.csv", "-o", "taste.json").stderr
    assert "learned from 6 edits" in said
    assert "does not beat the default" in said
    with pytest.warns(UserWarning, match="does not beat the default"):
        greycard.learn("edited", "page.csv")


@pytest.mark.parametrize("name", ["late", "v5"])
def test_darktables_late_correction_is_not_removed_twice(tmp_path, data, name):
    raw = Path(shutil.copy(data / "cases/editors/dt-late/lamp.dng", tmp_path))
    shutil.copy(data / f"cases/editors/dt-late/{name}.xmp", f"{raw}.xmp")
    with open_file(raw, ReadOptions()) as picture:
        assert describe(picture.users_light(), picture.image).temperature == pytest.approx(2800, abs=30)


@pytest.mark.parametrize(
    "says", ["[Version]\nVersion=346\n[White Balance]", "[White Balance]\nStandardObserver=TWO_DEGREES"]
)
@pytest.mark.parametrize(("kelvin", "xy"), [(2856, (0.44757, 0.40745)), (6504, (0.3127, 0.3290))])
def test_rawtherapees_two_degree_observer_gives_the_cies_lights(dng, camera, says, kelvin, xy):
    Path(f"{dng}.pp3").write_text(f"{says}\nSetting=Custom\nTemperature={kelvin}\nGreen=1\n")
    with open_file(dng, ReadOptions()) as picture:
        assert angle(picture.users_light(), camera.matrix_at(6504) @ (*xy, 1 - sum(xy))) < 0.05


@pytest.mark.parametrize("version", ["1", 1.0])
def test_a_version_may_be_text(tmp_path, version):
    path = tmp_path / "taste.json"
    path.write_text(json.dumps(json.loads((STORED / "taste-1.json").read_text()) | {"format_version": version}))
    assert greycard.Taste.load(path) == greycard.Taste.load(STORED / "taste-1.json")
