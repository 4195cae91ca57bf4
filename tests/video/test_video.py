"""Clips, as ffprobe reads them."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from conftest import ROOT
from make_synthetic_raw import write_dng
from support import angle, load, output_of, save

import greycard

TAGS = (
    "codec_name",
    "width",
    "height",
    "pix_fmt",
    "color_range",
    "color_space",
    "color_transfer",
    "color_primaries",
    "nb_frames",
)


def probe(path):
    found = json.loads(
        output_of(
            "ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_packets", "-show_data_hash", "md5", path
        )
    )
    video = next(stream for stream in found["streams"] if stream["codec_type"] == "video")
    kinds = {
        kind: [packet for packet in found["packets"] if packet["codec_type"] == kind] for kind in ("video", "audio")
    }
    return {name: video.get(name) for name in TAGS} | {
        "duration": pytest.approx(float(video["duration"]), abs=2e-3),
        "rotation": [side["rotation"] for side in video.get("side_data_list", []) if "rotation" in side],
        "times": sorted(round(float(packet["pts_time"]), 4) for packet in kinds["video"]),
        "audio": [(packet["pts_time"], packet["data_hash"]) for packet in kinds["audio"]],
    }


def frames(path, pixel_format="rgb24"):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format=pixel_format) for frame in container.decode(video=0)], float)


@pytest.fixture
def clip(run, photo):
    """Two seconds at a variable rate with sound: a warm shot, a cut to a neutral one, then black."""
    shots = [photo] * 12 + [greycard.correct(photo)[::-1, ::-1]] * 12 + [0 * photo] * 3
    for index, pixels in enumerate(shots):
        save(f"frames/{index}.png", pixels[:, 2 * index : 2 * index + 240])
    timing = "-vf", "setpts=N*(1+N/30)/25/TB,format=yuv420p", "-fps_mode", "vfr"
    output_of(
        "ffmpeg",
        "-i",
        "frames/%d.png",
        "-f",
        "lavfi",
        "-i",
        "sine=duration=2",
        *timing,
        "-crf",
        12,
        "-movflags",
        "faststart",
        "in.mp4",
    )
    return Path("in.mp4")


def test_each_shot_is_right_from_its_first_frame(run, clip, photo):
    run("video", clip, "-o", "out.mp4", "--csv", "track.csv", "--plot", "track.png", "--lock")
    assert {**probe("out.mp4"), "duration": 0} == {**probe(clip), "duration": 0}
    rows = list(csv.DictReader(Path("track.csv").read_text().splitlines()))
    assert [row["shot"] for row in rows] == ["0"] * 12 + ["1"] * 15
    assert (len({row["r"] for row in rows}), rows[-1]["status"]) == (2, "no-evidence")
    wall = frames("out.mp4")[:, 5:25, 5:40].mean((1, 2))
    as_a_still = greycard.correct(frames(clip)[0].astype(np.uint8))[5:25, 5:40].mean((0, 1))
    assert angle(wall[0], as_a_still) < 1
    assert 2 * angle(wall[0], np.ones(3)) < angle(frames(clip)[0, 5:25, 5:40].mean((0, 1)), np.ones(3))
    assert load("track.png").std() > 10


@pytest.mark.parametrize(
    ("source", "options"), [("yuv420p", []), ("yuvj422p", []), ("yuv420p10le", ["-color_trc", "smpte2084"])]
)
def test_strength_zero_changes_nothing(run, clip, source, options):
    output_of("ffmpeg", "-i", clip, "-pix_fmt", source, *options, "-fps_mode", "vfr", "b.mp4")
    run("video", "b.mp4", "-o", "out.mp4", "--strength", 0, "--crf", 0)
    assert np.abs(frames("out.mp4") - frames("b.mp4")).mean() < 0.05


@pytest.mark.parametrize(("name", "transfer"), [("hlg", "arib-std-b67"), ("pq", "smpte2084")])
def test_hdr_is_corrected_in_linear_light(run, name, transfer):
    curve = greycard.colour.spaces.ENCODINGS[name].curve
    ramp = curve.encode(np.geomspace(0.002, 0.1, 64)[:, None, None] * np.ones((1, 64, 1)) * (1.4, 1, 0.6))
    save("ramp.png", (ramp * 65535).astype(np.uint16))
    coding = "-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc", "-crf", 0
    output_of("ffmpeg", "-i", "ramp.png", "-vf", "scale=out_color_matrix=bt2020,format=yuv444p10le", *coding, "in.mp4")
    run("video", "in.mp4", "-o", "out.mp4", "--method", "grey-world", "--crf", 0)
    assert np.abs(frames("out.mp4", "yuv444p")[0, 1:] - 128).max() <= 1


@pytest.mark.parametrize("name", ["hlg-10bit-chart.mp4", "hevc-rotated-warm.mov", "h264-full-range-p3.mov"])
def test_real_clips_keep_their_form(run, data, name):
    run("video", data / "video" / name, "-o", name, "--crf", 40)
    before, after = probe(data / "video" / name), probe(name)
    assert after | {"duration": after["duration"].expected} == before


def test_a_folder_of_raw_frames(run, linear):
    Path("raws").mkdir()
    for index, level in ((1, 1), (2, 1), (10, 0.3)):
        write_dng(f"raws/f{index}.dng", linear * level)
    run("video", "raws", "-o", "out.mkv", "--fps", 24)
    wall = frames("out.mkv")[:, 5:25, 5:40].mean((1, 2))
    assert angle(wall[0], np.ones(3)) < 3
    assert wall[2, 1] < 0.7 * wall[1, 1]


def test_faulty_clips_leave_no_output(run, clip):
    Path("cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    output_of("ffmpeg", "-i", clip, "-vn", "sound.mp4")
    parts = [output_of("ffmpeg", "-i", clip, "-an", "-s", size, "-f", "h264", "-") for size in ("240x200", "120x100")]
    Path("sizes.h264").write_bytes(b"".join(parts))
    for name, cause in (
        ("cut.mp4", "truncated"),
        ("sound.mp4", "no video"),
        ("sizes.h264", "change size"),
        ("gone.mp4", "no such"),
    ):
        assert cause in run("video", name, "-o", "out/a.mp4", status=1).stderr
    assert "is an input" in run("video", clip, "-o", clip, "--overwrite", status=1).stderr
    assert not list(Path().glob("out/*"))


def test_the_examples_run(clip):
    def printed(script, argument):
        return subprocess.run(
            [sys.executable, ROOT / "examples" / script, argument], check=True, capture_output=True, text=True
        ).stdout

    kelvins = [float(line.split()[0]) for line in printed("opencv_loop.py", clip).splitlines()]
    assert kelvins[0] < 4500 < 5500 < kelvins[-1]
    assert "batch of (8, 3, 200, 240)" in printed("pytorch_loader.py", "frames")


BARS = "-f lavfi -i smptehdbars=s=96x64:r=10:d=1 -colorspace bt709 -color_primaries bt709 -color_trc bt709"
HDR10 = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"


def described(path):
    """FFmpeg's own view: the video stream's fields, its first frame's side data, its times, and its pixels."""
    shown = "-show_streams", "-show_frames", "-show_chapters"
    found = json.loads(output_of("ffprobe", "-v", "error", "-of", "json", "-select_streams", "v", *shown, path))
    sides = {key: value for side in found["frames"][0].get("side_data_list", []) for key, value in side.items()}
    pixels = output_of("ffmpeg", "-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgba", "-")
    chapters = [(chapter["end_time"], chapter["tags"]["title"]) for chapter in found["chapters"]]
    return found["streams"][0] | sides | {"chapters": chapters}, np.frombuffer(pixels, np.uint8).astype(int)


