"""Each method's whole path, from pixels to illuminant, with what is known of the camera built in."""

import numpy as np

from greycard.colour import curves
from greycard.colour.sensors import TYPICAL_DAYLIGHT
from greycard.errors import EncodingError, ModelError
from greycard.estimators import cocoa, common_space, multi_hypothesis, sampling
from greycard.estimators.base import Estimator, require_sensor_data
from greycard.estimators.common_space import Frame
from greycard.estimators.dense.engine import Engine
from greycard.estimators.dense.estimator import RENDERED, Dense, grey_if_flat, in_picture, too_magenta
from greycard.estimators.grey_edge import GreyEdge
from greycard.estimators.ops import Tensor
from greycard.export.grey_edge import GreyEdges
from greycard.export.tracing import Graph, Value
from greycard.image import CLIPPED, Image
from greycard.light import FAINTEST, as_it_came

_DOC = "pixels: H x W x 3 float32 RGB. illuminant: (r, 1, b). evidence: 0 when the picture says nothing of the light."


class _Export:
    """`like` is a float picture of the kind that the graph will be given."""

    def __init__(self, like: Image) -> None:
        self.like, self.graph = like, Graph()
        graph = self.graph
        self.pixels = graph.input("pixels", ["height", "width", 3])
        self.outputs: dict[str, tuple[Value, list[int]]] = {}
        taps, sizes = self.pixels, graph.to_float(graph.node("Shape", self.pixels))
        for axis in (0, 1):
            at = graph.floor(graph.constant(sampling.TAPS[0]) * sizes[axis] + graph.constant(sampling.TAPS[1]))
            taps = graph.take(taps, graph.node("Min", graph.relu(at), sizes[axis] - 1), axis)
        self.sample, self.evidence = self._sample(graph.permute(taps, 2, 0, 1))
        self.evidence = self.evidence * graph.to_float(sizes[0] * sizes[1] >= sampling.MIN_PIXELS)
        self.scaled_share = common_space.scaled_share(graph, common_space.rough_light(graph, self.sample))

    def _scaled(self, stored: Tensor) -> tuple[Tensor, Tensor]:
        """Planes with black at 0 and white at 1, and where they are finite and not negative; elsewhere they are 0."""
        graph, like = self.graph, self.like
        valid = graph.to_float(abs(stored.sum(0)) < np.inf) * (1 - graph.amax(graph.to_float(stored < 0), 0))
        return graph.where(
            valid > 0, (stored - like.black[:, None, None]) / (like.white - like.black)[:, None, None], 0
        ), valid

    def _sample(self, stored: Tensor) -> tuple[Tensor, Tensor]:
        graph, encoding = self.graph, self.like.encoding
        values, _ = self._scaled(stored)
        unclipped = graph.to_float(graph.amax(values, 0) < CLIPPED)
        if encoding is None:
            weight = sampling.below_peak(graph, values, self._all_positive(values), unclipped)
        else:
            if not isinstance(curve := encoding.curve, curves.Power):
                raise EncodingError("HLG and PQ cannot be exported; decode the frames, and export for linear-srgb")
            weight = graph.to_float(graph.amax(values, 0) > 0) * unclipped
            curved = ((graph.relu(values) + curve.offset) / (1 + curve.offset)) ** curve.gamma
            linear = graph.where(values < curve.knee, values / curve.slope, curved).reshape(3, -1)
            values = (sampling.to_sensor_like(encoding) @ linear).reshape(3, 2 * sampling.SIDE, -1)
        pooled = sampling.pool_taps(graph, values, weight)
        pooled = pooled * self._all_positive(pooled)
        coloured = graph.total(graph.to_float(abs(stored - stored[1:2]) > 0) * weight) > 0
        evidence = graph.to_float(coloured) * graph.to_float(
            graph.total(graph.to_float(pooled[1] > sampling.darkest(encoding))) >= sampling.MIN_PIXELS
        )
        return graph.where(evidence > 0, pooled / graph.amax(pooled.reshape(-1), 0), 1), evidence

    def _all_positive(self, planes: Tensor) -> Tensor:
        return self.graph.to_float(self.graph.amax(0 - planes, 0) < 0)

    def _unit(self, lights: Tensor) -> Tensor:
        return lights / self.graph.sqrt((lights * lights).sum(1))[:, None]

    def _daylight(self) -> Tensor:
        frame = common_space.known_frame(self.like)
        return frame.daylight if frame else self.graph.where(self.scaled_share > 0.5, np.ones(3), TYPICAL_DAYLIGHT)

    def dense(self, model: Dense) -> Tensor:
        graph, like, engine = self.graph, self.like, Engine(self.graph, model.members)
        if like.encoding is not None:
            mass = engine.posterior(grey_if_flat(graph, self.sample), model.known(0))
            light = engine.centre(model.grid.lights, mass, model.softness)
            return graph.clip(light @ in_picture(like.encoding)[0], FAINTEST)
        own = model.own_frame(like)
        frame, share = own or common_space.known_frame(like), self.scaled_share
        guesses = [(frame, 1)] if frame else [(Frame(TYPICAL_DAYLIGHT, 1), 1 - share), (Frame(np.ones(3), 1), share)]
        masses = []
        for frame, share in guesses:
            known = model.known(frame.doubt, like.space if own else None)
            masses.append(share * engine.posterior(frame.seen(graph, self.sample), known, too_magenta(frame.doubt)))
        lights = np.concatenate([frame.in_camera(model.grid.lights) for frame, _ in guesses])
        return engine.centre(lights, graph.concat(masses, 0), model.softness)

    def multi_hypothesis(self, model: multi_hypothesis.MultiHypothesis) -> Tensor:
        if (own := model.own_candidates(self.like)) is not None:
            count, (candidates, gain, bias) = len(own[0]), own
        else:
            frame = common_space.known_frame(self.like)
            common = multi_hypothesis.widened(model.common) if not frame or frame.doubt == 1 else model.common
            count, candidates, gain, bias = len(common), common * self._daylight(), 1.0, 0.0
        scores = multi_hypothesis.likelihood(self.graph, model.model.weights, self.sample, candidates, count)
        return self.graph.softmax(scores * gain + bias) @ self._unit(candidates)

    def _grey_edges(self) -> GreyEdges:
        return GreyEdges(self.graph, *self._scaled(self.graph.permute(self.pixels, 2, 0, 1)))

    def cocoa(self, model: cocoa.Cocoa) -> Tensor:
        graph, settings = self.graph, model.model.settings
        if model.inputs.others:
            raise ModelError("only a COCOA model whose inputs are all of the grey-edge family can be exported")
        count, members, length = len(settings["inputs"]), settings["members"], 1
        frames = graph.concat(
            [self._grey_edges().lights(list(model.inputs.cues.values())).reshape(1, -1), np.ones((1, 1))], 1
        )
        if model.name in cocoa.VIDEO:
            length = cocoa.WINDOW
            memory = graph.input("memory", [length, 3 * count + 1])
            frames = graph.concat([memory[1:], frames], 0)
            self.outputs["next_memory"] = graph.where(self.evidence > 0, frames, memory), [length, 3 * count + 1]
        daylight = self._daylight() if settings["common_space"] else np.ones(3)
        present = frames[:, 3 * count :]
        x = (frames[:, : 3 * count] + 1 - present).reshape(-1, 3) / daylight
        copies = np.ones((members, 1, 1))
        lights = cocoa.forward(
            graph,
            model.name,
            model.model.weights,
            x / x[:, 1:2] * copies,
            present * copies,
            (members, 1, length, count),
        )
        light = self._unit(lights[:, 0] + 1e-6).mean(0)
        return graph.clip(light / light[1], 0.02) * daylight

    def light(self, estimator: Estimator) -> Tensor:
        if isinstance(estimator, Dense):
            return self.dense(estimator)
        if isinstance(estimator, multi_hypothesis.MultiHypothesis):
            return self.multi_hypothesis(estimator)
        if isinstance(estimator, cocoa.Cocoa):
            return self.cocoa(estimator)
        assert isinstance(estimator, GreyEdge)
        return self._grey_edges().lights([estimator.cue])[0]


def to_onnx(estimator: Estimator, like: Image) -> bytes:
    """The graph for pictures with the encoding, camera and levels of `like`."""
    if isinstance(estimator, GreyEdge) and like.encoding is not None:
        raise EncodingError(
            f"{estimator.name} is exported for linear pixels only; decode them, and leave out --encoding"
        )
    if estimator.name != RENDERED:
        require_sensor_data(estimator.name, like)
    elif like.encoding is None:
        raise EncodingError(f"{RENDERED} is a model of rendered pictures; give their encoding, such as srgb")
    export = _Export(like)
    light = export.graph.where(export.evidence > 0, export.light(estimator), as_it_came(like))
    outputs = {"illuminant": (light / light[1], [3]), "evidence": (export.evidence.reshape(1), [1]), **export.outputs}
    return export.graph.model(estimator.name, dict(outputs), _DOC)
