"""The multi-hypothesis network, against the paper's definition and through its saved graph."""

from dataclasses import replace

import numpy as np
import pytest
import references
import torch
from support import angle

import greycard
from greycard.colour.angles import unit
from greycard.errors import ModelError
from greycard.estimators import registry
from greycard.estimators.multi_hypothesis import MultiHypothesis
from greycard.estimators.sampling import sample
from greycard.models.multi_hypothesis import Likelihood, spread_out
from greycard.models.saving import load_weights


@pytest.fixture
def pixels(linear, camera):
    masked = sample(greycard.Image(linear, camera=camera)) / camera.matrix_daylight[:, None, None].astype(np.float32)
    masked[:, 10:20, 30:50] = 0
    return masked


@pytest.fixture
def shipped():
    return registry.shipped("multi-hypothesis")


def scores_in_pytorch(network, model, pixels, candidates):
    load_weights(network.eval(), model.members[0])
    with torch.no_grad():
        return network(torch.tensor(pixels), torch.tensor(candidates))


def test_on_every_pixel_it_is_the_papers_network(shipped, pixels):
    candidates, network = shipped.common[::6], Likelihood(pixels=int((pixels[1] > 0).sum()))
    ours = scores_in_pytorch(network, shipped.model, pixels, candidates).softmax(0).numpy() @ unit(candidates)
    assert angle(ours, references.multi_hypothesis(shipped.model.weights, pixels, candidates)) < 0.01
    assert sum(values.numel() for values in network.parameters()) == 24641


@pytest.mark.parametrize("count", [1, 16, 120])
def test_the_saved_graph_is_the_module_for_any_number_of_candidates(shipped, pixels, count):
    candidates = shipped.common[:count]
    expected = scores_in_pytorch(Likelihood(), shipped.model, pixels, candidates).numpy()
    assert shipped.scores(pixels, candidates) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("share", [0.002, 0.3, 1])
def test_only_usable_pixels_are_scored(share):
    usable = np.random.default_rng(0).random((64, 64)) < share
    rows, columns = (places.numpy() for places in spread_out(torch.tensor(usable).float(), 320))
    assert usable[rows, columns].all()
    assert len(set(zip(rows, columns, strict=True))) >= 0.9 * min(320, usable.sum())


def test_a_model_without_its_cameras_candidates_is_refused(shipped):
    with pytest.raises(ModelError, match="damaged"):
        MultiHypothesis(replace(shipped.model, settings={"cameras": ["camera:some"]}))
