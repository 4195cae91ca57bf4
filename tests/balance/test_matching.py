"""`match` and `background`, on planted casts and real pictures."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from make_synthetic_raw import light_of, sensor_data, write_dng
from support import angle, load, output_of, records, save

import greycard

WHITE = np.ones(3)


def ball(pixels):
    return greycard.estimate(pixels, patch=(110, 80, 10, 10))


@pytest.mark.parametrize("zoom", [1, 0.8, 1.3])
def test_a_moved_darker_view_with_something_new_in_it_takes_the_references_colour(photo, zoom):
    reference = greycard.correct(photo, (1.3, 1, 0.6))
    other = (greycard.correct(photo, (0.9, 1, 1)) * 0.7).astype(np.uint8)
    seen = cv2.resize(other, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)[15:215, 50:350].copy()
    seen[-70:, -80:] = (20, 160, 30)
    light = greycard.estimate(seen, match=reference)
    assert light.method == "match"
    assert angle(ball(greycard.correct(other, light)), ball(reference)) < 1 < 10 < angle(ball(other), ball(reference))


def test_raws_and_photos_match_each_other(tmp_path, photo):
    write_dng(raw := tmp_path / "cool.dng", sensor_data(light_of(7000), 200, 300))
    assert angle(ball(greycard.correct(photo, match=raw)), ball(greycard.correct(raw))) < 1
    reference = greycard.correct(photo, (1.6, 1, 0.55))
    assert angle(ball(greycard.correct(raw, match=reference)), ball(reference)) < 1.5


def test_another_view_is_refused(photo):
    noise = np.random.default_rng(0).integers(30, 220, photo.shape, np.uint8)
    for reference in (noise, 0 * photo, 0 * photo + 99, photo[:1, :1]):
        with pytest.raises(greycard.InputError, match="too little in common"):
            greycard.estimate(photo, match=reference)


def test_the_commands_match_and_keep_the_reference(run, photo):
    reference = greycard.correct(photo, (1.3, 1, 0.6))
    kept = save("out/a.png", reference).read_bytes()
    save("in/a.png", photo), save("in/b.png", photo)
    assert "is an input" in run("correct", "in", "-o", "out", "--match", "out/a.png", "--overwrite", status=1).stderr
    assert Path("out/a.png").read_bytes() == kept
    assert np.abs(load("out/b.png").astype(int) - reference).mean() < 0.5
    with pytest.raises(greycard.OutputError, match="input"):
        greycard.correct("in/a.png", match="out/a.png", output="out/a.png", overwrite=True)
    run("video", "in", "-o", "clip.mkv", "--match", "out/a.png", "--crf", 0)
    output_of("ffmpeg", "-i", "clip.mkv", "-frames:v", 1, "frame.png")
    assert angle(ball(load("frame.png")), ball(reference)) < 1


@pytest.mark.parametrize(
    ("name", "box"), [("microscope", (10, 10, 40, 40)), ("page", (10, 10, 40, 40)), ("night-sky", (120, 120, 80, 80))]
)
def test_the_background_becomes_grey(run, data, name, box):
    run("correct", data / "cases" / "subjects" / f"{name}.jpg", "-o", "out", "--background")
    assert angle(greycard.estimate(f"out/{name}.jpg", patch=box), WHITE) < 2


def test_a_shaded_backdrop_is_found_behind_a_large_subject(run, camera):
    rng, light = np.random.default_rng(0), light_of(3500)
    scene = np.linspace(0.3, 0.7, 300)[None, :, None] * np.ones((200, 1, 3))
    scene[20:190, 60:270] = rng.uniform(0.05, 0.6, (17, 21, 3)).repeat(10, 0).repeat(10, 1) * (1, 0.6, 0.3)
    write_dng("product.dng", scene * light)
    assert angle(records(run("estimate", "product.dng", "--background", "--json"))[0]["illuminant"], light) < 0.2
    assert angle(greycard.Tracker(camera=camera, background=True).update(scene * light), light) < 0.2
    for without in (scene[20:190, 60:270] * light, 0 * scene):
        with pytest.raises(greycard.InputError, match="no plain ground"):
            greycard.estimate(without, camera=camera, background=True)
