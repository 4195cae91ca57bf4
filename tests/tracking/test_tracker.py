import pickle
from itertools import chain, cycle, repeat

import numpy as np
import pytest
from make_synthetic_raw import light_of, sensor_data
from support import angle

import greycard
from greycard.balance.light_sources import Estimated
from greycard.colour.angles import from_chroma, to_chroma
from greycard.colour.spaces import SRGB
from greycard.estimators import registry
from greycard.estimators.base import Doubt, Prediction
from greycard.pictures.opening import in_memory
from greycard.pictures.read_options import ReadOptions
from greycard.tracking.observer import Observer
from greycard.video.track import follow

WHITE = sensor_data(np.ones(3), 240, 420).clip(0, 0.9)


def frame(step, kelvin, *, flipped=False):
    scene = WHITE[::-1, ::-1] if flipped else WHITE
    return np.random.default_rng(step).poisson(scene[20:200, step : step + 260] * light_of(kelvin) * 4000) / 4000


def observed(observer, image, seconds):
    return observer.observe(in_memory(image, ReadOptions()), seconds)


class Frames:
    """Footage in memory."""

    def __init__(self, images, fps=30):
        self.images, self.count, self.fps = images, len(images), fps

    def frames(self):
        return ((index / self.fps, in_memory(image, ReadOptions())) for index, image in enumerate(self.images))


def live_and_whole(images, fps=30, **options):
    tracker = greycard.Tracker(fps=fps, **options)
    live = np.array([tracker.update(image).illuminant for image in images])
    return live, follow(Frames(images, fps), Estimated(**options)).lights


def moves(lights):
    return np.array(list(map(angle, lights[1:], lights)))


def test_steady_under_one_light_while_an_object_passes(camera):
    tracker, frames = greycard.Tracker(camera=camera), [frame(step, 4000) for step in range(80)]
    for step in range(50, 70):
        frames[step][30:150, max(18 * (step - 55), 0) : 18 * (step - 50)] = (0.5, 0.45, 0.05)
    lights = [tracker.update(pixels) for pixels in frames]
    assert moves(lights)[10:].mean() < 0.05
    assert max(angle(light, lights[49]) for light in lights[50:]) < 1


@pytest.mark.parametrize("method", ["auto", "grey-world", "cocoa-video"])
@pytest.mark.parametrize(("cut", "allowed"), [(True, 3), (False, 15)])
def test_a_new_light_is_followed(camera, method, cut, allowed):
    tracker = greycard.Tracker(camera=camera, method=method)
    for step in range(30):
        before = tracker.update(frame(step, 6500))
    after = [frame(30 + step, 3000, flipped=cut) for step in range(allowed)]
    fresh = greycard.Tracker(camera=camera, method=method)
    light, unbiased = ([own.update(pixels) for pixels in after][-1] for own in (tracker, fresh))
    assert angle(light, unbiased) < 1 < 5 < angle(light, before)


def test_black_frames_hold_the_light_and_a_new_size_is_fine(photo):
    tracker = greycard.Tracker()
    assert tracker.update(0 * photo).illuminant == (1, 1, 1)
    light, held = tracker.update(photo), tracker.update(0 * photo)
    assert (held.illuminant, held.status) == (light.illuminant, "no-evidence")
    assert np.array_equal(greycard.correct(photo, held), greycard.correct(photo, light))
    assert angle(tracker.update(photo.repeat(2, 0).repeat(2, 1)), light) < 1


def test_frames_may_change_kind_even_after_a_black_one(photo, linear, camera):
    tracker, image = greycard.Tracker(), greycard.Image(linear, camera=camera)
    tracker.update(0 * photo)
    assert angle(tracker.update(image), greycard.estimate(image)) < 1e-3


