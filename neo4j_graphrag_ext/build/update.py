"""Working out all that a refresh of one index has to do. It writes nothing and calls no model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Literal

from neo4j_graphrag_ext.build.editions.edition import Edition
from neo4j_graphrag_ext.build.editions.editor import ClusteringError, Editor
from neo4j_graphrag_ext.build.editions.rebuilding import Rebuild
from neo4j_graphrag_ext.build.editions.reports import Reports
from neo4j_graphrag_ext.build.editions.succession import Succession
from neo4j_graphrag_ext.build.embedding import Embedding, find_embedding, vector_model_for
from neo4j_graphrag_ext.build.family import Target
from neo4j_graphrag_ext.build.guard import ReloadGuard
from neo4j_graphrag_ext.build.planning.appends import text_of
from neo4j_graphrag_ext.build.planning.difference import Difference, compare
from neo4j_graphrag_ext.build.planning.passages import passages_of
from neo4j_graphrag_ext.build.reporting.backlog import Backlog, Owed, Pace
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.upgrade import Upgrade
from neo4j_graphrag_ext.errors import GraphRAGError
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Graph, Kind, Record
from neo4j_graphrag_ext.graph.scopes import TenantScope, list_scopes
from neo4j_graphrag_ext.index.drafts import Draft, load_drafts, load_rebuild
from neo4j_graphrag_ext.index.indexes import FORMAT, IndexState
from neo4j_graphrag_ext.index.passages import StoredPassage, stored_passages
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import StoredPlan, load_plan, plan_prefix
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.vectors import vector_property_of
from neo4j_graphrag_ext.results.runs import Changes, Counts

_REST_AFTER_A_FAILURE = timedelta(days=1)


@dataclass(eq=False)
class Update:
    target: Target
    graph: Graph
    graph_digest: str
    verdict: Literal["unchanged", "sync", "withhold", "remove"] = "unchanged"
    guard: ReloadGuard | None = None
    difference: Difference = field(default_factory=Difference)
    old_texts: dict[int, str] = field(default_factory=dict)
    published: StoredPlan = field(default_factory=dict)
    stored: dict[str, StoredPassage] = field(default_factory=dict)
    backlog: Backlog | None = None
    """That of the edition which is synced."""
    rebuild: Rebuild | None = None
    editor: Editor | None = None
    owed: list[Owed] = field(default_factory=list)
    """The reports whose turn it is: the rebuild's, if there is one."""
    embedding: Embedding | None = None
    needs_yes: bool = False
    keeps_settings: bool = False
    """Whether a removal must leave the index's own node."""
    saved: list[Edition] = field(default_factory=list)
    """Those whose passages are stored."""
    setback: GraphRAGError | None = None
    """Why it only takes records away. To be raised once that is done."""

    @property
    def state(self) -> IndexState:
        return self.target.state

    @property
    def is_done(self) -> bool:
        """Whether the sync leaves nothing for this refresh to do."""
        embedding, state = self.embedding, self.state
        owes_vectors = embedding and (
            embedding.batches
            or embedding.vector_property != state.vector_property
            or len(state.vector_properties) > bool(state.vector_property)
        )
        return not (owes_vectors or self.owed or self.rebuild or self.setback)

    @property
    def changes(self) -> Changes:
        def counts(kinds: Counter[Kind]) -> Counts:
            return Counts(
                entities=kinds["entity"], relationships=kinds["relationship"], claims=kinds["claim"]
            )

        found = self.difference
        return Changes(
            added=counts(found.added), edited=counts(found.edited), removed=counts(found.removed)
        )


def plan_update(request: RefreshRequest, target: Target) -> Update:
    state, database, recipe = target.state, request.services.database, request.recipe
    if state.phase is Phase.DROPPING or target.is_mixed:  # it is emptied once the lease is held
        state = state.emptied()
    graph = database.patiently(
        partial(
            read_graph, database, recipe.mapping, target.scope, recipe.excerpts, request.progress
        )
    )
    update = Update(target, graph, graph.digest(), needs_yes=state.backlog.needs_yes)
    if state.matches(recipe, update.graph_digest) and not _owes_work(request, state):
        return update
    reader = IndexReader(database, state)
    upgrade = Upgrade(reader, graph) if state.format < FORMAT else None
    update.published = upgrade.published if upgrade else _load_plan(reader)
    update.difference = compare(graph, update.published)
    present = Counter(record.kind for record in graph)
    is_remapped = recipe.mapping != state.recipe.mapping
    update.guard = ReloadGuard(
        state,
        present,
        update.difference.removed,
        is_remapped,
        request.options.paced,
        request.started_at,
    )
    if is_remapped and update.guard.is_overdue:
        update.guard = replace(update.guard, is_remapped=_is_mapping_to_blame(reader, update.guard))
    if not request.options.accept_deletions and update.guard.withholds():
        update.verdict = "withhold"
        return update
    if request.is_owner_unclear:
        _leave_out_new_records(update)
    try:
        _plan_editions(request, update, reader, upgrade)
    except ClusteringError as error:  # deleted text must go all the same
        _leave_out_new_records(update)
        if not update.graph.entities:
            raise
        update.setback = error
        _plan_editions(request, update, reader, upgrade)
    return update


def _is_mapping_to_blame(reader: IndexReader, guard: ReloadGuard) -> bool:
    """Not if the stored mapping finds the records gone too."""
    database, tenant, recipe = reader.database, reader.state.tenant, reader.state.recipe
    scope = list_scopes(database, recipe.mapping, [tenant]).get(tenant) or TenantScope(tenant)
    graph = read_graph(database, recipe.mapping, scope)
    return not replace(guard, present=Counter(record.kind for record in graph)).has_shrunk


