"""Keeping the record of one index's refresh up to date, however the refresh ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, Self

from neo4j_graphrag_ext.build.job import Job
from neo4j_graphrag_ext.errors import DatabaseError, GraphRAGError, LeaseError
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.runs import RunLog
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stopped
from neo4j_graphrag_ext.results.runs import Run

_LEAST_SECONDS_BETWEEN_SAVES = 0.2


class Journal:
    def __init__(self, job: Job, state: IndexState, meter: Meter) -> None:
        self.meter = meter
        self._log = RunLog(job.services.database, state.name, job.id)
        self._next_save = 0.0
        self._run = Run(
            index=state.name, outcome="running", started_at=job.started_at, version=state.version
        )

    @property
    def run(self) -> Run:
        seconds = round((datetime.now(UTC) - self._run.started_at).total_seconds(), 2)
        return self._run.model_copy(update={"usage": self.meter.usage, "seconds": seconds})

    def note(self, **fields: Any) -> None:
        self._run = self._run.model_copy(update=fields)

    def save(self) -> None:
        self._log.save(lambda: self.run)

    def count_drafts(self, saved: int) -> None:
        self.note(reports_written=self._run.reports_written + saved)

    def keep_up(self) -> None:
        """Saves often, so that what a killed refresh spent still counts against the cap."""
        if self._run.reports_written and time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES
            self.save()

    def save_and_tidy(self, leased: bool) -> None:
        self.save()
        self._log.tidy(leased)

    def fail(self, error: BaseException, leased: bool = False) -> bool:
        """Returns whether the failure could be recorded."""
        if isinstance(error, Stopped) or not isinstance(error, Exception):
            self.note(outcome="stopped")
        else:
            # Other words than ours may quote the graph.
            words = error.message if isinstance(error, GraphRAGError) else type(error).__name__
            self.note(outcome="failed", error=words)
        with suppress(DatabaseError):
            self.save_and_tidy(leased)
            return True
        return False

    @contextmanager
    def recording(self) -> Iterator[Self]:
        """For the holder of the lease."""
        try:
            yield self
        except BaseException as error:
            self.fail(error, leased=not isinstance(error, LeaseError))
            raise
        self.save_and_tidy(leased=True)
