"""Fitting a new camera without training. All that the models need to know of one is its response to daylight."""

from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from greycard.colour import spectra
from greycard.colour.angles import from_chroma, to_chroma
from greycard.core.arrays import evenly_spaced
from greycard.core.camera import Camera
from greycard.core.image import Image
from greycard.errors import InputError
from greycard.estimators import candidates
from greycard.estimators.base import require_sensor_data
from greycard.estimators.common_space import (
    MATRIX_DOUBT,
    DaylightGuess,
    daylight_of_labels,
    likeliest_daylight,
    spread_of,
)
from greycard.estimators.dense import Dense
from greycard.estimators.experts import NetworkInput
from greycard.estimators.sampling import sample
from greycard.files.sensor_data_sheet import read_spectra
from greycard.types import Array, Progress, quiet

SPECTRA_DOUBT = 0.45
"""Published spectra are measured through another lens and body, and differ from matrices by up to 3.5 degrees."""
_SEARCHED = 40
_LEAST_FOR_CANDIDATES = 30


def from_spectra(path: Path) -> Camera:
    sensitivities, named = read_spectra(path)
    matrix, daylight = spectra.colour_matrix(sensitivities), spectra.daylight_response(sensitivities)
    return replace(named, xyz_to_camera=matrix.round(4), daylight=daylight.round(5), doubt=SPECTRA_DOUBT)


def merged(cameras: Iterable[Camera]) -> Camera | None:
    """All that these descriptions of one camera say, later ones prevailing."""
    blank = Camera()
    said = {
        f.name: getattr(c, f.name) for c in cameras for f in fields(c) if getattr(c, f.name) != getattr(blank, f.name)
    }
    return Camera(**said) if said else None


class Shots:
    """One camera's pictures, reduced to their samples. `rows` are the positions of those that hold evidence."""

    def __init__(self, images: Iterable[Image]) -> None:
        self.samples: list[Array] = []
        self.rows: list[int] = []
        guesses: list[DaylightGuess] = []
        for row, image in enumerate(images):
            require_sensor_data("adapt", image)
            if row == 0:
                self.camera, space = image.camera, image.space
            elif image.space != space:
                raise InputError(f"the shots are from {space} and {image.space}; adapt one camera at a time")
            if (pixels := sample(image)) is not None:
                self.samples.append(pixels)
                self.rows.append(row)
                guesses.append(likeliest_daylight(image, pixels))
        if not guesses:
            raise InputError("there is no shot to learn from: each is unreadable, black, clipped or grey")
        self.start = np.median(to_chroma([guess.daylight for guess in guesses]), 0)
        self.doubt, self.mix = max(float(guess.doubt) for guess in guesses), guesses[0].mix

    def posteriors(self, model: Dense, daylight: Array, doubt: float, which: Array) -> tuple[Array, Array]:
        """Each shot's probabilities if the camera's daylight has this chroma, and the lights that they are of."""
        guess, known = DaylightGuess(from_chroma(daylight), doubt, mix=self.mix), model.known(doubt)
        posteriors = model.posteriors([NetworkInput([guess.seen(self.samples[index])], known) for index in which])
        masses = list(map(model.fusion.fused, posteriors))
        return np.array(masses), guess.in_camera(model.grid.lights)


def _combined(shots: Shots, measured: Array, spread: Array) -> Array:
    """What was known before and what was measured, each weighted by its precision."""
    before = spread_of(shots.doubt) ** 2
    return np.asarray(shots.start + (measured - shots.start) * before / (before + spread**2))


def _from_lights(shots: Shots, lights: Array, spread: Array) -> Array:
    """Across the locus, the lights place daylight well; along it, only as far as the weather allows."""
    along = _combined(shots, to_chroma(daylight_of_labels(lights)), spread)[0]
    chroma = to_chroma(lights)
    across = to_chroma(daylight_of_labels(lights, from_chroma([along, np.median(chroma[:, 1])])))[1]
    return np.array([along, _combined(shots, np.array([along, across]), spread)[1]])


def _fitted(shots: Shots, daylight: Array, doubt: float) -> Camera:
    return replace(shots.camera, daylight=from_chroma(daylight).round(5), doubt=doubt, candidates=None)


def from_unlabelled(shots: Shots, model: Dense, progress: Progress = quiet) -> Camera:
    """Estimate each shot's light, move daylight to where those lights put it, and repeat with less doubt."""
    count, daylight = len(shots.samples), shots.start
    spread = np.array([0.12, 0.012]) + np.array([0.3, 0.08]) / np.sqrt(count)
    doubt = min(MATRIX_DOUBT + 1 / np.sqrt(count), shots.doubt)
    for turn, its_doubt in enumerate((shots.doubt, shots.doubt, doubt), 1):
        masses, lights = shots.posteriors(model, daylight, its_doubt, np.arange(count))
        daylight = _from_lights(shots, masses @ lights, spread)
        progress("adapting", turn, 3)
    return _fitted(shots, daylight, doubt)


def from_labelled(shots: Shots, lights: Array, model: Dense, progress: Progress = quiet) -> Camera:
    """The mean of daylight's own posterior: each value of it is scored by how probable the model finds the labels."""
    count, which = len(shots.rows), evenly_spaced(len(shots.rows), min(len(shots.rows), _SEARCHED))
    labels, doubt = to_chroma(lights[shots.rows]), min(1.1 / np.sqrt(count), shots.doubt)
    spread = np.array([0.1, 0.005]) + np.array([0.3, 0.05]) / np.sqrt(count)
    # The labels only centre the search across the locus; along it, the search itself does better than they do.
    daylight = np.array([shots.start[0], _from_lights(shots, lights[shots.rows], spread)[1]])
    steps = np.linspace(-3, 3, 9)
    for turn, axis in enumerate((0, 1), 1):
        tried = daylight + np.outer(steps, np.eye(2)[axis] * spread_of(shots.doubt) * (1, 0.2))
        scores = -0.5 * (((tried - shots.start) / (1.5 * spread_of(shots.doubt))) ** 2).sum(1)
        for index, guess in enumerate(tried):
            masses, offered = shots.posteriors(model, guess, MATRIX_DOUBT, which)
            near = np.exp(-0.5 * ((labels[which, None] - to_chroma(offered)) ** 2).sum(2) / 0.03**2)
            scores[index] += np.log((masses * near).sum(1) + 1e-3).sum()
        daylight = np.average(tried, 0, np.exp(scores - scores.max()))
        progress("adapting", turn, 2)
    camera = _fitted(shots, daylight, doubt)
    return (
        replace(camera, candidates=candidates.select(lights).round(5))
        if len(lights) >= _LEAST_FOR_CANDIDATES
        else camera
    )
