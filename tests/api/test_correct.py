import multiprocessing

import av
import numpy as np
import pytest
from make_synthetic_raw import MATRIX, light_of
from support import angle, load

import greycard
from greycard.colour import curves
from greycard.colour.angles import from_chroma
from greycard.colour.difference import to_lab
from greycard.colour.spaces import ENCODINGS, SRGB, Encoding
from greycard.colour.temperature import from_temperature
from greycard.estimators.sampling import to_sensor_like
from greycard.files.clip.reader import planes_of
from greycard.kernels.correction import SQUARE
from greycard.render.compiled import correct_planes, curve_code, rgb_of
from greycard.render.correction import Correction
from greycard.render.pixels import corrected_floats

CAST = np.array([1.35, 1, 0.6])
TONE_CURVED = ("srgb", "display-p3", "adobe-rgb", "bt709")
TUNGSTEN = SRGB.from_xyz @ from_temperature(2850)
LIGHTS = [TUNGSTEN, CAST, 1 / CAST, (0.5, 1, 2.4), (0.8, 1, 0.75), (1.25, 1, 1.3)]


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.uint8, 2 / 255), (np.uint16, 3e-4), (np.float32, 1e-4), (np.float64, 1e-4)]
)
def test_the_light_turns_grey_in_linear_light(name, dtype, tolerance):
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    signal = ENCODINGS[name].curve.encode(
        np.linspace(0.02, 0.3, 30)[:, None, None] * CAST * (0.05 if name == "pq" else 1)
    )
    pixels = (signal * top + (0.5 if top > 1 else 0)).astype(dtype)
    balanced = greycard.correct(pixels, CAST, encoding=name)
    assert (balanced.shape, balanced.dtype) == (pixels.shape, pixels.dtype)
    spread, in_toe = np.ptp(balanced, axis=2) / top, signal.min(2) < getattr(ENCODINGS[name].curve, "knee", 0)
    assert (spread <= np.where(in_toe, max(tolerance, 1 / 255), tolerance)).all()
    luminance = [ENCODINGS[name].curve.decode(x / top) @ ENCODINGS[name].to_xyz[1] for x in (pixels, balanced)]
    assert luminance[1] == pytest.approx(luminance[0], rel=0.06)


def test_sensor_data_is_scaled_above_its_black_level():
    pixels = np.uint16([[[512 + 1350, 512 + 1000, 512 + 600], [512, 512, 512], [4095, 4095, 4095]]])
    balanced = greycard.correct(pixels, CAST, encoding="linear", black_level=512, white_level=4095)
    assert balanced.tolist() == [[[1512] * 3, [512] * 3, [4095] * 3]]


@pytest.mark.parametrize("cast", [CAST, 1 / CAST])
def test_white_highlights_stay_white(cast):
    assert greycard.correct(np.full((2, 2, 3), 255, np.uint8), cast).min() == 255


def test_strength_runs_from_untouched_to_neutral(photo):
    assert np.array_equal(greycard.correct(photo, strength=0), photo)
    warmth = [np.subtract(*greycard.correct(photo, strength=s).mean((0, 1))[::2]) for s in (0, 0.5, 1)]
    assert warmth[0] > warmth[1] + 15 > warmth[2] + 30


def test_bgr_and_alpha(photo):
    alpha = np.random.default_rng(0).integers(256, size=photo.shape[:2], dtype=np.uint8)
    balanced = greycard.correct(np.dstack([photo[..., ::-1], alpha]), channels="bgr")
    assert np.abs(balanced[..., 2::-1].astype(int) - greycard.correct(photo)).max() <= 1
    assert np.array_equal(balanced[..., 3], alpha)


def test_high_dynamic_range_is_not_clipped_and_invalid_pixels_pass_through():
    pixels = np.array([[CAST * 40, [np.nan, 1, 1]]], np.float32)
    balanced = greycard.correct(pixels, CAST, encoding="linear")
    assert balanced[0, 0] == pytest.approx([40] * 3)
    assert np.array_equal(balanced[0, 1], pixels[0, 1], equal_nan=True)


