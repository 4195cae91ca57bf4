"""Summaries and tables say what happened."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from support import output_of, save, write_dataset

import greycard
from greycard.files.photo.gain_map import coding_in_iso
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions


def test_the_summary_counts_the_mood_and_the_developing(run, photo, linear):
    save("a.png", photo)
    full, half = (
        float(
            re.search(
                r"\((.*) degrees", run("correct", "a.png", "-o", mood, "--temperature", 3200, "--mood", mood).stderr
            )[1]
        )
        for mood in (0, 0.5)
    )
    assert 0.3 * full < half < 0.7 * full
    save("b.png", np.uint16(linear * 65535))
    assert (
        "0 unchanged, 1 developed" in run("correct", "b.png", "-o", "b", "--encoding", "linear", "--strength", 0).stderr
    )


def test_the_table_says_off_scale_and_what_each_alternative_is(run, photo):
    save("blue.png", np.full((40, 40, 3), (60, 110, 230), np.uint8))
    assert "off scale" in run("estimate", "blue.png", "--patch", "0,0,20,20").stdout
    save("part.png", photo[120:, :100])
    named = re.findall(r"(?:\d K|b \d\.\d\d) \(\d+%\)", run("estimate", "part.png").stdout)
    assert len(named) == len(greycard.estimate("part.png").alternatives) > 0


def test_evaluate_takes_a_cameras_file(tmp_path, camera):
    write_dataset(tmp_path / "set", 3)
    camera.save(tmp_path / "camera.json")
    assert greycard.evaluate(tmp_path / "set", camera=tmp_path / "camera.json") == greycard.evaluate(
        tmp_path / "set", camera=camera
    )


def test_an_unknown_space_is_refused(run, photo):
    save("a.png", photo)
    Path("lights.csv").write_text("file,r,g,b,space,temperature,tint\na.png,1.2,1,0.8,rgb,3000,0")
    assert "'rgb' is unknown" in run("correct", "a.png", "-o", "out", "--from", "lights.csv", status=1).stderr


@pytest.mark.parametrize("tag", ["StandardOutputSensitivity", "ISOSpeed"])
def test_an_exposure_is_read_from_the_other_tags(tmp_path, photo, tag):
    path = save(tmp_path / "a.jpg", photo)
    output_of("exiftool", f"-{tag}=800", "-ShutterSpeedValue=1/64", "-ApertureValue=4", path)
    with open_file(path, ReadOptions()) as picture:
        capture = picture.image.capture
    assert (capture.iso, capture.exposure_time, capture.aperture) == pytest.approx((800, 1 / 64, 4))


def test_a_gain_maps_common_denominator():
    coding = coding_in_iso(struct.pack(">4xBIII5i", 0x08, 64, 0, 192, -32, 192, 64, 1, 1))
    assert np.array(coding)[:, 0] == pytest.approx([-0.5, 3, 1, 1 / 64, 1 / 64])


def test_verbose_says_why_and_only_when_asked(run, photo):
    save("in/1.png", photo), save("in/2.png", photo[:, 4:])
    said = run("estimate", "in", "--verbose").stderr
    assert all(words in said for words in ("expert 1 finds", "other evidence: none", "pool of scene 1", "decision"))
    assert "expert" not in run("estimate", "in").stderr
