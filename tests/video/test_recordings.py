"""Clips as cameras, recorders and cutters leave them: their length, range, log tags, dates and makers' data."""

import struct
from pathlib import Path

import numpy as np
import pytest
from support import angle, output_of, tags
from test_video_cases import BARS, QUICK, box, packets, probed, stream

from greycard.colour.spaces import ENCODINGS, PRIMARIES
from greycard.files import exif
from greycard.files.clip import boxes
from greycard.pictures.read_options import ReadOptions
from greycard.video.clip import Clip
from greycard.video.clip_folder import _names_of_recording

MOVING = "-f", "lavfi", "-i", "testsrc2=s=96x64:r=25:d=2"
TUNGSTEN = "--encoding", "s-log3", "--temperature", 3200, "--tint", 0


@pytest.fixture
def cases(data):
    return data / "cases" / "video"


def frames_played(path):
    return int(probed(path, "-count_frames")["streams"][0]["nb_read_frames"])


def codes(path, pixel_format="yuv422p10le"):
    """The first frame's stored values, plane after plane."""
    raw = output_of("ffmpeg", "-i", path, "-frames:v", 1, "-f", "rawvideo", "-")
    return np.frombuffer(raw, "<u2" if "10" in pixel_format else "u1").astype(float)


def with_in_movie(source, target, added):
    ((start, moov),) = boxes.top_level(Path(source))
    moov.remove(added.kind)
    moov.children.append(added)
    Path(target).write_bytes(Path(source).read_bytes()[:start] + bytes(moov))


@pytest.mark.parametrize(("name", "count"), [("open-gop-cut", 47), ("long-edit", 15)])
def test_a_whole_clip_gives_the_frames_that_play(run, cases, name, count):
    run("video", cases / f"{name}.mp4", "-o", "out.mp4", *QUICK)
    assert frames_played("out.mp4") == count


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("keep", [(), ("-copyinkf",)])
@pytest.mark.parametrize(
    "codec",
    [
        ("libx264", "-x264-params", "open-gop=1:repeat-headers=1"),
        ("libx265",),
        ("mpeg2video", "-bf", 2),
        ("mpeg4", "-bf", 2, "-bsf", "dump_extra"),
    ],
    ids=lambda codec: codec[0],
)
def test_a_clip_cut_without_encoding_is_whole(run, codec, keep, suffix):
    output_of("ffmpeg", *MOVING, "-g", 12, "-c:v", *codec, "whole.mp4")
    output_of("ffmpeg", "-i", "whole.mp4", "-ss", 0.6, "-c", "copy", *keep, f"in{suffix}")
    run("video", f"in{suffix}", "--csv", "track.csv", *QUICK)
    assert 24 <= len(Path("track.csv").read_text().splitlines()) - 1 <= 35


