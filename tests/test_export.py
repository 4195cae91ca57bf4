import numpy as np
import onnxruntime
import pytest
from make_synthetic_raw import sensor_data
from support import angle

import greycard


def exported(run, *options):
    run("export", *options, "-o", "model.onnx")
    return onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])


@pytest.fixture(scope="module")
def pictures(linear, warm):
    clipped = (2 * sensor_data(warm, 431, 613)).clip(0, 1)
    clipped[50:150, 200:300] = 0
    clipped[300:310] = np.nan
    return [
        own.astype(np.float32)
        for own in (linear, clipped, linear[::3, ::7], linear / warm, 0 * linear + (0.2, 0.4, 0.1))
    ]


@pytest.mark.parametrize("method", ["dense", "multi-hypothesis", "cocoa", "cocoa-fast", "grey-edge-2"])
@pytest.mark.parametrize("blind", [False, True])
def test_graphs_agree_with_the_library(run, pictures, camera, method, blind):
    camera.save("camera.json")
    session = exported(run, "--method", method, *([] if blind else ["--camera", "camera.json"]))
    known = {"encoding": "linear", "white_level": 1, "camera": None if blind else camera}
    for pixels in pictures:
        light, evidence = session.run(None, {"pixels": pixels})
        assert angle(light, greycard.estimate(pixels, method=method, **known)) < 0.01
        assert (light[1], evidence[0]) == (1, 1)
    light, evidence = session.run(None, {"pixels": 0 * pictures[0]})
    assert evidence == 0
    assert angle(light, greycard.estimate(0 * pictures[0], **known)) < 0.01


def test_the_graph_for_photos(run, photo):
    light, _ = exported(run, "--encoding", "srgb", "--white-level", 255).run(None, {"pixels": photo.astype(np.float32)})
    assert angle(light, greycard.estimate(photo)) < 0.01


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
        light, _, memory = session.run(None, {"pixels": frame, "memory": memory})
        assert angle(light, tracker.update(frame)) < 0.01
