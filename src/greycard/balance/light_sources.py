"""Where a picture's light comes from: a model, something grey in it, a temperature, or another picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from operator import index
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from greycard.balance.background import light_on_background
from greycard.balance.chart import find_chart
from greycard.balance.checks import notices_of
from greycard.balance.edits import as_edited
from greycard.balance.finding import Finding, InSeries, Subject
from greycard.balance.matching import Reference, matching_light
from greycard.balance.reasons import log_estimate
from greycard.balance.taste import Taste
from greycard.core.image import Image
from greycard.core.levels import CLIPPED
from greycard.core.light import Estimate, Status, as_it_came, at_temperature, carried_to, checked_light
from greycard.errors import InputError, UnmeasurableError, require
from greycard.estimators import registry
from greycard.estimators.base import NO_EVIDENCE_RADIUS, Estimator, Prediction
from greycard.estimators.decision import USUAL_CAUTION
from greycard.estimators.experts import Experts, Map
from greycard.estimators.own_function import Function, OwnFunction, name_of
from greycard.files.formats import is_clip
from greycard.pictures.opening import open_reference
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import Recolouring
from greycard.types import FilePath


def _checked(picture: Picture) -> Subject:
    return Subject.of(picture, notices_of(picture))


class LightSource(Protocol):
    def find(self, picture: Picture) -> Finding:
        """The picture's light, in its own RGB."""


@dataclass(frozen=True)
class Estimated:
    """By a method, or by the one in a `model` file. `estimator` replaces both, for one that is loaded already."""

    method: str = "auto"
    model: FilePath | None = None
    caution: float = USUAL_CAUTION
    taste: Taste | None = None
    estimator: Estimator | None = None

    def estimator_for(self, image: Image) -> Estimator:
        return self.estimator or registry.for_image(image, self.method, self.model)

    def _to_taste(self, prediction: Prediction | None, image: Image) -> Prediction | None:
        return self.taste.applied(prediction, image, self.caution) if prediction and self.taste else prediction

    def predict(self, image: Image) -> Prediction | None:
        return self._to_taste(self.estimator_for(image).predict(image), image)

    def _finding(self, picture: Picture, estimator: Estimator, prediction: Prediction | None) -> Finding:
        subject, image = Subject.of(picture, notices_of(picture, in_full=estimator.has_posterior)), picture.image
        if (prediction := self._to_taste(prediction, image)) is None:  # The picture stays as it came.
            radius = NO_EVIDENCE_RADIUS if estimator.has_posterior else None
            prediction = Prediction(as_it_came(image), radius_without_evidence=radius)
            status: Status = "no-evidence"
        else:
            status = "camera-blind" if prediction.blind else "ok"
        finding = Finding(prediction, subject, estimator.name, status, caution=self.caution)
        log_estimate(picture, finding)
        return finding

    def find(self, picture: Picture) -> Finding:
        estimator = self.estimator_for(picture.image)
        return self._finding(picture, estimator, estimator.predict(picture.image))

    def find_at_once(self, pictures: Sequence[Picture], run: Map) -> Iterator[Finding] | None:
        """What `find` gives for each, if they are of one kind and their estimator is quicker with several."""
        images = [picture.image for picture in pictures]
        estimator = self.estimator_for(images[0])
        if len({image.encoding is None for image in images}) > 1 or not isinstance(estimator, Experts):
            return None
        predictions = zip(pictures, estimator.predict_each(images, run), strict=True)
        return (self._finding(picture, estimator, prediction) for picture, prediction in predictions)


