"""Keeping the record of one index's refresh up to date, however the refresh ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self

from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.errors import DatabaseError, GraphRAGError, LeaseError
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.runs import RunLog
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stopped
from neo4j_graphrag_ext.results.runs import Run

_LEAST_SECONDS_BETWEEN_SAVES = 0.2


class Journal:
    def __init__(self, request: RefreshRequest, state: IndexState, meter: Meter) -> None:
        self.meter = meter
        self._log = RunLog(request.services.database, state.name, request.id)
        self._next_save = 0.0
        self._before = state
        self.is_cut_off = False
        """Whether a failure could not even be recorded."""
        self._run = Run(
            index=state.name,
            outcome="running",
            started_at=request.started_at,
            version=state.version,
        )

    @property
    def run(self) -> Run:
        seconds = round((datetime.now(UTC) - self._run.started_at).total_seconds(), 2)
        return self._run.model_copy(update={"usage": self.meter.usage, "seconds": seconds})

    def note(self, **fields: Any) -> None:
        self._run = self._run.model_copy(update=fields)

    def save(self) -> None:
        self._log.save(lambda: self.run)

    def conclude(self, state: IndexState) -> None:
        """Note how the index stands now."""
        before, backlog, figures = self._before, state.backlog, state.figures
        is_new = (state.version, state.vector_property) != (before.version, before.vector_property)
        waiting = backlog.behind_count + backlog.void_count
        self.note(
            outcome="published" if is_new else "unchanged",
            version=state.version,
            reports_reused=max(
                0, figures.report_count - self._run.reports_written - backlog.void_count
            ),
            reports_waiting=max(0, waiting - figures.stand_in_count),
            stand_ins=figures.stand_in_count,
            failures=backlog.failed_count,
        )

    def overtaken(self, state: IndexState) -> None:
        """What another refresh published meanwhile is not this one's doing."""
        if self._run.outcome != "published":
            self._before = state

    def count_drafts(self, saved: list[Draft]) -> None:
        self.note(reports_written=self._run.reports_written + len(saved))

    def keep_up(self) -> None:
        """Saves often, so that what a killed refresh spent still counts against the cap."""
        if self._run.reports_written and time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES
            self.save()

    def save_and_tidy(self, leased: bool) -> None:
        self.save()
        self._log.tidy(leased)

    def fail(self, error: BaseException, leased: bool = False) -> None:
        if isinstance(error, Stopped) or not isinstance(error, Exception):
            self.note(outcome="stopped")
        else:
            # Other words than ours may quote the graph.
            words = error.message if isinstance(error, GraphRAGError) else type(error).__name__
            self.note(outcome="failed", error=words)
        try:
            self.save_and_tidy(leased)
        except DatabaseError:
            self.is_cut_off = True

    @contextmanager
    def recording(self) -> Iterator[Self]:
        """For the holder of the lease."""
        try:
            yield self
        except BaseException as error:
            self.fail(error, leased=not isinstance(error, LeaseError))
            raise
        self.save_and_tidy(leased=True)
