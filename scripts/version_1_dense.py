"""Write the graphs that run `dense` and `dense-rendered` models of format version 1."""

import torch

from greycard.estimators.dense import SENSOR
from greycard.estimators.dense_rendered import RENDERED
from greycard.estimators.migration.dense import SHAPES
from greycard.estimators.model_file import SHIPPED
from greycard.estimators.sampling import SIDE
from greycard.models.histograms.network import HistogramNetwork
from greycard.models.saving import graph_of

FLAT = 0.002
FOR_ANY_CAMERAS = {name: [0] for name in ("known", "known_context", "known_prior")}


class Alone(HistogramNetwork):
    def forward(self, sample, known):
        return self.scores(sample[None], known[None])[0].softmax(0)


class GreyIfFlat(Alone):
    """Those models of photos were shown a picture of one colour as grey."""

    def forward(self, sample, known):
        usable = (sample[1:2] > 0).float()
        mean = sample.sum((1, 2), keepdim=True) / usable.sum()
        is_flat = ((sample - mean).abs() * usable).sum() < FLAT * sample.sum()
        return super().forward(torch.where(is_flat, usable, sample), known)


for method, network in ((SENSOR, Alone), (RENDERED, GreyIfFlat)):
    inputs = {"sample": torch.ones(3, SIDE, SIDE), "known": torch.ones(2)}
    graph = graph_of(network(SHAPES[method], 0), inputs, ["probabilities"], FOR_ANY_CAMERAS)
    (SHIPPED / "version-1" / f"{method}.onnx").write_bytes(graph)
