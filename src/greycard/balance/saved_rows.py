"""From a row that a user may have edited, to the light that they mean."""

from dataclasses import dataclass

from greycard.balance.finding import Finding
from greycard.balance.light_sources import Estimated, Given, LightSource
from greycard.colour.angles import recovery_error
from greycard.colour.spaces import PRIMARIES
from greycard.core.image import Image
from greycard.core.light import Estimate, at_temperature, describe
from greycard.errors import InputError
from greycard.files.estimates_table import Saved
from greycard.pictures.picture import Picture
from greycard.types import METHODS

# How far the rounding in a table can move each value.
_MIRED_ROUNDING = 0.3
_TINT_ROUNDING = 0.06
_DEGREES_ROUNDING = 0.01


def _agreement(row: Saved, light: Estimate) -> list[bool]:
    """For each of temperature and tint that the row has, whether it is `light`'s."""
    agrees = []
    if row.temperature is not None:
        agrees.append(abs(1e6 / (light.temperature or 1) - 1e6 / max(row.temperature, 1)) < _MIRED_ROUNDING)
    if row.tint is not None:
        agrees.append(light.tint is not None and abs(light.tint - row.tint) < _TINT_ROUNDING)
    return agrees


def _edited_sides(row: Saved, given: Estimate, picture: Picture, usual: LightSource) -> tuple[bool, bool]:
    """Whether r, g and b may have been edited, and whether the temperature or tint may have been."""
    if row.edited is not None:
        filled = {"temperature": row.temperature is not None, "tint": row.tint is not None}
        return "rgb" in row.edited, any(filled.get(name) for name in row.edited)
    # The row has no check. A fresh estimate may show which side is as greycard wrote it.
    fresh = (Estimated(row.method) if row.method in METHODS and usual == Estimated() else usual).find(picture).estimate
    if all(_agreement(row, fresh)):
        return True, False
    # An edit to r or b moves both temperature and tint, so if one of those still fits, the other was edited.
    is_fresh = recovery_error(fresh.illuminant, given.illuminant) < _DEGREES_ROUNDING
    return not (is_fresh or any(_agreement(row, given))), True


def _is_in_own_space(row: Saved, image: Image) -> bool:
    names = {"", image.space.lower()}
    if image.encoding is None:
        names.add("camera")  # A row that does not say which camera it is from is about the file's own.
    return row.space.lower() in names


def _light_of(row: Saved, picture: Picture, usual: LightSource) -> Estimate:
    """Where r, g and b disagree with the temperature and tint, the edited side is applied."""
    image = picture.image
    if row.illuminant is None:
        return at_temperature(row.temperature or 0, row.tint, image)
    if not _is_in_own_space(row, image):
        if row.space.lower() not in PRIMARIES and not row.space.lower().startswith(("camera", "primaries:")):
            raise InputError(f"its row's space {row.space!r} is unknown; the picture's is {image.space}")
        if row.edited and "rgb" in row.edited:
            raise InputError(f"its row's edited r, g and b are in {row.space}, and the picture is in {image.space}")
        return Estimate(row.illuminant, row.space, row.temperature, row.tint)
    given = describe(row.illuminant, image)
    if all(_agreement(row, given)) or row.edited == ():
        return given
    rgb_edited, temperature_edited = _edited_sides(row, given, picture, usual)
    if not temperature_edited:
        return given
    if given.temperature is None:
        raise InputError(
            "its row has a temperature or tint, which needs a colour matrix that fits; give --camera, or clear them"
        )
    if rgb_edited:
        raise InputError("its row's r, g and b disagree with its temperature and tint; clear whichever you do not mean")
    return at_temperature(row.temperature or given.temperature, row.tint, image)


@dataclass(frozen=True)
class SavedRow:
    """A `LightSource`. `usual` is where the light would come from without the table."""

    row: Saved
    usual: LightSource

    def find(self, picture: Picture) -> Finding:
        return Given(_light_of(self.row, picture, self.usual)).find(picture)
