"""What lets a refresh resume: the planned tree, and reports that are paid for but unpublished."""

import threading
from collections.abc import Callable
from typing import Any

from neo4j_graphrag_ext.build.planning.tree import PlannedCommunity
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.results.reports import Report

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


class DraftSaver:
    """Drafts that arrive during one commit share the next. `on_saved` gets their number."""

    def __init__(self, lease: Lease, on_saved: Callable[[int], None]) -> None:
        self._lease = lease
        self._on_saved = on_saved
        self._unsaved: dict[str, str] = {}
        self._committing = threading.Lock()

    def save(self, report: Report) -> None:
        """Returns once the draft is committed."""
        id = f"grd-{self._lease.tag}-{report.fingerprint}"
        self._unsaved[id] = report.model_dump_json()
        with self._committing:
            if id not in self._unsaved:
                return
            batch = self._unsaved.copy()
            self._lease.write(_CYPHER["save_drafts"], rows=list(batch.items()))
            for saved in batch:
                del self._unsaved[saved]
            self._on_saved(len(batch))
