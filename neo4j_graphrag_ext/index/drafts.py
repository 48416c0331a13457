"""What lets a refresh resume: reports that are paid for but unpublished, and a rebuild's tree."""

import threading
from collections.abc import Callable
from itertools import batched
from uuid import uuid4

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import IndexState, Stored
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.plan import Lineage, StoredPlan, load_plan
from neo4j_graphrag_ext.results.reports import Report

_BATCH = 500
_CYPHER = statements.load("drafts")


class Draft(Stored):
    report: Report
    lineage: Lineage
    successors: dict[str, str] = {}
    """The finding that took the place of each that an amendment replaced."""


def load_drafts(database: Database, state: IndexState, of_rebuild: bool) -> dict[str, Draft]:
    """By community id."""
    rows = database.read(_CYPHER["drafts"], prefix=draft_prefix(state, of_rebuild))
    drafts = (Draft.model_validate_json(row["draft"]) for row in rows)
    return {draft.report.community_id: draft for draft in drafts}


def draft_prefix(state: IndexState, of_rebuild: bool) -> str:
    """A draft is good for the plan that it was written under, and the next plan takes it over."""
    if of_rebuild:
        return f"grd{state.rebuilding_as[3:]}"
    return f"grd-{index_tag(state.name)}-v{state.version}-"


def delete_drafts(lease: Lease) -> None:
    """All but those of a rebuild that goes on. What was staged goes too."""
    kept = draft_prefix(lease.state, of_rebuild=True) if lease.state.rebuilding_as else None
    prefixes = [f"grd-{lease.tag}-", f"grs-{lease.tag}-"]
    statement, deleted = _CYPHER["delete_drafts"], _BATCH
    while deleted == _BATCH:
        deleted = lease.write(statement, prefixes=prefixes, kept=kept, most=_BATCH)[0]["deleted"]


class DraftSaver:
    """Drafts that arrive during one commit share the next. `on_saved` gets them."""

    def __init__(self, lease: Lease, prefix: str, on_saved: Callable[[list[Draft]], None]) -> None:
        self._lease = lease
        self._prefix = prefix
        self._on_saved = on_saved
        self._unsaved: dict[str, Draft] = {}
        self._committing = threading.Lock()

    def save(self, draft: Draft) -> None:
        """Returns once the draft is committed."""
        self._unsaved[id := draft.report.community_id] = draft
        with self._committing:
            if id not in self._unsaved:
                return
            batch = list(self._unsaved.copy().values())
            _save_drafts(self._lease, self._prefix, batch)
            for saved in batch:
                del self._unsaved[saved.report.community_id]
            self._on_saved(batch)


def load_rebuild(database: Database, state: IndexState) -> StoredPlan:
    return load_plan(database, state.rebuilding_as) if state.rebuilding_as else {}


def save_rebuild(lease: Lease, plan: StoredPlan, drafts: list[Draft]) -> None:
    """The index names the tree only once all of it is there."""
    prefix = f"grb-{lease.tag}-{uuid4().hex[:8]}-"
    _save_drafts(lease, f"grd{prefix[3:]}", drafts)
    for batch in batched(plan.values(), _BATCH, strict=False):
        rows = [planned.properties(prefix, lease.index) for planned in batch]
        lease.write(_CYPHER["save_plan"], rows=rows)
    lease.update(rebuilding_as=prefix)


def delete_ended_rebuilds(lease: Lease) -> None:
    kept = lease.state.rebuilding_as or None
    prefix = f"grb-{lease.tag}-"
    while lease.write(_CYPHER["delete_plan"], prefix=prefix, kept=kept, most=_BATCH)[0]["deleted"]:
        pass


def _save_drafts(lease: Lease, prefix: str, drafts: list[Draft]) -> None:
    for batch in batched(drafts, _BATCH, strict=False):
        rows = [(prefix + draft.report.community_id, draft.model_dump_json()) for draft in batch]
        lease.write(_CYPHER["save_drafts"], rows=rows)
