"""One camera from all that a user has of it: a matrix, spectra, and shots with labels, with a chart or with neither."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from greycard.balance.chart import Chart, find_chart, opencv
from greycard.balance.chart_colours import LEAST_PATCHES
from greycard.balance.checks import dataset_notices, notices_of
from greycard.balance.notices import first_of_their_kinds
from greycard.batch.planning import find_inputs
from greycard.core.arrays import evenly_spaced
from greycard.core.camera import Camera
from greycard.datasets.dataset import Dataset, camera_of, is_dataset, read_dataset
from greycard.errors import InputError
from greycard.estimators import registry
from greycard.estimators.dense import Dense
from greycard.fitting.charts import from_charts
from greycard.fitting.shots import Shots, from_labelled, from_unlabelled, merged
from greycard.pictures.mosaic import ORDERS
from greycard.pictures.opening import open_picture
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions
from greycard.types import Array, FilePath, Progress, quiet

Taken = TypeVar("Taken")
_MOST_SHOTS = 200
"""More shots than this add nothing, so an even sample of them is used."""
_POOR_FIT = 5.0
"""The mean CIEDE2000 above which a shot of the chart is suspect."""


@dataclass
class Fitting:
    """One fit, and what it has to tell: `problems` are shots that were left out, and `differences` are by shot."""

    read_options: ReadOptions
    model: FilePath | None = None
    progress: Progress = quiet
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    differences: dict[Path, Array] = field(default_factory=dict)

    def camera(
        self,
        shots: Sequence[Any],
        known: Sequence[Camera],
        *,
        chart: bool = False,
        temperatures: Sequence[float] = (),
        labelled: Callable[[ReadOptions], Dataset] | None = None,
    ) -> Camera:
        """`known` are descriptions of the camera, later ones prevailing. `shots` are paths or pictures.

        `labelled` reads pictures in memory, with their lights, in place of those.
        """
        paths = [shot for shot in shots if isinstance(shot, Path)]
        own_file = camera_of(paths[0]) if len(paths) == 1 and is_dataset(paths[0]) else None
        camera = merged(filter(None, [own_file, self.read_options.camera, *known]))
        read_options = replace(self.read_options, camera=camera, sensor_data=True)
        if chart:
            camera = self._from_charts(shots, read_options, temperatures)
        elif labelled or any(map(is_dataset, paths)):
            if len(shots) > 1:
                raise InputError("give one data set, or unlabelled shots, but not several or both")
            camera = self._from_dataset(labelled(read_options) if labelled else read_dataset(paths[0], read_options))
        elif shots:
            images = (image for _, image in self._read(shots, read_options, lambda source: source.image))
            camera = from_unlabelled(Shots(images), self._dense(), self.progress)
        black, white = (
            _in_rgb(level, read_options.layout) for level in (read_options.black_level, read_options.white_level)
        )
        levels = Camera(black_level=black, white_level=white)
        return merged(filter(None, [camera, levels])) or levels

    def _dense(self) -> Dense:
        model = registry.load("dense", self.model)
        assert isinstance(model, Dense)
        return model

    def _read(
        self, shots: Sequence[Any], read_options: ReadOptions, take: Callable[[Picture], Taken]
    ) -> Iterator[tuple[Path, Taken]]:
        found = find_inputs(shot for shot in shots if isinstance(shot, Path))
        self.problems += found.problems
        self.notices += found.notices
        named = [(file.path, file.path) for file in found.files]
        named += [(Path(f"shot {index}"), shot) for index, shot in enumerate(shots) if not isinstance(shot, Path)]
        chosen, kinds_said = [named[index] for index in _some_of(len(named))], set[str]()
        for count, (path, shot) in enumerate(chosen, 1):
            try:
                with open_picture(shot, read_options) as source:
                    if source.image.encoding is not None:
                        raise InputError("it is a rendered picture, and a camera is fitted from its sensor data")
                    self.notices += [
                        f"{path}: {notice}" for notice in first_of_their_kinds(notices_of(source), kinds_said)
                    ]
                    taken = take(source)
                yield path, taken
            except InputError as error:
                self.problems.append(str(error) if shot is path else f"{path}: {error}")
            self.progress("reading", count, len(chosen))

    def _from_dataset(self, dataset: Dataset) -> Camera:
        dataset = dataset.subset(_some_of(len(dataset)))
        self.notices += dataset_notices(dataset)
        return from_labelled(Shots(dataset.images()), dataset.lights, self._dense(), self.progress)

    def _from_charts(self, shots: Sequence[Any], read_options: ReadOptions, temperatures: Sequence[float]) -> Camera:
        opencv()
        usable = dict(self._read(shots, read_options, _chart_and_camera))
        if not usable:
            raise InputError("there is no chart to fit from: no shot is sensor data with a usable ColorChecker in it")
        charts, cameras = zip(*usable.values(), strict=True)
        if len(spaces := sorted({camera.space for camera in cameras})) > 1:
            raise InputError(f"the shots are from {spaces[0]} and {spaces[1]}; adapt one camera at a time")
        fit = from_charts(charts, cameras[0], temperatures)
        self.differences = dict(zip(usable, fit.differences, strict=True))
        if fit.assumed:
            kelvins = " and ".join(f"{kelvin:.0f} K" for kelvin in fit.assumed)
            self.notices.append(f"the chart's light is taken to be {kelvins}; if it was not, give its temperature")
        for path, differences in self.differences.items():
            if (mean := np.nanmean(differences)) > _POOR_FIT:
                self.notices.append(
                    f"{path}: the fit is poor (mean CIEDE2000 {mean:.1f}); look for glare, uneven light or a wrong "
                    "black level"
                )
        return fit.camera


def _in_rgb(level: Any, layout: str) -> Any:
    """A camera file holds no level for each site of a mosaic, so its two greens share their mean."""
    if np.size(level) != len(layout) or layout not in ORDERS:
        return level
    return [float(np.ravel(level)[np.array(list(layout)) == colour].mean()) for colour in "rgb"]


def _some_of(count: int) -> Array:
    return evenly_spaced(count, min(count, _MOST_SHOTS))


def _chart_and_camera(source: Picture) -> tuple[Chart, Camera]:
    chart = find_chart(source)
    if chart.is_spyder:
        raise InputError("this is a SpyderCheckr, whose colours greycard does not know; a matrix needs a ColorChecker")
    if (usable := np.isfinite(chart.patches).all(1).sum()) < LEAST_PATCHES:
        raise InputError(f"{24 - usable} of the chart's patches are clipped; expose it less")
    return chart, source.image.camera
