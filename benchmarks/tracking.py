"""Steadiness and speed of following, on pans over real images, beside simpler ways of tracking.

    python benchmarks/tracking.py MODEL

The parked box is in the chart scene, with the shipped models. The other scenes are `labelled-png`, so
MODEL must not have seen INTEL-TAU: the unseen protocol's model for tau is one.
"""

import subprocess
import sys
import warnings
from collections import defaultdict
from itertools import product

import cv2
import numpy as np
from common import DATA

import greycard
from greycard.colour.angles import from_chroma, recovery_error, to_chroma
from greycard.colour.spaces import SRGB
from greycard.datasets.dataset import read_dataset
from greycard.pictures.opening import open_file
from greycard.pictures.read_options import ReadOptions

SIZE, FRAMES, EVENT, FADE = (288, 192), 100, 50, 10
CHART = DATA / "raw" / "canon-550d-chart.dng"
BOX_ROWS, BOX_WIDTH, BOX_RIGHT = slice(35, 157), 182, 235
"""Two fifths of the frame."""
BOX_COLOURS = [(0.1, 0.2, 1.5), (1.5, 0.2, 0.1), (0.2, 1.3, 0.2), (1.4, 1.2, 0.1), (1, 1, 1), (0.02, 0.02, 0.02)]
BOX_FPS, ARRIVES, RELIT, ENDS = 10, 20, 120, 125
WARMER = np.array([1.25, 1, 0.75], np.float32)


def _pan(scene, rng):
    """At about a fifth of the frame's width in two seconds."""
    room = np.subtract(scene.shape[1::-1], SIZE) - 1
    start, end = rng.permutation(np.array([[0, rng.random()], [1, rng.random()]])) * room
    return np.array(
        [cv2.getRectSubPix(scene, SIZE, tuple(at + np.divide(SIZE, 2))) for at in np.linspace(start, end, FRAMES)]
    )


def _with_object(frames, light, rng):
    """A shaded, strongly coloured disc a quarter of the frame in area crosses it in a second."""
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    radius, paint = np.sqrt(np.prod(SIZE) / 4 / np.pi), rng.permutation([1.6, rng.uniform(0.3, 1.4), 0.3]) * light
    frames = frames.copy()
    for frame, centre in zip(frames[EVENT:], np.linspace(-radius, SIZE[0] + radius, 30), strict=False):
        distance = np.hypot(x - centre, y - SIZE[1] / 2) / radius
        frame[distance < 1] = (1.2 - distance[distance < 1, None] ** 2 / 2) * paint * frames[0, ..., 1].mean()
    return frames


def sequences(dataset, rng):
    """For each scene: its light, and the same pan steady, with an object, and with each kind of change of light."""
    scenes = [image.scaled(image.rgb) for image in dataset.images()]
    grain = rng.standard_normal((FRAMES, *SIZE[::-1], 3), np.float32)
    for index, (scene, light) in enumerate(zip(scenes, dataset.lights, strict=True)):
        warmer = 1 if to_chroma(light)[0] < np.median(to_chroma(dataset.lights)[:, 0]) + 0.2 else -1
        gain = from_chroma(np.multiply((1, -0.07), warmer * rng.uniform(0.25, 0.6)))
        steady, following = _pan(scene, rng), (index + 7) % len(scenes)
        other = _pan(scenes[following], rng) * (gain * light / dataset.lights[following])
        steps = np.arange(FRAMES)[:, None, None, None]
        clips = {
            "steady": steady,
            "object": _with_object(steady, light, rng),
            "cut": np.where(steps < EVENT, steady, other),
            "switch": steady * gain ** (steps >= EVENT),
            "fade": steady * gain ** np.clip((steps - EVENT + 1) / FADE, 0, 1),
        }
        yield (
            light,
            {n: (clip + grain * np.sqrt(clip / 4000)).clip(0, 1).astype(np.float32) for n, clip in clips.items()},
        )


def _ffmpeg_grayworld(frames):
    """The filter is linear, so the light that it removed is read back from a fit of its output to its input."""
    planes = frames[:, ::3, ::3][..., [1, 2, 0]].transpose(0, 3, 1, 2) / 4 + 1e-5
    form = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le"]
    command = [
        "ffmpeg",
        "-v",
        "error",
        *form,
        "-s",
        f"{SIZE[0] // 3}x{SIZE[1] // 3}",
        "-i",
        "-",
        "-vf",
        "grayworld",
        *form,
        "-",
    ]
    out = np.frombuffer(subprocess.run(command, input=planes.tobytes(), check=True, capture_output=True).stdout, "f4")
    pairs = zip(planes.reshape(FRAMES, 3, -1), out.reshape(FRAMES, 3, -1), strict=True)
    return np.array([np.linalg.lstsq(after.T, before.T)[0].sum(0)[[2, 0, 1]] for before, after in pairs])


