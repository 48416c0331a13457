"""Making the stored index that of an edition, and purging all else."""

from collections import Counter
from itertools import batched
from typing import Any

from neo4j_graphrag_ext.build.editions.staging import figures, staged_changes
from neo4j_graphrag_ext.build.reporting.backlog import NEVER, Backlog
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.index import passages
from neo4j_graphrag_ext.index.changes import count_removals
from neo4j_graphrag_ext.index.drafts import (
    delete_drafts,
    delete_ended_rebuilds,
)
from neo4j_graphrag_ext.index.indexes import FORMAT
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import load_plan, plan_prefix
from neo4j_graphrag_ext.index.publishing import publish
from neo4j_graphrag_ext.parallel import each


def publish_edition(
    request: RefreshRequest,
    update: Update,
    backlog: Backlog,
    lease: Lease,
    properties: dict[str, Any],
) -> None:
    """`properties` are the index's, and change in the same write as its version."""
    edition, state = backlog.edition, lease.state
    listed = _store_passages(request, update, backlog, lease)
    edition.renew_extracts()
    backlog.forget_needless_failures()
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
    delete_drafts(lease)
    if state.rebuilding_as or update.state.phase not in (Phase.READY, Phase.UNPUBLISHED):
        delete_ended_rebuilds(lease)


def _store_passages(
    request: RefreshRequest, update: Update, backlog: Backlog, lease: Lease
) -> set[str]:
    """Returns the ids of all that are to stay."""
    edition, stored = backlog.edition, update.stored
    if edition in update.saved:
        return set(stored)
    update.saved.append(edition)
    wanted = {passage.id: passage for passage in edition.passages}
    if update.rebuild:  # vectors that are paid for wait for its publish
        coming = update.rebuild.backlog.edition.passages
        wanted |= {p.id: p for p in coming if p.id in stored and stored[p.id].has_vector}
    details = {id: passages.details_digest(wanted[id], edition.stamps) for id in wanted}
    unsaved = [
        wanted[id] for id in wanted if id not in stored or stored[id].details_digest != details[id]
    ]
    request.progress.expect("Saving passages", len(unsaved))

    def save(batch: tuple[passages.Passage, ...]) -> None:
        passages.save_passages(lease, batch, edition.stamps, details)
        request.progress.advance("Saving passages", len(batch))

    # One batch is put together while Neo4j stores others.
    each(save, list(batched(unsaved, passages.BATCH, strict=False)), 3, request.stop.branch())
    for passage in unsaved:
        has_vector = passage.id in stored and stored[passage.id].has_vector
        stored[passage.id] = passages.StoredPassage(details[passage.id], has_vector)
    return set(details)


def _waiting(request: RefreshRequest, update: Update, backlog: Backlog) -> dict[str, Any]:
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
