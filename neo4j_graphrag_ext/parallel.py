"""Running work on threads, so that one failure or an interrupt stops it without losing any."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from types import TracebackType
from typing import Self

# Container runtimes allow ten seconds between SIGTERM and SIGKILL.
_GRACE_SECONDS = 6  # for calls in flight
_UNWINDING_SECONDS = 2  # for the threads that waited on them
_POLL_SECONDS = 0.2


class Stopped(Exception):
    """Work was given up because other work failed or the process was interrupted."""


class Stop(threading.Event):
    """Shared by all work that should end together. Keeps the first cause."""

    cause: BaseException | None = None
    deadline = math.inf
    """After an interrupt, the monotonic time at which calls in flight are given up."""
    _interrupt: BaseException | None = None

    def __init__(self) -> None:
        super().__init__()
        self._branches: list[Stop] = []

    def branch(self) -> Stop:
        """For work that ends with this, but fails alone."""
        self._branches.append(branch := Stop())
        self._pass_on([branch])
        return branch

    def _pass_on(self, branches: list[Stop]) -> None:
        for branch in branches if self.is_set() else ():
            branch.deadline = self.deadline
            branch.set()

    def because(self, cause: BaseException) -> None:
        if not isinstance(cause, Exception) and cause is not self._interrupt:
            # A second interrupt ends all waiting.
            self.deadline = -math.inf if self._interrupt else time.monotonic() + _GRACE_SECONDS
            self._interrupt = cause
        if self.cause is None and not isinstance(cause, Stopped):
            self.cause = cause
        self.set()
        self._pass_on(self._branches)

    def check(self) -> None:
        if self.is_set():
            raise Stopped


class Workers[Result]:
    """On leaving, waits for running jobs, since they may be holding a paid reply."""

    def __init__(self, threads: int, stop: Stop) -> None:
        self._threads = threads
        self._stop = stop
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix="graphrag-ext")
        self._pending: set[Future[Result]] = set()

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def is_full(self) -> bool:
        # A few jobs wait ready, so that no thread idles while the next is prepared.
        return len(self._pending) >= 2 * self._threads

    def start(self, job: Callable[[], Result]) -> None:
        self._pending.add(self._executor.submit(self._guarded, job))

    def finished(self) -> list[Result]:
        """Wait for at least one job."""
        while time.monotonic() < self._stop.deadline:
            done, self._pending = wait(self._pending, _POLL_SECONDS, FIRST_COMPLETED)
            if done or not self._pending:
                return [future.result() for future in done]
        raise Stopped

    def _guarded(self, job: Callable[[], Result]) -> Result:
        self._stop.check()
        try:
            return job()
        except BaseException as error:
            self._stop.because(error)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error:
            self._stop.because(error)
        interrupted = error is not None and not isinstance(error, Exception)
        margin = _UNWINDING_SECONDS if interrupted else 0
        try:
            while self._pending and time.monotonic() < self._stop.deadline + margin:
                self._pending = wait(self._pending, _POLL_SECONDS).not_done
        finally:
            self._executor.shutdown(wait=False, cancel_futures=True)
        if isinstance(error, Stopped) and isinstance(self._stop.cause, Exception):
            raise self._stop.cause from self._stop.cause.__cause__


def each[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], threads: int, stop: Stop
) -> list[Result]:
    """Map over threads. Items are drawn as threads come free; results keep their order."""
    if isinstance(items, list) and len(items) < 2:  # on this thread, an interrupt reaches it
        return [job(item) for item in items]
    results: dict[int, Result] = {}

    def run(number: int, item: Item) -> None:
        results[number] = job(item)

    with Workers[None](threads, stop) as workers:
        for number, item in enumerate(items):
            workers.start(partial(run, number, item))
            if workers.is_full:
                workers.finished()
        while workers:
            workers.finished()
    return [results[number] for number in range(len(results))]
