"""Why each light was chosen, for the `greycard` logger at the level DEBUG, which `--verbose` shows."""

import logging
from collections.abc import Sequence

import numpy as np

from greycard.balance.finding import Finding
from greycard.colour.angles import recovery_error
from greycard.core.light import as_light
from greycard.estimators.exposure import metered_lux
from greycard.pictures.picture import Picture
from greycard.types import Array

_LOGGER = logging.getLogger("greycard")


def _light(rgb: Array) -> str:
    return "({:.3f}, 1, {:.3f})".format(*as_light(rgb)[::2])


def log_estimate(picture: Picture, finding: Finding) -> None:
    """What one picture says by itself."""
    if not _LOGGER.isEnabledFor(logging.DEBUG):
        return
    image, prediction, lux = picture.image, finding.prediction, metered_lux(picture.image)
    parts = [f"expert {number} finds {_light(light)}" for number, light in enumerate(prediction.experts(), 1)]
    evidence = {
        f"{lux or 0:.0f} lux": lux,
        "a flash": image.capture.flash_fired,
        f"the camera's {image.balance_mode} balance {_light(np.ones(3) if image.as_shot is None else image.as_shot)}": (
            image.as_shot is not None
        ),
    }
    parts.append(f"other evidence: {', '.join(name for name, is_known in evidence.items() if is_known) or 'none'}")
    parts.append(f"{finding.method} gives {_light(prediction.light)} ({finding.status})")
    if prediction.doubt:
        parts.append(f"the chance that it is right as it is: {float(prediction.doubt.chance_right):.0%}")
    _LOGGER.debug(
        "%r: %s; alone, the decision is %s", str(picture.path or "picture"), "; ".join(parts), _light(finding.light)
    )


def log_pool(members: str, findings: Sequence[Finding]) -> None:
    """What several pictures were given together."""
    if _LOGGER.isEnabledFor(logging.DEBUG):
        lights = [finding.light for finding in findings]
        spread = recovery_error(lights, lights[0]).max()
        _LOGGER.debug(
            "pool of %s: the decision is %s, and changes by up to %.1f degrees", members, _light(lights[0]), spread
        )
