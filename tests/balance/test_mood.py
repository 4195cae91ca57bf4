"""`mood` leaves a share of a light's warmth, in mired, and none of its tint."""

import shutil

import av
import numpy as np
import pytest
from support import angle, load, save, tags

import greycard
from greycard.colour.spaces import ENCODINGS, SRGB
from greycard.colour.temperature import daylight_tint, from_temperature, to_temperature

WHITE_MIRED, DAYLIGHT_MIRED = 1e6 / 6504, 1e6 / 5503


def card(encoding, kelvin, tint):
    light = encoding.from_xyz @ from_temperature(kelvin, tint)
    return np.full((16, 16, 3), encoding.curve.encode(0.1 * light)), light


@pytest.mark.parametrize("name", ["srgb", "display-p3", "linear-srgb", "hlg", "s-log3"])
@pytest.mark.parametrize("kelvin", [2850, 4500, 10000])
@pytest.mark.parametrize("mood", [0.3, 1])
def test_a_photo_keeps_that_share_of_the_warmth_and_no_tint(name, kelvin, mood):
    encoding = ENCODINGS[name]
    pixels, light = card(encoding, kelvin, 35)
    left = encoding.to_xyz @ encoding.curve.decode(greycard.correct(pixels, light, mood=mood, encoding=name)[0, 0])
    kelvin_left, tint_left = to_temperature(left)
    assert 1e6 / kelvin_left == pytest.approx(WHITE_MIRED + mood * (1e6 / kelvin - WHITE_MIRED), abs=1)
    assert tint_left == pytest.approx(daylight_tint(kelvin_left), abs=0.5)
    assert left[1] == pytest.approx(0.1, rel=1e-3)


def test_sensor_data_keeps_the_warmth_that_it_has_beside_daylight(camera):
    light, ordinary = (camera.light_from_xyz(from_temperature(3000, tint)) for tint in (30, 0))
    pixels = np.full((4, 4, 3), light / 4)
    left = greycard.correct(pixels, light, mood=1, camera=camera)[0, 0]
    assert angle(left, ordinary / camera.matrix_daylight) < 0.1


def test_a_sensor_without_a_matrix_has_moods_too(linear, warm):
    left = [greycard.correct(linear, warm, mood=mood, encoding="linear").mean((0, 1)) for mood in (0, 0.5, 1)]
    warmth = [red / blue for red, _, blue in left]
    assert warmth[0] * 1.2 < warmth[1] < warmth[2] / 1.2


def test_a_developed_raw_is_as_if_balanced_for_a_cooler_light(dng):
    halfway = 2e6 / (1e6 / 3200 + DAYLIGHT_MIRED)
    moody = greycard.correct(dng, temperature=3200, mood=0.5).mean((0, 1))
    assert angle(moody, greycard.correct(dng, temperature=halfway).mean((0, 1))) < 1.5
    assert angle(moody, greycard.correct(dng, temperature=3200).mean((0, 1))) > 3


def test_a_sidecar_holds_the_mood(run, data):
    shutil.copy(data / "raw" / "canon-30d.CR2", "a.CR2")
    run("correct", "a.CR2", "--format", "xmp", "--temperature", 3000, "--mood", 0.5)
    assert 1e6 / tags("a.xmp")["ColorTemperature"] == pytest.approx((1e6 / 3000 + DAYLIGHT_MIRED) / 2, abs=10)


def test_the_command_agrees_with_python_and_another_mood_is_other_work(run, photo):
    save("a.png", photo)
    command = "correct", "a.png", "-o", "out", "--temperature", 3500
    run(*command, "--mood", 0.4)
    assert np.array_equal(load("out/a.png"), greycard.correct(photo, temperature=3500, mood=0.4))
    assert "1 already done" in run(*command, "--mood", 0.4).stderr
    assert "settings" in run(*command, status=1).stderr


def test_a_clip_keeps_its_mood(run):
    pixels = np.uint8(card(SRGB, 3500, 0)[0] * 255)
    for index in range(2):
        save(f"frames/{index}.png", pixels)
    run("video", "frames", "-o", "warm.mp4", "--strength", 0)
    warmth = []
    for mood in (0, 0.5, 1):
        run("video", "warm.mp4", "-o", f"{mood}.mp4", "--method", "grey-world", "--mood", mood)
        with av.open(f"{mood}.mp4") as container:
            red, _, blue = next(container.decode(video=0)).to_ndarray(format="rgb24").mean((0, 1))
        warmth.append(red - blue)
    whole = int(pixels[0, 0, 0]) - int(pixels[0, 0, 2])
    assert warmth == pytest.approx([0, whole / 2, whole], abs=5)


@pytest.mark.parametrize("mood", [-0.1, 1.5, float("nan"), "warm", None])
def test_a_mood_outside_0_to_1_is_refused(run, photo, mood):
    with pytest.raises(greycard.InputError, match="mood"):
        greycard.correct(photo, mood=mood)
    run("correct", "a.png", "-o", "out", "--mood", mood, status=2)
