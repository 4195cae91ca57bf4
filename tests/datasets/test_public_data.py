"""`greycard data`, with small repositories of the test's own in place of GitHub's."""

from pathlib import Path

import numpy as np
import pytest
from support import load, output_of, save

from greycard.datasets.dataset import read_dataset
from greycard.datasets.good_photos import read_good_photos
from greycard.datasets.public import packing, repositories

IMAGES = np.random.default_rng(0).uniform(0.1, 0.5, (3, 64, 64, 3)).astype(np.float32)


def commit(name):
    git = "git", "-C", Path("remote", name), "-c", "user.name=greycard", "-c", "user.email=greycard@example.invalid"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Data"]):
        output_of(*git, *arguments)
    return output_of(*git, "rev-parse", "HEAD").decode().strip()


@pytest.fixture
def remotes(run, monkeypatch, photo):
    for number, image in zip((1, 51, 102), IMAGES, strict=True):
        for kind, values in (("data", image), ("labels", np.array([number, 2, 1.0]))):
            (folder := Path(f"remote/a/thumbnails/dataset/Cube+/numpy_{kind}")).mkdir(parents=True, exist_ok=True)
            np.save(folder / f"{number}.npy", values)
    for name in ("passed over.png", "the [first].png", "the second.png"):
        save(f"remote/a/photos/{name}", photo)
    Path("chosen.txt").write_text("objects 1 2t\n")
    monkeypatch.setattr(repositories, "COMMITS", {name: commit(name) for name in ("a/thumbnails", "a/photos")})
    monkeypatch.setattr(packing, "THUMBNAILS", {"cube-canon-550d": ("a/thumbnails", "Cube+", "")})
    monkeypatch.setattr(packing, "PHOTOS", {"objects": ("a/photos", 50)})
    monkeypatch.setattr(packing, "CHOSEN", Path("chosen.txt"))
    Path("data/estimates").mkdir(parents=True)
    redirect = {
        "COUNT": "1",
        "KEY_0": f"url.{Path('remote').absolute().as_uri()}/.insteadOf",
        "VALUE_0": "https://github.com/",
    }
    for name, value in redirect.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)


def test_it_packs_what_it_downloads_and_resumes_after_a_failure(run, remotes):
    Path("remote/a/photos").rename("away")
    assert "cannot get github.com/a/photos" in run("data", "data", status=1).stderr
    assert not Path("data/everyday").exists()
    Path("away").rename("remote/a/photos")
    Path("remote/a/thumbnails").rename("away")
    assert "CC BY 4.0" in run("data", "data").stderr

    dataset = read_dataset(Path("data/thumbnails/cube-canon-550d"))
    assert (dataset.folds.tolist(), dataset.lights[:, 0].tolist()) == ([0, 1, 2], [0.5, 25.5, 51])
    assert dataset.image(1).pixels == pytest.approx(IMAGES[1] / IMAGES[1].max(), abs=1e-3)
    (for_training,) = read_good_photos(Path("data/everyday")).files
    assert load(for_training).shape[1] == 50
    assert sorted(path.name for path in Path("data").iterdir()) == ["estimates", "everyday", "thumbnails"]


def test_another_commit_is_refused(run, remotes):
    repositories.COMMITS["a/thumbnails"] = "1" * 40
    assert "cannot get" in run("data", "data", status=1).stderr
    assert not Path("data/thumbnails").exists()
