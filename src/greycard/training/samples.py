"""Data sets reduced to what the image models see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from greycard.colour.angles import to_chroma
from greycard.datasets.dataset import Dataset
from greycard.errors import InputError
from greycard.estimators.base import require_sensor_data
from greycard.estimators.common_space import daylight_of_labels, known_daylight
from greycard.estimators.sampling import CENTRES, SIDE, Sampling, sample
from greycard.types import Array, Progress, quiet


@dataclass(frozen=True, eq=False)
class Samples:
    """One camera's N x 3 x 64 x 64 samples and their lights, both in the camera's own RGB."""

    space: str
    pixels: Array
    lights: Array
    daylight: Array
    family: str = ""

    def __len__(self) -> int:
        return len(self.lights)

    @cached_property
    def chroma(self) -> Array:
        """The lights in the common space."""
        return to_chroma(self.lights / self.daylight)


def daylight_of(dataset: Dataset) -> Array:
    guess = known_daylight(dataset.image(0))
    return daylight_of_labels(dataset.lights, guess and guess.daylight)


def sampled(datasets: Sequence[Dataset], progress: Progress = quiet, sampling: Sampling = CENTRES) -> list[Samples]:
    """Images without evidence teach nothing, and are left out."""
    result = []
    for dataset in datasets:
        pixels, kept = np.empty((len(dataset), 3, SIDE, SIDE), np.float32), np.zeros(len(dataset), bool)
        for index, image in enumerate(dataset.images()):
            require_sensor_data(f"{dataset.name}: training", image)
            if (planes := sample(image, sampling)) is not None:
                pixels[kept.sum()], kept[index] = planes, True
            progress(f"reading {dataset.name}", index + 1, len(dataset))
        if not kept.any():
            raise InputError(f"{dataset.name}: every image is black, clipped or grey")
        result.append(
            Samples(
                dataset.camera.space, pixels[: kept.sum()], dataset.lights[kept], daylight_of(dataset), dataset.family
            )
        )
    return result


def shares(cameras: Sequence[Samples]) -> Array:
    """How often each camera is drawn: by the root of its size, so that large sets do not drown small ones."""
    roots = np.sqrt([len(camera) for camera in cameras])
    return np.asarray(roots / roots.sum())


def shares_by_set(cameras: Sequence[Samples]) -> Array:
    """As `shares`, but the cameras of one set divide a single share, because they often show the same scenes."""
    sizes = np.array(
        [len(c) / sum(len(other) for other in cameras if other.family == c.family) ** 0.5 for c in cameras]
    )
    return np.asarray(sizes / sizes.sum())


def pooled_chroma(cameras: Sequence[Samples], count: int, rng: np.random.Generator) -> Array:
    """`count` of all the cameras' lights in the common space, drawn as training draws them."""
    weights = np.concatenate(
        [np.full(len(c), share / len(c)) for c, share in zip(cameras, shares(cameras), strict=True)]
    )
    return rng.choice(np.concatenate([camera.chroma for camera in cameras]), count, p=weights)
