"""What a user chooses about training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from greycard.datasets.dataset import Dataset
from greycard.datasets.good_photos import GoodPhotos
from greycard.datasets.inputs import InputsTable
from greycard.estimators.dense import SENSOR
from greycard.estimators.model_file import Model

Data = Dataset | InputsTable | GoodPhotos


@dataclass(frozen=True)
class Options:
    """`portable` keeps nothing that is particular to the training cameras, as the shipped models do."""

    method: str = SENSOR
    seed: int = 0
    steps: int | None = None
    members: int | None = None
    init: Model | None = None
    inputs: tuple[str, ...] = ()
    candidates: str = "k-means"
    portable: bool = False
    select: int | None = None

    def identity(self, data: Sequence[Data]) -> str:
        """Equal for two runs exactly when they would train the same model."""
        digest = hashlib.sha256(repr(replace(self, init=None)).encode())
        for values in [*(part.fingerprints() for part in data), *(self.init.weights.values() if self.init else ())]:
            digest.update(values.tobytes())
        return digest.hexdigest()
