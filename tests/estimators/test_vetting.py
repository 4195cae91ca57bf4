"""A model file from outside may not read files, loop, or take much memory or time."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper, numpy_helper
from support import angle, write_dataset

import greycard
from greycard.cli import cli
from greycard.estimators import registry
from greycard.estimators.migration import load_model

node = helper.make_node


def whole(name, *numbers):
    return numpy_helper.from_array(np.array(numbers, np.int64), name)


def with_more(path, nodes, initializers):
    """`dense`, with these added to its graph."""
    model = load_model(registry.shipped_path("dense"))
    graph = onnx.load_from_string(model.graph)
    graph.graph.node.extend(nodes)
    graph.graph.initializer.extend(initializers)
    replace(model, graph=graph.SerializeToString()).save(path)
    return path


def in_a_file():
    tensor = TensorProto(name="secret", data_type=TensorProto.FLOAT, dims=[4], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="notes.txt")
    return tensor


def filled(name, shape):
    return node("ConstantOfShape", [shape], [name])


DOUBLING = [node("Concat", [f"x{n}", f"x{n}"], [f"x{n + 1}"], axis=0) for n in range(40)]
OF_THE_PIXELS = [
    node("Reshape", ["known", "flat"], ["numbers"]),
    node("Cast", ["numbers"], ["size"], to=TensorProto.INT64),
    filled("huge", "size"),
]
GRAPHS = {
    "a file": ([], [in_a_file()], "names a file"),
    "a file in an attribute": ([node("ConstantOfShape", ["s"], ["c"], value=in_a_file())], [whole("s", 1)], "a file"),
    "a loop": ([node("Loop", [], ["out"], body=helper.make_graph([], "body", [], []))], [], "uses Loop"),
    "another domain": ([node("Relu", ["known"], ["out"], domain="com.example")], [], "uses Relu"),
    "a huge constant": ([filled("huge", "s")], [whole("s", 2**20, 2**20)], "memory or time"),
    "doubling": (DOUBLING, [whole("x0", 1)], "memory or time"),
    "broadcasting": (
        [filled("a", "tall"), filled("b", "wide"), node("Add", ["a", "b"], ["sum"])],
        [whole("tall", 10**5, 1), whole("wide", 1, 10**5)],
        "memory or time",
    ),
    "a long convolution": (
        [filled("a", "picture"), filled("k", "kernel"), node("Conv", ["a", "k"], ["out"])],
        [whole("picture", 1, 1, 2000, 2000), whole("kernel", 1, 1, 1000, 1000)],
        "memory or time",
    ),
    "a size that the pixels set": (OF_THE_PIXELS, [whole("flat", -1)], "cannot be known"),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_that_is_more_than_a_small_network_is_refused(tmp_path, linear, camera, name):
    *parts, reason = GRAPHS[name]
    with pytest.raises(greycard.ModelError, match=f"refused.*{reason}"):
        greycard.estimate(linear, camera=camera, model=with_more(tmp_path / "model", *parts))


@pytest.mark.parametrize("name", ["reads-file", "never-ends"])
@pytest.mark.parametrize("command", [["estimate", "any.png"], ["export", "--encoding", "srgb", "-o", "out.onnx"]])
def test_the_cases_are_refused(run, data, name, command):
    cases = data / "cases" / "models"
    arguments = [cases / part if part == "any.png" else part for part in command]
    result = CliRunner().invoke(cli, [*map(str, arguments), "--model", str(cases / f"{name}.safetensors")])
    assert result.exit_code in (1, 2)
    assert "refused" in result.stderr


@pytest.mark.parametrize("method", registry.TRAINED)
def test_a_copy_of_each_shipped_model_passes(tmp_path, linear, photo, camera, method):
    (path := tmp_path / "model").write_bytes(registry.shipped_path(method).read_bytes())
    picture = greycard.Image(photo) if method == "dense-rendered" else greycard.Image(linear, camera=camera)
    assert angle(greycard.estimate(picture, model=path), greycard.estimate(picture, method=method)) < 1e-6


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("dense", {"sampling": {"side": 10**6}}),
        ("dense", {"sampling": {"spread": 3000}}),
        ("dense", {"softness": "soft"}),
        ("dense", {"widening": float("nan")}),
        ("dense", {"members": 10**9}),
        ("dense", {"cameras": 5}),
        ("cocoa-video", {"frames": 10**10}),
        ("cocoa", {"inputs": ["grey-world"] * 10**4}),
    ],
)
def test_settings_out_of_range_are_refused(tmp_path, method, settings):
    model = load_model(registry.shipped_path(method))
    replace(model, settings=model.settings | settings).save(tmp_path / "model")
    with pytest.raises(greycard.ModelError, match="out of range"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(("side", "reason"), [(10**6, "past the limit"), (3000, "holds less")])
def test_an_archives_declared_size_is_checked_first(tmp_path, side, reason):
    write_dataset(tmp_path, 3)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (3, side, side, 3)})
    with zipfile.ZipFile(tmp_path / "images.npz", "w") as archive:
        archive.writestr("images.npy", header.getvalue())
    with pytest.raises(greycard.InputError, match=reason):
        greycard.evaluate(tmp_path, "grey-world")
