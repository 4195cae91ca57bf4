"""Restoring, flats, true colours and tables, against planted answers and through each way in."""

import inspect
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import restoring
from common import mean_difference
from make_synthetic_raw import sensor_data, write_dng
from PIL import Image as PilImage
from scipy.ndimage import map_coordinates
from support import angle, load, output_of, save

import greycard
from greycard.balance.notices import FADED
from greycard.colour.spaces import SRGB

WHITE = (1, 1, 1)


@pytest.fixture(scope="module")
def right(data):
    return load(data / "cases/subjects/colour-shading-right.jpg")[:200, :300].copy()


@pytest.fixture(scope="module")
def slide(right):
    return restoring.faded(right, restoring.FADES["red"], np.random.default_rng(0))


def shading_of(height, width):
    """Dark, cold corners, and a left side that is darker than the right."""
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return np.exp(-(x * x + y * y)[..., None] * np.array([0.4, 0.3, 0.2]) + 0.1 * x[..., None])


def shaded(pixels):
    return restoring.stored(SRGB.curve.decode(pixels / 255) * shading_of(*pixels.shape[:2]))


def levels_apart(one, other):
    return abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def film(frames):
    for index, frame in enumerate(frames):
        save(f"frames/{index}.png", frame)
    output_of(
        "ffmpeg", "-i", "frames/%d.png", "-pix_fmt", "yuv420p", "-crf", 6, "-color_trc", 13, "-colorspace", 6, "in.mp4"
    )
    return "in.mp4"


def test_fades_are_restored_and_named_and_good_photos_are_neither(data):
    photos = [load(path)[..., :3] for path in sorted(data.glob("judged/ordinary/right/*.jpg"))[::3]]
    rng, fades = np.random.default_rng(0), list(restoring.FADES.values())
    slides = [restoring.faded(photo, fades[index % 4], rng) for index, photo in enumerate(photos)]
    for pictures, most, named in ((slides, 5.5, (0.8, 1)), (photos, 3, (0, 0.04))):
        assert (
            np.mean(
                [mean_difference(*pair) for pair in zip(greycard.correct(pictures, restore=True), photos, strict=True)]
            )
            < most
        )
        assert named[0] <= np.mean([FADED in light.notices for light in greycard.estimate(pictures)]) <= named[1]


def test_every_layout_is_restored_alike(slide):
    wanted = greycard.correct(slide, restore=True)
    assert levels_apart(wanted, slide) > 20
    with_alpha = greycard.correct(np.dstack([slide, slide[..., :1]]), restore=True)
    assert np.array_equal(with_alpha[..., 3], slide[..., 0])
    for restored in (
        with_alpha[..., :3],
        greycard.correct(slide[..., ::-1], restore=True, channels="bgr")[..., ::-1],
        greycard.correct(slide.transpose(2, 0, 1), restore=True, layout="chw").transpose(1, 2, 0),
        greycard.correct(slide / 255, restore=True, encoding="srgb") * 255,
        greycard.correct(slide.astype(np.uint16) * 257, restore=True, encoding="srgb") / 257,
        greycard.correct(PilImage.fromarray(slide), restore=True),
    ):
        assert levels_apart(restored, wanted) < 0.5
    assert levels_apart(greycard.correct(slide, restore=True, strength=0.5), slide / 2 + wanted / 2) < 0.5
    assert np.array_equal(greycard.correct(slide, restore=True, strength=0), slide)


def test_a_scans_border_is_no_part_of_its_levels(slide):
    framed = greycard.correct(np.pad(slide, [(20, 20), (20, 20), (0, 0)], constant_values=4), restore=True)
    assert levels_apart(framed[20:-20, 20:-20], greycard.correct(slide, restore=True)) < 4


def test_the_command_restores_each_scan_alone_or_like_another_and_no_sidecar_holds_it(run, slide, right, dng):
    save("scans/1.png", slide), save("scans/2.png", other := slide.transpose(1, 0, 2)[..., ::-1].copy())
    assert "2 changed" in run("correct", "scans", "-o", "out", "--restore").stderr
    assert np.array_equal(load("out/2.png"), greycard.correct(other, restore=True))
    run("correct", save("part.png", slide[:60, :60]), "-o", "like", "--restore", "--like", "scans/1.png")
    assert np.array_equal(load("like/part.png"), load("out/1.png")[:60, :60])
    assert "holds the balance alone" in run("correct", dng, "--format", "xmp", "--restore", status=2).stderr
    assert greycard.correct(dng, restore=True).shape == greycard.correct(dng).shape