@pytest.mark.parametrize(
    ("name", "options", "kept"),
    [
        ("packed.mov", "-c:v rawvideo -pix_fmt uyvy422", "color_space"),
        ("semi-planar.mkv", "-c:v rawvideo -pix_fmt nv12", "color_space"),
        ("alpha.mov", "-vf format=rgba,colorchannelmixer=aa=0.5 -c:v png", "codec_name pix_fmt"),
        ("4444.mov", "-vf format=yuva444p,lut=a=100 -c:v prores_ks -profile:v 4", "codec_name pix_fmt"),
        ("b-frames.avi", "-c:v libx264 -pix_fmt yuv420p", "duration nb_frames"),
        ("fields.mp4", "-vf setfield=tff -flags +ildct+ilme -pix_fmt yuv420p", "field_order"),
        ("hdr10.mp4", f"-c:v libx265 -pix_fmt yuv420p10le -x265-params {HDR10}", "red_x min_luminance max_average"),
    ],
)
def test_less_usual_clips_keep_their_form_and_colours(run, name, options, kept):
    output_of("ffmpeg", *BARS.split(), *options.split(), name)
    run("video", name, "-o", f"out/{name}", "--strength", 0, "--crf", 4)
    (before, old), (after, new) = described(name), described(f"out/{name}")
    assert [after[field] for field in kept.split()] == [before[field] for field in kept.split()]
    assert np.abs(new - old).mean() < 1.5


def test_chapters_are_kept_and_lost_transparency_is_named(run):
    Path("chapters.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=4\ntitle=Bars\n")
    output_of("ffmpeg", "-i", "chapters.txt", *BARS.split(), "-c:v", "ffv1", "-pix_fmt", "yuva420p", "in.mkv")
    assert not run("video", "in.mkv", "-o", "out.mkv").stderr
    assert described("out.mkv")[0]["chapters"] == [("0.400000", "Bars")]
    output_of("ffmpeg", "-i", "in.mkv", "-c:v", "prores_ks", "-map_chapters", -1, "in.mov")
    assert "transparency" in run("video", "in.mov", "-o", "out.mp4").stderr
