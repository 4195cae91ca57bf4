"""A choice, a table's row and an address each stay with their photo."""

import json
import shutil
from pathlib import Path

import pytest
from support import save

from report.browsing import light_of_row


def remake(run, page, shoot="shoot", address=""):
    run("report", shoot, "-o", "page.html", "--each", "--overwrite")
    page.open(address=address)


def set_kelvin(page, index, kelvin):
    page.view(index)
    page.type("kelvin", kelvin)
    page.leave()


def chosen(page):
    return {row["file"]: row["temperature"] for row in page.save()[1] if row["accepted"]}


def test_a_choice_follows_its_photo_through_renames(run, page, three):
    page.open()
    set_kelvin(page, 0, 4000)
    Path("shoot/a.png").rename("shoot/z.png")
    remake(run, page)
    assert chosen(page) == {"shoot/z.png": "4000"}
    set_kelvin(page, 2, 5000)
    Path("shoot/z.png").rename("shoot/a.png")
    Path("shoot/b.png").rename("shoot/z.png")
    remake(run, page, Path("shoot").rename("moved").absolute())
    assert chosen(page) == {"moved/a.png": "5000"}


def test_copies_with_one_name_have_a_choice_each(run, page, browser, photo):
    for day in "123":
        save(f"shoot/{day}/a.png", photo)
    remake(run, page)
    set_kelvin(page, 1, 4000)
    set_kelvin(page, 2, 5000)
    remake(run, page, "shoot/3")
    assert chosen(page) == {"shoot/3/a.png": "5000"}
    set_kelvin(page, 0, 6000)
    Path("shoot/2/a.png").rename("shoot/2/b.png")
    remake(run, page)
    assert chosen(page) == {"shoot/2/b.png": "4000", "shoot/3/a.png": "6000"}

    table = Path(page.save()[0][-1]).rename("kept.csv")
    browser.execute_script("localStorage.clear()")
    remake(run, page, Path("shoot").rename("moved"))
    page.load(table)
    assert chosen(page) == {"moved/2/b.png": "4000", "moved/3/a.png": "6000"}


@pytest.mark.parametrize("name", ["b.png", "before its rename.png"])
def test_a_choice_that_an_earlier_page_stored_is_kept(page, browser, three, name):
    page.open()
    key = f"greycard:{page.save()[1][1]['picture']}:srgb:{name}"
    browser.execute_script("localStorage.setItem(...arguments)", key, json.dumps([1.25, 1, 0.75]))
    page.open()
    assert [light_of_row(row) for row in page.save()[1] if row["accepted"]] == [[1.25, 1, 0.75]]
    set_kelvin(page, 1, 4000)
    page.open()
    assert chosen(page) == {"shoot/b.png": "4000"}


def test_storage_is_not_read_before_the_first_frame(page, browser, three):
    """Chromium would sometimes hide the choices, and lose the new ones."""
    spy = """let drawn = false;
        requestAnimationFrame(() => (drawn = true));
        const { get } = Object.getOwnPropertyDescriptor(window, "localStorage");
        Object.defineProperty(window, "localStorage", { get: () => ((window.late ??= drawn), get.call(window)) });"""
    added = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": spy})
    page.open()
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", added)
    assert browser.execute_script("return window.late") is True


def test_a_table_brings_back_what_was_accepted(run, page, browser, three):
    page.open()
    page.view(0)
    page.press("a")
    page.type("kelvin", 4000)
    page.leave()
    states, (arguments, _) = page.states(), page.save()
    assert states[:2] == ["✓ Accepted", "✓ Set by you"]
    run(*arguments)
    browser.execute_script("localStorage.clear()")
    page.open()
    set_kelvin(page, 2, 5000)
    page.load(arguments[-1])
    assert page.states() == states


def test_a_table_without_that_column_loads(run, page, three):
    Path("lights.csv").write_text(run("estimate", "shoot", "--csv", "--method", "grey-world").stdout)
    page.open()
    page.load("lights.csv")
    assert page.states() == ["✓ Set by you"] * 3


def test_the_address_names_a_photo(run, page, browser, three):
    shutil.copy("shoot/b.png", "shoot/b copy #2 & 100%.png")
    remake(run, page)
    addresses = []
    for index in (1, 2, 3):
        page.view(index)
        addresses.append(browser.execute_script("return location.hash"))
        page.leave()
    Path("shoot/a.png").unlink()
    Path("shoot/c.png").rename("shoot/0.png")
    remake(run, page)
    for address, name in zip(addresses, ["b copy #2 & 100%.png", "b.png", "0.png"], strict=True):
        page.open(address=address)
        assert page["name"].text == name
    Path("shoot/0.png").unlink()
    remake(run, page, address=addresses[-1])
    assert not page["viewer"].is_displayed()
