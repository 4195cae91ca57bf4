"""Which photos greycard changed, which need a look, and why, in plain words."""

from collections.abc import Sequence
from pathlib import Path

from greycard.colour.angles import recovery_error
from greycard.core.light import Estimate
from greycard.files.formats import CLIP_SUFFIXES, UNREAD_SUFFIXES, is_picture

_FAR_FOR_SENSORS = 8.0
_FAR_FOR_PHOTOS = 16.0
"""In degrees: a radius that is doubtful, or a change that is large. Rendering roughly doubles angles."""
_CHANGE_SIZES = {"large": 1, "medium": 1 / 4, "slight": 1 / 100}
"""Where each begins, as a share of that angle."""
_WORTH_A_LOOK = 0.4
"""The least expected error that is flagged, as a share of that angle."""
_MOST_FLAGGED = 1 / 5
"""Of a shoot, unless more than that may have a cast."""
_ALWAYS_ROOM_FOR = 2

LEFT_ALONE = "May have a cast"
DOUBTFUL = "Doubtful light"
LARGE_CHANGE = "Check the change"
MONOCHROME = "Black and white"
NO_EVIDENCE = "No clue to the light"
WORDING = {
    LEFT_ALONE: {
        "overview": "perhaps with a cast that is mostly left",
        "viewer": "It may have a cast, which is mostly left for fear of spoiling it. Try the other lights.",
    },
    DOUBTFUL: {"overview": "with a doubtful light", "viewer": "The light is doubtful: another may suit it as well."},
    LARGE_CHANGE: {"overview": "with a large change", "viewer": "Compare it with before."},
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


def size_of_change(light: Estimate, degrees: float) -> str | None:
    """In a word, for a change of so many degrees in this light's space."""
    share = degrees / _far(light)
    return next((size for size, least in _CHANGE_SIZES.items() if share >= least), None)


def expected_gain(light: Estimate) -> float:
    """What a look would mend: the posterior's mean distance from the light, as a share of a large change."""
    if light.posterior is None:
        return 0.0
    return float(light.posterior.probabilities @ recovery_error(light.posterior.lights, light.illuminant)) / _far(light)


def flagged(lights: Sequence[Estimate]) -> list[int]:
    """The places of those that need a look, with the most to gain first."""
    gains = list(map(expected_gain, lights))
    ranked = sorted(range(len(lights)), key=gains.__getitem__, reverse=True)
    with_casts = [at for at in ranked if lights[at].left_alone]
    others = [at for at in ranked if not lights[at].left_alone and gains[at] >= _WORTH_A_LOOK]
    room = max(int(_MOST_FLAGGED * len(lights)), _ALWAYS_ROOM_FOR) - len(with_casts)
    return with_casts + others[: max(room, 0)]


def concern_about(light: Estimate, change: str | None) -> str:
    """Why it is flagged."""
    return LEFT_ALONE if light.left_alone else LARGE_CHANGE if change == "large" else DOUBTFUL


def why_passed_over(path: Path) -> str:
    if path.suffix.lower() in CLIP_SUFFIXES:
        return "a clip; name it in the command to put it on this page"
    if path.suffix.lower() in UNREAD_SUFFIXES:
        return "a format that is not read; convert it to DNG, TIFF or PNG"
    return "written by greycard" if is_picture(path) else "not a picture"