@dataclass(frozen=True)
class Patch:
    """The mean of a grey card, whose `box` is x, y, width and height in the upright picture."""

    box: Sequence[int]

    def signal(self, picture: Picture) -> Any:
        """N x 3 values, with black at 0 and white at 1."""
        try:
            x, y, width, height = map(index, self.box)
        except (TypeError, ValueError):
            raise InputError(f"a patch is four whole numbers, x, y, width and height; got {self.box!r}") from None
        shape = picture.shape
        if min(x, y) < 0 or min(width, height) < 1 or x + width > shape[1] or y + height > shape[0]:
            raise InputError(f"the patch {x},{y},{width},{height} is not inside the {shape[1]} x {shape[0]} picture")
        image = picture.preview(max(shape))
        scale = image.shape[0] / shape[0]
        rows, columns = (
            np.arange(first := min(int(at * scale), side - 1), min(max(int((at + size) * scale), first + 1), side))
            for at, size, side in zip((y, x), (height, width), image.shape, strict=True)
        )
        return image.scaled(image.at(rows, columns)).reshape(-1, 3)

    def find(self, picture: Picture) -> Finding:
        signal, image = self.signal(picture), picture.image
        usable = np.isfinite(signal).all(1) & (image.hdr | (signal.max(1) < CLIPPED))
        if usable.sum() <= len(signal) / 2:
            raise UnmeasurableError("the patch is clipped, so its colour is lost; choose a darker grey")
        linear = signal[usable] if image.encoding is None else image.encoding.curve.decode(signal[usable])
        if (light := linear.mean(0, np.float64)).min() <= 0:
            raise UnmeasurableError("the patch is black, or lacks one of red, green and blue; choose a lighter grey")
        return Finding.given(_checked(picture), light, "patch")


@dataclass(frozen=True)
class OnChart:
    """The greys of a ColorChecker or a SpyderCheckr, wherever it is in the picture."""

    def find(self, picture: Picture) -> Finding:
        chart = find_chart(picture)
        return Finding.given(_checked(picture)._replace(chart_box=chart.box), chart.light.illuminant, "chart")


@dataclass(frozen=True)
class OnBackground:
    """The plain ground that fills much of the picture is neutral."""

    def find(self, picture: Picture) -> Finding:
        light = light_on_background(picture.image)
        return Finding.given(_checked(picture), light, "background")


@dataclass(frozen=True, eq=False)
class Matched:
    """Whatever gives the colour of a reference: a photo or clip as it is, or sensor data as it would be balanced.

    A clip has several `references`. `estimated` is for the scene of a picture that overlaps none.
    """

    references: Sequence[Reference]
    estimated: Estimated

    @classmethod
    def of(cls, reference: Any, options: ReadOptions, estimated: Estimated) -> "Matched":
        path = Path(reference) if isinstance(reference, str | PathLike) else None
        if path and is_clip(path):
            require("video", "av")
            from greycard.pictures.clip_frame import opening_frames

            return cls([Reference.of(frame.image, np.ones(3)) for frame in opening_frames(path)], estimated)
        with open_reference(reference, options) as picture:
            light = np.ones(3) if picture.image.encoding else AsEdited(estimated).find(picture).light
            return cls([Reference.of(picture.image, light)], estimated)

    def find(self, picture: Picture) -> Finding:
        for reference in self.references:
            if (light := matching_light(picture.image, reference)) is not None:
                return Finding.given(_checked(picture), light, "match")
        raise UnmeasurableError(
            "it has too little in common with the picture that it is to match; correct it in one run with a shot of "
            "its scene that overlaps that picture, or give it another's light with --like"
        )


@dataclass(frozen=True)
class AsEdited:
    """For a reference: the balance that the user set for a raw, where the light would otherwise be estimated."""

    source: LightSource

    def find(self, picture: Picture) -> Finding:
        if isinstance(self.source, Tinted):
            return Tinted(AsEdited(self.source.source), self.source.tint).find(picture)
        return (as_edited(picture) if isinstance(self.source, Estimated) else None) or self.source.find(picture)


