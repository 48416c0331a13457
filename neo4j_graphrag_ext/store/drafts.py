"""What lets a refresh resume: the planned tree, and reports that are paid for but unpublished."""

from typing import Any

from neo4j_graphrag_ext.database import Database
from neo4j_graphrag_ext.names import index_tag
from neo4j_graphrag_ext.planning.tree import PlannedCommunity
from neo4j_graphrag_ext.results.reports import Report
from neo4j_graphrag_ext.store import statements
from neo4j_graphrag_ext.store.lease import Lease

_CYPHER = statements.load("drafts")


def load_plan(database: Database, index: str) -> list[PlannedCommunity]:
    rows = database.read(_CYPHER["plan"], prefix=f"grt-{index_tag(index)}-")
    return [PlannedCommunity(**row) for row in rows]


def save_plan(
    lease: Lease,
    old: list[PlannedCommunity],
    new: list[PlannedCommunity],
    properties: dict[str, Any],
) -> None:
    """Replace the plan, and set the index's properties, in one transaction."""
    prefix = f"grt-{lease.tag}-"
    removed = {saved.community_id for saved in old} - {saved.community_id for saved in new}
    lease.write(
        _CYPHER["save_plan"],
        removed=[prefix + id for id in removed],
        changed=[
            vars(saved) | {"id": prefix + saved.community_id, "index": lease.index}
            for saved in set(new) - set(old)
        ],
        properties=properties,
    )


def load_drafts(database: Database, index: str) -> dict[str, Report]:
    """By fingerprint."""
    rows = database.read(_CYPHER["drafts"], prefix=f"grd-{index_tag(index)}-")
    reports = (Report.model_validate_json(row["report"]) for row in rows)
    return {report.fingerprint: report for report in reports}


def save_draft(lease: Lease, report: Report) -> None:
    id = f"grd-{lease.tag}-{report.fingerprint}"
    lease.write(_CYPHER["save_draft"], id=id, report=report.model_dump_json())
