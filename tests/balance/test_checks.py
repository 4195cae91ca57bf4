"""Slips that would give a confident, wrong answer."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import angle, load, records, save, write_dataset

import greycard
from greycard.balance.checks import unsubtracted_black
from greycard.datasets.dataset import read_datasets
from greycard.estimators import registry
from greycard.estimators.fading import fading_of

ISP_MATRIX = np.array([[1.72, -0.51, -0.21], [-0.33, 1.61, -0.28], [0.02, -0.62, 1.6]])


@pytest.mark.parametrize("matrix", [ISP_MATRIX, ISP_MATRIX.T, (256 * ISP_MATRIX).round()])
def test_an_isps_matrix_is_refused(run, matrix):
    np.savetxt("matrix.txt", matrix)
    assert "colour-correction" in run("adapt", "--matrix", "matrix.txt", "-o", "camera.json", status=1).stderr
    assert not Path("camera.json").exists()


def test_a_black_level_that_was_left_in_is_noticed(run, linear, camera):
    stored = (linear * 1500 + 256).astype(np.uint16)
    with pytest.warns(UserWarning, match="black level"):
        greycard.estimate(stored, camera=camera)
    assert "--black-level" in run("estimate", save("a.png", stored), "--encoding", "linear").stderr
    with warnings.catch_warnings(action="error"):
        greycard.estimate(stored, camera=camera, black_level=256)


def test_real_scenes_are_suspected_only_when_they_have_an_offset(data):
    sets = read_datasets(sorted(data.glob("thumbnails/[gcn]*"))[::3])
    images = [own.image(index) for own in sets for index in range(0, len(own), len(own) // 40)]
    offset = [image.replace(pixels=(image.pixels + 0.14 * (image.pixels > 0)) / 2) for image in images]
    assert not any(map(unsubtracted_black, images))
    assert np.mean([unsubtracted_black(image) is not None for image in offset]) > 0.9


def test_two_nameless_cameras_are_two_spaces(run, linear):
    first, second = greycard.Camera(daylight=(0.5, 1, 0.6)), greycard.Camera(daylight=(0.4, 1, 0.8))
    with pytest.raises(greycard.EncodingError, match="cannot be applied"):
        greycard.correct(linear, greycard.estimate(linear, camera=first), camera=second)
    save("in/a.png", (linear * 65535).astype(np.uint16))
    save("in/b.png", (linear[:150] * (0.7, 1, 0.9) * 65535).astype(np.uint16))
    alone, together = (
        records(run("estimate", "in", "--json", "--encoding", "linear", *o)) for o in ([], ["--together"])
    )
    assert together == alone
    like = run("correct", "in/b.png", "-o", "out", "--like", "in/a.png", "--encoding", "linear", status=1)
    assert "nameless" in like.stderr


def test_a_model_file_is_scored_beside_the_method_of_its_name(run, camera):
    write_dataset(Path("set"), 3, camera=camera)
    path = registry.shipped_path("dense")
    rows = records(run("evaluate", "set", "--model", path, "--method", "dense", "--json"))
    assert [row["method"] for row in rows] == ["dense", str(path)]


def test_a_matrix_in_the_wrong_direction_is_refused(run, camera):
    forward = np.linalg.inv(camera.xyz_to_camera)
    np.savetxt("matrix.txt", forward)
    assert "other direction" in run("adapt", "--matrix", "matrix.txt", "-o", "camera.json", status=1).stderr
    with pytest.raises(greycard.InputError, match="other direction"):
        greycard.adapt(matrix=forward)


def test_floats_that_run_to_255_are_refused():
    pixels = np.random.default_rng(0).uniform(0, 255, (32, 32, 3))
    with pytest.raises(greycard.InputError, match="white_level"):
        greycard.estimate(pixels, encoding="srgb")
    assert greycard.estimate(pixels, encoding="srgb", white_level=255).status == "ok"
    assert greycard.estimate(pixels, encoding="linear-srgb").status == "ok"


@pytest.mark.parametrize("encoding", ["srgb", "display-p3", "bt709"])
def test_a_resize_that_overshoots_white_makes_no_hdr(photo, encoding):
    bright = (photo / 160).clip(0, 1).astype(np.float32)
    resized = cv2.resize(bright, (450, 300), interpolation=cv2.INTER_CUBIC)
    assert resized.max() > 1.01
    overshot, clipped = (greycard.correct(one, encoding=encoding, caution=0) for one in (resized, resized.clip(0, 1)))
    assert np.abs(overshot - clipped).max() < 2 / 255


@pytest.mark.parametrize(("mean", "deviation"), [(0.5, 0.5), ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
@pytest.mark.parametrize("encoding", ["srgb", "linear-srgb"])
def test_a_normalised_tensor_is_refused(photo, mean, deviation, encoding):
    with pytest.raises(greycard.InputError, match="below black"):
        greycard.estimate((photo / 255 - mean) / deviation, encoding=encoding)
    told = greycard.estimate(photo / 127.5 - 1, encoding="srgb", black_level=-1, white_level=1)
    assert angle(told, greycard.estimate(photo)) < 0.1


@pytest.mark.parametrize("call", [greycard.estimate, greycard.estimate_series, greycard.correct])
def test_a_colour_picture_is_not_a_batch_of_thin_mosaics(call):
    with pytest.raises(greycard.InputError, match="colours already"):
        call(np.full((8, 8, 3), 99, np.uint8), layout="rggb")


def test_a_list_of_paths_is_sent_to_estimate_series():
    with pytest.raises(greycard.InputError, match="estimate_series"):
        greycard.estimate(["a.jpg", Path("b.jpg")])


def test_a_picture_name_does_not_become_an_output_folder(run):
    photo = save("a.png", np.full((8, 8, 3), 99, np.uint8))
    assert "names a folder" in run("correct", photo, "-o", "b.png", status=2).stderr
    assert not Path("b.png").exists()
    Path("b.png").mkdir()
    run("correct", photo, "-o", "b.png")


def test_a_graph_is_not_written_as_a_tuning_file(run):
    assert "--format libcamera" in run("export", "-o", "tuning.json", status=2).stderr


def test_a_clip_is_sent_to_the_video_command(run):
    Path("a.MOV").write_bytes(b"\0\0\0\x14ftypqt  ")
    assert "greycard video" in run("correct", "a.MOV", "-o", "out", status=1).stderr


@pytest.mark.parametrize("name", ["deep-water", "faded-slide"])
def test_what_one_light_cannot_mend_is_named_and_left_no_worse(data, name):
    path = data / "cases" / "subjects" / f"{name}.jpg"
    with pytest.warns(UserWarning, match="one light cannot mend"):
        before, after = (pixels[-27:-17, 41:51].mean((0, 1)) for pixels in (load(path), greycard.correct(path)))
    assert angle(after, np.ones(3)) <= angle(before, np.ones(3))


@pytest.mark.parametrize("channel", range(3))
def test_a_photo_without_a_channel_is_left_as_it_is(photo, channel):
    pixels = photo * (np.arange(3) != channel).astype(np.uint8)
    with pytest.warns(UserWarning, match=f"almost no {('red', 'green', 'blue')[channel]}"):
        assert np.array_equal(greycard.correct(pixels), pixels)


@pytest.mark.filterwarnings("ignore:it holds almost no blue")
def test_a_dim_lamp_that_leaves_blue_only_in_the_highlights_is_a_cast(data):
    room = load(data / "judged" / "cast" / "12.jpg") * np.uint8([1, 1, 0])
    assert greycard.estimate(room).illuminant == (1, 1, 1)
    room[20:30, 20:30] = 255
    assert angle(greycard.estimate(room), np.ones(3)) > 25


def test_a_photo_with_true_blacks_has_not_faded(data):
    slide = load(data / "cases" / "subjects" / "faded-slide.jpg").copy()
    assert fading_of(greycard.Image(slide), 32).chance > 0.85
    slide[40:60, 40:60] = 0
    assert fading_of(greycard.Image(slide), 32).chance == 0


def test_good_photos_and_plain_casts_are_seldom_called_past_mending(data):
    with warnings.catch_warnings(action="ignore"):
        notices = [
            greycard.estimate(path).notices for path in (data / "judged").rglob("*.jpg") if path.parent.name != "water"
        ]
    assert len(notices) > 150
    assert sum("cannot mend" in " ".join(said) for said in notices) <= 1


@pytest.mark.parametrize(("name", "box"), [("microscope", 10), ("page", 10), ("night-sky", 120)])
def test_an_odd_subjects_cast_is_reduced_and_doubted(data, name, box):
    path = data / "cases" / "subjects" / f"{name}.jpg"
    light, ground = (greycard.estimate(path, patch=patch) for patch in (None, (box, box, 40, 40)))
    assert angle(light, ground) < 0.9 * angle(ground, np.ones(3))
    assert angle(light, ground) < 1.2 * light.radius


@pytest.mark.parametrize(
    "numbers",
    [
        (10405, -3755, -1270, -5461, 13787, 1793, -1040, 2015, 6785),
        (13426, -6334, -1177, -4244, 12136, 2371, -580, 1303, 5980),
        (0.67, -0.05, -0.1, -0.44, 1.25, 0.22, -0.09, 0.21, 0.57),
    ],
)
def test_a_transposed_matrix_is_refused(run, numbers):
    np.savetxt("matrix.txt", np.reshape(numbers, (3, 3)))
    run("adapt", "--matrix", "matrix.txt", "-o", "camera.json")
    np.savetxt("matrix.txt", np.reshape(numbers, (3, 3)).T)
    with pytest.raises(greycard.InputError, match="transposed"):
        greycard.adapt(matrix="matrix.txt")
