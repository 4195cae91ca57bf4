"""How a written picture is to be finished: its exposure, quality and size."""

from dataclasses import dataclass, replace
from numbers import Integral, Real

from greycard.errors import InputError

MOST_STOPS = 10
BEST_QUALITY = 100


@dataclass(frozen=True)
class Delivery:
    """`exposure` is in stops, and `size` is the most pixels on the longest side. None leaves a setting alone.

    `format` is that of the file to encode, if any.
    """

    exposure: float | None = None
    quality: int | None = None
    size: int | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        self._check("exposure", Real, -MOST_STOPS, MOST_STOPS, f"a number of stops from -{MOST_STOPS} to {MOST_STOPS}")
        self._check("quality", Integral, 1, BEST_QUALITY, f"a whole number from 1 to {BEST_QUALITY}")
        self._check("size", Integral, 1, float("inf"), "a whole number of pixels, 1 or more")

    def _check(self, name: str, kind: type, least: float, most: float, wanted: str) -> None:
        if (value := getattr(self, name)) is None:
            return
        if isinstance(value, bool) or not isinstance(value, kind) or not least <= getattr(self, name) <= most:
            raise InputError(f"{name} must be {wanted}, got {value!r}")
        object.__setattr__(self, name, (int if kind is Integral else float)(getattr(self, name)))

    @property
    def is_given(self) -> bool:
        """Whether it changes the pixels."""
        return (self.exposure, self.quality, self.size) != (None, None, None)

    def darkened(self, stops: float) -> "Delivery":
        return replace(self, exposure=min(max((self.exposure or 0) - stops, -MOST_STOPS), MOST_STOPS))

    @property
    def gain(self) -> float:
        return float(2 ** (self.exposure or 0))
