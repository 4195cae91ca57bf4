"""Write the graphs that run `dense` and `dense-rendered` models of format version 1."""

import torch

from greycard.estimators.dense import RENDERED, SENSOR
from greycard.estimators.migration.dense import SHAPES
from greycard.estimators.model_file import SHIPPED
from greycard.models.histograms.network import Dense

FLAT = 0.002


class GreyIfFlat(Dense):
    """Those models of photos were shown a picture of one colour as grey."""

    def forward(self, sample, known):
        usable = (sample[1:2] > 0).float()
        mean = sample.sum((1, 2), keepdim=True) / usable.sum()
        is_flat = ((sample - mean).abs() * usable).sum() < FLAT * sample.sum()
        return super().forward(torch.where(is_flat, usable, sample), known)


for method, network in ((SENSOR, Dense), (RENDERED, GreyIfFlat)):
    (SHIPPED / "version-1" / f"{method}.onnx").write_bytes(network(SHAPES[method]).graph())
