"""What each expert of `dense` and `dense-rendered` is trained to do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.grid import Grid
from greycard.models.backbone.guide import Guide
from greycard.models.backbone.network import Backbone
from greycard.models.histograms.evidence import Gather
from greycard.models.histograms.network import HistogramNetwork
from greycard.models.layers import constant
from greycard.training import augment
from greycard.training.optimiser import angle, quick_precision
from greycard.training.photos import batches, renderings
from greycard.training.photos.album import Album
from greycard.training.photos.unrendering import as_sensor_data
from greycard.training.samples import Samples
from greycard.types import Array

BATCH = 32
LABEL_WIDTH, ENTROPY_WEIGHT = 0.03, 0.5
THIN, THIN_UNTIL = 3, 0.8
"""For most of its training, the histogram network counts only one pixel in three, which is quicker."""
OFFSET_RATE = 0.1
FROM_PHOTOS = 18
"""Of each batch, when there are labelled scenes too. Only those have true labels."""


class Pupils(NamedTuple):
    """The parts of `ExpertNetworks` that learn in one run."""

    histograms: HistogramNetwork | None = None
    backbone: Backbone | None = None
    guide: Guide | None = None


class Objective(nn.Module):
    """Called with a step's random numbers and the share of training done, it gives that step's loss.

    Each of the experts that it is given is scored on its own answer, so that their errors stay their own.
    """

    angle_weight = 1.0

    def __init__(self, pupils: Pupils, grid: Grid) -> None:
        super().__init__()
        self.histograms, self.backbone, self.guide = pupils
        self.thinned = Gather(THIN)
        self.lights, self.places, self.axes = constant(grid.lights), constant(grid.chroma), constant(CHROMA_AXES)

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.axes.device)

    def _scores(self, samples: Tensor, known: Tensor, done: float) -> Iterator[Tensor]:
        if self.backbone:  # Its convolutions are quicker in float32.
            yield self.backbone.scores(features := self.backbone.features(samples), known)
        if self.histograms:
            guidance = self.guide(features) if self.guide else None
            with quick_precision(self.axes.device):
                scores = self.histograms.scores(samples, known, guidance, self.thinned if done < THIN_UNTIL else None)
            yield scores

    def loss(self, samples: Array, known: Array, chroma: Tensor, done: float) -> Tensor:
        """The angular error of each posterior's mean, and the cross-entropy with a Gaussian at the label."""
        log_probabilities = torch.stack([*self._scores(self.tensor(samples), self.tensor(known), done)]).log_softmax(2)
        wanted = (((self.places - chroma[:, None]) ** 2).sum(2) / (-2 * LABEL_WIDTH**2)).softmax(1)
        entropy: Tensor = -(wanted * log_probabilities).sum(2)
        degrees = angle(log_probabilities.exp() @ self.lights, (chroma @ self.axes).exp())
        return (self.angle_weight * degrees + ENTROPY_WEIGHT * entropy).mean()


class ForSensors(Objective):
    """Sets differ in how they measure the light: NUS's labels are over a degree warmer than the others' for the same
    evidence. So each set's offset from the median set is learned, and taken off wherever the camera is not named.
    """

    def __init__(self, pupils: Pupils, grid: Grid, cameras: Sequence[Samples], named: int, album: Album | None) -> None:
        super().__init__(pupils, grid)
        self.cameras, self.named, self.photos = cameras, named, as_sensor_data(album) if album else None
        families = np.array([camera.family for camera in (*cameras, self.photos) if camera])
        self.in_set = families[:, None] == np.unique(families)
        self.offsets = nn.Parameter(torch.zeros(self.in_set.shape[1], 2))

    def forward(self, rng: np.random.Generator, done: float) -> Tensor:
        drawn = augment.batch(self.cameras, BATCH, rng, names_cameras=self.named > 0, photos=self.photos)
        flags = np.eye(len(self.in_set))[drawn.cameras, : self.named] * drawn.named[:, None]
        offsets = OFFSET_RATE * (self.offsets - self.offsets.quantile(0.5, 0))
        labels = self.tensor(drawn.chroma) + self.tensor(self.in_set[drawn.cameras] * ~drawn.named[:, None]) @ offsets
        return self.loss(drawn.pixels, np.column_stack([np.ones(BATCH), drawn.doubts, flags]), labels, done)


class ForPhotos(Objective):
    """How much of a cast is removed rests on the posterior's width, so here the entropy weighs more."""

    angle_weight = 0.3

    def __init__(self, pupils: Pupils, grid: Grid, cameras: Sequence[Samples], album: Album | None) -> None:
        super().__init__(pupils, grid)
        self.cameras, self.album = cameras, album

    def forward(self, rng: np.random.Generator, done: float) -> Tensor:
        from_photos = 0 if self.album is None else FROM_PHOTOS if self.cameras else BATCH
        parts = [batches.batch(self.album, from_photos, rng)] if self.album else []
        if from_photos < BATCH:
            parts.append(renderings.batch(self.cameras, BATCH - from_photos, rng))
        samples, chroma = (np.concatenate(columns) for columns in zip(*parts, strict=True))
        return self.loss(samples, np.tile([1, 0], (BATCH, 1)), self.tensor(chroma), done)
