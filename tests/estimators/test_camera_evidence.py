"""The camera's own balance and the scene's brightness, as evidence about the light."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import version_1
from make_synthetic_raw import light_of, sensor_data, write_dng
from support import angle, output_of

import greycard
from greycard.core.capture import Capture
from greycard.datasets.dataset import read_dataset
from greycard.estimators import registry
from greycard.estimators.camera_evidence import scene_lux
from greycard.evaluation.scoring import estimates_of
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

UNDER_WATER = light_of(5500) * (0.1, 1, 1.1)


@pytest.fixture
def wall():
    """One colour, which could be paint or light."""
    return np.full((50, 50, 3), light_of(4000) * 0.2)


def image_in(path):
    with open_file(path, ReadOptions()) as source:
        return source.image


@pytest.mark.parametrize("kelvin", [2900, 4000, 6500])
def test_an_automatic_balance_settles_a_doubtful_picture(wall, camera, kelvin):
    light = greycard.estimate(wall, camera=camera, as_shot=light_of(kelvin), lux=200)
    assert angle(light, light_of(kelvin)) < 3
    assert light == greycard.estimate(greycard.Image(wall, camera=camera, as_shot=light_of(kelvin), lux=200))
    assert light == greycard.estimate(greycard.Image(wall, camera=camera), as_shot=light_of(kelvin), lux=200)
    corrected = greycard.correct(wall, camera=camera, as_shot=light_of(kelvin), lux=200)
    assert corrected == pytest.approx(greycard.correct(wall, light, camera=camera))


def test_a_preset_says_much_less(wall, camera):
    def moved(mode):
        image = greycard.Image(wall, camera=camera, as_shot=light_of(2900), capture=Capture(balance_mode=mode))
        return angle(greycard.estimate(image), greycard.estimate(wall, camera=camera))

    assert 0 < moved("manual") < moved("automatic") / 3


@pytest.mark.parametrize("lux", [None, 50, 4000])
def test_a_clear_picture_overrules_a_wrong_automatic_balance(linear, camera, warm, lux):
    light = greycard.estimate(linear, camera=camera, as_shot=light_of(6500), lux=lux)
    assert angle(light, warm) < min(light.radius, angle(light_of(6500), warm) / 4)


def test_brighter_scenes_lean_to_daylight(wall, camera):
    kelvins = [greycard.estimate(wall, camera=camera, lux=lux).temperature for lux in (10, 500, 50_000)]
    assert kelvins[0] < kelvins[1] < kelvins[2]


def test_the_charts_wrong_balance_has_no_say(data):
    image = image_in(data / "raw" / "canon-550d-chart.dng")
    assert greycard.estimate(image) == greycard.estimate(image.replace(as_shot=None))


def test_lux_allows_for_exposure_and_level(camera):
    sunny_16 = Capture(exposure_time=1 / 100, aperture=16, iso=100)

    def lux(level, capture):
        return scene_lux(greycard.Image(np.full((8, 8, 3), level), camera=camera, capture=capture))

    assert 50_000 < lux(0.1, sunny_16) < 100_000
    assert lux(0.4, replace(sunny_16, iso=400)) == pytest.approx(lux(0.1, sunny_16))
    assert lux(0.1, replace(sunny_16, flash_fired=True)) is None
    assert lux(0.0, sunny_16) is None


def test_the_mode_is_read_from_maker_notes(data, tmp_path):
    assert image_in(data / "raw" / "nikon-d1.NEF").capture.balance_mode == "automatic"
    path = shutil.copyfile(data / "raw" / "canon-30d.CR2", tmp_path / "a.cr2")
    for setting, mode in (("Auto", "automatic"), ("Tungsten", "manual")):
        output_of("exiftool", "-overwrite_original", "-EXIF:WhiteBalance=", f"-Canon:WhiteBalance={setting}", path)
        assert image_in(path).capture.balance_mode == mode


def test_a_users_balance_replaces_a_files(tmp_path, wall):
    write_dng(tmp_path / "a.dng", wall)
    assert angle(greycard.estimate(tmp_path / "a.dng", as_shot=light_of(2900), lux=100), light_of(2900)) < 2


def test_an_unusual_light_without_a_balance_falls_to_grey_edge(camera):
    pixels = sensor_data(UNDER_WATER, 200, 300)
    light = greycard.estimate(pixels, camera=camera)
    assert angle(light, UNDER_WATER) < min(light.radius, 4)


def test_an_unusual_balance_is_kept_without_a_matrix():
    foveon = np.array([2.2, 1, 2.6])
    pixels = sensor_data(np.ones(3), 200, 300) * foveon / 3
    assert angle(greycard.estimate(pixels, encoding="linear", as_shot=foveon), foveon) < 0.01


def test_evaluation_takes_the_path_of_estimate(tmp_path):
    (folder := tmp_path / "set").mkdir()
    write_dng(folder / "a.dng", sensor_data(UNDER_WATER, 200, 300), as_shot=UNDER_WATER)
    (folder / "labels.csv").write_text("name,r,g,b\na.dng,{},{},{}\n".format(*UNDER_WATER))
    (found,) = estimates_of(registry.load(), read_dataset(folder))
    assert angle(found, UNDER_WATER) < 0.1


def test_a_version_1_model_judges_by_the_picture_alone(tmp_path, wall, camera):
    options = {"camera": camera, "model": version_1.write_dense(tmp_path / "old", "dense", 1, 0)}
    assert greycard.estimate(wall, as_shot=light_of(2900), lux=10, **options) == greycard.estimate(wall, **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [("as_shot", value) for value in ((1, 1), (0, 1, 1), (-1, -1, -1), (np.nan, 1, 1), "auto")]
    + [("lux", value) for value in (0, -5, np.inf, np.nan, "bright", (1, 2), True)],
)
def test_bad_values_are_named(wall, camera, dng, name, value):
    for call in (greycard.estimate, greycard.correct, greycard.Image):
        with pytest.raises(greycard.InputError, match=name):
            call(wall, camera=camera, **{name: value})
    with pytest.raises(greycard.InputError, match=name):
        greycard.estimate(dng, **{name: value})