def test_without_evidence_a_picture_stays_as_it_is(photo):
    grey = photo[..., [1, 1, 1]]
    assert np.array_equal(greycard.correct(grey), grey)
    assert np.array_equal(greycard.correct(photo, greycard.estimate(grey)), photo)


def test_a_light_moves_between_cameras_through_xyz(linear, camera, warm):
    mix = np.array([[1.2, 0.1, 0], [0, 1, 0.1], [0.05, 0, 0.8]])
    light = greycard.estimate(np.full((8, 8, 3), warm / 2), camera=camera, method="grey-world")
    other = greycard.correct(np.full((8, 8, 3), mix @ warm / 4), light, camera=greycard.Camera("x", "y", mix @ MATRIX))
    assert angle(other[0, 0], np.ones(3)) < 0.01
    with pytest.raises(greycard.EncodingError, match="matrix"):
        greycard.correct(linear, light, camera=greycard.Camera("no", "matrix"))
    with pytest.raises(greycard.EncodingError, match="rendered"):
        greycard.correct(np.ones((8, 8, 3), np.uint8), light)


def test_temperature_and_patch(camera):
    pixels = np.full((20, 20, 3), 0.1)
    pixels[4:8, 10:16] = light_of(4200) / 2
    assert greycard.estimate(pixels, camera=camera, patch=(10, 4, 6, 4)).temperature == pytest.approx(4200, abs=5)
    assert angle(greycard.correct(pixels, camera=camera, temperature=4200, tint=0)[5, 12], np.ones(3)) < 0.01
    with pytest.raises(greycard.InputError, match="not inside"):
        greycard.estimate(pixels, camera=camera, patch=(10, 4, 60, 4))
    with pytest.raises(greycard.InputError, match="clipped"):
        greycard.estimate(pixels.clip(1), camera=camera, patch=(10, 4, 6, 4))


def test_an_input_is_never_the_output(tmp_path, dng):
    greycard.correct(dng, output=tmp_path / "a.jpg")
    (tmp_path / "link.jpg").hardlink_to(tmp_path / "a.jpg")
    with pytest.raises(greycard.OutputError, match="exists"):
        greycard.correct(dng, output=tmp_path / "a.jpg")
    with pytest.raises(greycard.OutputError, match="input"):
        greycard.correct(tmp_path / "a.jpg", output=tmp_path / "link.jpg", overwrite=True)


@pytest.mark.parametrize("name", ["srgb", "bt709", "adobe-rgb"])
def test_the_quick_8_bit_path_is_as_good_as_floats(name):
    pixels = np.random.default_rng(0).integers(256, size=(1000, 1100, 3), dtype=np.uint8)
    exact = 255 * greycard.correct(pixels / 255, CAST, encoding=name)
    errors = np.abs(greycard.correct(pixels, CAST, encoding=name) - exact)
    assert errors.mean() < 0.3
    assert np.percentile(errors, 99) < 0.8
    assert curve_code(Correction.for_encoding(ENCODINGS[name], CAST).curve).kind == SQUARE


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_16_bit_kernel_follows_the_definition(name):
    pixels = np.random.default_rng(0).integers(2**16, size=(60, 70, 3), dtype=np.uint16)
    correction = Correction.for_image(greycard.Image(pixels, encoding=name), CAST)
    errors = np.abs(greycard.correct(pixels, CAST, encoding=name) / 65535 - correction.of_signal(pixels / 65535))
    assert np.percentile(errors, 99) < 3e-4


def test_the_video_kernel_follows_the_definition():
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(format="yuv444p10le")
    planes = planes_of(frame)

    def signal():
        image = greycard.Image(rgb_of(planes), encoding="bt709")
        return image.scaled(image.rgb)

    correction = Correction.for_encoding(ENCODINGS["bt709"], CAST)
    expected = correction.of_signal(signal())
    correct_planes(planes, correction)
    assert np.percentile(np.abs(signal() - expected), 99) < 1.5 / 255


