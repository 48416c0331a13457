"""Which of Neo4j's failures pass, and how long to wait for that.

The driver retries only transactions that the client commits, which hold locks while it stalls.
"""

import logging
import math
import time
from collections.abc import Callable

import neo4j
from neo4j import exceptions
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from neo4j_graphrag_ext.errors import DatabaseError

logger = logging.getLogger(__name__)

_QUICK_TRIES, _QUICK_SECONDS = 4, 2
_SECONDS_BETWEEN_OUTAGES = 15
_LOST = (
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.ConnectionAcquisitionTimeoutError,
)


class Patience:
    """One clock for all statements, so that those after the first do not each wait again.

    A server that has never answered is not waited for: its address is more likely wrong.
    """

    def __init__(self, seconds: float, is_routed: bool) -> None:
        self._seconds = seconds
        self._is_routed = is_routed
        self._was_reached = False
        self._failing_since: dict[str, float] = {}  # by mode: reads go on without a leader
        self._last_failure = -math.inf

    def run[Result](self, work: Callable[[], Result], mode: str) -> Result:
        if time.monotonic() - self._last_failure > _SECONDS_BETWEEN_OUTAGES:
            self._failing_since = {}
        result = Retrying(
            retry=retry_if_exception(lambda error: self._is_outage(error) or _is_race(error)),
            stop=lambda state: self._is_spent(state, mode),
            wait=wait_exponential(0.05, max=2, exp_base=3),
            reraise=True,
        )(work)
        self._was_reached = True
        if mode == neo4j.WRITE_ACCESS:
            self._failing_since = {}
        self._failing_since.pop(mode, None)
        return result

    def _is_outage(self, error: BaseException | None) -> bool:
        error = error.__cause__ if isinstance(error, DatabaseError) else error
        if not isinstance(error, exceptions.Neo4jError):
            return isinstance(error, _LOST)
        code = error.code or ""
        is_lasting = "Memory" in code or ("ReadOnly" in code and not self._is_routed)
        return error.is_retryable() and not is_lasting

    def _is_spent(self, state: RetryCallState, mode: str) -> bool:
        error = state.outcome.exception() if state.outcome else None
        self._was_reached |= isinstance(error, exceptions.Neo4jError)
        if self._was_reached and self._is_outage(error):
            self._last_failure = now = time.monotonic()
            failing = self._failing_since
            since = failing.setdefault(mode, min(failing.copy().values(), default=now))
            if now - since < self._seconds:
                if state.attempt_number == _QUICK_TRIES and since >= state.start_time:
                    logger.info("Neo4j is unavailable. Waiting up to %.0f s.", self._seconds)
                return False
        waited = state.seconds_since_start or 0
        return state.attempt_number >= _QUICK_TRIES or waited > _QUICK_SECONDS


def _is_race(error: BaseException) -> bool:
    """Something was deleted between being matched and being read."""
    return isinstance(error, exceptions.Neo4jError) and "EntityNotFound" in (error.code or "")
