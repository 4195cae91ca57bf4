"""Draw the pictures in docs/, all from the synthetic still life. The review page's needs Chromium."""

import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyvips

import greycard
from greycard.colour.spaces import SRGB

ROOT = Path(__file__).parent.parent
sys.path += [str(ROOT / "examples"), str(ROOT / "benchmarks")]
from make_synthetic_raw import MATRIX, light_of, sensor_data, write_dng  # noqa: E402
from restoring import FADES, faded, stored  # noqa: E402

EXAMPLE, DOCS = ROOT / "examples" / "synthetic.dng", ROOT / "docs"
OCHRE_WALL, KELVIN, ROWS = (0.6, 0.45, 0.1), 4000, 290
WARM = greycard.correct(EXAMPLE, strength=0)
RIGHT = greycard.correct(EXAMPLE, light_of(3200))


def command(*arguments):
    subprocess.run([sys.executable, "-m", "greycard", *map(str, arguments)], check=True, capture_output=True)


def draw(name, *rows):
    """Each row is a list of titles with their pixels. A short one keeps to the right."""
    columns, (height, width, _) = len(rows[0]), rows[0][0][1].shape
    size = 9.6, len(rows) * (9.6 / columns * height / width + 0.35)
    figure, axes = plt.subplots(len(rows), columns, figsize=size, layout="constrained", squeeze=False)
    for line, panels in zip(axes, rows, strict=True):
        for axis in line:
            axis.set_axis_off()
        for axis, (title, pixels) in zip(line[columns - len(panels) :], panels, strict=True):
            axis.imshow(pixels)
            axis.set_title(title, fontsize=11)
    figure.savefig(DOCS / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 85})


def as_jpeg(path, name):
    pyvips.Image.thumbnail(str(path), 960)[:3].jpegsave(str(DOCS / f"{name}.jpg"), Q=85, keep="none")


def with_cast(degrees):
    casts = np.exp(np.linspace(0, 1, 1000)[:, None] * (0.5, 0, -0.7))
    cast = casts[np.searchsorted(greycard.angular_error(casts, (1, 1, 1)), degrees)]
    return stored(SRGB.curve.decode(RIGHT / 255) * cast / (cast @ SRGB.to_xyz[1]))


def example(folder):
    """Before an ochre wall, where grey world fails."""
    write_dng(raw := folder / "still.dng", sensor_data(truth := light_of(KELVIN), paint=OCHRE_WALL)[:ROWS])
    ours, grey_world = greycard.estimate(raw), greycard.estimate(raw, method="grey-world")
    off = [f"{greycard.angular_error(light, truth):.1f}° off" for light in (grey_world, ours)]
    first = [
        (f"As shot, under a lamp of {KELVIN} K", greycard.correct(raw, strength=0)),
        (f"Grey world: {off[0]}", greycard.correct(raw, grey_world)),
        (f"greycard: {off[1]}, radius {ours.radius:.1f}°", greycard.correct(raw, ours)),
    ]
    others = [
        (f"Its alternative, {one.probability:.0%} likely", greycard.correct(raw, one.illuminant))
        for one in ours.alternatives
    ]
    draw("example", first, others)


def stills(folder):
    draw("degrees", [(f"{degrees}°", with_cast(degrees)) for degrees in (0, 2, 5, 15)])
    amounts = {
        "As it came": {"strength": 0},
        "Corrected": {},
        "--mood 0.4": {"mood": 0.4},
        "--strength 0.5": {"strength": 0.5},
    }
    draw("amounts", [(title, greycard.correct(WARM, **options)) for title, options in amounts.items()])
    slide = faded(RIGHT, FADES["red"], np.random.default_rng(0))
    draw("restored", [("Faded", slide), ("--restore", greycard.correct(slide, restore=True)), ("As it was", RIGHT)])
    command("estimate", EXAMPLE, "--method", "multi-hypothesis", "--plot", folder / "why.png")
    as_jpeg(folder / "why.png", "posterior")


def clip(folder):
    import av

    (folder / "frames").mkdir()
    frames = [with_cast(degrees) for degrees in np.linspace(0, 15, 40)]
    for index, frame in enumerate(frames):
        pyvips.Image.new_from_array(frame).write_to_file(str(folder / "frames" / f"{index}.png"))
    command("video", folder / "frames", "-o", folder / "out.mp4", "--fps", 10)
    with av.open(folder / "out.mp4") as container:
        steady = [frame.to_ndarray(format="rgb24", src_colorspace="ITU709") for frame in container.decode(video=0)]
    draw("clip", [(f"{at / 10} s", frames[at]) for at in range(0, 40, 13)], [("Steady", one) for one in steady[::13]])


def live(folder):
    camera, frames = greycard.Camera(xyz_to_camera=MATRIX), []
    for index in range(120):
        frames.append(frame := sensor_data(light := light_of(5000 if index < 80 else 3200), 120, 180).clip(0, 1))
        left = 6 * (index - 30)
        frame[30:, max(left, 0) : max(left + 70, 0)] = light * (0.6, 0.3, 0.1)
    tracker, (figure, axis) = greycard.Tracker(camera=camera), plt.subplots(figsize=(9.6, 2.6), layout="constrained")
    for label, lights in (
        ("Each frame alone", greycard.estimate(frames, camera=camera)),
        ("Tracker", map(tracker.update, frames)),
    ):
        axis.plot(np.arange(120) / 30, [light.temperature for light in lights], label=label)
    axis.set(xlabel="Seconds", ylabel="Kelvin")
    axis.legend()
    figure.savefig(DOCS / "live.jpg", dpi=100, pil_kwargs={"quality": 85})


def review(folder):
    (folder / "shoot").mkdir()
    for index, kelvin in enumerate([2900] * 3 + [7000] * 3):
        scene = sensor_data(light_of(kelvin), **{"paint": OCHRE_WALL} if index > 2 else {})
        write_dng(
            folder / "shoot" / f"IMG_{index + 1}.dng",
            scene[:: 1 if index < 3 else 2, 8 * index :][:, :: 1 if index < 3 else -2],
        )
    command("report", folder / "shoot", "-o", page := folder / "review.html")
    flags = "--headless --no-sandbox --disable-background-networking --window-size=1000,720 --virtual-time-budget=5000"
    subprocess.run(
        ["chromium", *flags.split(), f"--screenshot={folder}/page.png", page], check=True, capture_output=True
    )
    as_jpeg(folder / "page.png", "review")


if __name__ == "__main__":
    for picture in (example, stills, clip, live, review):
        with tempfile.TemporaryDirectory() as here:
            picture(Path(here))
