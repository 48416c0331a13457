"""Working out all that a refresh of one index has to do. It writes nothing and calls no model."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Literal

from neo4j_graphrag_ext.build.editions.edition import Edition
from neo4j_graphrag_ext.build.editions.rebuilding import Rebuild, plan_rebuild
from neo4j_graphrag_ext.build.editions.reports import Reports
from neo4j_graphrag_ext.build.editions.succession import Succession
from neo4j_graphrag_ext.build.embedding import Embedding, find_embedding, vector_model_for
from neo4j_graphrag_ext.build.family import Target
from neo4j_graphrag_ext.build.guard import Guard
from neo4j_graphrag_ext.build.planning.appends import text_of
from neo4j_graphrag_ext.build.planning.difference import Difference, compare
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.passages import passages_of
from neo4j_graphrag_ext.build.planning.planner import Rules, plan_tree
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.planning.units import edges_of
from neo4j_graphrag_ext.build.reporting.backlog import Backlog, Owed, Pace, estimate
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.build.reporting.context import measure
from neo4j_graphrag_ext.build.request import Request
from neo4j_graphrag_ext.build.upgrade import Upgrade
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Graph, Kind, Record
from neo4j_graphrag_ext.index.drafts import load_drafts, load_rebuild
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import FORMAT, IndexState
from neo4j_graphrag_ext.index.passages import StoredPassage, stored_passages
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import Plan, load_plan, plan_prefix
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.vectors import vector_property_of
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.results.runs import Changes, Counts
from neo4j_graphrag_ext.results.usage import StageUsage

_REST_AFTER_A_FAILURE = timedelta(days=1)


@dataclass(eq=False)
class Update:
    target: Target
    graph: Graph
    graph_digest: str
    verdict: Literal["unchanged", "sync", "withhold", "remove"] = "unchanged"
    guard: Guard | None = None
    difference: Difference = field(default_factory=Difference)
    old_texts: dict[int, str] = field(default_factory=dict)
    published: Plan = field(default_factory=dict)
    stored: dict[str, StoredPassage] = field(default_factory=dict)
    backlog: Backlog | None = None
    """That of the edition which is synced."""
    rebuild: Rebuild | None = None
    cluster_afresh: Callable[[], Tree] | None = None
    price_afresh: Callable[[Tree], StageUsage] | None = None
    """What all the reports of a trial tree would take."""
    owed: list[Owed] = field(default_factory=list)
    """The reports whose turn it is: the rebuild's, if there is one."""
    embedding: Embedding | None = None
    needs_yes: bool = False
    saved: list[Edition] = field(default_factory=list)
    """Those whose passages are stored."""

    @property
    def state(self) -> IndexState:
        return self.target.state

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


def plan_update(request: Request, target: Target) -> Update:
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
    if request.is_owner_unclear:
        update.graph = graph = _without(graph, update.difference.new)
        update.graph_digest, update.difference = graph.digest(), compare(graph, update.published)
    update.guard = Guard(
        state,
        {
            "entity": len(graph.entities),
            "relationship": len(graph.relationships),
            "claim": len(graph.claims),
        },
        update.difference.removed,
        is_remapped=recipe.mapping != state.recipe.mapping,
        is_paced=request.options.paced,
        now=request.started_at,
    )
    if not request.options.accept_deletions and update.guard.withholds():
        update.verdict = "withhold"
    elif not graph.entities:
        update.verdict = "remove"
    else:
        update.verdict = "sync"
        _plan_editions(request, update, reader, upgrade)
    return update


def pace_of(request: Request, state: IndexState) -> Pace:
    now, options, tried = request.started_at, request.options, state.backlog.stand_ins_tried_at
    has_rested = tried is None or now - tried >= _REST_AFTER_A_FAILURE
    interval = request.services.settings.report_interval if options.paced else None
    return Pace(now, interval, options.retry_failed or has_rested)


def _owes_work(request: Request, state: IndexState) -> bool:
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


def _without(graph: Graph, records: list[Record]) -> Graph:
    gone: set[Record | None] = set(records)

    def kept(some: list[Record]) -> list[Record]:
        return [
            record for record in some if gone.isdisjoint((record, record.source, record.target))
        ]

    members = {id: entity for id, entity in graph.by_element_id.items() if entity not in gone}
    return Graph(kept(graph.entities), kept(graph.relationships), kept(graph.claims), members)


