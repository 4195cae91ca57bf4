"""`dense`: its parts, its saved graph, and the shipped models."""

import json

import numpy as np
import pytest
import torch
import version_1
from support import angle, save, write_dataset

import greycard
from greycard.colour.angles import to_chroma
from greycard.datasets.dataset import read_dataset
from greycard.estimators import registry
from greycard.estimators.experts import NetworkInput, Shape
from greycard.estimators.graph import Network
from greycard.estimators.grid import STEP
from greycard.estimators.migration import load_model
from greycard.estimators.sampling import sample
from greycard.models.experts import ExpertNetworks
from greycard.models.histograms.correlation import BINS, Correlate, count
from greycard.models.histograms.evidence import Gather, surroundings
from greycard.models.photos import PhotoNetwork
from greycard.models.saving import load_weights, weights_of


@pytest.fixture
def pixels(linear, camera):
    own = sample(greycard.Image(linear, camera=camera)) / camera.matrix_daylight[:, None, None].astype(np.float32)
    own[:, 10:20, 30:50] = 0
    return own


def test_dense_is_small_and_trained_on_everything():
    path = registry.shipped_path("dense")
    assert path.stat().st_size <= 6_000_000
    assert sum(count for name, count in load_model(path).trained_on.items() if name != "everyday") == 8908


@pytest.mark.parametrize("method", ["dense", "dense-rendered"])
def test_the_shipped_graph_is_the_module(pixels, method):
    dense = registry.shipped(method)
    shape, known = Shape(**dense.model.settings["shape"]), dense.known(0.25).astype(np.float32)
    module = (ExpertNetworks(shape) if shape.has_histograms else PhotoNetwork(shape.grid)).eval()
    load_weights(module, dense.model.members[0])
    expected = module(torch.tensor(pixels[None]), torch.tensor(known[None])).detach().numpy()
    assert dense.posteriors([NetworkInput([pixels], known)])[0] == pytest.approx(expected[0], abs=1e-4)
    assert b".py" not in dense.model.graph


def test_a_network_of_another_width_carries_its_own_graph(pixels):
    module, known = ExpertNetworks(Shape(-0.5, near_locus=False, width=12, responses=5)).eval(), np.float32([1, 0])
    expected = module(torch.tensor(pixels[None]), torch.tensor(known[None])).detach().numpy()
    network = Network(module.graph(), weights_of(module))
    assert network(samples=pixels[None], known=known[None])[0] == pytest.approx(expected, 1e-3)


