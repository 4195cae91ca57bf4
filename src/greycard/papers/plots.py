"""The figures of COCOA's studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from greycard.colour.angles import recovery_error, to_arc
from greycard.core.image import Image
from greycard.core.light import as_it_came
from greycard.datasets.inputs import InputsTable
from greycard.render.develop import develop_image
from greycard.report.figures import show
from greycard.types import Array

Points = dict[str, tuple[float, float]]


def cost_plot(ours: Points, published: Points) -> Figure:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for label, points, marker in (("greycard", ours, "o"), ("published", published, "s")):
        axes.plot(*np.transpose(list(points.values())), marker, label=label)
        for name, at in points.items():
            axes.annotate(name, at, (6, 3), textcoords="offset points", fontsize=8)
    axes.set(xscale="log", xlabel="million operations for each frame", ylabel="mean error (degrees)")
    axes.margins(0.2)
    axes.legend()
    return figure


def curve_plot(panels: Sequence[tuple[str, dict[str, dict[str, Any]]]], best: float | None = None) -> Figure:
    """One panel for each series of rows, with the spread over seeds as bars."""
    figure = Figure((5.5 * len(panels), 4), layout="constrained")
    for axes, (label, rows) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        means, deviations, medians = ([row[name] for row in rows.values()] for name in ("mean", "deviation", "median"))
        axes.errorbar(list(rows), means, deviations, marker="o", capsize=3, label="mean")
        axes.plot(list(rows), medians, marker="s", label="median")
        if best is not None:
            axes.axhline(best, color="0.4", ls="--", label="mean of the best input")
        axes.set(xlabel=label, ylabel="error (degrees)")
        axes.legend()
    return figure


def surface_plot(inputs: Sequence[str], radii: Array, directions: Array, surfaces: Array) -> Figure:
    figure = Figure((12, 7.5), layout="constrained")
    turns, levels = np.radians([*directions, 360]), np.linspace(surfaces.min(), surfaces.max() + 1e-6, 20)
    for number, (name, surface) in enumerate(zip(inputs, surfaces, strict=True), 1):
        axes = figure.add_subplot(2, -(-len(inputs) // 2), number)
        xs, ys = np.outer(radii, np.cos(turns)), np.outer(radii, np.sin(turns))
        filled = axes.contourf(xs, ys, np.column_stack([surface, surface[:, 0]]), levels)
        axes.set(title=name, aspect="equal")
    figure.supxlabel("how far that input is moved in ARC space (degrees)")
    figure.colorbar(filled, ax=figure.axes, label="mean error (degrees)", format="%.1f")
    return figure


def _arc(axes: Any, table: InputsTable, row: int, light: Array) -> None:
    for index, name in enumerate(table.inputs):
        axes.plot(*to_arc(table.estimates[row, table.present[row], index]).T, ".-", lw=0.6, label=name)
    axes.plot(*to_arc(table.lights[row]), "k*", ms=13, label="truth")
    axes.plot(*to_arc(light), "P", color="gold", mec="k", ms=9, label="COCOA")
    axes.set_title(
        f"{table.names[row]}: {recovery_error(light, table.lights[row]):.2f}°", parse_math=False, fontsize=10
    )
    axes.set(xlabel="ARC x (degrees)", ylabel="ARC y (degrees)")
    axes.set_aspect("equal", "datalim")


def _collage(image: Image, lights: Array) -> Array:
    """The picture in upright strips, each under the next of `lights`."""
    strips = np.array_split(np.arange(image.shape[1]), len(lights))
    return np.hstack([develop_image(image, light)[:, strip] for light, strip in zip(lights, strips, strict=True)])


def still_cases_plot(images: Sequence[Image], table: InputsTable, lights: Array) -> Figure:
    figure = Figure((16, 3.2 * len(images)), layout="constrained")
    for row, (*panels, arc) in enumerate(figure.subplots(len(images), 5, squeeze=False)):
        image = images[row]
        pictures = {
            "Input": develop_image(image, as_it_came(image)),
            "Each input, in the legend's order": _collage(image, table.stills[row]),
            f"COCOA: {recovery_error(lights[row], table.lights[row]):.2f}°": develop_image(image, lights[row]),
            "Truth": develop_image(image, table.lights[row]),
        }
        for axes, (title, pixels) in zip(panels, pictures.items(), strict=True):
            show(axes, pixels, title)
        _arc(arc, table, row, lights[row])
    figure.legend(*arc.get_legend_handles_labels(), loc="outside lower center", ncols=8)
    return figure


def qualitative_plot(images: Sequence[Image], lights: Array, truths: Array) -> Figure:
    """A column for each picture: as it came, under its estimate, and under the truth."""
    figure = Figure((2.2 * len(images), 7), layout="constrained")
    columns = figure.subplots(3, len(images), squeeze=False).T
    for (top, middle, bottom), image, light, truth in zip(columns, images, lights, truths, strict=True):
        show(top, develop_image(image, as_it_came(image)), "Input")
        show(middle, develop_image(image, light), f"Estimate: {recovery_error(light, truth):.2f}°")
        show(bottom, develop_image(image, truth), "Truth")
    return figure


def burst_cases_plot(table: InputsTable, lights: Array) -> Figure:
    figure = Figure((4.2 * len(table), 4.6), layout="constrained")
    for row, axes in enumerate(figure.subplots(1, len(table), squeeze=False)[0]):
        _arc(axes, table, row, lights[row])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
