"""Correcting one file of a batch, unless an earlier run already has."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from greycard.balance.balancing import balance
from greycard.balance.edits import CARRIED
from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource, Temperature
from greycard.balance.recolouring import change_to_grey, summary_of
from greycard.batch import editor_output
from greycard.batch.examining import Files
from greycard.batch.recipes import by_content
from greycard.batch.records import Made, Record, digest
from greycard.batch.reruns import Done, Existing, Place, Rerun, name_of_capture
from greycard.colour.angles import recovery_error
from greycard.core.light import as_it_came
from greycard.errors import OutputError
from greycard.files.formats import is_raw
from greycard.files.identity import name_of
from greycard.files.raw.metadata import sidecars_of
from greycard.pictures.picture_file import PictureFile
from greycard.render.amount import Amount
from greycard.render.sensor_light import partway
from greycard.storage.output import write_bytes

_KEPT = "it keeps the balance that you set; use --overwrite to replace that"


def _names_of_shot(picture: PictureFile) -> list[str]:
    capture = picture.image.capture
    return [name_of(picture.stored_rows), *name_of_capture(capture.time, capture.make, capture.model)]


@dataclass(frozen=True)
class Job:
    """Everything that a worker needs. `options` stands for the run's, and `light` for this file's row or shared light.

    The `folder` keeps the output's record; a sidecar beside its raw has none. A cluster repeats a job whose worker dies
    before it reports, so `run` tells this run's outputs from earlier ones.
    """

    source: Path
    target: Path
    kind: str
    files: Files
    light_source: LightSource
    amount: Amount
    options: str
    light: str
    folder: Path | None
    overwrite: bool
    run: str

    def in_scene(self, finding: Finding) -> "Job":
        """An estimated light is no part of the recipe, so an output stays done when the shoot gains a neighbour."""
        return replace(
            self, light_source=finding, light=repr(by_content(finding)) if finding.method == CARRIED else self.light
        )

    @property
    def _task(self) -> str:
        """The copy that stands in for a DNG's sidecar follows each new run, as a sidecar does."""
        options = None if editor_output.is_copy(self.kind, self.source, self.target) else self.options
        return digest(repr((os.fsencode(self.source.resolve()), self.kind, options)).encode())

    def _recipe(self, data: bytes) -> str:
        editors = (editor.path_for(self.source) for editor in editor_output.SIDECARS.values())
        sidecars = sorted({*sidecars_of(self.source), *editors}) if is_raw(self.source) else []
        beside = [digest(path.read_bytes()) for path in sidecars if path != self.target and os.access(path, os.R_OK)]
        return digest(repr((digest(data), beside, self.kind, self.options, self.light)).encode())

    def _shot_of(self, path: Path) -> list[str]:
        with self.files.open(path, for_later=path == self.source) as picture:
            return _names_of_shot(picture)

    def _rerun(self, folder: Path, recipe: str) -> Rerun:
        shot_of = None if self.kind in editor_output.SIDECARS else self._shot_of
        return Rerun(folder, self.target, self.source, recipe, self._task, shot_of)

    def _place(self, recipe: str) -> Place:
        if self.folder is None:
            return Place(self.target, Existing.NOT_OURS if self.target.exists() else Existing.NOTHING)
        return self._rerun(self.folder, recipe).place()

    def is_done(self, data: bytes) -> bool:
        """Whether an earlier run has left nothing to do for a source with these bytes."""
        if self.overwrite or self.folder is None or not self.target.is_file():
            return False
        return self._rerun(self.folder, self._recipe(data)).up_to_date() is not None

    def _balanced(self, picture: PictureFile, earlier: bytes, target: Path) -> tuple[bytes, Done]:
        if self.kind in editor_output.KINDS:
            has_typed = isinstance(self.light_source, Temperature)
            for_editor = editor_output.ForEditor(picture, self.kind, earlier, has_typed=has_typed)
            result = balance(for_editor, self.light_source, self.amount)
            output = result.output
        else:
            amount = replace(self.amount, delivery=replace(self.amount.delivery, format=self.kind))
            result = balance(picture, self.light_source, amount)
            output = result.output.data
        image = picture.image
        change = float(recovery_error(partway(image, result.finding.light, self.amount), as_it_came(image)))
        is_developed = image.encoding is None and self.kind not in editor_output.KINDS
        change += self.amount.strength * change_to_grey(recolouring := result.finding.recolouring)
        notices = *result.notices, *summary_of(recolouring)
        return output, Done(target, "written", notices, round(change, 2), result.finding.method, is_developed)

    def _written(self, data: bytes, recipe: str, place: Place) -> Done:
        """A sidecar that the user has edited is merged: it keeps all else, and a balance that they set."""
        target, existing, made = place
        beside = editor_output.beside(self.kind, self.source)
        is_merged = existing is not Existing.NOTHING and (made is None or made.is_merged or not made.task)
        latest = target if is_merged else beside or target
        earlier = data if self.kind == "dng" else editor_output.earlier_sidecar(self.kind, self.source, latest)
        is_kept = not self.overwrite and editor_output.holds_users_balance(self.kind, earlier, self.source)
        if is_kept and existing is Existing.NOT_OURS:
            return Done(target, "kept as you set it", (_KEPT,))
        with self.files.open(self.source, data) as picture:
            shot = _names_of_shot(picture)
            output, done = (
                (earlier, Done(target, notices=(_KEPT,))) if is_kept else self._balanced(picture, earlier, target)
            )
        notice = "\n".join(done.notices) or None
        made = Made(recipe, digest(output), self.run, notice, done.change, self._task, is_merged, shot)
        with Record.of(self.folder, target).keeping(made) if self.folder else nullcontext():
            try:
                write_bytes(target, output, overwrite=existing is not Existing.NOTHING, inputs=[self.source, beside])
            except OutputError:
                if not target.is_file() or target.read_bytes() != output:  # Else a twin run was first.
                    raise
        return done

    def __call__(self) -> Done:
        editor_output.check(self.source, self.kind)
        data = self.files.read(self.source)
        place = self._place(recipe := self._recipe(data))
        if place.made and place.existing is Existing.UP_TO_DATE and place.made.run == self.run:
            return Done(place.target, "written", tuple((place.made.notice or "").splitlines()), place.made.change)
        merges = self.kind in editor_output.SIDECARS and place.existing is Existing.NOT_OURS
        if not (self.overwrite or merges) and (done := place.without_overwriting()):
            return done
        try:
            return self._written(data, recipe, place)
        except OutputError:
            if place.existing is Existing.NOTHING and place.target.is_file():  # Another job has taken the name.
                return self()
            raise
