"""Make the graphs that COCOA models of format version 1 run in. If the networks change, keep the old files."""

from greycard.estimators.migration.cocoa import NETWORKS
from greycard.estimators.model_file import SHIPPED
from greycard.models.cocoa import member_graph

EXAMPLE_INPUTS = 7

for name, shapes in dict(NETWORKS.values()).items():
    graph = member_graph(name, EXAMPLE_INPUTS, **shapes, any_inputs=True)
    (SHIPPED / "version-1" / f"{name}.onnx").write_bytes(graph)
