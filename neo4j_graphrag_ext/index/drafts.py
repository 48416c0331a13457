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
    basis: str = ""
    """What it was written from. It is good for as long as that stands."""


def load_drafts(database: Database, index: str) -> dict[str, Draft]:
    """By basis."""
    rows = database.read(_CYPHER["drafts"], prefix=_prefix(index_tag(index)))
    drafts = (Draft.model_validate_json(row["draft"]) for row in rows)
    return {draft.basis: draft for draft in drafts}


def save_drafts(lease: Lease, drafts: list[Draft]) -> None:
    for batch in batched(drafts, _BATCH, strict=False):
        rows = [(_prefix(lease.tag) + draft.basis, draft.model_dump_json()) for draft in batch]
        lease.write(_CYPHER["save_drafts"], rows=rows)


def delete_drafts(lease: Lease, kept: list[str]) -> None:
    """All but those with one of some bases. What was staged goes too."""
    ids = [_prefix(lease.tag) + basis for basis in kept]
    prefixes = [_prefix(lease.tag), f"grs-{lease.tag}-"]
    while (
        lease.write(_CYPHER["delete_drafts"], prefixes=prefixes, kept=ids, most=_BATCH)[0][
            "deleted"
        ]
        == _BATCH
    ):
        pass


class DraftSaver:
    """Drafts that arrive during one commit share the next. `on_saved` gets them."""

    def __init__(self, lease: Lease, on_saved: Callable[[list[Draft]], None]) -> None:
        self._lease = lease
        self._on_saved = on_saved
        self._unsaved: dict[str, Draft] = {}
        self._committing = threading.Lock()

    def save(self, draft: Draft) -> None:
        """Returns once the draft is committed."""
        self._unsaved[draft.basis] = draft
        with self._committing:
            if draft.basis not in self._unsaved:
                return
            batch = list(self._unsaved.copy().values())
            save_drafts(self._lease, batch)
            for saved in batch:
                del self._unsaved[saved.basis]
            self._on_saved(batch)


def load_rebuild(database: Database, state: IndexState) -> StoredPlan:
    return load_plan(database, state.rebuilding_as) if state.rebuilding_as else {}


def save_rebuild(lease: Lease, plan: StoredPlan) -> None:
    """The index names the tree only once all of it is there."""
    prefix = f"grb-{lease.tag}-{uuid4().hex[:8]}-"
    for batch in batched(plan.values(), _BATCH, strict=False):
        rows = [planned.properties(prefix, lease.index) for planned in batch]
        lease.write(_CYPHER["save_plan"], rows=rows)
    lease.update(rebuilding_as=prefix)


def delete_ended_rebuilds(lease: Lease) -> None:
    kept = lease.state.rebuilding_as or None
    prefix = f"grb-{lease.tag}-"
    while lease.write(_CYPHER["delete_plan"], prefix=prefix, kept=kept, most=_BATCH)[0]["deleted"]:
        pass


def _prefix(tag: str) -> str:
    return f"grd-{tag}-"