def test_a_clips_curves_change_smoothly(run, slide, right):
    frames = [slide.copy() for _ in range(20)]
    frames[10][:40, :60] = 0  # Alone, this frame's black would be another.
    run("video", film(frames), "-o", "out.mp4", "--restore", "--crf", 4)
    restored = [frame[60:] for frame in frames_of("out.mp4")]
    as_a_still = greycard.correct(frames_of("in.mp4")[0], restore=True)[60:]
    assert mean_difference(restored[0], right[60:]) < mean_difference(as_a_still, right[60:]) + 0.5
    assert levels_apart(restored[9], restored[10]) < 2
    run("video", "in.mp4", "--lut", "look.cube", "--restore")
    graded = output_of(
        "ffmpeg", "-i", "frames/0.png", "-vf", "lut3d=look.cube", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    assert levels_apart(np.frombuffer(graded, np.uint8).reshape(slide.shape)[60:], restored[0]) < 5


def test_a_dusty_noisy_flat_of_any_size_gives_the_even_picture(right, tmp_path):
    flat = shaded(np.full((400, 600, 3), 190, np.uint8)) + np.random.default_rng(0).normal(0, 3, (400, 600, 3))
    flat[100:112, 200:212] *= 0.6
    path = save(tmp_path / "flat.png", np.uint8(flat))
    even = greycard.correct(shaded(right), flat=path, strength=0)
    assert levels_apart(even, right) < 1 and abs(even.astype(int) - right)[45:60, 95:110].max() < 4
    assert np.array_equal(greycard.correct(save(tmp_path / "a.png", shaded(right)), flat=path, strength=0), even)
    assert angle(greycard.Tracker(flat=path).update(shaded(right)), greycard.estimate(even)) < 0.01


def test_a_flat_reaches_raws_mosaics_and_clips(run, right):
    scene, gains = sensor_data(np.array([0.5, 1, 0.7]), 200, 300).clip(0, 1) * 0.7, shading_of(200, 300)
    for name, pixels in {"even": scene, "shaded": scene * gains, "flat": gains * (0.3, 0.6, 0.4)}.items():
        write_dng(f"{name}.dng", pixels)
    even = greycard.correct("shaded.dng", flat="flat.dng", temperature=5000)
    assert levels_apart(even, greycard.correct("even.dng", temperature=5000)) < 1
    mosaic = np.uint16(30000 * gains[..., 1])
    assert np.ptp(greycard.correct(mosaic, WHITE, layout="rggb", flat=mosaic)) < 900
    save("flat.png", shaded(np.full_like(right, 190)))
    run("video", film([shaded(right)] * 3), "-o", "out.mp4", "--flat", "flat.png", "--strength", 0, "--crf", 4)
    assert levels_apart(frames_of("out.mp4")[1], right) < 4 < levels_apart(shaded(right), right) / 3
    assert (
        "is an input"
        in run(
            "correct",
            shutil.copy("flat.png", "frames/flat.png"),
            "-o",
            ".",
            "--flat",
            "flat.png",
            "--overwrite",
            status=1,
        ).stderr
    )


def test_a_flat_that_will_not_do_is_refused(right):
    grey = np.full_like(right, 150)
    for flat, reason in (
        (grey + 105, "clipped"),
        (right, "not plain"),
        (0 * grey, "black"),
        (grey[:, :100], "proportion"),
    ):
        with pytest.raises(greycard.InputError, match=reason):
            greycard.correct(right, flat=flat)


def test_a_chart_gives_the_whole_picture_its_true_colours(run, right):
    scene = restoring.with_a_chart(right.repeat(2, 0).repeat(2, 1))
    wrong = restoring.misrendered(scene, np.random.default_rng(0))
    said = run("correct", save("a.png", wrong), "-o", "out", "--chart", "--true-colours").stderr
    assert "CIEDE2000 had a mean of" in said
    assert mean_difference(load("out/a.png"), restoring.stored(scene)) < 2
    assert np.array_equal(greycard.correct(wrong, chart=True, true_colours=True), load("out/a.png"))
    run("correct", save("b.png", wrong[:80]), "-o", "out", "--chart", "--true-colours", "--like", "a.png")
    assert np.array_equal(load("out/b.png"), load("out/a.png")[:80])
    run("video", film([wrong] * 3), "-o", "out.mp4", "--chart", "--true-colours", "--crf", 4)
    assert mean_difference(frames_of("out.mp4")[2], restoring.stored(scene)) < 3
    assert (
        Path("out.mp4").exists()
        and "needs --chart" in run("correct", "a.png", "-o", "x", "--true-colours", status=2).stderr
    )


def test_a_table_is_what_correct_does(photo):
    light = greycard.estimate(photo)
    table = greycard.lut(light, size=33)
    looked_up = np.dstack(
        [map_coordinates(table[..., c], photo.transpose(2, 0, 1) / 255 * 32, order=1) for c in range(3)]
    )
    assert levels_apart(255 * looked_up, greycard.correct(photo, light)) < 0.5
    assert greycard.lut(WHITE, "bt709", 2)[1, 0, 0] == pytest.approx([1, 0, 0], abs=1e-5)


@pytest.mark.parametrize("function", [greycard.estimate, greycard.estimate_series, greycard.correct, greycard.Tracker])
def test_help_lists_every_option_and_another_is_refused(function, photo):
    parameters = inspect.signature(function).parameters
    assert (parameters["caution"].default, parameters["flat"].default) == (0.5, None)
    with pytest.raises(TypeError, match="cauton"):
        function(*[photo][function is greycard.Tracker :], cauton=1)
