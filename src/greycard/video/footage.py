"""The protocol that a clip and a folder of frames follow. Each is read twice: to find the light, and to remove it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from greycard.balance.light_sources import LightSource
from greycard.files.clip.writer import Output
from greycard.pictures.picture import Picture
from greycard.render.amount import Amount
from greycard.render.correction import Correction
from greycard.types import Array


class Footage(Protocol):
    """`count` is that of its frames, or 0 if that is not known beforehand."""

    count: int
    paths: list[Path]

    def frames(self) -> Iterator[tuple[float, Picture]]:
        """Each frame, with its time. It is open until the next is taken."""

    def correction(self, light: Array, amount: Amount) -> Correction:
        """What removing `light` does to the stored values of the frames, once they have all been seen."""

    def write(self, output: Output, light_sources: Iterator[LightSource], amount: Amount) -> list[str]:
        """Encode the frames, each balanced by its own source, and name what could not be kept."""
