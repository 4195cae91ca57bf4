"""What each expert of `dense` and `dense-rendered` is trained to do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from greycard.colour.angles import CHROMA_AXES
from greycard.estimators.grid import Grid
from greycard.models.backbone.guide import Guide
from greycard.models.backbone.network import Backbone, Recogniser
from greycard.models.histograms.evidence import Gather
from greycard.models.histograms.network import HistogramNetwork
from greycard.models.layers import constant
from greycard.models.photos import PhotoNetwork
from greycard.training import augment
from greycard.training.optimiser import angle, quick_precision
from greycard.training.photos import batches
from greycard.training.photos.album import Album, as_sensor_data
from greycard.training.photos.canvas import TO_SENSOR, shifted
from greycard.training.photos.colour_error import ColourError
from greycard.training.photos.labelled import LabelledScenes
from greycard.training.samples import Samples
from greycard.types import Array

BATCH = 32
LABEL_WIDTH = 0.03
ENTROPY_WEIGHT = 0.5
THIN = 3
"""The histogram network counts only one pixel in so many, which is quicker."""
THIN_UNTIL = 0.8
"""The share of its training for which it does."""
OFFSET_RATE = 0.1
PHOTO_ENTROPY_WEIGHT = 1.0
RIGHT_WEIGHT = 4.0
"""Of the question "is it right?", which the size of the casts would otherwise drown."""
_WITHOUT_WHITE = 30
"""Taken from the white candidate's log-probability, which is mostly that of "right as it is"."""
STEADINESS_WEIGHT = 0.7
"""Of the degrees between the lights of a photo's two views. More is steadier, and leaves more of a cast."""
FROM_PHOTOS = 19
"""Of each batch, when there are labelled scenes too. Only those have true labels."""


class TrainedParts(NamedTuple):
    """The parts of `ExpertNetworks` that learn in one run, or a whole `network`."""

    histograms: HistogramNetwork | None = None
    backbone: Recogniser | None = None
    guide: Guide | None = None
    network: PhotoNetwork | None = None


class Objective(nn.Module):
    """Called with a step's random numbers and the share of training done, it gives that step's loss.

    Each of the experts that it is given is scored on its own answer, so that their errors stay their own.
    """

    def __init__(self, learning: TrainedParts, grid: Grid) -> None:
        super().__init__()
        self.histograms, self.backbone, self.guide, self.network = learning
        self.thinned = Gather(THIN)
        self.lights, self.places, self.axes = constant(grid.lights), constant(grid.chroma), constant(CHROMA_AXES)

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.axes.device)

    def _scores(self, samples: Tensor, known: Tensor, done: float) -> Iterator[Tensor]:
        if self.network:
            yield self.network.scores(samples, known)
        if self.backbone:  # Its convolutions are quicker in float32.
            features = self.backbone.features(samples)
        if isinstance(self.backbone, Backbone):
            yield self.backbone.scores(features, known)
        if self.histograms:
            guidance = self.guide(features) if self.guide else None
            with quick_precision(self.axes.device):
                scores = self.histograms.scores(samples, known, guidance, self.thinned if done < THIN_UNTIL else None)
            yield scores

    def wanted(self, chroma: Tensor) -> Tensor:
        """B x candidates: a narrow Gaussian at each label."""
        return (((self.places - chroma[:, None]) ** 2).sum(2) / (-2 * LABEL_WIDTH**2)).softmax(1)


