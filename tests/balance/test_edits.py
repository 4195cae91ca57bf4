"""A photographer fixes one frame, and the rest follow."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from make_synthetic_raw import light_of, write_dng
from support import angle, load, output_of, records, save, tags
from test_series import framings, greys, lapse, room, spread, stamp

import greycard
from greycard.colour.spaces import SRGB


def edit(raw, kelvin):
    fields = "-XMP-crs:WhiteBalance=Custom", f"-XMP-crs:ColorTemperature={kelvin}", "-XMP-crs:Tint=0"
    output_of("exiftool", "-overwrite_original", *fields, raw.with_suffix(".xmp"))


def kelvins(run, *arguments):
    return [light["temperature"] for light in records(run("estimate", "in", "--json", *arguments))]


def test_a_reference_is_taken_as_edited(run):
    hero, other, _ = room("a", 3000, 0)
    edit(hero, 7500)
    run("correct", other, "-o", "typed", "--temperature", 7500, "--tint", 0, "--format", "png")
    for option in ("--like", "--match"):
        run("correct", other, "-o", option[2:], option, hero, "--format", "png")
        assert np.abs(load(f"{option[2:]}/a1.png").astype(int) - load("typed/a1.png")).mean() < 1


def test_an_edit_carries_to_its_scene_alone_and_a_new_one_redoes_it(run):
    first, _ = room("a", 3000, 0), room("b", 6500, 7200)
    before = kelvins(run)
    run("correct", "in", "-o", "out")
    for kelvin in (3600, 4000):
        edit(first[1], kelvin)
        assert kelvins(run) == pytest.approx([kelvin] * 3 + before[3:], abs=5)
        result = run("correct", "in", "-o", "out")
        assert result.stdout.split() == ["out/a0.jpg", "out/a1.jpg", "out/a2.jpg"]
        assert "carried to 2 shots" in result.stderr
    assert "6 already done" in run("correct", "in", "-o", "out").stderr
    assert max(kelvins(run, "--each")[:3]) < 3500


def test_an_edit_does_not_carry_into_another_room(run):
    first = room("a", 3000, 0)
    for index, pixels in enumerate(framings(6500)):
        write_dng(path := Path(f"in/b{index}.dng"), np.ascontiguousarray(pixels[::-1]))
        stamp([path], 60)
    before = kelvins(run)
    edit(first[0], 3600)
    assert kelvins(run) == pytest.approx([3600] * 3 + before[3:], abs=5)


def test_what_was_carried_is_no_edit(run):
    raws = [path.rename(path.with_suffix(".nef")) for path in room("a", 3000, 0)]
    for kelvin in (3600, 4000):
        edit(raws[0], kelvin)
        run("correct", "in", "--format", "xmp")
        assert [tags(raw.with_suffix(".xmp"))["ColorTemperature"] for raw in raws] == pytest.approx([kelvin] * 3, abs=5)
    assert "there are 1" in run("learn", "in", "-o", "taste.json", status=1).stderr
    Path("lights.csv").write_text(run("estimate", "in", "--csv").stdout)
    assert "there are 1" in run("learn", "in", "--from", "lights.csv", "-o", "taste.json", status=1).stderr
    run("correct", "in", "--format", "xmp", "--overwrite")
    assert tags("in/a0.xmp")["ColorTemperature"] < 3500


def test_a_time_lapse_ramps_between_two_edits(run):
    Path("in").mkdir()
    for index in range(5):
        write_dng(path := Path(f"in/{index}.dng"), framings(5000)[0])
        stamp([path], 600 * index)
    edit(Path("in/0.dng"), 4000), edit(Path("in/4.dng"), 6000)
    assert 1e6 / np.array(kelvins(run)) == pytest.approx(np.linspace(250, 1e6 / 6000, 5), abs=3)


def test_a_match_reaches_the_scene_and_no_further(run, photo):
    light = (1.5, 1, 0.6)
    save("hero.png", greycard.correct(photo[:, :150], light))
    stamp([save("in/a.png", photo[:, :150]), save("in/b.png", photo[:, 150:])])
    stamp([save("in/c.png", photo[::-1, 150:])], 7200)
    result = run("correct", "in", "-o", "out", "--match", "hero.png", status=1)
    assert np.abs(load("out/b.png").astype(int) - greycard.correct(photo[:, 150:], light)).mean() < 1
    assert "in/c.png: it has too little in common" in result.stderr and "--like" in result.stderr
    assert len(records(run("estimate", "in", "--json", "--match", "hero.png", status=1))) == 2
    assert "in/c.png" in run("report", "in", "-o", "page.html", "--match", "hero.png", status=1).stderr


@pytest.mark.parametrize("index", range(0, 40, 4))
@pytest.mark.parametrize(("zoom", "turn"), [(1.03, 1), (1.5, -1), (2, 1)])
def test_zooms_and_half_turns_align(data, index, zoom, turn):
    whole = load(sorted((data / "everyday" / "unsplash").glob("*.jpg"))[index])
    top, left = (np.array(whole.shape[:2]) * (1 - 1 / zoom) / 2).astype(int)
    closer = cv2.resize(whole[top:-top, left:-left], whole.shape[1::-1])[::turn, ::turn]
    for picture, reference in ((closer, whole), (whole, closer)):
        assert angle(greycard.estimate(picture, match=greycard.correct(reference, (1.2, 1, 0.8))), (1.2, 1, 0.8)) < 2


def test_numbered_frames_of_one_view_are_a_series_and_strangers_are_not(run, photo):
    paths = lapse(photo, [(0, 0), (0.1, 0), (0, -0.1), (-0.1, 0)])
    output_of("exiftool", "-overwrite_original", "-all=", *paths)
    run("correct", "in", "-o", "out")
    assert spread(greys("out")) < 2 < 4 < spread(greys("in"))
    others = [save(f"other/{index}.png", pixels) for index, pixels in enumerate((photo[:, :140], photo[::-1, 160:]))]
    assert greycard.estimate_series(others) == [greycard.estimate(path) for path in others]


GAINS = [1, 0.8, 1.15, 0.85, 1.1, 0.9, 1.2, 0.8]


def roughness(pictures):
    return np.diff(np.log([SRGB.curve.decode(np.median(pixels) / 255) for pixels in pictures])).std()


@pytest.mark.parametrize("kind", ["png", "dng", "clip"])
def test_even_exposure_takes_out_flicker(run, photo, kind):
    Path("in").mkdir()
    for index, gain in enumerate(GAINS):
        if kind == "dng":
            write_dng(Path(f"in/{index}.dng"), framings(5000)[0] * 0.6 * gain)
        else:
            save(f"in/{index}.png", np.uint8(255 * SRGB.curve.encode(SRGB.curve.decode(photo / 255) * 0.5 * gain)))
    if kind == "clip":
        run("video", "in", "-o", "in.mp4", "--strength", 0)
        run("video", "in.mp4", "-o", "out.mp4", "--even-exposure")
        with av.open("out.mp4") as container:
            outputs = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    else:
        outputs = list(map(load, run("correct", "in", "-o", "out", "--even-exposure").stdout.split()))
    assert roughness(outputs) < 0.2 * np.diff(np.log(GAINS)).std()


def test_a_taste_is_learned_from_delivered_pictures(run):
    Path("raws").mkdir()
    for index, kelvin in enumerate((3000, 3400, 4000, 4600, 5200, 6500)):
        write_dng(raw := Path(f"raws/IMG_{index}.dng"), framings(kelvin)[0])
        save(f"delivered/img_{index}-Edit.jpg", greycard.correct(raw, light_of(kelvin * 1.2))[10:, 20:])
    run("learn", "raws", "--edited", "delivered", "-o", "taste.json")
    taste = greycard.learn("raws", edited="delivered")
    assert taste == greycard.Taste.load("taste.json")
    pairs = zip(sorted(Path("raws").iterdir()), (3000, 3400, 4000, 4600, 5200, 6500), strict=True)
    errors = [angle(greycard.estimate(raw), light_of(kelvin * 1.2)) for raw, kelvin in pairs]
    assert taste.errors["taste"] < taste.errors["default"] == pytest.approx(np.mean(errors), abs=0.3)