def pace_of(request: RefreshRequest, state: IndexState) -> Pace:
    now, options, tried = request.started_at, request.options, state.backlog.stand_ins_tried_at
    has_rested = tried is None or now - tried >= _REST_AFTER_A_FAILURE
    interval = request.services.settings.report_interval if options.paced else None
    return Pace(now, interval, options.retry_failed or has_rested)


def _owes_work(request: RefreshRequest, state: IndexState) -> bool:
    """Whether there is work although the graph is as it was."""
    backlog, pace = state.backlog, pace_of(request, state)
    return (
        request.options.rebuild
        or state.is_owner_unclear != request.is_owner_unclear
        or (
            request.has_model
            and (
                (backlog.backlog_paid_at is not None and pace.has_waited(backlog.backlog_paid_at))
                or (backlog.failed_count > 0 and pace.retries_failures)
                or backlog.unembedded_count > backlog.failed_count
                or vector_model_for(request, state) != state.vector_model
            )
        )
    )


def _leave_out_new_records(update: Update) -> None:
    graph, new = update.graph, set[Record | None](update.difference.new)

    def kept(records: list[Record]) -> list[Record]:
        return [r for r in records if new.isdisjoint((r, r.source, r.target))]

    members = {id: entity for id, entity in graph.by_element_id.items() if entity not in new}
    graph = Graph(kept(graph.entities), kept(graph.relationships), kept(graph.claims), members)
    update.graph, update.graph_digest = graph, graph.digest()
    update.difference = compare(graph, update.published)


def _load_plan(reader: IndexReader) -> StoredPlan:
    if reader.state.root_id is None:
        return {}
    stored = load_plan(reader.database, plan_prefix(reader.state.name), without=reader.staged)
    return stored | {id: new.planned for id, new in reader.staged.items() if new}


def _plan_editions(
    request: RefreshRequest, update: Update, reader: IndexReader, upgrade: Upgrade | None
) -> None:
    database, state = reader.database, reader.state
    update.verdict = "sync" if update.graph.entities else "remove"
    if update.verdict == "remove":
        return
    if state.root_id is None:
        request.gds.require()  # so that its lack shows on the first refresh, however small
    drafts = {} if state.phase is Phase.READY else load_drafts(database, state, of_rebuild=False)
    reports = Reports(reader.reports) if update.published else Reports()
    plan = _with_drafts(update.published, reports, drafts)
    update.old_texts = _old_texts(reader, plan, update.difference)
    succession = Succession(plan, update.difference, update.old_texts, request.wants_model)
    editor = update.editor = Editor(request, state, update.graph, succession)
    editor.may_cluster = not update.setback

    start, cut = (upgrade.ahead or plan, upgrade.cut) if upgrade else (None, passages_of)
    backlog = update.backlog = editor.edition_after(succession, reports, start, cut)
    if upgrade and not upgrade.rebuild:
        upgrade.adopt_drafts(backlog.edition)

    is_begun = bool(state.rebuilding_as or (upgrade and upgrade.rebuild))
    is_asked = request.options.rebuild and not (request.obstacle or update.setback)
    if is_begun or (is_asked and state.root_id):
        backlog = _rebuilt(request, update, editor, reader, upgrade)
        update.rebuild = Rebuild(backlog, is_begun)
    if request.wants_model:
        update.owed = backlog.owed(pace_of(request, state).is_turn_of)
    model = vector_model_for(request, state)
    if state.holder.revision and state == update.state:
        update.stored = stored_passages(database, state.name, vector_property_of(state.name, model))
    passages = backlog.edition.passages
    update.embedding = find_embedding(request, state, model, passages, update.stored)


def _rebuilt(
    request: RefreshRequest,
    update: Update,
    editor: Editor,
    reader: IndexReader,
    upgrade: Upgrade | None,
) -> Backlog:
    """As far as earlier refreshes have got with it."""
    database, state, reports = reader.database, reader.state, Reports()
    plan = load_rebuild(database, state)
    if plan:
        plan = _with_drafts(plan, reports, load_drafts(database, state, of_rebuild=True))
    succession = Succession(
        plan, compare(update.graph, plan), update.old_texts, request.wants_model
    )
    if plan or not (upgrade and upgrade.rebuild):
        backlog = editor.edition_after(succession, reports, None, passages_of)
    else:
        backlog = editor.edition_after(succession, reports, upgrade.rebuild, upgrade.cut)
        upgrade.adopt_drafts(backlog.edition)
    backlog.edition.touched.update(backlog.edition.communities.values())
    backlog.edition.renew_extracts()
    return backlog


def _with_drafts(plan: StoredPlan, reports: Reports, drafts: Mapping[str, Draft]) -> StoredPlan:
    """What an interrupted refresh paid for counts as published, and is held to the same tests."""
    reports.fetch(drafts)
    for id, draft in drafts.items():
        reports.put(id, draft.report, draft.successors)
    return plan | {id: plan[id].model_copy(update={"lineage": drafts[id].lineage}) for id in drafts}


def _old_texts(reader: IndexReader, plan: StoredPlan, difference: Difference) -> dict[int, str]:
    """Of the edited records, as their passages still have them."""
    edited = {id: old.successor for id, old in difference.outdated.items() if old.successor}
    places: dict[int, list[str]] = {id: [] for id in edited}
    for leaf in {difference.outdated[id].leaf_id for id in edited}:
        for (id, _), cited in zip(plan[leaf].entries(), plan[leaf].cited_as(), strict=True):
            if id in places:
                places[id].append(cited)
    lines = reader.lines(cited for ids in places.values() for cited in ids)
    return {
        id: text_of([lines.get(cited, "") for cited in places[id]], record.text)
        for id, record in edited.items()
    }
