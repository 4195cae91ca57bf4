"""`train`, `evaluate` and `adapt`, on small planted data sets."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from copy_backbone import from_the_hub
from make_synthetic_raw import MATRIX
from support import angle, records, save, write_dataset

import greycard
from greycard.colour.spaces import SRGB
from greycard.datasets.dataset import read_dataset, read_datasets
from greycard.estimators import candidates
from greycard.estimators.common_space import light_at
from greycard.estimators.migration import load_model
from greycard.evaluation import protocols
from greycard.training import optimiser, recipes
from greycard.training.cocoa import Recipe
from greycard.training.dense import MOBILENET, pretrained_weights
from greycard.training.photos.colour_error import ColourError

SKEW = np.array([1.25, 1, 1.2])


@pytest.mark.parametrize("method", ["dense", "multi-hypothesis", "cocoa", "cocoa-video-plus"])
def test_training_beats_the_average_light(run, camera, method):
    write_dataset(Path("learn"), 24, camera=camera)
    lights = write_dataset(Path("test"), 9, seed=1, camera=camera)
    steps = {"dense": 50, "multi-hypothesis": 80}.get(method, 300)
    run("train", "learn", "--method", method, "--steps", steps, "--members", 1, "-o", "model")
    result = run("evaluate", "test", "--model", "model", "--json")
    assert records(result)[0]["mean"] < 0.6 * np.mean([angle(light, lights.mean(0)) for light in lights])
    assert "trained on" not in result.stderr
    assert "trained on 24 of these 24" in run("evaluate", "learn", "--model", "model").stderr
    assert not list(Path().glob("*.checkpoint"))


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, camera, monkeypatch):
    write_dataset(tmp_path, camera=camera)
    monkeypatch.setattr(optimiser, "CHECKPOINT_EVERY", 2)
    data, options, steps = [read_dataset(tmp_path)], recipes.Options(steps=4, members=2), []

    def interrupt(task, done, total):
        if (task, done) == ("training", 7):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recipes.train(data, options, tmp_path / "a.checkpoint", interrupt)
    resumed = recipes.train(data, options, tmp_path / "a.checkpoint", lambda *step: steps.append(step))
    assert [done for task, done, _ in steps if task == "training"] == [7, 8]
    for name, values in recipes.train(data, options).weights.items():
        assert resumed.weights[name] == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize("method", ["dense", "dense-rendered"])
def test_fine_tuning_starts_from_the_model_and_remembers_its_images(run, camera, method):
    write_dataset(Path("own"), camera=camera)
    run("train", "own", "--init", method, "--steps", 2, "-o", "model")
    tuned, start = load_model("model"), load_model(greycard.estimators.registry.shipped_path(method))
    layer = "0.histograms.first.weight" if method == "dense" else "0.hidden.weight"
    before, after = (model.weights[layer] for model in (start, tuned))
    assert 0 < np.abs(after - before).max() < 0.01
    assert tuned.trained_on == start.trained_on | {"own": 9}


@pytest.mark.parametrize("protocol", ["folds", "unseen"])
def test_protocols_test_each_image_once_and_never_train_on_it(run, camera, protocol):
    for seed, name in enumerate(("a-1", "a-2", "b-1")):
        write_dataset(Path("sets", name), 6, seed, camera=camera)
    for _, training, testing in protocols.splits_of(protocol, read_datasets([Path("sets")])):
        learned, tested = ({(part.name, name) for part in side for name in part.names} for side in (training, testing))
        assert (len(learned | tested), learned & tested) == (18, set())
    options = "--method", "cocoa-fast", "--method", "grey-world", "--steps", 20, "--errors", "errors.csv", "--json"
    first, second = records(run("evaluate", "sets", "--protocol", protocol, *options))
    assert (first["count"], first["trained_on"]) == (18, 0)
    assert second["difference"] == pytest.approx(second["mean"] - first["mean"])
    rows = list(csv.DictReader(Path("errors.csv").read_text().splitlines()))
    assert np.mean([float(row["error"]) for row in rows[18:]]) == pytest.approx(second["mean"], abs=1e-5)


def test_cocoa_learns_which_column_of_a_table_to_trust(run):
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.4, 0.9, (300, 3))
    columns = np.hstack([truth, truth * (1.3, 1, 0.8), rng.uniform(0.4, 0.9, (300, 3))])
    rows = [f"{index}," + ",".join(map(str, row)) for index, row in enumerate(columns)]
    Path("table.csv").write_text("\n".join(["name,r,g,b,mine_r,mine_g,mine_b,noise_r,noise_g,noise_b", *rows[:250]]))
    run("train", "table.csv", "--method", "cocoa", "--steps", 600, "-o", "model")
    fused = greycard.fuse(columns[250:, 3:].reshape(-1, 2, 3), "model")
    assert np.mean(list(map(angle, fused, truth[250:]))) < 1


@pytest.mark.parametrize("how", candidates.SELECTIONS)
def test_candidates_cover_the_lights(how):
    lights = np.random.default_rng(0).uniform((0.4, 1, 0.4), (0.7, 1, 0.7), (400, 3))
    chosen = candidates.select(lights, how)
    assert len(chosen) in (120, 121)
    assert np.mean([min(angle(light, other) for other in chosen) for light in lights[:20]]) < 1


@pytest.mark.parametrize("labelled", [True, False])
def test_adapting_finds_a_planted_daylight(run, camera, labelled):
    write_dataset(Path("shots"), 20, scale=SKEW)
    lights = write_dataset(Path("test"), 9, seed=1, scale=SKEW)
    if not labelled:
        Path("shots/labels.csv").unlink()
    run("adapt", "shots", "-o", "camera.json")
    found, truth = greycard.Camera.load("camera.json"), camera.matrix_daylight * SKEW
    assert angle(found.daylight, truth) < 0.6 * angle(camera.matrix_daylight, truth)

    wall = np.full((50, 50, 3), (0.3, 0.4, 0.3))  # One colour says nothing, so it shows what is known of the camera.
    adapted, blind = greycard.estimate(wall, camera=found), greycard.estimate(wall, encoding="linear")
    assert angle(adapted, truth) < adapted.radius < 0.9 * blind.radius
    (scores,) = records(run("evaluate", "test", "--json", "--camera", "camera.json"))
    assert scores["mean"] < records(run("evaluate", "test", "--json"))[0]["mean"] + 0.05
    assert scores["mean"] < 0.3 * np.mean([angle(light, lights.mean(0)) for light in lights])


def test_adapting_from_a_matrix_or_spectra(run, data):
    np.savetxt("matrix.txt", MATRIX)
    run("adapt", "--matrix", "matrix.txt", "--black-level", 64, "-o", "a.json")
    assert greycard.Camera.load("a.json") == greycard.Camera(xyz_to_camera=MATRIX, black_level=64)
    run("adapt", "--spectra", next((data / "spectra").rglob("*D810*")), "-o", "b.json")
    known = greycard.Camera.load(data / "thumbnails" / "tau-nikon-d810" / "camera.json")
    assert angle(greycard.Camera.load("b.json").daylight, known.matrix_daylight) < 4


def test_the_shipped_model_owns_up_to_its_training_images(run, data):
    assert "trained on 20 of these 20" in run("evaluate", data / "labelled-png").stderr


def test_a_matrix_adds_to_a_data_sets_camera_file(run):
    write_dataset(Path("shots"), 3, camera=greycard.Camera("Own", "Name", white_level=60000))
    np.savetxt("matrix.txt", MATRIX)
    run("adapt", "shots", "--matrix", "matrix.txt", "-o", "camera.json")
    found = greycard.Camera.load("camera.json")
    assert (found.name, found.white_level, np.allclose(found.xyz_to_camera, MATRIX)) == ("Own Name", 60000, True)


def test_the_papers_recipe_has_its_epochs_and_nothing_of_ours(run, monkeypatch, camera):
    write_dataset(Path("learn"), 10, camera=camera)
    recipes_used = []
    monkeypatch.setattr("greycard.training.cocoa_model.fit", lambda *given: recipes_used.append(given[3]))
    for method in ("cocoa", "cocoa-video"):
        run("train", "learn", "--method", method, "--recipe", "paper", "-o", method)
    assert recipes_used == [Recipe(3000, rate, 1e-5, anneals=False) for rate in (3e-3, 1e-4)]
    assert "paper's COCOA" in run("train", "learn", "--recipe", "paper", "-o", "dense", status=2).stderr


def test_python_trains_and_scores_as_the_commands_do(run, camera):
    write_dataset(Path("learn"), 12, camera=camera)
    lights = write_dataset(Path("test"), 5, seed=1, camera=camera)
    run("train", "learn", "--method", "cocoa-fast", "--steps", 40, "--seed", 3, "-o", "by-command")
    path = greycard.train("learn", "cocoa-fast", steps=40, seed=3, output="by-python")
    scores = greycard.evaluate("test", model=path)
    assert scores["mean"] == records(run("evaluate", "test", "--model", "by-command", "--json"))[0]["mean"]
    third = greycard.estimate(f"test/{scores['names'][2]}.png", camera=camera, model=path)
    assert scores["errors"][2] == pytest.approx(angle(third, lights[2]), abs=1e-3)
    assert [each["method"] for each in greycard.evaluate("test", ["grey-world"], model=path)] == [
        "grey-world",
        "by-python",
    ]
    for options, reason in (
        ({"steps": 0}, "steps"),
        ({"candidates": "all"}, "candidates"),
        ({"output": path}, "exists"),
    ):
        with pytest.raises(greycard.Error, match=reason):
            greycard.train("learn", **{"output": "other"} | options)


def test_the_shipped_backbone_is_the_published_one():
    published, shipped = from_the_hub(), pretrained_weights()
    assert shipped.keys() == published.keys()
    assert all(np.array_equal(shipped[name].ravel(), published[name].ravel()) for name in published)


def test_dense_learns_from_photos_too_and_leaves_its_backbone_as_it_was(run, camera, photo):
    write_dataset(Path("own"), camera=camera)
    save("good/a.png", photo)
    run("train", "own", "good", "--steps", 2, "-o", "model")
    model = load_model("model")
    assert (model.method, model.trained_on) == ("dense", {"own": 9, "good": 1})
    assert all(np.array_equal(model.weights[f"0.{MOBILENET}{name}"], old) for name, old in pretrained_weights().items())


@pytest.mark.parametrize("seed", range(5))
def test_the_photo_model_is_taught_through_the_correction_that_users_get(seed):
    rng = np.random.default_rng(seed)
    signal, chroma = rng.random((1, 500, 3), np.float32), rng.normal(0, (0.4, 0.1))
    expected = greycard.correct(signal, light_at(chroma, SRGB), encoding="srgb")
    linear, cast = (torch.tensor(values, dtype=torch.float32) for values in (SRGB.curve.decode(signal), chroma[None]))
    taught = SRGB.curve.encode(ColourError().corrected(linear, cast).numpy())
    assert 255 * abs(taught - expected).mean() < 1.5 < 255 * abs(signal - expected).mean()
