"""Sliders, keys, clicks and taps do what they say, to the photo that is in sight."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys
from support import angle, load, save

from report.browsing import light_of_row

SET, ACCEPTED = "✓ Set by you", "✓ Accepted"
STEPS, MOST_LEVELS_A_STEP = 8, 3


def warmth_and_magenta(page):
    r, g, b = page.preview().mean((0, 1))
    return np.array([r - b, (r + b) / 2 - g])


def assert_sliders_go_their_way(page):
    start = warmth_and_magenta(page)
    for axis, slider in enumerate(("mired", "tint")):
        for sign, key, back in ((1, Keys.RIGHT, Keys.LEFT), (-1, Keys.LEFT, Keys.RIGHT)):
            page[slider].send_keys(key * STEPS)
            moved = warmth_and_magenta(page) - start
            assert 0 < sign * moved[axis] <= np.abs(moved).max() < STEPS * MOST_LEVELS_A_STEP, (slider, sign, moved)
            page[slider].send_keys(back * STEPS)
            assert np.array_equal(warmth_and_magenta(page), start)


def test_the_sliders_move_a_light_that_is_past_the_end_of_the_scale(run, page, data):
    run("report", shutil.copy(data / "judged/cast/11.jpg", "."), "-o", "page.html")
    page.open()
    page.view(0)
    assert page["kelvin"].get_property("value") == ""
    assert all(word in page["lights"].text for word in ("← Cooler", "Warmer →", "← Greener", "More magenta →"))
    assert_sliders_go_their_way(page)


@pytest.mark.parametrize("colour", [(70, 110, 220), (220, 110, 50), (80, 190, 70), (190, 90, 190), (150, 140, 120)])
def test_a_nudge_starts_from_a_picked_grey_of_any_colour(run, page, colour):
    run("report", save("wall.png", np.full((60, 90, 3), colour, np.uint8)), "-o", "page.html")
    page.open()
    page.view(0)
    page["picture"].click()
    assert_sliders_go_their_way(page)
    page["tint"].send_keys(Keys.RIGHT)
    shown = page.preview()
    page.leave()
    run(*page.save()[0])
    assert np.abs(load(next(Path().glob("*-corrected/wall.png"))).astype(int) - shown).max() <= 2


def test_a_slider_goes_on_past_its_end(page, three):
    page.open()
    page.view(0)
    page["mired"].send_keys(Keys.END)
    at_the_end = warmth_and_magenta(page)
    page["mired"].send_keys(Keys.RIGHT * 5)
    assert warmth_and_magenta(page)[0] > at_the_end[0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: (page.drag("mired", 40), page.press(Keys.RIGHT)),
        lambda page: (page.drag("tint", -40), page.press("a")),
        lambda page: (page.type("kelvin", 4000), page.press(Keys.RIGHT)),
        lambda page: page["tint"].send_keys(Keys.RIGHT, "a"),
    ],
    ids=["drag", "drag and accept", "type", "step and accept"],
)
def test_after_an_edit_the_arrows_go_through_the_photos(page, three, edit):
    page.open()
    page.view(0)
    edit(page)
    assert page["name"].text == "b.png"
    page.press(Keys.RIGHT)
    assert page["name"].text == "c.png"
    page.leave()
    assert [state == SET for state in page.states()] == [True, False, False]


def test_the_sliders_stay_under_the_pointer(page, three):
    page.open()
    page.view(0)
    before = page["mired"].rect
    page.drag("mired", 40)
    assert page["mired"].rect == before


def test_undo_shows_the_photo_that_it_acts_on(page, three):
    page.open()
    page.view(0)
    page.press("a", Keys.RIGHT, "z")
    assert page["name"].text == "a.png"
    assert "✓" not in page["verdict"].text
    page.type("kelvin", 4000)
    page.leave()
    page.filter("changed")
    page["undo-overview"].click()
    assert "a.png" in page["loaded"].text
    assert page.browser.switch_to.active_element == page.tiles()[0]
    assert SET not in page.states()


def test_a_double_click_or_a_held_key_acts_once(page, browser, three):
    page.open()
    page.double_click(page.tiles()[2])
    assert page["name"].text == "c.png"
    assert "✓" not in page["verdict"].text
    page.double_click(page["previous"])
    assert page["name"].text == "a.png"
    page.double_click(page["accept"])
    browser.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "keyDown", "key": "a", "autoRepeat": True})
    page.leave()
    assert [state == ACCEPTED for state in page.states()] == [True, False, False]


@pytest.mark.parametrize(("width", "height"), [(360, 640), (740, 360)])
def test_on_a_phone_a_tap_compares_and_picking_a_grey_takes_a_button(page, browser, three, width, height):
    phone = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page.open()
    page.view(0)
    is_in_sight = """const { left, bottom, width } = arguments[0].getBoundingClientRect();
        return arguments[0].contains(document.elementFromPoint(left + width / 2, bottom - 3))"""
    assert all(browser.execute_script(is_in_sight, page[name]) for name in ("before", "pick", "undo", "accept"))
    after = page.preview()
    page.double_click(page["picture"])
    assert page["before"].get_attribute("aria-pressed") == "true"
    assert not np.array_equal(page.preview(), after)
    assert "✓" not in page["verdict"].text
    page["pick"].click()
    page["picture"].click()
    assert page["verdict"].text == "✓ You set this light."
    assert page["pick"].get_attribute("aria-pressed") == "false"


def test_greycards_changes_are_marked_and_filtered_by_size(run, page, photo, data):
    save("shoot/grey.png", photo[..., [1, 1, 1]])
    for name in ("cast/05", "cast/09", "cast/11"):
        shutil.copy(data / f"judged/{name}.jpg", "shoot")
    run("report", "shoot", "-o", "page.html", "--each")
    page.open()
    degrees = {row["file"]: angle(light_of_row(row), (1, 1, 1)) for row in page.save()[1]}
    for value, least in (("corrected", 0.16), ("medium", 4), ("large", 16)):
        page.filter(value)
        assert page.names() == [name for name, change in degrees.items() if change >= least]
    assert "shoot/11.jpg" in page.names()
    page["scenes"].find_element("tag name", "button").click()
    assert all("Large change" in tile.text and ACCEPTED in tile.text for tile in page.tiles())
    page.filter("all")
    assert "change" not in page.tiles()[-1].text


def test_a_temperature_is_read_as_typed_or_refused(three, page):
    page.open()
    page.view(0)
    for typed in ("3.2k", "3,200 K", "3.200", "0", "-5", "warm"):
        page.type("kelvin", typed)
        assert abs(int(page["kelvin"].get_property("value")) - 3200) <= 2
    assert "Type a temperature from" in page["hint"].text
    page.type("kelvin", 4000)
    assert "Type a temperature" not in page["hint"].text


def test_review_starts_within_the_filter(three, page):
    page.open()
    page.view(1)
    page.type("kelvin", 4000)
    page.leave()
    page.filter("changed")
    page["start"].click()
    assert page["name"].text == "b.png"


def test_a_shot_as_it_came_keeps_every_frame(run, page, data):
    Path("shoot").mkdir()
    clip = shutil.copy(data / "cases/steady/drift.mp4", "shoot")
    save("shoot/still.png", load(data / "cases/subjects/page.jpg"))
    assert "passed over" not in run("report", "shoot", clip, "-o", "page.html").stderr
    page.open()
    assert [title.text for title in page["scenes"].find_elements("tag name", "h2")] == ["Single photos", clip]
    page.view(1)
    assert page["shot"].text.startswith("Shot 0, 0.00 to")
    page["options"].find_elements("tag name", "button")[-1].click()
    page.leave()
    run("video", clip, "--from", page.save()[0][-1], "--csv", "track.csv")
    assert {tuple(light_of_row(row)) for row in csv.DictReader(Path("track.csv").read_text().splitlines())} == {
        (1, 1, 1)
    }


def test_the_page_restores_as_its_command_does(run, page, data):
    run("report", shutil.copy(data / "cases/subjects/faded-slide.jpg", "a.jpg"), "-o", "page.html", "--restore")
    page.open()
    page.view(0)
    page["mired"].send_keys(Keys.RIGHT * 5)
    shown = page.preview().astype(float)
    page.leave()
    run(*page.save()[0])
    written = load(next(Path().glob("*-corrected/a.jpg"))).astype(float)
    assert abs(shown.mean((0, 1)) - written.mean((0, 1))).max() < 3 < 15 < abs(written - load("a.jpg")).mean()
