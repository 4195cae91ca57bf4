"""What `dense` does on sets that it has not seen, beyond its mean error.

python benchmarks/unseen.py [alternatives] [robustness] [adaptation]

GREYCARD_MODELS is the folder of the unseen protocol's models; the model card has its command.
"""

import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import DATA, run_chosen

from greycard import Camera
from greycard.colour.angles import from_chroma, recovery_error, to_chroma
from greycard.core.arrays import evenly_spaced
from greycard.datasets.dataset import read_dataset, read_datasets
from greycard.estimators import registry
from greycard.evaluation.scoring import estimates_of, score
from greycard.fitting import shots as fitting

MODELS = Path(os.environ.get("GREYCARD_MODELS", "models"))
SETS = {"gehler": "gehler-*", "nus": "nus-*", "cube": "cube-*", "tau": "tau-nikon-d810"}
OFFSETS = ([-0.2, 0.2, 0.4], [-0.4, -0.2, 0.2], [-0.25, 0.25, 0.5], [-0.5, -0.25, 0.25], [-0.3, 0.3, 0.6])


def _model(family):
    return registry.load("dense", MODELS / f"dense-unseen-{family}-seed-0.safetensors")


def _sets():
    for family, pattern in SETS.items():
        yield family, _model(family), read_datasets(sorted(DATA.glob(f"thumbnails/{pattern}")))


def _mean(model, datasets):
    return np.concatenate([score(model, dataset).errors for dataset in datasets]).mean()


def alternatives():
    """The fixed offsets are the best of five triples, picked afterwards, which favours them."""
    for family, model, datasets in _sets():
        hits = []
        for dataset in datasets:
            for light, truth in zip(estimates_of(model, dataset), dataset.lights, strict=True):
                if recovery_error(light.illuminant, truth) > 5:
                    ours = any(recovery_error(other.illuminant, truth) <= 3 for other in light.alternatives)
                    moved = from_chroma(to_chroma(light.illuminant) + np.multiply.outer(OFFSETS, (1, -0.07)))
                    hits.append([ours, *(recovery_error(moved, truth).min(1) <= 3)])
        ours, *fixed = np.mean(hits, 0)
        print(
            f"{family}: {len(hits)} errors over 5 degrees; alternatives find {ours:.0%}, offsets {max(fixed):.0%}",
            flush=True,
        )


def _filtered(pixels, operation):
    """Blacked-out pixels are missing, so they stay so and do not darken their neighbours."""
    real = (pixels.min(2) > 0).astype(np.float32)
    weight = operation(real)[..., None]
    return operation(pixels * real[..., None]) / np.maximum(weight, 1e-6) * (weight > 0.9)


def _changes(rng):
    def noisy(pixels):
        return pixels + rng.normal(size=pixels.shape) * np.sqrt(pixels / 4000 + 1e-7) * (pixels > 0)

    return {
        "shot noise (white is 4,000 electrons)": noisy,
        "blur (sigma 1/128 of the side)": lambda p: _filtered(p, lambda x: cv2.GaussianBlur(x, (0, 0), len(p) / 128)),
        "crop to 85% of each side": lambda p: p[
            len(p) * 3 // 40 : -len(p) * 3 // 40, p.shape[1] * 3 // 40 : -p.shape[1] * 3 // 40
        ],
        "mirrored": lambda p: p[:, ::-1],
        "upside down": lambda p: p[::-1],
    }


def _changed(dataset, change):
    def read(row):
        image = dataset.read(row)
        return image.replace(pixels=change(image.pixels.astype(np.float32)))

    return replace(dataset, read=read)


def robustness():
    for family, model, datasets in _sets():
        datasets = [dataset.subset(np.arange(0, len(dataset), 1 if family == "gehler" else 3)) for dataset in datasets]
        base = _mean(model, datasets)
        for name, change in _changes(np.random.default_rng(0)).items():
            print(f"{family}: {name}: {_mean(model, [_changed(d, change) for d in datasets]) - base:+.2f}", flush=True)
    larger, model = read_dataset(DATA / "labelled-png"), _model("tau")
    for size in ((192, 128), (96, 64)):
        for name, kind in (("nearest", cv2.INTER_NEAREST), ("bilinear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA)):
            smaller = _changed(
                larger, lambda p, s=size, k=kind: _filtered(p, lambda x: cv2.resize(x, s, interpolation=k))
            )
            print(
                f"labelled-png: {name} to {size}: {_mean(model, [smaller]) - _mean(model, [larger]):+.2f}", flush=True
            )


def adaptation_of(model, dataset, draws=5):
    """Mean errors on the shots that were not drawn, averaged over the draws."""
    blind = dataset.with_camera(Camera())
    tested = evenly_spaced(len(dataset), 500)
    errors = {name: score(model, own.subset(tested)).errors for name, own in (("matrix", dataset), ("nothing", blind))}
    rows = []
    for seed in range(draws):
        drawn = np.random.default_rng(seed).permutation(len(dataset))[:50]
        kept = ~np.isin(tested, drawn)
        row = {name: values[kept].mean() for name, values in errors.items()}
        for start, own in (("", blind), ("matrix and ", dataset)):
            cameras = {
                "50 unlabelled": fitting.from_unlabelled(fitting.Shots(own.subset(drawn).images()), model),
                "10 labelled": fitting.from_labelled(
                    fitting.Shots(own.subset(drawn[:10]).images()), own.lights[drawn[:10]], model
                ),
            }
            row |= {
                start + name: _mean(model, [own.subset(tested[kept]).with_camera(c)]) for name, c in cameras.items()
            }
        rows.append(row)
    return ", ".join(f"{name} {np.mean([row[name] for row in rows]):.2f}" for name in rows[0])


def adaptation():
    gehler = [dataset.with_camera(Camera()) for dataset in read_datasets(sorted(DATA.glob("thumbnails/gehler-*")))]
    print(f"gehler with nothing known: {_mean(_model('gehler'), gehler):.2f}")
    for name in ("gehler-canon-5d", "tau-nikon-d810"):
        dataset = read_dataset(DATA / "thumbnails" / name)
        print(f"{name}: {adaptation_of(_model(dataset.family), dataset)}", flush=True)


if __name__ == "__main__":
    run_chosen({part.__name__: part for part in (alternatives, robustness, adaptation)})
