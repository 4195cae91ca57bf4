"""A method's whole path, from pixels to illuminant: the library's own computation, traced for one kind of picture."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from greycard.colour.curves import Power
from greycard.colour.temperature import is_real_colour, mired_and_tint
from greycard.core.image import Image, OnDemand
from greycard.core.light import as_it_came, to_xyz, within_gamut
from greycard.errors import EncodingError, ModelError
from greycard.estimators import cocoa, registry
from greycard.estimators.base import NO_EVIDENCE_RADIUS, Estimator, Prediction, require_sensor_data
from greycard.estimators.decision import USUAL_CAUTION, decide
from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.graph import Network
from greycard.estimators.grey_edge import Cue, GreyEdge
from greycard.estimators.model_file import Model
from greycard.estimators.sampling import CENTRES, cell_means
from greycard.export.building import Graph
from greycard.export.grey_edge import GreyEdges
from greycard.export.tracing import Traced
from greycard.render.correction import Correction
from greycard.render.pixels import corrected_floats

_DOC = "pixels: H x W x 3 float32 RGB. illuminant: (r, 1, b). evidence: 0 when the picture says nothing of the light."
_ANY_SIZE = ("height", "width", 3)
_EXAMPLE_SHAPE = (48, 80, 3)


class _InlinedNetwork(Network):
    def __call__(self, **inputs: Any) -> list[Any]:
        traced = next(value for value in inputs.values() if isinstance(value, Traced))
        lifted = {name: traced.lifted(value) for name, value in inputs.items()}
        example = super().__call__(**{name: value.example for name, value in lifted.items()})[0]
        output = traced.graph.inlined(self.onnx, {name: value.graph_value for name, value in lifted.items()})
        return [Traced(traced.graph, output, example)]


@dataclass(frozen=True, eq=False)
class _InlinedModel(Model):
    def networks(self) -> list[Network]:
        return [_InlinedNetwork(self.graph, weights, is_foreign=self.is_foreign) for weights in self.members]


class _Export:
    """`like` is a float picture of the kind that the graph will be given. `image` is the graph's input, as such."""

    def __init__(self, name: str, like: Image) -> None:
        self.graph, self._like = Graph(name, _DOC), like
        self.outputs: dict[str, tuple[Any, Sequence[int | str]]] = {}
        example = np.random.default_rng(0).uniform(like.black, like.white, _EXAMPLE_SHAPE).astype(np.float32)
        self.pixels: Any = Traced(self.graph, self.graph.input("pixels", _ANY_SIZE), example)
        sizes = self.graph.node("Cast", self.graph.node("Shape", self.pixels.graph_value), to=1)
        self._sides: Any = tuple(Traced(self.graph, sizes, _EXAMPLE_SHAPE))
        on_demand = OnDemand((*self._sides[:2], 3), example.dtype, lambda y, x: self.pixels.take(y, 0).take(x, 1))
        evidence = {"lux": self._optional("lux", 1).reshape(())} if name in (SENSOR, RENDERED) else {}
        evidence |= {"as_shot": self._optional("as_shot", 3)} if name == SENSOR else {}
        self.image = like.replace(pixels=on_demand, may_be_hdr=False, matrix_fits=like.matrix_fits, **evidence)

    def _optional(self, name: str, size: int) -> Traced:
        return Traced(self.graph, self.graph.input(name, [size], np.zeros(size)), np.zeros(size))

    def _grey_edges(self, cues: Sequence[Cue]) -> Any:
        """Cues x 3. The library's are compiled loops, which cannot be traced."""
        with self.graph.arithmetic() as op:
            planes = GreyEdges(op, self.pixels.graph_value, [side.graph_value for side in self._sides[:2]], self._like)
            return np.stack([Traced(self.graph, planes.light(cue), np.ones(3)) for cue in cues])  # type: ignore[misc]

    def _cocoa(self, method: cocoa.Cocoa, has_evidence: Any) -> Prediction:
        if method.inputs.others:
            raise ModelError("only a COCOA model whose inputs are all of the grey-edge family can be exported")
        estimates, daylight = self._grey_edges(list(method.inputs.cues.values())), method.daylight(self.image)[0]
        assert daylight is not None
        if method.name not in cocoa.VIDEO:
            return Prediction(method.fused(estimates[None], daylight))
        # A row of the memory holds a frame's estimates, and a flag that says that it is present.
        shape = method.model.settings["frames"], 3 * len(estimates) + 1
        memory: Any = Traced(self.graph, self.graph.input("memory", shape), np.zeros(shape))
        rows = np.concatenate([memory[1:], np.concatenate([estimates.reshape(-1), np.ones(1)])[None]])
        self.outputs["next_memory"] = np.where(has_evidence, rows, memory), shape
        burst = (rows[:, :-1] + (1 - rows[:, -1:])).reshape(len(rows), -1, 3)
        return Prediction(method.fused(burst, daylight, rows[None, :, -1] > 0))

    def prediction(self, estimator: Any, has_evidence: Any) -> Prediction:
        if isinstance(estimator, GreyEdge):
            return Prediction(self._grey_edges([estimator.cue])[0])
        if estimator.name not in registry.TRAINED:
            raise ModelError(f"{estimator.name} cannot be exported; the trained methods and the grey-edge family can")
        inlined = registry.from_model(_InlinedModel(*(getattr(estimator.model, each.name) for each in fields(Model))))
        if isinstance(inlined, cocoa.Cocoa):
            return self._cocoa(inlined, has_evidence)
        prediction = inlined.predict(self.image)
        assert prediction is not None
        return prediction


