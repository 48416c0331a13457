"""Sync: new records answer and deleted text goes. It needs no model, and no cap applies."""

import json
import logging
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from itertools import batched
from typing import Any

from neo4j_graphrag_ext.build.drift import drift_properties
from neo4j_graphrag_ext.build.editions.staging import figures, planned, staged_changes
from neo4j_graphrag_ext.build.guard import LONGEST_WAIT
from neo4j_graphrag_ext.build.journal import Journal
from neo4j_graphrag_ext.build.planning.difference import compare
from neo4j_graphrag_ext.build.reporting.backlog import NEVER, Backlog
from neo4j_graphrag_ext.build.request import Request
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.graph.rewrites import restless
from neo4j_graphrag_ext.index import passages
from neo4j_graphrag_ext.index.changes import count_removals
from neo4j_graphrag_ext.index.drafts import (
    delete_drafts,
    delete_ended_rebuilds,
    save_drafts,
    save_rebuild,
)
from neo4j_graphrag_ext.index.indexes import FORMAT, Withholding
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.members import mend_member_links
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import load_plan, plan_prefix
from neo4j_graphrag_ext.index.publishing import complete_publish, publish
from neo4j_graphrag_ext.index.removal import drop_index, empty_index

logger = logging.getLogger(__name__)


def sync(request: Request, update: Update, lease: Lease, journal: Journal) -> None:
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
        is_split = request.recipe.mapping.has_tenants
        (drop_index if is_split else empty_index)(lease)
        journal.note(outcome="dropped")
    else:
        if request.recipe.member_links:
            plan = load_plan(lease.database, plan_prefix(lease.index))
            _link_members(request, update, lease, compare(update.graph, plan).planned_in)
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
    request: Request, update: Update, backlog: Backlog, lease: Lease, journal: Journal
) -> None:
    before, graph, rebuild = lease.state, update.graph, update.rebuild
    journal.save_and_tidy(leased=True)
    lease.step("begin", needs_yes=update.needs_yes)
    if rebuild and rebuild.is_begun and not before.rebuilding_as:  # one that format 1 began
        save_drafts(lease, rebuild.drafts)
        begin_rebuild(lease, rebuild.backlog)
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
    publish_edition(request, update, backlog, lease, properties)
    if request.recipe.member_links or before.holder.revision > 1:
        link_members(request, update, backlog, lease)
    request.gds.drop_leftovers(lease.tag)
    # Here, so that a clustering which the heap cannot hold is found out before tokens are spent.
    drift = drift_properties(update, backlog.edition.tree)
    if is_done(update):
        lease.step("finish", **drift)
    else:
        lease.update(**drift)
    journal.conclude(lease.state)


def _name_restless_properties(request: Request, update: Update) -> str:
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


def is_done(update: Update) -> bool:
    """Whether the sync leaves nothing for this refresh to do."""
    embedding, state = update.embedding, update.state
    has_vectors = not embedding or not (
        embedding.batches
        or embedding.vector_property != state.vector_property
        or len(state.vector_properties) > bool(state.vector_property)
    )
    return has_vectors and not (update.owed or update.rebuild)


def begin_rebuild(lease: Lease, backlog: Backlog) -> None:
    edition = backlog.edition
    save_rebuild(lease, {id: planned(edition, c) for id, c in edition.communities.items()})


def publish_edition(
    request: Request, update: Update, backlog: Backlog, lease: Lease, properties: dict[str, Any]
) -> None:
    """Make the stored index that of an edition, and purge all else. With `properties`."""
    edition, state = backlog.edition, lease.state
    listed = _store_passages(request, update, backlog, lease)
    edition.renew_extracts()
    staged = staged_changes(edition, state.name, update.published, state.version + 1)
    if state.format < FORMAT:  # its plan may be ahead of its communities
        ahead = load_plan(lease.database, plan_prefix(state.name))
        staged = staged | dict.fromkeys(ahead.keys() - edition.communities.keys())
    properties = figures(edition) | _waiting(request, update, backlog) | properties
    request.stop.check()
    if staged:
        request.progress.expect("Publishing", 1)
        if state.root_id:
            count_removals(lease, edition.reports.removed)
        publish(lease, staged, properties)
        request.progress.advance("Publishing")
    else:
        lease.step("keep", **properties)
    after = update.published | {id: new and new.planned for id, new in staged.items()}
    update.published = {id: one for id, one in after.items() if one}
    edition.touched.clear()
    edition.reports.replaced.clear()
    edition.reports.removed.clear()

    passages.delete_passages(lease, [id for id in update.stored if id not in listed])
    update.stored = {id: update.stored[id] for id in listed}
    is_rebuilding = update.rebuild and lease.state.rebuilding_as
    delete_drafts(
        lease, [d.basis for d in update.rebuild.drafts] if is_rebuilding and update.rebuild else []
    )
    if state.rebuilding_as or update.state.phase not in (Phase.READY, Phase.UNPUBLISHED):
        delete_ended_rebuilds(lease)


def link_members(request: Request, update: Update, backlog: Backlog, lease: Lease) -> None:
    leaf_of = backlog.edition.tree.leaf_of
    members = update.graph.entities if request.recipe.member_links else []
    _link_members(request, update, lease, {entity: leaf_of[entity].id for entity in members})


def _link_members(
    request: Request, update: Update, lease: Lease, leaf_of: dict[Record, str]
) -> None:
    then = update.graph.by_element_id if leaf_of else {}
    if then and update.verdict != "unchanged":
        # Since the graph was read, an element id may have passed to another node.
        bare = {"relationships": (), "claims": None, "sources": None}
        mapping = request.recipe.mapping.model_copy(update=bare)
        now = read_graph(lease.database, mapping, update.target.scope).by_element_id
        then = {e: record for e, record in then.items() if e in now and now[e].key == record.key}
    mend_member_links(lease, {element: leaf_of[record] for element, record in then.items()})


def _store_passages(request: Request, update: Update, backlog: Backlog, lease: Lease) -> set[str]:
    """Returns the ids of all the edition's."""
    edition, stored = backlog.edition, update.stored
    if edition in update.saved:
        return set(stored)
    update.saved.append(edition)
    details = {p.id: passages.details_digest(p, edition.stamps) for p in edition.passages}
    unsaved = [
        p
        for p in edition.passages
        if p.id not in stored or stored[p.id].details_digest != details[p.id]
    ]
    request.progress.expect("Saving passages", len(unsaved))
    for batch in batched(unsaved, passages.BATCH, strict=False):
        request.stop.check()
        passages.save_passages(lease, batch, edition.stamps)
        request.progress.advance("Saving passages", len(batch))
    for passage in unsaved:
        has_vector = passage.id in stored and stored[passage.id].has_vector
        stored[passage.id] = passages.StoredPassage(details[passage.id], has_vector)
    return set(details)


def _waiting(request: Request, update: Update, backlog: Backlog) -> dict[str, Any]:
    edition, embedding = backlog.edition, update.embedding
    freshness = Counter(edition.freshness().values())
    failed = sum(community.lineage.is_failed for community in edition.communities.values())
    # An index of extracts that nobody wants written is not worth pricing at every refresh.
    is_priced = request.wants_model or freshness["behind"] or freshness["void"]
    return (backlog.properties() if is_priced else {"backlog_paid_at": NEVER}) | {
        "behind_count": freshness["behind"],
        "void_count": freshness["void"],
        "failed_count": failed + (embedding.failures if embedding else 0),
        "unembedded_count": embedding.missing if embedding else 0,
    }
