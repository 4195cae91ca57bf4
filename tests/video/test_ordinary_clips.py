"""What camcorders, recorders and broadcasts write, into each container that is offered."""

import itertools
from pathlib import Path

import av
import numpy as np
import pytest
from support import output_of

from greycard.colour import spaces
from greycard.colour.temperature import D65

FIXED = "--temperature", 4000, "--overwrite"


def make(name, video, audio, *options, rate=25, seconds=1):
    sources = f"smptebars=s=96x64:r={rate}:d={seconds}", f"sine=d={seconds}:r=48000"
    sound = ["-f", "lavfi", "-i", sources[1], "-ac", 2, "-c:a", audio] if audio else []
    output_of("ffmpeg", "-f", "lavfi", "-i", sources[0], *sound, "-c:v", video, *options, name)
    return Path(name)


def samples(path):
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("s32", "stereo")
        frames = [new for frame in container.decode(audio=0) for new in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray().ravel() for frame in frames])


def seconds_of(path):
    with av.open(str(path)) as container:
        return (container.start_time + container.duration) / av.time_base


@pytest.mark.parametrize(
    ("name", "video", "audio"),
    [
        ("in.mxf", "mpeg2video", "pcm_s24le"),
        ("in.avi", "mjpeg", "pcm_s16le"),
        ("in.avi", "mjpeg", "adpcm_ima_wav"),
        ("in.m2ts", "libx264", "pcm_bluray"),
        ("in.vob", "mpeg2video", "pcm_dvd"),
    ],
)
def test_sound_reaches_each_container_sample_for_sample(run, name, video, audio):
    clip = make(name, video, audio)
    for suffix in ("mp4", "mov", "mkv", "avi"):
        run("video", clip, "-o", f"out.{suffix}", *FIXED)
        assert np.array_equal(samples(f"out.{suffix}"), samples(clip)), suffix
        assert seconds_of(f"out.{suffix}") == pytest.approx(1, abs=0.1)
    assert "write it as .mkv or .mp4" in run("video", clip, "-o", "out.webm", *FIXED, status=1).stderr


@pytest.mark.parametrize("name", ["xvycc.mp4", "stereo-pcm.mxf", "lpcm.mts", "late-start.mts"])
def test_the_cases_keep_their_length_and_their_sound(run, data, name):
    run("video", data / "cases/video" / name, "-o", "out.mp4", *FIXED)
    with av.open(str(data / "cases/video" / name)) as before, av.open("out.mp4") as after:
        assert len(after.streams.audio) == len(before.streams.audio)
        assert seconds_of("out.mp4") == pytest.approx(before.duration / av.time_base, abs=0.1)


@pytest.mark.parametrize("second_start", [0, 900])
def test_joined_recordings_play_on_without_a_gap(run, second_start):
    parts = [make(f"{at}.ts", "libx264", "ac3", "-output_ts_offset", at) for at in (300, second_start)]
    Path("in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    run("video", "in.ts", "-o", "out.mp4", *FIXED)
    assert seconds_of("out.mp4") == pytest.approx(2, abs=0.15)
    assert len(samples("out.mp4")) == 2 * len(samples(parts[0]))


@pytest.mark.parametrize(("name", "video"), [("in.wmv", "wmv2"), ("in.flv", "flv"), ("in.ogv", "libtheora")])
def test_a_slow_clip_is_whole(run, name, video):
    run("video", make(name, video, None, rate=2, seconds=3), "-o", "out.mp4", *FIXED)
    assert Path("out.mp4").stat().st_size


def test_namesakes_keep_their_folders(run):
    for card in ("a", "b"):
        Path(card).mkdir()
        make(f"{card}/C0001.MP4", "libx264", None)
    assert run("video", "a/C0001.MP4", "b/C0001.MP4", "-o", "out", *FIXED).stdout.split() == [
        "out/a/C0001.MP4",
        "out/b/C0001.MP4",
    ]


def test_every_code_point_of_h273_is_read():
    signal = np.linspace(0.1, 1, 10)
    for primaries, transfer in itertools.product((1, 2, *range(4, 13), 22), (1, 2, *range(4, 19))):
        encoding = spaces.from_code_points(primaries, transfer)
        assert encoding.to_xyz.sum(1) == pytest.approx(D65)
        assert encoding.curve.encode(encoding.curve.decode(signal)) == pytest.approx(signal, abs=1e-4)
        assert spaces.from_code_points(*spaces.to_code_points(encoding)) == encoding
    assert spaces.from_code_points(1, 11) == spaces.ENCODINGS["bt709"]