def test_a_stated_duration_does_not_make_a_clip_truncated_but_missing_bytes_do(run):
    output_of("ffmpeg", *MOVING, "in.mkv")
    whole = Path("in.mkv").read_bytes()
    Path("long.mkv").write_bytes(whole.replace(struct.pack(">d", 2000), struct.pack(">d", 9000)))
    assert float(probed("long.mkv")["format"]["duration"]) == 9
    run("video", "long.mkv", "-o", "out.mkv", *QUICK)
    assert len(packets("out.mkv", 0)) == 50
    half = whole[: len(whole) // 2]
    for cut, cause in (half, "truncated"), (half.ljust(len(whole), b"\0"), "damaged"):
        Path("cut.mkv").write_bytes(cut)
        assert cause in run("video", "cut.mkv", "-o", "no.mkv", *QUICK, status=1).stderr


@pytest.mark.parametrize("suffix", [".mov", ".mp4"])
def test_a_recorders_log_footage_has_data_levels(run, cases, suffix):
    run("video", cases / "slog3-recorder.mov", "-o", f"out{suffix}", *TUNGSTEN)
    shape = stream(f"out{suffix}")["height"], stream(f"out{suffix}")["width"]
    luma, chroma = np.split(codes(f"out{suffix}"), 2)
    middles = ((np.arange(6) + 0.5) * shape[1] / 6).astype(int)
    y = luma.reshape(shape)[shape[0] // 2, middles] / 1023
    cb, cr = (chroma.reshape(2, shape[0], -1)[:, shape[0] // 2, middles // 2] - 512) / 1023
    signal = np.stack([y + 1.5748 * cr, y - 0.1873 * cb - 0.4681 * cr, y + 1.8556 * cb], 1)
    assert max(angle(grey, np.ones(3)) for grey in ENCODINGS["s-log3"].curve.decode(signal)) < 1.5
    assert suffix == ".mov" or stream("out.mp4")["color_range"] == "pc"


@pytest.mark.parametrize(("flag", "given", "written"), [("tv", "full", "pc"), ("pc", "limited", "tv")])
def test_a_given_range_prevails_and_is_flagged(run, flag, given, written):
    output_of("ffmpeg", *BARS, "-color_range", flag, "-colorspace", "bt709", "in.mp4")
    run("video", "in.mp4", "-o", "out.mp4", "--range", given, "--strength", 0, "--crf", 0, *QUICK)
    assert (stream("in.mp4")["color_range"], stream("out.mp4")["color_range"]) == (flag, written)
    assert np.array_equal(codes("out.mp4", "yuv420p"), codes("in.mp4", "yuv420p"))
    assert "for a clip" in run("video", ".", "--csv", "a.csv", "--range", given, status=1).stderr


def canon(version, gamut, *, in_thumbnail):
    info = {0x4026: exif.Value(9, 12, struct.pack("<12i", 48, *[0] * 8, gamut, 0, version))}
    if not in_thumbnail:
        note = box(b"CMT3", exif.block(info).removeprefix(exif.PREFIX))
        return boxes.Box(b"uuid", bytes.fromhex("85c0b687820f11e08111f4ce462b6a48") + note)

    def block(start):
        note = struct.pack("<HHHIII", 1, 0x4026, 9, 12, start + 18, 0) + info[0x4026].data
        inner = {exif.MAKER_NOTE: exif.Value(7, len(note), note)}
        return exif.block({exif.MAKE: exif.Value.text(b"Canon"), exif.EXIF: inner})

    segment = block(exif.maker_note_entry(block(0).removeprefix(exif.PREFIX)).start)
    jpeg = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + b"\xff\xd9"
    return boxes.Box(b"udta", box(b"CNTH", box(b"CNDA", jpeg)))


def fujifilm(mode):
    note = b"FUJIFILM" + struct.pack("<IHHHIII", 12, 1, 0x3803, 4, 1, mode, 0)
    directories = struct.pack("<HHHIII", 1, exif.EXIF, 4, 1, 18, 0)
    directories += struct.pack("<HHHIII", 1, exif.MAKER_NOTE, 7, len(note), 36, 0)
    return boxes.Box(b"udta", box(b"MVTG", bytes(16) + directories + note))


@pytest.mark.parametrize(
    ("notes", "tag", "value", "curve", "gamut"),
    [
        (canon(3, 2, in_thumbnail=True), "CanonLogVersion", 3, "c-log3", "cinema-gamut"),
        (canon(1, 0, in_thumbnail=True), "CanonLogVersion", 1, "c-log", "srgb"),
        (canon(2, 1, in_thumbnail=False), "CanonLogVersion", 2, "c-log2", "bt2020"),
        (canon(0, 2, in_thumbnail=False), "CanonLogVersion", 0, "bt709", "srgb"),
        (fujifilm(0x10), "VideoRecordingMode", 0x10, "f-log", "bt2020"),
        (fujifilm(0x30), "VideoRecordingMode", 0x30, "f-log2", "bt2020"),
        (fujifilm(0), "VideoRecordingMode", 0, "bt709", "srgb"),
    ],
)
def test_canon_and_fujifilm_name_their_curves(run, notes, tag, value, curve, gamut):
    output_of("ffmpeg", *BARS, "plain.mov")
    with_in_movie("plain.mov", "in.mov", notes)
    run("video", "in.mov", "-o", "out.mov", *QUICK)
    for name in "in.mov", "out.mov":
        assert tags(name, "-ee")[tag] == value
        encoding = next(Clip(Path(name), ReadOptions()).frames())[1].image.encoding
        assert (encoding.curve, encoding.primaries) == (ENCODINGS[curve].curve, PRIMARIES[gamut])


def test_makers_boxes_are_kept_or_named(run, cases):
    source = cases / "slow-motion.mp4"
    assert not run("video", source, "-o", "out.mp4", *QUICK).stderr
    assert b"SamsungTrailer_0x0890 = 200:600:3" in output_of("exiftool", "-v", "out.mp4")
    assert "'sefd'" in run("video", source, "-o", "out.mkv", *QUICK).stderr


def test_unknown_boxes_and_trailers_are_kept_or_named(run):
    output_of("ffmpeg", *BARS, "plain.mp4")
    with_in_movie("plain.mp4", "in.mp4", boxes.Box(b"MINE", b"in the movie"))
    Path("in.mp4").write_bytes(Path("in.mp4").read_bytes() + b"a trailer that is no box")
    assert not run("video", "in.mp4", "-o", "out.mp4", *QUICK).stderr
    assert Path("out.mp4").read_bytes().endswith(b"a trailer that is no box")
    assert b"MINE" in output_of("exiftool", "-v", "-u", "out.mp4")
    notice = run("video", "in.mp4", "-o", "out.mkv", *QUICK).stderr
    assert "'MINE'" in notice
    assert "appended" in notice


def test_a_date_passes_between_containers(run, cases):
    for source, name in (cases / "dated.avi", "a.avi"), ("a.avi", "b.mp4"), ("b.mp4", "c.mkv"), ("c.mkv", "d.avi"):
        assert not run("video", source, "-o", name, *QUICK).stderr
        assert frames_played(name) == 25
        assert probed(name)["format"]["tags"]["creation_time"].replace("T", " ").startswith("2020-01-01 10:00:00")
    assert tags("a.avi")["DateTimeOriginal"] == tags("d.avi")["DateTimeOriginal"] == "2020:01:01 10:00:00"


def test_a_movie_that_holds_its_date_twice_is_known_by_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated = "-metadata", "creation_time=2020-01-01 10:00:00"
    output_of("ffmpeg", *BARS, *dated, "once.mp4")
    output_of("ffmpeg", *BARS, *dated, "-movflags", "use_metadata_tags", "twice.mp4")
    _, by_date = _names_of_recording(Path("once.mp4"))
    assert by_date in _names_of_recording(Path("twice.mp4"))


def test_a_repeat_that_was_typed_is_kept(run):
    output_of("ffmpeg", *BARS, "-metadata", "title=1;1", "in.mkv")
    assert not run("video", "in.mkv", "-o", "out.mkv", *QUICK).stderr
    assert probed("out.mkv")["format"]["tags"]["title"] == "1;1"


def test_a_tag_that_a_movie_holds_twice_is_carried_once(run):
    output_of("ffmpeg", *BARS, "-metadata", "title=Red; green", "-metadata", "comment=a;b;a", "in.mov")
    output_of("exiftool", "-overwrite_original", "-ItemList:Title=Red; green", "in.mov")
    assert not run("video", "in.mov", "-o", "out.mkv", *QUICK).stderr
    carried = probed("out.mkv")["format"]["tags"]
    assert (carried["title"], carried["COMMENT"]) == ("Red; green", "a;b;a")


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".mp4"])
def test_a_tag_that_is_not_utf8_keeps_its_bytes(run, suffix):
    output_of("ffmpeg", *BARS, "-metadata", "title=caf\udce9", "in.mkv")
    assert not run("video", "in.mkv", "-o", f"out{suffix}", *QUICK).stderr
    assert b"caf\xe9" in Path(f"out{suffix}").read_bytes()


def test_a_tag_with_no_place_is_named(run):
    output_of("ffmpeg", *BARS, "-metadata", "title=Bars", "-metadata", "SCENE=Two", "in.mkv")
    notice = run("video", "in.mkv", "-o", "out.avi", *QUICK).stderr
    assert ("SCENE" in notice, "title" in notice) == (True, False)


@pytest.mark.parametrize("suffix", [".webm", ".mkv", ".mp4"])
def test_ten_bit_vp9_keeps_its_depth(run, cases, suffix):
    assert not run("video", cases / "vp9-pq-10bit.webm", "-o", f"out{suffix}", *QUICK).stderr
    assert [stream(f"out{suffix}")[tag] for tag in ("pix_fmt", "color_transfer")] == ["yuv420p10le", "smpte2084"]


def test_hdr10_metadata_reaches_webm(run):
    display = "master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(10000000,50):max-cll=900,300"
    output_of("ffmpeg", *BARS, "-pix_fmt", "yuv420p10le", "-c:v", "libx265", "-x265-params", display, "in.mp4")
    run("video", "in.mp4", "-o", "out.webm", *QUICK)
    mastering, level = probed("out.webm", "-show_frames")["frames"][0]["side_data_list"]
    assert (mastering["max_luminance"], level["max_content"]) == ("256000/256", 900)
