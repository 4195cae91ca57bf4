"""The networks of `dense` and `dense-rendered`, and how their posteriors become one. This can be traced.

One expert counts colours and edges. The other, a pretrained backbone, recognises things. They fail differently.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from greycard.core.image import Image
from greycard.estimators.base import Prediction
from greycard.estimators.graph import Network
from greycard.estimators.grid import Grid
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import Sampling
from greycard.types import Array

AT_ONCE = 8
"""Samples in one run of a network. Each then takes a third less time than alone, and more would gain nothing."""
Map = Callable[[Callable[..., Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Shape:
    """What a model's networks are built from, as its file holds it.

    One pixel in `every` is counted. `near_locus` rules out lights that are far to the magenta side. Without
    `has_backbone`, the histogram network is the only expert. If that `is_guided`, the backbone stays as it was
    pretrained, and also tells it what each pixel shows; it is an expert too if the `backbone_answers`.
    Without `has_histograms` there is one network, for photos.
    """

    bluest: float
    near_locus: bool
    width: int = 32
    responses: int = 24
    every: int = 2
    has_backbone: bool = False
    is_guided: bool = False
    has_histograms: bool = True
    backbone_answers: bool = True
    along: int = Grid.along

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.bluest, self.along)


@dataclass(frozen=True)
class Fusion:
    """The product of the experts' posteriors, each raised to its power, plus `mean_share` times their mean.

    Where they agree the product outweighs the mean. Where they do not it is small, and both answers stay in view.
    `gap_weight` weighs the fourth power of the gap between their means, which is no concern until it is wide.
    """

    powers: tuple[float, ...] = (1.0,)
    mean_share: float = 0.0
    gap_weight: float = 0.0

    def fused(self, probabilities: Array) -> Array:
        """From experts x candidates."""
        product = prod(probabilities[expert] ** power for expert, power in enumerate(self.powers))
        mass = product + self.mean_share * probabilities.mean(0)
        fused: Array = mass / mass.sum()
        return fused

    def added_variance(self, probabilities: Array, chroma: Array) -> Any:
        """Experts that are far apart have met a picture unlike any that they learned from."""
        means = probabilities @ chroma
        gap = means[0] - means[-1]
        return self.gap_weight * (gap * gap).sum() ** 2


class NetworkInput(NamedTuple):
    """A picture's views in the common space, and what is `known` besides.

    That is 1, the doubt about daylight, and a flag for each named camera.
    """

    samples: Sequence[Array]
    known: Array


class Query(NamedTuple):
    """What the networks are asked about one picture, and how their posteriors for each input become a prediction."""

    inputs: list[NetworkInput]
    concluded: Callable[[list[Array]], Prediction]


class Experts:
    """A method's part is its `query`. Several pictures' are put to the networks together, which is quicker."""

    has_posterior = True

    def __init__(self, model: Model) -> None:
        self.name, self.model, self.networks = model.method, model, model.networks()
        self.grid = model.setting("shape", Shape).grid
        self.sampling, self.fusion = model.setting("sampling", Sampling), model.setting("fusion", Fusion)
        self.cameras: list[str] = model.settings["cameras"]
        self.softness, self.widening = model.settings["softness"], model.settings["widening"]

    def known(self, doubt: Any, space: str | None = None) -> Array:
        flags = np.array([1, 0, *(camera == space for camera in self.cameras)], np.float32)
        known: Array = flags + doubt * (np.arange(len(flags)) == 1)
        return known

    def _run(self, network: Network, samples: list[Array], known: list[Array]) -> Array:
        if self.model.settings.get("takes_batches"):
            return network(samples=np.stack(samples), known=np.stack(known))[0]
        return np.stack([network(sample=planes, known=its)[0] for planes, its in zip(samples, known, strict=True)])

    def _of_each_sample(self, samples: list[Array], known: list[Array]) -> Iterator[Array]:
        for first in range(0, len(samples), AT_ONCE):
            batch = samples[first : first + AT_ONCE], known[first : first + AT_ONCE]
            members = [self._run(network, *batch).astype(np.float64) for network in self.networks]
            yield from _mean(members).reshape(len(batch[0]), -1, len(self.grid.lights))

    def posteriors(self, inputs: Sequence[NetworkInput]) -> list[Array]:
        """Experts x candidates for each, averaged over the ensemble's members and the picture's views."""
        samples = [planes for asked in inputs for planes in asked.samples]
        each = self._of_each_sample(samples, [asked.known for asked in inputs for _ in asked.samples])
        return [_mean([next(each) for _ in asked.samples]) for asked in inputs]

    def query(self, image: Image) -> Query | None:
        """None when the image holds no evidence."""
        raise NotImplementedError

    def _answered(self, queries: list[Query | None]) -> list[tuple[Query | None, list[Array]]]:
        posteriors = iter(self.posteriors([asked for one in queries if one for asked in one.inputs]))
        return [(one, [next(posteriors) for _ in one.inputs] if one else []) for one in queries]

    def predict_each(self, images: Sequence[Image], run: Map = map) -> Iterator[Prediction | None]:
        """Only the networks are `run`, so a pool's `map` overlaps them with the rest, which needs the GIL."""
        groups = (list(map(self.query, images[first : first + AT_ONCE])) for first in range(0, len(images), AT_ONCE))
        for answered in run(self._answered, groups):
            yield from (query and query.concluded(posteriors) for query, posteriors in answered)

    def predict(self, image: Image) -> Prediction | None:
        return next(self.predict_each([image]))


def _mean(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else sum(arrays[1:], arrays[0]) / len(arrays)
