"""The page on which a user reviews a shoot, and saves their choices. Its markup, style and scripts are in `page/`."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from greycard.balance.light_sources import LightSource
from greycard.balance.notices import IN_DOUBT
from greycard.balance.recolouring import change_to_grey, recoloured
from greycard.balance.series import ForSeries
from greycard.batch.examining import Examined
from greycard.colour.angles import recovery_error
from greycard.core.light import as_it_came, as_light
from greycard.files import estimates_table as estimates
from greycard.files.formats import is_clip
from greycard.pictures.opening import open_file
from greycard.pictures.picture import Picture
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import FULL, Amount
from greycard.report import concerns
from greycard.report.page_picture import CONSTANTS, PagePicture, page_picture, side_for, table_for_page
from greycard.report.private_paths import from_page, shortener
from greycard.types import RGB

_PARTS = Path(__file__).with_name("page")
_SCRIPTS = ("colour", "render", "copies", "choices", "table", "overview", "viewer", "dials", "input")
"""They become one module, so each can use the names of those before it."""
_LONGEST_TABLE_STEM = 50
_JUST_OFF_WHITE = (1.00001, 1, 1)
"""The page's estimate for a shot that is white only in its middle frame, which is not the same as "as it came"."""
_LIKE_AS_IT_CAME = 2.0
"""Degrees within which an alternative is not offered beside it."""


@dataclass(frozen=True)
class Card:
    """What the page needs from one reading of a file. `largest_change` is in degrees, among a shot's frames."""

    name: str
    examined: Examined
    picture: PagePicture
    as_it_came: RGB
    is_grey_file: bool
    largest_change: float = 0.0


def _card(picture: Picture, name: str, examined: Examined, shoot_size: int) -> Card:
    small, image = page_picture(picture, examined.finding.light, side_for(shoot_size)), picture.image
    return Card(name, examined, small, as_light(as_it_came(image)), image.pixels.shape[2] == 1)


def cards(
    path: Path, name: str, options: ReadOptions, light_source: LightSource, shoot_size: int, amount: Amount = FULL
) -> list[Card]:
    """A picture's one; or, for a clip, that of each shot's middle frame."""
    if not is_clip(path):
        with open_file(path, options) as picture:
            return [_card(picture, name, Examined.of(picture, ForSeries(recoloured(light_source, amount))), shoot_size)]
    from greycard.video.clip import Clip
    from greycard.video.job import VideoJob

    job = VideoJob(Clip(path, options), options, light_source, amount=amount)
    track = job.track()
    shots = {track.middle_of(number): (number, shot) for number, shot in enumerate(job.shots(track))}
    found = []
    for at, (_, frame) in islice(enumerate(job.footage.frames()), max(shots) + 1):
        if at in shots:
            number, shot = shots[at]
            largest = float(recovery_error(track.lights[track.frames_of(number)], np.ones(3)).max().round(2))
            found.append(replace(_card(frame, name, shot, shoot_size + len(shots)), largest_change=largest))
    return found


def _as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda numbers: numbers.tolist())


