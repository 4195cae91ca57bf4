"""What differs most between browsers: storage on file://, drawing, downloads, focus and clicks."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
from selenium import webdriver
from selenium.webdriver import Keys
from support import load, program

from report.browsing import Page


@contextmanager
def firefox():
    """page.html, in a Firefox whose profile and downloads are in the current folder."""
    options, profile = webdriver.FirefoxOptions(), Path("profile").absolute()
    profile.mkdir(exist_ok=True)
    options.binary_location = program("firefox-esr")
    for argument in ("--headless", "--profile", str(profile)):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(Path.cwd()))
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        page = Page(driver)
        page.open()
        yield page


def test_a_review_in_firefox_outlives_the_browser_and_a_new_page(run, three):
    with firefox() as page:
        page.view(0)
        page.drag("mired", 40)
        shown = page.preview()
        page.press(Keys.RIGHT)
        page.double_click(page["accept"])
        page.open()  # Accepting goes on to the next photo or to the overview, by which are flagged.
        page.view(2)
        page.reload()
        assert page["name"].text == "c.png"
        page.leave()
        states = page.states()
        assert states[:2] == ["✓ Set by you", "✓ Accepted"]
        assert "✓" not in states[2]
    run("report", "shoot", "-o", "page.html", "--each", "--overwrite")
    with firefox() as page:
        assert page.states() == states
        arguments, _ = page.save()
        page.browser.execute_script("localStorage.clear()")
        page.open()
        page.load(arguments[-1])
        assert page.states() == states
    run(*arguments)
    assert np.abs(load("shoot-corrected/a.png").astype(int) - shown).mean() <= 2
