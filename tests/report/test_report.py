import csv
import shutil
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import pyvips
from make_synthetic_raw import write_dng
from selenium.webdriver import Keys
from support import angle, load, output_of, records, save

import greycard
from greycard.balance.light_sources import Estimated
from greycard.colour.angles import unit
from greycard.core.posterior import Posterior
from greycard.pictures.read_options import ReadOptions
from greycard.report import concerns, review
from report.browsing import light_of_row, until

NAME = '=<img src=x onerror=alert(1)>, "é" $x^$.png'


def difference(preview, path):
    """The mean, of 255, between a preview and a corrected file at the preview's size."""
    full = pyvips.Image.new_from_file(str(path))
    full = full.icc_transform("srgb", depth=8) if full.get_typeof("icc-profile-data") else full.colourspace("srgb")
    small = full.resize(preview.shape[1] / full.width, vscale=preview.shape[0] / full.height)
    return np.abs(small.numpy()[..., :3].astype(int) - preview).mean()


def differences_after_dialling(page, run, kelvin, tint):
    page.open()
    previews = {}
    for index, tile in enumerate(page.tiles()):
        page.view(index)
        page.type("kelvin", kelvin)
        page.type("tint-number", tint)
        previews[Path(tile.get_attribute("title")).stem] = page.preview()
        page.leave()
    arguments, rows = page.save()
    run(*arguments, "--format", "png")
    for row in rows:
        assert not row["check"]
        assert float(row["temperature"]) == pytest.approx(kelvin, abs=3)
        assert float(row["tint"]) == pytest.approx(tint, abs=0.2)
        written = load(f"shoot-corrected/{Path(row['file']).stem}.png").astype(int)
        assert np.abs(written - greycard.correct(row["file"], light_of_row(row))).max() <= 1
    return {stem: difference(shown, f"shoot-corrected/{stem}.png") for stem, shown in previews.items()}


@pytest.mark.parametrize(("kelvin", "tint"), [(3300, -15), (9000, 30)])
def test_the_preview_of_a_dialled_light_is_what_correct_writes(run, page, photo, linear, kelvin, tint):
    save("shoot/photo.png", photo)
    pyvips.Image.new_from_array(photo, interpretation="srgb").icc_transform("p3").write_to_file("shoot/wide.png")
    write_dng("shoot/raw.dng", np.kron(linear, np.ones((4, 4, 1), np.float32)))
    run("report", "shoot", "-o", "page.html")
    found = differences_after_dialling(page, run, kelvin, tint)
    assert len(found) == 3
    assert max(found.values()) <= 2, found


def test_the_preview_of_real_files_is_what_correct_writes(run, page, data):
    Path("shoot").mkdir()
    for name in ("raw/blackmagic-pocket.dng", "raw/canon-550d-chart.dng", "judged/cast/01.jpg"):
        shutil.copy(data / name, "shoot")
    run("report", "shoot", "-o", "page.html")
    found = differences_after_dialling(page, run, 4200, 5)
    assert max(found.values()) <= 2, found


def test_names_stay_text_and_the_command_runs_as_shown(run, page, linear):
    folder = Path("Zoë's $(day) <script>")
    save(folder / NAME, (linear * 4000 + 64).astype(np.uint16))
    (folder / "broken <b>.jpg").write_text("no picture")
    levels = ["--encoding", "linear", "--black-level", "64,64,64", "--white-level", "4095"]
    run("report", folder, "-o", "page.html", *levels, status=1)
    page.open()
    assert page["shoot"].text == folder.name
    assert "broken <b>.jpg" in page["failures"].text
    assert page["failures"].location["y"] < page.tiles()[0].location["y"]
    page.view(0)
    assert page["name"].text == NAME
    page.type("tint-number", 40)
    preview = page.preview()
    page.leave()
    arguments, (row,) = page.save()
    assert (arguments[-1], row["file"], row["temperature"]) == ("Zoë-s-day-script-lights.csv", str(folder / NAME), "")
    run(*arguments, status=1)
    assert difference(preview, Path("Zoë-s-day-script-corrected", NAME)) <= 2


