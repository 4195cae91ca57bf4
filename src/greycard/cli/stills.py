"""What the commands for many files share."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from greycard.balance.notices import IN_DOUBT
from greycard.cli import options
from greycard.cli.display import say
from greycard.errors import counted, require

if TYPE_CHECKING:
    from greycard.batch.planning import Found

NAMED = 3
"""How many files a summary names."""

paths = click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
together = click.option("--together", is_flag=True, help="One light for all the shots of each camera.")
each = click.option("--each", is_flag=True, help="Treat every picture alone, not as part of a series.")


def finish(failures: Sequence[str]) -> None:
    sys.exit(1 if failures else 0)


def fail(failures: list[str], *messages: str) -> None:
    for message in messages:
        say(message)
        failures.append(message)


def finish_writing(outcomes: Counter[str], failures: Sequence[str], *, says_counts: bool = True) -> None:
    """A changed option meets every file of a full folder, so they share one line."""
    if refused := outcomes.pop("made with other settings", 0):
        say(
            f"left {counted(refused, 'output')} made from another input, settings or model; "
            "use --overwrite to replace what is there, or another -o to keep both"
        )
    if says_counts:
        counts = (f"{count} {outcome}" for outcome, count in outcomes.items())
        say(", ".join([*counts, f"{len(failures) + refused} failed"]))
    sys.exit(1 if failures or refused else 0)


class Notices:
    """Says each file's notices as they come. Doubt is common, so among many files it gets one line at the end."""

    def __init__(self, count: int) -> None:
        self._is_alone, self._doubted = count == 1, list[str]()

    def about(self, name: object, notices: Sequence[str]) -> None:
        for notice in notices:
            if notice == IN_DOUBT and not self._is_alone:
                self._doubted.append(str(name))
            else:
                say(f"{name}: {notice}")

    def finish(self) -> None:
        if count := len(self._doubted):
            names = ", ".join(self._doubted[:NAMED]) + (f" and {count - NAMED} more" if count > NAMED else "")
            say(f"{counted(count, 'photo')} may have a cast that is mostly left ({names}); see greycard report")


def find(
    paths: Sequence[Path],
    failures: list[str],
    output: Path | None = None,
    passed_over: list[Path] | None = None,
    clips: Sequence[Path] = (),
) -> list["Found"]:
    from greycard.batch.planning import find_inputs

    with options.wrong_call():
        inputs = find_inputs(paths, output, clips)
    for notice in inputs.notices:
        say(notice)
    fail(failures, *inputs.problems)
    if passed_over is not None:
        passed_over += inputs.passed_over
    return inputs.files


def pictures_and_clips(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """A clip takes long, so only one that is named is read."""
    from greycard.files.formats import is_clip

    if clips := [path for path in dict.fromkeys(paths) if is_clip(path) and not path.is_dir()]:
        require("video", "av")
    return [path for path in paths if path not in clips], clips
