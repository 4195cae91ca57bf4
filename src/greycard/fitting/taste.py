"""Fitting a `Taste` to edits, by ridge regression. With few edits, or with erratic ones, it stays near the default."""

from collections.abc import Sequence

import numpy as np

from greycard.balance.taste import FEATURES, KINDS, Taste, as_weights
from greycard.colour.angles import recovery_error
from greycard.core.light import within_gamut
from greycard.errors import InputError
from greycard.estimators.common_space import chroma_of, light_at
from greycard.fitting.edits import Edit
from greycard.types import Array

FEWEST_EDITS = 5
_FOLDS = 10
_USUAL_WEIGHTS = {
    "always": (0.04, 0.012),
    "sunshine": (0.03, 0.006),
    "darkness": (0.04, 0.006),
    "flash": (0.04, 0.006),
    "estimate_along": (0.15, 0.03),
    "camera_along": (0.25, 0.03),
    "doubted_along": (0.3, 0.03),
    "mean_along": (0.15, 0.03),
    "bright_along": (0.15, 0.03),
    "estimate_across": (0.1, 0.15),
    "camera_across": (0.1, 0.3),
    "doubted_across": (0.1, 0.3),
    "mean_across": (0.075, 0.15),
    "bright_across": (0.075, 0.15),
}
"""The prior's standard deviation of each weight, along and across the locus."""
_SAME_DAY = 0.3
"""The correlation between the errors of one day's edits, which share their lights and the photographer's mood."""
_LEAST_SCATTER = (0.02, 0.005)
"""In log chroma: no photographer repeats themselves better than this."""
_ROBUST_STEPS = 8
_FAR_OFF = 2.0
"""An edit that is this many times the median error away counts for half, as a look for one photo should."""


def _weights(edits: Sequence[Edit]) -> Array:
    """FEATURES x 2."""
    features = np.array([edit.features for edit in edits])
    wanted = np.array([chroma_of(edit.chosen, edit.encoding) - edit.default for edit in edits])
    _, day, counts = np.unique([edit.day for edit in edits], return_inverse=True, return_counts=True)
    independence = 1 / (1 + _SAME_DAY * (np.sqrt(counts[day]) - 1))
    prior = np.array([_USUAL_WEIGHTS[name] for name in FEATURES])
    weights = np.zeros_like(prior)
    for _ in range(_ROBUST_STEPS):
        errors = wanted - features @ weights
        scatter = np.maximum(1.5 * np.median(abs(errors), 0), _LEAST_SCATTER)
        distances = np.hypot(*(errors / scatter).T)
        say = independence / (1 + (distances / (_FAR_OFF * max(np.median(distances), 1))) ** 2)
        for axis in (0, 1):
            normal = (features.T * say) @ features + np.diag((scatter[axis] / prior[:, axis]) ** 2)
            weights[:, axis] = np.linalg.solve(normal, (features.T * say) @ wanted[:, axis])
    return weights


def _degrees_from(edit: Edit, weights: Array) -> list[float]:
    """Of the taste, the default and the camera."""
    lights = [light_at(edit.default + shift, edit.encoding) for shift in (edit.features @ weights, 0)]
    return [float(recovery_error(within_gamut(light), edit.chosen)) for light in (*lights, edit.camera)]


def _held_back_errors(edits: Sequence[Edit]) -> list[list[float]]:
    """Each edit's errors under weights that did not see its day. A single day is held back in runs instead."""
    days, day = np.unique([edit.day for edit in edits], return_inverse=True)
    folds = day % _FOLDS if len(days) > 1 else np.arange(len(edits)) * FEWEST_EDITS // len(edits)
    weights = {
        fold: _weights([edit for edit, its in zip(edits, folds, strict=True) if its != fold]) for fold in set(folds)
    }
    return [_degrees_from(edit, weights[fold]) for edit, fold in zip(edits, folds, strict=True)]


def notices_about(taste: Taste) -> list[str]:
    ours, default = taste.errors["taste"], taste.errors["default"]
    no_gain = f"this taste does not beat the default on held-back edits ({ours:.2f} degrees against {default:.2f})"
    return [f"{no_gain}; go on without it, or learn from more days"] if ours >= default else []


def taste_of(edits: Sequence[Edit]) -> Taste:
    """Raws and photos are fitted apart, and a kind with too few edits is left to the default."""
    by_kind = [[edit for edit in edits if edit.kind == kind] for kind in KINDS]
    if not (enough := [group for group in by_kind if len(group) >= FEWEST_EDITS]):
        raise InputError(
            f"a taste needs {FEWEST_EDITS} edited raws or photos, and there are {len(edits)}. An edit is a balance "
            "that you set, in a sidecar or in a table; one that greycard or the camera wrote is none"
        )
    raws, photos = (as_weights(_weights(group).round(5)) if group in enough else None for group in by_kind)
    means = np.mean([errors for group in enough for errors in _held_back_errors(group)], 0).round(2).tolist()
    return Taste(raws, photos, sum(map(len, enough)), dict(zip(("taste", "default", "camera"), means, strict=True)))