def test_the_estimator_rests_in_a_steady_shot_and_wakes_at_a_change(camera):
    observer = Observer(Estimated(), greycard.Image(WHITE, camera=camera))

    def finding_of(pixels):
        return observed(observer, greycard.Image(pixels, camera=camera), 1 / 30).finding

    assert len(set([finding_of(frame(0, 4000)) for _ in range(120)][20:])) == 1
    assert 2 <= len({finding_of(frame(2 * step, 4000)) for step in range(60)}) <= 5
    latest = finding_of(frame(120, 4000))
    assert finding_of(frame(120, 4000)) is latest
    assert (relit := finding_of(frame(120, 3200))) is not latest
    assert finding_of(frame(120, 3200, flipped=True)) is not relit


def test_the_temperature_follows_the_light_between_runs_of_the_estimator(camera):
    tracker = greycard.Tracker(camera=camera)
    for step in range(20):
        light = tracker.update(frame(step, 4000))
        assert light.radius > 0
        assert light.xyz == pytest.approx(tuple(camera.light_to_xyz(np.array(light.illuminant))))


def boxed(pixels, colour, right, width=165):
    """With `right` at 215, the box covers two fifths of the frame."""
    pixels = pixels.copy()
    pixels[35:148, max(right - width, 0) : right] = colour
    return pixels


def parked(colour, speed):
    """At 10 frames a second a box arrives, the light changes at frame 70, and from frame 90 the box is gone."""
    rights = [min(max(step - 14, 0) * speed, 215) * (step < 90) for step in range(100)]
    scenes = [boxed(WHITE[20:200, :260], colour, right) for right in rights]
    lit = [scene * light_of(5000 if step < 70 else 3500) for step, scene in enumerate(scenes)]
    return [np.random.default_rng(step).poisson(scene * 4000).clip(0, 4000) / 4000 for step, scene in enumerate(lit)]


@pytest.mark.parametrize(("colour", "speed"), [((0.05, 0.1, 0.7), 215), ((0.7, 0.5, 0.05), 12), ((0, 0, 0), 215)])
def test_a_parked_box_is_no_new_light_and_hides_none(camera, colour, speed):
    frames = [greycard.Image(pixels, camera=camera) for pixels in parked(colour, speed)]
    tracker = greycard.Tracker(fps=10)
    live = np.array([tracker.update(image).illuminant for image in frames])
    for lights in (live, follow(Frames(frames, fps=10), Estimated()).lights):
        assert max(angle(light, lights[14]) for light in lights[15:70]) < 1
        assert max(angle(light, lights[14] * light_of(3500) / light_of(5000)) for light in lights[70:90]) < 1


def test_a_box_that_was_there_first_is_forgotten_when_it_leaves(camera):
    tracker, clear = greycard.Tracker(camera=camera, method="grey-world", fps=5), frame(0, 5000)
    lights = [tracker.update(boxed(clear, (0.02, 0.1, 0.6), 215 * (step < 5))) for step in range(50)]
    unbiased = greycard.estimate(clear, camera=camera, method="grey-world")
    assert angle(lights[-1], unbiased) < 1 < 10 < angle(lights[0], unbiased)


CAST = np.array([1.4, 1, 0.7])


SURE_CAST, SURELY_RIGHT = (Prediction(CAST, doubt=Doubt(chance_right, 0.001)) for chance_right in (0.0, 0.99))


def planted(monkeypatch, photo, predictions, count):
    """The angles from white of a tracker whose model gives these predictions in turn."""
    monkeypatch.setattr(registry.shipped("dense-rendered"), "predict", lambda _: next(predictions))
    tracker = greycard.Tracker(fps=10)
    return np.array([angle(tracker.update(photo), np.ones(3)) for _ in range(count)])


@pytest.mark.parametrize("first", [SURE_CAST, SURELY_RIGHT])
def test_a_model_that_wavers_about_a_cast_gives_a_steady_light(monkeypatch, photo, first):
    angles = planted(monkeypatch, photo, chain([first], cycle([SURE_CAST, SURELY_RIGHT])), 200)
    assert abs(np.diff(angles[20:])).max() < 0.5


