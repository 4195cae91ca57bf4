"""Whether a photo has faded or was taken under water, and the curves that restore it.

Levels for each channel do most of that. A small perceptron reads the picture's statistics and says the rest: how to
rebuild a weak channel from the others, where the mid-tones belong, and how much of it all is needed.
`scripts/train_restoration.py` trains it.
"""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from greycard.core.image import Image
from greycard.estimators.model_file import SHIPPED
from greycard.estimators.sampling import Sampling, taps_of
from greycard.types import Array

WEIGHTS = SHIPPED / "restoration.safetensors"
LAYERS = 3
ANSWERS = 20
"""A 3 x 4 mix, three gammas, three contrasts, and the log odds of the share to apply and of having faded."""
_QUANTILES = np.array([0.005, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.995])
_LEAST_SPAN = 0.16
"""Of the signal. Stretching a narrower channel to the full range would show only noise."""
_TONES = 6
"""Colour is measured in so many equal parts of a picture, from its darkest to its brightest."""
_OPPONENTS = np.array([[1, -1, 0], [0, -1, 1], [1, 0, -1]], np.float32)
_MOST_LOG_GAMMA = 1.2
_MOST_CONTRAST = 0.8
_TRUE_BLACK = 0.025
"""In the signal."""
_TOE = 0.01
"""Added before a power, whose slope at black would otherwise have no limit."""


class Restoration(NamedTuple):
    """In the signal: a `mix` and an `offset`, a gamma and an S-curve for each channel, and the `share` that is applied.

    The parts may be NumPy's or PyTorch's, and may have a first axis for a batch.
    """

    mix: Any
    offset: Any
    gamma: Any
    contrast: Any
    share: Any

    def of_signal(self, signal: Any) -> Any:
        """N x 3."""
        levelled = (signal @ self.mix + self.offset).clip(0, 1)
        black, white = _TOE**self.gamma, (1 + _TOE) ** self.gamma
        bent = ((levelled + _TOE) ** self.gamma - black) / (white - black)
        return signal + self.share * (bent + self.contrast * bent * (1 - bent) * (2 * bent - 1) - signal)

    @classmethod
    def of(cls, answers: Any, black: Any, span: Any, library: Any = np) -> "Restoration":
        """From the perceptron's ... x 1 x ANSWERS, and the ... x 1 x 3 levels that `statistics` found."""
        mix = library.eye(3) + answers[..., 0, :9].reshape(*answers.shape[:-2], 3, 3) / 2
        bounded = library.tanh(answers[..., 12:19] / 2)
        return cls(
            mix / span.swapaxes(-1, -2),
            0.5 + answers[..., 9:12] / 4 - (black / span + 0.5) @ mix,
            library.exp(_MOST_LOG_GAMMA * bounded[..., :3]),
            _MOST_CONTRAST * bounded[..., 3:6],
            (0.5 + 0.55 * bounded[..., 6:]).clip(0, 1),
        )


def statistics(signal: Array) -> tuple[Array, Array, Array]:
    """Of 3 x N values: what the perceptron reads, and each channel's black and its distance to white."""
    count = signal.shape[1] // _TONES * _TONES
    places, signal = (_QUANTILES * count).astype(int), signal[:, :count]
    quantiles = np.sort(np.concatenate([signal, _OPPONENTS @ signal]))[:, places]
    black, white = quantiles[:3, :1], quantiles[:3, -1:]
    span = np.maximum(white - black, _LEAST_SPAN)
    black = (black + white - span) / 2
    centred = (signal - black) / span - 0.5
    by_tone = np.concatenate([centred, 2 * _OPPONENTS @ centred])[:, signal.sum(0).argsort()].reshape(6, _TONES, -1)
    means = by_tone.mean(2, keepdims=True)
    parts = 2 * quantiles[:3] - 1, 3 * quantiles[3:], (quantiles[:3] - black) / span - 0.5, np.log(span)
    parts += 2 * means, 5 * abs(by_tone - means)[3:].mean(2), 10 * centred @ centred.T / count  # type: ignore[assignment]
    return 2 * np.concatenate(parts, None), black.T, span.T


@cache
def _weights() -> dict[str, Array]:
    return safetensors.numpy.load_file(WEIGHTS)


class Fading:
    """What the perceptron makes of 3 x N values of a tone-curved photo."""

    def __init__(self, signal: Array) -> None:
        self.signal = signal

    @cached_property
    def _answers_and_levels(self) -> tuple[Array, Array, Array]:
        (values, black, span), weights = statistics(self.signal), _weights()
        for layer in range(LAYERS):
            values = (
                weights[f"{layer}.weight"] @ (np.maximum(values, 0) if layer else values) + weights[f"{layer}.bias"]
            )
        return values[None].astype(np.float64), black, span

    @property
    def chance(self) -> float:
        """That of the picture having faded, or being under water. Either veils its blacks."""
        if self.signal.min(1).max() < _TRUE_BLACK:
            return 0.0
        return float(0.5 + np.tanh(self._answers_and_levels[0][0, -1] / 2) / 2)

    @property
    def restoration(self) -> Restoration:
        return Restoration.of(*self._answers_and_levels)


def fading_of(image: Image, points: int) -> Fading | None:
    """From so many pixels a side within the photo's borders. None if it has too few, or no colour."""
    stored, in_mask = taps_of(image, Sampling(spread=1, side=points, skips_borders=True))
    signal = np.fmin(np.fmax(image.scaled(stored[:, in_mask].reshape(3, -1).T).T, 0), 1)
    return None if signal.shape[1] < points or (signal == signal[1]).all() else Fading(signal)