def tracks(frames, model):
    tracker = greycard.Tracker(encoding="linear", model=model)
    alone = np.array([greycard.estimate(frame, encoding="linear", model=model).illuminant for frame in frames])
    averaged = alone.copy()
    for index in range(1, FRAMES):
        averaged[index] = 0.9 * averaged[index - 1] + 0.1 * alone[index]
    return {
        "Tracker": np.array([tracker.update(frame).illuminant for frame in frames]),
        "each frame alone": alone,
        "exponential average (0.1)": averaged,
        "FFmpeg grayworld": _ffmpeg_grayworld(frames),
    }


def _chart_scenes():
    """For sensor data and for a photo: the scene in linear light, how a frame of it is stored, and the options."""
    with open_file(CHART, ReadOptions()) as source:
        image = source.preview(600)
    raw, photo = (
        cv2.resize(np.ascontiguousarray(pixels), SIZE, interpolation=cv2.INTER_AREA)
        for pixels in (image.scaled(image.rgb).clip(0, 1), greycard.correct(CHART, temperature=7500))
    )
    curve = SRGB.curve
    yield "sensor data", raw, lambda linear: linear, {"camera": image.camera}
    yield "photo", curve.decode(photo / 255), lambda linear: np.uint8(curve.encode(linear) * 255 + 0.5), {}


def _with_parked_box(scene, colour, speed, grain):
    """The box moves `speed` pixels a frame. Ten seconds after it arrives, the light changes."""
    for step in range(ENDS):
        right = np.clip((step - ARRIVES + 1) * speed, 0, BOX_RIGHT)
        frame = scene.astype(np.float32)
        frame[BOX_ROWS, max(right - BOX_WIDTH, 0) : right] = np.multiply(colour, 2 * scene.mean())
        frame *= WARMER if step >= RELIT else 1
        yield (frame + grain[step % len(grain)] * np.sqrt(frame / 4000)).clip(0, 1)


def parked_box():
    """How far the box pulls the track, and how well a change of light is followed while it is there."""
    grain = np.random.default_rng(0).standard_normal((11, *SIZE[::-1], 3), np.float32)
    for kind, scene, store, options in _chart_scenes():
        own = defaultdict(list)
        for colour, speed in product(BOX_COLOURS, (BOX_RIGHT, 15)):
            frames = [store(frame) for frame in _with_parked_box(scene, colour, speed, grain)]
            tracker = greycard.Tracker(fps=BOX_FPS, **options)
            lights = np.array([tracker.update(frame).illuminant for frame in frames])
            alone = [greycard.estimate(frames[step], **options).illuminant for step in (ARRIVES - 1, RELIT - 1)]
            own["pull on a frame alone"].append(recovery_error(*alone))
            own["greatest pull"].append(recovery_error(lights[ARRIVES:RELIT], lights[ARRIVES - 1]).max())
            own["distance from the new light"].append(recovery_error(lights[-1], lights[RELIT - 1] * WARMER))
        _report(f"A parked box, {kind}", own)


def _report(title, figures):
    print(title)
    for name, values in figures.items():
        print(f"  {name}: mean {np.mean(values):.3f}, median {np.median(values):.3f}, worst {max(values):.2f} degrees")


def main(model):
    results = defaultdict(lambda: defaultdict(list))
    for truth, clips in sequences(read_dataset(DATA / "labelled-png"), np.random.default_rng(0)):
        found = {name: tracks(frames, model) for name, frames in clips.items()}
        for method, steady in found["steady"].items():
            own = results[method]
            own["change between frames"].append(recovery_error(steady[1:], steady[:-1]).mean())
            own["error"].append(recovery_error(steady, truth).mean())
            own["greatest pull from the object"].append(recovery_error(found["object"][method], steady).max())
            for kind, allowed in (("cut", 3), ("switch", 15), ("fade", 15)):
                alone = found[kind][method if "FFmpeg" in method else "each frame alone"]
                settled = np.median(alone[EVENT + (FADE if kind == "fade" else 0) :], 0)
                own[f"distance {allowed} frames into a {kind}"].append(
                    recovery_error(found[kind][method][EVENT + allowed - 1], settled)
                )
    for method, own in results.items():
        _report(method, own)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parked_box()
    main(sys.argv[1])
