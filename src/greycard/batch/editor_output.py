"""The outputs that hold the balance alone, for a raw editor: a sidecar, or a copy of a DNG."""

from pathlib import Path

from greycard.colour.angles import recovery_error
from greycard.core.image import Image
from greycard.core.light import as_it_came, as_light, describe
from greycard.errors import InputError
from greycard.files.formats import is_raw
from greycard.files.sidecar import dng_copy
from greycard.files.sidecar.adobe import Adobe
from greycard.files.sidecar.editors import SIDECARS as SIDECARS
from greycard.pictures.opening import open_file
from greycard.pictures.picture import Corrected, Picture
from greycard.pictures.picture_file import PictureFile
from greycard.pictures.raw_file import RawFile
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import Amount
from greycard.render.sensor_light import partway
from greycard.types import Array

KINDS = (*SIDECARS, "dng")
COPIES = "greycard-dng"
"""The folder beside a DNG that takes its copy, when there is no output folder."""
_HELD_DEGREES = 1.0
"""A written balance that reads back further than this from its light is beyond the editor's sliders."""


def _is_dng(path: Path) -> bool:
    return path.suffix.lower() == ".dng"


def kind_for(path: Path, wanted: str) -> str:
    """Adobe ignores a DNG's sidecar, so there a copy takes its place."""
    return "dng" if wanted == "xmp" and _is_dng(path) else wanted


def default_target(raw: Path, wanted: str) -> Path:
    """Where the balance goes when there is no output folder."""
    return beside(kind_for(raw, wanted), raw) or raw.parent / COPIES / raw.name


def is_copy(kind: str, raw: Path, target: Path) -> bool:
    """Whether this is the copy that stands in for a DNG's sidecar, and that like a sidecar follows each new run."""
    return kind == "dng" and target == raw.parent / COPIES / raw.name


def _refusal(path: Path, kind: str) -> str | None:
    if kind in KINDS and not is_raw(path):
        return "a photo has no raw balance for an editor to read; leave out --format, or use --format jpg, png or tiff"
    if kind == "dng" and not _is_dng(path):
        return "only a DNG can be copied as a DNG; for other raw files use --format xmp"
    return None


def suits(path: Path, kind: str | None) -> bool:
    return kind is None or _refusal(path, kind) is None


def check(path: Path, kind: str) -> None:
    """Refuse the balance-only formats for files whose editors would not read them."""
    if refusal := _refusal(path, kind):
        raise InputError(refusal)


def beside(kind: str, raw: Path) -> Path | None:
    return SIDECARS[kind].path_for(raw) if kind in SIDECARS else None


def earlier_sidecar(kind: str, raw: Path, target: Path) -> bytes:
    """The bytes to start from. A sidecar in the output folder holds the latest edits; else the one beside the raw."""
    places = [target, SIDECARS[kind].path_for(raw)] if kind in SIDECARS else []
    return next((path.read_bytes() for path in places if path.exists()), b"")


def holds_users_balance(kind: str, data: bytes, raw: Path) -> bool:
    if kind == "dng":
        return Adobe().holds_users_balance(dng_copy.edits_in(data))
    if kind not in SIDECARS or not data:
        return False
    with open_file(raw, ReadOptions()) as picture:  # As the editor sees it, whatever options greycard was given.
        image = picture.as_seen_by(SIDECARS[kind]) if isinstance(picture, RawFile) else picture.image
        return SIDECARS[kind].holds_users_balance(data, image)


class ForEditor(Picture):
    """A raw whose corrected output is the bytes of its `earlier` sidecar or DNG, with a new balance.

    A temperature that the user `has_typed` is on Adobe's scale, so Adobe's sidecar is to hold that very number.
    """

    def __init__(self, picture: PictureFile, kind: str, earlier: bytes, *, has_typed: bool = False) -> None:
        if not isinstance(picture, RawFile) or (kind == "dng" and picture.file.dng is None):
            raise InputError(f"it is not really a {'DNG' if kind == 'dng' else 'raw'} file")
        self._raw, self._kind, self._earlier = picture, kind, earlier
        self.image = picture.as_seen_by(SIDECARS[kind]) if has_typed and kind == "xmp" else picture.image
        self.notices = picture.notices

    @property
    def shape(self) -> tuple[int, ...]:
        return self._raw.shape

    def preview(self, longest: int) -> Image:
        return self._raw.preview(longest)

    def corrected(self, light: Array | None, amount: Amount) -> Corrected:
        light = partway(self.image, as_it_came(self.image) if light is None else light, amount)
        if self._kind == "dng":
            return Corrected(dng_copy.with_neutral(self._earlier, as_light(light)))
        sidecar = SIDECARS[self._kind]
        image = self._raw.as_seen_by(sidecar)
        written = sidecar.with_balance(self._earlier, describe(light, image), image)
        held = sidecar.light(written, image)
        if held is None or (degrees := recovery_error(held, light)) < _HELD_DEGREES:
            return Corrected(written)
        notice = f"{sidecar.editor} cannot hold this balance ({degrees:.1f} degrees of cast stay); --format tiff can"
        return Corrected(written, (notice,))
