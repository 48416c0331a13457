"""The communities of a new version, as they wait beside the old one."""

from typing import Any

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.indexes import IndexState, Stored
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import PlannedCommunity
from neo4j_graphrag_ext.results.reports import CommunitySummary, Report

type Staged = dict[str, StagedCommunity | None]
"""By community id, from the bottom up. None stands for one that goes."""

_CYPHER = statements.load("publishing")


class StagedCommunity(Stored):
    properties: dict[str, Any]
    """Those of its node."""
    report: Report
    planned: PlannedCommunity

    def summary(self) -> CommunitySummary:
        report = self.report
        return CommunitySummary.model_validate(
            dict(report) | self.properties | {"report_tokens": report.tokens}
        )


def load_staged(database: Database, state: IndexState) -> Staged:
    if state.phase is not Phase.PUBLISHING:
        return {}
    rows = database.read(_CYPHER["staged"], prefix=state.staged_as)
    return {
        row["id"]: row["staged"] and StagedCommunity.model_validate_json(row["staged"])
        for row in rows
    }
