"""What a clip holds besides its pixels, and what its pixels mean, as ffprobe and exiftool read them."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import pyvips
from support import angle, output_of, save, tags

import greycard
from greycard.balance.light_sources import Estimated
from greycard.colour.spaces import ENCODINGS
from greycard.files.clip import boxes
from greycard.files.clip.writer import Output
from greycard.files.photo import icc
from greycard.pictures.read_options import ReadOptions
from greycard.video.clip import Clip
from greycard.video.job import VideoJob

BARS = "-f", "lavfi", "-i", "smptebars=s=96x64:r=10:d=1"
QUICK = "--method", "grey-world"
SONY = (
    b'<?xml version="1.0"?><NonRealTimeMeta><AcquisitionRecord><Group name="CameraUnitMetadataSet">'
    b'<Item name="CaptureGammaEquation" value="s-log3-cine"/><Item name="CaptureColorPrimaries" value="s-gamut3-cine"/>'
    b"</Group></AcquisitionRecord></NonRealTimeMeta>"
)


@pytest.fixture
def cases(data):
    return data / "cases" / "video"


def probed(path, *shown):
    return json.loads(output_of("ffprobe", "-v", "quiet", "-of", "json", "-show_streams", "-show_format", *shown, path))


def stream(path):
    return probed(path)["streams"][0]


def packets(path, index):
    shown = "-select_streams", str(index), "-show_packets", "-show_data_hash", "md5"
    return [(packet["pts_time"], packet["data_hash"]) for packet in probed(path, *shown)["packets"]]


def first_frame(path):
    shape = stream(path)["height"], stream(path)["width"], 3
    scale = "scale=flags=accurate_rnd+full_chroma_int"
    raw = output_of("ffmpeg", "-i", path, "-frames:v", 1, "-vf", scale, "-f", "rawvideo", "-pix_fmt", "rgb48le", "-")
    return np.frombuffer(raw, "<u2").reshape(shape) / 65535


def sound(path):
    return np.frombuffer(output_of("ffmpeg", "-i", path, "-ac", 1, "-ar", 8000, "-f", "f32le", "-"), np.float32)


def box(kind, body):
    return struct.pack(">I4s", len(body) + 8, kind) + body


def space_of(run, path):
    run("video", path, "--csv", "track.csv", "--overwrite", *QUICK)
    return Path("track.csv").read_text().splitlines()[1].split(",")[6]


def test_log_footage_loses_its_cast_as_ordinary_footage_does(run, cases):
    left = {}
    for name in "bt709", "s-log3":
        run("video", cases / f"{name}.mp4", "-o", f"{name}.mp4", "--encoding", name)
        wall = [first_frame(folder / f"{name}.mp4")[10:50, 10:80].mean((0, 1)) for folder in (cases, Path())]
        left[name] = [angle(ENCODINGS[name].curve.decode(signal), np.ones(3)) for signal in wall]
    assert left["s-log3"][0] > 15
    assert left["s-log3"][1] < 3
    assert space_of(run, "s-log3.mp4") == "s-gamut3-cine"


@pytest.mark.parametrize("suffix", [".mov", ".mp4", ".mkv"])
def test_apple_log_is_recognised_and_stays_so(run, cases, suffix):
    run("video", cases / "apple-log.mov", "-o", f"a{suffix}", *QUICK)
    run("video", cases / "apple-log.mov", "-o", f"b{suffix}", "--encoding", "apple-log", *QUICK)
    assert np.array_equal(first_frame(f"a{suffix}"), first_frame(f"b{suffix}"))
    assert next(Clip(Path(f"a{suffix}"), ReadOptions()).frames())[1].image.encoding == ENCODINGS["apple-log"]
    assert suffix == ".mkv" or b"logs = com.apple.rec2020.apple-log" in output_of("exiftool", "-v2", f"a{suffix}")


def test_sony_names_its_curve_in_the_clip_or_beside_it(run):
    output_of("ffmpeg", *BARS, "plain.mp4")
    meta = box(b"meta", bytes(4) + box(b"hdlr", bytes(8) + b"nrtm" + bytes(13)) + box(b"xml ", bytes(4) + SONY))
    Path("in.mp4").write_bytes(Path("plain.mp4").read_bytes() + meta)
    run("video", "in.mp4", "-o", "out.mp4", *QUICK)
    assert b"s-log3-cine" in output_of("exiftool", "-a", "out.mp4")
    assert [space_of(run, name) for name in ("plain.mp4", "out.mp4")] == ["srgb", "s-gamut3-cine"]
    Path("plainM01.XML").write_bytes(SONY)
    assert space_of(run, "plain.mp4") == "s-gamut3-cine"
    Path("plainM01.XML").write_bytes(SONY.replace(b"s-log3-cine", b"s-log2"))
    assert "slog2" in run("video", "plain.mp4", "-o", "no.mp4", status=1).stderr


@pytest.mark.parametrize("name", ["s-log3", "v-log", "c-log3", "f-log", "log-c3", "apple-log"])
def test_log_keeps_clipped_lamps_white_and_shadows_below_black(linear, name):
    curve = ENCODINGS[name].curve
    signal = curve.from_reflectance(linear.astype(float))
    alone = greycard.estimate(signal, encoding=name)
    signal[:8, :30], signal[-1] = curve.from_reflectance(np.array(6.0)), curve.from_reflectance(np.array(-0.004))
    for pixels, top in (signal, 1), ((signal * 65535).astype(np.uint16), 65535):
        assert angle(greycard.estimate(pixels, encoding=name), alone) < 1
        balanced = greycard.correct(pixels, (1.3, 1, 0.7), encoding=name) / top
        assert balanced[0, 0] == pytest.approx(signal[0, 0], abs=1e-3)
        assert balanced[-1, 0, 1] == pytest.approx(signal[-1, 0, 1], abs=4e-3)


def test_a_sound_track_with_no_decoder(run, cases):
    source = cases / "spatial-audio.mov"
    for name in "out.mov", "out.mp4":
        assert not run("video", source, "-o", name, *QUICK).stderr
        assert [one["codec_tag_string"] for one in probed(name)["streams"]] == ["avc1", "mp4a", "apac"]
        assert packets(name, 2) == packets(source, 2)
    assert "sound track" in run("video", source, "-o", "out.mkv", *QUICK).stderr
    assert len(sound("out.mkv")) > 3000


@pytest.mark.parametrize("suffix", [".mkv", ".webm", ".mp4", ".mov"])
def test_pixel_aspect(run, cases, suffix):
    run("video", cases / "anamorphic.mkv", "-o", f"out{suffix}", *QUICK)
    assert stream(f"out{suffix}")["sample_aspect_ratio"] == "4:3"
    assert "title" not in stream(f"out{suffix}").get("tags", {})


def test_360_degree_tags_pass_between_containers(run, cases):
    steps = (cases / "spherical.mp4", "a.mp4"), ("a.mp4", "b.mkv"), ("b.mkv", "c.mov")
    for source, name in steps:
        assert not run("video", source, "-o", name, *QUICK).stderr
        assert [side["projection"] for side in stream(name)["side_data_list"]] == ["equirectangular"]
    assert tags("a.mp4")["ProjectionType"] == "equirectangular"
    assert "360" in run("video", "a.mp4", "-o", "d.avi", *QUICK).stderr


def test_stereo_tags(run):
    output_of("ffmpeg", *BARS, "-metadata:s:v", "stereo_mode=top_bottom", "in.mkv")
    for source, name in ("in.mkv", "a.mkv"), ("in.mkv", "b.mp4"), ("b.mp4", "c.mp4"), ("c.mp4", "d.webm"):
        run("video", source, "-o", name, *QUICK)
        assert [side["type"] for side in stream(name)["side_data_list"]] == ["top and bottom"]


def test_closed_captions(run, cases):
    def captions(path):
        return output_of(
            "ffmpeg", "-f", "lavfi", "-i", f"movie={path}[out0+subcc]", "-map", "0:1", "-c", "copy", "-f", "data", "-"
        )

    run("video", cases / "captions.mp4", "-o", "out.mp4", *QUICK)
    assert captions("out.mp4") == captions(cases / "captions.mp4") != b""
    assert "closed captions" in run("video", cases / "captions.mp4", "-o", "out.webm", *QUICK).stderr


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(("name", "seconds"), [("trimmed-start", 2), ("cut-middle", 4)])
def test_an_edited_clip_comes_out_as_it_plays(run, cases, name, seconds, suffix):
    run("video", cases / f"{name}.mp4", "-o", f"out{suffix}", *QUICK)
    assert len(packets(f"out{suffix}", 0)) == 25 * seconds
    assert float(stream(f"out{suffix}")["start_time"]) < 0.03
    assert len(sound(f"out{suffix}")) / 8000 == pytest.approx(seconds, abs=0.05)


def test_damaged_packets_are_refused(run, cases):
    assert "damaged" in run("video", cases / "corrupt.mp4", "-o", "out.mp4", *QUICK, status=1).stderr
    assert not list(Path().iterdir())


def test_vp9_transparency(run):
    output_of("ffmpeg", *BARS, "-vf", "format=yuva420p,lut=a=100", "in.webm")
    for name, decoder in ("out.webm", "libvpx-vp9"), ("out.mov", "prores"):
        assert not run("video", "in.webm", "-o", name, *QUICK).stderr
        raw = output_of("ffmpeg", "-c:v", decoder, "-i", name, "-f", "rawvideo", "-pix_fmt", "rgba", "-")
        assert np.frombuffer(raw, np.uint8)[3::4].mean() == pytest.approx(100, abs=2)
    assert "transparency" in run("video", "in.webm", "-o", "out.mp4", *QUICK).stderr


@pytest.fixture
def laden(run):
    """A clip with sound, subtitles, a timecode, a chapter and cover art."""
    Path("words.srt").write_text("1\n00:00:00,100 --> 00:00:00,600\nHello\n")
    Path("tags.txt").write_text(";FFMETADATA1\ntitle=Bars\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=4\ntitle=One\n")
    save("cover.png", np.full((8, 8, 3), 99, np.uint8))
    inputs = *BARS, "-f", "lavfi", "-i", "sine=d=1", "-i", "words.srt", "-i", "cover.png", "-i", "tags.txt"
    options = "-map 0 -map 1 -map 2 -map 3 -map_metadata 4 -c:s mov_text -c:v:1 copy -disposition:v:1 attached_pic"
    output_of("ffmpeg", *inputs, *options.split(), "-timecode", "01:02:03:04", "in.mp4")
    return Path("in.mp4")


def test_timecode_subtitles_chapters_and_cover_art(run, laden):
    def contents(path):
        found = probed(path, "-show_chapters")
        kinds = {(one["codec_type"], one["codec_tag_string"]) for one in found["streams"]}
        return kinds, len(found["chapters"]), found["streams"][0]["tags"]["timecode"], found["format"]["tags"]["title"]

    assert not run("video", laden, "-o", "out.mp4", *QUICK).stderr
    assert contents("out.mp4") == contents(laden)
    assert b"Hello" in output_of("ffmpeg", "-i", "out.mp4", "-f", "srt", "-")
    assert "subtitle" in run("video", laden, "-o", "out.mkv", *QUICK).stderr
    run("video", "out.mkv", "-o", "back.mp4", *QUICK)
    for name in "out.mp4", "back.mp4":
        assert output_of("exiftool", "-b", "-CoverArt", name) == Path("cover.png").read_bytes()
    assert stream("back.mp4")["tags"]["timecode"] == stream(laden)["tags"]["timecode"]


def test_attachments(run):
    Path("notes.txt").write_text("Take two")
    output_of("ffmpeg", *BARS, "-attach", "notes.txt", "-metadata:s:t", "mimetype=text/plain", "in.mkv")
    assert not run("video", "in.mkv", "-o", "out.mkv", *QUICK).stderr
    assert output_of("exiftool", "-b", "-AttachedFileData", "out.mkv") == b"Take two"
    assert "notes.txt" in run("video", "in.mkv", "-o", "out.mp4", *QUICK).stderr


def test_a_signature_goes_with_its_pointer_and_other_xmp_stays(run):
    output_of("ffmpeg", *BARS, "in.mp4")
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        b'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dcterms="http://purl.org/dc/terms/" '
        b'xmp:Rating="4" dcterms:provenance="self#jumbf=c2pa"/></rdf:RDF></x:xmpmeta>'
    )
    with Path("in.mp4").open("ab") as file:
        file.write(box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp))
        file.write(box(b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + b"\0\0\0\0manifest\0c2pa"))
    assert "C2PA" in run("video", "in.mp4", "-o", "out.mp4", *QUICK).stderr
    assert tags("out.mp4")["Rating"] == 4
    assert b"c2pa" not in Path("out.mp4").read_bytes()


def test_frames_in_adobe_rgb(run):
    adobe, colour = ENCODINGS["adobe-rgb"], np.array([40, 200, 90])
    Path("adobe.icc").write_bytes(icc.write(adobe))
    for index in range(2):
        save(f"frames/{index}.png", np.full((64, 64, 3), colour, np.uint8))
    output_of("exiftool", "-overwrite_original", "-ICC_Profile<=adobe.icc", "frames")
    run("video", "frames", "-o", "out.mp4", "--strength", 0)
    assert [stream("out.mp4")[tag] for tag in ("color_primaries", "color_transfer")] == ["bt2020", "iec61966-2-1"]
    xyz = ENCODINGS["hlg"].to_xyz @ ENCODINGS["srgb"].curve.decode(first_frame("out.mp4")[32, 32])
    assert xyz == pytest.approx(adobe.to_xyz @ adobe.curve.decode(colour / 255), abs=0.006)


def test_frames_brighter_than_white_are_tone_mapped(run):
    Path("frames").mkdir()
    steps = np.repeat([0.18, 1, 2, 8], 16)[None, :, None] * np.ones((64, 1, 3))
    pyvips.Image.new_from_array(steps.astype(np.float32), interpretation="scrgb").write_to_file("frames/0.tif")
    run("video", "frames", "-o", "out.mp4", "--strength", 0, "--encoding", "linear-srgb", "--crf", 0)
    levels = first_frame("out.mp4")[32, 8::16, 1]
    assert levels[0] == pytest.approx(0.461, abs=0.01)
    assert np.diff(levels).min() > 0.005


@pytest.mark.parametrize(
    ("tag", "space"),
    [
        ("com.arri.camera.ColorGammaSxS=LOG-C", "arri-wide-gamut-3"),
        ("com.panasonic.Semi-Pro.metadata.xml=<Gamma><CaptureGamma>V-Log</CaptureGamma></Gamma>", "v-gamut"),
    ],
)
def test_arri_and_panasonic_name_their_curves(run, tag, space):
    output_of("ffmpeg", *BARS, "-movflags", "use_metadata_tags", "-metadata", tag, "in.mov")
    run("video", "in.mov", "-o", "out.mov", *QUICK)
    assert space_of(run, "in.mov") == space
    assert tag.split("=")[0] in probed("out.mov")["format"]["tags"]


def test_dolby_vision_is_removed_and_named_or_refused(run):
    output_of("ffmpeg", *BARS, "plain.mp4")
    for profile in 5, 8:
        ((start, moov),) = boxes.top_level(Path("plain.mp4"))
        record = bytes([1, 0, profile << 1, 0x0D, 0x40]) + bytes(19)
        boxes.description(moov.find(b"trak")).children.append(boxes.Box(b"dvcC" if profile == 5 else b"dvvC", record))
        Path("in.mp4").write_bytes(Path("plain.mp4").read_bytes()[:start] + bytes(moov))
        assert stream("in.mp4")["side_data_list"][0]["dv_profile"] == profile
        assert "Dolby Vision" in run("video", "in.mp4", "-o", "out.mp4", *QUICK, status=int(profile == 5)).stderr
    assert "side_data_list" not in stream("out.mp4")


def test_data_tracks_are_copied_whole(run, data):
    source = data / "video" / "hevc-rotated-warm.mov"
    run("video", source, "-o", "out.mov", "--crf", 50, *QUICK)
    assert [packets("out.mov", index) for index in (2, 3, 4)] == [packets(source, index) for index in (2, 3, 4)]
    assert tags("out.mov")["GPSCoordinates"] == tags(source)["GPSCoordinates"]


def test_a_private_clip_stays_private(run):
    output_of("ffmpeg", *BARS, "in.mp4")
    Path("in.mp4").chmod(0o600)
    run("video", "in.mp4", "-o", "out.mp4", *QUICK)
    assert Path("out.mp4").stat().st_mode & 0o077 == 0


def test_mutated_boxes_raise_only_our_errors(laden):
    whole, rng, written = laden.read_bytes(), np.random.default_rng(0), 0
    start = next(at for at, found in boxes.top_level(laden) if found.kind == b"moov")
    for _ in range(30):
        mutant = np.frombuffer(whole, np.uint8).copy()
        mutant[rng.integers(start, len(whole), 4)] = rng.choice([0, 1, 127, 255], 4)
        Path("mutant.mp4").write_bytes(mutant.tobytes())
        try:
            job = VideoJob(Clip(Path("mutant.mp4"), ReadOptions()), ReadOptions(), Estimated("grey-world"))
            job.write_clip(job.track(), Output(Path("out.mp4"), 20, True, []))
            written += 1
        except greycard.Error:
            pass
    assert 0 < written < 30
