"""COCOA's networks: what is saved is what was trained, and version 1 models keep their answers."""

import json

import numpy as np
import pytest
import safetensors.numpy
import torch

from greycard.colour.angles import green_normalised, recovery_error
from greycard.estimators import cocoa
from greycard.estimators.migration import load_model

INPUTS = ["first", "second", "third", "fourth"]
_STILLS = {"first": (12, 256), "second": (256, 128), "third": (128, 64), "out": (64, 3)}
VERSION_1_LAYERS = {
    "cocoa": _STILLS,
    "cocoa-video": _STILLS | {"gates": (64, 256), "recurrent": (64, 256), "head": (64, 64)},
    "cocoa-video-plus": {"first": (21, 128), "second": (128, 64), "vote": (64, 3), "pool": (128, 64), "out": (64, 2)},
}
VERSION_1_ANSWERS = {
    "cocoa": [[1.02607, 0.92919], [1.05614, 0.85126]],
    "cocoa-video": [[1.00343, 1.06125], [1.02456, 1.01417]],
    "cocoa-video-plus": [[1.26439, 1.57904], [2.35722, 3.36192]],
}
"""Red and blue for each of `BURSTS`, as version 1 gave them."""
BURSTS = green_normalised(np.random.RandomState(0).uniform(0.4, 1, (2, 5, len(INPUTS), 3)))
PRESENT = np.arange(5) >= np.array([[0], [3]])


def version_1(method, folder):
    """A file of two members with random weights."""
    rng, tensors = np.random.RandomState(1), {"trained_on.fingerprints": np.zeros(0, np.uint64)}
    for name, (inputs, outputs) in VERSION_1_LAYERS[method].items():
        tensors[f"{name}.w"] = rng.normal(0, (2 / inputs) ** 0.5, (2, inputs, outputs)).astype(np.float32)
        tensors[f"{name}.b"] = rng.normal(0, 0.1, (2, 1, outputs)).astype(np.float32)
    settings = json.dumps({"inputs": INPUTS, "members": 2, "common_space": False})
    metadata = {"format_version": "1", "method": method, "settings": settings, "trained_on": "{}"}
    safetensors.numpy.save_file(tensors, folder / "old.safetensors", metadata)
    return load_model(folder / "old.safetensors")


@pytest.mark.parametrize("method", VERSION_1_LAYERS)
def test_version_1_models_give_their_answers(method, tmp_path):
    lights = cocoa.fuse(version_1(method, tmp_path), BURSTS, PRESENT)
    assert recovery_error(lights, np.insert(VERSION_1_ANSWERS[method], 1, 1, axis=1)).max() < 0.01


@pytest.mark.parametrize("method", ["cocoa", "cocoa-video-plus"])
def test_training_starts_from_a_version_1_model(method, tmp_path, monkeypatch):
    """With no learning, each member's weights come back through the module and a new graph as they went in."""
    from greycard.datasets.inputs import TRAIN, InputsTable
    from greycard.training.recipes import Options, train

    monkeypatch.setattr("greycard.training.cocoa_model._FINE_TUNING_RATE", 0)
    old, names, folds = version_1(method, tmp_path), np.array(["a", "b"]), np.arange(2)
    table = InputsTable("t", tuple(INPUTS), names, BURSTS, PRESENT, np.ones((2, 3)), folds, folds, np.full(2, TRAIN))
    train([table], Options(method, steps=2, init=old)).save(tmp_path / "new.safetensors")
    new = load_model(tmp_path / "new.safetensors")
    assert cocoa.fuse(new, BURSTS, PRESENT) == pytest.approx(cocoa.fuse(old, BURSTS, PRESENT), rel=1e-4)


@pytest.mark.parametrize(
    "name",
    ["cocoa-video", "cocoa-video-plus", "average-before", "median-after", "gaussian-centre-after", "lstm-before"],
)
def test_padding_and_other_members_change_nothing(name):
    from greycard.models.cocoa import network_of
    from greycard.papers.temporal import Pooled

    torch.manual_seed(0)
    network = (network_of if name in cocoa.VIDEO else Pooled)(name, 2, len(INPUTS))
    estimates, present = torch.tensor(BURSTS[:, None]).float(), torch.tensor(PRESENT[:, None]).float()
    padded, bare = network(estimates, present), network(estimates[:, :, 3:], present[:, :, 3:])
    assert torch.allclose(padded[1], bare[1], atol=1e-6)
    assert not torch.equal(padded[0], bare[0])
