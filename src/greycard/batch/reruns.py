"""What a run does about a file that is already where its output belongs, for stills and clips alike.

| The file is                                         | A run      | With `overwrite` |
|-----------------------------------------------------|------------|------------------|
| What this run would make                            | Skips it   | Redoes it        |
| Of this shot, with these options; the input changed | Redoes it  | Redoes it        |
| Of this shot, with other options or another model   | Refuses    | Redoes it        |
| Of this shot but touched since, or without a record | Refuses    | Redoes it        |
| Of another shot, as from a card that is used again  | Tries the next name: `NAME-2`, `NAME-3`, ... |

Another shot's output may be the only copy of it, so nothing replaces that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from greycard.batch.records import Made, Record, digest
from greycard.errors import Error, OutputError

Outcome = Literal["written", "already done", "kept as you set it", "made with other settings"]


@dataclass(frozen=True)
class Done:
    """`notices` do not name the file. If it was written, its balance moved by `change` degrees, by that `method`."""

    target: Path
    outcome: Outcome = "written"
    notices: tuple[str, ...] = ()
    change: float = 0.0
    method: str = ""
    is_developed: bool = False


class Existing(Enum):
    NOTHING = auto()
    UP_TO_DATE = auto()
    OUT_OF_DATE = auto()
    OTHER_SETTINGS = auto()
    NOT_OURS = auto()


class Place(NamedTuple):
    """Where an output goes, and what is there. `made` is given only for an untouched output."""

    target: Path
    existing: Existing
    made: Made | None = None

    def without_overwriting(self) -> Done | None:
        """The end of the job, or None if the output is to be written."""
        match self.existing:
            case Existing.UP_TO_DATE:
                return Done(self.target, "already done")
            case Existing.OTHER_SETTINGS:
                return Done(self.target, "made with other settings")
            case Existing.NOT_OURS:
                raise OutputError(
                    f"{self.target} exists, and is not as greycard left it; use --overwrite to replace it"
                )
        return None


def name_of_capture(time: datetime | None, *camera: str) -> list[str]:
    """One name for a shot, or none. A clock that was never set starts a year afresh, and gives many shots one time."""
    if time is None or (time.month, time.day, time.hour) == (1, 1, 0):
        return []
    return [digest(repr((time.isoformat(), camera)).encode())]


class _Named(NamedTuple):
    """A name that may be an output's, and the record of the file that has it."""

    target: Path
    is_taken: bool
    made: Made | None
    is_untouched: bool


@dataclass(frozen=True)
class Rerun:
    """One output, `planned` in a `folder` that keeps its record.

    `shot_of` gives the names of the shot in a file, by its content and its capture time. Two files that share one are
    of the same shot. Without it the output keeps its name whatever it replaces, as a sidecar must.
    """

    folder: Path
    planned: Path
    source: Path
    recipe: str
    task: str
    shot_of: Callable[[Path], Sequence[str]] | None

    @cached_property
    def _outputs(self) -> list[_Named]:
        """The planned name and the numbered ones after it, up to the first that was never used.

        Each is looked at once, since another job may be writing beside this one.
        """
        outputs = []
        for number in count(1):
            target = self.planned.with_stem(f"{self.planned.stem}-{number}") if number > 1 else self.planned
            record, is_taken = Record.of(self.folder, target), target.exists()
            made, is_untouched = record.made(target) if is_taken and target.is_file() else (None, False)
            outputs.append(_Named(target, is_taken, made, is_untouched))
            if self.shot_of is None or not (is_taken or record.path.exists()):
                break
        return outputs

    @cached_property
    def _shot(self) -> set[str]:
        return set(self.shot_of(self.source) if self.shot_of else ())

    def _is_this_shot(self, target: Path, made: Made) -> bool:
        """An old record names no shot, but its output has the capture time of its input."""
        if self.shot_of is None or made.recipe == self.recipe:
            return True
        shot = self._shot
        try:
            return not shot.isdisjoint(made.shot or self.shot_of(target))
        except Error:
            return False

    def up_to_date(self) -> Place | None:
        """This decodes nothing."""
        for target, _, made, is_untouched in self._outputs:
            if made and is_untouched and made.recipe == self.recipe:
                return Place(target, Existing.UP_TO_DATE, made)
        return None

    def place(self) -> Place:
        if place := self.up_to_date():
            return place
        for target, _, made, is_untouched in self._outputs:
            if made and self._is_this_shot(target, made):
                if not is_untouched:
                    return Place(target, Existing.NOT_OURS)
                return Place(target, Existing.OUT_OF_DATE if made.task == self.task else Existing.OTHER_SETTINGS, made)
        if self._outputs[0].is_taken and self._outputs[0].made is None:
            return Place(self.planned, Existing.NOT_OURS)
        return Place(next(named.target for named in self._outputs if not named.is_taken), Existing.NOTHING)