class ForSensors(Objective):
    """The angular error of each posterior's mean, and its cross-entropy with the label.

    Sets differ in how they measure the light: NUS's labels are over a degree warmer than the others' for the same
    evidence. So each set's offset from the median set is learned, and taken off wherever the camera is not named.
    """

    def __init__(
        self, learning: TrainedParts, grid: Grid, cameras: Sequence[Samples], named: int, album: Album | None
    ) -> None:
        super().__init__(learning, grid)
        self.cameras, self.named, self.photos = cameras, named, as_sensor_data(album) if album else None
        families = np.array([camera.family for camera in (*cameras, self.photos) if camera])
        self.in_set = families[:, None] == np.unique(families)
        self.offsets = nn.Parameter(torch.zeros(self.in_set.shape[1], 2))

    def forward(self, rng: np.random.Generator, done: float) -> Tensor:
        drawn = augment.batch(self.cameras, BATCH, rng, names_cameras=self.named > 0, photos=self.photos)
        flags = np.eye(len(self.in_set))[drawn.cameras, : self.named] * drawn.named[:, None]
        offsets = OFFSET_RATE * (self.offsets - self.offsets.quantile(0.5, 0))
        labels = self.tensor(drawn.chroma) + self.tensor(self.in_set[drawn.cameras] * ~drawn.named[:, None]) @ offsets
        known = self.tensor(np.column_stack([np.ones(BATCH), drawn.doubts, flags]))
        log_probabilities = torch.stack([*self._scores(self.tensor(drawn.pixels), known, done)]).log_softmax(2)
        entropy: Tensor = -(self.wanted(labels) * log_probabilities).sum(2)
        degrees = angle(log_probabilities.exp() @ self.lights, (labels @ self.axes).exp())
        return (degrees + ENTROPY_WEIGHT * entropy).mean()


class ForPhotos(Objective):
    """The colour error of the corrected picture, and the cross-entropy with what became of grey.

    A photo that is right is to be called white, and its colours teach nothing about how large a cast is. If
    `steadying`, each is seen twice, a little shifted, and is to get the same light.
    """

    def __init__(
        self,
        learning: TrainedParts,
        grid: Grid,
        labelled: LabelledScenes | None,
        album: Album | None,
        *,
        steadying: bool,
    ) -> None:
        super().__init__(learning, grid)
        self.steadying = steadying
        self.labelled, self.album, self.colour_error = labelled, album, ColourError()
        self.is_white, self.to_sensor = constant(grid.is_neutral), constant(TO_SENSOR)

    def _pairs(self, rng: np.random.Generator) -> list[Tensor]:
        """The columns of `RenderedPairs`."""
        from_photos = 0 if self.album is None else FROM_PHOTOS if self.labelled else BATCH
        parts = [batches.from_photos(self.album, from_photos, rng)] if self.album else []
        parts += [batches.from_labelled(self.labelled, BATCH - from_photos, rng)] if self.labelled else []
        return [self.tensor(np.concatenate(column)) for column in zip(*parts, strict=True)]

    def _log_probabilities(self, photos: Tensor, done: float) -> Tensor:
        samples = (self.to_sensor @ photos.flatten(2)).view_as(photos) + 1e-7
        known = self.tensor(np.tile([1, 0], (len(photos), 1)))
        *_, scores = self._scores(samples / samples.amax((1, 2, 3), keepdim=True), known, done)
        return scores.float().log_softmax(1)

    def forward(self, rng: np.random.Generator, done: float) -> Tensor:
        wrong, right, chroma, is_right = self._pairs(rng)
        wanted = torch.lerp(self.wanted(chroma), self.is_white, is_right[:, None])
        judged = wrong[..., batches.JUDGED, batches.JUDGED].flatten(2).mT, right.flatten(2).mT
        losses, means = [], []
        for view in (wrong, shifted(wrong, rng)) if self.steadying else (wrong,):
            with torch.random.fork_rng():  # Both views get the same dropout.
                log_probabilities = self._log_probabilities(view, done)
            without_white = log_probabilities - _WITHOUT_WHITE * self.is_white
            if_cast = without_white.softmax(1) @ self.places
            log_odds_white = log_probabilities @ self.is_white - without_white.logsumexp(1)
            mistaken = functional.binary_cross_entropy_with_logits(log_odds_white, is_right, reduction="none")
            entropy = -(wanted * log_probabilities).sum(1)
            errors = self.colour_error(*judged, if_cast) * (1 - is_right)
            losses.append(errors + PHOTO_ENTROPY_WEIGHT * entropy + RIGHT_WEIGHT * mistaken)
            means.append((log_probabilities.exp() @ self.places @ self.axes).exp())
        return (torch.stack(losses).mean(0) + STEADINESS_WEIGHT * angle(means[0], means[-1])).mean()