def _check_encoding(estimator: Estimator, like: Image) -> None:
    if isinstance(estimator, GreyEdge) and like.encoding is not None:
        raise EncodingError(
            f"{estimator.name} is exported for linear pixels only; decode them, and leave out --encoding"
        )
    if estimator.name != RENDERED:
        require_sensor_data(estimator.name, like)
    elif like.encoding is None:
        raise EncodingError(f"{RENDERED} is a model of rendered pictures; give their encoding, such as srgb")
    elif not isinstance(like.encoding.curve, Power):
        raise EncodingError(
            "HLG, PQ and log encodings cannot be exported; decode the frames, and export for linear-srgb"
        )


@np.errstate(all="ignore")
def to_onnx(estimator: Estimator, like: Image, *, caution: float = USUAL_CAUTION, corrects: bool = False) -> bytes:
    """The graph for pictures with the encoding, camera and levels of `like`. One that `corrects` gives them back."""
    _check_encoding(estimator, like)
    export = _Export(estimator.name, like)
    image, has_evidence = export.image, cell_means(export.image, getattr(estimator, "sampling", CENTRES)).has_evidence
    prediction = export.prediction(estimator, has_evidence)
    light = within_gamut(np.where(has_evidence, decide(prediction, like.encoding, caution).light, as_it_came(image)))

    outputs = {"illuminant": (light, [3]), "evidence": (has_evidence, [1]), **export.outputs}
    if (radius := prediction.radius(light)) is not None:
        outputs["radius"] = np.where(has_evidence, radius, NO_EVIDENCE_RADIUS), [1]
    if like.colours is not None:
        xyz = to_xyz(light, like.colours)
        mired, tint = mired_and_tint(xyz)
        for name, value in (("temperature", 1e6 / mired), ("tint", tint)):
            outputs[name] = np.where(is_real_colour(xyz), value, np.nan), [1]
    if corrects:
        corrected = corrected_floats(export.pixels, image, Correction.for_image(image, light))
        outputs["corrected"] = np.where(has_evidence, corrected, export.pixels), _ANY_SIZE
    return export.graph.serialised({name: (value.graph_value, shape) for name, (value, shape) in outputs.items()})
