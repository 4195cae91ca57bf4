"""COCOA's Table IV and Figure 8, on the Burst Color Constancy set."""

from dataclasses import replace
from typing import Any

import numpy as np

from greycard.colour.angles import recovery_error, unit
from greycard.datasets.inputs import TEST, TRAIN, VALIDATION, InputsTable
from greycard.errors import require
from greycard.estimators import cocoa, grey_edge
from greycard.evaluation.metrics import summarise_runs
from greycard.papers.context import SEEDS, Context, Rows, published, quoted
from greycard.types import Array

_PUBLISHED = {
    "average-before": (4.20, 3.15, 12.32),
    "median-before": (4.10, 2.68, 13.12),
    "gaussian-before": (4.23, 3.03, 12.37),
    "gaussian-centre-before": (3.98, 2.90, 11.51),
    "lstm-before": (2.77, 2.06, 8.46),
    "average-after": (2.83, 2.11, 7.79),
    "median-after": (2.88, 2.05, 9.12),
    "gaussian-after": (2.88, 2.17, 7.82),
    "gaussian-centre-after": (2.67, 1.91, 8.08),
    "cocoa-video": (2.61, 1.66, 8.81),
    "cocoa-video-fast": (2.66, 1.88, 8.44),
    cocoa.PLUS: (),
}
_SAME_LIGHT_DEGREES = 1e-4
_FRAME_PIXELS = 256 * 192
_TABLE_V = {
    "prinet": (7.51, 6.94, 20.70),
    "temporal-grayness-index": (4.73, 2.96, 17.42),
    "temporal-ffcc": (3.35, 1.70, 17.41),
    "rcc-net": (2.74, 2.23, 8.21),
    "bcc-net": (1.99, 1.21, 6.34),
}


def burst_table(context: Context, name: str) -> InputsTable:
    return context.table("burst-fast" if name.endswith("-fast") else "burst").select(cocoa.default_inputs(name))


def held_out_lights(context: Context, name: str, table: InputsTable, seeds: int = SEEDS) -> Array:
    """Seeds x N x 3, from networks trained on the training split and chosen on the validation split."""
    require("train", "torch")
    import torch

    from greycard.models.cocoa import network_of
    from greycard.papers.temporal import Pooled
    from greycard.training import cocoa as training

    recipe = training.recipe_for(name if name in cocoa.VIDEO else "cocoa-video")
    recipe = replace(recipe, steps=context.steps(recipe.steps))
    if name == "lstm-before":  # Its first layer sees no estimates.
        recipe = replace(recipe, whiten=0)
    runs = [training.Run(*(np.flatnonzero(table.splits == s) for s in (TRAIN, VALIDATION)))] * (seeds * recipe.members)
    torch.manual_seed(0)
    network = (network_of if name in cocoa.VIDEO else Pooled)(name, len(runs), len(table.inputs))
    training.fit(network, table, runs, recipe, 0, context.progress)
    lights = training.predict(network, np.array([table.estimates] * len(runs)), np.array([table.present] * len(runs)))
    return np.asarray(unit(lights).reshape(seeds, recipe.members, -1, 3).mean(1))


def _row(context: Context, name: str) -> dict[str, Any]:
    table = burst_table(context, name)
    errors, tested = recovery_error(held_out_lights(context, name, table), table.lights), table.splits == TEST
    new = recovery_error(table.lights[:, None], table.lights[table.splits == TRAIN]).min(1) > _SAME_LIGHT_DEGREES
    row = summarise_runs(errors[:, tested]) | published(*_PUBLISHED[name], names="mean median p95")
    row["validation_mean"] = float(errors[:, table.splits == VALIDATION].mean())
    if (tested & new).any():
        row |= {
            "unseen_lights_count": int((tested & new).sum()),
            "unseen_lights_mean": float(errors[:, tested & new].mean()),
        }
    return row


def strategies(context: Context) -> Rows:
    context.notes.append("cocoa-video is Table IV's LSTM after the fusion. Unseen lights are in no training sequence.")
    return {name: _row(context, name) for name in _PUBLISHED} | quoted(_TABLE_V, "mean median p95")


def _operations(method: str) -> tuple[float, float]:
    """Millions of multiplications and additions for one new frame: in the inputs, and in the network."""
    cues = [cue for name in cocoa.default_inputs(method) if (cue := cocoa.cue_of(method, name))]
    each = sum(1 + (cue.p if 1 < cue.p < np.inf else 0) for cue in cues)
    for sigma in {cue.sigma for cue in cues} - {0}:
        orders = {cue.n for cue in cues if cue.sigma == sigma}
        passes = max(orders) + 1 + sum(order + 1 for order in orders)
        each += 2 * passes * grey_edge.derivative_taps(sigma).shape[1] + sum(2 * order + 3 for order in orders if order)
    from greycard.models.cocoa import network_of
    from greycard.training.cocoa import recipe_for

    weights = sum(values.numel() for values in network_of(method, recipe_for(method).members, len(cues)).parameters())
    return 3 * _FRAME_PIXELS * each / 1e6, 2 * weights / 1e6


def cost(context: Context) -> Rows:
    from greycard.papers.plots import cost_plot

    rows = {name: _row(context, name) for name in cocoa.VIDEO}
    for name, row in rows.items():
        in_inputs, in_network = _operations(name)
        row |= {"million_operations": in_inputs + in_network, "network_share": in_network / (in_inputs + in_network)}
    rows["cocoa-video-fast"]["published"]["million_operations"] = 16.6
    points = {name: (row["million_operations"], row["mean"]) for name, row in rows.items()}
    context.draw("cocoa-cost", cost_plot(points, {"COCOA-VH-fast": (16.6, 2.66), "BCC-Net": (3277.1, 1.99)}))
    context.notes.append("Operations are for one 256 x 192 frame. The paper's text gives counts for two methods only.")
    return rows
