"""Plots of one picture's estimate, and of a clip's track."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from greycard.colour.angles import to_chroma, unit
from greycard.colour.sensors import AVERAGE_SENSOR
from greycard.colour.temperature import from_temperature
from greycard.core.arrays import picked, shrunk_shape
from greycard.core.image import Image
from greycard.core.light import Estimate, as_it_came, as_light, describe, from_xyz
from greycard.errors import OutputError
from greycard.render.correction import Correction
from greycard.render.develop import develop_image
from greycard.render.pixels import corrected_pixels
from greycard.render.tone_map import to_srgb
from greycard.storage.output import Inputs, atomic
from greycard.types import Array

if TYPE_CHECKING:
    from greycard.video.track import Track

FORMATS = ("png", "svg", "pdf", "jpg")
_MARKED = (2000, 2500, 3200, 4000, 5500, 8000, 15000)


def shrunk(image: Image, longest: int) -> Image:
    """Floats from 0 to 1, at most `longest` a side. Each is the mean of up to 3 x 3 evenly spaced pixels."""
    height, width = shrunk_shape(image.shape, longest)
    taps = min(-(-max(image.shape) // longest), 3)
    values = np.nan_to_num(image.scaled(picked(image.rgb, (height * taps, width * taps))), posinf=1, neginf=0)
    pixels = values.reshape(height, taps, width, taps, 3).mean((1, 3))
    return image.replace(
        pixels=pixels, black=np.zeros(3, np.float32), white=np.ones(3, np.float32), bgr=False, mask=None
    )


def under(image: Image, light: Array | None) -> Array:
    """A shrunk image as 8-bit sRGB with `light` removed; None shows it as it came."""
    light = as_it_came(image) if light is None else np.asarray(light)
    if image.encoding is None:
        return develop_image(image, light)
    signal = to_srgb(corrected_pixels(image, Correction.for_image(image, light)), image.encoding)
    return np.asarray((signal * 255 + 0.5).astype(np.uint8))


def format_of(path: Path) -> str:
    if (kind := path.suffix.lower()[1:]) not in FORMATS:
        raise OutputError(f"cannot tell a plot format from the name {path.name}; end it in .{', .'.join(FORMATS)}")
    return kind


def save(figure: Figure, path: Path, *, overwrite: bool = False, inputs: Inputs = ()) -> None:
    with atomic(path, overwrite=overwrite, inputs=inputs) as draft:
        figure.savefig(draft, format=format_of(path), dpi=110)


def show(axes: Any, pixels: Array, title: str) -> None:
    axes.imshow(pixels)
    axes.set_title(title, parse_math=False, fontsize=10)
    axes.set_axis_off()


def _label(light: Estimate) -> str:
    r, _, b = light.illuminant
    return (
        f"r {r:.2f}, b {b:.2f}" if light.temperature is None else f"{light.temperature:.0f} K, tint {light.tint:+z.0f}"
    )


def _locus(image: Image, kelvins: Any) -> Array:
    """Without a matrix, an average sensor's locus around the camera's own balance or daylight stands in."""
    lights = [from_temperature(kelvin) for kelvin in kelvins]
    if image.colours is None:
        return to_chroma([as_light(AVERAGE_SENSOR @ xyz * as_it_came(image)) for xyz in lights])
    return to_chroma([as_light(from_xyz(xyz, image.colours)) for xyz in lights])


def _draw_posterior(axes: Any, image: Image, light: Estimate) -> None:
    locus, marks = _locus(image, 1e6 / np.linspace(30, 500, 50)), _locus(image, _MARKED)
    points = to_chroma([light.illuminant, *(other.illuminant for other in light.alternatives)])
    shown = np.vstack([marks[1:], points])
    low, high = shown.min(0) - (0.25, 0.3), shown.max(0) + np.array([0.25, 0.3])
    if light.posterior is not None:
        places = to_chroma(light.posterior.lights)
        xs, ys = (np.linspace(low[axis], high[axis], 240) for axis in (0, 1))
        across, down = (
            np.exp(-0.5 * ((at[:, None] - places[:, axis]) / 0.04) ** 2) for axis, at in enumerate((xs, ys))
        )
        density = (down * light.posterior.probabilities) @ across.T
        extent = low[0], high[0], low[1], high[1]
        axes.imshow(np.sqrt(density), origin="lower", extent=extent, cmap="Blues", vmin=0, aspect="auto")
    axes.plot(
        *locus.T, color="0.25", lw=1, label="Planckian locus" + (" (approximate)" if image.colours is None else "")
    )
    axes.plot(*marks.T, ".", color="0.25")
    for kelvin, at in zip(_MARKED, marks, strict=True):
        axes.annotate(f"{kelvin} K", at, (0, -13), textcoords="offset points", ha="center", fontsize=7)
    axes.plot(*points[0], "P", color="tab:orange", mec="k", ms=10, label="estimate")
    for number, at in enumerate(points[1:], 1):
        axes.plot(*at, "o", color="w", mec="k", ms=13)
        axes.annotate(str(number), at, ha="center", va="center", fontsize=8)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="blue to amber", ylabel="green to magenta")
    axes.set_title("Posterior over log-chroma" if light.posterior else f"{light.method} has no posterior", fontsize=10)
    axes.legend(fontsize=8, loc="upper right")


def estimate_plot(name: str, image: Image, light: Estimate) -> Figure:
    """Before, after and the posterior; below them, the picture under each alternative."""
    small, rows = shrunk(image, 512), 2 if light.alternatives else 1
    figure = Figure((14, 3.9 * rows), layout="constrained")
    figure.suptitle(f"{name.encode(errors='replace').decode()} ({light.method}, {light.status})", parse_math=False)
    radius = "" if light.radius is None else f", within {light.radius:.1f}°"
    show(figure.add_subplot(rows, 3, 1), under(small, None), "Before")
    show(
        figure.add_subplot(rows, 3, 2),
        under(small, np.array(light.illuminant)),
        f"After: {_label(light)}{radius}",
    )
    _draw_posterior(figure.add_subplot(rows, 3, 3), image, light)
    for number, other in enumerate(light.alternatives, 1):
        title = f"Alternative {number}: {_label(describe(other.illuminant, image))} ({other.probability:.0%})"
        show(figure.add_subplot(rows, 3, 3 + number), under(small, np.array(other.illuminant)), title)
    return figure


def track_plot(track: "Track") -> Figure:
    figure = Figure((10, 5), layout="constrained")
    with np.errstate(invalid="ignore"):
        applied, alone = (
            to_chroma(np.maximum(unit(lights), 1e-3)) for lights in (track.lights, track.single_frame_lights)
        )
    for axis, (axes, label) in enumerate(
        zip(figure.subplots(2, sharex=True), ("blue to amber", "green to magenta"), strict=True)
    ):
        axes.plot(track.times, alone[:, axis], ".", ms=3, color="0.6", label="each frame alone")
        axes.plot(track.times, applied[:, axis], color="tab:orange", label="light removed")
        for cut in track.times[1:][np.diff(track.shots) > 0]:
            axes.axvline(cut, color="k", lw=0.6, ls=":")
        low, high = axes.get_ylim()
        axes.set(ylabel=f"{label} (log-chroma)", ylim=(low - 0.05, high + 0.05))
    axes.set_xlabel("seconds (dotted lines are cuts)")
    axes.legend()
    return figure
