"""Counting calls and tokens, and holding them under a cap."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.results.usage import Stage, StageUsage, Usage
from neo4j_graphrag_ext.settings import Settings, variable_of

TYPICAL_REPLY_TOKENS = 700
_CACHE_WRITE_SURCHARGE = 0.25


class Allowance:
    """What one cap leaves. Calls in flight hold their worst case, so they cannot overrun it.

    The last call goes alone, and only its reply can be longer than there was room for.
    """

    def __init__(self, setting: str, cap: int, spent_elsewhere: int) -> None:
        self.setting = setting
        self.cap = cap
        self.spent_elsewhere = spent_elsewhere
        self._approved = self._spent = self._held = 0
        self._changed = threading.Condition()

    @property
    def left(self) -> int:
        return max(0, max(self.cap - self.spent_elsewhere, self._approved) - self._spent)

    def approve(self, tokens: int) -> None:
        """Let this run spend so much, whatever the cap leaves."""
        self._approved = tokens

    def spend(self, tokens: int) -> None:
        with self._changed:
            self._spent += tokens

    @contextmanager
    def holding(self, likely: int, most: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._held or self._held + most <= self.left)
            if likely > self.left:
                raise self._reached()
            self._held += most
        try:
            yield
        finally:
            with self._changed:
                self._held -= most
                self._changed.notify_all()

    def _reached(self) -> SpendingError:
        where, remedy = f"at the spending cap of {self.cap:,} tokens in 24 hours", "later"
        if self._approved:
            where, remedy = "well past the estimate that you agreed to", "with --yes"
        return SpendingError(
            f"Stopped {where}. What was paid for is saved: refresh again {remedy}, or raise "
            f"`{self.setting}` ({variable_of(self.setting)})."
        )


class Meter:
    """The usage of one run or one question, by stage."""

    def __init__(
        self, settings: Settings, allowances: dict[Stage, Allowance] | None = None
    ) -> None:
        self._settings = settings
        self._allowances = allowances or {}
        self._stages: dict[Stage, Counter[str]] = {}
        self._lock = threading.Lock()

    def permit(self, stage: Stage, prompt: int, limit: int = 0) -> AbstractContextManager[None]:
        allowance, likely = self._allowances.get(stage), prompt + min(limit, TYPICAL_REPLY_TOKENS)
        return allowance.holding(likely, prompt + limit) if allowance else nullcontext()

    def add(
        self, stage: Stage, read: int, wrote: int = 0, calls: int = 1, cache_writes: int = 0
    ) -> None:
        if not calls:
            return
        with self._lock:
            used = self._stages.setdefault(stage, Counter())
            used.update(calls=calls, prompt_tokens=read, output_tokens=wrote)
            used.update(cache_write_tokens=cache_writes)
        if allowance := self._allowances.get(stage):
            allowance.spend(read + wrote)

    @property
    def usage(self) -> Usage:
        with self._lock:
            stages = {stage: StageUsage(**used) for stage, used in self._stages.items()}
        costs = [self._cost(stage, used) for stage, used in stages.items()]
        priced = [cost for cost in costs if cost is not None]
        return Usage(
            stages=stages,
            cost=round(sum(priced), 6) if priced else None,
            unpriced=[s for s, cost in zip(stages, costs, strict=True) if priced and cost is None],
        )

    def _cost(self, stage: Stage, used: StageUsage) -> float | None:
        settings = self._settings
        prices = settings.input_price, settings.output_price
        if stage == "embedding":
            prices = settings.embedding_price, 0
        elif stage != "report" and (
            settings.question_input_price is not None
            or settings.question_model not in (None, settings.model)
        ):
            prices = settings.question_input_price, settings.question_output_price
        if prices[0] is None or prices[1] is None:
            return None
        read = used.prompt_tokens + used.cache_write_tokens * _CACHE_WRITE_SURCHARGE
        return (read * prices[0] + used.output_tokens * prices[1]) / 1e6