@dataclass(frozen=True)
class Temperature:
    """Without a tint, that of ordinary light."""

    kelvin: float
    tint: float | None = None

    def find(self, picture: Picture) -> Finding:
        light = at_temperature(self.kelvin, self.tint, picture.image)
        return Finding.given(_checked(picture), light.illuminant, light.method)


@dataclass(frozen=True)
class Given:
    """An `Estimate` from any picture, or r, g and b in this one's own RGB. `sensor` is the other picture's."""

    light: Any
    sensor: str | None = None
    brightness_flicker: float = 0.0
    recolouring: Recolouring | None = None

    def find(self, picture: Picture) -> Finding:
        light, image, subject = self.light, picture.image, Subject.of(picture)
        if not isinstance(light, Estimate):
            finding = Finding.given(subject, checked_light(light), "given")
        elif light.is_placeholder:
            return Finding.given(subject, as_it_came(image), light.method, light.status)
        elif light.space == image.space and self.sensor not in (None, subject.sensor):
            raise InputError(f"the light is from a nameless {self.sensor}, and this one is of another size")
        else:
            finding = Finding.given(subject, carried_to(light, image), light.method)
        if not (self.recolouring or self.brightness_flicker):
            return finding
        return replace(
            finding, recolouring=self.recolouring, series=InSeries(brightness_flicker=self.brightness_flicker)
        )


@dataclass(frozen=True)
class Tinted:
    """Another source's temperature, with this tint."""

    source: LightSource
    tint: float

    def find(self, picture: Picture) -> Finding:
        return replace(self.source.find(picture), tint=self.tint)


def like(reference: Finding, name: object) -> Given:
    """The light of another picture."""
    if not reference.has_light:
        raise InputError(f"{name} holds no evidence of the light, so nothing can be balanced like it")
    return Given(reference.estimate, reference.subject.sensor, recolouring=reference.recolouring)


def light_source(
    method: str | Function = "auto",
    model: FilePath | None = None,
    *,
    caution: float = USUAL_CAUTION,
    taste: Taste | FilePath | None = None,
    patch: Sequence[int] | None = None,
    chart: bool = False,
    background: bool = False,
    match: Any = None,
    temperature: float | None = None,
    tint: float | None = None,
    options: ReadOptions | None = None,
) -> LightSource:
    """The source that a user's options ask for. `options` are for reading the picture to `match`."""
    if not all(isinstance(value, Real | None) for value in (temperature, tint)):
        raise InputError(f"temperature and tint must be numbers, got {temperature!r} and {tint!r}")
    if isinstance(caution, bool) or not isinstance(caution, int | float | Real) or not 0 <= caution <= 1:
        raise InputError(f"caution must be a number from 0 to 1, got {caution!r}")
    if not isinstance(model, str | PathLike | None):
        raise InputError(f"model must be the path of a file of weights, got {model!r}")
    if not isinstance(taste, Taste | str | PathLike | None):
        raise InputError(f"taste must be a greycard.Taste, or the path of its file; got {taste!r}")
    ways = {"a patch": patch, "a chart": chart or None, "the background": background or None, "a match": match}
    asked = [name for name, value in (ways | {"a temperature": temperature}).items() if value is not None]
    if len(asked) > 1:
        raise InputError(f"{asked[0]} and {asked[1]} each set the light, so give one, not both")
    if temperature is not None:
        return Temperature(temperature, tint)
    if callable(method) and model is not None:
        raise InputError("a function and a model each find the light, so give one, not both")
    taste = Taste.load(taste) if isinstance(taste, str | PathLike) else taste
    own = OwnFunction(name_of(method), method) if callable(method) else None
    estimated = Estimated(own.name if own else registry.check_name(str(method)), model, float(caution), taste, own)
    source: LightSource = estimated
    if patch is not None:
        source = Patch(patch)
    elif match is not None:
        source = Matched.of(match, options or ReadOptions(), estimated)
    elif chart or background:
        source = OnChart() if chart else OnBackground()
    return source if tint is None else Tinted(source, tint)
