"""The lease that lets one process at a time write an index. Every write goes through it."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from neo4j_graphrag_ext.errors import DatabaseError, LeaseError
from neo4j_graphrag_ext.graph.database import Database, Row
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import FORMAT, IndexState, index_id, load_index, state_of
from neo4j_graphrag_ext.index.phases import Phase, Transition

logger = logging.getLogger(__name__)

_CYPHER = statements.load("lease")
_MOST_SECONDS_BETWEEN_RENEWALS = 1.5
_RENEWALS_THAT_PROVE_LIFE = 2  # a dead holder's last statement may still commit


def naming(index: str) -> str:
    """As an error's detail, which is not stored: a tenant's name must stay out of others' runs."""
    return f"The index is {index!r}."


def when_free(database: Database, state: IndexState | None) -> IndexState | None:
    """Wait out the lease of a holder that died. One that still renews it is an error."""
    if not (state and state.holder.leased):
        return state
    deadlines = set()
    logger.info(
        "%s holds the lease on %r. Waiting to see if it lives.",
        state.holder.lease_holder,
        state.name,
    )
    while state and state.holder.leased:
        deadlines.add(state.holder.lease_until)
        if len(deadlines) > _RENEWALS_THAT_PROVE_LIFE:
            raise LeaseError(
                f"Another refresh holds the lease: {state.holder.lease_holder}. "
                "Run again when it has finished.",
                naming(state.name),
            )
        time.sleep(0.2)
        state = load_index(database, state.name)
    return state


class Lease:
    def __init__(self, database: Database, index: IndexState, seconds: float) -> None:
        """The index is created as given if it does not exist."""
        self.database = database
        self.index = index.name
        self.tag = index_tag(index.name)
        self.state = index
        """As stored. It follows each `update` and `step`."""
        self.on_renewal: Callable[[], None] = lambda: None
        self._seconds = seconds
        self._keys = {
            "index_id": index_id(index.name),
            "token": uuid4().hex,
            "lease_seconds": seconds,
        }
        self._released = threading.Event()

    def __enter__(self) -> Self:
        new = self.state
        properties = {
            "name": new.name,
            "family": new.family,
            "tenant": new.tenant,
            "format": FORMAT,
            "phase": Phase.UNPUBLISHED.value,
        }
        while not (
            rows := self.database.write(
                _CYPHER["acquire"],
                **self._keys,
                holder=f"process {os.getpid()} on {socket.gethostname()}",
                properties=properties | new.recipe.properties(),
            )
        ):
            when_free(self.database, load_index(self.database, self.index))
        self.state = state_of(rows[0]["state"])
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        with suppress(DatabaseError):  # it lapses by itself
            self.database.write(_CYPHER["release"], **self._keys)

    def write(self, statement: str, /, **parameters: Any) -> list[Row]:
        """Run a statement that returns no row if the lease is lost."""
        if rows := self.database.write(statement, **self._keys, index=self.index, **parameters):
            return rows
        raise LeaseError(
            "The lease lapsed while this process was stalled or cut off, and another took it. "
            "Saved reports are kept: run again.",
            naming(self.index),
        )

    def update(self, **properties: Any) -> None:
        self.state = state_of(self.write(_CYPHER["update"], properties=properties)[0]["state"])

    def step(self, step: Transition, **properties: Any) -> None:
        """Move to the next phase, and set some properties in the same write."""
        phase = self.state.phase.after(step)
        self.update(**properties, phase=phase.value, withheld=phase is Phase.WITHHELD)

    def _keep_renewing(self) -> None:
        while not self._released.wait(min(self._seconds / 6, _MOST_SECONDS_BETWEEN_RENEWALS)):
            try:
                self.write(_CYPHER["renew"])
                self.on_renewal()
            except (DatabaseError, LeaseError) as error:  # the next write reports it
                logger.debug("Could not renew the lease: %s", error)
