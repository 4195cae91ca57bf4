"""Results to standard output; messages and progress to standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from greycard.types import Progress


def printable(text: str) -> str:
    """A name as one line, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    print(f"greycard: {printable(message)}", file=sys.stderr, flush=True)


def print_as_utf8(text: str) -> None:
    """For tables that are read back, whatever the locale. A name that is not UTF-8 keeps its bytes."""
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def number(value: Any, digits: int = 2) -> str:
    if isinstance(value, float):
        return f"{value:z.{digits}f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.0e}"
    return "-" if value is None else str(value)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is aligned left and the rest right. Nothing is wrapped or cut, however narrow the terminal."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """One bar for the task at hand, when standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda task, done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    name = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        name, *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task_id = bar.add_task("starting", total=None)

        def show(task: str, done: int, total: int) -> None:
            if done < bar.tasks[0].completed or printable(task) != bar.tasks[0].description:
                bar.reset(task_id)
            bar.update(task_id, description=printable(task), completed=done, total=total or None)

        yield show