def test_a_click_on_grey_finds_the_light_and_a_clipped_spot_is_refused(run, page, linear):
    planted = (0.3, 0.4, 0.15)
    pixels = linear.copy()
    pixels[60:140, 110:190], pixels[60:140, 10:90] = planted, 1
    write_dng("card.dng", pixels)
    run("report", "card.dng", "-o", "page.html")
    page.open()
    page.view(0)
    page["picture"].click()
    page["picture"].send_keys(*[Keys.LEFT] * 17, Keys.ENTER)
    assert "clipped" in page["hint"].text
    page.leave()
    assert angle(light_of_row(page.save()[1][0]), planted) < 0.5


def test_a_light_goes_to_its_own_scene_alone(run, page, photo):
    for name, time_of_day in (("a", "10:00:00"), ("b", "10:00:02"), ("c", "18:00:00")):
        path = save(f"shoot/{name}.jpg", np.roll(photo, ord(name) - 97, 1))
        output_of("exiftool", "-overwrite_original", "-Model=One", f"-DateTimeOriginal=2024:05:01 {time_of_day}", path)
    run("report", "shoot", "-o", "page.html")
    page.open()
    assert "Scene 1" in page["scenes"].text
    page.view(0)
    page.type("kelvin", 4000)
    page["to-scene"].click()
    page.leave()
    assert [row["temperature"] == "4000" for row in page.save()[1]] == [True, True, False]
    page.press("z")
    assert [row["temperature"] == "4000" for row in page.save()[1]] == [True, False, False]
    run("report", "shoot", "-o", "page.html", "--each", "--overwrite")
    page.open()
    assert "Scene 1" not in page["scenes"].text


def test_choices_outlive_the_tab_and_come_back_from_a_table(run, page, browser, photo):
    save(NAME, photo)
    write_dng("wall.dng", np.full((100, 150, 3), (0.3, 0.4, 0.2)))
    run("report", ".", "-o", "page.html")
    page.open()
    page.view(1)
    page.press("2")
    page.reload()
    assert (page["name"].text, page["verdict"].text) == ("wall.dng", "✓ You set this light.")
    browser.back()
    until(lambda: page.states()[1:] == ["✓ Set by you"] and not page["viewer"].is_displayed())

    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    second_tab = browser.current_window_handle
    browser.switch_to.window(first_tab)
    browser.close()
    browser.switch_to.window(second_tab)
    page.open()
    arguments, rows = page.save()
    assert rows[0]["file"] == f"./{NAME}"
    assert rows[0]["check"]
    assert angle(light_of_row(rows[1]), greycard.estimate("wall.dng").alternatives[0].illuminant) < 0.01

    browser.execute_script("localStorage.clear()")
    page.open()
    assert "✓ Set by you" not in page.states()
    Path(arguments[-1]).rename("kept.csv")
    page.load("kept.csv")
    assert "2 of 2" in page["loaded"].text
    assert page.save()[1] == rows


def test_the_keys_go_through_what_needs_a_look_which_is_no_monochrome(run, page, photo):
    save("grey.png", photo[..., 1])
    save("grey-in-rgb.jpg", photo[..., [1, 1, 1]])
    for name, colour in (("wall-1.dng", (0.3, 0.4, 0.2)), ("wall-2.dng", (0.4, 0.4, 0.1))):
        write_dng(name, np.full((100, 150, 3), colour))
    run("report", ".", "-o", "page.html")
    page.open()
    assert page.states()[:2] == ["Black and white"] * 2
    assert "2 need a look" in page["summary"].text
    page.filter("waiting")
    assert len(page.tiles()) == 2
    page["shoot"].click()
    page.press("n")
    first = page["name"].text
    page.press("a")
    assert {first, page["name"].text} == {"wall-1.dng", "wall-2.dng"}
    page.press("a")
    until(lambda: page["progress-words"].text == "2 of 2 checked")
    assert page.tiles() == []


def test_a_phone_has_room_for_the_photos_and_every_control_has_a_name(run, page, browser, dng):
    run("report", dng, "-o", "page.html")
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page.open()
    assert browser.find_element("tag name", "header").size["height"] <= 64
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    page.view(0)
    assert page["picture"].size["width"] >= 320
    assert page["accept"].rect["y"] + page["accept"].rect["height"] <= 640
    controls = page["viewer"].find_elements("css selector", "button, input, canvas")
    assert all(control.accessible_name for control in controls if control.is_displayed())


