import numpy as np
import pytest
import references
from make_synthetic_raw import sensor_data
from support import angle

import greycard
from greycard.estimators.grey_edge import NAMED
from greycard.papers import unsupervised_combiners as combiners


@pytest.mark.parametrize(
    "cue", [*NAMED.values(), (1, 1, 1), (0, 1, 1), (1, 6, 2), (2, 2.5, 3.5), (1, np.inf, 0), (2, 40, 0)], ids=str
)
@pytest.mark.parametrize("masked", [False, True])
def test_kernels_agree_with_scipy(cue, masked, warm):
    image = (1.6 * sensor_data(warm, 171, 256)).clip(0, 1)
    image[100:120, 30:60] = 0
    image[:2] = (0.9, 0.1, 0.1)
    mask = np.ones(image.shape[:2], bool)
    mask[20:60, 150:200] = not masked
    method = "grey-edge:" + ",".join(map(str, cue))
    ours = greycard.estimate(image, encoding="linear", method=method, mask=mask if masked else None)
    assert angle(ours, references.grey_edge(image, *cue, mask)) < 0.01


def test_a_photo_is_averaged_in_linear_light():
    pixels = np.tile(np.uint8([[240, 30, 120], [30, 240, 120]]), (512, 256, 1))
    mean = ((((pixels[0, :2] / 255) + 0.055) / 1.055) ** 2.4).mean(0)
    assert angle(greycard.estimate(pixels, method="grey-world"), mean) < 0.01


def test_combiners_leave_out_a_planted_outlier():
    lights = np.array([[[0.5, 1, 0.6], [0.51, 1, 0.6], [0.5, 1, 0.63], [0.47, 1, 0.6], [1.5, 1, 0.2]]])
    assert angle(combiners.combine(lights, combiners.everyone)[0], lights[0, 0]) > 5
    assert angle(combiners.combine(lights, combiners.nearest(0), per_image=True)[0], lights[0, :2].mean(0)) < 0.01
    for choice in (combiners.no_max(1), combiners.median):
        assert angle(combiners.combine(lights, choice, per_image=True)[0], lights[0, 0]) < 0.5
