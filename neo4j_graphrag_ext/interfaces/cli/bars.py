"""Progress on stderr: bars at a terminal, and a plain line now and then in a log."""

import logging
import sys
import threading
import time
from collections import Counter
from typing import NoReturn

from tqdm import tqdm

from neo4j_graphrag_ext.progress import Progress

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30

# tqdm's own lock is a semaphore between processes, which a stop by signal would leak.
tqdm.set_lock(threading.RLock())


def write_above_bars(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def progress_for_stderr() -> Progress:
    return _Bars() if sys.stderr.isatty() else Lines()


class _Bars(Progress):
    def __init__(self) -> None:
        self._bars: dict[str, tqdm[NoReturn]] = {}
        self._lock = threading.Lock()

    def expect(self, stage: str, steps: int) -> None:
        with self._lock:
            if (bar := self._bars.get(stage)) is not None:
                bar.total = (bar.total or 0) + steps
            elif steps:
                self._bars[stage] = tqdm(desc=stage, total=steps, unit="", leave=False, delay=0.5)

    def advance(self, stage: str, steps: int = 1) -> None:
        with self._lock:
            if (bar := self._bars.get(stage)) is not None:
                bar.update(steps)
                if bar.n == bar.total:
                    self._bars.pop(stage).close()


class Lines(Progress):
    def __init__(self) -> None:
        self._due: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._quiet_since: dict[str, float] = {}
        self._lock = threading.Lock()

    def expect(self, stage: str, steps: int) -> None:
        with self._lock:
            if self._done[stage] == self._due[stage]:
                self._done[stage] = self._due[stage] = 0
                self._quiet_since[stage] = time.monotonic()
            self._due[stage] += steps

    def advance(self, stage: str, steps: int = 1) -> None:
        with self._lock:
            self._done[stage] += steps
            if time.monotonic() - self._quiet_since[stage] > _SECONDS_BETWEEN_LINES:
                self._quiet_since[stage] = time.monotonic()
                logger.info("%s: %s", stage, f"{self._done[stage]:,} of {self._due[stage]:,}")
