"""Which photos need a look, and why, in plain words."""

from greycard.colour.angles import recovery_error
from greycard.core.light import Estimate
from greycard.types import RGB

_LIKELY_ALTERNATIVE = 0.25
_FAR_FOR_SENSORS, _FAR_FOR_PHOTOS = 8.0, 16.0
"""In degrees: a radius that is doubtful, or a change that is large. Rendering roughly doubles angles."""

LEFT_ALONE, DOUBTFUL, LARGE_CHANGE = "May have a cast", "Doubtful light", "Large change"
MONOCHROME, NO_EVIDENCE = "Black and white", "No clue to the light"
WORDING = {
    LEFT_ALONE: {
        "overview": "left as shot but perhaps with a cast",
        "viewer": "It may have a cast, but was left as it came for fear of spoiling it. Try the other lights.",
    },
    DOUBTFUL: {"overview": "with a doubtful light", "viewer": "The light is doubtful: another may suit it as well."},
    LARGE_CHANGE: {"overview": "with a large change", "viewer": "Its colour changes a lot. Compare it with before."},
    MONOCHROME: {"viewer": "It is black and white, so there is nothing to balance."},
    NO_EVIDENCE: {"viewer": "Nothing in it shows the colour of the light, so it stays as it came."},
}


def remark_on(light: Estimate, *, monochrome: bool) -> str | None:
    """Why a photo has nothing to review, if it has not."""
    if monochrome:
        return MONOCHROME
    return NO_EVIDENCE if light.is_placeholder else None


def concerns_about(light: Estimate, as_it_came: RGB) -> list[str]:
    """The most pressing first."""
    if light.left_alone:
        return [LEFT_ALONE]
    far = _FAR_FOR_SENSORS if light.space.startswith("camera") else _FAR_FOR_PHOTOS
    has_rival = any(other.probability >= _LIKELY_ALTERNATIVE for other in light.alternatives)
    found = {
        DOUBTFUL: has_rival or (light.radius or 0) >= far,
        LARGE_CHANGE: recovery_error(light.illuminant, as_it_came) >= far,
    }
    return [concern for concern, applies in found.items() if applies]