@pytest.mark.parametrize("white", [127, 160, 235])
def test_values_past_a_stated_white_level_stay_white(white):
    ramp = np.arange(white, 256, dtype=np.uint8)[None, :, None].repeat(3, 2)
    assert (greycard.correct(ramp, CAST, white_level=white) == white).all()


@pytest.mark.parametrize("options", [{"temperature": "5000"}, {"tint": "x"}, {"model": 3}, {"patch": np.ones(4)}])
def test_an_option_of_the_wrong_kind_is_an_input_error(photo, options):
    with pytest.raises(greycard.InputError):
        greycard.correct(photo, CAST if "patch" in options else None, **options)


def test_threads_still_work_in_a_forked_child():
    pixels = np.random.default_rng(0).integers(256, size=(1001, 1003, 3), dtype=np.uint8)
    whole = greycard.correct(pixels, CAST)
    assert np.array_equal(whole[-3:], greycard.correct(pixels[-3:], CAST))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(greycard.correct, (pixels, CAST)).get(60), whole)


def greys(levels):
    return np.repeat(np.uint8(levels)[None, :, None], 3, 2)


@pytest.mark.parametrize("name", TONE_CURVED)
def test_a_neutral_light_changes_nothing_and_a_nearly_neutral_one_little(name):
    pixels = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    assert np.array_equal(greycard.correct(pixels, (1, 1, 1), encoding=name), pixels)
    moved = greycard.correct(pixels, (1.002, 1, 0.998), encoding=name)
    assert np.abs(moved.astype(int) - pixels).mean() < 0.5


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("brightest", [0.03, 0.2, 0.6, 0.94])
def test_a_patch_turns_grey_at_any_level(light, brightest):
    card = np.full((4, 4, 3), SRGB.curve.encode(brightest * np.divide(light, max(light))))
    assert np.ptp(greycard.correct(card, patch=(0, 0, 4, 4), encoding="srgb")) < 1e-4


@pytest.mark.parametrize("warmth", [0.9, 1.2, 1.4])
def test_wood_and_skin_keep_their_hue_though_a_lamp_has_taken_their_blue(warmth):
    def hues(linear):
        _, a, b = to_lab(linear @ SRGB.to_xyz.T, SRGB.to_xyz.sum(1)).T
        return np.degrees(np.arctan2(b, a))

    colours, sensor = np.array([[0.25, 0.16, 0.08], [0.3, 0.2, 0.13], [0.2, 0.11, 0.04]]), to_sensor_like(SRGB)
    lamp = np.linalg.inv(sensor) * from_chroma([warmth, -0.07 * warmth]) @ sensor
    corrected = greycard.correct(SRGB.curve.encode((colours @ lamp.T).clip(0, 1))[None], lamp.sum(1), encoding="srgb")
    assert hues(SRGB.curve.decode(corrected[0])) == pytest.approx(hues(colours), abs=12)


@pytest.mark.parametrize("light", LIGHTS)
def test_lamps_stay_white_and_a_grey_ramp_is_smooth(light):
    ramp = greycard.correct(greys(np.arange(256)), light)[0].astype(int)
    steps = np.diff(ramp, axis=0)
    assert steps.min() >= 0
    assert steps.max() <= 6
    assert ramp[250:].min() >= 250
    assert np.ptp(ramp[250:], axis=1).max() <= 1


@pytest.mark.parametrize("light", LIGHTS)
def test_an_ordinary_colour_does_not_visibly_darken_as_it_is_exposed_more(light):
    colours = np.random.default_rng(0).uniform(0.3, 1, (200, 1, 3))
    signal = SRGB.curve.encode((colours * np.geomspace(0.01, 20, 300)[:, None]).clip(0, 1))
    luminance = SRGB.curve.decode(greycard.correct(signal, light, encoding="srgb")) @ SRGB.to_xyz[1]
    assert (np.maximum.accumulate(luminance, 1) - luminance).max() < 0.02  # Two 8-bit steps, near white.