def test_a_thousand_photos_have_one_picture_each_and_only_those_in_sight_are_drawn(page, browser, photo):
    (card,) = review.cards(save("a.png", photo), "a.png", ReadOptions(), Estimated(), 1000)
    Path("page.html").write_bytes(review.page([card] * 1000, [], [Path()], [], Path()))
    assert Path("page.html").stat().st_size < 1000 * (len(card.picture.url) + 2000)
    page.open()
    drawn = "return [...document.querySelectorAll('.tile canvas')].map((canvas) => canvas.width > 3)"
    until(lambda: browser.execute_script(drawn)[0])
    browser.execute_script("scrollTo(0, document.body.scrollHeight)")
    until(lambda: browser.execute_script(drawn)[999])
    assert sum(browser.execute_script(drawn)) < 150


def test_those_with_the_most_to_gain_need_a_look_and_at_most_a_fifth_unless_they_may_have_a_cast():
    def doubted(chance, **details):
        posterior = Posterior(unit(np.array([[1, 1, 1], [2, 1, 0.4]])), np.array([1 - chance, chance]))
        return greycard.Estimate((1, 1, 1), "srgb", posterior=posterior, **details)

    assert concerns.flagged([doubted(0.05)] * 10) == []
    assert concerns.flagged([doubted(chance) for chance in np.linspace(0.3, 0.8, 10)]) == [9, 8]
    assert concerns.flagged([doubted(0.9), doubted(0.2, left_alone=True), doubted(0.6, left_alone=True)]) == [2, 1]


@pytest.mark.parametrize(
    ("red", "space", "size"),
    [
        (1.001, "srgb", None),
        (1.05, "srgb", "slight"),
        (1.4, "srgb", "medium"),
        (1.4, "camera:One", "large"),
        (2, "srgb", "large"),
    ],
)
def test_the_size_of_a_change(red, space, size):
    light = greycard.Estimate((red, 1, 1), space, left_alone=True)
    assert concerns.size_of_change(light, angle(light, (1, 1, 1))) == size


@pytest.mark.parametrize("method", ["auto", "grey-world"])
def test_the_plot_has_a_row_for_alternatives_when_there_are_some(run, photo, method):
    save(NAME, photo[120:, :100])
    (light,) = records(run("estimate", NAME, "--json", "--plot", "plot.png", "--method", method))
    height, width, _ = load("plot.png").shape
    assert (height > width / 2) == bool(light["alternatives"])


@pytest.mark.parametrize("name", ["judged/cast/03", "judged/finished/input-41", "cases/subjects/deep-water"])
def test_every_way_in_gives_one_light_and_the_same_notices(page, run, data, name):
    """Through the library, the command, a batch, the page's table, a clip, a Tracker and an export."""
    pixels = load(data / f"{name}.jpg")
    path = save("in/photo.png", pixels)
    save("in/other.png", pixels[::-1, ::2])
    with warnings.catch_warnings(record=True, action="always") as warned:
        wanted, tracked = greycard.estimate(pixels), greycard.Tracker().update(pixels)
        in_a_list, corrected = greycard.estimate([pixels])[0], greycard.correct(path)
    assert [str(warning.message).removeprefix(f"{path}: ") for warning in warned] == [*wanted.notices] * 4
    assert tracked.notices == in_a_list.notices == wanted.notices
    assert bool(wanted.notices) != ("cast" in name)

    alone, (_, in_batch) = run("estimate", path, "--json"), records(run("estimate", "in", "--json"))
    assert records(alone)[0]["notices"] == in_batch["notices"] == [*wanted.notices]
    written, filmed = run("correct", path, "-o", "out"), save("frames/1.png", pixels).parent
    for result in (alone, written, run("video", filmed, "--csv", "track.csv")):
        assert all(notice in result.stderr for notice in wanted.notices)
    assert np.array_equal(load("out/photo.png"), corrected)

    run("report", path, "-o", "page.html")
    page.open()
    (on_page,) = page.save()[1]
    (in_clip,) = csv.DictReader(Path("track.csv").read_text().splitlines())
    run("export", "--encoding", "srgb", "--white-level", 255, "-o", "model.onnx")
    exported = onnxruntime.InferenceSession("model.onnx").run(["illuminant"], {"pixels": pixels.astype(np.float32)})[0]
    printed = records(alone)[0]["illuminant"], in_batch["illuminant"]
    for light in (tracked, in_a_list, *printed, light_of_row(on_page), light_of_row(in_clip), exported):
        assert angle(light, wanted) < 0.02
