"""The networks of `dense` and `dense-rendered`, and how their posteriors become one. This can be traced.

One expert counts colours and edges. The other, a pretrained backbone, recognises things. They fail differently.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from greycard.estimators.grid import Grid
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import Sampling
from greycard.types import Array


@dataclass(frozen=True)
class Shape:
    """What a model's networks are built from, as its file holds it.

    One pixel in `every` is counted. `near_locus` rules out lights that are far to the magenta side. Without
    `has_backbone`, the histogram network is the only expert. If that `is_guided`, the backbone stays as it was
    pretrained, and also tells it what each pixel shows.
    """

    bluest: float
    near_locus: bool
    width: int = 32
    responses: int = 24
    every: int = 2
    has_backbone: bool = False
    is_guided: bool = False

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.bluest)


@dataclass(frozen=True)
class Fusion:
    """The product of the experts' posteriors, each raised to its power, plus `dissent` times their mean.

    Where they agree the product outweighs the mean. Where they do not it is small, and both answers stay in view.
    `discord` weighs the fourth power of the gap between their means, which is no concern until it is wide.
    """

    powers: tuple[float, ...] = (1.0,)
    dissent: float = 0.0
    discord: float = 0.0

    def fused(self, probabilities: Array) -> Array:
        """From experts x candidates."""
        product = prod(probabilities[expert] ** power for expert, power in enumerate(self.powers))
        mass = product + self.dissent * probabilities.mean(0)
        fused: Array = mass / mass.sum()
        return fused

    def added_variance(self, probabilities: Array, chroma: Array) -> Any:
        """Experts that are far apart have met a picture unlike any that they learned from."""
        means = probabilities @ chroma
        gap = means[0] - means[-1]
        return self.discord * (gap * gap).sum() ** 2


class Experts:
    """`known` is what is known besides the picture: 1, the doubt about daylight, and a flag for each named camera."""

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

    def _opinions_of(self, planes: Array, known: Array) -> Array:
        members = [network(sample=planes, known=known)[0].astype(np.float64) for network in self.networks]
        opinions: Array = (sum(members[1:], members[0]) / len(members)).reshape(-1, len(self.grid.lights))
        return opinions

    def opinions(self, samples: Iterable[Array], known: Array) -> Array:
        """Experts x candidates, averaged over the ensemble's members and a picture's views in the common space."""
        first, *others = (self._opinions_of(planes, known) for planes in samples)
        return sum(others, first) / (1 + len(others))
