"""Which photos greycard changed, which need a look, and why, in plain words."""

from pathlib import Path

from greycard.colour.angles import recovery_error
from greycard.core.light import Estimate
from greycard.files.formats import CLIP_SUFFIXES, UNREAD_SUFFIXES, is_picture
from greycard.types import RGB

_LIKELY_ALTERNATIVE = 0.25
_FAR_FOR_SENSORS, _FAR_FOR_PHOTOS = 8.0, 16.0
"""In degrees: a radius that is doubtful, or a change that is large. Rendering roughly doubles angles."""
_CHANGE_SIZES = {"large": 1, "medium": 1 / 4, "slight": 1 / 100}
"""Where each begins, as a share of that angle."""

LEFT_ALONE, DOUBTFUL, LARGE_CHANGE = "May have a cast", "Doubtful light", "Check the change"
MONOCHROME, NO_EVIDENCE = "Black and white", "No clue to the light"
WORDING = {
    LEFT_ALONE: {
        "overview": "perhaps with a cast that is mostly left",
        "viewer": "It may have a cast, which is mostly left for fear of spoiling it. Try the other lights.",
    },
    DOUBTFUL: {"overview": "with a doubtful light", "viewer": "The light is doubtful: another may suit it as well."},
    LARGE_CHANGE: {"overview": "only for a large change", "viewer": "Compare it with before."},
    MONOCHROME: {"viewer": "It is black and white, so there is nothing to balance."},
    NO_EVIDENCE: {"viewer": "Nothing in it shows the colour of the light, so it stays as it came."},
}


def remark_on(light: Estimate, *, monochrome: bool) -> str | None:
    """Why a photo has nothing to review, if it has not."""
    if monochrome:
        return MONOCHROME
    return NO_EVIDENCE if light.is_placeholder else None


def _far(light: Estimate) -> float:
    return _FAR_FOR_SENSORS if light.space.startswith("camera") else _FAR_FOR_PHOTOS


def size_of_change(light: Estimate, as_it_came: RGB) -> str | None:
    """How much removing `light` changes the photo, if it does."""
    share = recovery_error(light.illuminant, as_it_came) / _far(light)
    return next((size for size, least in _CHANGE_SIZES.items() if share >= least), None)


def concerns_about(light: Estimate, as_it_came: RGB) -> list[str]:
    """The most pressing first."""
    if light.left_alone:
        return [LEFT_ALONE]
    has_rival = any(other.probability >= _LIKELY_ALTERNATIVE for other in light.alternatives)
    found = {
        DOUBTFUL: has_rival or (light.radius or 0) >= _far(light),
        LARGE_CHANGE: size_of_change(light, as_it_came) == "large",
    }
    return [concern for concern, applies in found.items() if applies]


def why_passed_over(path: Path) -> str:
    if path.suffix.lower() in CLIP_SUFFIXES:
        return "a clip; balance it with greycard video"
    if path.suffix.lower() in UNREAD_SUFFIXES:
        return "a format that is not read; convert it to DNG, TIFF or PNG"
    return "written by greycard" if is_picture(path) else "not a picture"