def test_the_balance_holds_while_a_pan_misleads_the_estimator(camera):
    scene = WHITE * np.linspace((1.1, 1, 0.9), (0.9, 1, 1.1), WHITE.shape[1]) * light_of(5000)
    views = [greycard.Image(scene[20:200, 2 * step : 2 * step + 260], camera=camera) for step in range(80)]
    assert angle(*(greycard.estimate(view, method="grey-world") for view in (views[0], views[-1]))) > 3
    for lights in live_and_whole(views, method="grey-world"):
        assert max(angle(light, lights[0]) for light in lights) < 1


def test_walking_into_another_light_is_followed_without_a_jump(camera):
    ground = np.random.default_rng(0).uniform(0.1, 0.7, (16, 220, 3)).repeat(8, 0).repeat(8, 1)
    scene = ground * np.where(np.arange(1760)[:, None] < 700, light_of(6500), light_of(2800))
    views = [greycard.Image(scene[:, left : left + 128], camera=camera) for left in range(0, 1600, 4)]
    for lights in live_and_whole(views, method="grey-world"):
        assert angle(lights[0], light_of(6500)) < 2
        assert angle(lights[-1], light_of(2800)) < 2
        assert moves(lights).max() < 1


def test_a_cameras_hunting_is_taken_out_of_photos(photo):
    linear = SRGB.curve.decode(photo / 255) * 0.7
    linear[:20, :20] = 0.2
    gains = from_chroma(np.outer(np.sin(np.arange(60) / 5), (0.12, 0.02)))
    frames = [np.uint8(255 * SRGB.curve.encode(linear * gain) + 0.5) for gain in gains]
    for lights in live_and_whole(frames):
        greys = [SRGB.curve.decode(greycard.correct(*pair)[10, 10] / 255) for pair in zip(frames, lights, strict=True)]
        assert max(angle(grey, greys[0]) for grey in greys) < 2 < 3.5 < angle(gains[8], gains[0])


def test_a_card_fixes_the_light_and_the_change_is_followed_when_it_has_gone(camera):
    tracker = greycard.Tracker(camera=camera, patch=(0, 0, 10, 10))
    for step in range(30):
        scene = WHITE.copy()
        scene[:10, :10] = 0.3 if step < 10 else (0.6, 0.1, 0.1)
        light = tracker.update(scene * light_of(5000 if step < 20 else 3500))
    assert angle(light, light_of(3500)) < 0.1


def test_a_photo_that_is_right_is_exactly_white(monkeypatch, photo):
    assert not planted(monkeypatch, photo, repeat(SURELY_RIGHT), 10).any()


def test_a_tracker_takes_the_options_of_estimate(camera, linear):
    for options in (
        {"as_shot": (0.6, 1, 0.5)},
        {"lux": 50_000, "as_shot": (0.6, 1, 0.5)},
        {"patch": (100, 80, 10, 10)},
    ):
        wanted = greycard.estimate(linear, camera=camera, **options)
        assert angle(greycard.Tracker(camera=camera, **options).update(linear), wanted) < 1e-3
        assert angle(wanted, greycard.estimate(linear, camera=camera)) > 0.05
    told = greycard.Tracker(camera=camera).update(linear, as_shot=(0.7, 1, 0.4), lux=30)
    assert angle(told, greycard.estimate(linear, camera=camera, as_shot=(0.7, 1, 0.4), lux=30)) < 1e-3


def test_raw_frames_get_the_cameras_evidence(camera, linear):
    plain, told = (greycard.Image(linear, camera=camera, lux=lux) for lux in (None, 100_000))
    assert (
        angle(greycard.Tracker().update(told), greycard.estimate(told))
        < 1e-3
        < angle(*map(greycard.estimate, (plain, told)))
    )


