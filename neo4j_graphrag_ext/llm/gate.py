"""One gate for all calls: a shared back-off, a concurrency that adapts, and rate limits."""

import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from neo4j_graphrag_ext.llm.failures import TransientFailure
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.settings import Settings

logger = logging.getLogger(__name__)

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30
_SECONDS_FOR_A_WRONG_ADDRESS = 5


class Gate:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._width = float(settings.concurrency)
        self._inside = 0
        self._opens_at = 0.0
        self._paused_at = 0.0
        self._trouble_until = 0.0
        self._pauses = 0
        self._failing_since: float | None = None
        self._was_reached = False
        # The default is only an upper bound. Whoever sets the time wants it waited out.
        self._is_time_set = "retry_seconds" in settings.model_fields_set
        self.least_patience = settings.retry_seconds if self._is_time_set else 0.0

    @contextmanager
    def passing(self, tokens: int, stop: Stop) -> Iterator[float]:
        """Wait for a turn. Yields the time at which the call set out."""
        with self._changed:
            while (wait := self._opens_at - time.monotonic()) > 0 or self._inside >= int(
                self._width
            ):
                stop.check()
                self._changed.wait(min(wait, 0.2) if wait > 0 else 0.2)
            stop.check()
            self._inside += 1
            started = time.monotonic()
            self._opens_at = started + self._spacing(tokens)
        try:
            yield started
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify(2)

    def succeeded(self) -> None:
        with self._changed:
            self._pauses, self._failing_since, self._was_reached = 0, None, True
            self._width = min(self._settings.concurrency, self._width + 2 / self._width)

    def failed(self, started: float, failure: TransientFailure) -> bool:
        """Hold all calls back. Returns whether there is time left to try again."""
        with self._changed:
            now = time.monotonic()
            if self._failing_since is None or started > self._trouble_until + _LONGEST_PAUSE:
                self._pauses, self._failing_since = 0, now  # an earlier outage is long over
            self._was_reached |= not failure.unreached
            pause = failure.retry_after or 0.0
            # Calls that were already under way tell of the same trouble, not of more.
            if is_news := started >= self._paused_at:
                # A server's own hint leads, until it has proved too short a few times.
                first = _FIRST_PAUSE if failure.retry_after is None else _FIRST_PAUSE / 16
                backoff = min(_LONGEST_PAUSE, first * 2 ** min(self._pauses, 16))
                pause = max(pause, backoff * random.uniform(0.75, 1))
                self._pauses, self._paused_at = self._pauses + 1, now
                self._width = max(1.0, self._width / 2)
            if now + pause - self._failing_since > self._patience():
                return False
            self._opens_at = self._trouble_until = max(self._opens_at, now + pause)
        if is_news:
            logger.info("The model server %s. Trying again in %.1f s.", failure.reason, pause)
        return True

    def _patience(self) -> float:
        if self._was_reached or self._is_time_set:
            return self._settings.retry_seconds
        return _SECONDS_FOR_A_WRONG_ADDRESS

    def _spacing(self, tokens: int) -> float:
        requests, volume = self._settings.requests_per_minute, self._settings.tokens_per_minute
        return max(60 / requests if requests else 0, 60 * tokens / volume if volume else 0)
