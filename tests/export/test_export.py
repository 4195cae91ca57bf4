import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from make_synthetic_raw import sensor_data
from onnx.reference import ReferenceEvaluator
from support import angle
from version_1 import STORED, write_dense

import greycard
from greycard.estimators import registry


def exported(run, *options):
    run("export", *options, "-o", "model.onnx")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("model.onnx", settings, providers=["CPUExecutionProvider"])


@pytest.fixture(scope="module")
def pictures(linear, warm):
    clipped = (2 * sensor_data(warm, 431, 613)).clip(0, 1)
    clipped[50:150, 200:300] = 0
    clipped[300:310] = np.nan
    return [
        own.astype(np.float32)
        for own in (linear, clipped, linear[::3, ::7], linear / warm, 0 * linear + (0.2, 0.4, 0.1))
    ]


def agrees(session, pixels, **known):
    """Check every output against `estimate`, which must give the same ones and no others."""
    names = [output.name for output in session.get_outputs()]
    evidence = {name: np.float32(known[name]).reshape(-1) for name in ("as_shot", "lux") if name in known}
    found = dict(zip(names, session.run(None, {"pixels": pixels.astype(np.float32), **evidence}), strict=True))
    light = greycard.estimate(pixels, **known)
    extras = [name for name in ("radius", "temperature", "tint") if getattr(light, name) is not None]
    assert names == ["illuminant", "evidence", *extras]
    assert angle(found["illuminant"], light) < 0.01
    assert (found["illuminant"][1], found["evidence"][0]) == (1, light.status != "no-evidence")
    if "radius" in found:  # Rounding alone moves a wide radius by 0.01 degree.
        assert found["radius"][0] == pytest.approx(light.radius, rel=0.002)
    if "temperature" in found:
        assert 1e6 / found["temperature"][0] == pytest.approx(1e6 / light.temperature, abs=0.1)
        assert found["tint"][0] == pytest.approx(light.tint, abs=0.1)


@pytest.mark.parametrize("method", ["dense", "multi-hypothesis", "cocoa", "cocoa-fast", "grey-edge-2"])
@pytest.mark.parametrize("blind", [False, True])
def test_graphs_agree_with_the_library(run, pictures, camera, method, blind):
    camera.save("camera.json")
    session = exported(run, "--method", method, *([] if blind else ["--camera", "camera.json"]))
    for pixels in (*pictures, 0 * pictures[0]):
        agrees(session, pixels, method=method, encoding="linear", white_level=1, camera=None if blind else camera)


def test_the_graph_for_photos(run, photo):
    session = exported(run, "--encoding", "srgb", "--white-level", 255)
    framed = np.pad(photo, ((40, 40), (9, 9), (0, 0)), constant_values=240)
    for pixels in (photo, framed, greycard.correct(photo), 0 * photo, 0 * photo + np.uint8([200, 40, 30])):
        agrees(session, pixels)


def test_the_graph_follows_the_library_into_unusual_light(run, linear, camera):
    camera.save("camera.json")
    session = exported(run, "--camera", "camera.json")
    for gains in ((0.5, 1, 1), (0.3, 1, 1), (0.1, 1, 1), (1, 0.3, 1), (1, 1, 0.15)):
        agrees(session, linear * np.float32(gains), camera=camera)


@pytest.mark.parametrize("evidence", [{"lux": 20}, {"as_shot": (0.6, 1, 0.5)}, {"as_shot": (0.5, 1, 0.7), "lux": 9000}])
def test_the_cameras_evidence_is_optional_input(run, linear, camera, evidence):
    camera.save("camera.json")
    agrees(exported(run, "--camera", "camera.json"), linear, camera=camera, **evidence)


def test_the_photo_graph_takes_caution_and_lux_and_corrects(run, photo):
    session = exported(run, "--encoding", "srgb", "--white-level", 255, "--caution", 0.7, "--correct")
    light, corrected = session.run(["illuminant", "corrected"], {"pixels": np.float32(photo), "lux": np.float32([30])})
    assert angle(light, greycard.estimate(photo, caution=0.7, lux=30)) < 0.01 < angle(light, greycard.estimate(photo))
    assert np.abs(corrected - greycard.correct(photo, caution=0.7, lux=30)).max() < 1.5


