"""`dense` and `dense-rendered`."""

from dataclasses import asdict, replace
from typing import Any

from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.experts import Shape
from greycard.estimators.model_file import SHIPPED, Model, numbered
from greycard.types import Array

SHAPES = {SENSOR: Shape(-0.75, near_locus=True), RENDERED: Shape(-1.25, near_locus=False)}


_VERSION_2_EVIDENCE = {
    "heed": 1.0,
    "trust": 0.578,
    "trust_lost": 0.28,
    "spread": 0.108,
    "spread_lost": 1.0,
    "blunder": 0.015,
    "preset_odds": 1.0,
    "lamp_odds": 1.5,
    "sun_odds": 2.0,
}
_SINCE_4 = {"dissent": "mean_share", "discord": "gap_weight", "heed": "balance_weight", "blunder": "outlier_likelihood"}
_AS_A_MEAN = 1.0
"""A softness under which the cast cannot jump from one peak of the posterior to another."""


def _renamed(old: dict[str, Array]) -> dict[str, Array]:
    """The biases of `trust` and `score` are left out: they cancel, so they never changed an answer."""
    biased = {name: name for name in ("pixel", "first", "context", "second")} | {"filters": "correlate.filters"}
    return {
        **{
            f"{new}.weight": old[f"{name}.w"].T for name, new in (biased | {"trust": "trust", "score": "score"}).items()
        },
        **{f"{new}.bias": old[f"{name}.b"] for name, new in biased.items()},
        "place": old["place"],
        "prior": old["prior"][:, 0],
        "known_context": old["known.context"],
        "known_prior": old["known.prior"],
    }


def from_1(model: Model) -> Model:
    """These models were released to judge by the picture alone, and keep their answers."""
    return replace(
        model,
        weights=numbered(map(_renamed, model.members)),
        settings=model.settings | {"shape": asdict(SHAPES[model.method]), "camera_evidence": False, "sampling": {}},
        graph=(SHIPPED / "version-1" / f"{model.method}.onnx").read_bytes(),
    )


def from_2(model: Model) -> Model:
    """With `may_be_right`, a photo model's white candidate stood for "right as it is"."""
    settings: dict[str, Any] = model.settings | {"fusion": {}}
    shape = dict(settings["shape"])
    may_be_right, takes_evidence = shape.pop("may_be_right", False), settings.pop("camera_evidence", True)
    if model.method == SENSOR:
        settings["camera_evidence"] = _VERSION_2_EVIDENCE if takes_evidence else {}
        settings["unusual_light"] = {"most": float(takes_evidence)}
    else:
        settings["cast_prior"] = {"white_is_right": float(may_be_right)}
        settings["softness"] = _AS_A_MEAN if may_be_right else settings["softness"]
    return replace(model, settings=settings | {"shape": shape})


def from_3(model: Model) -> Model:
    """Four settings had other names."""
    groups = {name: group for name, group in model.settings.items() if name in ("fusion", "camera_evidence")}
    renamed = {name: {_SINCE_4.get(key, key): value for key, value in group.items()} for name, group in groups.items()}
    return replace(model, settings=model.settings | renamed)
