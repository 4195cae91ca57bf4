"""`estimate_series` against single estimates, on sets in shooting order that the model has not seen.

python benchmarks/series.py [tau] [gehler] [cube] [nus] [rooms]

GREYCARD_MODELS is the folder of the unseen protocol's models; the model card has its command.
The settings were chosen on Gehler and the IMX135. Every other camera is a test.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, run_chosen

import greycard
from greycard.colour.angles import recovery_error
from greycard.datasets.dataset import read_dataset, read_datasets

MODELS = Path(os.environ.get("GREYCARD_MODELS", "models"))
MOST_LOSS, LEAST_FIELD_GAIN, MOST_STEP = 0.03, 0.08, 0.4
SAME_LIGHT, OTHER_ROOM = 0.5, 8.0
"""Degrees between labels."""
ROOM_SHOTS = 5


def _lights(dataset):
    """N x 3 lights from single estimates, and from the series."""
    model = MODELS / f"dense-unseen-{dataset.family}-seed-0.safetensors"
    alone = [greycard.estimate(image, model=model).illuminant for image in dataset.images()]
    in_series = [light.illuminant for light in greycard.estimate_series(dataset.images(), model=model)]
    return np.array(alone), np.array(in_series)


def _verdict(is_met):
    return "met" if is_met else "MISSED"


def _report(name, truths, alone, in_series, least_gain=None):
    before, after = (recovery_error(lights, truths).mean() for lights in (alone, in_series))
    limit = before + MOST_LOSS if least_gain is None else before * (1 - least_gain)
    is_steady = recovery_error(truths[1:], truths[:-1]) <= SAME_LIGHT
    jump, step = (recovery_error(lights[1:], lights[:-1])[is_steady].mean() for lights in (alone, in_series))
    print(
        f"{name}: error {before:.3f} alone, {after:.3f} in series ({_verdict(after <= limit)}); "
        f"step {jump:.2f} alone, {step:.2f} in series, over {is_steady.sum()} pairs ({_verdict(step <= MOST_STEP)})",
        flush=True,
    )


def family(name):
    parts = []
    for dataset in read_datasets(sorted(DATA.glob(f"thumbnails/{name}-*"))):
        columns = dataset.lights, *_lights(dataset)
        parts.append(columns)
        if name == "tau":
            _report(dataset.name, *columns)
        if dataset.name == "tau-nikon-d810":
            is_field = np.char.find(dataset.names, "_field_") >= 0
            _report("its field scenes", *(column[is_field] for column in columns), LEAST_FIELD_GAIN)
    if name != "tau":
        _report(name, *(np.concatenate(column) for column in zip(*parts, strict=True)))


def rooms(pairs=40):
    """Two runs of shots under clearly different lights, one straight after the other."""
    dataset = read_dataset(DATA / "thumbnails" / "tau-nikon-d810")
    blocks = np.arange(len(dataset) // ROOM_SHOTS * ROOM_SHOTS).reshape(-1, ROOM_SHOTS)
    steady = [block for block in blocks if recovery_error(dataset.lights[block], dataset.lights[block[0]]).max() < 1]
    rng, model = np.random.default_rng(0), MODELS / "dense-unseen-tau-seed-0.safetensors"
    merged, straying, pulls = 0, 0, []
    while len(pulls) < pairs:
        first, second = rng.choice(steady, 2)
        if recovery_error(dataset.lights[first[0]], dataset.lights[second[0]]) < OTHER_ROOM:
            continue
        one, other, both = (
            greycard.estimate_series(map(dataset.image, shots), model=model)
            for shots in (first, second, [*first, *second])
        )
        merged += both[ROOM_SHOTS // 2].scene == both[ROOM_SHOTS + ROOM_SHOTS // 2].scene
        straying += both[ROOM_SHOTS - 1].scene == both[ROOM_SHOTS].scene
        apart, joined = ([light.illuminant for light in lights] for lights in (one + other, both))
        pulls.append(recovery_error(apart, joined).mean())
    print(
        f"two rooms: of {pairs} pairs, {merged} have their middle shots in one scene and {straying} the two at the "
        f"door; each room moves the other by {np.mean(pulls):.2f} degree"
    )


if __name__ == "__main__":
    run_chosen({name: partial(family, name) for name in ("tau", "gehler", "cube", "nus")} | {"rooms": rooms})
