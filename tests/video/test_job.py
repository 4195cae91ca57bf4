"""Setting a clip's light, and its correction as a LUT."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import angle, output_of, save

import greycard

TO_709 = "scale=out_color_matrix=bt709,format=yuv444p"
TAGS = "-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "iec61966-2-1", "-crf", 0
WALL = "20,10,40,20"


def encode(name, *pictures):
    for index, pixels in enumerate(pictures):
        save(f"{name}-frames/{index}.png", pixels)
    output_of("ffmpeg", "-i", f"{name}-frames/%d.png", "-vf", TO_709, *TAGS, name)
    return name


def decoded(path, more="null"):
    data = output_of(
        "ffmpeg", "-i", path, "-vf", f"format=gbrp16le,{more}", "-f", "rawvideo", "-pix_fmt", "rgb48le", "-"
    )
    return np.frombuffer(data, "<u2").reshape(-1, 200 * 300, 3) / 257


def track():
    return list(csv.DictReader(Path("track.csv").read_text().splitlines()))


@pytest.mark.parametrize("options", [{"temperature": 3400}, {"temperature": 9000, "tint": -20}])
def test_a_temperature_does_to_a_clip_what_it_does_to_a_still(run, photo, options):
    run(
        "video",
        encode("in.mp4", photo, photo),
        "-o",
        "out.mp4",
        "--crf",
        0,
        *(f"--{k}={v}" for k, v in options.items()),
    )
    assert np.abs(decoded("out.mp4")[1] - greycard.correct(photo, **options).reshape(-1, 3)).mean() < 1.5


def test_a_tint_alone_keeps_the_temperature(run, photo):
    run("video", encode("in.mp4", photo, photo), "--csv", "track.csv")
    found = track()[0]["temperature"]
    run("video", "in.mp4", "--csv", "track.csv", "--tint", 30, "--overwrite")
    assert (float(track()[0]["temperature"]), float(track()[0]["tint"])) == pytest.approx((float(found), 30), abs=2)


@pytest.mark.parametrize("like", [[], ["--like", "card.png"], ["--like", "in.mp4"]])
def test_a_patch_is_measured_upright_after_a_fade_in(run, photo, like):
    stored = np.rot90(photo, -1)
    encode("stored.mp4", 0 * stored, stored, stored)
    output_of("ffmpeg", "-i", "stored.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", "in.mp4")
    save("card.png", photo)
    run("video", "in.mp4", "--csv", "track.csv", "--patch", WALL, *like)
    expected = greycard.estimate(photo, patch=(20, 10, 40, 20))
    assert max(angle([float(row[channel]) for channel in "rgb"], expected) for row in track()) < 0.5


def test_ffmpeg_with_each_shots_lut_matches_the_clip(run, photo):
    cool = greycard.correct(photo, temperature=2600)[::-1, ::-1]
    result = run("video", encode("in.mp4", *[photo] * 3, *[cool] * 3), "-o", "out.mp4", "--lut", "a.cube", "--crf", 0)
    assert result.stdout.split() == ["a-0.cube", "a-1.cube", "out.mp4"]
    ours = decoded("out.mp4")
    for lut, frames in (("a-0.cube", slice(3)), ("a-1.cube", slice(3, 6))):
        errors = np.abs(decoded("in.mp4", f"lut3d={lut}") - ours)[frames]
        assert errors.mean() < 1
        assert np.percentile(errors, 99) < 2
    assert np.abs(decoded("in.mp4") - ours).mean() > 5


def test_one_light_gives_one_lut_which_is_not_overwritten(run, photo):
    command = "video", encode("in.mp4", photo, photo[::-1]), "--lut", "a.cube", "--temperature", 4000
    assert run(*command).stdout == "a.cube\n"
    assert "--overwrite" in run(*command, status=1).stderr