@pytest.mark.parametrize("seed", range(20))
def test_under_any_light_its_own_colour_turns_grey_and_no_gradient_has_an_edge(seed):
    rng = np.random.default_rng(seed)
    light, encoding = np.exp(rng.normal(0, 0.7, 3)), ENCODINGS[TONE_CURVED[seed % 4]]
    correction = Correction.for_encoding(encoding, light)
    card = encoding.curve.encode(np.linspace(0.1, 0.6, 9)[:, None] * light / light.max())
    assert np.ptp(correction.of_signal(card), axis=1).max() < 0.01
    colours = rng.uniform(0.1, 0.8, (1000, 3))
    flat = [correction.curve.decode(correction.of_signal(one)) for one in (colours, colours + 0.001)]
    assert abs(flat[1] - flat[0]).max() < 0.02


@pytest.mark.parametrize("kelvin", [3200, 3800, 9000, 20000])
def test_greys_that_a_camera_has_bent_come_out_greyer_than_by_plain_gains(kelvin):
    def rendered(scene):  # About Adobe's curve.
        raised = scene.clip(0, 1) ** 1.35
        return 6 * raised / (1 + 5 * raised)

    def colourfulness(linear):
        return np.hypot(*to_lab(linear @ SRGB.to_xyz.T, SRGB.to_xyz.sum(1)).T[1:]).mean()

    cast = SRGB.from_xyz @ from_temperature(kelvin)
    greys, light = rendered(np.geomspace(0.03, 0.6, 12)[:, None] * cast), rendered(0.09 * cast)
    corrected = SRGB.curve.decode(greycard.correct(SRGB.curve.encode(greys)[None], light, encoding="srgb")[0])
    assert colourfulness(corrected) < 0.4 * colourfulness((greys * (light @ SRGB.to_xyz[1]) / light).clip(0, 1))


def test_bright_yellows_do_not_turn_mint():
    yellows = np.uint8([[[255, 255, 0], [255, 235, 40], [250, 240, 110], [245, 220, 60], [240, 210, 20]]])
    red, green, blue = greycard.correct(yellows, TUNGSTEN)[0].T.astype(int)
    assert (red >= green - 3).all()
    assert (blue < green).all()


def test_a_lamplit_room_whose_blue_is_clipped_does_not_turn_mauve(data):
    red, green, blue = greycard.correct(load(data / "judged" / "cast" / "12.jpg"), (2.45, 1, 0.09)).mean((0, 1))
    assert red > green > blue


@pytest.mark.parametrize(
    "curve", [curves.Power(1.8), curves.Power(1.4), curves.Table(tuple(np.linspace(0, 1, 99) ** 2.2))]
)
def test_a_profiles_own_curve_is_corrected_like_the_usual_ones(curve):
    encoding = Encoding(SRGB.primaries, curve)
    linear = np.random.default_rng(0).uniform(0.05, 0.9, (20, 20, 3))
    pixels = np.uint16(curve.encode(linear) * 65535)
    own = curve.decode(greycard.correct(greycard.Image(pixels, encoding=encoding), CAST) / 65535)
    usual = SRGB.curve.decode(greycard.correct(SRGB.curve.encode(linear), CAST, encoding="srgb"))
    assert np.abs(own - usual).mean() < 0.01


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("encoding", ["linear", "linear-srgb", "srgb", "bt709", "adobe-rgb"])
def test_the_kernel_for_floats_follows_the_definition(dtype, encoding):
    pixels = np.random.default_rng(0).uniform(-0.02, 1 if "linear" in encoding else 1.05, (150, 160, 3)).astype(dtype)
    pixels[0, :3, 1] = np.nan, np.inf, -np.inf
    image = greycard.Image(pixels, encoding=encoding, channels="bgr")
    expected = corrected_floats(image.rgb, image, Correction.for_image(image, np.array(CAST)))[..., ::-1]
    found = greycard.correct(pixels, CAST, encoding=encoding, channels="bgr")
    assert found.dtype == dtype
    assert np.allclose(found, expected, atol=1e-3, equal_nan=True)
