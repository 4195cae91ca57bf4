"""Choosing COCOA's inputs from a pool: each round adds the one that most lowers the error on held-out rows.

A kernel regression stands in for the network, since it is fitted in milliseconds and has no seed to be lucky with.
"""

import timeit
from collections.abc import Sequence

import numpy as np

from greycard.colour.angles import from_chroma, recovery_error, to_chroma
from greycard.core.image import Image
from greycard.datasets.inputs import VALIDATION, InputsTable
from greycard.errors import InputError, ModelError
from greycard.estimators import baselines, cocoa, grey_edge, registry
from greycard.types import Array, Progress, quiet

POOL = (
    *grey_edge.NAMED,
    *baselines.NAMED,
    *(f"grey-edge:{n},{p},{sigma}" for n in (1, 2) for p in (0.5, 2, 6) for sigma in (1, 3)),
    "grey-edge:0,0.5,0",
    "grey-edge:0,13,2",
)
"""What is tried on pictures when the user names no inputs."""
PARTS = 5
MOST_ROWS = 1000
REACH = 0.35
"""The distance in log-chroma, averaged over inputs, at which two pictures stop being alike."""
RIDGE = 0.1
_TIMED_SHAPE = (171, 256, 3)
_TIMED_RUNS = 20


def _held_out(table: InputsTable, rng: np.random.Generator) -> list[Array]:
    """The table's own validation split; else each of its folds, which keep scenes apart; else random fifths."""
    is_validation = table.splits == VALIDATION
    if 0 < is_validation.sum() < len(table):
        return [is_validation]
    parts = table.folds if len(np.unique(table.folds)) > 1 else rng.permutation(len(table)) % PARTS
    return [parts == part for part in np.unique(parts)]


def _error(chroma: Array, lights: Array, held_out: Sequence[Array]) -> float:
    """Mean degrees on the held-out rows, when the rest teach how far the light is from the inputs' mean."""
    features, middle = chroma.reshape(len(chroma), -1), chroma.mean(1)
    features = features - features.mean(0)
    products = features @ features.T
    squares = products.diagonal()
    distances = (squares[:, None] + squares - 2 * products) / chroma.shape[1]
    likeness = products + np.exp(-distances / (2 * REACH**2))
    offsets, errors = to_chroma(lights) - middle, []
    for held in held_out:
        system = likeness[np.ix_(~held, ~held)] + RIDGE * np.eye((~held).sum())
        predicted = middle[held] + likeness[np.ix_(held, ~held)] @ np.linalg.solve(system, offsets[~held])
        errors.append(recovery_error(from_chroma(predicted), lights[held]))
    return float(np.concatenate(errors).mean())


def select(table: InputsTable, count: int, seed: int, progress: Progress = quiet) -> dict[str, float]:
    """`count` of the table's inputs in the order that they were chosen, each with the error once it had joined."""
    if count > len(table.inputs):
        raise InputError(f"cannot select {count} inputs from a pool of {len(table.inputs)}: {', '.join(table.inputs)}")
    if len(table) < PARTS:
        raise InputError(f"selecting inputs needs at least {PARTS} training rows; there are {len(table)}")
    rng = np.random.default_rng(seed)
    table = table.subset(np.sort(rng.permutation(len(table))[:MOST_ROWS]))
    chroma, held_out = to_chroma(table.stills), _held_out(table, rng)
    chosen: dict[int, float] = {}
    while len(chosen) < count:
        others = [index for index in range(len(table.inputs)) if index not in chosen]
        error, best = min((_error(chroma[:, [*chosen, index]], table.lights, held_out), index) for index in others)
        chosen[best] = error
        progress("selecting inputs", len(chosen), count)
    return {table.inputs[index]: round(error, 3) for index, error in chosen.items()}


def milliseconds(method: str, names: Sequence[str]) -> float | None:
    """What these inputs cost together on a picture of the working size. None if greycard cannot compute them."""
    try:
        inputs = cocoa.InputEstimators(method, names, registry.shipped)
    except ModelError:
        return None
    picture = Image(np.random.default_rng(0).uniform(0.05, 0.8, _TIMED_SHAPE), encoding="linear")
    return 1000 * min(timeit.repeat(lambda: inputs.measure(picture), number=1, repeat=_TIMED_RUNS))
