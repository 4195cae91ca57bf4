"""Balancing clips into a folder, unless an earlier run already has."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from greycard.batch.correcting import Done
from greycard.batch.recipes import settings_digest
from greycard.batch.records import Made, Record, digest, in_the_way
from greycard.errors import InputError
from greycard.files.clip.writer import CONTAINERS, Output
from greycard.files.identity import digest_of_file
from greycard.storage.output import check_target
from greycard.video.job import VideoJob


def names_of_outputs(clips: Sequence[Path]) -> list[str]:
    """A clip keeps its name. One whose container cannot be written gains .mp4."""
    names = [clip.name if clip.suffix.lower() in CONTAINERS else f"{clip.name}.mp4" for clip in clips]
    name, count = Counter(map(str.casefold, names)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} clips would be written as {name}; rename them, or give each its own run and folder")
    return names


@dataclass(frozen=True)
class ClipFolder:
    """`inputs` are all the files that the run reads, and `settings` whatever else changes its outputs."""

    folder: Path
    crf: int
    lock: bool
    overwrite: bool
    inputs: Sequence[Path]
    settings: object

    def write(self, job: VideoJob, name: str) -> Done:
        clip, target = job.footage.paths[0], self.folder / name
        check_target(target, overwrite=True, inputs=self.inputs)
        like, saved = (path and digest_of_file(path) for path in (job.like, job.saved and job.saved.path))
        settings = job.options, job.light_source, like, job.tint, job.amount, self.crf, self.lock, self.settings
        options = settings_digest(*settings)
        task = digest(repr((os.fsencode(clip.resolve()), options)).encode())
        recipe, record = digest(repr((digest_of_file(clip), saved, options)).encode()), Record.of(self.folder, target)
        if target.exists() and not self.overwrite:
            if (made := record.made(target, recipe)) and made.recipe == recipe:
                return Done(target, "already done")
            if made is None or made.task != task:
                raise in_the_way(target, made)

        track = job.track(lock=self.lock)
        with ExitStack() as until_placed:

            def pledge(draft: Path) -> None:
                until_placed.enter_context(record.keeping(Made(recipe, digest_of_file(draft), "", None, task=task)))

            output = Output(target, self.crf, target.exists(), [clip], pledge)
            return Done(target, notices=(*track.notices, *job.write_clip(track, output)))
