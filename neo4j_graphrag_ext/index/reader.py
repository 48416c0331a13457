"""Reading one index's published communities, reports and findings."""

import time
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from neo4j_graphrag_ext.errors import GraphRAGError, NotFoundError, WithheldError
from neo4j_graphrag_ext.graph.database import Database, Row
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.indexes import IndexState, native
from neo4j_graphrag_ext.index.naming import IndexName, one_index
from neo4j_graphrag_ext.index.passages import StoredRecords, records_in
from neo4j_graphrag_ext.results.reports import (
    CommunitySummary,
    Finding,
    LeftOut,
    Report,
    StoredRecord,
)

_BATCH = 500
_CYPHER = statements.load("reports")


class IndexReader:
    """One version of one index. Ids of another index find nothing."""

    def __init__(self, database: Database, state: IndexState) -> None:
        self.database = self._database = database
        self.state = state
        self._index = state.name

    def read(self, statement: str, /, **parameters: Any) -> list[Row]:
        """Run a statement that may use `$index`, `$$PUBLISHED` and `$$STANDING`."""
        return self.database.read(
            statement, index=self.state.name, staged=[], staged_passages=[], **parameters
        )

    def paths(self, community_ids: list[str]) -> dict[str, list[str]]:
        """Each community with all that are above it."""
        return dict(self.read(_CYPHER["ancestors"], ids=community_ids)[0]["paths"])

    def communities(self, ids: list[str]) -> list[CommunitySummary]:
        return self._communities("communities", ids)

    def children(self, ids: list[str]) -> list[CommunitySummary]:
        return self._communities("children", ids) if ids else []

    def all_communities(self) -> list[CommunitySummary]:
        """From the root down."""
        return self._communities("all_communities", [])

    def reports(self, community_ids: list[str]) -> list[Report]:
        return [_report(stored) for stored in self._batched("reports", community_ids)]

    def findings(self, ids: list[str]) -> list[Finding]:
        return [Finding.model_validate(stored) for stored in self._batched("findings", ids)]

    def records(self, ids: Iterable[str]) -> dict[str, StoredRecord]:
        wanted = dict.fromkeys(ids)
        stored = StoredRecords(self._database, self._index, wanted)
        return {id: stored[id] for id in wanted}

    def published_record(self, id: str) -> StoredRecord | None:
        try:
            record = self.records([id])[id]
        except LookupError, ValueError:
            return None
        if self._database.read(
            _CYPHER["is_published"],
            community_id=record.community_id,
            passage_id=id.rpartition("-")[0],
        ):
            return record
        return None

    def member_keys(self) -> list[str]:
        rows = self._database.read(_CYPHER["member_keys"], index=self._index)
        return [key for row in rows for key in row["keys"]]

    def member_names(self) -> dict[str, list[str]]:
        rows = self._database.read(_CYPHER["member_names"], index=self._index)
        return {row["id"]: row["names"] for row in rows}

    def leaves_with(self, name_or_key: str, most: int) -> dict[str, list[StoredRecord]]:
        """All records of the leaves that hold an entity, by leaf."""
        rows = self._database.read(
            _CYPHER["leaves_with"],
            index=self._index,
            name=name_or_key,
            labelled=f":{name_or_key}",
            most=most,
        )
        return {
            row["id"]: records_in(self._database, self._index, row["passage_ids"]) for row in rows
        }

    def _communities(self, name: str, ids: list[str]) -> list[CommunitySummary]:
        statement = _CYPHER[name].replace("$$COMMUNITIES", _CYPHER["community_rows"])
        [row] = self._database.read(statement, ids=ids, index=self._index)
        return [CommunitySummary.model_validate(stored) for stored in row["communities"]]

    def _batched(self, name: str, ids: list[str]) -> Iterable[dict[str, Any]]:
        for at in range(0, len(ids), _BATCH):
            [row] = self._database.read(_CYPHER[name], ids=ids[at : at + _BATCH], index=self._index)
            yield from row[name]


def _report(stored: dict[str, Any]) -> Report:
    return Report.model_validate(
        native(stored)
        | {
            "findings": sorted(stored["findings"], key=itemgetter("position")),
            "left_out": {name: stored[f"left_out_{name}"] for name in LeftOut.model_fields},
        }
    )


def read_index[Loaded](
    database: Database, name: IndexName, load: Callable[[IndexReader], Loaded]
) -> Loaded:
    """Load from a published index, and again if a refresh published meanwhile.

    Reads are only read-committed, and can even see part of a commit.
    """
    state = one_index(database, name)
    while True:
        failure: Exception | None = None
        if state.publishing:
            time.sleep(0.05)
        else:
            _require_answering(state)
            try:
                loaded = load(IndexReader(database, state))
            except (GraphRAGError, LookupError, ValueError) as error:
                failure = error
        before, state = state, one_index(database, IndexName(state.family, state.tenant))
        if before.publishing or state.publishing or state.version != before.version:
            continue
        if failure:
            raise failure
        return loaded


def _require_answering(state: IndexState) -> None:
    if state.withheld:
        raise WithheldError(
            f"The index {state.name!r} is withheld, because over half of its entities have gone. "
            "Restore them and refresh, or run `refresh --accept-deletions`."
        )
    if state.root_id is None:
        raise NotFoundError(
            f"The index {state.name!r} has no reports yet. Run `graphrag-ext refresh`."
        )
