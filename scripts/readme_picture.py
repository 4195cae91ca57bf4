"""Draw docs/example.jpg: the still life before an ochre wall, where grey world fails, and what greycard says of it."""

import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import greycard

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "examples"))
from make_synthetic_raw import light_of, sensor_data, write_dng  # noqa: E402

OCHRE_WALL, KELVIN, ROWS = (0.6, 0.45, 0.1), 4000, 290

truth = light_of(KELVIN)
with tempfile.TemporaryDirectory() as folder:
    write_dng(raw := Path(folder, "still.dng"), sensor_data(truth, paint=OCHRE_WALL)[:ROWS])
    ours, grey_world = greycard.estimate(raw), greycard.estimate(raw, method="grey-world")

    def off(light):
        return f"{greycard.angular_error(light.illuminant, truth):.1f}° off"

    panels = [
        (f"As shot, under a lamp of {KELVIN} K", greycard.correct(raw, strength=0)),
        (f"Grey world: {off(grey_world)}", greycard.correct(raw, grey_world)),
        (f"greycard: {off(ours)}, radius {ours.radius:.1f}°", greycard.correct(raw, ours)),
        *(
            (f"Its alternative, {other.probability:.0%} likely", greycard.correct(raw, other.illuminant))
            for other in ours.alternatives
        ),
    ]

figure, axes = plt.subplots(2, 3, figsize=(9.6, 3.8), layout="constrained")
for axis in axes.flat:
    axis.set_axis_off()
for axis, (title, pixels) in zip([*axes[0], *axes[1, 3 - len(ours.alternatives) :]], panels, strict=True):
    axis.imshow(pixels)
    axis.set_title(title, fontsize=11)
figure.savefig(ROOT / "docs" / "example.jpg", dpi=110, pil_kwargs={"quality": 88})
