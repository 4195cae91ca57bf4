"""What a newly trained `dense` or `dense-rendered` model holds beside its weights."""

from dataclasses import asdict
from typing import Any

from greycard.estimators.camera_evidence import CameraEvidence
from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.experts import Fusion, Shape
from greycard.estimators.exposure import CastPrior
from greycard.estimators.sampling import Sampling
from greycard.estimators.unusual_light import UnusualLight

SHAPES = {
    SENSOR: Shape(
        -0.75, near_locus=True, width=48, responses=32, has_backbone=True, is_guided=True, backbone_answers=False
    ),
    RENDERED: Shape(-1.25, near_locus=False, has_histograms=False, along=47),
}
"""The candidates reach from deep shade to candlelight; for photos, as far as a cast can go before a channel is lost."""

SENSOR_FUSION = Fusion(powers=(0.9,))
SENSOR_WIDENING = 0.86
"""As scripts/fit_sensor_fusion.py prints them."""
CAMERA_EVIDENCE = CameraEvidence(
    balance_weight=1.0,
    trust=0.58,
    trust_lost=0.247,
    spread=0.108,
    spread_lost=1.0,
    outlier_likelihood=0.015,
    preset_odds=1.0,
    lamp_odds=1.5,
    sun_odds=2.0,
)
"""As scripts/fit_camera_evidence.py prints them."""
CAST_PRIOR = CastPrior(
    white_is_right=0.85,
    toned_is_right=1.0,
    lamplit_is_cast=1.0,
    right=0.15,
    right_in_sunshine=2.0,
    right_with_manual_balance=1.0,
    right_with_flash=-1.5,
    warm=0.2,
    warm_in_darkness=1.5,
    warm_with_flash=1.2,
    right_if_unsure=2.0,
    right_if_strong=-3.0,
    right_if_cool=0.5,
    right_when_deciding=0.0,
    shortfall=0.04,
)
PHOTO_WIDENING = 1.15
"""These two are within a step of what scripts/fit_photo_settings.py prints, where its cost is flat. It does not fit the
odds in sunshine and in darkness, which are the camera evidence's, nor those with a manual balance, which no set has."""

_TWO_EXPERTS = {
    SENSOR: Fusion((0.8, 0.1), mean_share=0.03),
    RENDERED: Fusion((0.5, 0.4), mean_share=0.04, gap_weight=16.0),
}
_WIDENING_ALONE = 0.95
"""For a histogram network with no second expert, as in a model that is fine-tuned from an older one."""

_SETTINGS: dict[str, dict[str, Any]] = {
    SENSOR: {
        "softness": 0.1,
        "widening": SENSOR_WIDENING,
        "sampling": asdict(Sampling(views=4)),
        "fusion": asdict(SENSOR_FUSION),
        "camera_evidence": asdict(CAMERA_EVIDENCE),
        "unusual_light": asdict(UnusualLight(most=1.0)),
    },
    RENDERED: {
        "softness": 1.0,
        "widening": PHOTO_WIDENING,
        "sampling": asdict(Sampling(spread=3, skips_borders=True, keeps_clipped=True)),
        "fusion": asdict(Fusion()),
        "cast_prior": asdict(CAST_PRIOR),
    },
}
"""For sensor data, softness was chosen on the IMX135, with a model that had not seen INTEL-TAU."""


def settings_for(method: str, shape: Shape) -> dict[str, Any]:
    """A model that is fine-tuned from an older one has that one's experts."""
    if shape.has_histograms and not shape.has_backbone:
        return _SETTINGS[method] | {"fusion": asdict(Fusion()), "widening": _WIDENING_ALONE}
    has_two = shape.has_backbone and shape.backbone_answers
    return _SETTINGS[method] | ({"fusion": asdict(_TWO_EXPERTS[method])} if has_two else {})
