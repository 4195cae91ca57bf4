"""What is particular to `pca` and `grayness-index`. test_estimators.py holds what they share with every method."""

import numpy as np
import pytest
from support import angle

import greycard
from greycard.estimators import registry

LIGHT = np.array([0.9, 0.6, 0.3])


def test_pca_is_the_first_singular_vector_of_the_extremes():
    scene = np.random.default_rng(0).uniform(0.02, 0.9, (160, 256, 3)) ** (1, 2, 3)
    pixels = scene.reshape(-1, 3)
    along = pixels @ pixels.mean(0)
    darkest, brightest = np.quantile(along, [0.035, 0.965])
    first = np.linalg.svd(pixels[(along <= darkest) | (along >= brightest)], full_matrices=False)[2][0]
    assert angle(greycard.estimate(scene, method="pca", encoding="linear"), abs(first)) < 0.02


def test_the_grayness_index_finds_a_small_grey_thing_in_a_green_scene():
    rng = np.random.default_rng(0)
    surfaces = rng.uniform(0.6, 1, (160, 256, 3)) * (0.2, 0.8, 0.3)
    surfaces[60:90, 100:130] = rng.uniform(0.3, 0.8, (30, 30, 1))
    surfaces[10:50, 10:60] = (0.8, 0.2, 0.2)  # Flat: its contrasts are equal too, and it must not count as grey.
    scene = surfaces * LIGHT
    assert angle(greycard.estimate(scene, method="grayness-index", encoding="linear"), LIGHT) < 0.05
    assert angle(greycard.estimate(scene, method="grey-world", encoding="linear"), LIGHT) > 15


@pytest.mark.parametrize("typed", ["grayness-index", "Greyness_Index"])
def test_either_spelling(typed):
    assert registry.load(typed).name == "grayness-index"


def test_export_says_that_it_cannot(run):
    result = run("export", "--method", "pca", "-o", "pca.onnx", status=2)
    assert "pca cannot be exported" in result.stderr
