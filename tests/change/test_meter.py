import numpy as np
import pytest

import greycard
from greycard.change.meter import ChangeMeter
from greycard.change.thumbnail import thumbnail_of
from greycard.colour.angles import to_chroma

SCENE = np.random.default_rng(0).uniform(0.05, 0.8, (50, 50, 3)).repeat(2, 0).repeat(2, 1)
GAINS = np.array([1.2, 1, 0.9])


def view(pixels):
    return thumbnail_of(greycard.Image(pixels, encoding="linear"))


@pytest.mark.parametrize("are_frames", [True, False])
@pytest.mark.parametrize(("down", "across"), [(0, 0), (0, 14), (-8, 6), (12, -10)])
def test_a_planted_change_of_light_is_measured_through_a_pan(down, across, are_frames):
    meter = ChangeMeter(view(SCENE[16:80, 16:80]), are_frames=are_frames)
    after = SCENE[16 + down : 80 + down, 16 + across : 80 + across] * GAINS
    assert meter.step_to(view(after[::-1])) is None
    assert meter.step_to(view(after)) is not None
    assert meter.reading.shift.change == pytest.approx(to_chroma(GAINS), abs=1e-4)


def test_a_tilt_over_a_clear_sky_is_no_change_of_light():
    sky = np.geomspace((0.05, 0.15, 0.5), (0.6, 0.7, 0.8), 400)[:, None].repeat(64, 1)
    meter = ChangeMeter(view(sky[:128]), are_frames=True)
    for top in range(0, 270, 3):
        assert meter.step_to(view(sky[top : top + 128])) is not None
    assert np.hypot(*meter.reading.shift.change) < 0.05 * np.hypot(*to_chroma(sky[270, 0] / sky[0, 0]))


def test_errors_do_not_add_up_while_things_come_and_go():
    rng, meter = np.random.default_rng(0), ChangeMeter(view(SCENE), are_frames=True)
    for _ in range(300):
        frame, left = SCENE.copy(), rng.integers(75)
        frame[:, left : left + 25] = rng.uniform(0.05, 0.8, 3)
        meter.step_to(view(frame * rng.normal(1, 0.03, SCENE.shape)))
    assert np.hypot(*meter.reading.shift.change) < 0.025


def test_two_skies_over_two_fields_are_not_one_view():
    rng = np.random.default_rng(0)
    one, other = (
        np.repeat([sky, (0.05, 0.1, 0.03)], 32, 0)[:, None] * rng.normal(1, 0.05, (64, 64, 1))
        for sky in ((0.3, 0.5, 0.8), (0.6, 0.5, 0.5))
    )
    assert ChangeMeter(view(one), are_frames=False).step_to(view(other)) is None


def test_a_pan_over_pure_red_and_black_is_no_change_of_light():
    rng = np.random.default_rng(0)
    petals = (np.arange(900) / 23 + rng.random((64, 1))) % 1
    scene = np.dstack([petals**3, *rng.uniform(1e-4, 3e-3, (2, 64, 900))]) * 0.8 + 1e-3
    meter = ChangeMeter(view(scene[:, :200]), are_frames=True)
    for left in range(0, 600, 2):
        meter.step_to(view(scene[:, left : left + 200]))
    assert np.hypot(*meter.reading.shift.change) < 0.05
