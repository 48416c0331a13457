"""Working out all that a refresh of one index has to do. It writes nothing and calls no model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from neo4j_graphrag_ext.build.family import Target
from neo4j_graphrag_ext.build.job import Job
from neo4j_graphrag_ext.build.passages import PassageWork, find_passage_work
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.planner import Rules, plan_tree
from neo4j_graphrag_ext.build.planning.tree import Difference, PlannedCommunity, Tree, compare
from neo4j_graphrag_ext.build.planning.units import edges_of
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.build.reporting.context import measure
from neo4j_graphrag_ext.build.reporting.estimate import estimate_reports
from neo4j_graphrag_ext.build.reporting.fingerprints import Fingerprinter
from neo4j_graphrag_ext.build.reporting.shelf import Shelf
from neo4j_graphrag_ext.build.staleness import looks_erased, matches, stand_ins_are_due
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Graph, Kind
from neo4j_graphrag_ext.graph.scopes import Scope
from neo4j_graphrag_ext.index.drafts import load_drafts, load_plan
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.publishing import Published, load_published
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.results.reports import ReportKind
from neo4j_graphrag_ext.results.runs import Changes, Counts
from neo4j_graphrag_ext.results.usage import Stage, StageUsage


@dataclass
class Work:
    tree: Tree
    old_plan: list[PlannedCommunity]
    epoch: int
    is_fresh: bool
    """Whether the tree was clustered as a whole since it was last published."""
    cluster_afresh: Callable[[], Tree]
    published: Published
    shelf: Shelf
    composer: Composer
    passages: PassageWork


@dataclass
class Preparation:
    state: IndexState
    scope: Scope
    graph: Graph
    graph_digest: str
    verdict: Literal["unchanged", "work", "withhold", "remove"]
    changes: Changes = field(default_factory=Changes)
    work: Work | None = None
    estimate: dict[Stage, StageUsage] = field(default_factory=dict)
    reports_due: int = 0
    reports_kept: int = 0


def prepare(job: Job, target: Target) -> Preparation:
    state, database, recipe = target.state, job.services.database, job.recipe
    if state.dropping:  # interrupted; what is left of it goes once the lease is held
        state = state.emptied().model_copy(update={"dropping": True})
    graph = read_graph(database, recipe.mapping, target.scope, recipe.excerpts, job.progress)
    prepared = Preparation(state, target.scope, graph, graph.digest(), "unchanged")
    if matches(state, recipe, prepared.graph_digest) and not _owes_work(job, state):
        prepared.reports_kept = state.report_count
        return prepared
    plan = load_plan(database, state.name) if state.revision else []
    difference = compare(graph, plan)
    prepared.changes = _changes(state, difference)
    if not job.options.accept_deletions and looks_erased(database, state, graph, difference):
        prepared.verdict = "withhold"
    elif not graph.entities:
        prepared.verdict = "remove"
    else:
        prepared.verdict = "work"
        prepared.work = work = _plan_work(job, state, graph, plan, difference)
        outstanding = work.shelf.outstanding(work.tree.root)
        prepared.reports_due, prepared.reports_kept = len(outstanding), len(work.shelf.heads)
        if not job.services.settings.extractive:
            prepared.estimate = {
                "report": estimate_reports(outstanding, work.composer, state.mean_report_tokens),
                "embedding": work.passages.estimate(),
            }
    return prepared


def _owes_work(job: Job, state: IndexState) -> bool:
    """Whether there is work although the graph is as it was."""
    kinds: dict[ReportKind, int] = {
        "extract": state.extract_count,
        "stand-in": state.stand_in_count,
    }
    return (
        job.options.rebuild
        or any(count and kind not in _acceptable(job, state) for kind, count in kinds.items())
        or _vector_model(job, state) != state.vector_model
    )


def _acceptable(job: Job, state: IndexState) -> set[ReportKind]:
    if job.services.settings.extractive:
        return {"model", "extract", "stand-in"}
    if job.options.retry_failed or stand_ins_are_due(state):
        return {"model"}
    return {"model", "stand-in"}


def _vector_model(job: Job, state: IndexState) -> str:
    if job.services.settings.extractive:  # it can add no vectors, and must not discard paid ones
        return state.vector_model
    return job.services.endpoint.embedding_model(job.recipe.embedding_model or state.vector_model)


def _plan_work(
    job: Job, state: IndexState, graph: Graph, plan: list[PlannedCommunity], difference: Difference
) -> Work:
    services, recipe, tag = job.services, job.recipe, index_tag(state.name)
    database, settings = services.database, services.settings
    edges = edges_of(graph)
    degrees = job.gds.degrees(edges, len(graph.entities), tag)
    for entity, degree in zip(graph.entities, degrees.tolist(), strict=True):
        entity.degree = degree

    # A first build or a rebuild that was interrupted goes on; it does not start over.
    is_unpublished = state.root_id is None or state.epoch > state.published_epoch
    is_resumed = is_unpublished or state.rebuilding
    is_new_rebuild = job.options.rebuild and not is_resumed
    published = load_published(database, state.name) if state.root_id else Published()
    shelf = Shelf(
        Fingerprinter(state.epoch + is_new_rebuild, recipe.language, recipe.instructions),
        published.heads,
        load_drafts(database, state.name) if state.unfinished else {},
        _acceptable(job, state),
        IndexReader(database, state).reports,
    )
    template = Template("report", services.counter, recipe.language, recipe.instructions)
    rules = Rules(
        state.name,
        Limits.within(room_for_records(template, settings.prompt_tokens), settings.leaf_tokens),
        partial(measure, counter=services.counter),
        partial(job.gds.leiden, tag=tag),
        lambda leaf: shelf.find(leaf) is not None,
    )
    cluster_afresh = partial(plan_tree, graph, edges, [], Difference(), rules)
    if is_new_rebuild or (is_unpublished and not shelf.drafts):
        tree = cluster_afresh()
    else:
        tree = plan_tree(graph, edges, plan, difference, rules)
    return Work(
        tree,
        plan,
        shelf.fingerprinter.epoch,
        is_unpublished or is_new_rebuild,
        cluster_afresh,
        published,
        shelf,
        Composer(tree, template, settings.prompt_tokens),
        find_passage_work(services, state, tree, _vector_model(job, state)),
    )


def _changes(state: IndexState, difference: Difference) -> Changes:
    """Those since the last plan, on top of those that an unfinished refresh had planned."""

    def add(before: Counts, more: Counter[Kind]) -> Counts:
        return Counts(
            entities=before.entities + more["entity"],
            relationships=before.relationships + more["relationship"],
            claims=before.claims + more["claim"],
        )

    pending = Changes.model_validate_json(state.pending_changes)
    return Changes(
        added=add(pending.added, difference.added),
        edited=add(pending.edited, difference.edited),
        removed=add(pending.removed, difference.removed),
    )
