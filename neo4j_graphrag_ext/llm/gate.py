"""One gate for all calls: retries, a shared back-off, adaptive concurrency and rate limits."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from neo4j_graphrag_ext.errors import ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.llm.failures import Garbled, TransientFailure
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.settings import Settings

logger = logging.getLogger(__name__)

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30
_SECONDS_FOR_A_WRONG_ADDRESS = 5
_TRIES_WHEN_GARBLED = 3
_TRIES_WHEN_THROTTLED = 30


class Gate:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._width = float(settings.concurrency)
        self._inside = self._pauses = 0
        self._turn_at: dict[str, float] = {}  # by model, as providers limit them
        self._opens_at = self._paused_at = 0.0
        self._failing_since: float | None = None
        self._was_reached = False
        # The default is only an upper bound. Whoever sets the time wants it waited out.
        self._is_time_set = "retry_seconds" in settings.model_fields_set

    def insisting[Value](self, send: Callable[[], Value], tries: int) -> Value:
        """Send again after a garbled reply, or until the server has failed `tries` times."""
        faults, least_seconds = 0, self._settings.retry_seconds * self._is_time_set

        def out_of_tries(state: RetryCallState) -> bool:
            nonlocal faults
            failure = state.outcome and state.outcome.exception()
            faults += getattr(failure, "status", None) not in (402, 429)
            are_used = faults >= tries or state.attempt_number >= _TRIES_WHEN_THROTTLED
            return are_used and (state.seconds_since_start or 0) >= least_seconds

        passing, garbled = map(retry_if_exception_type, (TransientFailure, Garbled))
        delivered = Retrying(retry=passing, stop=out_of_tries, reraise=True)
        read = Retrying(retry=garbled, stop=stop_after_attempt(_TRIES_WHEN_GARBLED), reraise=True)
        try:
            return read(lambda: delivered(send))
        except TransientFailure as failure:
            raise _outage(failure) from None
        except Garbled as problem:
            message = f"The model's reply was unusable {_TRIES_WHEN_GARBLED} times: {problem}."
            raise UnusableReplyError(message) from None

    @contextmanager
    def passing(self, model: str, tokens: int, stop: Stop) -> Iterator[None]:
        """Wait for a turn, and learn from how the call ends."""
        with self._changed:
            while (
                wait := max(self._opens_at, self._turn_at.get(model, 0)) - time.monotonic()
            ) > 0 or self._inside >= int(self._width):
                stop.check()
                self._changed.wait(min(wait, 0.2) if wait > 0 else 0.2)
            stop.check()
            self._inside += 1
            started = time.monotonic()
            self._turn_at[model] = started + self._spacing(tokens)
        try:
            yield
            with self._changed:
                self._pauses, self._failing_since, self._was_reached = 0, None, True
                self._width = min(self._settings.concurrency, self._width + 2 / self._width)
        except TransientFailure as failure:
            self._hold_back(started, failure)
            raise
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify(2)

    def _hold_back(self, started: float, failure: TransientFailure) -> None:
        with self._changed:
            now = time.monotonic()
            if self._failing_since is None or started > self._opens_at + _LONGEST_PAUSE:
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
            is_patient = self._was_reached or self._is_time_set
            patience = self._settings.retry_seconds if is_patient else _SECONDS_FOR_A_WRONG_ADDRESS
            if now + pause - self._failing_since > patience:
                raise _outage(failure) from None
            self._opens_at = max(self._opens_at, now + pause)
        if is_news:
            logger.info("The model server %s. Trying again in %.1f s.", failure.reason, pause)

    def _spacing(self, tokens: int) -> float:
        requests, volume = self._settings.requests_per_minute, self._settings.tokens_per_minute
        return max(60 / requests if requests else 0, 60 * tokens / volume if volume else 0)


def _outage(failure: TransientFailure) -> ModelOutageError:
    wait = f" It asks us to wait {failure.retry_after:,.0f} s." if failure.retry_after else ""
    remedy = "Check OPENAI_BASE_URL and the server"
    if failure.status in (402, 429):
        remedy = "Set `tokens_per_minute` or `requests_per_minute` to your account's limit"
    return ModelOutageError(
        f"The model server {failure.reason}, and we gave up trying.{wait} {remedy}, or raise "
        "`retry_seconds`, then run again.",
        failure.detail,
    )
