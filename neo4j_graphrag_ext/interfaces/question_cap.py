"""The daily cap on the tokens that a server spends on questions."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.results.base import duration
from neo4j_graphrag_ext.settings import variable_of

_DAY = 24 * 3600
_POLL_SECONDS = 0.2


class QuestionCap:
    """Counts the last 24 hours, in this process.

    Questions under way hold what they may cost, so a crowd cannot overrun the cap. The last one
    goes alone and is finished, since half a question would be paid for and answer nothing.
    """

    def __init__(self, tokens: int, clock: Callable[[], float] = time.time) -> None:
        self.tokens = tokens
        self._clock = clock
        self._spending: deque[tuple[float, int]] = deque()
        self._spent = 0
        self._held = 0
        self._changed = threading.Condition()

    @property
    def spent(self) -> int:
        with self._changed:
            while self._spending and self._spending[0][0] <= self._clock() - _DAY:
                self._spent -= self._spending.popleft()[1]
            return self._spent

    @contextmanager
    def admitting(self, most: int, used: Callable[[], int], stop: Stop) -> Iterator[None]:
        """`used` is asked at the end, however the question ended."""
        with self._changed:
            while self._held and self.spent < self.tokens < self.spent + self._held + most:
                stop.check()
                self._changed.wait(_POLL_SECONDS)
            if self.spent >= self.tokens:
                raise self._reached()
            self._held += most
        try:
            yield
        finally:
            with self._changed:
                self._held -= most
                if tokens := used():
                    self._spending.append((self._clock(), tokens))
                    self._spent += tokens
                self._changed.notify_all()

    def _reached(self) -> SpendingError:
        left, when = self._spent, ""
        for moment, tokens in self._spending:
            if (left := left - tokens) < self.tokens:
                when = f"Ask again in {duration(moment + _DAY - self._clock())}. "
                break
        setting = "daily_question_tokens"
        return SpendingError(
            f"Questions have reached this server's cap of {self.tokens:,} tokens in 24 hours. "
            f"{when}Browsing and search still work. To allow more, restart it with a higher "
            f"`{setting}` ({variable_of(setting)})."
        )
