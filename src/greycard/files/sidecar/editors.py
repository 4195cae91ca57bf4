"""The editors whose sidecars are read and written, and what each must do."""

from pathlib import Path
from typing import Protocol

from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.core.light import Estimate
from greycard.files.raw.reader import Raw
from greycard.files.sidecar.adobe import Adobe
from greycard.files.sidecar.darktable import Darktable
from greycard.files.sidecar.rawtherapee import RawTherapee
from greycard.types import Array


class Sidecar(Protocol):
    """`existing` is a sidecar's bytes, or empty when there is none. `image` has the editor's own `camera`."""

    editor: str

    def path_for(self, raw: Path) -> Path:
        """Where the editor looks for this raw's sidecar."""

    def camera(self, raw: Raw) -> Camera:
        """With the matrices that the editor uses for this raw, on which the meaning of its numbers rests."""

    def holds_users_balance(self, existing: bytes, image: Image) -> bool:
        """False when the balance is absent, as shot, automatic, or still as greycard left it."""

    def light(self, existing: bytes, image: Image) -> Array | None:
        """The light that a user's balance removes, in the camera's RGB. None if the sidecar does not tell."""

    def with_balance(self, existing: bytes, light: Estimate, image: Image) -> bytes:
        """The sidecar with this balance, and every other edit as it was."""


SIDECARS: dict[str, Sidecar] = {"xmp": Adobe(), "darktable": Darktable(), "rawtherapee": RawTherapee()}
"""By the name of each one's format."""
