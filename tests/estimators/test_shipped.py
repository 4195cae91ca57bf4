"""A guard against regressions. The models trained on most of these images, so these are not figures to quote."""

import numpy as np
import pytest

import greycard
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import SRGB
from greycard.datasets.dataset import read_datasets
from greycard.estimators import registry
from greycard.evaluation.scoring import score
from greycard.render.develop import camera_to_srgb

MEAN_ERRORS = {
    "dense": 1.65,
    "multi-hypothesis": 2.01,
    "cocoa": 1.81,
    "cocoa-fast": 2.08,
    "cocoa-video": 3.31,
    "cocoa-video-fast": 3.19,
    "cocoa-video-plus": 2.92,
}
"""What the shipped models give. A better model must lower its figure here."""
COVERAGES = {"dense": (0.87, 0.97), "multi-hypothesis": (0.87, 0.99)}


@pytest.fixture(scope="module")
def labelled(data):
    """Sixty images of each camera that has a matrix and a set of its own."""
    names = ("gehler-canon-5d", "nus-nikon-d5200", "cube-canon-550d", "tau-nikon-d810")
    sets = read_datasets(data / "thumbnails" / name for name in names)
    return [own.subset(np.linspace(0, len(own) - 1, 60).astype(int)) for own in sets]


@pytest.mark.parametrize("method", [name for name in registry.TRAINED if name != "dense-rendered"])
def test_each_sensor_model_keeps_its_error_and_coverage(labelled, method):
    scores = [score(registry.shipped(method), own) for own in labelled]
    errors, radii = np.concatenate([[own.errors, own.radii] for own in scores], 1)
    assert errors.mean() == pytest.approx(MEAN_ERRORS[method], abs=0.02)
    if method in COVERAGES:
        assert COVERAGES[method][0] < np.mean(errors <= radii) < COVERAGES[method][1]


@pytest.mark.parametrize(("caution", "most"), [(0, 3.5), (0.5, 4.25)])
def test_the_photo_model_keeps_its_error_and_coverage(labelled, caution, most):
    """Each scene as its camera would render it when set to daylight. Caution leaves the weak casts in, on purpose."""
    errors, radii = [], []
    for dataset in labelled:
        daylight = dataset.camera.matrix_daylight
        to_srgb = camera_to_srgb(dataset.camera, daylight) / daylight
        for image, truth in zip(dataset.images(), dataset.lights, strict=True):
            linear = image.pixels.astype(float) @ to_srgb.T
            signal = SRGB.curve.encode((linear / np.percentile(linear, 99)).clip(0, 1))
            light = greycard.estimate((signal * 255 + 0.5).astype(np.uint8), caution=caution)
            errors.append(recovery_error(light.illuminant, (to_srgb @ truth).clip(1e-3)))
            radii.append(light.radius)
    assert np.mean(errors) < most
    assert 0.95 < np.mean(np.less_equal(errors, radii)) < 0.99


def test_a_reef_lamp_is_found(data):
    assert greycard.angular_error(greycard.estimate(data / "cases/raw/aquarium.dng"), (0.32, 1, 1.22)) < 4


def test_the_lamp_on_a_backlit_subject_is_the_estimate_or_the_first_alternative(data):
    raw = data / "raw/canon-550d-chart.dng"
    light, lamp = greycard.estimate(raw), greycard.estimate(raw, patch=(780, 900, 64, 60))
    assert min(greycard.angular_error(one.illuminant, lamp) for one in (light, *light.alternatives[:1])) < 3


def test_the_estimate_takes_no_leap_as_red_fades(labelled):
    dataset, reds = labelled[-1], np.arange(0.7, 0.145, -0.01)
    for index in range(0, len(dataset), 15):
        pictures = [dataset.image(index).pixels * np.float32((red, 1, 1)) for red in reds]
        lights = greycard.estimate(pictures, camera=dataset.camera)
        assert greycard.angular_error(lights[1:], lights[:-1]).max() < 3