@pytest.mark.parametrize("times", [np.arange(1, 31) / 30, [0.01, 0.02, 0.6, 0.6, 1.0], [1.0]])
def test_nine_tenths_of_a_change_take_the_response_time_however_the_frames_fall(camera, times):
    tracker = greycard.Tracker(camera=camera, method="grey-world", response=1.0)
    before, after = (WHITE * light_of(kelvin) for kelvin in (6500, 3500))
    start = to_chroma(tracker.update(before, timestamp=1e9).illuminant)
    lights = [tracker.update(after, timestamp=1e9 + time) for time in times]
    change = to_chroma(light_of(3500) / light_of(6500))
    assert to_chroma(lights[-1].illuminant) == pytest.approx(start + 0.9 * change, abs=0.01)


def test_even_timestamps_are_the_same_as_a_frame_rate(camera):
    stamped, counted = greycard.Tracker(camera=camera), greycard.Tracker(camera=camera, fps=8)
    for step in range(20):
        pixels = frame(4 * step, 4000 + 50 * step)
        assert angle(stamped.update(pixels, timestamp=step / 8), counted.update(pixels)) < 1e-6


def test_bad_times_are_refused(photo):
    tracker = greycard.Tracker()
    tracker.update(photo, timestamp=5)
    for timestamp, message in ((4.9, "backwards"), (np.nan, "finite"), ("6", "finite")):
        with pytest.raises(greycard.Error, match=message):
            tracker.update(photo, timestamp=timestamp)
    tracker.reset()
    tracker.update(photo, timestamp=0)
    with pytest.raises(greycard.Error, match="response"):
        greycard.Tracker(response=-1)


def test_a_locked_tracker_keeps_its_light(camera):
    tracker = greycard.Tracker(camera=camera)
    tracker.lock()
    light = tracker.update(frame(0, 6500))
    assert tracker.locked
    assert all(tracker.update(frame(step, 3000, flipped=step > 2)) == light for step in range(5))
    tracker.unlock()
    assert not tracker.locked
    changed = frame(5, 3000, flipped=True)
    assert angle(tracker.update(changed), greycard.estimate(changed, camera=camera)) < 1


@pytest.mark.parametrize("method", ["auto", "cocoa-video"])
def test_a_pickled_tracker_goes_on_where_it_was(camera, method):
    tracker = greycard.Tracker(camera=camera, method=method)
    for step in range(10):
        tracker.update(frame(step, 4000))
    copy = pickle.loads(pickle.dumps(tracker))
    for step in range(10, 20):
        assert copy.update(frame(step, 3500)) == tracker.update(frame(step, 3500))


def test_a_dissolve_ends_in_the_new_scenes_light(camera):
    rng = np.random.default_rng(0)
    one, other = (rng.uniform(0.1, 0.7, (16, 24, 3)).repeat(8, 0).repeat(8, 1) * light_of(k) for k in (6500, 2800))
    shares = np.clip((np.arange(150) - 30) / 45, 0, 1)
    views = [greycard.Image((1 - share) * one + share * other, camera=camera) for share in shares]
    for lights in live_and_whole(views, method="grey-world"):
        assert angle(lights[0], light_of(6500)) < 2
        assert angle(lights[-1], light_of(2800)) < 2


@pytest.mark.parametrize("levels", [np.arange(30) / 29, np.linspace(1, 0, 30), abs(np.linspace(-1, 1, 41))])
def test_a_fade_leaves_the_light_as_it_is(photo, levels):
    frames = [np.uint8(level * photo + 0.5) for level in (*[levels[0]] * 15, *levels, *[levels[-1]] * 15)]
    for lights in live_and_whole(frames):
        lit = lights[[frame.max() == photo.max() for frame in frames]]
        assert max(angle(light, greycard.estimate(photo)) for light in lit) < 2
    assert follow(Frames(frames), Estimated()).shots.max() == 0


def test_a_cut_to_a_night_scene_is_a_cut(photo):
    night = photo[::-1] // 16
    night[:30, :30] = (200, 150, 90)
    assert follow(Frames([photo] * 5 + [night] * 5), Estimated()).shots.tolist() == [0] * 5 + [1] * 5
