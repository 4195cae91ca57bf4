"""Balancing clips into a folder, unless an earlier run already has."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from greycard.batch.planning import Found, distinct, names_for
from greycard.batch.recipes import settings_digest
from greycard.batch.records import Made, Record, digest
from greycard.batch.reruns import Done, Existing, Rerun, name_of_capture
from greycard.files.clip import tags
from greycard.files.clip.reader import open_clip
from greycard.files.clip.writer import CONTAINERS, Output
from greycard.files.identity import digest_of_file
from greycard.storage.output import check_target
from greycard.video.job import VideoJob


def names_of_outputs(clips: Sequence[Path]) -> list[Path]:
    """A clip keeps its name, and namesakes their folders too. One whose container cannot be written gains .mp4."""
    names = [Path(clip.name if clip.suffix.lower() in CONTAINERS else f"{clip.name}.mp4") for clip in clips]
    found = [Found(clip, Path(clip.name), named=True) for clip in clips]
    return distinct([names_for(clip, name, name) for clip, name in zip(found, names, strict=True)])


def _names_of_recording(clip: Path) -> list[str]:
    """By its coded frames, which a change of tags leaves alone, and by when it was recorded."""
    frames, time = hashlib.sha256(), None
    with open_clip(clip) as (container, stream):
        with suppress(ValueError):
            time = datetime.fromisoformat(tags.of(container).get("creation_time", ""))
        for packet in container.demux(stream):
            frames.update(packet)
    return [frames.hexdigest(), *name_of_capture(time)]


@dataclass(frozen=True)
class ClipFolder:
    """`inputs` are all the files that the run reads, and `settings` whatever else changes its outputs."""

    folder: Path
    crf: int
    lock: bool
    overwrite: bool
    inputs: Sequence[Path]
    settings: object

    def write(self, job: VideoJob, name: Path) -> Done:
        clip, target = job.footage.paths[0], self.folder / name
        check_target(target, overwrite=True, inputs=self.inputs)
        like, saved = (path and digest_of_file(path) for path in (job.like, job.saved and job.saved.path))
        settings = job.options, job.light_source, like, job.tint, job.amount, self.crf, self.lock, self.settings
        options = settings_digest(*settings)
        task = digest(repr((os.fsencode(clip.resolve()), options)).encode())
        recipe = digest(repr((digest_of_file(clip), saved, options)).encode())
        place = Rerun(self.folder, target, clip, recipe, task, _names_of_recording).place()
        if not self.overwrite and (done := place.without_overwriting()):
            return done

        track, record, shot = job.track(lock=self.lock), Record.of(self.folder, place.target), _names_of_recording(clip)
        with ExitStack() as until_placed:

            def pledge(draft: Path) -> None:
                made = Made(recipe, digest_of_file(draft), "", None, task=task, shot=shot)
                until_placed.enter_context(record.keeping(made))

            check_target(place.target, overwrite=True, inputs=self.inputs)
            output = Output(place.target, self.crf, place.existing is not Existing.NOTHING, [clip], pledge)
            return Done(place.target, notices=(*track.notices, *job.write_clip(track, output)))
