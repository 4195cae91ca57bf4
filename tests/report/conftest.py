import numpy as np
import pytest
from selenium import webdriver
from support import program, save

from report.browsing import Page

FLAGS = "headless no-sandbox disable-gpu disable-quic no-first-run disable-dev-shm-usage window-size=1200,900"
OFFLINE = "disable-background-networking disable-component-update disable-sync"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in f"{FLAGS} {OFFLINE}".split():
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def three(run, photo):
    """A page for shoot/a.png, b.png and c.png, which are different pictures."""
    for shift, name in enumerate("abc"):
        save(f"shoot/{name}.png", np.roll(photo, shift, 1))
    run("report", "shoot", "-o", "page.html", "--each")


@pytest.fixture
def page(browser, run):
    yield Page(browser)
    browser.execute_script("localStorage.clear()")
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
