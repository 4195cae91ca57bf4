"""Correcting by degrees, on planted predictions."""

import numpy as np
import pytest

import greycard
from greycard.colour.spaces import SRGB
from greycard.estimators.base import Doubt, Prediction
from greycard.estimators.common_space import chroma_of, light_at
from greycard.estimators.decision import decide


def decision(cast, chance_right, spread, caution=0.5):
    prediction = Prediction(light_at(np.array([cast, 0]), SRGB), doubt=Doubt(chance_right, spread**2))
    return decide(prediction, SRGB, caution)


def removed(cast, *doubt, **options):
    return chroma_of(decision(cast, *doubt, **options).light, SRGB)[0]


def test_a_sure_cast_goes_in_full_and_a_doubtful_one_in_part():
    assert removed(0.4, 0, 0.02) == pytest.approx(0.4, abs=0.002)
    assert 0.05 < removed(0.4, 0.4, 0.3) < 0.2
    assert (decision(0.4, 0, 0.02).left_alone, decision(0.4, 0.4, 0.3).left_alone) == (False, True)


def test_a_correction_too_small_to_see_is_none():
    assert decision(0.01, 0, 0.001).light.tolist() == decision(0.4, 0.97, 0.1).light.tolist() == [1, 1, 1]
    assert not decision(0.4, 0.97, 0.1).left_alone


def test_without_caution_the_cast_goes_in_full_and_with_all_only_a_sure_one_does():
    assert removed(0.4, 0.9, 0.5, caution=0) == pytest.approx(0.4)
    assert removed(0.4, 0.3, 0.2, caution=1) < 0.04
    assert removed(0.4, 0.001, 0.03, caution=1) > 0.38


@pytest.mark.parametrize("seed", range(10))
def test_the_decision_is_continuous_and_never_overshoots(seed):
    chance_right, spread, caution = np.random.default_rng(seed).uniform(0, (0.8, 0.3, 1))
    casts = np.linspace(0, 0.6, 301)
    amounts = np.array([removed(cast, chance_right, spread, caution=caution) for cast in casts])
    assert (np.diff(amounts) >= -1e-9).all()
    assert np.diff(amounts).max() < 0.02
    assert (amounts <= casts + 1e-9).all()


@pytest.mark.parametrize("caution", [-0.1, 1.5, np.nan, "high", True, None])
def test_a_bad_caution_is_refused(photo, caution):
    with pytest.raises(greycard.InputError, match="caution"):
        greycard.estimate(photo, caution=caution)
