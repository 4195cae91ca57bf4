"""Working the review page in a browser."""

import base64
import csv
import shlex
import time
from pathlib import Path

import pytest
import pyvips
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

TWO_FRAMES = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
DOUBLE_CLICK_SECONDS = 0.5


def light_of_row(row):
    return [float(row[channel]) for channel in "rgb"]


def until(condition):
    for _ in range(400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("the page did not get there")


class Page:
    """page.html in the current folder, as a user works it."""

    def __init__(self, browser):
        self.browser = browser

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def open(self, path="page.html", address=""):
        self.browser.get("about:blank")
        self.browser.get(Path(path).absolute().as_uri() + address)
        self.browser.execute_async_script(TWO_FRAMES)

    def reload(self):
        self.browser.refresh()
        self.browser.execute_async_script(TWO_FRAMES)

    def tiles(self):
        return [tile for tile in self.browser.find_elements("class name", "tile") if tile.is_displayed()]

    def states(self):
        return [tile.find_element("css selector", ":last-child").text for tile in self.tiles()]

    def names(self):
        return [tile.get_attribute("title") for tile in self.tiles()]

    def filter(self, value):
        Select(self["filter"]).select_by_value(value)

    def drag(self, name, pixels):
        webdriver.ActionChains(self.browser, 0).drag_and_drop_by_offset(self[name], pixels, 0).perform()
        self.browser.execute_async_script(TWO_FRAMES)

    def double_click(self, element):
        time.sleep(DOUBLE_CLICK_SECONDS)
        webdriver.ActionChains(self.browser, 0).double_click(element).perform()

    def load(self, path):
        self["table-file"].send_keys(str(Path(path).absolute()))
        until(lambda: Path(path).name in self["loaded"].text)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def view(self, index):
        self.browser.execute_script("arguments[0].width = 0", self["picture"])
        self.tiles()[index].click()
        until(lambda: self["picture"].get_property("width"))

    def leave(self):
        self["close"].click()
        until(lambda: not self["viewer"].is_displayed())

    def type(self, name, value):
        self[name].send_keys(Keys.CONTROL, "a", Keys.NULL, str(value), Keys.ENTER)

    def preview(self):
        self.browser.execute_async_script(TWO_FRAMES)
        url = self.browser.execute_script("return arguments[0].toDataURL()", self["picture"])
        return pyvips.Image.new_from_buffer(base64.b64decode(url.partition(",")[2]), "").numpy()[..., :3]

    def save(self):
        """The arguments of the command that the page shows, and the rows of the table that it names."""
        if self.browser.name != "firefox":  # It is told when it starts.
            downloads = {"behavior": "allow", "downloadPath": str(Path.cwd())}
            self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        self["save"].click()
        _, *arguments = shlex.split(self["command"].get_property("textContent"))
        until(lambda: Path(arguments[-1]).exists() and Path(arguments[-1]).stat().st_size)
        self.press(Keys.ESCAPE)
        with Path(arguments[-1]).open(encoding="utf-8-sig", newline="") as file:
            return arguments, list(csv.DictReader(file))
