"""Running one function over many files, on this machine's cores or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from greycard.core.arrays import cores
from greycard.errors import Error, InputError, require

Result = TypeVar("Result")
PATIENCE = 15
"""Seconds for a cluster's workers to arrive, or to come back."""


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class Pool:
    """`window` bounds the jobs in flight, and with them the memory."""

    executor: Executor
    window: int
    has_workers: Callable[[], bool] = lambda: True

    def _awaited(self, path: Path, future: Future[Result]) -> Result | Failure:
        alone = 0
        while not wait([future], timeout=1).done:
            alone = 0 if self.has_workers() else alone + 1
            if alone >= PATIENCE:
                raise Error(
                    f"the Dask cluster has had no workers for {PATIENCE} seconds; start some, and run this again"
                )
        return outcome(path, future.result)

    def run(self, jobs: Iterable[tuple[Path, Callable[[], Result]]]) -> Iterator[Result | Failure]:
        """Each job's result in order, or one line on why it failed. No file's fault stops the rest."""
        waiting: deque[tuple[Path, Future[Result]]] = deque()
        for path, job in jobs:
            waiting.append((path, self.executor.submit(job)))
            if len(waiting) >= self.window:
                yield self._awaited(*waiting.popleft())
        while waiting:
            yield self._awaited(*waiting.popleft())


def outcome(path: Path, job: Callable[[], Result]) -> Result | Failure:
    try:
        return job()
    except Exception as error:
        cause = " ".join((str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}").split("\n"))
        for spelling in (path, path.absolute()):
            cause = cause.removeprefix(f"{spelling}: ")
        return Failure(f"{path}: {cause}")


@contextmanager
def open_pool(workers: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """Threads are enough here: LibRaw, libvips and the kernels all release the GIL."""
    if scheduler is None:
        executor = ThreadPoolExecutor(workers or cores())
        try:
            yield Pool(executor, 4 * (workers or cores()))
        finally:
            executor.shutdown(cancel_futures=True)
        return
    require("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield Pool(
            client.get_executor(pure=False),
            4 * max(sum(client.nthreads().values()), 16),
            lambda: bool(client.nthreads()),
        )
