"""Every number that steady colour is tuned by. `benchmarks/steady.py` measures the result.

Degrees are in a sensor's RGB, and about 1.6 times as many in sRGB. Levels are natural logarithms of brightness. A
`Ramp` is where something starts to hold, and where it fully does.
"""

from dataclasses import dataclass

import numpy as np

from greycard.colour.angles import DEGREES_PER_CHROMA
from greycard.core.arrays import Ramp
from greycard.types import Array


def in_degrees(chroma: Array) -> float:
    return float(np.hypot(chroma[0], chroma[1])) * DEGREES_PER_CHROMA


@dataclass(frozen=True)
class Tuning:
    # Whether two views show the same things.
    frames_fit: float = 0.3
    """The correlation of their detail, for frames of one shot."""
    stills_fit: float = 0.42
    """That times the root of their overlap, for stills, which get no benefit of the doubt."""
    worn_fit: float = 0.6
    """Below this correlation, a moving camera renews its key view."""
    new_ground: float = 0.3
    """So it does after a move of this share of the view."""
    alike: float = 0.15
    """The distance between layouts within which an old key view is tried again."""
    cut: float = 0.22
    """The distance between the layouts of two frames that do not fit, from which they are a cut and no whip pan."""
    keys: int = 64
    """How many key views are kept."""

    # Whether a change of colour is a change of light.
    noise: Ramp = Ramp(0.2, 0.45)
    """Degrees. A smaller change is none."""
    stayed: Ramp = Ramp(0.08, 0.14)
    """The share of a view that must stay as it was, for what changed to be a thing. Overlays cover less."""
    agreeing: Ramp = Ramp(0.45, 0.65)
    """The share that must change alike."""
    replaced: Ramp = Ramp(0.3, 0.55)
    """The share that shows other things, as in a dissolve, from which any change is in dispute."""
    colourful: Ramp = Ramp(0.08, 0.18)
    """The share of that which is not of one colour. One colour may as well have been swapped."""
    several_colours: Ramp = Ramp(0.05, 0.12)
    """The same share, where nothing has stayed."""
    on_one_colour: Ramp = Ramp(3.0, 4.5)
    """The degrees from which a change of one colour is in dispute even then."""
    by_exposure: float = 0.35
    """A tone curve can change a colour's chroma by this share of itself, for each unit of level."""
    rest_seconds: float = 0.35
    """A view that has not changed for so long is at rest."""
    parked_seconds: float = 1.5
    """A thing that has been at rest for so long has come to stay, however noisy the view."""

    # When the estimator is asked: after a change of so much, and when the view comes to rest.
    news_degrees: float = 2.0
    news_level: float = 0.45
    news_share: float = 0.2
    """Of the view: new ground, or other things."""
    shortest_pause: float = 0.2
    """Seconds between two questions, unless the light jumps."""
    witnesses: int = 256
    """How many answers are kept, so that a view which comes again gets its light again."""

    # Pooling the answers.
    plain_radius: float = 7.0
    """Degrees, for methods that give no radius."""
    reach: float = 1.5
    """Whole views of travel over which an answer's weight falls by a factor of e."""
    same_light_degrees: float = 2.0
    """An answer that is so far from the anchor's light counts a quarter."""
    opening_bonus: float = 2.5
    """When choosing the anchor, the time under a clip's first light counts so many times."""
    clear_cast_degrees: float = 1.6
    """A photo that is moved further has a cast, and a view of it with less is the better judge."""
    strong_cast_degrees: float = 7.0
    """From here the cast is beyond doubt, and even a fleeting view with less is the better judge."""
    poorer: float = 0.75
    """With this share of the best variety of colours, a view is hidden in part, clipped or dark."""
    same_view: float = 0.6
    """Of a `shift.distance`: a live view that is nearer to the first one is that one again."""
    sharper: float = 1.2
    """With so many times the sharpness, a live view has come into focus."""
    richer: float = 1.6
    """With so many times the variety, a live view has been uncovered or lit."""

    # Checking the pooled light against a picture's own.
    elsewhere: Ramp = Ramp(0.4, 0.8)
    """In radii: nearby answers so far from the held balance show that the camera has gone into another light."""
    ruled_out: Ramp = Ramp(1.2, 2.0)
    """In radii, at the usual caution: the distance of a measured light from the picture's own."""
    harmless_degrees: float = 1.5
    """By which a light may differ from a picture's own, where that is the better evidence."""
    confirmed: Ramp = Ramp(0.5, 0.8)
    """The share of a disputed change that the picture's own light must show."""
    stage_tint: Ramp = Ramp(0.1, 0.17)
    stage_strength: Ramp = Ramp(0.3, 0.5)
    """In chroma. A light that is so far to magenta, or twice as far to green, and so strong, is a stage light."""

    # Time.
    opening_seconds: float = 4.0
    """In which a live camera's exposure, focus and balance may still be settling."""
    easing_seconds: float = 0.25
    """In which a step that no change in the picture accounts for falls by a factor of e."""
    trend_shots: int = 6
    """The deviation of the window in which the trend of warmth or brightness is a straight line."""
    restoring_shots: float = 3.0
    restoring_seconds: float = 1.0
    """The deviations of the windows in which a restoration's curves are averaged, in a series and in a clip."""
    blink_seconds: float = 0.1
    blink_share: float = 0.02
    """Frames go unmeasured for so long, unless a channel's mean changes by this share."""
    blink_colour_share: float = 0.012
    """Or by this share more than another's."""


TUNING = Tuning()
