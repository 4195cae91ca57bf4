"""Correcting one file of a batch, unless an earlier run already has."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from greycard.balance.balancing import balance
from greycard.balance.finding import Finding
from greycard.balance.light_sources import LightSource, Temperature
from greycard.batch import editor_output
from greycard.batch.examining import Files
from greycard.batch.records import Made, Record, digest, in_the_way
from greycard.colour.angles import recovery_error
from greycard.core.light import as_it_came
from greycard.errors import OutputError
from greycard.files.formats import is_raw
from greycard.files.raw.metadata import sidecars_of
from greycard.render.amount import Amount
from greycard.storage.output import write_bytes

_KEPT = "it keeps the balance that you set; use --overwrite to replace that"
_SEPARATOR = "\n"


@dataclass(frozen=True)
class Done:
    """`notices` do not name the file. `change` is the degrees by which its balance moved, if it was written."""

    target: Path
    outcome: Literal["written", "already done", "kept as you set it"] = "written"
    notices: tuple[str, ...] = ()
    change: float = 0.0


@dataclass(frozen=True)
class Job:
    """Everything that a worker needs. `options` stands for the run's, and `light` for this file's row or shared light.

    A sidecar beside its raw has no `record`. A cluster repeats a job whose worker dies before it reports, so `run`
    tells this run's outputs from earlier ones.
    """

    source: Path
    target: Path
    kind: str
    files: Files
    light_source: LightSource
    amount: Amount
    options: str
    light: str
    record: Record | None
    overwrite: bool
    run: str

    def in_scene(self, finding: Finding) -> "Job":
        """Its scene's light is no part of the recipe, so an output stays done when the shoot gains a neighbour."""
        return replace(self, light_source=finding)

    @property
    def _task(self) -> str:
        """An untouched output of the same task is replaced when what it is made from has changed."""
        return digest(repr((os.fsencode(self.source.resolve()), self.kind, self.options)).encode())

    def _recipe(self, data: bytes) -> str:
        if self.kind in editor_output.KINDS:
            sidecars = [path for path in [editor_output.beside(self.kind, self.source)] if path and path.is_file()]
        else:
            sidecars = sidecars_of(self.source) if is_raw(self.source) else []
        beside = [digest(path.read_bytes()) for path in sidecars if path != self.target and os.access(path, os.R_OK)]
        return digest(repr((digest(data), beside, self.kind, self.options, self.light)).encode())

    def _made(self, recipe: str) -> Made | None:
        return self.record.made(self.target, recipe) if self.record else None

    def _already_done(self, made: Made | None, recipe: str) -> Done | None:
        if made is None or made.recipe != recipe:
            return None
        if made.run == self.run:
            return Done(self.target, "written", tuple((made.notice or "").splitlines()), made.change)
        return None if self.overwrite else Done(self.target, "already done")

    def is_done(self, data: bytes) -> bool:
        """Whether an earlier run has left nothing to do for a source with these bytes."""
        if self.overwrite or self.record is None or not self.target.is_file():
            return False
        recipe = self._recipe(data)
        return self._already_done(self._made(recipe), recipe) is not None

    def _write(self, data: bytes, done: Done, recipe: str, *, replacing: bool, is_merged: bool = False) -> Done:
        notice = _SEPARATOR.join(done.notices) or None
        made = Made(recipe, digest(data), self.run, notice, done.change, self._task, is_merged)
        inputs = [self.source, editor_output.beside(self.kind, self.source)]
        try:
            with self.record.keeping(made) if self.record else nullcontext():
                try:
                    write_bytes(self.target, data, overwrite=replacing, inputs=inputs)
                except OutputError:
                    if not self.target.is_file() or self.target.read_bytes() != data:  # Else a twin run was first.
                        raise
        except OutputError:
            if by_another_run := self._already_done(self._made(recipe), recipe):
                return by_another_run
            raise
        return done

    def _balanced(self, data: bytes, earlier: bytes) -> tuple[bytes, Done]:
        with self.files.open(self.source, data) as picture:
            if self.kind in editor_output.KINDS:
                has_typed = isinstance(self.light_source, Temperature)
                for_editor = editor_output.ForEditor(picture, self.kind, earlier, has_typed=has_typed)
                result = balance(for_editor, self.light_source, self.amount)
                output = result.output
            else:
                amount = replace(self.amount, delivery=replace(self.amount.delivery, format=self.kind))
                result = balance(picture, self.light_source, amount)
                output = result.output.data
            change = self.amount.strength * float(recovery_error(result.finding.light, as_it_came(picture.image)))
        return output, Done(self.target, "written", result.notices, round(change, 2))

    def __call__(self) -> Done:
        editor_output.check(self.source, self.kind)
        data = self.files.read(self.source)
        recipe = self._recipe(data)
        exists, made = self.target.exists(), self._made(recipe)
        if done := self._already_done(made, recipe):
            return done
        merges = self.kind in editor_output.SIDECARS and made is None
        renews = made is not None and (
            made.task == self._task or editor_output.is_copy(self.kind, self.source, self.target)
        )
        if exists and not (self.overwrite or merges or renews):
            raise in_the_way(self.target, made)
        is_merged = exists and (made is None or made.is_merged or not made.task)
        latest = self.target if is_merged else editor_output.beside(self.kind, self.source) or self.target
        earlier = data if self.kind == "dng" else editor_output.earlier_sidecar(self.kind, self.source, latest)
        if not self.overwrite and editor_output.holds_users_balance(self.kind, earlier, self.source):
            if exists and not renews:
                return Done(self.target, "kept as you set it", (_KEPT,))
            return self._write(
                earlier, Done(self.target, notices=(_KEPT,)), recipe, replacing=renews, is_merged=is_merged
            )
        return self._write(
            *self._balanced(data, earlier), recipe, replacing=self.overwrite or exists, is_merged=is_merged
        )
