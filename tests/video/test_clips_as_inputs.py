"""Clips in `estimate` and `report`, their shots' rows in `video --from`, and several clips in one run."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from support import angle, output_of, save

from greycard.colour.spaces import SRGB

CARD = np.s_[4:12, 4:12]


@pytest.fixture
def clip(run, photo):
    """Two shots of twelve frames with a grey card. In the first, the camera's balance drifts."""
    linear = SRGB.curve.decode(photo / 255) * 0.7
    for index in range(24):
        scene = (linear if index < 12 else linear[::-1, ::-1]).copy()
        scene[:24, :24] = 0.2
        drift = np.array([1.02, 1, 0.98]) ** (index % 12 * (index < 12))
        save(f"frames/{index}.png", np.uint8(255 * SRGB.curve.encode(scene * drift) + 0.5))
    output_of("ffmpeg", "-i", "frames/%d.png", "-pix_fmt", "yuv420p", "-crf", 8, "-color_trc", 13, "in.mp4")
    return Path("in.mp4")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def track(run, *arguments):
    run("video", "in.mp4", "--csv", "track.csv", "--overwrite", *arguments)
    return np.array([[float(row[name]) for name in "rgb"] for row in rows(Path("track.csv").read_text())])


def cards(path):
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="rgb24")[CARD] for frame in container.decode(video=0)]
    return SRGB.curve.decode(np.array(frames) / 255).mean((1, 2))


def test_a_patch_fixes_the_light_and_the_drift_is_followed_unless_locked(run, clip):
    run("video", clip, "-o", "out.mp4", "--patch", "4,4,8,8")
    run("video", clip, "-o", "locked.mp4", "--patch", "4,4,8,8", "--lock")
    assert (
        max(angle(card, np.ones(3)) for card in cards("out.mp4")) < 2.5 < 7 < angle(cards("locked.mp4")[11], (1, 1, 1))
    )
    assert np.ptp(track(run, "--temperature", 4000), axis=0).max() == 0


def test_estimate_gives_a_row_for_each_shot_and_the_table_gives_the_same_clip(run, clip):
    table = run("estimate", clip, "frames/0.png", "--csv").stdout
    assert [(row["file"], row["shot"]) for row in rows(table)] == [
        ("frames/0.png", ""),
        ("in.mp4", "0"),
        ("in.mp4", "1"),
    ]
    Path("lights.csv").write_text(table)
    assert track(run, "--from", "lights.csv") == pytest.approx(track(run), abs=1e-4)
    second = json.loads(run("estimate", clip, "--json").stdout.splitlines()[1])
    assert (second["shot"], second["start"], second["end"]) == (1, 0.48, 0.92)
    assert "in.mp4, shot 1 (0.48 to 0.92 s)" in run("estimate", clip).stdout


@pytest.mark.parametrize(
    "table",
    ["file,shot,r,g,b\nin.mp4,1,1.3,1,.7\nin.mp4,,1,1,1", "Shot;File;R;G;B\n0;in.mp4;1;1;1\n1;in.mp4;1,3;1;0,7"],
)
def test_a_typed_row_is_the_light_of_its_shots_middle(run, clip, table):
    Path("lights.csv").write_text(table)
    lights = track(run, "--from", "lights.csv")
    assert lights[[6, 18]] == pytest.approx(np.array([[1, 1, 1], [1.3, 1, 0.7]]), abs=1e-4)
    assert angle(lights[0], lights[11]) > 7
    assert np.ptp(track(run, "--from", "lights.csv", "--lock")[:12], axis=0).max() == 0


def test_a_shot_without_a_row_is_named(run, clip):
    Path("lights.csv").write_text("file,shot,temperature\nin.mp4,0,4000")
    assert "no row is about its shot 1" in run("video", clip, "-o", "out.mp4", "--from", "lights.csv", status=1).stderr
    Path("lights.csv").write_text("file,shot,temperature\nin.mp4,,4000\nin.mp4,2,8000")
    assert "shots are 0 to 1" in run("video", clip, "-o", "out.mp4", "--from", "lights.csv", status=1).stderr
    assert not Path("out.mp4").exists()


def test_the_page_shows_each_shot_and_the_command_for_clips(run, clip):
    run("report", clip, "frames/0.png", "-o", "page.html")
    shoot = json.loads(re.search(r'\{"name":.*\}', Path("page.html").read_text())[0])
    assert [photo["row"]["shot"] for photo in shoot["photos"]] == ["", "0", "1"]
    assert [command[1] for command in shoot["commands"]] == ["correct", "video"]
    of_estimate = rows(run("estimate", clip, "--csv").stdout)
    assert [{name: photo["row"][name] for name in shoot["columns"]} for photo in shoot["photos"][1:]] == of_estimate


def test_the_pages_command_leaves_out_a_clip_that_cannot_be_read(run, clip):
    Path("bad.mp4").write_bytes(b"no clip")
    run("report", "bad.mp4", clip, "-o", "page.html", status=1)
    (command,) = json.loads(re.search(r'\{"name":.*\}', Path("page.html").read_text())[0])["commands"]
    assert [word["name"] for word in command[2 : command.index("-o")]] == [Path(clip).name]


def test_several_clips_resume_and_one_fault_stops_no_other(run, clip):
    shutil.copy(clip, "b.mov")
    Path("bad.mp4").write_text("no clip")
    first = run("video", "bad.mp4", clip, "b.mov", "-o", "out", status=1)
    assert first.stdout.split() == ["out/in.mp4", "out/b.mov"]
    assert "2 written, 0 already done, 1 failed" in first.stderr
    Path("out/b.mov").unlink()
    assert "1 written, 1 already done" in run("video", clip, "b.mov", "-o", "out").stderr
    assert "another input, settings" in run("video", clip, "-o", "out", "--lock", status=1).stderr
    Path("out/in.mp4").write_text("edited")
    assert "not as greycard left it" in run("video", clip, "-o", "out", status=1).stderr
    assert "never overwritten" in run("video", clip, "b.mov", "-o", ".", "--overwrite", status=1).stderr
    assert "folder" in run("video", clip, "b.mov", "-o", "one.mp4", status=2).stderr


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_reused_card_replaces_no_clip(run, clip, overwrite):
    run("video", clip, "-o", "out")
    before = Path("out/in.mp4").read_bytes()
    output_of("ffmpeg", "-i", clip, "-c", "copy", "-metadata", "title=Tagged", "tagged.mp4")
    output_of("ffmpeg", "-i", clip, "-vf", "vflip", "another.mp4")
    shutil.copy("another.mp4", clip)
    assert run("video", clip, "-o", "out", *overwrite).stdout == "out/in-2.mp4\n"
    assert "1 already done" in run("video", clip, "-o", "out").stderr
    assert Path("out/in.mp4").read_bytes() == before
    shutil.copy("tagged.mp4", clip)
    assert run("video", clip, "-o", "out").stdout == "out/in.mp4\n"


def test_real_clips_hold_their_colour(run, data):
    run("video", data / "cases/steady/drift.mp4", "-o", "out.mp4")
    with av.open("out.mp4") as container:
        frames = [frame.to_ndarray(format="rgb24")[-29:-15, 39:53] for frame in container.decode(video=0)]
    greys = SRGB.curve.decode(np.array(frames) / 255).mean((1, 2))
    assert max(angle(one, other) for one in greys for other in greys) < 2.5
    shutil.copy(data / "cases/steady/tilt.mp4", "in.mp4")
    lights = track(run)
    assert max(angle(one, other) for one in lights for other in lights) < 1.5