def test_surroundings_leave_out_missing_neighbours():
    rng = np.random.default_rng(0)
    pixels = (rng.uniform(0.1, 1, (3, 6, 6)) * (rng.random((6, 6)) > 0.3)).astype(np.float32)
    mean, edge, _ = (part[0].numpy() for part in surroundings(torch.tensor(pixels)[None]))
    for y, x in zip(*np.nonzero(pixels[1]), strict=True):
        window = pixels[:, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        near = window[:, window[1] > 0]
        assert mean[:, y, x] == pytest.approx(near.mean(1), abs=1e-6)
        assert edge[:, y, x] == pytest.approx(abs(near - pixels[:, y, x, None]).mean(1), abs=1e-6)


@pytest.mark.parametrize("colour", [(0.5, 0.4, 0.2), (0.2, 0.4, 0.21)])
def test_a_flat_colour_is_counted_at_its_chroma(colour):
    evidence = Gather(every=1)(torch.tensor(colour)[None, :, None, None].expand(1, 3, 64, 64))
    counts = count(torch.ones(1, 2, 1, 4096), evidence.chroma)[0, 0].numpy()
    assert counts.sum() == pytest.approx(4096, rel=1e-3)
    centre = [
        counts.sum(1 - axis) @ ((np.arange(size) + size // 2) % size - size // 2) for axis, size in enumerate(BINS)
    ]
    assert np.multiply(centre, STEP) / 4096 == pytest.approx(to_chroma(colour), abs=2e-3)


def test_shifting_a_histogram_shifts_the_responses():
    torch.manual_seed(0)
    correlate, histogram = Correlate(Shape(-1, near_locus=False).grid, 2, 3), torch.rand(1, 2, *BINS) ** 20
    before, after = (correlate(own).view(41, 15, 3) for own in (histogram, histogram.roll((5, 2), (2, 3))))
    assert torch.allclose(after[5:, 2:], before[:-5, :-2], atol=1e-5)
    assert not torch.allclose(after, before, atol=1e-3)


def test_version_1_models_give_their_answers(tmp_path, linear, camera):
    expected = json.loads((version_1.STORED / "dense-answers.json").read_text())
    expected[-1][:3] = 1, 1, 1  # This photo's correction, of a sixth of a degree, is too small to see, and so is none.
    for now, then in zip(version_1.dense_answers(greycard, tmp_path, linear, camera), expected, strict=True):
        assert angle(now[:3], then[:3]) < 0.01
        assert now[3] == pytest.approx(then[3], abs=0.05)


def test_training_starts_from_a_version_1_model(run, tmp_path, linear, camera):
    write_dataset(tmp_path / "own", 3, camera=camera)
    old = version_1.write_dense(tmp_path / "old", "dense", 2, 0)
    run("train", "own", "--init", old, "--portable", "--steps", 1, "-o", "new")
    assert len(load_model("new").members) == 2
    assert angle(*(greycard.estimate(linear, camera=camera, model=path) for path in (old, "new"))) < 1


def test_an_array_and_its_file_give_one_answer(tmp_path, photo):
    assert greycard.estimate(save(tmp_path / "a.png", photo)) == greycard.estimate(photo)


@pytest.mark.parametrize("colour", [(0.6, 0.1, 0.05), (0.3, 0.5, 0.2), (0.05, 0.2, 0.6)])
def test_a_flat_picture_stays_near_the_prior_with_a_wide_radius(colour, camera):
    light = greycard.estimate(np.full((50, 50, 3), colour), camera=camera)
    assert angle(light, camera.matrix_daylight) < 9
    assert light.radius > 8


@pytest.mark.parametrize("colour", [(255, 0, 0), (200, 30, 30), (40, 140, 50)])
def test_a_flat_photo_keeps_its_colour(colour):
    pixels = np.full((50, 50, 3), colour, np.uint8)
    assert np.abs(greycard.correct(pixels).astype(int) - pixels).max() < 20


def test_blind_mode_handles_data_that_was_scaled_already(linear, warm, camera):
    daylight = camera.matrix_daylight
    blind = greycard.estimate(linear / daylight / 2, encoding="linear")
    assert angle(blind, warm / daylight) < 4
    assert blind.radius > greycard.estimate(linear, camera=camera).radius


def test_the_answer_does_not_depend_on_how_a_known_sensor_mixes_its_channels(linear, camera):
    mix = np.array([[0.7, 0.2, 0], [0.1, 0.8, 0.1], [0, 0.25, 0.7]])
    other = greycard.Camera("other", "filters", mix @ np.array(camera.xyz_to_camera))
    here, there = greycard.estimate(linear, camera=camera), greycard.estimate(linear @ mix.T, camera=other)
    assert angle(mix @ here.illuminant, there) < 0.3


def test_readers_and_thumbnails_give_the_same_answers(data):
    files, thumbnails = read_dataset(data / "labelled-png"), read_dataset(data / "thumbnails" / "tau-sony-imx135")
    rows = {name: index for index, name in enumerate(thumbnails.names)}
    pairs = [(files.image(i), thumbnails.image(rows[name.removesuffix(".png")])) for i, name in enumerate(files.names)]
    estimates = [[greycard.estimate(image) for image in pair] for pair in pairs]
    assert np.mean([angle(*pair) for pair in estimates]) < 1
