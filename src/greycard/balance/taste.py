"""A photographer's taste: how their own edits differ from the default, as a linear function of a few numbers."""

from dataclasses import dataclass, field, replace

import numpy as np

from greycard.colour.angles import to_chroma
from greycard.colour.sensors import TYPICAL_DAYLIGHT
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.errors import InputError
from greycard.estimators.base import Doubt, Prediction
from greycard.estimators.common_space import chroma_of, known_daylight, light_at
from greycard.estimators.decision import decide
from greycard.estimators.exposure import Exposure
from greycard.estimators.sampling import sample
from greycard.storage.json_file import read_fields, write_fields
from greycard.types import Array, FilePath

FORMAT_VERSION = 1
FEATURES = (
    *("always", "sunshine", "darkness", "flash"),
    *("estimate_along", "camera_along", "doubted_along", "mean_along", "bright_along"),
    *("estimate_across", "camera_across", "doubted_across", "mean_across", "bright_across"),
)
"""After the exposure come differences in log chroma, along and across the locus: the default's light from daylight;
and from that light, the camera's balance, a photo's whole cast before any doubt, the picture's mean colour and that of
its brightest parts."""
KINDS = ("raws", "photos")
_LARGEST_WEIGHT = 10.0
_LARGEST_SHIFT = 1.5
_BRIGHT_PERCENTILE = 90
_MOST_SCENE_COLOUR = 0.6
"""In log chroma. Past this, a picture's colour is its subject's."""

Weights = tuple[tuple[float, float], ...]


def kind_of(image: Image) -> str:
    return KINDS[image.encoding is not None]


def _scene_colours(image: Image, default: Array) -> Array:
    """2 x 2: how far the picture's mean colour, and that of its brightest parts, are from the `default` chroma."""
    if (planes := sample(image)) is None:
        return np.zeros((2, 2))
    cells = planes.reshape(3, -1)
    bright = cells[:, cells[1] >= np.percentile(cells[1], _BRIGHT_PERCENTILE)]
    differences: Array = to_chroma([cells.mean(1), bright.mean(1)]) - default
    return differences.clip(-_MOST_SCENE_COLOUR, _MOST_SCENE_COLOUR)


def default_and_features(prediction: Prediction, image: Image, caution: float) -> tuple[Array, Array]:
    """The chroma of the light that is removed without a taste, and the values of `FEATURES`."""
    encoding, exposure = image.encoding, Exposure.of(image)
    default = chroma_of(decide(prediction, encoding, caution).light, encoding)
    daylight = np.zeros(2)
    if encoding is None:
        daylight = to_chroma(guess.daylight if (guess := known_daylight(image)) else TYPICAL_DAYLIGHT)
    camera = default if encoding is None and image.as_shot is None else chroma_of(as_it_came(image), encoding)
    doubted = chroma_of(prediction.light, encoding) - default
    differences = np.array([default - daylight, camera - default, doubted, *_scene_colours(image, default)])
    return default, np.array([1, exposure.sunshine, exposure.darkness, exposure.flash, *differences.T.ravel()])


@dataclass(frozen=True)
class Taste:
    """What `greycard.learn` finds. Give it, or the path of its file, as `taste`.

    For `raws` and for `photos`, each of `FEATURES` has the log chroma that it adds to the light, along and across the
    locus. A kind that was not learned from is None, and gets the default. `errors` holds the mean degrees from the
    edits, on days that were held back, of the `taste`, the `default` and the `camera`.
    """

    raws: Weights | None = None
    photos: Weights | None = None
    edits: int = 0
    errors: dict[str, float] = field(default_factory=dict, repr=False, hash=False)

    def applied(self, prediction: Prediction, image: Image, caution: float) -> Prediction:
        """The prediction with the light that this photographer would choose, which leaves nothing to doubt."""
        if (weights := getattr(self, kind_of(image))) is None:
            return prediction
        default, features = default_and_features(prediction, image, caution)
        light = light_at(default + (features @ weights).clip(-_LARGEST_SHIFT, _LARGEST_SHIFT), image.encoding)
        return replace(prediction, light=light, doubt=Doubt(0.0, 0.0))

    @classmethod
    def load(cls, path: FilePath) -> "Taste":
        """Read a taste file (docs/formats.md)."""
        fields = read_fields(path, "taste", FORMAT_VERSION)
        if not (kinds := [kind for kind in KINDS if fields.get(kind) is not None]):
            raise InputError(f"{path} is not a taste: it has neither raws nor photos. greycard learn writes one")
        try:
            weights = {kind: np.array([fields[kind][name] for name in FEATURES], float) for kind in kinds}
            errors = {name: float(error) for name, error in fields.get("errors", {}).items()}
            edits = int(fields.get("edits", 0))
        except KeyError as missing:
            raise InputError(f"{path}: the taste lacks the weights for {missing}") from None
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise InputError(f"{path}: the taste is damaged; learn it again") from None
        if not all(table.shape[1:] == (2,) and (abs(table) <= _LARGEST_WEIGHT).all() for table in weights.values()):
            raise InputError(f"{path}: each weight of a taste is two numbers, of size {_LARGEST_WEIGHT:g} or less")
        raws, photos = (as_weights(weights[kind]) if kind in weights else None for kind in KINDS)
        return cls(raws, photos, edits, errors)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a taste file that `load` reads back whole."""
        tables = {kind: dict(zip(FEATURES, table, strict=True)) for kind in KINDS if (table := getattr(self, kind))}
        write_fields(path, FORMAT_VERSION, {"edits": self.edits, "errors": self.errors, **tables}, overwrite=overwrite)


def as_weights(table: Array) -> Weights:
    return tuple((along, across) for along, across in table.tolist())
