"""Leaving good photos alone, removing real casts, and giving one answer for one picture."""

from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from support import angle, load, records, save

import greycard
from greycard.estimators.borders import inside_bands
from greycard.estimators.migration import load_model

WHITE = np.ones(3)


@pytest.mark.parametrize("level", [6, 128, 250])
@pytest.mark.parametrize("margins", [((30, 30), (0, 0)), ((0, 0), (50, 50)), ((15, 60), (15, 15))])
def test_a_noisy_border_is_no_evidence(photo, level, margins):
    framed = np.pad(photo.astype(float), (*margins, (0, 0)), constant_values=np.nan)
    noise = np.random.default_rng(0).normal(level, 4, framed.shape)
    framed = np.where(np.isnan(framed), noise, framed).clip(0, 255).astype(np.uint8)
    assert angle(greycard.estimate(framed), greycard.estimate(photo)) < 1.5


def test_a_plain_backdrop_is_no_border():
    y, x = np.mgrid[:192, :192]
    pixels = np.where((np.hypot(y - 96, x - 96) < 70)[..., None], np.uint8([200, 40, 30]), np.uint8([180, 160, 130]))
    assert not inside_bands(greycard.Image(pixels), pixels.transpose(2, 0, 1)).has_bands


@pytest.mark.parametrize("name", ["border-white", "border-dark"])
def test_the_bordered_cases_have_the_bare_ones_light(data, name):
    bordered, bare = (greycard.estimate(data / "cases" / "photo" / f"{own}.jpg") for own in (name, "bare"))
    assert angle(bordered, bare) < 1.5 < 20 < angle(bare, WHITE)


def test_a_folder_of_good_photos_teaches_their_look(run, photo):
    for index in range(6):
        save(f"mine/{index}.png", photo[10 * index :, 10 * index :])
    save("mine/held-back.png", photo)
    Path("mine/photos.csv").write_text("file,split\nheld-back.png,test\n" + "".join(f"{n}.png,\n" for n in range(6)))
    run("train", "mine", "--steps", 60, "-o", "look")
    assert load_model("look").trained_on["mine"] == 6
    assert angle(greycard.estimate(photo, model="look"), WHITE) < 3 < 15 < angle(greycard.estimate(photo), WHITE)
    assert "only dense-rendered" in run("train", "mine", "--method", "dense", "-o", "other", status=1).stderr


def moves(paths, **options):
    return np.array([angle(greycard.estimate(path, **options), WHITE) for path in sorted(paths)])


def test_the_readme_s_counts_of_judged_photos(data):
    finished, cast, right, mild = (
        moves((data / "judged" / folder).glob("*.jpg"))
        for folder in ("finished", "cast", "ordinary/right", "ordinary/cast")
    )
    counts = (finished <= 5).sum(), (cast > 10).sum(), (right <= 5).sum(), (mild > 3).sum()
    assert finished.max() < 10
    readme = " ".join((ROOT / "README.md").read_text().split())
    for count, group in zip(counts, (finished, cast, right, mild), strict=True):
        assert f"{count} of {len(group)}" in readme


def test_more_caution_never_removes_more(data):
    paths = list((data / "judged" / "ordinary" / "cast").glob("*.jpg"))
    bold, usual, wary = (moves(paths, caution=caution) for caution in (0, 0.5, 1))
    assert (bold >= usual).all() and (usual >= wary).all()
    assert np.median(bold) > np.median(usual) > 2 * np.median(wary)


def test_sunshine_holds_back_a_warm_cast_and_darkness_confirms_it(data):
    pictures = [load(path) for path in sorted((data / "judged" / "ordinary" / "cast").glob("*.jpg"))]
    lights = [[greycard.estimate(pixels, lux=lux) for lux in (80_000, None, 10)] for pixels in pictures]
    sunny, unknown, dark = np.mean([[angle(light, WHITE) for light in row] for row in lights], 0)
    assert sunny < unknown < dark


def test_doubt_is_one_line_for_a_folder_and_a_notice_for_a_photo(run, data):
    folder = data / "judged" / "finished"
    doubtful = [row["file"] for row in records(run("estimate", folder, "--json", "--each")) if row["left_alone"]]
    said = run("correct", folder, "-o", "out", "--each").stderr
    assert said.count("may have a cast") == 1 < len(doubtful)
    assert f"{len(doubtful)} photos may have a cast" in said
    with pytest.warns(UserWarning, match="may have a cast"):
        (notice,) = greycard.estimate(doubtful[0]).notices
    assert notice in run("correct", doubtful[0], "-o", "alone").stderr


def test_the_summary_counts_what_changed_and_the_rest_is_copied(run, photo):
    save("in/warm.jpg", photo)
    save("in/grey.jpg", photo[..., 1:2].repeat(3, 2))
    said = run("correct", "in", "-o", "out").stderr
    assert "1 changed, 1 unchanged" in said
    assert "warm.jpg" in said.partition("the most")[2]
    assert Path("out/grey.jpg").read_bytes() == Path("in/grey.jpg").read_bytes()
