"""`background` finds the ground, and never takes a plain product for it."""

import numpy as np
import pytest
from support import angle

import greycard
from greycard.colour.spaces import SRGB

WARM = np.array([1.25, 1, 0.7])
BLUE, WOOD = (0.05, 0.15, 0.5), (0.2, 0.09, 0.03)


def framed(inner, outer, share):
    """A plain rectangle that is this share of the picture, on a plain surround, under a warm light."""
    scene, margin = np.full((240, 320, 3), outer, float), (1 - share**0.5) / 2
    scene[int(240 * margin) : -int(240 * margin), int(320 * margin) : -int(320 * margin)] = inner
    return np.uint8(255 * SRGB.curve.encode((scene * WARM).clip(0, 1)) + 0.5)


@pytest.mark.parametrize(("ground", "share"), [(2, 0.3), (0.9, 0.3), (0.6, 0.6), (0.6, 0.85), (0.15, 0.6)])
def test_a_product_is_not_taken_for_a_clipped_or_smaller_ground(ground, share):
    with pytest.raises(greycard.Error, match="--patch"):
        greycard.estimate(framed(BLUE, ground, share), background=True)


@pytest.mark.parametrize(
    ("inner", "outer", "share"), [(0.6, WOOD, 0.6), (0.6, (0.05, 0.07, 0.12), 0.7), (BLUE, 0.6, 0.3)]
)
def test_a_page_on_a_desk_and_a_ground_around_a_product_give_the_light(inner, outer, share):
    assert angle(greycard.estimate(framed(inner, outer, share), background=True), WARM) < 1


def test_paper_that_shades_into_clipping_is_one_ground():
    paper = np.geomspace(0.3, 1.6, 320)[:, None] * WARM * np.ones((240, 1, 1))
    assert angle(greycard.estimate(np.uint8(255 * SRGB.curve.encode(paper.clip(0, 1))), background=True), WARM) < 1


def test_a_product_on_white_keeps_its_colour(data):
    with pytest.raises(greycard.Error, match="--patch"):
        greycard.estimate(data / "cases/subjects/on-white.jpg", background=True)
