"""The multi-hypothesis poster's tables, on the 64 x 64 thumbnails."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from greycard.datasets.dataset import Dataset
from greycard.estimators import candidates, registry
from greycard.estimators.model_file import Model
from greycard.estimators.multi_hypothesis import NAME
from greycard.evaluation.metrics import compare, summarise
from greycard.evaluation.protocols import cross_validate, folds
from greycard.evaluation.scoring import Scores, score
from greycard.papers.context import Context, Rows, published

_COLUMNS = "mean median trimean best25 worst25"
_SHOWN = 7


def _pretrained(context: Context, *families: str) -> Model:
    steps = context.steps(1000)
    from greycard.training.multi_hypothesis import STEPS
    from greycard.training.options import Options
    from greycard.training.recipes import train

    options = Options(NAME, steps=steps * STEPS // 1000, portable=True)
    return train(context.thumbnails(*families), options, progress=context.progress)


def _fine_tuned(context: Context, init: Model, datasets: Sequence[Dataset]) -> Scores:
    from greycard.training.options import Options

    # By the largest camera, not by all: cameras show the same scenes, and more passes over those do not help.
    options = Options(NAME, steps=context.steps(max(map(len, datasets)) // 3), init=init)
    return cross_validate(list(folds(datasets)), options, progress=context.progress)


def _row(scores: Scores, *figures: float) -> dict[str, Any]:
    means = [scores.errors[scores.cameras == name].mean() for name in np.unique(scores.cameras)]
    geometric = {"geometric_mean_of_cameras": float(np.exp(np.log(means).mean()))} if len(means) > 2 else {}
    return summarise(scores.errors) | geometric | published(*figures, names=_COLUMNS)


def _draw_qualitative(context: Context, scores: Scores) -> None:
    """The poster's figure: test images at even steps from the least error to the greatest."""
    from greycard.papers.plots import qualitative_plot

    picks = np.argsort(scores.errors)[np.linspace(0, len(scores.errors) - 1, _SHOWN).round().astype(int)]
    rows = {name: (dataset, row) for dataset in context.thumbnails("gehler") for row, name in enumerate(dataset.names)}
    images = [dataset.image(row) for dataset, row in (rows[name] for name in scores.names[picks])]
    context.draw("multi-hypothesis-cases", qualitative_plot(images, scores.lights[picks], scores.truths[picks]))


def accuracy(context: Context) -> Rows:
    gehler = _fine_tuned(context, _pretrained(context, "nus", "cube", "tau"), context.thumbnails("gehler"))
    _draw_qualitative(context, gehler)
    start, nus = _pretrained(context, "gehler", "cube", "tau"), context.thumbnails("nus")
    each = Scores.joined([_fine_tuned(context, start, [camera]) for camera in nus])
    shared = _fine_tuned(context, start, nus)
    context.notes.append(
        "Every row is pre-trained on the other three sets. Without that, the paper has 2.35 on Gehler."
    )
    return {
        "gehler": _row(gehler, 2.10, 1.32),
        "nus-per-camera": _row(each, 2.35, 1.48, 1.67, 0.47, 5.71),
        "nus-shared": _row(shared, 2.22, 1.33, 1.53, 0.44, 5.49)
        | {"against": "nus-per-camera"}
        | compare(shared.errors, each.errors),
    }


def adaptation(context: Context) -> Rows:
    estimator = registry.from_model(_pretrained(context, "nus", "gehler"))
    cube, rows = context.thumbnails("cube")[0], {}
    for how in candidates.SELECTIONS:
        parts = []
        for fold in np.unique(cube.folds):
            camera = replace(cube.camera, candidates=candidates.select(cube.lights[cube.folds != fold], how))
            parts.append(score(estimator, cube.subset(cube.folds == fold).with_camera(camera), context.progress))
        rows[f"cube-{how}"] = _row(Scores.joined(parts), *((2.07, 1.31, 1.43, 0.41, 5.12) if how == "k-means" else ()))
    rows["cube-matrix-only"] = _row(score(estimator, cube, context.progress))
    context.notes.append("Cube+ folds stand in for the Cube challenge. Its Canon 550D is a near twin of NUS's 600D.")
    return rows