@pytest.mark.parametrize("matrices", [1, 2])
def test_temperature_over_the_whole_scale_and_past_its_ends(run, camera, matrices):
    if matrices == 2:
        camera = replace(camera, xyz_to_camera_2=np.array(camera.xyz_to_camera) * [[1.1], [1], [0.85]])
    camera.save("camera.json")
    session = exported(run, "--method", "grey-world", "--camera", "camera.json")
    rng = np.random.default_rng(0)
    for warmth in np.linspace(-0.8, 1.3, 30):
        light = camera.matrix_daylight * np.exp([warmth, rng.normal(0, 0.1), -warmth])
        pixels = np.tile(light / (2 * light.max()), (8, 8, 1)).astype(np.float32)
        agrees(session, pixels, method="grey-world", camera=camera)


@pytest.mark.parametrize("cameras", [0, 3])
def test_an_ensemble(run, linear, camera, cameras):
    camera.save("camera.json")
    model = write_dense(Path("two.safetensors"), "dense", 2, cameras)
    agrees(exported(run, "--model", model, "--camera", "camera.json"), linear, model=model, camera=camera)


@pytest.mark.parametrize("method", ["dense", "multi-hypothesis", "cocoa-fast"])
def test_stored_version_1_models(run, linear, camera, method):
    camera.save("camera.json")
    model = STORED / f"{method}-1.safetensors"
    agrees(exported(run, "--model", model, "--camera", "camera.json"), linear, model=model, camera=camera)


def test_the_network_is_the_model_files_own_and_needs_no_pytorch(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from greycard.cli import cli; cli()"
    subprocess.run([sys.executable, "-c", program, "export", "-o", tmp_path / "model.onnx"], check=True)
    wrapped = " ".join(node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node)
    own = onnx.load_from_string(registry.shipped("dense").networks[0].onnx)
    assert " ".join(node.op_type for node in own.graph.node) in wrapped


@pytest.mark.parametrize("options", [["--camera", "camera.json"], ["--encoding", "srgb", "--white-level", 255]])
def test_other_runtimes_agree(run, linear, photo, camera, options):
    camera.save("camera.json")
    pixels = np.float32(photo if "srgb" in options else linear)
    wanted = exported(run, *options).run(None, {"pixels": pixels})
    cv2.setNumThreads(1)  # With more, its answers vary a little from run to run.
    net = cv2.dnn.readNetFromONNX("model.onnx")
    net.setInput(cv2.Mat(pixels.copy(), wrap_channels=False), "pixels")
    in_opencv = net.forward(["illuminant", "evidence", "radius", "temperature", "tint"])
    for found in (in_opencv, ReferenceEvaluator("model.onnx").run(None, {"pixels": pixels})):
        assert np.concatenate(found, None) == pytest.approx(np.concatenate(wanted), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        *((["--encoding", name], "HLG, PQ and log") for name in ("hlg", "pq", "s-log3")),
        (["--method", "grey-world", "--encoding", "srgb"], "linear pixels only"),
        (["--method", "dense", "--encoding", "srgb"], "sensor data"),
        (["--method", "dense-rendered", "--encoding", "linear"], "rendered pictures"),
    ],
)
def test_refusals(run, options, reason):
    assert reason in " ".join(run("export", *options, "-o", "model.onnx", status=2).stderr.split())
    assert not Path("model.onnx").exists()


@pytest.mark.parametrize("method", ["cocoa-video", "cocoa-video-plus"])
def test_video_graphs_carry_their_memory(run, linear, camera, method):
    camera.save("camera.json")
    session, tracker = (
        exported(run, "--method", method, "--camera", "camera.json"),
        greycard.Tracker(method=method, camera=camera),
    )
    memory = np.zeros(session.get_inputs()[1].shape, np.float32)
    for step in range(20):
        frame = np.ascontiguousarray(linear[:, 3 * step : 3 * step + 200])
        light, _, memory, *_ = session.run(None, {"pixels": frame, "memory": memory})
        assert angle(light, tracker.update(frame)) < 0.01


def test_a_batch_loads_without_warnings_and_gives_each_pictures_answers(run, photo, capfd):
    run("export", "--encoding", "srgb", "--correct", "--batch", "-o", "model.onnx")
    capfd.readouterr()
    session = onnxruntime.InferenceSession("model.onnx")
    assert not capfd.readouterr().err
    pictures = np.float32([photo, photo[..., ::-1]]) / 255
    for lux in (None, np.float32([[10], [80_000]])):
        inputs = {"pixels": pictures} | ({} if lux is None else {"lux": lux})
        lights, corrected = session.run(["illuminant", "corrected"], inputs)
        wanted = greycard.estimate(pictures, encoding="srgb", lux=None if lux is None else lux[:, 0])
        assert greycard.angular_error(lights, wanted).max() < 0.05
        assert abs(corrected - greycard.correct(pictures, wanted, encoding="srgb")).max() < 1 / 255
