"""What steady colour promises, over real photos that set none of its numbers."""

from dataclasses import replace

import harms
import numpy as np
import pytest
import steady
from support import angle, load
from test_tracker import SURE_CAST, SURELY_RIGHT, live_and_whole

import greycard
from greycard.colour.angles import recovery_error
from greycard.estimators import registry

WHITE = np.ones(3)
PHOTOS = range(8)


@pytest.fixture
def scene(data, index):
    return load(sorted((data / "judged" / "ordinary" / "right").glob("*.jpg"))[1::2][index])[..., :3]


def moved(lights):
    return recovery_error([getattr(light, "illuminant", light) for light in lights], WHITE)


@pytest.mark.parametrize("index", PHOTOS)
@pytest.mark.parametrize("harm", ["lamp", "stage", "screen", "dissolve"])
def test_a_frame_under_white_light_is_moved_little_more_than_alone(scene, index, harm):
    others = {"other": scene[::-1, ::-1, ::-1]} if harm == "dissolve" else {"rounds": 2}
    frames, is_white = getattr(harms, harm)(scene, np.random.default_rng(index), **others)
    judged = np.flatnonzero(is_white)[::6]
    alone = moved(greycard.estimate([frames[at] for at in judged]))
    for lights in live_and_whole(frames, harms.FPS):
        assert (moved(lights[judged]) - alone).max() < 3


@pytest.mark.parametrize("index", PHOTOS)
@pytest.mark.parametrize("harm", ["swatches", "bracket"])
def test_so_is_a_shot_of_a_series(scene, index, harm):
    shots, _ = getattr(harms, harm)(scene, np.random.default_rng(index))
    assert (moved(greycard.estimate_series(shots)) - moved(greycard.estimate(shots))).max() < 3


@pytest.mark.parametrize("index", PHOTOS)
def test_the_same_picture_gets_the_same_light(scene, index):
    frames, _ = harms.lamp(scene, np.random.default_rng(index), rounds=5)
    period = (len(frames) - 1) // 31 * 6
    for lights in live_and_whole(frames, harms.FPS):
        assert recovery_error(lights[period : 2 * period], lights[4 * period : 5 * period]).max() < 1


@pytest.mark.parametrize("index", PHOTOS)
@pytest.mark.parametrize("fault", ["overexposed", "green", "out of focus"])
def test_a_bad_start_is_forgotten(scene, index, fault):
    ends = []
    for frames in harms.bad_start(scene, fault):
        tracker = greycard.Tracker(fps=harms.FPS)
        ends.append([tracker.update(frame) for frame in frames][-1])
    assert angle(*ends) < 1


@pytest.mark.parametrize(("harm", "number"), [("lamp", 26), ("lamp", 46), ("stage", 12)])
@pytest.mark.parametrize("seed", range(2))
def test_a_light_that_comes_and_goes_in_the_first_seconds_leaves_no_trace(data, harm, number, seed):
    """The estimator takes these photos for better balanced, or richer, under that light."""
    scene = load(sorted((data / "judged" / "ordinary" / "right").glob("*.jpg"))[number])[..., :3]
    lights, _ = live_and_whole(getattr(harms, harm)(scene, np.random.default_rng(seed), rounds=2)[0], harms.FPS)
    assert angle(lights[-1], lights[0]) < 1


def test_a_box_that_hides_the_evidence_leaves_a_photos_balance(monkeypatch, photo):
    hidden = photo.copy()
    hidden[40:200, 40:230] = 120
    answers = {True: SURELY_RIGHT, False: replace(SURE_CAST, light=np.array([1.15, 1, 0.87]))}
    monkeypatch.setattr(registry.shipped("dense-rendered"), "predict", lambda image: answers[image.pixels is hidden])
    tracker = greycard.Tracker(fps=10)
    lights = [tracker.update(frame) for frame in [photo] * 50 + [hidden] * 50]
    assert angle(lights[-1], lights[0]) < 0.5 < 4 < angle(lights[0], WHITE)


def test_a_stage_light_keeps_its_colour(photo):
    right = greycard.correct(photo)
    frames, _ = harms.stage(right, np.random.default_rng(0), rounds=1)
    for lights in live_and_whole(frames, harms.FPS):
        assert angle(lights[22], lights[0]) < 1 < 15 < angle(frames[22].mean((0, 1)), frames[0].mean((0, 1)))


def test_caution_governs_a_measured_change(photo):
    scene = harms.linear_of(greycard.correct(photo)) * 0.8
    frames = [harms.stored(scene * np.float32([1.12, 1, 0.88]) ** min(at // 30, 1), at) for at in range(70)]
    for usual, wary in zip(*(live_and_whole(frames, 6, caution=caution) for caution in (0.5, 1)), strict=True):
        assert angle(wary[-1], greycard.estimate(frames[-1], caution=1)) < 1
        assert angle(usual[0], usual[-1]) > 4


@pytest.mark.parametrize(("name", "limit"), steady.FOLDERS.items())
def test_the_cases_come_out_one_colour(data, tmp_path, name, limit):
    assert steady.one_colour(name, tmp_path) < limit


def test_a_rig_gets_one_light_even_when_a_view_goes_dark(photo):
    tracker, views = greycard.Tracker(), [photo[:, :150], photo[:, 150:]]
    left, right = tracker.update(views)
    alone = greycard.estimate(views)
    assert left.illuminant == right.illuminant
    assert max(angle(left, own) for own in alone) < angle(*alone)
    left, right = tracker.update([views[0], 0 * views[1]])
    assert (left.illuminant, right.status) == (right.illuminant, "no-evidence")
    with pytest.raises(greycard.InputError, match="one model"):
        tracker.update([greycard.Image(photo), greycard.Image(photo, encoding="display-p3")])
