"""Sync: new records answer and deleted text goes. It needs no model, and no cap applies."""

import json
import logging
from datetime import UTC, datetime
from functools import lru_cache

from neo4j_graphrag_ext.build.drift import drift_properties
from neo4j_graphrag_ext.build.editions.rebuilding import as_unpublished
from neo4j_graphrag_ext.build.guard import LONGEST_WAIT
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.members import link_members
from neo4j_graphrag_ext.build.publication import publish_edition
from neo4j_graphrag_ext.build.reporting.backlog import Backlog
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.graph.rewrites import restless
from neo4j_graphrag_ext.index.drafts import (
    save_rebuild,
)
from neo4j_graphrag_ext.index.indexes import Withholding
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.publishing import complete_publish
from neo4j_graphrag_ext.index.removal import drop_index, empty_index

logger = logging.getLogger(__name__)


def sync(request: RefreshRequest, update: Update, lease: Lease, journal: Journal) -> None:
    complete_publish(lease)
    if lease.state.phase is Phase.DROPPING or update.target.is_mixed:
        empty_index(lease)
    journal.note(changes=update.changes)
    if update.backlog:
        _sync(request, update, update.backlog, lease, journal)
    elif update.guard and update.verdict == "withhold":
        lease.step("withhold", **update.guard.properties())
        journal.note(outcome="withheld", error=_withheld(update.guard.is_remapped))
    elif update.verdict == "remove":
        stays = update.keeps_settings or not request.recipe.mapping.has_tenants
        (empty_index if stays else drop_index)(lease)
        journal.note(outcome="dropped")
    else:
        if request.recipe.member_links:
            link_members(request, update, lease, None)
        lease.update(refreshed_at=request.started_at)
        journal.conclude(lease.state)


def _withheld(is_remapped: bool) -> str:
    start = "Much of its graph has gone, so it answers no questions, and nothing was spent. "
    if is_remapped:
        return start + "The mapping has changed: change it back, or `refresh --accept-deletions`."
    return start + (
        "Restore the data and refresh, or run `refresh --accept-deletions`. A loss that stands "
        f"for {LONGEST_WAIT.days} days is accepted."
    )


def _sync(
    request: RefreshRequest, update: Update, backlog: Backlog, lease: Lease, journal: Journal
) -> None:
    before, graph, rebuild = lease.state, update.graph, update.rebuild
    journal.save_and_tidy(leased=True)
    lease.step("begin", needs_yes=update.needs_yes)
    if rebuild and rebuild.is_begun:  # its drafts may hold deleted text too
        save_rebuild(lease, *as_unpublished(rebuild.backlog.edition))
    is_reconfigured = request.recipe != before.recipe
    properties = {
        **request.recipe.properties(),
        **({"configured_at": datetime.now(UTC)} if is_reconfigured else {}),
        **dict.fromkeys(Withholding.model_fields),
        "refreshed_at": request.started_at,
        "is_owner_unclear": request.is_owner_unclear or None,
        "graph_digest": update.graph_digest,
        "entity_count": len(graph.entities),
        "relationship_count": len(graph.relationships),
        "claim_count": len(graph.claims),
        "rewrite_streaks": _name_restless_properties(request, update),
    }
    if not request.wants_model:  # its extracts are all that it writes
        journal.note(
            reports_written=len(
                backlog.edition.reports.replaced & backlog.edition.communities.keys()
            )
        )
    publish_edition(request, update, backlog, lease, properties)
    if request.recipe.member_links or before.holder.revision > 1:
        link_members(request, update, lease, backlog.edition.tree)
    if before.phase is not Phase.READY or (update.editor and update.editor.has_clustered):
        request.gds.drop_leftovers(lease.tag)
    # Here, so that a clustering which the heap cannot hold is found out before tokens are spent.
    drift = drift_properties(update, backlog.edition.tree)
    if update.is_done:
        lease.step("finish", **drift)
    else:
        lease.update(**drift)
    journal.conclude(lease.state)
    if update.setback:
        raise update.setback


def _name_restless_properties(request: RefreshRequest, update: Update) -> str:
    """Returns the streaks to store."""
    edits = [
        (update.old_texts[id], old.successor)
        for id, old in update.difference.outdated.items()
        if old.successor and id in update.old_texts
    ]
    if not edits:
        return update.state.rewrite_streaks
    streaks, advice = restless(edits, json.loads(update.state.rewrite_streaks))
    for text in advice:
        _warn_once(text, request.started_at)
    return json.dumps(streaks)


@lru_cache
def _warn_once(text: str, _refresh: datetime) -> None:
    """Every tenant of a refresh may have the same to say."""
    logger.warning("%s", text)
