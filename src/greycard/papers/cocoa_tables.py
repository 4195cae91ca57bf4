"""COCOA's Tables II and III."""

import numpy as np

from greycard.colour.angles import recovery_error
from greycard.errors import require
from greycard.estimators import cocoa
from greycard.evaluation.metrics import compare, summarise, summarise_runs
from greycard.papers import unsupervised_combiners as combiners
from greycard.papers.context import SEEDS, Context, CrossValidated, Rows, published, quoted

_INPUTS = {
    "shades-of-grey": (4.58, 2.58, 3.26, 14.18, 22.79),
    "grey-world": (4.78, 3.65, 3.94, 10.76, 24.91),
    "grey-edge-1": (3.94, 2.85, 3.14, 11.70, 23.37),
    "grey-edge-1-fast": (4.09, 3.15, 3.40, 10.44, 18.91),
    "grey-edge-2": (4.12, 3.31, 3.51, 10.41, 17.77),
    "general-grey-world": (4.40, 2.89, 3.30, 14.07, 22.40),
    "general-grey-world-fast": (4.79, 3.67, 3.96, 13.42, 25.03),
    "white-patch": (6.36, 3.93, 4.68, 19.37, 45.78),
}
# Each choice, with its published figures when made once for the set and when made for each image.
_UNSUPERVISED = {
    "nearest-2": (combiners.nearest(0), (3.93, 2.88, 3.15, 11.00, 19.99), (4.04, 2.54, 2.95, 13.27, 22.07)),
    "nearest-10%": (combiners.nearest(10), (3.98, 2.63, 3.07, 11.73, 20.80), (4.01, 2.55, 2.96, 12.84, 21.97)),
    "nearest-30%": (combiners.nearest(30), (3.98, 2.68, 3.07, 11.90, 21.49), (4.02, 2.65, 3.01, 12.84, 22.65)),
    "no-1-max": (combiners.no_max(1), (4.03, 2.84, 3.27, 11.49, 20.57), (3.96, 2.71, 3.10, 12.15, 21.32)),
    "no-2-max": (combiners.no_max(2), (3.98, 2.63, 3.07, 11.73, 20.80), (3.90, 2.49, 2.98, 11.63, 20.83)),
    "median": (combiners.median, (3.94, 2.85, 3.14, 11.70, 23.37), (3.89, 2.66, 3.03, 11.71, 20.83)),
}
_SUPERVISED = {
    "lms": (4.27, 2.62, 2.95, 11.95, 68.72),
    "elm": (4.10, 3.01, 3.17, 12.15, 22.71),
    "svr-linear": (3.51, 2.87, 2.96, 9.17, 16.51),
    "svr-rbf": (3.26, 2.45, 2.61, 9.32, 18.16),
}
_GUIDED = {
    "natural-image-statistics": (4.07, 2.98, None, None, 20.37),
    "bianco-2010": (4.09, 2.93, None, None, 20.44),
    "bianco-2008": (3.89, 2.63, None, None, 20.68),
    "multi-cue": (3.25, 2.20, 2.55),
}
# The table, whether its folds are the published ones, and the published figures.
_STILLS = {
    "gehler": ("gehler", True, (2.66, 1.78, 1.95, 8.54, 21.45)),
    "gehler-fast": ("gehler-fast", True, (2.70, 1.77, 1.96, 8.84, 17.71)),
    "gehler-advanced": ("gehler-learned", True, (1.60, 1.04, None, None, 14.32)),
    "nus": ("nus", True, (2.41, None, None, None, 18.47)),
    "nus-fast": ("nus-fast", True, (2.38, None, None, None, 16.10)),
    "nus-scene-disjoint": ("nus", False, ()),
    "nus-fast-scene-disjoint": ("nus-fast", False, ()),
}


def inputs(context: Context) -> Rows:
    tables, rows = {False: context.table("gehler"), True: context.table("gehler-fast")}, {}
    for name, figures in _INPUTS.items():
        table = tables[name.endswith("-fast")].select([name.removesuffix("-fast")])
        rows[name] = summarise(recovery_error(table.stills[:, 0], table.lights)) | published(*figures)
    return rows


def direct_combiners(context: Context) -> Rows:
    require("train", "sklearn")
    from greycard.papers.supervised_combiners import fit_and_combine

    table = context.table("gehler").select(cocoa.default_inputs("cocoa"))
    committee = recovery_error(combiners.combine(table.stills, combiners.everyone), table.lights)
    rows = {"committee": summarise(committee) | published(4.18, 3.00, 3.42, 11.15, 20.55)}
    for name, (choice, once, each) in _UNSUPERVISED.items():
        for scope, figures in (("global", once), ("per-image", each)):
            lights = combiners.combine(table.stills, choice, per_image=scope == "per-image")
            rows[f"{name}-{scope}"] = summarise(recovery_error(lights, table.lights)) | published(*figures)
    for count, (name, figures) in enumerate(_SUPERVISED.items(), 1):
        lights = np.empty((SEEDS, len(table), 3))
        for seed in range(SEEDS):
            for held in (table.folds == fold for fold in np.unique(table.folds)):
                lights[seed, held] = fit_and_combine(
                    name, table.stills[~held], table.lights[~held], table.stills[held], seed
                )
        rows[name] = summarise_runs(recovery_error(lights, table.lights)) | published(*figures)
        context.progress("fitting", count, len(_SUPERVISED))
    return rows | quoted(_GUIDED)


def stills(context: Context) -> Rows:
    rows = {}
    for name, (file, as_published, figures) in _STILLS.items():
        table = context.table(file)
        if "learned" not in file:
            table = table.select(cocoa.default_inputs(file))
        errors = CrossValidated.train(context, table, table.published_folds if as_published else table.folds).errors()
        alone = recovery_error(table.stills, table.lights[:, None])
        best = int(alone.mean(0).argmin())
        rows[name] = summarise_runs(errors) | published(*figures)
        rows[name] |= {"against": table.inputs[best]} | compare(errors.mean(0), alone[:, best])
    context.notes.append("The Wilcoxon test is against each row's best input, on errors averaged over the seeds.")
    context.notes.append("The published NUS folds put one scene on both sides, through different cameras.")
    return rows
