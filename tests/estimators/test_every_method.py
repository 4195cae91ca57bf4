"""The one suite that every method must pass."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from make_synthetic_raw import light_of
from support import angle

import greycard
from greycard import types
from greycard.estimators import grey_edge, registry
from greycard.render.develop import camera_to_srgb

METHODS = [name for name in types.METHODS if name != "auto"]
SENSOR_MODELS = [name for name in METHODS if name in registry.TRAINED and name != "dense-rendered"]


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def recorded(method, camera):
    """From the sensor's RGB to the kind of pixels that the method takes."""
    if method != "dense-rendered":
        return lambda rgb: rgb
    daylight = camera.matrix_daylight
    return lambda rgb: (rgb @ (camera_to_srgb(camera, daylight) / daylight).T / 3).clip(1e-3)


@pytest.fixture
def scene(linear, recorded):
    return recorded(linear)


@pytest.fixture
def estimate(method, camera):
    usual = {"encoding": "linear-srgb"} if method == "dense-rendered" else {"camera": camera}
    return lambda pixels, **options: greycard.estimate(pixels, method=method, **(usual | options))


@pytest.mark.parametrize("kelvin", [3200, 6500])
def test_finds_a_planted_light(estimate, recorded, method, linear, warm, kelvin):
    scene = linear * (light_of(kelvin) / warm / 2)
    light = estimate(recorded(scene))
    assert angle(light, recorded(light_of(kelvin))) < 6
    assert (light.status, light.space) == ("ok", "srgb" if method == "dense-rendered" else "camera:greycard Synthetic")
    assert np.multiply(light.illuminant, light.gains) == pytest.approx(1)
    assert 1e6 / light.temperature == pytest.approx(1e6 / kelvin, abs=60)


def test_exposure_does_not_matter(estimate, scene):
    assert angle(estimate(scene), estimate(scene / 16)) < 0.1


def test_the_form_of_the_array_does_not_matter(estimate, scene):
    deep = np.round(scene * 60000).astype(np.uint16)
    expected = estimate(deep)
    for light in (
        estimate(deep[..., ::-1], channels="bgr"),
        estimate(np.dstack([deep, deep[..., 0]])),
        estimate(np.asfortranarray(deep / 65535)),
        estimate(deep.astype(">u2")),
        estimate(deep + 2048, black_level=2048),
        estimate(deep.astype(np.int64), white_level=65535),
        estimate(deep / 1000),
    ):
        assert angle(light, expected) < 0.01


def test_masked_and_invalid_pixels_are_not_seen(estimate, scene):
    mask = np.ones(scene.shape[:2], bool)
    mask[60:120, 100:200] = False
    expected = estimate(scene, mask=mask)
    assert angle(estimate(np.where(mask[..., None], scene, (0.1, 0.01, 0.6)), mask=mask), expected) < 1e-3
    for value in (np.nan, np.inf, -1):
        assert angle(estimate(np.where(mask[..., None], scene, value)), expected) < 1e-3


@pytest.mark.parametrize("method", ["dense", "multi-hypothesis", "grey-world", "white-patch", "shades-of-grey"])
def test_clipped_pixels_are_left_out(method, linear, camera):
    """The methods that blur first keep the published convention, under which some of a highlight's colour spreads."""
    white, pink = linear.copy(), linear.copy()
    white[:40, :80], pink[:40, :80] = 1, (0.9, 1, 0.3)
    assert angle(*(greycard.estimate(pixels, method=method, camera=camera) for pixels in (white, pink))) < 0.1


@pytest.mark.parametrize("kind", ["black", "clipped", "grey", "one pixel", "masked"])
def test_no_evidence_is_a_result(estimate, method, scene, camera, kind):
    pixels = {
        "black": 0 * scene,
        "clipped": 0 * scene + 1,
        "grey": scene[..., [1, 1, 1]],
        "one pixel": scene[:1, :1],
    }
    light = estimate(pixels.get(kind, scene), mask=np.zeros(scene.shape[:2]) if kind == "masked" else None)
    assert light.status == "no-evidence"
    assert angle(light, np.ones(3) if method == "dense-rendered" else camera.matrix_daylight) < 1e-6


def test_any_picture_gives_a_finite_light(estimate, method):
    blind = {} if method == "dense-rendered" else {"camera": None, "encoding": "linear"}
    rng = np.random.default_rng(0)
    for _ in range(15):
        pixels = rng.random((*rng.choice([1, 2, 3, 17, 300], 2), 3)) ** rng.choice([0, 1, 8]) * rng.choice(
            [0, 1e-6, 0.5, 1e6], 3
        )
        light = estimate(pixels, **({} if rng.random() < 0.5 else blind))
        assert np.isfinite([*light.illuminant, *light.gains, light.radius or 0]).all()


@pytest.mark.parametrize("method", SENSOR_MODELS)
def test_sensor_models_refuse_photos_and_go_blind_without_a_matrix(method, photo, linear, warm):
    with pytest.raises(greycard.EncodingError, match="auto"):
        greycard.estimate(photo, method=method)
    light = greycard.estimate(linear, encoding="linear", method=method)
    assert (light.status, light.temperature) == ("camera-blind", None)
    assert angle(light, warm) < 6


def test_an_estimate_is_immutable(linear, camera):
    with pytest.raises(dataclasses.FrozenInstanceError):
        greycard.estimate(linear, camera=camera).radius = 0


def test_inference_needs_no_training_library(dng):
    script = (
        f"import sys, greycard; assert 'numpy' not in sys.modules; greycard.estimate({str(dng)!r});"
        "assert 'numba' not in sys.modules;"
        f"[greycard.estimate({str(dng)!r}, method=name) for name in {[*SENSOR_MODELS, *grey_edge.NAMED]}];"
        "print(*{'torch', 'sklearn', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (np.ones((4, 4, 3)), {}, "encoding"),
        (np.ones((4, 4, 3), np.uint16), {}, "encoding"),
        (np.ones((4, 4, 5), np.uint8), {}, "H x W x 3"),
        (np.ones((0, 4, 3), np.uint8), {}, "H x W x 3"),
        (None, {}, "H x W x 3"),
        (np.ones((4, 4, 3), bool), {}, "integer or float"),
        (np.ones((4, 4, 3), np.uint8), {"mask": np.ones((3, 3))}, "mask"),
        (np.ones((4, 4, 3), np.uint8), {"method": "magic"}, "unknown method"),
        (np.ones((4, 4, 3), np.uint8), {"encoding": "rec2100"}, "unknown encoding"),
        (np.ones((4, 4, 3), np.uint8), {"channels": "grb"}, "channels"),
        (np.ones((4, 4, 3), np.uint8), {"black_level": 300}, "white level"),
        (np.ones((4, 4, 3), np.uint8), {"model": "absent"}, "no such file"),
        (np.broadcast_to(np.uint8(1), (20_000, 20_000, 3)), {}, "250 megapixels"),
        ("absent.jpg", {}, "No such file"),
    ],
)
def test_bad_input_names_its_cause(pixels, options, cause):
    with pytest.raises(greycard.Error, match=cause):
        greycard.estimate(pixels, **options)
