"""The state of a database's indexes, and whether they still match the graph."""

from typing import Literal

from neo4j_graphrag_ext.build.family import Target, find_family
from neo4j_graphrag_ext.build.spending import priced
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.index.indexes import REBUILD_AT, IndexState, Recipe, list_indexes
from neo4j_graphrag_ext.index.naming import IndexName, named_indexes, no_index_yet
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.runs import history, spending_by_day
from neo4j_graphrag_ext.results.base import seconds_since
from neo4j_graphrag_ext.results.runs import Counts, IndexStatus, Status
from neo4j_graphrag_ext.results.usage import StageUsage
from neo4j_graphrag_ext.settings import Settings

_STATES: dict[Phase, Literal["ready", "unfinished", "unpublished", "withheld"]] = {
    Phase.UNPUBLISHED: "unpublished",
    Phase.READY: "ready",
    Phase.UNFINISHED: "unfinished",
    Phase.PUBLISHING: "unfinished",
    Phase.WITHHELD: "withheld",
    Phase.DROPPING: "unpublished",
}


def status(database: Database, settings: Settings, check: bool, runs: int) -> Status:
    name = IndexName.of(settings)
    states = list_indexes(database) if name == IndexName() else named_indexes(database, name)
    if not states:
        raise no_index_yet()
    verdicts: list[tuple[IndexState, bool | None]] = [(state, None) for state in states]
    if check:
        names = sorted({state.family for state in states})
        verdicts = []
        for each in names:
            # Settings describe one family. Among several, each is held to what it has stored.
            own = settings if len(names) == 1 else Settings.model_construct()
            family = find_family(
                database, own if settings.index else own.model_copy(update={"index": each})
            )
            verdicts += [
                (target.state, _is_stale(database, family.recipe, target))
                for target in family.targets(database)
            ]
    return Status(
        indexes=[status_of(database, settings, state, stale, runs) for state, stale in verdicts]
    )


def _is_stale(database: Database, recipe: Recipe, target: Target) -> bool:
    graph = read_graph(database, recipe.mapping, target.scope, recipe.excerpts)
    return not target.state.matches(recipe, graph.digest())


def status_of(
    database: Database, settings: Settings, state: IndexState, stale: bool | None, runs: int
) -> IndexStatus:
    figures, backlog = state.figures, state.backlog
    owed = StageUsage(
        calls=backlog.backlog_calls,
        prompt_tokens=backlog.backlog_prompt_tokens,
        output_tokens=backlog.backlog_output_tokens,
    )
    rebuild = StageUsage(
        calls=figures.rebuild_calls,
        prompt_tokens=figures.rebuild_prompt_tokens,
        output_tokens=figures.rebuild_output_tokens,
    )
    return IndexStatus(
        index=state.name,
        state=_STATES[state.phase],
        shape=state.recipe.shape,
        tenant=state.tenant,
        format=state.format,
        version=state.version,
        published_at=state.published_at,
        refreshed_at=state.refreshed_at,
        age_seconds=seconds_since(state.refreshed_at) if state.refreshed_at else None,
        counts=Counts(
            entities=state.entity_count,
            relationships=state.relationship_count,
            claims=state.claim_count,
        ),
        reports=figures.report_count,
        levels=figures.level_count,
        extracts=figures.extract_count,
        stand_ins=figures.stand_in_count,
        behind=backlog.behind_count,
        void=backlog.void_count,
        backlog=priced(settings, [{"report": owed}]),
        passages_without_vectors=backlog.unembedded_count,
        spending=spending_by_day(database, state.name) if runs else [],
        withheld_at=state.withholding.withheld_at,
        records_left_out=figures.left_out_count,
        inside_share=figures.inside_share,
        drift=figures.drift,
        rebuild_advised=figures.drift >= REBUILD_AT,
        rebuild_price=priced(settings, [{"report": rebuild}]),
        language=state.recipe.language,
        member_links=state.recipe.member_links,
        embedding_model=state.vector_model,
        lease_holder=state.holder.lease_holder if state.holder.leased else None,
        runs=history(database, state.name, runs) if runs else [],
        stale=stale,
    )