def _load_plan(reader: IndexReader) -> Plan:
    if reader.state.root_id is None:
        return {}
    stored = load_plan(reader.database, plan_prefix(reader.state.name), without=reader.staged)
    return stored | {id: new.planned for id, new in reader.staged.items() if new}


def _plan_editions(
    request: Request, update: Update, reader: IndexReader, upgrade: Upgrade | None
) -> None:
    services, recipe, state = request.services, request.recipe, reader.state
    if state.root_id is None:
        request.gds.require()  # so that its lack shows on the first refresh, however small
    graph, settings, pace = update.graph, services.settings, pace_of(request, state)
    edges = edges_of(graph)
    degrees = edges.degrees(len(graph.entities)).tolist()
    for entity, degree in zip(graph.entities, degrees, strict=True):
        entity.degree = degree

    # What an interrupted refresh paid for counts as published, and is held to the same tests.
    drafts = {} if state.phase is Phase.READY else load_drafts(services.database, state.name)
    plan, reports = (
        dict(update.published),
        Reports(reader.reports if state.root_id else lambda _: []),
    )
    for id in update.published if drafts else ():
        if draft := drafts.get(basis_at(state.version, id)):
            reports.put(id, draft.report, draft.successors)
            plan[id] = plan[id].model_copy(update={"lineage": draft.lineage})
    update.old_texts = _old_texts(reader, plan, update.difference)
    succession = Succession(plan, update.difference, update.old_texts, request.wants_model)

    def is_written(leaf: Community) -> bool:
        lineage = plan[leaf.id].lineage if request.has_model and not upgrade else None
        return not lineage or lineage.kind == "model" or lineage.is_failed

    template = partial(
        Template,
        counter=services.counter,
        language=recipe.language,
        instructions=recipe.instructions,
    )
    writing, amending = template("report"), template("amendment")
    rules = Rules(
        state.name,
        Limits.within(room_for_records(writing, settings.prompt_tokens), settings.leaf_tokens),
        partial(measure, counter=services.counter),
        partial(request.gds.leiden, tag=index_tag(state.name)),
    )
    stamp = max(time.time_ns() // 10**6, state.stamp + 1)
    stamps = succession.stamps(stamp)

    def tree_from(start: Plan, rules: Rules = rules) -> Tree:
        found = update.difference if start is plan else compare(graph, start)
        return plan_tree(graph, edges, start, found, rules)

    def backlog_of(tree: Tree, reports: Reports) -> Backlog:
        composer = Composer(tree, writing, settings.prompt_tokens)
        edition = Edition(tree, reports, composer, recipe.style, stamp, stamps)
        return Backlog(edition, amending, state.figures.mean_report_tokens)

    keeping = replace(
        rules,
        is_written=is_written,
        is_amendable=lambda leaf: succession.stands(leaf.id, {leaf.id}),
    )
    backlog = update.backlog = backlog_of(
        tree_from((upgrade and upgrade.ahead) or plan, keeping), reports
    )
    succession.carry_into(backlog.edition, upgrade.cut if upgrade else passages_of)
    if upgrade and not upgrade.rebuild:
        upgrade.adopt_drafts(backlog.edition)
    update.cluster_afresh = partial(tree_from, {})
    update.price_afresh = lambda tree: estimate(backlog_of(tree, Reports()).owed())

    begun = load_rebuild(services.database, state) or (upgrade.rebuild if upgrade else {})
    is_asked = request.options.rebuild and (request.has_model or not request.wants_model)
    if begun or (is_asked and state.root_id):
        anew = backlog_of(tree_from(begun), Reports())
        unconverted = None if state.rebuilding_as else upgrade
        update.rebuild = plan_rebuild(anew, begun, drafts, request.wants_model, unconverted)
        backlog = anew
    if request.wants_model:
        update.owed = backlog.owed(pace.is_turn_of)
    model = vector_model_for(request, state)
    if update.state.holder.revision and state == update.state:
        update.stored = stored_passages(
            services.database, state.name, vector_property_of(state.name, model)
        )
    update.embedding = find_embedding(
        request, state, model, backlog.edition.passages, update.stored
    )


def basis_at(version: int, community_id: str) -> str:
    """A draft for the published tree is good until the next version, which takes it over."""
    return f"{version}-{community_id}"


def _old_texts(reader: IndexReader, plan: Plan, difference: Difference) -> dict[int, str]:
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
