"""A whole shoot: from the paths that a user names to one job for each file."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from greycard.balance import light_sources, series
from greycard.balance.light_sources import AsEdited, Estimated, LightSource, Matched, Tinted
from greycard.balance.recolouring import recoloured
from greycard.balance.saved_rows import SavedRow
from greycard.batch import editor_output
from greycard.batch.correcting import Job
from greycard.batch.examining import Examined, Files, Pooling, examine, pooled
from greycard.batch.headers import Header, read_header, worth_estimating
from greycard.batch.planning import Found, output_format, output_names
from greycard.batch.recipes import by_content, settings_digest
from greycard.batch.records import digest
from greycard.batch.reruns import Done
from greycard.batch.running import Failure, Pool
from greycard.batch.version_1_rows import as_first_read
from greycard.core.capture import Capture
from greycard.errors import Error, InputError, OutputError
from greycard.files.estimates_table import SavedEstimates
from greycard.files.formats import read_file
from greycard.files.identity import name_of
from greycard.pictures.read_options import ReadOptions
from greycard.render.amount import FULL, Amount
from greycard.types import Progress, quiet

_Result = TypeVar("_Result")


def for_each(
    inputs: Sequence[Found], work: Callable[[Path], _Result], task: str, pool: Pool, progress: Progress
) -> Iterator[tuple[Found, _Result | Failure]]:
    jobs = ((found.path, partial(work, found.path.absolute())) for found in inputs)
    for count, pair in enumerate(zip(inputs, pool.run(jobs), strict=True), 1):
        progress(task, count, len(inputs))
        yield pair


def estimate_all(
    inputs: Sequence[Found],
    files: Files,
    light_source: LightSource,
    pooling: Pooling | None,
    pool: Pool,
    progress: Progress = quiet,
    *,
    for_later: bool = False,
) -> Iterator[tuple[Found, Examined | Failure]]:
    work = partial(examine, files=files, light_source=light_source, for_later=for_later)
    results = for_each(inputs, work, "estimating", pool, progress)
    return results if pooling is None else pooled(results, pooling)


def _identify(path: Path, files: Files) -> str:
    with files.open(path, for_later=True) as picture:
        return name_of(picture.stored_rows)


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _refuse(error: Error) -> Done:
    raise error


@dataclass(frozen=True)
class Shoot:
    """One of `like`, `together` and `saved` may set the light. Otherwise the files are a series, unless `each`.

    Without an `output`, sidecars go beside the raws. What is `also_read`, as a mask is, is never overwritten.
    """

    output: Path | None
    kind: str | None
    options: ReadOptions
    light_source: LightSource = field(default_factory=Estimated)
    amount: Amount = FULL
    overwrite: bool = False
    like: Path | None = None
    together: bool = False
    saved: Path | None = None
    each: bool = False
    also_read: Sequence[Path] = ()

    def _targets(self, inputs: Sequence[Found]) -> list[Path]:
        if self.output is None:
            return [editor_output.default_target(found.path, self.kind or "xmp") for found in inputs]
        # A photo is refused a sidecar, and must not cost the raw of the same name its plain one.
        takers = [found for found in inputs if editor_output.suits(found.path, self.kind)]
        names = dict(zip(takers, output_names(takers, self.kind), strict=True))
        return [self.output / names.get(found, found.relative.with_suffix(f".{self.kind}")) for found in inputs]

    def _rows(
        self, table: Path, inputs: Sequence[Found], files: Files, pool: Pool, progress: Progress
    ) -> Iterator[LightSource | Error]:
        saved = SavedEstimates(table, (found.path for found in inputs))
        for found, picture in for_each(inputs, partial(_identify, files=files), "reading", pool, progress):
            try:
                if isinstance(picture, Failure):
                    raise InputError(picture.message)
                yield SavedRow(saved.find(found.path, picture), self.light_source)
            except Error as error:
                yield error

    def _light_sources(
        self, inputs: Sequence[Found], files: Files, pool: Pool, progress: Progress
    ) -> Sequence[LightSource | Error]:
        if self.saved is not None:
            return list(self._rows(self.saved, inputs, files, pool, progress))
        if self.like is not None:
            reference = examine(
                self.like,
                files,
                recoloured(AsEdited(self.light_source) if self.amount.way is None else self.light_source, self.amount),
            ).finding
            return [light_sources.like(reference, self.like)] * len(inputs)
        if not self.together:
            return [self.light_source] * len(inputs)
        results = estimate_all(inputs, files, self.light_source, series.together, pool, progress, for_later=True)
        return [result.finding if isinstance(result, Examined) else self.light_source for _, result in results]

    @property
    def _is_series(self) -> bool:
        """Whether nothing but each picture, its neighbours and a reference to match has a say in the light."""
        source = self.light_source.source if isinstance(self.light_source, Tinted) else self.light_source
        return isinstance(source, Estimated | Matched) and not (self.like or self.saved or self.together or self.each)

    def _in_series(self, jobs: Mapping[Found, Job], files: Files, pool: Pool, progress: Progress) -> dict[Found, Job]:
        """The jobs that have a scene's light. A file that is alone finds its own as it is corrected."""
        reads = ((found.path, partial(read_header, job.source, job.is_done)) for found, job in jobs.items())
        headers = []
        for count, header in enumerate(pool.run(reads), 1):
            progress("reading", count, len(jobs))
            headers.append(Header(Capture()) if isinstance(header, Failure) else header)
        inputs = list(jobs)
        wanted = [inputs[index] for index in worth_estimating(headers)]
        takes_edits = not (self.overwrite and self.kind in editor_output.KINDS)
        light_source = series.ForSeries(
            recoloured(self.light_source, self.amount), takes_edits, self.amount.evens_exposure
        )
        results = estimate_all(wanted, files, light_source, series.in_series, pool, progress, for_later=True)
        return {
            found: jobs[found].in_scene(result.finding) for found, result in results if isinstance(result, Examined)
        }

    def _jobs(self, inputs: Sequence[Found], files: Files, pool: Pool, progress: Progress) -> Iterator[Job | Error]:
        sources, targets = self._light_sources(inputs, files, pool, progress), self._targets(inputs)
        reference = self.like and digest(read_file(self.like))
        pooling = self._is_series, self.together, self.saved is not None, reference
        options = settings_digest(self.options, self.light_source, self.amount, pooling)
        others = [path for path in (self.like, self.saved, *self.also_read) if path]
        protected = {_inode(path) for path in [*(found.path for found in inputs), *others]} - {None}
        is_suited = [editor_output.suits(found.path, self.kind) for found in inputs]
        claims, run = (
            Counter(target for target, suits in zip(targets, is_suited, strict=True) if suits),
            secrets.token_hex(8),
        )
        for found, source, target, suits in zip(inputs, sources, targets, is_suited, strict=True):
            if suits and _inode(target) in protected:
                yield OutputError(f"{target} is an input, and inputs are never overwritten")
            elif suits and claims[target] > 1:
                yield OutputError(f"another raw file would share its sidecar {target}; rename one")
            elif isinstance(source, Error):
                yield source
            else:
                kind = output_format(found.path, self.kind)
                folder = self.output or (target.parent if editor_output.is_copy(kind, found.path, target) else None)
                folder = folder and folder.absolute()
                light = repr(None if source is self.light_source else by_content(source))
                its_files = files
                if isinstance(source, SavedRow) and source.row.is_version_1:
                    its_files = Files(as_first_read(found.path, self.options))
                paths = found.path.absolute(), target.absolute()
                yield Job(*paths, kind, its_files, source, self.amount, options, light, folder, self.overwrite, run)

    def correct(self, inputs: Sequence[Found], pool: Pool, progress: Progress = quiet) -> Iterator[Done | Failure]:
        files = Files(self.options)
        planned = dict(zip(inputs, self._jobs(inputs, files, pool, progress), strict=True))
        if self._is_series and len(inputs) > 1:
            jobs = {found: job for found, job in planned.items() if isinstance(job, Job)}
            planned |= self._in_series(jobs, files, pool, progress)
        work = ((found.path, job if isinstance(job, Job) else partial(_refuse, job)) for found, job in planned.items())
        for count, outcome in enumerate(pool.run(work), 1):
            progress("correcting", count, len(inputs))
            yield outcome
