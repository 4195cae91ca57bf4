"""COCOA's Figures 3 to 7 and 9 to 11, and Table VI."""

import numpy as np

from greycard.colour.angles import from_arc, green_normalised, recovery_error, to_arc
from greycard.datasets.inputs import TEST, InputsTable
from greycard.errors import require
from greycard.estimators import cocoa
from greycard.evaluation.metrics import summarise, summarise_runs
from greycard.papers.cocoa_video import burst_table, held_out_lights
from greycard.papers.context import Context, CrossValidated, Rows, published
from greycard.types import Array

_RADII = np.linspace(0, 0.1, 11)
_DIRECTIONS = np.arange(0, 360, 10)
# Table VI: the average slope and the axis of symmetry, for the inputs in their usual order.
_SENSITIVITY = {
    "gehler": [(1.4410, 30), (2.9751, 10), (6.1226, 80), (2.3920, 30), (4.3267, 30), (1.4736, 20)],
    "nus": [(1.2218, 20), (1.2795, 40), (2.5606, 50), (1.0348, 30), (3.1130, 50), (2.4321, 130)],
}


def _stills(context: Context, name: str = "gehler") -> InputsTable:
    require("train", "torch", "matplotlib")
    return context.table(name).select(cocoa.default_inputs("cocoa"))


def training_size(context: Context) -> Rows:
    table = _stills(context)
    from greycard.papers.plots import curve_plot

    rows = {
        f"1/{part}": summarise_runs(CrossValidated.train(context, table, table.folds, seeds=5, share=1 / part).errors())
        for part in (1, 2, 4, 8, 16, 32)
    }
    rows["1/1"] |= published(2.66)
    best = float(recovery_error(table.stills, table.lights[:, None]).mean(0).min())
    context.draw("cocoa-training-size", curve_plot([("share of the training images", rows)], best))
    context.notes.append(f"The best input scores {best:.2f}. The paper stays ahead of it down to 1/8, and not at 1/16.")
    return rows


def _surfaces(trained: CrossValidated, context: Context) -> Array:
    """Inputs x radii x directions: the mean error when one input is moved that far, that way, in ARC space."""
    stills, angles = trained.table.stills, np.radians(_DIRECTIONS)
    surfaces = np.empty((stills.shape[1], len(_RADII), len(angles)))
    for which, surface in enumerate(surfaces):
        start, moved = to_arc(stills[:, which]), stills.copy()
        for (step, turn), _ in np.ndenumerate(surface):
            shift = np.degrees(_RADII[step]) * np.array([np.cos(angles[turn]), np.sin(angles[turn])])
            moved[:, which] = green_normalised(from_arc(start + shift))
            surface[step, turn] = trained.errors(moved).mean()
        context.progress("moving each input", which + 1, len(surfaces))
    return surfaces


def _slopes(surfaces: Array) -> Array:
    """Inputs x directions: degrees of error for each radian of movement."""
    return np.asarray(np.abs(np.diff(surfaces, axis=1)).mean(1) / _RADII[1])


def sensitivity(context: Context) -> Rows:
    rows = {}
    for name, figures in _SENSITIVITY.items():
        table = _stills(context, name)
        from greycard.papers.plots import surface_plot

        surfaces = _surfaces(CrossValidated.train(context, table, table.published_folds, seeds=1), context)
        for method, surface, slopes, known in zip(table.inputs, surfaces, _slopes(surfaces), figures, strict=True):
            axis = int(_DIRECTIONS[slopes.reshape(2, -1).sum(0).argmin()])
            row = {"mean": float(surface[0, 0]), "slope": float(slopes.mean()), "axis": axis}
            rows[f"{name}/{method}"] = row | published(*known, names="slope axis")
        context.draw(f"cocoa-sensitivity-{name}", surface_plot(table.inputs, np.degrees(_RADII), _DIRECTIONS, surfaces))
    return rows


def cardinality(context: Context) -> Rows:
    table = _stills(context)
    from greycard.papers.plots import curve_plot
    from greycard.training.cocoa_data import joined, measured

    # The order is the paper's, from its Table VI, so that no test error of ours chooses the inputs.
    order = [table.inputs[index] for index in np.argsort([slope for slope, _ in _SENSITIVITY["gehler"]])]
    fewer = {
        f"{len(order) - dropped} of 6": summarise_runs(
            CrossValidated.train(context, table.select(order[dropped:]), table.folds).errors()
        )
        for dropped in range(len(order))
    }
    fewer["6 of 6"] |= published(2.66, 1.78, 1.95)
    levels = {
        level: [f"grey-edge:{n},{level},{level}" for n in range(3)] + [f"grey-edge:0,{level},0"] for level in (1, 5, 9)
    }
    names = ["white-patch", *levels[1], *levels[5], *levels[9]]
    wide = joined([measured(dataset, "cocoa", names, context.progress) for dataset in context.thumbnails("gehler")])
    more = {
        label: summarise_runs(CrossValidated.train(context, wide.select(names[:count]), wide.folds).errors())
        for label, count in (("low", 5), ("low+medium", 9), ("low+medium+high", 13))
    }
    context.draw("cocoa-cardinality", curve_plot([("inputs kept", fewer), ("settings of p and sigma", more)]))
    context.notes.append(
        "The low, medium and high inputs are not in estimates/, so they come from the 64 x 64 thumbnails."
    )
    return fewer | more


def _extremes(errors: Array) -> dict[str, Array]:
    order = np.argsort(errors)
    return {"worst": order[:-4:-1], "best": order[:3]}


def cases(context: Context) -> Rows:
    table = _stills(context)
    from greycard.papers.plots import burst_cases_plot, still_cases_plot

    rows = {}
    lights = CrossValidated.train(context, table, table.folds, seeds=1).lights()[0]
    errors = recovery_error(lights, table.lights)
    images = {
        name: (dataset, index) for dataset in context.thumbnails("gehler") for index, name in enumerate(dataset.names)
    }
    for kind, picks in _extremes(errors).items():
        rows[f"stills-{kind}"] = summarise(errors[picks]) | {"names": table.names[picks].tolist()}
        shown = [dataset.image(index) for dataset, index in (images[name] for name in table.names[picks])]
        context.draw(f"cocoa-cases-stills-{kind}", still_cases_plot(shown, table.subset(picks), lights[picks]))
    rows["stills-worst"] |= published(21.45, names="max")

    bursts = burst_table(context, "cocoa-video")
    tested = bursts.splits == TEST
    lights, bursts = held_out_lights(context, "cocoa-video", bursts, seeds=1)[0, tested], bursts.subset(tested)
    errors = recovery_error(lights, bursts.lights)
    for kind, picks in _extremes(errors).items():
        rows[f"bursts-{kind}"] = summarise(errors[picks]) | {"names": bursts.names[picks].tolist()}
        context.draw(f"cocoa-cases-bursts-{kind}", burst_cases_plot(bursts.subset(picks), lights[picks]))
    context.notes.append(
        "Stills are shown from the 64 x 64 thumbnails. The bursts have no pixels, so only their ARC plots."
    )
    return rows
