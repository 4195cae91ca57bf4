"""What a user chooses about training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from greycard.datasets.dataset import Dataset
from greycard.datasets.good_photos import GoodPhotos
from greycard.datasets.inputs import InputsTable
from greycard.errors import InputError
from greycard.estimators import candidates, cocoa
from greycard.estimators.dense import SENSOR
from greycard.estimators.model_file import Model
from greycard.estimators.setting_limits import MOST_MEMBERS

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
    recipe: str = "ours"

    def __post_init__(self) -> None:
        counts = {"steps": self.steps, "members": self.members, "select": self.select, "seed": self.seed}
        for name, count in counts.items():
            least, most = int(name != "seed"), MOST_MEMBERS if name == "members" else 2**31
            if count is not None and not (isinstance(count, int) and least <= count <= most):
                raise InputError(f"{name} must be a whole number from {least} to {most}, got {count!r}")
        if self.candidates not in candidates.SELECTIONS:
            raise InputError(f"candidates must be one of {', '.join(candidates.SELECTIONS)}, got {self.candidates!r}")
        if self.recipe not in ("ours", "paper"):
            raise InputError(f"the recipe is ours or paper, got {self.recipe!r}")
        if self.recipe == "paper" and (self.method not in (*cocoa.STILLS, *cocoa.VIDEO) or self.method == cocoa.PLUS):
            raise InputError(f"the paper's recipe is for the paper's COCOA models, and {self.method} is not one")

    def identity(self, data: Sequence[Data]) -> str:
        """Equal for two runs exactly when they would train the same model."""
        digest = hashlib.sha256(repr(replace(self, init=None)).encode())
        for values in [*(part.fingerprints() for part in data), *(self.init.weights.values() if self.init else ())]:
            digest.update(values.tobytes())
        return digest.hexdigest()
