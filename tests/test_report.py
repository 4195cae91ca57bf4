import time
from pathlib import Path

import numpy as np
import pytest
from make_synthetic_raw import write_dng
from selenium import webdriver
from support import load, program, records, save

import greycard

NAME = '=<img src=x onerror=alert(1)>, "é" $x^$.png'
FLAGS = "headless no-sandbox disable-gpu disable-quic no-first-run disable-dev-shm-usage window-size=1200,900"
OFFLINE = "disable-background-networking disable-component-update disable-sync"


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in f"{FLAGS} {OFFLINE}".split():
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


def test_a_choice_on_the_page_becomes_the_correction(run, photo, browser):
    save(NAME, photo)
    write_dng("wall.dng", np.full((100, 150, 3), (0.3, 0.4, 0.2)))
    run("report", ".", "-o", "page.html")
    browser.get(Path("page.html").absolute().as_uri())
    first, second = browser.find_elements("tag name", "article")
    assert [card.find_element("tag name", "h2").text for card in (first, second)] == ["wall.dng", NAME]
    assert browser.execute_script("return [...document.images].every(i => i.src.startsWith('data:') && i.naturalWidth)")

    before, shown = (first.find_element("class name", name) for name in ("before", "after"))
    split, picture = before.value_of_css_property("clip-path"), shown.get_attribute("src")
    first.find_element("tag name", "input").send_keys(webdriver.Keys.HOME)
    first.find_elements("tag name", "button")[1].click()
    assert before.value_of_css_property("clip-path") != split
    assert shown.get_attribute("src") != picture
    browser.find_element("id", "save").click()
    for _ in range(200):
        time.sleep(0 if Path("choices.csv").exists() else 0.1)

    assert '\n"./=<img' in Path("choices.csv").read_text()
    run("correct", ".", "-o", "out", "--from", "choices.csv", "--format", "png")
    chosen = greycard.correct("wall.dng", greycard.estimate("wall.dng").alternatives[0].illuminant)
    assert np.abs(load("out/wall.png").astype(int) - chosen).max() <= 1
    assert np.abs(load(f"out/{NAME}").astype(int) - greycard.correct(NAME)).max() <= 1


@pytest.mark.parametrize("method", ["auto", "grey-world"])
def test_the_plot_has_a_row_for_alternatives_when_there_are_some(run, photo, method):
    save(NAME, photo[120:, :100])
    (light,) = records(run("estimate", NAME, "--json", "--plot", "plot.png", "--method", method))
    height, width, _ = load("plot.png").shape
    assert (height > width / 2) == bool(light["alternatives"])