def _photo(card: Card, profile: int, shorten: Callable[[str], str], rank: int | None) -> dict[str, Any]:
    """`rank` is its place among those that need a look."""
    name, light, picture = shorten(card.name), card.examined.finding.estimate, card.picture
    remark = concerns.remark_on(light, monochrome=picture.monochrome)
    estimate, came = np.round([light.illuminant, card.as_it_came], 6)
    estimate = np.array(_JUST_OFF_WHITE) if card.largest_change and np.allclose(estimate, came) else estimate
    alternatives = [
        {"label": f"Alternative, {other.probability:.0%}", "light": np.round(other.illuminant, 6)}
        for other in light.alternatives
        if recovery_error(other.illuminant, card.as_it_came) > _LIKE_AS_IT_CAME
    ]
    others, recolouring = [*alternatives, {"label": "As it came", "light": came}], card.examined.finding.recolouring
    degrees, shot = float(recovery_error(light.illuminant, card.as_it_came)), card.examined.shot
    change = concerns.size_of_change(light, max(degrees + change_to_grey(recolouring), card.largest_change))
    return {
        "name": card.examined.label(name),
        "row": card.examined.cells(name),
        "scene": light.scene,
        "estimate": estimate,
        "asItCame": came,
        "options": [{"label": "Estimate", "light": estimate}, *([] if recolouring else others)],
        "table": recolouring and table_for_page(recolouring),
        "concerns": [] if remark or rank is None else [concerns.concern_about(light, change)],
        "rank": rank,
        "shot": shot and f"Shot {shot.number}, {shot.span}",
        "remark": remark,
        "change": change,
        "notices": [shorten(notice) for notice in light.notices if notice != IN_DOUBT],
        "monochrome": picture.monochrome,
        "isGreyFile": card.is_grey_file,
        "picture": picture.url,
        "storage": picture.storage,
        "profile": profile,
    }


def _shoot_name(paths: Sequence[Path]) -> str:
    """That of the folder which holds all of `paths`."""
    folders = [path if os.path.isdir(path) else path.parent for path in paths]  # noqa: PTH112 - never raises
    first, *others = (folder.resolve() for folder in folders)
    shared = (folder for folder in (first, *first.parents) if all(other.is_relative_to(folder) for other in others))
    return next(shared, first).name or "shoot"


def page(
    cards: Sequence[Card],
    failures: Sequence[str],
    paths: Sequence[Path],
    reading_options: Sequence[str | Path],
    folder: Path,
    passed_over: Sequence[Path] = (),
) -> bytes:
    """The page for the shoot at `paths`. It is to be kept in `folder`, below which the commands that it shows write.

    Users' text reaches the page only as JSON with `<` escaped, which the script sets as text.
    """
    name = _shoot_name(paths)
    stem = re.sub(r"\W+", "-", name)[:_LONGEST_TABLE_STEM].strip("-") or "shoot"
    shorten = shortener([*paths, *(option for option in reading_options if isinstance(option, Path))])
    clips = [path for path in paths if is_clip(path) and not path.is_dir()]
    shown = {card.name for card in cards}
    inputs = {
        "correct": [path for path in paths if path not in clips],
        "video": [clip for clip in clips if str(clip) in shown],
    }
    commands = [
        [
            {"name": word.resolve().name, "fromPage": from_page(word, folder, name)} if isinstance(word, Path) else word
            for word in ("greycard", command, *sources, "-o", folder / f"{stem}-corrected", *reading_options)
        ]
        for command, sources in inputs.items()
        if sources
    ]
    profiles: dict[str, int] = {}
    ranks = {at: rank for rank, at in enumerate(concerns.flagged([card.examined.finding.estimate for card in cards]))}
    photos = [
        _photo(card, profiles.setdefault(_as_json(card.picture.profile), len(profiles)), shorten, ranks.get(at))
        for at, card in enumerate(cards)
    ]
    data = {
        "name": name,
        "table": f"{stem}-lights",
        "commands": commands,
        "columns": [*estimates.COLUMNS, *[estimates.SHOT] * bool(clips)],
        "failures": [shorten(failure) for failure in failures],
        "passedOver": [f"{shorten(str(path))}: {concerns.why_passed_over(path)}" for path in passed_over],
        "wording": concerns.WORDING,
        "constants": CONSTANTS,
        "profiles": [json.loads(profile) for profile in profiles],
        "photos": photos,
    }
    text = Template((_PARTS / "review.html").read_text("utf-8")).substitute(
        style=(_PARTS / "review.css").read_text("utf-8"),
        script="\n".join((_PARTS / f"{script}.js").read_text("utf-8") for script in _SCRIPTS),
        data=_as_json(data).replace("<", "\\u003c"),
    )
    return text.encode()
